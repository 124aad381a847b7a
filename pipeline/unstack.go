package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// NewUnstack returns the stage that gives each of a learner's inputs a column of
// its own. names has an entry for each of Recipe.AllInputNames.
func NewUnstack(names []string) Stage {
	return StageFunc(func(_ context.Context, record arrow.Record) (arrow.Record, error) {
		batch, err := viewInputs(record)
		if err != nil {
			return nil, err
		}
		columns := slices.Concat(
			unstackMatrix(batch.Features, batch.Rows, batch.Width),
			unstackMatrix(batch.Ranks, batch.Rows, records.GetWidth(record, ranksColumn)),
			unstackMatrix(batch.Categories, batch.Rows, records.GetWidth(record, categoriesColumn)),
			unstackTexts(batch, records.GetWidth(record, tokensColumn)),
		)
		if len(columns) != len(names) {
			return nil, fmt.Errorf("the record has %d inputs, expected %d", len(columns), len(names))
		}
		var output records.Builder
		for j, name := range names {
			output.Add(name, columns[j])
		}
		return output.Build(batch.Rows), nil
	})
}

func unstackMatrix[T int32 | float32](values []T, rowCount, width int) []arrow.Array {
	transposed := make([]T, len(values))
	if len(values) > 0 {
		// Transposing only moves bits, so the kernel serves int32 too.
		dst := kernel.Dense(pool.View[float32](pool.Bytes(transposed)), width, rowCount)
		kernel.Transpose(dst, kernel.Dense(pool.View[float32](pool.Bytes(values)), rowCount, width))
	}
	columns := make([]arrow.Array, width)
	for j := range columns {
		columns[j] = records.WrapSlice(slices.Clip(transposed[j*rowCount:][:rowCount]))
	}
	return columns
}

// unstackTexts returns a column of token lists and one of weight lists for each text.
func unstackTexts(batch api.Batch, textCount int) (columns []arrow.Array) {
	for text := range textCount {
		offsets := []int32{0}
		var tokens []int32
		var weights []float32
		for i := range batch.Rows {
			rowTokens, rowWeights := batch.RowTokens(i, text)
			tokens = append(tokens, rowTokens...)
			weights = append(weights, rowWeights...)
			offsets = append(offsets, int32(len(tokens)))
		}
		columns = append(columns, records.WrapLists(offsets, tokens), records.WrapLists(offsets, weights))
	}
	return columns
}
