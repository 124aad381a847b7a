package rowstore

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// RandomSplit says how to partition a table's rows at random into splits of exact sizes.
type RandomSplit struct {
	Seed uint64
	// Stratify, if it has classes, partitions each of them separately.
	Stratify model.Target
	// GetSizes returns the size of each split for a stratum of rowCount rows.
	// precedingRows counts the earlier strata, so that it can spread their remainders.
	GetSizes func(rowCount, precedingRows int64) []int64
	// Outputs gives the index of the table that each split goes to.
	Outputs []int
}

// Split copies the rows of t into new tables in store, keeping their order.
func (t *Table) Split(ctx context.Context, store *Store, split RandomSplit) ([]*Table, error) {
	assign, err := t.newSplitAssigner(ctx, split)
	if err != nil {
		return nil, err
	}
	return t.Partition(ctx, store, slices.Max(split.Outputs)+1, assign)
}

// Filter copies the rows of t that isKept selects into a new table in store. The
// others still count in its Counts().Rows.
func (t *Table) Filter(ctx context.Context, store *Store, isKept func(block *encoding.Block, row int) bool) (*Table, error) {
	tables, err := t.Partition(ctx, store, 2, func(block *encoding.Block, row int) int {
		if isKept(block, row) {
			return 0
		}
		return 1
	})
	if err != nil {
		return nil, err
	}
	kept := tables[0]
	kept.skipped = t.skipped
	kept.skipped.Rows += tables[1].rowCount
	return kept, nil
}

// Partition copies the rows of t into tableCount new tables in store, keeping
// their order. assign is called for each row in order, and returns its table's index, or -1 to omit it.
func (t *Table) Partition(ctx context.Context, store *Store, tableCount int, assign func(block *encoding.Block, row int) int) ([]*Table, error) {
	tables := make([]*Table, tableCount)
	for i := range tables {
		tables[i] = t.newEmpty(store)
	}
	buffers := make([][]uint64, tableCount)
	s := &scanner{table: t}
	for i := range t.segments {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		source := &t.segments[i]
		block, err := s.viewRows(source, source.firstRow, t.rowCount)
		if err != nil {
			return nil, err
		}
		for row := range block.RowCount {
			if index := assign(&block, row); index >= 0 {
				buffers[index] = append(buffers[index], block.Words[row*block.Stride:][:block.Stride]...)
			}
		}
		for index, words := range buffers {
			if len(words) == 0 {
				continue
			}
			copied := segment{rowCount: len(words) / block.Stride, precision: max(source.precision, float32Precision), dictionary: source.dictionary}
			if copied.extent, err = store.putCopy(pool.Bytes(words)); err != nil {
				return nil, err
			}
			tables[index].appendSegment(copied)
			buffers[index] = words[:0]
		}
	}
	return tables, nil
}

// newSplitAssigner returns a function that samples splits without replacement, so
// that their sizes are exact with no memory for each row.
func (t *Table) newSplitAssigner(ctx context.Context, split RandomSplit) (func(*encoding.Block, int) int, error) {
	remainingRows := []int64{t.rowCount}
	if split.Stratify.Task == api.Classify {
		var err error
		if remainingRows, _, err = encoding.CountClasses(ctx, t, split.Stratify); err != nil {
			return nil, err
		}
	}
	splitSizes := make([][]int64, len(remainingRows))
	var precedingRows int64
	for stratum, rowCount := range remainingRows {
		splitSizes[stratum] = split.GetSizes(rowCount, precedingRows)
		precedingRows += rowCount
	}
	classNumbers := t.schema.LabelCodec.IndexLabels(split.Stratify.Classes)
	random := rand.New(rand.NewPCG(split.Seed, 1))
	return func(block *encoding.Block, row int) int {
		stratum := max(classNumbers.Get(block.GetSlot(row, t.schema.TargetSlot()))-1, 0)
		sizes := splitSizes[stratum]
		index := 0
		for draw := random.Int64N(remainingRows[stratum]); draw >= sizes[index]; index++ {
			draw -= sizes[index]
		}
		remainingRows[stratum]--
		sizes[index]--
		return split.Outputs[index]
	}, nil
}

// ComputeFingerprint hashes the rows and their order, however they were read and stored.
func (t *Table) ComputeFingerprint(ctx context.Context) (uint64, error) {
	type accumulator struct {
		hash    *xxh3.Hasher
		numbers []float64
	}
	create := func() accumulator { return accumulator{xxh3.New(), make([]float64, t.schema.Layout.NumberCount())} }
	add := func(a accumulator, block encoding.Block) {
		for i := range block.RowCount {
			copyNumbers(a.numbers, block, i)
			for j, value := range a.numbers {
				if math.IsNaN(value) {
					a.numbers[j] = math.Inf(1) // NaNs differ in their bits, and both mean missing
				}
			}
			_, _ = a.hash.Write(pool.Bytes(a.numbers))
			_, _ = a.hash.Write(pool.Bytes(block.Words[i*block.Stride+block.SlotOffset : (i+1)*block.Stride]))
		}
	}
	total := xxh3.New()
	err := encoding.Reduce(ctx, t, create, add, func(a accumulator) {
		_, _ = total.Write(binary.LittleEndian.AppendUint64(nil, a.hash.Sum64()))
	})
	return total.Sum64(), err
}
