// Package rowstore holds the raw rows of training data, so that the input is
// decoded once however often it is summarised, split or shuffled. Rows that
// exceed the memory budget spill to temporary files.
package rowstore

import (
	"sort"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// Table holds raw rows, and implements encoding.Rows. It is safe for concurrent reading.
type Table struct {
	// Folds, if set, replaces the random assignment of rows to folds.
	Folds FoldSource

	schema       *encoding.RowSchema
	store        *Store
	threadCount  int
	segments     []segment
	rowCount     int64
	skipped      encoding.RowCounts // the input rows that were not stored
	maxPrecision precision
}

// segment is consecutive rows of one precision.
type segment struct {
	extent    *storage.Extent
	firstRow  int64
	rowCount  int
	precision precision
	// dictionary has the string of each key in these rows. It is nil if they have none.
	dictionary *stringDictionary
}

// precision is the size in bytes of a stored number.
type precision int

const (
	// bytePrecision holds rows whose numbers are all integers from 0 to 255, such as pixels.
	bytePrecision    precision = 1
	float32Precision precision = 4
	float64Precision precision = 8
)

// Schema implements encoding.Rows.
func (t *Table) Schema() *encoding.RowSchema { return t.schema }

// RowCount implements encoding.Rows.
func (t *Table) RowCount() int64 { return t.rowCount }

// ThreadCount implements encoding.Rows.
func (t *Table) ThreadCount() int { return t.threadCount }

// Counts implements encoding.Rows.
func (t *Table) Counts() encoding.RowCounts {
	counts := t.skipped
	counts.Rows += t.rowCount
	return counts
}

// ByteCount is the size of the stored rows.
func (t *Table) ByteCount() int64 {
	return t.rowCount * int64(8*t.newBlock(0, max(t.maxPrecision, float32Precision)).Stride)
}

// WithThreads returns a view of t that threadCount goroutines work on.
func (t *Table) WithThreads(threadCount int) *Table {
	view := *t
	view.threadCount = threadCount
	return &view
}

// newEmpty returns a table of no rows with the schema of t.
func (t *Table) newEmpty(store *Store) *Table {
	return &Table{schema: t.schema, store: store, threadCount: t.threadCount}
}

// newBlock returns the shape of a block, without its words.
func (t *Table) newBlock(rowCount int, p precision) encoding.Block {
	block := encoding.Block{RowCount: rowCount, IsFloat64: p == float64Precision, SlotOffset: (t.schema.Layout.NumberCount()*int(p) + 7) / 8}
	block.Stride = block.SlotOffset + t.schema.SlotCount()
	return block
}

func getByteCount(block encoding.Block) int { return 8 * block.RowCount * block.Stride }

func (t *Table) appendSegment(s segment) {
	s.firstRow = t.rowCount
	t.segments = append(t.segments, s)
	t.rowCount += int64(s.rowCount)
	t.maxPrecision = max(t.maxPrecision, s.precision)
}

func (t *Table) findSegment(row int64) int {
	return sort.Search(len(t.segments), func(i int) bool { return t.segments[i].firstRow > row }) - 1
}

// getResidentBytes returns the first stored bytes of rows, if those are in memory.
func (t *Table) getResidentBytes(rows span) []byte {
	s := &t.segments[t.findSegment(rows.from)]
	rowBytes := int64(8 * t.newBlock(0, s.precision).Stride)
	data := s.extent.Bytes()
	size := int64(len(data))
	return data[min(rowBytes*(rows.from-s.firstRow), size):min(rowBytes*(rows.to-s.firstRow), size)]
}

// NewScanner implements encoding.Rows.
func (t *Table) NewScanner() encoding.Scanner { return &scanner{table: t} }

type scanner struct {
	table *Table
	// readBuffer takes spilled bytes, and widenBuffer rows that are converted from bytePrecision.
	readBuffer, widenBuffer []byte
	strings                 dictionaryIndex
}

func (s *scanner) Scan(from, to int64, visit func(encoding.Block)) error {
	for i := s.table.findSegment(from); from < to; i++ {
		block, err := s.viewRows(&s.table.segments[i], from, to)
		if err != nil {
			return err
		}
		visit(block)
		from += int64(block.RowCount)
	}
	return nil
}

// viewRows returns the rows of source from row from, up to its end or row to.
func (s *scanner) viewRows(source *segment, from, to int64) (encoding.Block, error) {
	block := s.table.newBlock(int(min(to, source.firstRow+int64(source.rowCount))-from), source.precision)
	data, err := readExtent(source.extent, int(from-source.firstRow)*8*block.Stride, getByteCount(block), &s.readBuffer)
	if err != nil {
		return block, err
	}
	block.Words = pool.View[uint64](data)
	if source.precision == bytePrecision {
		return s.widenBlock(block), nil
	}
	return block, nil
}

// widenBlock converts a block from bytePrecision to float32.
func (s *scanner) widenBlock(stored encoding.Block) encoding.Block {
	block := s.table.newBlock(stored.RowCount, float32Precision)
	if size := getByteCount(block); cap(s.widenBuffer) < size {
		s.widenBuffer = pool.Get(size)
	}
	block.Words = pool.View[uint64](s.widenBuffer[:getByteCount(block)])
	numbers := encoding.ViewNumbers[float32](block, s.table.schema.Layout.NumberCount())
	for i := range block.RowCount {
		row := stored.Words[i*stored.Stride:][:stored.Stride]
		kernel.WidenBytes(numbers.Row(i), pool.Bytes(row)[:numbers.Cols])
		copy(block.Words[i*block.Stride+block.SlotOffset:], row[stored.SlotOffset:])
	}
	return block
}

func (s *scanner) ReadNumbers(dst []float64, row int64, offset int) error {
	source := &s.table.segments[s.table.findSegment(row)]
	size := int(source.precision)
	start := int(row-source.firstRow)*8*s.table.newBlock(0, source.precision).Stride + offset*size
	data, err := readExtent(source.extent, start, len(dst)*size, &s.readBuffer)
	if err != nil {
		return err
	}
	switch source.precision {
	case bytePrecision:
		widenNumbers(dst, data)
	case float32Precision:
		widenNumbers(dst, pool.View[float32](data))
	case float64Precision:
		copy(dst, pool.View[float64](data))
	}
	return nil
}

func widenNumbers[T byte | float32](dst []float64, src []T) {
	for i, value := range src {
		dst[i] = float64(value)
	}
}

// copyNumbers fills dst with the numbers of one row of block.
func copyNumbers(dst []float64, block encoding.Block, row int) {
	data := pool.Bytes(block.Words[row*block.Stride:][:block.SlotOffset])
	if block.IsFloat64 {
		copy(dst, pool.View[float64](data))
	} else {
		widenNumbers(dst, pool.View[float32](data)[:len(dst)])
	}
}
