package records

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// ParseArray returns class labels as an array of dataType.
func ParseArray(dataType arrow.DataType, labels []string) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	defer builder.Release()
	for _, label := range labels {
		var err error
		switch builder := builder.(type) {
		case interface{ AppendString(string) }: // AppendValueFromString would read "(null)" as a null
			builder.AppendString(label)
		case *array.Decimal128Builder:
			decimal := dataType.(*arrow.Decimal128Type)
			var value decimal128.Num
			value, err = decimal128.FromString(label, decimal.Precision, decimal.Scale)
			builder.Append(value)
		default:
			err = builder.AppendValueFromString(label)
		}
		if err != nil {
			return nil, fmt.Errorf("the class %q is not of type %s: %w", label, dataType, err)
		}
	}
	return builder.NewArray(), nil
}

// TakeValues returns the values of an array from ParseArray at the given indices.
func TakeValues(values arrow.Array, indices []int32) arrow.Array {
	switch typed := values.(type) {
	case *array.Boolean:
		builder := array.NewBooleanBuilder(memory.DefaultAllocator)
		defer builder.Release()
		builder.Reserve(len(indices))
		for _, index := range indices {
			builder.UnsafeAppend(typed.Value(int(index)))
		}
		return builder.NewArray()
	case interface{ ValueOffsets() []int32 }:
		return takeStrings(values, typed.ValueOffsets(), indices)
	case interface{ ValueOffsets() []int64 }:
		return takeStrings(values, typed.ValueOffsets(), indices)
	}
	size := values.DataType().(arrow.FixedWidthDataType).Bytes()
	src := values.Data().Buffers()[1].Bytes()
	dst := make([]byte, size*len(indices))
	for i, index := range indices {
		copy(dst[i*size:][:size], src[int(index)*size:])
	}
	return NewArray(values.DataType(), len(indices), 0, nil, nil, memory.NewBufferBytes(dst))
}

func takeStrings[Offset int32 | int64](values arrow.Array, srcOffsets []Offset, indices []int32) arrow.Array {
	offsets := make([]Offset, len(indices)+1)
	for i, index := range indices {
		offsets[i+1] = offsets[i] + srcOffsets[index+1] - srcOffsets[index]
	}
	src := values.Data().Buffers()[2].Bytes()
	dst := make([]byte, offsets[len(indices)])
	for i, index := range indices {
		copy(dst[offsets[i]:offsets[i+1]], src[srcOffsets[index]:])
	}
	return NewArray(values.DataType(), len(indices), 0, nil, nil, memory.NewBufferBytes(pool.Bytes(offsets)), memory.NewBufferBytes(dst))
}
