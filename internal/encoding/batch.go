package encoding

import (
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Allocator returns memory for batches. That of a plugin is shared with its
// process, which saves a copy.
type Allocator func(size int) []byte

// Allocate returns count values of 4 bytes each. A nil allocate uses the heap.
func Allocate[T float32 | int32](allocate Allocator, count int) []T {
	if count == 0 {
		return nil
	}
	if allocate == nil {
		allocate = pool.Get
	}
	return pool.View[T](allocate(4 * count))
}

// AllocateInputs returns a batch with room for the inputs of rowCount rows.
func AllocateInputs(allocate Allocator, layout api.Layout, rowCount int) api.Batch {
	return api.Batch{
		Rows:       rowCount,
		Width:      layout.Width,
		Features:   Allocate[float32](allocate, rowCount*layout.Width),
		Ranks:      Allocate[float32](allocate, rowCount*layout.RankCount),
		Categories: Allocate[int32](allocate, rowCount*layout.CategoryCount),
	}
}

// AppendTokens appends the tokens of src's rows to those of dst.
func AppendTokens(dst *api.Batch, src api.Batch) {
	if len(src.TokenOffsets) == 0 {
		return
	}
	tokens := api.Batch{TokenOffsets: dst.TokenOffsets, Tokens: dst.Tokens, TokenWeights: dst.TokenWeights}
	tokens.Append(api.Batch{Rows: src.Rows, TokenOffsets: src.TokenOffsets, Tokens: src.Tokens, TokenWeights: src.TokenWeights})
	dst.TokenOffsets = tokens.TokenOffsets
	dst.Tokens = tokens.Tokens
	dst.TokenWeights = tokens.TokenWeights
}

// batchBytes is the size of a batch that amortises the cost of a call to a learner.
const batchBytes = 4 << 20

// GetRowsPerBatch returns the number of rows of valueCount 4-byte values in a batch.
func GetRowsPerBatch(valueCount int) int { return max(1, batchBytes/(4*(valueCount+2))) }

// GetBatchRows returns the number of rows in a batch of recipe's inputs or scores.
func GetBatchRows(recipe model.Recipe) int {
	layout := recipe.BatchLayout()
	valueCount := layout.Width + layout.RankCount + layout.CategoryCount
	for i := range recipe.Columns {
		if tokens := recipe.Columns[i].Tokens; tokens != nil {
			valueCount += tokens.MeanBytes // the indices and weights of a text are about as many as its bytes
		}
	}
	return GetRowsPerBatch(max(valueCount, recipe.Target.Outputs()))
}

// SliceForWriting returns the rows from..to-1 of a batch that is being filled. It has no tokens yet.
func SliceForWriting(batch api.Batch, from, to int) api.Batch {
	batch.TokenOffsets = nil
	batch.Tokens = nil
	batch.TokenWeights = nil
	return batch.Slice(from, to)
}
