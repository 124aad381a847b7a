package onnx_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

const runModelScript = `
import sys, numpy, onnx, onnxruntime
model = sys.stdin.buffer.read()
onnx.checker.check_model(model, full_check=True)
session = onnxruntime.InferenceSession(model)
outputs = session.run(None, {"color": numpy.array(["red", "mauve", "hello"])})
print([o.tolist() for o in outputs], session.get_modelmeta().custom_metadata_map)
`

func runPython(t *testing.T, script string, input []byte) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), testkit.Python(t), "-c", script)
	command.Stdin = bytes.NewReader(input)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func assertOutputs(t *testing.T, graph *onnx.Graph, expected string) {
	t.Helper()
	model := graph.Model("test", "1", map[string]string{"key": "value"})
	actual := strings.TrimSpace(string(runPython(t, runModelScript, model)))
	expected += " {'key': 'value'}"
	if actual != expected {
		t.Errorf("outputs = %s, expected %s", actual, expected)
	}
}

func TestModelRunsInONNXRuntime(t *testing.T) {
	// Both graphs have the same name, so their values would collide if Embed did not rename them.
	inner := onnx.NewGraph("g")
	codes := inner.DomainNode(onnx.ML, "LabelEncoder", []string{inner.Input("in", onnx.String, onnx.Rows)},
		onnx.StringsAttr("keys_strings", "red", "hello"), onnx.IntsAttr("values_int64s", 1, 2), onnx.IntAttr("default_int64", -3))
	inner.Output("out", inner.Op("Clip", inner.Cast(codes, onnx.Float), "", inner.Scalar(1)), onnx.Float, onnx.Rows)

	graph := onnx.NewGraph("g")
	one := graph.Constant(onnx.Doubles([]float64{1}))
	clipped, err := graph.Embed(inner.Bytes(), "in", graph.Input("color", onnx.String, onnx.Rows), "out")
	if err != nil {
		t.Fatal(err)
	}
	graph.Output("sum", graph.Op("Add", graph.Cast(clipped, onnx.Double), one), onnx.Double, onnx.Rows)
	words := graph.Constant(onnx.Strings([]string{"a", "b"}, 2))
	graph.Output("word", graph.Gather(words, graph.Ints(-1), 0), onnx.String, 1)
	assertOutputs(t, graph, "[[2.0, -2.0, 2.0], ['b']]")
}

func TestHashedCategoryLookup(t *testing.T) {
	const helloHash = 0x248bfa47 // MurmurHash3 x86 32 of "hello", with seed 0
	graph := onnx.NewGraph("g")
	hashes := graph.DomainNode(onnx.Microsoft, "MurmurHash3", []string{graph.Input("color", onnx.String, onnx.Rows)},
		onnx.IntAttr("seed", 0), onnx.IntAttr("positive", 1))
	keys := []string{graph.Cast(hashes, onnx.Int64)}
	indices := graph.DomainNode(onnx.ML, "LabelEncoder", keys,
		onnx.IntsAttr("keys_int64s", helloHash), onnx.IntsAttr("values_int64s", 1), onnx.IntAttr("default_int64", 0))
	table := graph.Constant(onnx.Int32s([]int32{1, 2, -3, -4}, 2, 2))
	graph.Output("embeddings", graph.Gather(table, indices, 0), onnx.Int32, onnx.Rows, 2)
	weights := graph.DomainNode(onnx.ML, "LabelEncoder", keys,
		onnx.IntsAttr("keys_int64s", helloHash), onnx.FloatsAttr("values_floats", 0.5), onnx.FloatAttr("default_float", 2))
	padded := graph.Node("Pad", []string{weights, graph.Ints(0, 1)}, onnx.StringAttr("mode", "edge"))
	graph.Output("weights", padded, onnx.Float, 4)
	assertOutputs(t, graph, "[[[1, 2], [1, 2], [-3, -4]], [2.0, 2.0, 0.5, 0.5]]")
}

const writeBranchingGraphScript = `
import sys, onnx.parser
graph = onnx.parser.parse_graph("""
branching (float[1] a, float[1] b) => (float[1] result) {
    is_less = Less(a, b)
    result = If(is_less) <
        then_branch = subtract () => (float[1] difference) { difference = Sub(b, a) },
        else_branch = add () => (float[1] total) { total = Add(a, b) }
    >
}""")
sys.stdout.buffer.write(graph.SerializeToString())
`

func TestEmbedInputsRenamesValuesInSubgraphs(t *testing.T) {
	inner := runPython(t, writeBranchingGraphScript, nil)
	graph := onnx.NewGraph("g")
	graph.Input("color", onnx.String, onnx.Rows)
	inputs := map[string]string{
		"a": graph.Constant(onnx.Floats([]float32{2}, 1)),
		"b": graph.Constant(onnx.Floats([]float32{7}, 1)),
	}
	result, err := graph.EmbedInputs(inner, inputs, "result")
	if err != nil {
		t.Fatal(err)
	}
	graph.Output("difference", result, onnx.Float, 1)
	assertOutputs(t, graph, "[[5.0]]")
}

func TestEmbedRefusesInvalidGraphs(t *testing.T) {
	inner := onnx.NewGraph("inner")
	inner.Output("out", inner.Input("in", onnx.Float, 1), onnx.Float, 1)
	serialized := inner.Bytes()
	for expected, testCase := range map[string]struct {
		graph         []byte
		input, output string
	}{
		"malformed":               {serialized[:len(serialized)-1], "in", "out"},
		`has the input "in"`:      {serialized, "features", "out"},
		`no value named "scores"`: {serialized, "in", "scores"},
	} {
		_, err := onnx.NewGraph("outer").Embed(testCase.graph, testCase.input, "x", testCase.output)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}
