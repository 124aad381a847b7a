package rowbuilder

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
)

// arrayStore is the reusable memory of one column's array.
type arrayStore struct {
	validity, bytes []byte
	words           []uint64
	offsets         []int32
	nullCount       int

	buffers [3]*memory.Buffer
	data    *array.Data
	array   arrow.Array
}

// wrap returns the array of rowCount rows whose buffers, after the validity bitmap, are contents.
func (s *arrayStore) wrap(dataType arrow.DataType, rowCount int, children []arrow.ArrayData, contents ...[]byte) arrow.Array {
	if s.data == nil {
		s.buffers = [...]*memory.Buffer{memory.NewBufferBytes(nil), memory.NewBufferBytes(nil), memory.NewBufferBytes(nil)}
		s.data = array.NewData(dataType, 0, nil, nil, 0, 0)
	}
	isUnchanged := s.array != nil && children == nil && s.data.Len() == rowCount && s.data.NullN() == s.nullCount
	isUnchanged = !updateBuffer(s.buffers[0], s.validity) && isUnchanged
	for i, content := range contents {
		isUnchanged = !updateBuffer(s.buffers[1+i], content) && isUnchanged
	}
	if isUnchanged { // The array views the memory that has just been filled.
		return s.array
	}
	s.data.Reset(dataType, rowCount, s.buffers[:1+len(contents)], children, s.nullCount, 0)
	switch reused := s.array.(type) {
	case *array.Float64:
		reused.Reset(s.data)
	case *array.Timestamp:
		reused.Reset(s.data)
	case *array.String:
		reused.Reset(s.data)
	default:
		s.array = array.MakeFromData(s.data)
	}
	return s.array
}

// updateBuffer makes buffer view content, and reports whether it viewed other memory before.
func updateBuffer(buffer *memory.Buffer, content []byte) bool {
	if buffer.Len() == len(content) && unsafe.SliceData(buffer.Bytes()) == unsafe.SliceData(content) {
		return false
	}
	buffer.Reset(content)
	return true
}

func resize[T any](values []T, length int) []T { return slices.Grow(values[:0], length)[:length] }

func (b *Builder) getCell(index, row int) cell { return b.cells[row*len(b.table.columns)+index] }

// buildArray converts the cells of the column at index to its type.
func (b *Builder) buildArray(index int) (arrow.Array, error) {
	c := &b.table.columns[index]
	s := &b.arrayStores[index]
	s.validity = resize(s.validity, (b.rowCount+7)/8)
	s.nullCount = 0
	for row := range b.rowCount {
		kind := b.getCell(index, row).kind
		isNull := kind == absentCell || kind == nullCell
		bitutil.SetBitTo(s.validity, row, !isNull)
		switch {
		case isNull:
			s.nullCount++
		case c.isList && kind != listCell:
			return nil, b.newCellError(index, row, "expected a list of numbers, found a single value")
		case !c.isList && kind == listCell:
			return nil, b.newCellError(index, row, "expected a single value, found a list")
		}
	}
	dataType := b.table.schema.Field(index).Type
	switch {
	case c.isList:
		return b.buildLists(index, dataType), nil
	case c.kind == arrowio.Text || c.kind == arrowio.AsTyped:
		return b.buildStrings(index, dataType), nil
	}
	values, ok := b.collectValues(index)
	if !ok {
		return b.parseCells(index, dataType)
	}
	return s.wrap(dataType, b.rowCount, nil, values), nil
}

// collectValues returns the buffer of a fixed-width column. It reports false if a cell needs parsing.
func (b *Builder) collectValues(index int) ([]byte, bool) {
	s := &b.arrayStores[index]
	s.words = resize(s.words, b.rowCount)
	values := pool.Bytes(s.words)
	kind := b.table.columns[index].kind
	for row := range b.rowCount {
		switch c := b.getCell(index, row); {
		case kind == arrowio.Number:
			number, ok := b.getNumber(c)
			if !ok {
				return nil, false
			}
			s.words[row] = math.Float64bits(number)
		case kind == arrowio.Time && c.kind == timeCell:
			s.words[row] = c.bits
		case kind == arrowio.Boolean && c.kind == booleanCell:
			bitutil.SetBitTo(values, row, c.bits != 0)
		case c.kind != absentCell && c.kind != nullCell:
			return nil, false
		}
	}
	return values, true
}

// parseCells reads the whole column as text, since its other cells settle an ambiguous one.
func (b *Builder) parseCells(index int, dataType arrow.DataType) (arrow.Array, error) {
	c := &b.table.columns[index]
	texts := make([]string, b.rowCount)
	for row := range texts {
		value := b.getCell(index, row)
		number, isNumber := b.getNumber(value)
		if !isNumber || c.kind != arrowio.Number {
			texts[row] = string(b.appendString(nil, value))
		} else if number == math.Trunc(number) {
			texts[row] = strconv.FormatFloat(number, 'f', -1, 64)
		} else {
			texts[row] = strconv.FormatFloat(number, 'e', -1, 64) // in which no point can separate thousands
		}
	}
	parsed, err := b.table.options.ParseStrings(c.name, c.kind, texts)
	if err != nil {
		return nil, err
	}
	// The garbage collector frees the buffers, as it does the builder's others.
	return array.MakeFromData(array.NewData(dataType, b.rowCount, parsed.Buffers(), nil, parsed.NullN(), 0)), nil
}

func (b *Builder) buildStrings(index int, dataType arrow.DataType) arrow.Array {
	s := &b.arrayStores[index]
	s.bytes = s.bytes[:0]
	s.offsets = append(s.offsets[:0], 0)
	wasNumber := b.table.columns[index].kind == arrowio.AsTyped
	for row := range b.rowCount {
		c := b.getCell(index, row)
		if wasNumber {
			c = b.normalizeCode(c)
		}
		s.bytes = b.appendString(s.bytes, c)
		s.offsets = append(s.offsets, int32(len(s.bytes)))
	}
	return s.wrap(dataType, b.rowCount, nil, pool.Bytes(s.offsets), s.bytes[:cap(s.bytes)])
}

// normalizeCode makes 12.0 the same category as 12. It leaves integers as text, which keeps all their digits.
func (b *Builder) normalizeCode(c cell) cell {
	if c.kind != literalCell && c.kind != stringCell || !bytes.ContainsAny(b.getText(c), ".eE") {
		return c
	}
	c.kind = literalCell
	if number, ok := b.getNumber(c); ok {
		return newFloatCell(number)
	}
	return c
}

func (b *Builder) buildLists(index int, dataType arrow.DataType) arrow.Array {
	s := &b.arrayStores[index]
	s.bytes = s.bytes[:0]
	s.offsets = append(s.offsets[:0], 0)
	for row := range b.rowCount {
		if c := b.getCell(index, row); c.kind == listCell {
			s.bytes = append(s.bytes, pool.Bytes(b.numbers[c.bits>>32:uint32(c.bits)])...)
		}
		s.offsets = append(s.offsets, int32(len(s.bytes)/8))
	}
	elements := records.WrapSlice(pool.View[float64](s.bytes))
	return s.wrap(dataType, b.rowCount, []arrow.ArrayData{elements.Data()}, pool.Bytes(s.offsets))
}
