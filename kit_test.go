package arrowfit_test

import (
	"bytes"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

type (
	row   = testkit.Row
	table = testkit.Table
)

// TestMain installs the learners where the examples find them.
func TestMain(m *testing.M) {
	directory, err := testkit.BinDir()
	if err == nil {
		err = os.Setenv("ARROWFIT_PLUGIN_PATH", directory)
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func config(t testing.TB) arrowfit.Config {
	return arrowfit.Config{PluginDirs: []string{testkit.Bin(t)}}
}

func records(data table) arrowfit.Data { return arrowfit.Records(data.Reader(4096)) }

type change = func(*arrowfit.TrainOptions)

// quick keeps a fit short, for tests that are not about accuracy.
func quick(o *arrowfit.TrainOptions) {
	o.Epochs, o.Options = 3, map[string]string{"units": "16", "decay": "0.1"}
}

func tryTrain(t testing.TB, data arrowfit.Data, changes ...change) (*arrowfit.Trained, error) {
	o := arrowfit.TrainOptions{Config: config(t), Target: "label"}
	for _, apply := range changes {
		apply(&o)
	}
	return arrowfit.Train(t.Context(), data, o)
}

func train(t testing.TB, data arrowfit.Data, changes ...change) *arrowfit.Model {
	t.Helper()
	trained, err := tryTrain(t, data, changes...)
	if err != nil {
		t.Fatal(err)
	}
	return trained.Model
}

func evaluate(t testing.TB, m *arrowfit.Model, data arrowfit.Data) *arrowfit.Evaluation {
	t.Helper()
	e, err := arrowfit.Evaluate(t.Context(), m, data, arrowfit.EvaluateOptions{Config: config(t)})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func wantAccuracy(t testing.TB, m *arrowfit.Model, data table, least float64) {
	t.Helper()
	if got := evaluate(t, m, records(data)).Accuracy; got < least {
		t.Errorf("accuracy %.4f, want at least %.4f", got, least)
	}
}

func predict(t testing.TB, m *arrowfit.Model, data arrowfit.Data) map[string][]string {
	t.Helper()
	rows, err := arrowfit.Predict(t.Context(), m, data, arrowfit.PredictOptions{Config: config(t), Probabilities: len(m.Recipe.Target.Classes) > 0})
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Columns(t, rows)
}

func fileBytes(t testing.TB, m *arrowfit.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if _, err := m.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func ignoredNames(m *arrowfit.Model) (names []string) {
	for _, column := range m.Recipe.Ignored {
		names = append(names, column.Name)
	}
	return names
}
