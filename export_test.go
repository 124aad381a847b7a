package arrowfit_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

func runONNXCheck(t *testing.T, action, dir string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testkit.Python(t), filepath.Join("testdata", "onnx_check.py"), action, dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// exportCases returns the options of every model to check, by name.
func exportCases() map[string]arrowfit.TrainOptions {
	mixed := arrowfit.Columns{Complex: []string{"i:q", "is:qs"}, Features: []string{
		"z", "x", "city", "w", "narrow", "long tail", "flag", "day", "moment", "vector", "taps", "i", "q", "is", "qs",
		"prediction", "scores", "scores_", "features", "arrowfit/Concat1",
	}}
	cases := map[string]arrowfit.TrainOptions{}
	add := func(name, form, target, kind string, columns arrowfit.Columns) {
		o := arrowfit.TrainOptions{Columns: columns, Learner: name, Epochs: 15}
		if o.Target, o.Task = target, learner.Classify; target == "amount" {
			o.Task = learner.Regress
		}
		if form != "" {
			o.Options = map[string]string{learner.FormOption: form}
		}
		cases[strings.Join([]string{name, form, target, kind}, "-")] = o
	}
	for _, target := range []string{"text", "truth"} {
		add("perceptron", "", target, "mixed", mixed)
		for _, name := range []string{"snp", "mvn", "bcmvn"} {
			add(name, "network", target, "mixed", mixed)
			add(name, "neuron", target, "mixed", mixed)
		}
	}
	for _, name := range []string{"snp", "mvn", "bcmvn"} {
		add(name, "network", "amount", "mixed", mixed)
	}
	add("snp", "neuron", "amount", "mixed", mixed)
	add("snp", "network", "whole", "text", arrowfit.Columns{Features: []string{"city", "scores"}})
	add("snp", "network", "unsigned", "single", arrowfit.Columns{Features: []string{"x"}})
	add("mvn", "neuron", "fraction", "complex", arrowfit.Columns{Features: []string{"z"}})
	var wide arrowfit.Columns
	for i := range 784 {
		wide.Features = append(wide.Features, fmt.Sprint("pixel", i))
	}
	add("snp", "network", "text", "wide", wide)
	return cases
}

func TestExportAgreesWithPredict(t *testing.T) {
	ctx, dir, cases := t.Context(), t.TempDir(), exportCases()
	runONNXCheck(t, "tables", dir)
	config := arrowfit.Config{PluginDirs: []string{testkit.Bin(t)}}
	for name, o := range cases {
		o.Config = config
		trained, err := arrowfit.Train(ctx, arrowfit.Files(filepath.Join(dir, "train.parquet")), o)
		if err != nil {
			t.Fatal(name, err)
		}
		_, err = arrowfit.PredictTo(ctx, trained.Model, arrowfit.Files(filepath.Join(dir, "fresh.parquet")),
			arrowfit.Destination{Path: filepath.Join(dir, name+".parquet")}, arrowfit.PredictOptions{Config: config, Probabilities: o.Task == learner.Classify})
		if err != nil {
			t.Fatal(name, err)
		}
		var file bytes.Buffer
		if err := arrowfit.Export(ctx, trained.Model, &file, arrowfit.ExportOptions{Config: config}); err != nil {
			t.Fatal(name, err)
		}
		if most := 4*int(trained.Training.Weights) + 100*trained.Recipe.Width(); len(o.Features) > 100 && file.Len() > most {
			t.Errorf("%s takes %d bytes, want at most %d", name, file.Len(), most)
		}
		if err := os.WriteFile(filepath.Join(dir, name+".onnx"), file.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out := runONNXCheck(t, "check", dir)
	if t.Log(out); strings.Count(out, "agrees") != len(cases) {
		t.Errorf("not all %d models were checked", len(cases))
	}
}

func TestExportNeedsTheLearnersAbility(t *testing.T) {
	plugin := testkit.Build(t, "./examples/tutorial")
	trained, err := arrowfit.Train(t.Context(), arrowfit.Records(testkit.Rings(1, 50).Reader(50)),
		arrowfit.TrainOptions{Target: "label", Learner: plugin})
	if err != nil {
		t.Fatal(err)
	}
	err = arrowfit.Export(t.Context(), trained.Model, io.Discard, arrowfit.ExportOptions{Learner: plugin})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), trained.Learner.Name+" has no ONNX export") {
		t.Errorf("got %v", err)
	}
}

func TestExportCommand(t *testing.T) {
	dir, data := t.TempDir(), testkit.Rings(1, 50).Write(t, "rings.parquet")
	run := func(args ...string) ([]byte, error) {
		command := exec.CommandContext(t.Context(), filepath.Join(testkit.Bin(t), "arrowfit"), args...)
		command.Dir = dir
		return command.CombinedOutput()
	}
	for _, args := range [][]string{{"train", data, "-t", "label", "-o", "m.afm"}, {"export", "m.afm", "-o", "m.onnx"}} {
		if out, err := run(args...); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	if out, err := run("export", "m.afm", "-o", "./m.afm"); err == nil || !bytes.Contains(out, []byte("would be overwritten")) {
		t.Errorf("exporting over the model: %v: %s", err, out)
	}
	if out, err := run("export", "m.afm", "-o", "m.onnx", "--learner", "mvn"); err == nil {
		t.Errorf("exporting with another learner: %s", out)
	}
	piped, err := run("export", "m.afm", "-o", "-")
	if file, _ := os.ReadFile(filepath.Join(dir, "m.onnx")); err != nil || len(file) == 0 || !bytes.Equal(file, piped) {
		t.Errorf("the file has %d bytes and standard output %d: %v", len(file), len(piped), err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
}
