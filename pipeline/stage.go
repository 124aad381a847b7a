// Package pipeline holds the stages between a table of data and a learner, and
// what runs them.
//
// [NewChain] returns the encode, normalize and extend-with-max stages of a recipe.
// Training ends that chain with a [Trainer], prediction with a [Scorer], and a
// transform with [NewUnstack]. [Run] applies any stages, such as your own, to a reader.
package pipeline

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
)

// Stage turns one record batch into another. Apply may be called from several
// goroutines at once. It does not release its input; the caller releases its output.
type Stage interface {
	Apply(ctx context.Context, record arrow.Record) (arrow.Record, error)
}

// StageFunc adapts a function to Stage.
type StageFunc func(ctx context.Context, record arrow.Record) (arrow.Record, error)

// Apply calls f.
func (f StageFunc) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	return f(ctx, record)
}

// RowLimiter is a Stage whose output is so much wider than its input that it needs short batches.
type RowLimiter interface {
	MaxRows() int
}

// Types that the results of package arrowfit use.
type (
	// Gap counts the missing values and unknown categories of one column.
	Gap = model.ImputationCount
	// Ignored is an input column that is not a feature.
	Ignored = model.Ignored
	// Recipe holds the fitted parameters of the stages.
	Recipe = model.Recipe
	// Census holds the row counts and labels of one partition of the data.
	Census = encoding.Survey
	// CellError is a value that cannot be used, with its column and row.
	CellError = records.CellError
)
