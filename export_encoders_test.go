package arrowfit_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// buildEncoderGraph returns an ONNX model whose output has the columns of Transform.
func buildEncoderGraph(recipe model.Recipe) []byte {
	graph := encoding.NewGraph(recipe)
	inputs := graph.AddInputs()
	var matrices []string
	for _, name := range []string{"features", "ranks", "categories"} {
		if matrix, ok := inputs[name]; ok {
			matrices = append(matrices, graph.Cast(matrix, onnx.Float))
		}
	}
	graph.Output("inputs", graph.Join(matrices...), onnx.Float, onnx.Rows, len(recipe.AllInputNames()))
	return graph.Model("test", "1", nil)
}

func assertUsesEveryEncoder(t *testing.T, recipe model.Recipe) {
	t.Helper()
	for name, isExpected := range map[string]func(model.Column) bool{
		"code":        func(c model.Column) bool { return c.Vocabulary != nil },
		"city":        func(c model.Column) bool { return len(c.Vocabulary.Values) > 0 },
		"product":     func(c model.Column) bool { return len(c.Vocabulary.Hashes) > 0 },
		"zoned":       func(c model.Column) bool { return len(c.Derived) == len(model.CalendarParts) && c.TimeZone != "" },
		"amount_text": func(c model.Column) bool { return c.Kind == "number" },
		"flag_text":   func(c model.Column) bool { return c.Kind == "boolean" },
		"time_text":   func(c model.Column) bool { return c.Kind == "time" },
	} {
		if !slices.ContainsFunc(recipe.Columns, func(c model.Column) bool { return c.Name == name && isExpected(c) }) {
			t.Errorf("column %q does not have the encoder that it is meant to test", name)
		}
	}
}

func TestExport_EveryEncoderAgreesWithGo(t *testing.T) {
	directory := t.TempDir()
	runONNXCheck(t, "encoder-tables", directory)
	fresh := arrowfit.Files(filepath.Join(directory, "fresh.parquet"))
	writeFile := func(name string, content []byte) {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	deep := map[string]string{"architecture": "deep"}
	cases := map[string]arrowfit.TrainOptions{
		"snp":        {Target: "truth", Options: deep},
		"mvn":        {Target: "amount", Learner: "mvn", Options: deep},
		"bcmvn":      {Target: "truth", Learner: "bcmvn", Options: deep, NAValues: []string{"NA", "-9999"}},
		"wide":       {Target: "amount", Options: map[string]string{"architecture": "wide"}},
		"dense":      {Target: "truth", Options: map[string]string{learner.FormOption: "neuron"}},
		"categories": {Target: "amount", Options: deep, Features: []string{"city", "product"}},
	}
	for name, o := range cases {
		o.PluginDirs = config(t).PluginDirs
		o.Epochs = 3
		if o.Features == nil {
			o.Ignore = []string{"review", map[string]string{"truth": "amount", "amount": "truth"}[o.Target]}
		}
		trained, err := arrowfit.Train(t.Context(), arrowfit.Files(filepath.Join(directory, "train.parquet")), o)
		if err != nil {
			t.Fatal(name, err)
		}
		if name == "snp" {
			assertUsesEveryEncoder(t, trained.Recipe)
		}
		var file bytes.Buffer
		options := arrowfit.PredictOptions{Config: config(t), Probabilities: o.Target == "truth"}
		_, predictErr := arrowfit.PredictTo(t.Context(), trained.Model, fresh, arrowfit.Destination{Path: filepath.Join(directory, name+".parquet")}, options)
		_, transformErr := arrowfit.TransformTo(t.Context(), trained.Model, fresh,
			arrowfit.Destination{Path: filepath.Join(directory, name+"-inputs.parquet")}, arrowfit.PredictOptions{})
		exportErr := arrowfit.Export(t.Context(), trained.Model, &file, arrowfit.ExportOptions{Config: config(t)})
		if err := errors.Join(predictErr, transformErr, exportErr); err != nil {
			t.Fatal(name, err)
		}
		writeFile(name+".onnx", file.Bytes())
		writeFile(name+"-inputs.onnx", buildEncoderGraph(trained.Recipe))
	}
	output := runONNXCheck(t, "check", directory)
	t.Log(output)
	if actual := strings.Count(output, "agrees"); actual != 2*len(cases) {
		t.Errorf("%d graphs were checked, expected %d", actual, 2*len(cases))
	}
}

func TestExport_RefusesFreeTextByName(t *testing.T) {
	data := testkit.Rings(1, 300)
	words := strings.Fields("red green blue small large round flat old new wet dry")
	for i, r := range data.Rows {
		r["city"] = strings.Join([]string{words[i%11], words[i/11%11], words[i/121], words[i%7], words[i%5]}, " ")
	}
	err := arrowfit.Export(t.Context(), train(t, records(data), quick), io.Discard, arrowfit.ExportOptions{Config: config(t)})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `column "city" is free text`) {
		t.Errorf("error = %v", err)
	}
}
