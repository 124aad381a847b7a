package rowstore

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner/api"
)

// maxOrderingRows is the size of the sample from which an Ordering estimates ranks.
const maxOrderingRows = 1 << 17

// Ordering ranks the rows of a table that has a split column: from the latest
// time to the earliest, or group by group at random. Rows with the same value have
// the same rank, so no cut divides them. A row without a time is the earliest, and
// a row without a group is a group of its own.
type Ordering struct {
	// MissingCount is the number of rows without a value.
	MissingCount int64

	table *Table
	seed  uint64
	// keys holds the distinct sort keys of the sample in ascending order, and shares
	// the share of the sample that precedes each.
	keys   []uint64
	shares []float64
}

// NewOrdering returns the ordering of t, which must have rows. seed orders the groups.
func (t *Table) NewOrdering(ctx context.Context, seed uint64) (*Ordering, error) {
	o := &Ordering{table: t, seed: encoding.MixBits(seed)}
	var sample []uint64
	var tableRow int64
	err := t.NewScanner().Scan(0, t.rowCount, func(block encoding.Block) {
		for row := 0; row < block.RowCount && ctx.Err() == nil; row++ {
			if block.GetSlot(row, t.schema.SplitSlot()) == cells.NoKey {
				o.MissingCount++
			}
			if encoding.MixBits(uint64(tableRow))%uint64(t.rowCount) < maxOrderingRows {
				sample = append(sample, o.getSortKey(&block, row, tableRow))
			}
			tableRow++
		}
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(sample)
	for i, key := range sample {
		if i == 0 || key != sample[i-1] {
			o.keys = append(o.keys, key)
			o.shares = append(o.shares, float64(i)/float64(len(sample)))
		}
	}
	return o, context.Cause(ctx)
}

func (o *Ordering) getSortKey(block *encoding.Block, row int, tableRow int64) uint64 {
	key := block.GetSlot(row, o.table.schema.SplitSlot())
	switch {
	case o.table.schema.Split.Kind == api.TimeSplit:
		return ^key
	case key == cells.NoKey:
		key = uint64(tableRow)
	}
	return encoding.MixBits(key ^ o.seed)
}

// CountValues returns the number of distinct times or groups. For a large table it is a lower bound.
func (o *Ordering) CountValues() int { return len(o.keys) }

// Cut copies the rows into new tables in store. It divides the ordering into
// consecutive parts where the ascending cumulative shares of rows come nearest,
// leaving no part empty, so there must be more values than shares. outputs gives
// the index of each part's table, or -1 to omit the part.
func (o *Ordering) Cut(ctx context.Context, store *Store, shares []float64, outputs []int) ([]*Table, error) {
	var firstKeys []uint64 // of each part but the first
	previous := 0
	for i, share := range shares {
		index, _ := slices.BinarySearch(o.shares, share)
		if index == len(o.shares) || index > 0 && share-o.shares[index-1] < o.shares[index]-share {
			index--
		}
		previous = min(max(index, previous+1), len(o.keys)-(len(shares)-i))
		firstKeys = append(firstKeys, o.keys[previous])
	}
	var tableRow int64
	return o.table.Partition(ctx, store, slices.Max(outputs)+1, func(block *encoding.Block, row int) int {
		part, isFirstKey := slices.BinarySearch(firstKeys, o.getSortKey(block, row, tableRow))
		if isFirstKey {
			part++
		}
		tableRow++
		return outputs[part]
	})
}

// AssignFolds sets t.Folds from the split column of t, if it has one.
func (t *Table) AssignFolds(ctx context.Context, seed uint64) error {
	if !t.schema.Split.IsSet() || t.rowCount == 0 {
		return nil
	}
	const streamID = 0x67726f757073 // keeps the folds independent of the cut that made t
	o, err := t.NewOrdering(ctx, seed^streamID)
	if err != nil {
		return err
	}
	folds := &storedFolds{split: t.schema.Split.Kind, chunks: make([]*storage.Extent, (t.rowCount+foldChunkRows-1)/foldChunkRows)}
	err = parallel.Each(ctx, t.threadCount, len(folds.chunks), func(_, index int) error {
		from := int64(index) * foldChunkRows
		chunk, err := o.computeFolds(from, min(from+foldChunkRows, t.rowCount))
		if err != nil {
			return err
		}
		folds.chunks[index], err = t.store.putCopy(pool.Bytes(chunk))
		return err
	})
	if err == nil {
		t.Folds = folds
	}
	return err
}

func (o *Ordering) computeFolds(from, to int64) ([]int32, error) {
	folds := make([]int32, 0, to-from)
	err := o.table.NewScanner().Scan(from, to, func(block encoding.Block) {
		for row := range block.RowCount {
			index, _ := slices.BinarySearch(o.keys, o.getSortKey(&block, row, from+int64(len(folds))))
			folds = append(folds, int32(math.Floor(api.FoldCount*o.shares[min(index, len(o.shares)-1)])))
		}
	})
	return folds, err
}

const foldChunkRows = 1 << 16

// storedFolds holds the fold of each row in a store, so that it spills with the rows.
type storedFolds struct {
	split  api.Split
	chunks []*storage.Extent
}

func (f *storedFolds) Split() api.Split { return f.split }

func (f *storedFolds) FillFolds(dst []int32, firstRow int64) error {
	for len(dst) > 0 {
		offset := firstRow % foldChunkRows
		count := min(int64(len(dst)), foldChunkRows-offset)
		if _, err := f.chunks[firstRow/foldChunkRows].ReadAt(pool.Bytes(dst[:count]), 4*offset); err != nil {
			return err
		}
		dst = dst[count:]
		firstRow += count
	}
	return nil
}

// FoldSample says which rows SampleFolds copies.
type FoldSample struct {
	Seed uint64
	// The rows whose fold is from FirstFold to EndFold-1 are held out.
	FirstFold, EndFold int32
	// TrainingShare is the probability that any other row is kept for training.
	TrainingShare float64
}

// SampleFolds copies the held-out rows of sample, and its training rows, into new tables in store.
func (t *Table) SampleFolds(ctx context.Context, store *Store, sample FoldSample) (training, heldOut *Table, err error) {
	source := t.GetFolds(sample.Seed)
	var folds []int32
	var foldsErr error
	var tableRow uint64
	tables, err := t.Partition(ctx, store, 2, func(block *encoding.Block, row int) int {
		if row == 0 && foldsErr == nil {
			folds = slices.Grow(folds[:0], block.RowCount)[:block.RowCount]
			foldsErr = source.FillFolds(folds, int64(tableRow))
		}
		tableRow++
		switch {
		case foldsErr != nil:
		case sample.FirstFold <= folds[row] && folds[row] < sample.EndFold:
			return 1
		case float64(encoding.MixBits(^tableRow)>>11) < sample.TrainingShare*(1<<53):
			return 0
		}
		return -1
	})
	if err != nil {
		return nil, nil, err
	}
	return tables[0], tables[1], foldsErr
}
