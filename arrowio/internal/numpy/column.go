package numpy

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// axis is a dimension of a row, with the bytes between its neighbouring elements.
type axis struct{ length, stride int }

// column is a strided view of the rows of an array.
type column struct {
	dtype
	array *array // nil for a column that is not needed
	// partOffsets locates in a row the one, two or four parts of the first value.
	partOffsets []int
	sequence    axis // of length 1 for a scalar
}

var partNames = map[int][]string{2: {"re", "im"}, 4: {"x1", "x2", "x3", "x4"}}

// newColumn returns the view of one field of a. Axes of length 1 are dropped. If two
// remain, one must hold two channels: I and Q, or the complex halves of a bicomplex value.
func newColumn(a *array, f field) column {
	if f.partType == nil {
		panic(fmt.Errorf("its dtype, %s, is not supported: convert it with astype", f.code))
	}
	axes := slices.Concat(computeAxes(a.rowShape, a.itemSize, a.isFortran), computeAxes(f.shape, f.size, false))
	c := column{dtype: f.dtype, array: a, partOffsets: []int{f.offset}, sequence: axis{1, f.size}}
	isComplex := f.partSize < f.size
	if isComplex {
		c.partOffsets = append(c.partOffsets, f.offset+f.partSize)
	}
	channels := slices.IndexFunc(axes, func(x axis) bool { return x.length == 2 })
	if len(axes) == 2 && channels >= 0 && (isComplex || f.isRealNumber()) {
		for _, offset := range c.partOffsets {
			c.partOffsets = append(c.partOffsets, offset+axes[channels].stride)
		}
		axes = slices.Delete(axes, channels, channels+1)
	}
	if len(axes) > 1 {
		panic(fmt.Errorf("each of its rows has the shape %v, which is neither one sequence nor two channels: "+
			"flatten it with reshape(len(x), -1), or save each channel as an array", slices.Concat(a.rowShape, f.shape)))
	}
	if len(axes) == 1 {
		c.sequence = axes[0]
	}
	return c
}

// computeAxes returns the axes of shape that are longer than 1.
func computeAxes(shape []int, itemSize int, isFortran bool) []axis {
	axes := make([]axis, len(shape))
	stride := itemSize
	for i := range shape {
		if !isFortran {
			i = len(shape) - 1 - i
		}
		axes[i] = axis{shape[i], stride}
		stride *= shape[i]
	}
	return slices.DeleteFunc(axes, func(x axis) bool { return x.length == 1 })
}

func (c *column) getValueType() arrow.DataType {
	var fields []arrow.Field
	for _, name := range partNames[len(c.partOffsets)] {
		fields = append(fields, arrays.Field(name, c.partType))
	}
	if fields == nil {
		return c.partType
	}
	return arrow.StructOf(fields...)
}

func (c *column) getType() arrow.DataType {
	switch {
	case c.array == nil:
		return arrow.Null
	case c.sequence.length > 1:
		return arrow.FixedSizeListOf(int32(c.sequence.length), c.getValueType())
	}
	return c.getValueType()
}

// decodeRows returns the column's values in consecutive rows of its array.
func (c *column) decodeRows(rows []byte) arrow.ArrayData {
	rowCount := len(rows) / c.array.rowSize
	sequenceSize := c.sequence.length * c.partSize
	parts := make([]arrow.ArrayData, len(c.partOffsets))
	for i, offset := range c.partOffsets {
		values := pool.Get(rowCount * sequenceSize)
		if c.sequence.length == 1 {
			copyStrided(values, c.partSize, rows[offset:], c.array.rowSize, c.partSize, rowCount)
		} else {
			for row := range rowCount {
				copyStrided(values[row*sequenceSize:], c.partSize, rows[row*c.array.rowSize+offset:], c.sequence.stride, c.partSize, c.sequence.length)
			}
		}
		parts[i] = c.buildArray(values)
	}
	result := parts[0]
	if len(parts) > 1 {
		result = arrays.Nested(c.getValueType(), result.Len(), arrays.Mask{}, parts)
	}
	if c.sequence.length > 1 {
		result = arrays.Nested(c.getType(), rowCount, arrays.Mask{}, []arrow.ArrayData{result})
	}
	return result
}

// copyStrided copies count items of size bytes.
func copyStrided(dst []byte, dstStride int, src []byte, srcStride, size, count int) {
	switch {
	case dstStride == size && srcStride == size:
		copy(dst, src[:count*size])
	case size == 4:
		for i := range count {
			*(*[4]byte)(dst[i*dstStride:]) = [4]byte(src[i*srcStride:])
		}
	default:
		for i := range count {
			copy(dst[i*dstStride:], src[i*srcStride:][:size])
		}
	}
}
