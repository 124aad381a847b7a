package rowbuilder

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/internal/records"
)

// The most that a builder keeps between uses.
const (
	maxAliasCount  = 1024
	maxAliasLength = 256
	maxIdleBytes   = 1 << 20
)

// Builder collects rows, for one goroutine. A reused builder allocates nothing for
// numbers, times and strings.
type Builder struct {
	table    *Table
	rowCount int
	// cells holds a cell for each column, row by row. Their strings are in text, and their vectors in numbers.
	cells   []cell
	text    []byte
	numbers []float64
	// echoes is parallel to cells, up to the last JSON value of an echoed column.
	echoes [][]byte
	// isPresent is set for each column that any row has named.
	isPresent []bool
	// path is the name of the current value, after those of the objects around it.
	path []byte
	// aliases caches the keys of the names that needed folding.
	aliases map[string]key

	arrayStores []arrayStore
	arrays      []arrow.Array
	record      arrow.Record
}

type cellType uint8

const (
	absentCell  cellType = iota
	nullCell             // has no bits
	booleanCell          // 0 or 1
	integerCell          // an int64
	floatCell            // a float64
	timeCell             // microseconds since 1970
	literalCell          // the range in text of a number in JSON syntax
	stringCell           // a range in text
	listCell             // a range in numbers
)

// cell is a value that has not yet been converted to the type of its column.
type cell struct {
	bits    uint64
	kind    cellType
	isExact bool // its key had the column's own spelling
}

func newRangeCell(kind cellType, start, end int) cell {
	return cell{kind: kind, bits: uint64(start)<<32 | uint64(end)}
}

func newFloatCell(value float64) cell { return cell{kind: floatCell, bits: math.Float64bits(value)} }

func newBooleanCell(value bool) cell {
	if value {
		return cell{kind: booleanCell, bits: 1}
	}
	return cell{kind: booleanCell}
}

func (b *Builder) newTextCell[T string | []byte](kind cellType, text T) cell {
	start := len(b.text)
	b.text = append(b.text, text...)
	return newRangeCell(kind, start, len(b.text))
}

func (b *Builder) getText(c cell) []byte { return b.text[c.bits>>32 : uint32(c.bits)] }

// appendString appends c as a column of strings holds it. A missing value is empty.
func (b *Builder) appendString(to []byte, c cell) []byte {
	switch c.kind {
	case booleanCell:
		return strconv.AppendBool(to, c.bits != 0)
	case integerCell:
		return strconv.AppendInt(to, int64(c.bits), 10)
	case floatCell:
		if value := math.Float64frombits(c.bits); math.Abs(value) <= math.MaxFloat64 {
			return strconv.AppendFloat(to, value+0, 'f', -1, 64) // adding 0 turns -0 into 0
		}
	case timeCell:
		return time.UnixMicro(int64(c.bits)).UTC().AppendFormat(to, time.RFC3339Nano)
	case literalCell, stringCell:
		return append(to, b.getText(c)...)
	}
	return to
}

// getNumber reports false for a cell that is not a number, a boolean or missing.
func (b *Builder) getNumber(c cell) (float64, bool) {
	switch c.kind {
	case absentCell, nullCell:
		return math.NaN(), true
	case booleanCell, integerCell:
		return float64(int64(c.bits)), true
	case floatCell:
		return math.Float64frombits(c.bits), true
	case literalCell:
		value, err := strconv.ParseFloat(string(b.getText(c)), 64)
		return value, err == nil || math.IsInf(value, 0)
	}
	return 0, false
}

// RowCount is the number of rows so far.
func (b *Builder) RowCount() int { return b.rowCount }

// AddRow starts a row in which every value is missing.
func (b *Builder) AddRow() {
	b.rowCount++
	b.cells = append(b.cells, make([]cell, len(b.table.columns))...)
}

// findKey returns the key of b.path.
func (b *Builder) findKey() key {
	if found, ok := b.table.keys[string(b.path)]; ok {
		return found
	}
	found, ok := b.aliases[string(b.path)]
	if !ok {
		found = b.table.foldedKeys[names.Fold(string(b.path))]
		if len(b.aliases) < maxAliasCount && len(b.path) <= maxAliasLength {
			b.aliases[string(b.path)] = found
		}
	}
	return found
}

// setCell stores c in the current row, unless that has a value whose key was spelt more exactly.
func (b *Builder) setCell(k key, c cell) (isStored bool, err error) {
	current := &b.cells[(b.rowCount-1)*len(b.table.columns)+k.index]
	if current.kind != absentCell && current.isExact == k.isExact {
		return false, b.newCellError(k.index, b.rowCount-1, "the row has two values for it: remove one")
	}
	if current.isExact {
		return false, nil
	}
	c.isExact = k.isExact
	*current = c
	b.isPresent[k.index] = true
	return true, nil
}

// markNestedPresent records that the columns inside the null at b.path were named.
func (b *Builder) markNestedPresent() {
	prefix := names.Fold(string(b.path)) + "."
	for i, c := range b.table.columns {
		if strings.HasPrefix(names.Fold(c.name), prefix) {
			b.isPresent[i] = true
		}
	}
}

func (b *Builder) newCellError(index, row int, format string, args ...any) error {
	return &records.CellError{Column: b.table.columns[index].name, Row: int64(row + 1), Cause: fmt.Sprintf(format, args...)}
}

// Build returns the rows so far. The record belongs to b, and is valid until b is released.
func (b *Builder) Build() (arrow.Record, error) {
	if err := b.checkPresence(); err != nil {
		return nil, err
	}
	if len(b.text) > math.MaxInt32 || len(b.numbers) > math.MaxInt32 {
		return nil, fmt.Errorf("the strings or vectors of %d rows take over 2 GiB: pass fewer rows at a time", b.rowCount)
	}
	for index := range b.arrays {
		var err error
		if b.arrays[index], err = b.buildArray(index); err != nil {
			return nil, err
		}
	}
	if b.record == nil || b.record.NumRows() != int64(b.rowCount) || !slices.Equal(b.record.Columns(), b.arrays) {
		b.record = array.NewRecord(b.table.schema, b.arrays, int64(b.rowCount))
	}
	return b.record, nil
}

// checkPresence refuses a column that no row names, since that is usually a misspelt key.
func (b *Builder) checkPresence() error {
	if b.rowCount == 0 || !slices.Contains(b.isPresent, false) {
		return nil
	}
	var absent []string
	for i, isPresent := range b.isPresent {
		if !isPresent {
			absent = append(absent, b.table.columns[i].name)
		}
	}
	return fmt.Errorf("no row has the column %s: check the spelling, or give it a null if its value is missing", records.QuoteList(absent))
}

// Release recycles b and its record.
func (b *Builder) Release() {
	if 16*cap(b.cells)+cap(b.text)+8*cap(b.numbers) > maxIdleBytes {
		return
	}
	b.rowCount = 0
	b.cells = b.cells[:0]
	b.text = b.text[:0]
	b.numbers = b.numbers[:0]
	clear(b.echoes)
	b.echoes = b.echoes[:0]
	clear(b.isPresent)
	b.table.idleBuilders.Put(b)
}
