package rowstore

import (
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/learner/api"
)

// FoldSource assigns the rows of one table to folds. It is safe for concurrent use.
type FoldSource interface {
	// Split says what kind of assignment this is.
	Split() api.Split
	// FillFolds sets dst to the folds of consecutive rows, starting at firstRow.
	FillFolds(dst []int32, firstRow int64) error
}

// GetFolds returns t.Folds if it is set, and otherwise a random assignment that depends on seed.
func (t *Table) GetFolds(seed uint64) FoldSource {
	if t.Folds != nil {
		return t.Folds
	}
	const streamID = 0x666f6c6473 // keeps the folds independent of the shuffle
	return randomFolds(encoding.MixBits(seed ^ streamID))
}

// randomFolds hashes its value with each row's index.
type randomFolds uint64

func (randomFolds) Split() api.Split { return api.RandomSplit }

func (f randomFolds) FillFolds(dst []int32, firstRow int64) error {
	for i := range dst {
		dst[i] = int32(encoding.MixBits(uint64(f)+uint64(firstRow)+uint64(i)) % api.FoldCount)
	}
	return nil
}

// countRowsBelow returns the number of the first rowCount rows whose fold is below limit.
func countRowsBelow(source FoldSource, rowCount int64, limit int) (int64, error) {
	var count int64
	buffer := make([]int32, 4096)
	for first := int64(0); first < rowCount; first += int64(len(buffer)) {
		folds := buffer[:min(int64(len(buffer)), rowCount-first)]
		if err := source.FillFolds(folds, first); err != nil {
			return 0, err
		}
		count += int64(countBelow(folds, limit))
	}
	return count, nil
}

func countBelow(folds []int32, limit int) (count int) {
	for _, fold := range folds {
		if int(fold) < limit {
			count++
		}
	}
	return count
}
