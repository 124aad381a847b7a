package arrays

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// Gather returns the given rows of data, with a null for each negative one.
// Views become plain text. It panics with an error if the result is too large.
func Gather(data arrow.ArrayData, rows []int32) arrow.ArrayData {
	t, n := data.DataType(), len(rows)
	if t.ID() == arrow.NULL {
		return AllNull(t, n)
	}
	mask := gatherMask(data, rows)
	switch t := t.(type) {
	case *arrow.BooleanType:
		bits := Bitmap(n)
		for i, row := range rows {
			if row >= 0 && bitutil.BitIsSet(data.Buffers()[1].Bytes(), data.Offset()+int(row)) {
				bitutil.SetBit(bits.Bytes(), i)
			}
		}
		return Flat(t, n, mask, bits)
	case *arrow.DictionaryType:
		return Coded(t, n, mask, gatherFixed(data, rows), Retained(data.Dictionary()))
	case arrow.BinaryDataType:
		var texts Texts
		text := TextOf(data)
		for i, row := range rows {
			if mask.Has(i) {
				texts.Add(text(int(row)))
			} else {
				texts.Add(nil)
			}
		}
		return texts.Finish(Plain(t), mask)
	case *arrow.StructType:
		children := make([]arrow.ArrayData, t.NumFields())
		for i := range children {
			child := Child(data, i)
			children[i] = Gather(child, rows)
			child.Release()
		}
		return Nested(t, n, mask, children)
	case arrow.ListLikeType:
		return gatherList(data, rows, mask, t)
	}
	return Flat(t, n, mask, gatherFixed(data, rows))
}

func gatherMask(data arrow.ArrayData, rows []int32) Mask {
	from := MaskOf(data)
	defer from.Release()
	var signs int32
	for _, row := range rows {
		signs |= row
	}
	if signs >= 0 && from.Nulls == 0 {
		return Mask{}
	}
	bits := Bitmap(len(rows))
	for i, row := range rows {
		if row >= 0 && from.Has(int(row)) {
			bitutil.SetBit(bits.Bytes(), i)
		}
	}
	return NewMask(bits, len(rows))
}

func gatherFixed(data arrow.ArrayData, rows []int32) *memory.Buffer {
	width := Width(data.DataType())
	buffer, out := pool.Buffer[byte](len(rows) * width)
	switch width {
	case 4:
		gatherNumbers(pool.View[uint32](out), Values[uint32](data), rows)
	case 8:
		gatherNumbers(pool.View[uint64](out), Values[uint64](data), rows)
	default:
		clear(out)
		values := Raw(data)
		for i, row := range rows {
			if row >= 0 {
				copy(out[i*width:], values[int(row)*width:][:width])
			}
		}
	}
	return buffer
}

func gatherNumbers[T pool.Number](out, values []T, rows []int32) {
	for i, row := range rows {
		out[i] = 0
		if row >= 0 {
			out[i] = values[row]
		}
	}
}

// gatherList lays the given lists out as type t, whose elements have data's type.
func gatherList(data arrow.ArrayData, rows []int32, mask Mask, t arrow.DataType) arrow.ArrayData {
	fixed, isFixed := t.(*arrow.FixedSizeListType)
	buffer, offsets := pool.Buffer[int32](len(rows) + 1)
	offsets[0] = 0
	span := Spans(data)
	var elements []int32
	for i, row := range rows {
		if mask.Has(i) {
			for at, end := span(int(row)); at < end; at++ {
				elements = append(elements, int32(at))
			}
		} else if isFixed {
			for range fixed.Len() {
				elements = append(elements, -1)
			}
		}
		if len(elements) > math.MaxInt32 {
			panic(errTooLarge)
		}
		offsets[i+1] = int32(len(elements))
	}
	return List(t, mask, buffer, Gather(data.Children()[0], elements))
}

// List makes a list or map of any layout, and takes over its parts. The offsets
// are int32 and begin at zero.
func List(t arrow.DataType, mask Mask, offsets *memory.Buffer, elements arrow.ArrayData) arrow.ArrayData {
	n, children := offsets.Len()/4-1, []arrow.ArrayData{elements}
	if t.ID() == arrow.FIXED_SIZE_LIST {
		offsets.Release()
		return Nested(t, n, mask, children)
	}
	return Nested(t, n, mask, children, OffsetsFor(t, offsets))
}

// Join returns parts, which have one type, end to end. It panics if they cannot be joined.
func Join(parts []arrow.ArrayData) arrow.ArrayData {
	all := make([]arrow.Array, len(parts))
	for i, part := range parts {
		all[i] = array.MakeFromData(part)
		defer all[i].Release()
	}
	joined, err := array.Concatenate(all, memory.DefaultAllocator)
	if err != nil {
		panic(err)
	}
	defer joined.Release()
	return Retained(joined.Data())
}
