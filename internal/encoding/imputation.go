package encoding

import (
	"sync/atomic"

	"github.com/arrowfit/arrowfit/model"
)

// ImputationCounter counts the missing values and unknown categories that a
// Normalizer replaces. It is safe for concurrent use. A nil one counts nothing.
type ImputationCounter struct {
	columns          []model.Column
	missing, unknown []atomic.Int64
}

// NewImputationCounter returns a counter for the columns of recipe.
func NewImputationCounter(recipe model.Recipe) *ImputationCounter {
	return &ImputationCounter{
		columns: recipe.Columns,
		missing: make([]atomic.Int64, len(recipe.Columns)),
		unknown: make([]atomic.Int64, len(recipe.Columns)),
	}
}

func (c *ImputationCounter) add(columnIndex int, missingCount, unknownCount int64) {
	if c != nil && missingCount+unknownCount > 0 {
		c.missing[columnIndex].Add(missingCount)
		c.unknown[columnIndex].Add(unknownCount)
	}
}

// GetCounts returns the counts so far, for the columns that have any.
func (c *ImputationCounter) GetCounts() []model.ImputationCount {
	var counts []model.ImputationCount
	for i := range c.columns {
		count := model.ImputationCount{Column: c.columns[i].Name, Missing: c.missing[i].Load(), Unknown: c.unknown[i].Load()}
		if count.Missing+count.Unknown > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}
