package onnx

import (
	"encoding/binary"
	"slices"

	"github.com/arrowfit/arrowfit/learner/onnx/internal/onnxpb"
)

// Type is the type of a tensor's elements.
type Type int64

// The element types, numbered as in TensorProto.DataType.
const (
	Float  = Type(onnxpb.TensorProto_FLOAT)
	Int32  = Type(onnxpb.TensorProto_INT32)
	Int64  = Type(onnxpb.TensorProto_INT64)
	Uint32 = Type(onnxpb.TensorProto_UINT32)
	String = Type(onnxpb.TensorProto_STRING)
	Bool   = Type(onnxpb.TensorProto_BOOL)
	Double = Type(onnxpb.TensorProto_DOUBLE)
)

// Tensor is an unnamed constant. It holds a copy of its values.
type Tensor struct {
	elementType Type
	dims        []int64
	rawData     []byte
	stringData  [][]byte
}

// Floats returns a float tensor. No dims means a scalar.
func Floats(values []float32, dims ...int) Tensor { return newNumericTensor(Float, values, dims) }

// Doubles returns a double tensor. No dims means a scalar.
func Doubles(values []float64, dims ...int) Tensor { return newNumericTensor(Double, values, dims) }

// Int32s returns an int32 tensor. No dims means a scalar.
func Int32s(values []int32, dims ...int) Tensor { return newNumericTensor(Int32, values, dims) }

// Int64s returns an int64 tensor. No dims means a scalar.
func Int64s(values []int64, dims ...int) Tensor { return newNumericTensor(Int64, values, dims) }

// Strings returns a string tensor. No dims means a scalar.
func Strings(values []string, dims ...int) Tensor {
	return Tensor{elementType: String, dims: toInt64s(dims), stringData: toByteSlices(values)}
}

func newNumericTensor[T float32 | float64 | int32 | int64](elementType Type, values []T, dims []int) Tensor {
	// Append fails only for types that have no fixed size.
	rawData, _ := binary.Append(nil, binary.LittleEndian, values)
	return Tensor{elementType: elementType, dims: toInt64s(dims), rawData: rawData}
}

func (t Tensor) toMessage(name string) *onnxpb.TensorProto {
	return &onnxpb.TensorProto{
		Name:       &name,
		DataType:   new(int32(t.elementType)),
		Dims:       t.dims,
		RawData:    t.rawData,
		StringData: t.stringData,
	}
}

func toInt64s(values []int) []int64 {
	converted := make([]int64, len(values))
	for i, value := range values {
		converted[i] = int64(value)
	}
	return converted
}

func toByteSlices(values []string) [][]byte {
	converted := make([][]byte, len(values))
	for i, value := range values {
		converted[i] = []byte(value)
	}
	return converted
}

// Attribute is a named parameter of a node. It holds a copy of its values.
type Attribute struct{ message *onnxpb.AttributeProto }

// IntAttr returns an attribute that holds one integer.
func IntAttr(name string, value int64) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_INT.Enum(), I: &value}}
}

// IntsAttr returns an attribute that holds a list of integers.
func IntsAttr(name string, values ...int64) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_INTS.Enum(), Ints: slices.Clone(values)}}
}

// FloatAttr returns an attribute that holds one float.
func FloatAttr(name string, value float32) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_FLOAT.Enum(), F: &value}}
}

// FloatsAttr returns an attribute that holds a list of floats.
func FloatsAttr(name string, values ...float32) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_FLOATS.Enum(), Floats: slices.Clone(values)}}
}

// StringAttr returns an attribute that holds one string.
func StringAttr(name, value string) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_STRING.Enum(), S: []byte(value)}}
}

// StringsAttr returns an attribute that holds a list of strings.
func StringsAttr(name string, values ...string) Attribute {
	return Attribute{&onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_STRINGS.Enum(), Strings: toByteSlices(values)}}
}

// Rows is the dynamic row count, for the dims of an input or output.
const Rows = -1

func newValueInfo(name string, elementType Type, dims []int) *onnxpb.ValueInfoProto {
	shape := &onnxpb.TensorShapeProto{}
	for _, size := range dims {
		dimension := &onnxpb.TensorShapeProto_Dimension{}
		if size == Rows {
			dimension.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: "rows"}
		} else {
			dimension.Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}
		}
		shape.Dim = append(shape.Dim, dimension)
	}
	tensorType := &onnxpb.TypeProto_Tensor{ElemType: new(int32(elementType)), Shape: shape}
	return &onnxpb.ValueInfoProto{
		Name: &name,
		Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: tensorType}},
	}
}
