package online

import "github.com/arrowfit/arrowfit/learner/onnx"

// Affine accumulates the map x -> x·M + b for an ONNX export.
type Affine struct {
	inputCount int
	matrix     []float64
	bias       []float64
}

// NewAffine returns the zero map from inputCount values to outputCount values.
func NewAffine(inputCount, outputCount int) Affine {
	return Affine{
		inputCount: inputCount,
		matrix:     make([]float64, inputCount*outputCount),
		bias:       make([]float64, outputCount),
	}
}

// AddTerm adds factor times (weights·x + bias) to output. If weights is shorter
// than x, the remaining weights are 0.
func (a Affine) AddTerm(output int, factor float64, weights []float64, bias float64) {
	for input, weight := range weights {
		a.matrix[input*len(a.bias)+output] += factor * weight
	}
	a.bias[output] += factor * bias
}

// AddNodes adds the map to graph, and returns the name of its result.
func (a Affine) AddNodes(graph *onnx.Graph, input string) string {
	matrix := graph.Constant(onnx.Floats(toFloat32(a.matrix), a.inputCount, len(a.bias)))
	product := graph.Op("MatMul", input, matrix)
	bias := graph.Constant(onnx.Floats(toFloat32(a.bias), len(a.bias)))
	return graph.Op("Add", product, bias)
}

// BuildGraph returns the export of a learner whose scores are this map of its features.
func (a Affine) BuildGraph() []byte { return BuildGraph(a.inputCount, len(a.bias), a.AddNodes) }

// BuildGraph returns the result of learner.Exporter.Export. addNodes adds the
// nodes from the features to the scores, and returns the name of the scores.
func BuildGraph(width, outputCount int, addNodes func(graph *onnx.Graph, features string) string) []byte {
	graph := onnx.NewGraph("neuron")
	features := graph.Input("features", onnx.Float, onnx.Rows, width)
	graph.Output("scores", addNodes(graph, features), onnx.Float, onnx.Rows, outputCount)
	return graph.Bytes()
}

func toFloat32(values []float64) []float32 {
	converted := make([]float32, len(values))
	for i, value := range values {
		converted[i] = float32(value)
	}
	return converted
}
