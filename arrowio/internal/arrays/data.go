// Package arrays builds, gathers and converts Arrow array data in recycled
// memory. Whoever is handed data by a function here must release it.
package arrays

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// Mask tells the values of an array from its nulls. Bits is nil without nulls.
type Mask struct {
	Bits  *memory.Buffer
	Nulls int
}

// Bitmap returns n cleared bits.
func Bitmap(n int) *memory.Buffer {
	buffer, bits := pool.Buffer[byte]((n + 7) / 8)
	clear(bits)
	return buffer
}

// CopyBits returns n bits of from, beginning at bit start.
func CopyBits(from []byte, start, n int) *memory.Buffer {
	bits := Bitmap(n)
	bitutil.CopyBitmap(from, start, n, bits.Bytes(), 0)
	return bits
}

// NewMask takes over a bitmap of n rows, in which a set bit marks a value.
func NewMask(bits *memory.Buffer, n int) Mask {
	nulls := n - bitutil.CountSetBits(bits.Bytes(), 0, n)
	if nulls == 0 {
		bits.Release()
		return Mask{}
	}
	return Mask{bits, nulls}
}

// MaskOf returns a copy of data's mask that begins at its first row.
func MaskOf(data arrow.ArrayData) Mask {
	if data.DataType().ID() == arrow.NULL {
		return NewMask(Bitmap(data.Len()), data.Len())
	}
	if Nulls(data) == 0 {
		return Mask{}
	}
	return NewMask(CopyBits(data.Buffers()[0].Bytes(), data.Offset(), data.Len()), data.Len())
}

// Has reports whether row i holds a value.
func (m Mask) Has(i int) bool { return m.Bits == nil || bitutil.BitIsSet(m.Bits.Bytes(), i) }

// Release gives up a mask that was not handed to an array.
func (m Mask) Release() {
	if m.Bits != nil {
		m.Bits.Release()
	}
}

// Nulls counts the nulls of data, which a slice does not know by itself.
func Nulls(data arrow.ArrayData) int {
	switch {
	case data.DataType().ID() == arrow.NULL:
		return data.Len()
	case data.NullN() >= 0:
		return data.NullN()
	case data.Buffers()[0] == nil:
		return 0
	}
	return data.Len() - bitutil.CountSetBits(data.Buffers()[0].Bytes(), data.Offset(), data.Len())
}

// Flat makes an array without children, and takes over mask and buffers.
func Flat(t arrow.DataType, n int, mask Mask, buffers ...*memory.Buffer) arrow.ArrayData {
	return Nested(t, n, mask, nil, buffers...)
}

// Nested makes an array, and takes over mask, children and buffers.
func Nested(t arrow.DataType, n int, mask Mask, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
	all := append(append(make([]*memory.Buffer, 0, 1+len(buffers)), mask.Bits), buffers...)
	defer memory.ReleaseBuffers(all)
	defer Release(children)
	return array.NewData(t, n, all, children, mask.Nulls, 0)
}

// Coded makes a dictionary array of int32 codes, and takes over its parts.
func Coded(t arrow.DataType, n int, mask Mask, codes *memory.Buffer, values arrow.ArrayData) arrow.ArrayData {
	all := []*memory.Buffer{mask.Bits, codes}
	defer memory.ReleaseBuffers(all)
	defer values.Release()
	return array.NewDataWithDictionary(t, n, all, mask.Nulls, 0, values.(*array.Data))
}

// AllNull returns n nulls of type t.
func AllNull(t arrow.DataType, n int) arrow.ArrayData {
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	defer builder.Release()
	builder.AppendNulls(n)
	nulls := builder.NewArray()
	defer nulls.Release()
	return Retained(nulls.Data())
}

// Retained returns data with one more reference.
func Retained(data arrow.ArrayData) arrow.ArrayData {
	data.Retain()
	return data
}

// Release releases those of all that are not nil.
func Release(all []arrow.ArrayData) {
	for _, data := range all {
		if data != nil {
			data.Release()
		}
	}
}

// Record returns columns as a record, which holds its own references to them.
func Record(schema *arrow.Schema, columns []arrow.ArrayData, rows int) arrow.Record {
	made := make([]arrow.Array, len(columns))
	for i, data := range columns {
		made[i] = array.MakeFromData(data)
		defer made[i].Release()
	}
	return array.NewRecord(schema, made, int64(rows))
}

// Width returns the bytes that one value of a fixed-width type takes.
func Width(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() / 8 }

// Raw returns the memory of the values of fixed-width data.
func Raw(data arrow.ArrayData) []byte {
	if data.Len() == 0 {
		return nil
	}
	width := Width(data.DataType())
	return data.Buffers()[1].Bytes()[data.Offset()*width:][:data.Len()*width]
}

// Values returns the values of fixed-width data as numbers of the same width.
func Values[T pool.Number](data arrow.ArrayData) []T { return pool.View[T](Raw(data)) }

// Spans returns a function that gives where a row of a list or of text begins
// and ends among the elements or bytes.
func Spans(data arrow.ArrayData) func(row int) (start, end int) {
	first := data.Offset()
	if fixed, ok := data.DataType().(*arrow.FixedSizeListType); ok {
		size := int(fixed.Len())
		return func(row int) (int, int) { return (first + row) * size, (first + row + 1) * size }
	}
	if isLarge(data.DataType()) {
		offsets := pool.View[int64](contents(data.Buffers()[1]))
		return func(row int) (int, int) { return int(offsets[first+row]), int(offsets[first+row+1]) }
	}
	offsets := pool.View[int32](contents(data.Buffers()[1]))
	return func(row int) (int, int) { return int(offsets[first+row]), int(offsets[first+row+1]) }
}

// Child returns field i of a struct, cut to the struct's rows.
func Child(data arrow.ArrayData, i int) arrow.ArrayData {
	return array.NewSliceData(data.Children()[i], int64(data.Offset()), int64(data.Offset()+data.Len()))
}

// OffsetsFor takes over int32 offsets and returns them at the width of type t.
func OffsetsFor(t arrow.DataType, offsets *memory.Buffer) *memory.Buffer {
	if !isLarge(t) {
		return offsets
	}
	defer offsets.Release()
	buffer, wide := pool.Buffer[int64](offsets.Len() / 4)
	for i, offset := range pool.View[int32](offsets.Bytes()) {
		wide[i] = int64(offset)
	}
	return buffer
}

// Sequence returns the int32 values 0 to n-1.
func Sequence(n int) (*memory.Buffer, []int32) {
	buffer, values := pool.Buffer[int32](n)
	for i := range values {
		values[i] = int32(i)
	}
	return buffer, values
}

func isLarge(t arrow.DataType) bool {
	return t.ID() == arrow.LARGE_STRING || t.ID() == arrow.LARGE_BINARY || t.ID() == arrow.LARGE_LIST
}

func contents(buffer *memory.Buffer) []byte {
	if buffer == nil {
		return nil
	}
	return buffer.Bytes()
}
