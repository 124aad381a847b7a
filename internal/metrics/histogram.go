package metrics

import (
	"maps"
	"slices"
)

// maxBinCount is the most distinct values that a histogram tells apart. Beyond it,
// the nearest ones are merged and count as ties.
const maxBinCount = 1 << 17

// histogram sums weighted rows by an ordered key. Its zero value is empty.
type histogram struct {
	indices map[int32]int32 // of each key's bin
	bins    []bin
	// droppedBits is the number of low bits of each key that are ignored.
	droppedBits uint
}

// bin holds the sums of some rows, each multiplied by the row's weight.
type bin struct{ weight, positiveWeight, valueSum float64 }

func (b *bin) add(other bin) {
	b.weight += other.weight
	b.positiveWeight += other.positiveWeight
	b.valueSum += other.valueSum
}

func (b bin) scale(factor float64) bin {
	return bin{factor * b.weight, factor * b.positiveWeight, factor * b.valueSum}
}

func (h *histogram) add(key int32, sums bin) {
	h.addToBin(key>>h.droppedBits, sums)
	for len(h.bins) > maxBinCount {
		h.coarsen()
	}
}

func (h *histogram) addToBin(key int32, sums bin) {
	if index, ok := h.indices[key]; ok {
		h.bins[index].add(sums)
		return
	}
	if h.indices == nil {
		h.indices = map[int32]int32{}
	}
	h.indices[key] = int32(len(h.bins))
	h.bins = append(h.bins, sums)
}

func (h *histogram) coarsen() {
	const bitCount = 3
	old := *h
	*h = histogram{droppedBits: old.droppedBits + bitCount}
	for _, key := range slices.Sorted(maps.Keys(old.indices)) {
		h.addToBin(key>>bitCount, old.bins[old.indices[key]])
	}
}

// sortBins returns the bins from the highest key to the lowest, and their sum.
func (h *histogram) sortBins() (bins []bin, total bin) {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(h.indices))) {
		next := h.bins[h.indices[key]]
		bins = append(bins, next)
		total.add(next)
	}
	return bins, total
}
