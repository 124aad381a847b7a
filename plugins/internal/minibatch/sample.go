package minibatch

import (
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

const (
	// maxSampleFloats bounds the rows that a job keeps in memory, for validation and
	// for choosing an architecture.
	maxSampleFloats = 4 << 20
	// textFloats is the nominal size of a text, and tokenFloats that of one token.
	textFloats, tokenFloats = 64, 2
	// minSampleRows is the fewest rows from which anything is chosen.
	minSampleRows = 30
)

// countSampleRows returns how many rows the survey should keep.
func (r *run) countSampleRows() int {
	layout := r.schema.layout
	rowFloats := layout.Width + layout.Inputs.Real + layout.CategoryCount + textFloats*layout.TextCount + r.job.Outputs()
	return min(r.preset.sampleRows, maxSampleFloats/rowFloats)
}

// countSurveyFolds returns the folds that hold about countSampleRows rows.
func (r *run) countSurveyFolds() int {
	return int(math.Ceil(learner.FoldCount * min(1, float64(r.countSampleRows())/float64(max(r.job.Rows, 1)))))
}

// keepSampleRows copies the surveyed rows into the sample, while it has room.
// Groups can make the surveyed folds hold many more rows than expected.
func (r *run) keepSampleRows(rows learner.Batch) {
	maxRows, foldCount := r.countSampleRows()*5/4, int32(r.countSurveyFolds())
	var indices []int
	for i, fold := range rows.Folds {
		if fold < foldCount && r.sample.Rows+len(indices) < maxRows {
			indices = append(indices, i)
		}
	}
	if tokenFloats*len(r.sample.Tokens) < maxSampleFloats {
		appendRows(&r.sample, rows, indices, int(min(r.job.Rows, int64(maxRows))))
	}
}

// appendRows appends the rows of source with the given indices to b, with room for capacity rows in all.
func appendRows(b *learner.Batch, source learner.Batch, indices []int, capacity int) {
	if len(indices) == 0 {
		return
	}
	b.Rows += len(indices)
	b.Width = source.Width
	capacity = max(capacity, b.Rows)
	gather(&b.Features, source.Features, source.Rows, indices, capacity)
	gather(&b.Ranks, source.Ranks, source.Rows, indices, capacity)
	gather(&b.Categories, source.Categories, source.Rows, indices, capacity)
	gather(&b.Classes, source.Classes, source.Rows, indices, capacity)
	gather(&b.Targets, source.Targets, source.Rows, indices, capacity)
	gather(&b.Weights, source.Weights, source.Rows, indices, capacity)
	gather(&b.Folds, source.Folds, source.Rows, indices, capacity)
	if source.TextCount() == 0 {
		return
	}
	texts := learner.Batch{TokenOffsets: b.TokenOffsets, Tokens: b.Tokens, TokenWeights: b.TokenWeights}
	sourceTexts := learner.Batch{Rows: source.Rows, TokenOffsets: source.TokenOffsets, Tokens: source.Tokens, TokenWeights: source.TokenWeights}
	for _, i := range indices {
		texts.Append(sourceTexts.Slice(i, i+1))
	}
	b.TokenOffsets, b.Tokens, b.TokenWeights = texts.TokenOffsets, texts.Tokens, texts.TokenWeights
}

// gather appends some of the rowCount rows of source to *target.
func gather[T any](target *[]T, source []T, rowCount int, indices []int, capacity int) {
	width := len(source) / rowCount
	if width == 0 {
		return
	}
	values := slices.Grow(*target, capacity*width-len(*target))
	for _, i := range indices {
		values = append(values, source[i*width:(i+1)*width]...)
	}
	*target = values
}

func selectRowsOf(rows learner.Batch, indices []int) (selected learner.Batch) {
	appendRows(&selected, rows, indices, len(indices))
	return selected
}

func sortByFold(rows learner.Batch) learner.Batch {
	keys := make([]int64, rows.Rows)
	for i, fold := range rows.Folds {
		keys[i] = int64(fold)<<32 | int64(i)
	}
	slices.Sort(keys)
	order := make([]int, len(keys))
	for i, key := range keys {
		order[i] = int(int32(key))
	}
	return selectRowsOf(rows, order)
}

// canHoldOut reports whether holding out the first rowCount rows of the sample,
// with the rest of their last fold, leaves most of the table to train on.
func (r *run) canHoldOut(rowCount int) bool {
	if r.sample.Rows < minSampleRows || rowCount < 1 {
		return false
	}
	folds := r.sample.Folds
	return folds[min(rowCount, len(folds))-1] < folds[min(len(folds)-1, max(2*rowCount, len(folds)*3/4))] || int64(2*len(folds)) < r.job.Rows
}
