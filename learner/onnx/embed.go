package onnx

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/arrowfit/arrowfit/learner/onnx/internal/onnxpb"
)

// Embed is EmbedInputs for a graph whose only input is bound to value.
func (g *Graph) Embed(graph []byte, input, value, output string) (string, error) {
	return g.EmbedInputs(graph, map[string]string{input: value}, output)
}

// EmbedInputs copies the nodes and initializers of a serialized GraphProto into g.
// inputs maps the names of its inputs to values of g, and may have unused entries.
// The result is the name in g of its value output. All its other names get a unique prefix.
func (g *Graph) EmbedInputs(graph []byte, inputs map[string]string, output string) (string, error) {
	embedded := &onnxpb.GraphProto{}
	if err := proto.Unmarshal(graph, embedded); err != nil {
		return "", fmt.Errorf("malformed ONNX graph: %w", err)
	}
	if err := checkInterface(embedded, inputs, output); err != nil {
		return "", err
	}
	prefix := g.generateName("embedded") + "/"
	rename := func(name *string) {
		// An empty name is an omitted optional input or output.
		if name == nil || *name == "" {
			return
		}
		if value, isInput := inputs[*name]; isInput {
			*name = value
		} else {
			*name = prefix + *name
		}
	}
	walkGraphs(embedded, func(graph *onnxpb.GraphProto) { renameValues(graph, rename) })
	g.message.Node = append(g.message.Node, embedded.Node...)
	g.message.Initializer = append(g.message.Initializer, embedded.Initializer...)
	g.message.SparseInitializer = append(g.message.SparseInitializer, embedded.SparseInitializer...)
	rename(&output)
	return output, nil
}

// checkInterface returns an error if graph needs an input that is not in inputs, or does not define output.
func checkInterface(graph *onnxpb.GraphProto, inputs map[string]string, output string) error {
	defined := map[string]bool{}
	for name := range inputs {
		defined[name] = true
	}
	for _, initializer := range graph.Initializer {
		defined[initializer.GetName()] = true
	}
	for _, input := range graph.Input {
		if !defined[input.GetName()] {
			return fmt.Errorf("the ONNX graph has the input %q, expected only %q", input.GetName(), slices.Sorted(maps.Keys(inputs)))
		}
	}
	definesOutput := func(node *onnxpb.NodeProto) bool { return slices.Contains(node.Output, output) }
	if !defined[output] && !slices.ContainsFunc(graph.Node, definesOutput) {
		return fmt.Errorf("the ONNX graph has no value named %q", output)
	}
	return nil
}

func renameValues(graph *onnxpb.GraphProto, rename func(*string)) {
	for _, node := range graph.Node {
		rename(node.Name)
		for i := range node.Input {
			rename(&node.Input[i])
		}
		for i := range node.Output {
			rename(&node.Output[i])
		}
	}
	for _, initializer := range graph.Initializer {
		rename(initializer.Name)
	}
	for _, initializer := range graph.SparseInitializer {
		if initializer.Values != nil {
			rename(initializer.Values.Name)
		}
	}
	for _, value := range slices.Concat(graph.Input, graph.Output, graph.ValueInfo) {
		rename(value.Name)
	}
}

// walkGraphs calls visit on graph and on all its subgraphs, such as the branches of If.
func walkGraphs(graph *onnxpb.GraphProto, visit func(*onnxpb.GraphProto)) {
	if graph == nil {
		return
	}
	visit(graph)
	for _, node := range graph.Node {
		for _, attribute := range node.Attribute {
			walkGraphs(attribute.G, visit)
			for _, subgraph := range attribute.Graphs {
				walkGraphs(subgraph, visit)
			}
		}
	}
}
