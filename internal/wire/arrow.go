package wire

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
)

// BatchSize is the number of bytes in the columns of b.
func BatchSize(b api.Batch) int {
	inputCount := len(b.Features) + len(b.Ranks) + len(b.Categories)
	// Arrow repeats the offsets for the tokens and for their weights.
	textCount := 2*len(b.TokenOffsets) + len(b.Tokens) + len(b.TokenWeights)
	labelCount := len(b.Classes) + len(b.Targets) + len(b.Weights) + len(b.Folds)
	return 4 * (inputCount + textCount + labelCount)
}

// TrimTokens returns b with only the tokens of its own rows, and so with a first
// token offset of 0. A slice of a batch otherwise carries the tokens of the whole.
func TrimTokens(b api.Batch) api.Batch {
	if b.TextCount() == 0 {
		b.TokenOffsets = nil
		b.Tokens = nil
		b.TokenWeights = nil
		return b
	}
	first := b.TokenOffsets[0]
	last := b.TokenOffsets[len(b.TokenOffsets)-1]
	b.Tokens = b.Tokens[first:last]
	b.TokenWeights = b.TokenWeights[first:last]
	if first > 0 {
		offsets := make([]int32, len(b.TokenOffsets))
		for i, offset := range b.TokenOffsets {
			offsets[i] = offset - first
		}
		b.TokenOffsets = offsets
	}
	return b
}

// The columns of a batch's Arrow record.
const (
	featuresColumn     = "features"
	targetColumn       = "target"
	weightColumn       = "weight"
	ranksColumn        = "ranks"
	categoriesColumn   = "categories"
	tokensColumn       = "tokens"
	tokenWeightsColumn = "token_weights"
	foldColumn         = "fold"
)

// EncodeArrow returns the batch as an Arrow IPC stream of one record.
func EncodeArrow(b api.Batch) ([]byte, error) {
	b = TrimTokens(b)
	var fields []arrow.Field
	var columns []arrow.Array
	addColumn := func(name string, data arrow.ArrayData) {
		fields = append(fields, arrow.Field{Name: name, Type: data.DataType()})
		columns = append(columns, array.MakeFromData(data))
	}
	addVector := func(name string, values arrow.ArrayData) {
		if values.Len() > 0 {
			addColumn(name, values)
		}
	}
	addMatrix := func(name string, values arrow.ArrayData) {
		if values.Len() > 0 {
			addColumn(name, wrapRows(values, b.Rows, values.Len()/b.Rows))
		}
	}
	// The features keep their width in a batch of no rows.
	if b.Width > 0 {
		addColumn(featuresColumn, wrapRows(wrapValues(b.Features), b.Rows, b.Width))
	}
	if len(b.Classes) > 0 {
		addVector(targetColumn, wrapValues(b.Classes))
	} else {
		addVector(targetColumn, wrapValues(b.Targets))
	}
	addVector(weightColumn, wrapValues(b.Weights))
	addMatrix(ranksColumn, wrapValues(b.Ranks))
	addMatrix(categoriesColumn, wrapValues(b.Categories))
	addMatrix(tokensColumn, wrapLists(wrapValues(b.Tokens), b.TokenOffsets))
	addMatrix(tokenWeightsColumn, wrapLists(wrapValues(b.TokenWeights), b.TokenOffsets))
	addVector(foldColumn, wrapValues(b.Folds))

	const metadataSize = 2048
	stream := bytes.NewBuffer(make([]byte, 0, BatchSize(b)+metadataSize))
	schema := arrow.NewSchema(fields, nil)
	writer := ipc.NewWriter(stream, ipc.WithSchema(schema))
	err := errors.Join(writer.Write(array.NewRecord(schema, columns, int64(b.Rows))), writer.Close())
	return stream.Bytes(), err
}

func wrapValues[T float32 | int32](values []T) arrow.ArrayData {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(pool.Bytes(values))}
	return array.NewData(arrow.GetDataType[T](), len(values), buffers, nil, 0, 0)
}

func wrapRows(values arrow.ArrayData, rowCount, width int) arrow.ArrayData {
	rowType := arrow.FixedSizeListOf(int32(width), values.DataType())
	return array.NewData(rowType, rowCount, []*memory.Buffer{nil}, []arrow.ArrayData{values}, 0, 0)
}

func wrapLists(values arrow.ArrayData, offsets []int32) arrow.ArrayData {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(pool.Bytes(offsets))}
	return array.NewData(arrow.ListOf(values.DataType()), max(len(offsets)-1, 0), buffers, []arrow.ArrayData{values}, 0, 0)
}

// DecodeArrow reads what EncodeArrow wrote. It ignores unknown columns.
func DecodeArrow(stream []byte) (api.Batch, error) {
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return api.Batch{}, err
	}
	// The record is not released: the batch refers to its memory, which is garbage-collected.
	record, err := reader.Read()
	if err != nil {
		return api.Batch{}, err
	}
	b := api.Batch{Rows: int(record.NumRows())}
	for i, column := range record.Columns() {
		if err := decodeBatchColumn(&b, record.ColumnName(i), column); err != nil {
			return api.Batch{}, fmt.Errorf("column %q of the batch: %w", record.ColumnName(i), err)
		}
	}
	return b, nil
}

func decodeBatchColumn(b *api.Batch, name string, column arrow.Array) error {
	width := 1
	if rows, ok := column.(*array.FixedSizeList); ok {
		width = int(rows.DataType().(*arrow.FixedSizeListType).Len())
		column = rows.ListValues()
	}
	var offsets []int32
	if lists, ok := column.(*array.List); ok {
		offsets = lists.Offsets()[:lists.Len()+1]
		column = lists.ListValues()
	}
	switch name {
	case featuresColumn:
		b.Width = width
		return setValues(&b.Features, column)
	case targetColumn:
		if column.DataType().ID() == arrow.INT32 {
			return setValues(&b.Classes, column)
		}
		return setValues(&b.Targets, column)
	case weightColumn:
		return setValues(&b.Weights, column)
	case ranksColumn:
		return setValues(&b.Ranks, column)
	case categoriesColumn:
		return setValues(&b.Categories, column)
	case tokensColumn:
		b.TokenOffsets = offsets
		return setValues(&b.Tokens, column)
	case tokenWeightsColumn:
		return setValues(&b.TokenWeights, column)
	case foldColumn:
		return setValues(&b.Folds, column)
	}
	return nil
}

func setValues[T float32 | int32](destination *[]T, column arrow.Array) error {
	if expected := arrow.GetDataType[T](); column.DataType().ID() != expected.ID() {
		return fmt.Errorf("its values have type %s, expected %s", column.DataType(), expected)
	}
	if column.Len() > 0 {
		*destination = arrow.GetValues[T](column.Data(), 1)
	}
	return nil
}
