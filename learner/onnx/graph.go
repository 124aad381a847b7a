// Package onnx writes ONNX graphs and models, of opset 17 and IR version 8.
// Values are identified by their names, which the methods of [Graph] return.
package onnx

import (
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/arrowfit/arrowfit/learner/onnx/internal/onnxpb"
)

// The operator domains other than the standard one.
const (
	// ML has the operators for classical machine learning, such as LabelEncoder.
	ML = "ai.onnx.ml"
	// Microsoft has ONNX Runtime's own operators, such as MurmurHash3.
	Microsoft = "com.microsoft"
)

const irVersion = 8

func getOpsetVersion(domain string) int64 {
	switch domain {
	case "", "ai.onnx":
		return 17
	case ML:
		return 3
	}
	return 1
}

// Graph is a GraphProto under construction. Add each node after those that it uses.
type Graph struct {
	message   *onnxpb.GraphProto
	nameCount int
}

// NewGraph returns an empty graph. The names that it generates start with name and a slash.
func NewGraph(name string) *Graph { return &Graph{message: &onnxpb.GraphProto{Name: &name}} }

func (g *Graph) generateName(hint string) string {
	g.nameCount++
	return g.message.GetName() + "/" + hint + strconv.Itoa(g.nameCount)
}

// Input declares an input of the graph, and returns its name.
func (g *Graph) Input(name string, elementType Type, dims ...int) string {
	g.message.Input = append(g.message.Input, newValueInfo(name, elementType, dims))
	return name
}

// Output makes value an output of the graph. name must be unused.
func (g *Graph) Output(name, value string, elementType Type, dims ...int) {
	g.addNode("", "Identity", name, []string{value}, nil)
	g.message.Output = append(g.message.Output, newValueInfo(name, elementType, dims))
}

// DeclareMatrix records the type of a matrix whose sizes are unknown, and returns it. ONNX's
// shape inference needs that for the output of an operator that it does not know.
func (g *Graph) DeclareMatrix(value string, elementType Type) string {
	info := newValueInfo(value, elementType, nil)
	info.GetType().GetTensorType().Shape.Dim = []*onnxpb.TensorShapeProto_Dimension{{}, {}}
	g.message.ValueInfo = append(g.message.ValueInfo, info)
	return value
}

// Constant adds an initializer.
func (g *Graph) Constant(value Tensor) string {
	name := g.generateName("constant")
	g.message.Initializer = append(g.message.Initializer, value.toMessage(name))
	return name
}

// Scalar adds a constant float of no dimensions.
func (g *Graph) Scalar(value float32) string { return g.Constant(Floats([]float32{value})) }

// Ints adds a constant list of int64, such as a shape or indices.
func (g *Graph) Ints(values ...int64) string { return g.Constant(Int64s(values, len(values))) }

// Op adds a standard operator that has one output and no attributes.
func (g *Graph) Op(op string, inputs ...string) string { return g.Node(op, inputs) }

// Node adds a standard operator that has one output.
func (g *Graph) Node(op string, inputs []string, attributes ...Attribute) string {
	return g.DomainNode("", op, inputs, attributes...)
}

// DomainNode adds an operator of a domain, such as [ML] or [Microsoft], that has one output.
func (g *Graph) DomainNode(domain, op string, inputs []string, attributes ...Attribute) string {
	output := g.generateName(op)
	g.addNode(domain, op, output, inputs, attributes)
	return output
}

// Columns returns every step-th column of a matrix, starting at from and ending before to.
func (g *Graph) Columns(matrix string, from, to, step int) string {
	return g.Op("Slice", matrix, g.Ints(int64(from)), g.Ints(int64(to)), g.Ints(1), g.Ints(int64(step)))
}

// Join concatenates the columns of matrices.
func (g *Graph) Join(matrices ...string) string {
	return g.Node("Concat", matrices, IntAttr("axis", 1))
}

// Gather returns the entries of data at indices along axis. With axis 0 it is an embedding lookup.
func (g *Graph) Gather(data, indices string, axis int) string {
	return g.Node("Gather", []string{data, indices}, IntAttr("axis", int64(axis)))
}

// Cast converts the elements of value to elementType.
func (g *Graph) Cast(value string, elementType Type) string {
	return g.Node("Cast", []string{value}, IntAttr("to", int64(elementType)))
}

func (g *Graph) addNode(domain, op, output string, inputs []string, attributes []Attribute) {
	node := &onnxpb.NodeProto{
		Domain: &domain,
		OpType: &op,
		Input:  slices.Clone(inputs),
		Output: []string{output},
	}
	for _, attribute := range attributes {
		node.Attribute = append(node.Attribute, attribute.message)
	}
	g.message.Node = append(g.message.Node, node)
}

// Bytes returns the serialized GraphProto.
func (g *Graph) Bytes() []byte { return marshal(g.message) }

// Model returns a serialized ModelProto that holds the graph.
func (g *Graph) Model(producer, version string, metadata map[string]string) []byte {
	model := &onnxpb.ModelProto{
		IrVersion:       new(int64(irVersion)),
		ProducerName:    &producer,
		ProducerVersion: &version,
		Graph:           g.message,
	}
	domains := map[string]bool{"": true}
	walkGraphs(g.message, func(graph *onnxpb.GraphProto) {
		for _, node := range graph.Node {
			domains[node.GetDomain()] = true
		}
	})
	for _, domain := range slices.Sorted(maps.Keys(domains)) {
		opset := &onnxpb.OperatorSetIdProto{Domain: &domain, Version: new(getOpsetVersion(domain))}
		model.OpsetImport = append(model.OpsetImport, opset)
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		entry := &onnxpb.StringStringEntryProto{Key: &key, Value: new(metadata[key])}
		model.MetadataProps = append(model.MetadataProps, entry)
	}
	return marshal(model)
}

func marshal(message proto.Message) []byte {
	// Marshal cannot fail: onnx.proto has no required field, and proto2 does not validate UTF-8.
	serialized, _ := proto.Marshal(message)
	return serialized
}
