package pipeline

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// stripBytes is the size of a block of features that stays in the first-level cache.
const stripBytes = 16 << 10

// minRankStripRows amortises the cache misses on the knots of each number of a wide row.
const minRankStripRows = 64

// normalize is the stage that turns raw rows into a learner's inputs.
type normalize struct {
	normalizer *encoding.Normalizer
	layout     api.Layout // without the maximum
	maxRows    int
}

func newNormalize(recipe Recipe, counter *encoding.ImputationCounter) *normalize {
	recipe.ExtendMax = false
	return &normalize{
		normalizer: encoding.NewNormalizer(recipe, counter),
		layout:     recipe.BatchLayout(),
		maxRows:    encoding.GetBatchRows(recipe),
	}
}

func (n *normalize) MaxRows() int { return n.maxRows }

func (n *normalize) Apply(_ context.Context, raw arrow.Record) (arrow.Record, error) {
	var output records.Builder
	defer output.Release()
	batch := addInputs(&output, n.layout, int(raw.NumRows()))
	if err := n.applyInto(&batch, raw, 0, func(api.Batch) {}); err != nil {
		return nil, err
	}
	addTokens(&output, batch, n.layout.TextCount)
	return output.Build(batch.Rows), nil
}

// applyInto fills dst from the rows of raw that start at from. It passes update
// each strip of rows while that is still in cache.
func (n *normalize) applyInto(dst *api.Batch, raw arrow.Record, from int, update func(api.Batch)) error {
	rows, err := n.normalizer.ViewRows(raw)
	if err != nil {
		return err
	}
	return n.applyRowsInto(dst, rows, from, update)
}

func (n *normalize) applyRowsInto(dst *api.Batch, rows encoding.RawRows, from int, update func(api.Batch)) error {
	stripRows := max(16, stripBytes/(4*(dst.Width+n.layout.RankCount+n.layout.CategoryCount+1)))
	if n.layout.RankCount > 0 {
		stripRows = max(stripRows, minRankStripRows)
	}
	return forEachBlock(dst, stripRows, func(strip *api.Batch, offset int) error {
		n.normalizer.Normalize(strip, rows, from+offset)
		update(*strip)
		return nil
	})
}
