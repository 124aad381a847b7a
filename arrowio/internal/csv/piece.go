package csv

import (
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// form is how a piece holds its cells.
type form int32

const (
	blanks form = iota // every cell is empty
	wholes
	floats
	texts
)

// piece is one column of one chunk, in Arrow's layout.
type piece struct {
	form    form
	nulls   int
	buffers [3]*memory.Buffer // validity, values or offsets, and text
}

// batch is a chunk's pieces.
type batch struct {
	rows   int
	pieces []piece
}

func (p *piece) release() {
	for _, buffer := range p.buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	*p = piece{}
}

func (b batch) release() {
	for i := range b.pieces {
		b.pieces[i].release()
	}
}

func (p *piece) setNull(row, rows int) {
	if p.nulls++; p.nulls == 1 {
		var valid []byte
		p.buffers[0], valid = pool.Buffer[byte]((rows + 7) / 8)
		memory.Set(valid, 0xff)
	}
	bitutil.ClearBit(p.buffers[0].Bytes(), row)
}

// numberPiece parses and tallies a column of plain numbers and missing cells.
// It gives up at any other cell, leaving t to be reset.
func numberPiece(text []byte, cells []span, t *tally) (p piece, ok bool) {
	var values []uint64
	p.form = wholes
	p.buffers[1], values = pool.Buffer[uint64](len(cells))
	for row, s := range cells {
		value, traits := parsePlain(s.of(text))
		switch {
		case traits&inexact != 0:
			if p.form == wholes {
				p.form = floats
				widen(values[:row])
			}
		case traits == 0:
			if traits = empty; s.end > s.start {
				if traits = keyword(s.of(text)); traits != missing {
					p.release()
					return p, false
				}
			}
			p.setNull(row, len(cells))
		case p.form == floats:
			value = math.Float64bits(float64(int64(value)))
		}
		values[row] = value
		if traits&^t.seen != 0 {
			t.note(traits, row)
		}
	}
	t.numbers = int64(len(cells) - p.nulls)
	t.filled = t.numbers
	if t.seen&^empty == 0 {
		p.release()
	}
	return p, true
}

// widen turns int64 values into float64 values, in place.
func widen(values []uint64) {
	for i, value := range values {
		values[i] = math.Float64bits(float64(int64(value)))
	}
}

// textPiece copies a column's cells. It returns the first row that is not UTF-8, or -1.
func textPiece(text []byte, cells []span) (p piece, invalid int) {
	size := 0
	for _, s := range cells {
		size += int(s.end - s.start)
	}
	var offsets []int32
	var data []byte
	p.form = texts
	p.buffers[1], offsets = pool.Buffer[int32](len(cells) + 1)
	p.buffers[2], data = pool.Buffer[byte](size)
	size, offsets[0] = 0, 0
	whole := true // no cell starts in the middle of a character
	for row, s := range cells {
		if s.start == s.end {
			p.setNull(row, len(cells))
		} else {
			whole = whole && utf8.RuneStart(text[s.start])
			size += copy(data[size:], s.of(text))
		}
		offsets[row+1] = int32(size)
	}
	if !whole || !utf8.Valid(data) {
		for row, s := range cells {
			if !utf8.Valid(s.of(text)) {
				return p, row
			}
		}
	}
	return p, -1
}

// takesNumbers reports whether a piece of numbers can become that column.
func takesNumbers(dataType arrow.DataType, how plan) bool {
	return how.groups == 0 && (dataType == wholeType || dataType == floatType)
}

var errChanged = errors.New("the file changed while it was being read; run again once it is no longer being written")

// array uses up the piece.
func (p *piece) array(rows int, dataType arrow.DataType, how plan) (arrow.ArrayData, error) {
	defer p.release()
	switch {
	case p.form == blanks:
		return arrays.AllNull(dataType, rows), nil
	case p.form == texts && dataType == listType:
		return p.convertLists(rows), nil
	case p.form == texts && (dataType == complexType || dataType == complexListType):
		return p.convertComplex(rows, dataType, how)
	case p.form == wholes && dataType == floatType:
		widen(pool.View[uint64](p.buffers[1].Bytes()))
	case p.form == floats && dataType != floatType:
		return nil, errChanged
	case p.form == texts && dataType != textType:
		converted, err := p.convert(rows, dataType, how)
		p.release()
		if *p = converted; err != nil {
			return nil, err
		}
	}
	// NewData keeps the slice that it is given, and release clears p.buffers.
	buffers := slices.Clone(p.buffers[:len(dataType.Layout().Buffers)])
	return array.NewData(dataType, rows, buffers, nil, p.nulls, 0), nil
}

// convert parses a piece of text as numbers, booleans or times.
func (p *piece) convert(rows int, dataType arrow.DataType, how plan) (out piece, err error) {
	var values []byte
	out.buffers[1], values = pool.Buffer[byte]((rows*dataType.(arrow.FixedWidthDataType).BitWidth() + 7) / 8)
	clear(values)
	store := converter(values, dataType, how)
	offsets, text := pool.View[int32](p.buffers[1].Bytes()), p.buffers[2].Bytes()
	for row := range rows {
		if cell := text[offsets[row]:offsets[row+1]]; !store(row, cell) {
			if len(cell) > 0 && keyword(cell) != missing {
				return out, errChanged
			}
			out.setNull(row, rows)
		}
	}
	return out, nil
}

// converter returns a function that parses a cell into values, if it can.
func converter(values []byte, dataType arrow.DataType, how plan) func(row int, cell []byte) bool {
	wide, narrow := pool.View[uint64](values), pool.View[int32](values)
	switch dataType {
	case boolType:
		return func(row int, cell []byte) bool {
			value, ok := parseBoolean(cell)
			bitutil.SetBitTo(values, row, value)
			return ok
		}
	case wholeType:
		return func(row int, cell []byte) bool {
			value, traits := parseNumber(cell, how.groups)
			wide[row] = value
			return traits&number == whole
		}
	case floatType:
		return func(row int, cell []byte) bool {
			value, traits := parseNumber(cell, how.groups)
			wide[row] = math.Float64bits(toFloat(value, traits))
			return traits != 0
		}
	}
	return func(row int, cell []byte) bool {
		micros, traits := parseTime(cell, how.daysFirst)
		if dataType == dateType {
			narrow[row] = int32(micros / microsPerDay)
		} else {
			wide[row] = uint64(micros)
		}
		return traits != 0
	}
}
