package pipeline

import (
	"errors"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// The columns of a record that holds a learner's inputs. Each is absent if it would be empty.
const (
	featuresColumn   = "features"
	ranksColumn      = "ranks"
	categoriesColumn = "categories"
	// These two have a list for each text of a row.
	tokensColumn       = "tokens"
	tokenWeightsColumn = "token_weights"
)

// addInputs adds the matrices of a learner's inputs, and returns a batch that views them.
func addInputs(output *records.Builder, layout api.Layout, rowCount int) api.Batch {
	return api.Batch{
		Rows:       rowCount,
		Width:      layout.Width,
		Features:   records.AddMatrix[float32](output, featuresColumn, rowCount, layout.Width),
		Ranks:      records.AddMatrix[float32](output, ranksColumn, rowCount, layout.RankCount),
		Categories: records.AddMatrix[int32](output, categoriesColumn, rowCount, layout.CategoryCount),
	}
}

// addTokens adds the tokens of batch, which has textCount texts in each row.
func addTokens(output *records.Builder, batch api.Batch, textCount int) {
	if textCount == 0 {
		return
	}
	add := func(name string, lists arrow.Array) {
		defer lists.Release()
		dataType := arrow.FixedSizeListOf(int32(textCount), lists.DataType())
		output.Add(name, records.NewArray(dataType, batch.Rows, 0, []arrow.ArrayData{lists.Data()}, nil))
	}
	add(tokensColumn, records.WrapLists(batch.TokenOffsets, batch.Tokens))
	add(tokenWeightsColumn, records.WrapLists(batch.TokenOffsets, batch.TokenWeights))
}

// viewInputs returns the batch that the output of the normalize stage holds.
func viewInputs(record arrow.Record) (api.Batch, error) {
	batch := api.Batch{
		Rows:       int(record.NumRows()),
		Width:      records.GetWidth(record, featuresColumn),
		Features:   records.GetValues[float32](record, featuresColumn),
		Ranks:      records.GetValues[float32](record, ranksColumn),
		Categories: records.GetValues[int32](record, categoriesColumn),
	}
	batch.TokenOffsets, batch.Tokens = viewLists[int32](record, tokensColumn)
	_, batch.TokenWeights = viewLists[float32](record, tokenWeightsColumn)
	inputCount := batch.Width + records.GetWidth(record, categoriesColumn) + records.GetWidth(record, tokensColumn)
	if inputCount == 0 || len(batch.Features) != batch.Rows*batch.Width {
		return api.Batch{}, errors.New("the record has no features column: normalize it first")
	}
	return batch, nil
}

// viewLists returns the offsets and values of a column from addTokens.
func viewLists[T int32 | float32](record arrow.Record, name string) (offsets []int32, values []T) {
	rows, ok := records.FindColumn(record, name).(*array.FixedSizeList)
	if !ok || rows.Len() == 0 {
		return nil, nil
	}
	lists, ok := rows.ListValues().(*array.List)
	if !ok {
		return nil, nil
	}
	start, _ := rows.ValueOffsets(0)
	_, end := rows.ValueOffsets(rows.Len() - 1)
	return lists.Offsets()[start : end+1], arrow.GetValues[T](lists.ListValues().Data(), 1)
}
