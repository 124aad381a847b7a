package minibatch_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os/exec"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

const runModels = `
import base64, json, sys, numpy, onnx, onnxruntime
results = []
for case in json.load(sys.stdin):
    model = base64.b64decode(case["Model"])
    onnx.checker.check_model(model, full_check=True)
    inputs = {
        name: numpy.array(values, "int64" if name == "categories" else "float32").reshape(case["RowCount"], -1)
        for name, values in case["Inputs"].items()
    }
    results.append(onnxruntime.InferenceSession(model).run(None, inputs)[0].ravel().tolist())
print(results)
`

type exportCase struct {
	Model    []byte
	RowCount int
	Inputs   map[string]any

	name     string
	expected []float32
}

func newExportCase(t *testing.T, v variant, d *table) exportCase {
	job := v.newJob(t, d, "units", "21")
	job.Epochs = 5
	s := v.start(t, job).fit(d)
	rows := d.shuffle(s.plan, 1)
	if len(rows.Ranks) > 0 {
		copy(rows.Ranks, []float32{learner.MissingRank, learner.FutureRank, 0, 1})
	}
	graph, err := s.Learner.(learner.Exporter).Export(t.Context())
	requireNoError(t, err)
	c := exportCase{RowCount: rows.Rows, Inputs: map[string]any{}, name: v.name, expected: s.predict(rows)}
	outer, names := onnx.NewGraph("outer"), map[string]string{}
	addInput := func(name string, element onnx.Type, values any, count int) {
		if count > 0 {
			names[name] = outer.Input(name, element, onnx.Rows, count/rows.Rows)
			c.Inputs[name] = values
		}
	}
	addInput("features", onnx.Float, rows.Features, len(rows.Features))
	addInput("ranks", onnx.Float, rows.Ranks, len(rows.Ranks))
	addInput("categories", onnx.Int64, rows.Categories, len(rows.Categories))
	scores, err := outer.EmbedInputs(graph, names, "scores")
	requireNoError(t, err)
	outer.Output("scores", scores, onnx.Float, onnx.Rows, s.job.Outputs())
	c.Model = outer.Model("test", "1", nil)
	return c
}

func TestExportAgreesWithPredict(t *testing.T) {
	python := testkit.Python(t)
	var cases []exportCase
	for _, v := range slices.Concat([]variant{autoSNP}, variants, convolutionalVariants) {
		mixed := v.getMixedSpec()
		mixed.hasText = false
		complexOnly := tableSpec{inputs: learner.Inputs{Complex: 8}, sequenceLength: 8, getLabel: getXORLabel}
		cases = append(cases, newExportCase(t, v, mixed.generate(1, 200)), newExportCase(t, v, complexOnly.generate(1, 200)))
	}
	input, err := json.Marshal(cases)
	requireNoError(t, err)
	command := exec.CommandContext(t.Context(), python, "-c", runModels)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	requireNoError(t, err)
	var results [][]float64
	requireNoError(t, json.Unmarshal(output, &results))
	for k, c := range cases {
		for i, expected := range c.expected {
			if math.Abs(results[k][i]-float64(expected)) > 1e-4 {
				t.Fatalf("%s, case %d: score %d = %g in ONNX, expected %g", c.name, k, i, results[k][i], expected)
			}
		}
	}
}

func TestExportRefusesText(t *testing.T) {
	d := mixedSpec.generate(1, 40)
	s := deepSNP.start(t, deepSNP.newJob(t, d)).survey(d)
	if _, err := s.Learner.(learner.Exporter).Export(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("error = %v, expected errors.ErrUnsupported", err)
	}
}
