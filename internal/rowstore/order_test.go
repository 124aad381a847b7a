package rowstore

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// listEpochRows returns an epoch's row indices in the order of training.
func listEpochRows(rowCount int64, rowBytes int, seed uint64, epoch int) (order []int64) {
	getWindow := newShuffledWindows(rowCount, rowBytes, seed, epoch)
	for int64(len(order)) < rowCount {
		w := getWindow()
		positions := make([]int32, w.rowCount)
		w.fillPermutation(positions)
		permuted := make([]int64, w.rowCount)
		for _, s := range w.spans {
			for row := s.from; row < s.to; row++ {
				permuted[positions[0]] = row
				positions = positions[1:]
			}
		}
		order = append(order, permuted...)
	}
	return order
}

func TestEpochOrder_IsPermutation(t *testing.T) {
	for seed := range 40 {
		rowCount := rapid.OneOf(rapid.Int64Range(1, 100), rapid.Int64Range(100, 300_000)).Example(seed)
		rowBytes := rapid.IntRange(8, 100_000).Example(seed)
		order := listEpochRows(rowCount, rowBytes, uint64(seed), seed%3)
		slices.Sort(order)
		if int64(len(order)) != rowCount || int64(len(slices.Compact(order))) != rowCount || order[rowCount-1] != rowCount-1 {
			t.Fatalf("the order of %d rows of %d bytes is not a permutation", rowCount, rowBytes)
		}
	}
}

func TestEpochOrder_DependsOnSeedAndEpoch(t *testing.T) {
	first := listEpochRows(50, 16, 0, 0)
	if !slices.Equal(first, listEpochRows(50, 16, 0, 0)) {
		t.Error("the same seed and epoch gave different orders")
	}
	second := listEpochRows(50, 16, 0, 1)
	if slices.Equal(first, second) || slices.Equal(listEpochRows(50, 16, 1, 0), second) {
		t.Error("different seeds or epochs gave the same order")
	}
}

func TestEpochOrder_MinibatchesSampleWholeTable(t *testing.T) {
	const rowCount, batchSize = 1_000_000, 500
	for batch := range slices.Chunk(listEpochRows(rowCount, 136, 0, 0), batchSize) {
		earlyCount := len(slices.DeleteFunc(batch, func(row int64) bool { return row >= rowCount*0.3 }))
		if math.Abs(float64(earlyCount)/batchSize-0.3) > 0.1 { // about five standard deviations
			t.Fatalf("%d of %d rows come from the first 30%%", earlyCount, batchSize)
		}
	}
}
