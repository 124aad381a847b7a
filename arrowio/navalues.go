package arrowio

import (
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

// ReplaceNAValues returns record with a null for each string or number that equals
// one of values, as Options.NAValues does for files. The caller releases both records.
func ReplaceNAValues(record arrow.Record, values []string) arrow.Record {
	if len(values) == 0 {
		record.Retain()
		return record
	}
	columns := make([]arrow.ArrayData, record.NumCols())
	defer arrays.Release(columns)
	for i, column := range record.Columns() {
		columns[i] = replaceWithNulls(column, newMatcher(column, values))
	}
	return arrays.Record(record.Schema(), columns, int(record.NumRows()))
}

func replaceWithNulls(column arrow.Array, matches func(row int) bool) arrow.ArrayData {
	data := column.Data()
	if matches == nil {
		return arrays.Retained(data)
	}
	validity := arrays.Bitmap(data.Offset() + data.Len())
	defer validity.Release()
	nullCount := data.Len()
	for row := range data.Len() {
		if column.IsValid(row) && !matches(row) {
			bitutil.SetBit(validity.Bytes(), data.Offset()+row)
			nullCount--
		}
	}
	buffers := slices.Clone(data.Buffers())
	buffers[0] = validity
	dictionary, _ := data.Dictionary().(*array.Data)
	return array.NewDataWithDictionary(data.DataType(), data.Len(), buffers, nullCount, data.Offset(), dictionary)
}

// newMatcher returns a test of whether a row equals one of values, or nil if none can.
func newMatcher(column arrow.Array, values []string) func(row int) bool {
	if dictionary, ok := column.(*array.Dictionary); ok {
		matchesEntry := newMatcher(dictionary.Dictionary(), values)
		if matchesEntry == nil {
			return nil
		}
		return func(row int) bool { return matchesEntry(dictionary.GetValueIndex(row)) }
	}
	if arrays.IsString(column.DataType()) {
		getText := arrays.TextOf(column.Data())
		return func(row int) bool { return slices.Contains(values, string(getText(row))) }
	}
	bitSize := 64
	if column.DataType().ID() == arrow.FLOAT32 {
		bitSize = 32
	}
	var markers []float64
	for _, value := range values {
		if marker, err := strconv.ParseFloat(value, bitSize); err == nil {
			markers = append(markers, marker)
		}
	}
	if markers == nil {
		return nil
	}
	numbers := arrays.ConvertToFloat64(column)
	if numbers == nil {
		return nil
	}
	return func(row int) bool { return slices.Contains(markers, numbers[row]) }
}
