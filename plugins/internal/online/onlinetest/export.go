package onlinetest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

const runGraphScript = `
import base64, json, sys
import numpy, onnx, onnxruntime
job = json.load(sys.stdin)
graph = onnx.GraphProto.FromString(base64.b64decode(job["graph"]))
model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
onnx.checker.check_model(model, full_check=True)
rows = numpy.array(job["features"], "f4").reshape(job["rows"], -1)
scores = onnxruntime.InferenceSession(model.SerializeToString()).run(["scores"], {"features": rows})[0]
json.dump(scores.ravel().tolist(), sys.stdout)
`

// CheckExport compares the output of the learner's ONNX graph in onnxruntime with its Predict.
func (t Table) CheckExport(test *testing.T, l learner.Learner) {
	test.Helper()
	python := testkit.Python(test)
	graph, err := l.(learner.Exporter).Export(test.Context())
	reference.Must(test, err)
	job, err := json.Marshal(map[string]any{"graph": graph, "features": t.Features, "rows": t.Rows})
	reference.Must(test, err)
	command := exec.CommandContext(test.Context(), python, "-c", runGraphScript)
	command.Stdin = bytes.NewReader(job)
	command.Stderr = test.Output()
	output, err := command.Output()
	reference.Must(test, err)
	var scores []float64
	reference.Must(test, json.Unmarshal(output, &scores))
	reference.AssertNear(test, "ONNX scores", 1e-4, scores, Convert[float64](t.PredictScores(test, l))...)
}
