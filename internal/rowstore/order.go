package rowstore

import (
	"math/bits"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
)

// epochOrder is the order of a table's rows in one epoch. It depends on the seed,
// the epoch and the table's shape alone, and takes little memory.
//
// The table is divided into equal strata, and each stratum into short blocks. A
// window takes one random block from every stratum, and permutes their rows. So a
// window samples the whole of a file that is sorted by label or time, while a
// spilled table is still read in contiguous ranges.
type epochOrder struct {
	rowCount  int64
	seed      uint64
	blocks    []int // the block of each window, before its stratum's rotation is added
	rotations []int // one for each stratum
}

const (
	windowBytes = 512 << 10
	blockBytes  = 32 << 10
	minStrata   = 64
	// maxSingleRowBlocks is the number of blocks beyond which they grow longer than one row.
	maxSingleRowBlocks = 1 << 16
)

func newEpochOrder(rowCount int64, rowBytes int, seed uint64, epoch int) *epochOrder {
	blockRows := max(1, min(rowCount/maxSingleRowBlocks, int64(blockBytes/rowBytes)))
	strata := min(rowCount, max(minStrata, windowBytes/(blockRows*int64(rowBytes))))
	o := &epochOrder{rowCount: rowCount, seed: encoding.MixBits(encoding.MixBits(seed) + uint64(epoch)), rotations: make([]int, strata)}
	random := rand.New(rand.NewPCG(o.seed, 0))
	o.blocks = random.Perm(int((rowCount + strata*blockRows - 1) / (strata * blockRows)))
	for i := range o.rotations {
		o.rotations[i] = random.IntN(len(o.blocks))
	}
	return o
}

// window is some ranges of rows, and their permutation.
type window struct {
	spans      []span
	rowCount   int
	seed       uint64
	isPermuted bool
}

// span is the rows from..to-1.
type span struct{ from, to int64 }

func (o *epochOrder) getWindow(index int) *window {
	w := &window{spans: make([]span, 0, len(o.rotations)), seed: o.seed + uint64(index), isPermuted: true}
	getFirstRow := func(block int) int64 {
		high, low := bits.Mul64(uint64(block), uint64(o.rowCount))
		row, _ := bits.Div64(high, low, uint64(len(o.rotations)*len(o.blocks)))
		return int64(row)
	}
	for stratum, rotation := range o.rotations {
		block := stratum*len(o.blocks) + (o.blocks[index]+rotation)%len(o.blocks)
		s := span{getFirstRow(block), getFirstRow(block + 1)}
		if last := len(w.spans) - 1; last >= 0 && w.spans[last].to == s.from {
			w.spans[last].to = s.to
		} else if s.from < s.to {
			w.spans = append(w.spans, s)
		}
		w.rowCount += int(s.to - s.from)
	}
	return w
}

// fillPermutation sets dst to the output position of each of len(dst) rows.
func (w *window) fillPermutation(dst []int32) {
	state := encoding.MixBits(w.seed)
	for i := range dst {
		j := uint64(i)
		if w.isPermuted {
			j, _ = bits.Mul64(encoding.MixBits(state+uint64(i)), uint64(i+1))
		}
		dst[i] = dst[j]
		dst[j] = int32(i)
	}
}

// fillFolds sets dst to the fold of each row of the spans.
func (w *window) fillFolds(dst []int32, source FoldSource) error {
	for _, s := range w.spans {
		if err := source.FillFolds(dst[:s.to-s.from], s.from); err != nil {
			return err
		}
		dst = dst[s.to-s.from:]
	}
	return nil
}

// newShuffledWindows returns a generator of the windows of consecutive epochs.
func newShuffledWindows(rowCount int64, rowBytes int, seed uint64, epoch int) func() *window {
	var order *epochOrder
	index := 0
	return func() *window {
		if order == nil || index == len(order.blocks) {
			order = newEpochOrder(rowCount, rowBytes, seed, epoch)
			index = 0
			epoch++
		}
		index++
		return order.getWindow(index - 1)
	}
}

// newSequentialWindows returns a generator of windows in the stored order.
func newSequentialWindows(rowCount int64, rowBytes int) func() *window {
	var from int64
	return func() *window {
		s := span{from, min(rowCount, from+int64(max(1, records.CacheBytes/rowBytes)))}
		from = s.to
		return &window{spans: []span{s}, rowCount: int(s.to - s.from)}
	}
}
