// Package encoding turns columns of data into a learner's inputs.
//
// A [RowEncoder] reads Arrow columns into raw rows: unscaled numbers, and a 64-bit
// key for each string. [FitColumns] and [FitTarget] fit a recipe to stored raw
// rows, and a [Normalizer] applies it. Each kind of column has one file, with its
// statistics, its fit, its batch encoding and its ONNX nodes.
package encoding

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/model"
)

// RowSchema describes stored raw rows. A row is a sequence of 64-bit words: the
// numbers, and then slots for the string keys, the target's key, any weight and any split key.
type RowSchema struct {
	Columns []model.Column
	Layout  model.Layout
	// Target has only its name and type.
	Target     model.Target
	LabelCodec LabelCodec
	IsWeighted bool
	Split      SplitColumn
}

// SlotCount is the number of slots in a row.
func (s *RowSchema) SlotCount() int {
	count := s.Layout.KeyCount + 1
	if s.IsWeighted {
		count++
	}
	if s.Split.IsSet() {
		count++
	}
	return count
}

// SplitSlot is the slot of the split column's key, if Split is set.
func (s *RowSchema) SplitSlot() int { return s.SlotCount() - 1 }

// TargetSlot is the slot of the target's key.
func (s *RowSchema) TargetSlot() int { return s.Layout.KeyCount }

// WeightSlot is the slot of the weight's bits, if IsWeighted is set.
func (s *RowSchema) WeightSlot() int { return s.Layout.KeyCount + 1 }

// hasColumn reports whether the rows have a column with the name and type of c.
func (s *RowSchema) hasColumn(c *model.Column) bool {
	return slices.ContainsFunc(s.Columns, func(stored model.Column) bool { return stored.Name == c.Name && haveSameType(&stored, c) })
}

// Rows is a table of raw rows. It is safe for concurrent use.
type Rows interface {
	Schema() *RowSchema
	// Counts includes the input rows that were not stored.
	Counts() RowCounts
	RowCount() int64
	// ThreadCount is the number of goroutines that may work on the rows.
	ThreadCount() int
	NewScanner() Scanner
	// LookUpStrings returns the string of each key.
	LookUpStrings(keys []KeyCount) (map[uint64]string, error)
}

// Scanner reads Rows through buffers of its own, so it serves one goroutine.
type Scanner interface {
	// Scan passes the rows from..to-1 to visit, in order. A block is valid during the call.
	Scan(from, to int64, visit func(Block)) error
	// ScanStrings is Scan with a function that returns the string of a key of the block,
	// or "" for cells.NoKey. It is fast only for long ranges of rows.
	ScanStrings(from, to int64, visit func(block Block, getString func(key uint64) string)) error
	// ReadNumbers fills dst with the numbers of one row, starting at offset.
	ReadNumbers(dst []float64, row int64, offset int) error
}

// Block is a view of consecutive stored rows.
type Block struct {
	Words    []uint64
	RowCount int
	// Stride is the number of words in a row, and SlotOffset the number before its slots.
	Stride, SlotOffset int
	// IsFloat64 is the precision of the numbers, which is otherwise float32.
	IsFloat64 bool
}

// GetSlot returns a string key, the target or the weight of a row.
func (b *Block) GetSlot(row, slot int) uint64 { return b.Words[row*b.Stride+b.SlotOffset+slot] }

// ViewNumbers views the first width numbers of a block whose precision is T.
func ViewNumbers[T cells.Float](b Block, width int) kernel.Matrix[T] {
	data := pool.View[T](pool.Bytes(b.Words))
	return kernel.Matrix[T]{Data: data, Rows: b.RowCount, Cols: width, Stride: len(data) / b.RowCount}
}

// Reduce summarises rows in parallel. Each stripe of rows is added, in order, to
// an accumulator from create, and those are merged in order. Stripes depend on the
// row count alone, so sums do not depend on threads or on the input's batches.
func Reduce[T any](ctx context.Context, rows Rows, create func() T, add func(T, Block), merge func(T)) error {
	rowCount := rows.RowCount()
	stripeCount := min(64, 1+rowCount/4096)
	scanners := newScanners(rows)
	reduceStripe := func(worker, stripe int) (T, error) {
		accumulator := create()
		from := rowCount * int64(stripe) / stripeCount
		to := rowCount * int64(stripe+1) / stripeCount
		err := scanners[worker].Scan(from, to, func(block Block) {
			if ctx.Err() == nil {
				add(accumulator, block)
			}
		})
		return accumulator, err
	}
	workerCount := min(len(scanners), int(stripeCount))
	return parallel.Map(ctx, workerCount, parallel.Count(int(stripeCount)), reduceStripe, func(accumulator T) error {
		merge(accumulator)
		return context.Cause(ctx)
	})
}

func newScanners(rows Rows) []Scanner {
	scanners := make([]Scanner, rows.ThreadCount())
	for i := range scanners {
		scanners[i] = rows.NewScanner()
	}
	return scanners
}

// getSampleRow returns row number index of a sample of sampleSize rows, one from
// each equal stratum of rowCount rows. If sampleSize is rowCount, that is index.
func getSampleRow(index, sampleSize int, rowCount int64) int64 {
	from := rowCount * int64(index) / int64(sampleSize)
	to := rowCount * int64(index+1) / int64(sampleSize)
	return from + int64(MixBits(uint64(index))%uint64(to-from))
}

// MixBits is the SplitMix64 finaliser.
func MixBits(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func isFinite[T cells.Float](v T) bool { return math.Abs(float64(v)) <= math.MaxFloat64 }

func hasFraction(v float64) bool { return v != math.Trunc(v) && !math.IsNaN(v) }
