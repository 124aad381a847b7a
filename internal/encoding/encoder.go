package encoding

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
)

// The columns of a record of raw rows. The first two are matrices. A text that has
// tokens adds a column of its strings: see GetTextColumnName.
const (
	NumbersColumn = "numbers" // float32 or float64 values, NaN if missing
	KeysColumn    = "keys"    // one key for each string column
	TargetColumn  = "target"  // a LabelCodec's keys
	WeightColumn  = "weight"
)

// RowEncoder finds a recipe's columns by name, and reads them into raw rows.
// Numbers stay float64 unless float32 holds them exactly, so the precision never
// changes a result. It is safe for concurrent use.
type RowEncoder struct {
	columns []model.Column
	layout  model.Layout
	// fieldIndices holds, for each column, the indices of its sources in the input.
	fieldIndices [][]int
	// isParsed is set for each column that needsParsing.
	isParsed []bool
	// variantTables is indexed by the slot of a column's key.
	variantTables map[int]*variantTable
	// needsFloat64 is set once any value has needed it, to save trying float32 again.
	needsFloat64 atomic.Bool
}

// NewRowEncoder returns the encoder of columns for records of the given schema.
func NewRowEncoder(schema *arrow.Schema, columns []model.Column) (*RowEncoder, error) {
	e := &RowEncoder{columns: columns, layout: model.NewLayout(columns)}
	if count := e.layout.NumberCount(); count > model.MaxInputs {
		return nil, option.Hintf("each row has %d numbers, and the limit is %d: choose columns with %s", count, model.MaxInputs, option.Features)
	}
	indices, err := records.FindIndices(schema, model.Recipe{Columns: columns}.Sources())
	if err != nil {
		return nil, err
	}
	for i := range columns {
		if len(columns[i].Derived) > 0 {
			if _, err := loadLocation(&columns[i]); err != nil {
				return nil, err
			}
		}
		sourceCount := len(columns[i].Sources())
		for _, index := range indices[:sourceCount] {
			field := schema.Field(index)
			if err := checkField(&columns[i], field); err != nil && !isConvertible(&columns[i], field.Type) {
				return nil, err
			}
		}
		e.fieldIndices = append(e.fieldIndices, indices[:sourceCount])
		e.isParsed = append(e.isParsed, needsParsing(&columns[i], schema.Field(indices[0]).Type))
		indices = indices[sourceCount:]
	}
	return e, nil
}

// checkField returns an error if field does not have the kind and shape of a source of c.
func checkField(c *model.Column, field arrow.Field) error {
	generalize := func(kind model.Kind) model.Kind {
		if kind == cells.Boolean {
			return cells.Number
		}
		return kind
	}
	expected := generalize(c.Kind)
	if len(c.Parts) > 0 {
		expected = cells.Number
	}
	kind, isVector := cells.KindOf(field.Type)
	if kind == cells.Empty || generalize(kind) == expected && isVector == (c.Length > 0) {
		return nil
	}
	if c.Length > 0 {
		expected += " list"
	}
	return fmt.Errorf("column %q has type %s, where a %s column is needed: convert it", field.Name, field.Type, expected)
}

// isConvertible reports whether values of dataType can be formatted or parsed as those of c.
func isConvertible(c *model.Column, dataType arrow.DataType) bool {
	kind, isVector := cells.KindOf(dataType)
	return c.Declared != "" && kind != cells.Unusable && kind.Parts() == 1 && !isVector || needsParsing(c, dataType)
}

// needsParsing reports whether c is a scalar number, boolean or time that a source of dataType holds as strings.
func needsParsing(c *model.Column, dataType arrow.DataType) bool {
	kind, _ := cells.KindOf(dataType)
	return kind == cells.Text && c.Length == 0 && slices.Contains(parsedKinds, c.Kind)
}

// GetBlockRows returns the number of rows whose encoding stays in cache. It has a
// lower bound, since each block has a fixed cost for every column.
func (e *RowEncoder) GetBlockRows() int {
	numberCount := e.layout.NumberCount()
	return max(records.CacheBytes/(4*numberCount+8*e.layout.KeyCount+8), min(128, 4*records.CacheBytes/(numberCount+1)))
}

// Encode returns the rows from..to-1 of record as a record of raw rows.
func (e *RowEncoder) Encode(record arrow.Record, from, to int) (arrow.Record, error) {
	rows, err := e.EncodeRows(record, from, to)
	if err != nil {
		return nil, err
	}
	return e.BuildRecord(rows, record, from), nil
}

// EncodeRows is Encode without the cost of a record. The result is valid until the
// caller releases it or record.
func (e *RowEncoder) EncodeRows(record arrow.Record, from, to int) (RawRows, error) {
	rows := RawRows{RowCount: to - from}
	numberCount := rows.RowCount * e.layout.NumberCount()
	var isExact bool
	var err error
	if !e.needsFloat64.Load() {
		rows.Float32s = borrowValues[float32](&rows.numberBuffer, numberCount)
		isExact, err = encodeNumbers(e, rows.Float32s, record, from, to)
	}
	if !isExact && err == nil {
		e.needsFloat64.Store(true)
		rows.Float32s = nil
		rows.Float64s = borrowValues[float64](&rows.numberBuffer, numberCount)
		_, err = encodeNumbers(e, rows.Float64s, record, from, to)
	}
	if err != nil {
		rows.Release()
		return RawRows{}, err
	}
	rows.Keys = borrowValues[uint64](&rows.keyBuffer, rows.RowCount*e.layout.KeyCount)
	e.encodeKeys(rows.Keys, record, from, to)
	for i := range e.columns {
		if e.columns[i].Tokens != nil {
			getText := cells.Texts(record.Column(e.fieldIndices[i][0]))
			rows.texts = append(rows.texts, func(row int) string { return getText(from + row) })
		}
	}
	return rows, nil
}

// borrowValues replaces *buffer with pooled memory for count values. It returns nil if count is 0.
func borrowValues[T pool.Number](buffer *[]byte, count int) []T {
	if count == 0 {
		return nil
	}
	pool.Put(*buffer)
	*buffer = pool.Get(count * int(unsafe.Sizeof(T(0))))
	return pool.View[T](*buffer)
}

// BuildRecord takes ownership of rows, which EncodeRows made from the rows of source that start at from.
func (e *RowEncoder) BuildRecord(rows RawRows, source arrow.Record, from int) arrow.Record {
	var output records.Builder
	if rows.Float64s != nil {
		records.AddPooledMatrix[float64](&output, NumbersColumn, rows.numberBuffer, rows.RowCount, e.layout.NumberCount())
	} else {
		records.AddPooledMatrix[float32](&output, NumbersColumn, rows.numberBuffer, rows.RowCount, e.layout.NumberCount())
	}
	records.AddPooledMatrix[uint64](&output, KeysColumn, rows.keyBuffer, rows.RowCount, e.layout.KeyCount)
	for i := range e.columns {
		if e.columns[i].Tokens != nil {
			texts := array.NewSlice(source.Column(e.fieldIndices[i][0]), int64(from), int64(from+rows.RowCount))
			output.Add(GetTextColumnName(e.layout.Offsets[i].Text), texts)
		}
	}
	return output.Build(rows.RowCount)
}

// interleaveWidth is the number of scalar columns that are transposed together.
const interleaveWidth = 16

// encodeNumbers reports false if T cannot hold a value exactly.
func encodeNumbers[T cells.Float](e *RowEncoder, numbers []T, record arrow.Record, from, to int) (isExact bool, err error) {
	rowCount := to - from
	dst := kernel.Dense(numbers, rowCount, e.layout.NumberCount())
	if rowCount == 0 {
		return true, nil
	}
	buffer := pool.Get(8 * rowCount * interleaveWidth)
	defer pool.Put(buffer)
	scratch := pool.View[T](buffer)
	group := make([][]T, 0, interleaveWidth)
	groupEnd := 0 // the column of dst after the group
	flushGroup := func() {
		if len(group) > 0 {
			interleaveColumns(dst.ColRange(groupEnd-len(group), groupEnd), group)
			group = group[:0]
		}
	}
	for i := range e.columns {
		c := &e.columns[i]
		offset := e.layout.Offsets[i].Raw
		if c.Kind == cells.Text {
			continue
		}
		if c.Kind.Parts() > 1 || c.Length > 0 {
			if isExact, err := encodeCompound(dst.ColRange(offset, offset+c.Numbers()), c, e.fieldIndices[i], record, from); !isExact {
				return false, err
			}
			continue
		}
		if len(group) == interleaveWidth || offset != groupEnd {
			flushGroup()
		}
		source := record.Column(e.fieldIndices[i][0])
		values, ok := cells.View[T](source, from, rowCount)
		if !ok {
			values = scratch[len(group)*rowCount:][:rowCount]
			if e.isParsed[i] {
				isExact, err = parseStrings(values, c, source, from)
			} else {
				isExact = cells.Numbers(values, source, from)
			}
			if !isExact {
				return false, err
			}
		}
		group = append(group, values)
		groupEnd = offset + 1
	}
	flushGroup()
	return true, nil
}

func interleaveColumns[T cells.Float](dst kernel.Matrix[T], columns [][]T) {
	if float32s, ok := any(dst).(kernel.Mat); ok {
		kernel.Interleave(float32s, any(columns).([][]float32))
		return
	}
	for i := range dst.Rows {
		row := dst.Row(i)
		for j, column := range columns[:len(row)] {
			row[j] = column[i]
		}
	}
}

// encodeCompound reads a vector, complex or bicomplex column.
func encodeCompound[T cells.Float](dst kernel.Matrix[T], c *model.Column, fieldIndices []int, record arrow.Record, from int) (bool, error) {
	sourceCount := len(fieldIndices)
	width := dst.Cols / sourceCount
	buffer := pool.Get(8 * dst.Rows * width)
	defer pool.Put(buffer)
	values := kernel.Dense(pool.View[T](buffer)[:dst.Rows*width], dst.Rows, width)
	for source, index := range fieldIndices {
		isExact, err := cells.Rows(values.Data, record.Column(index), from, max(c.Length, 1), c.Kind.Parts()/sourceCount)
		if rowError, ok := errors.AsType[*cells.RowError](err); ok {
			return false, &records.CellError{Column: record.ColumnName(index), Row: int64(rowError.Row) + 1, Cause: rowError.Cause}
		}
		if !isExact {
			return false, err
		}
		for i := range dst.Rows {
			row := dst.Row(i)
			if sourceCount == 1 {
				copy(row, values.Row(i))
				continue
			}
			for j, value := range values.Row(i) {
				row[j*sourceCount+source] = value
			}
		}
	}
	return true, nil
}

func (e *RowEncoder) encodeKeys(dst []uint64, record arrow.Record, from, to int) {
	if len(dst) == 0 {
		return
	}
	buffer := pool.Get(8 * (to - from))
	defer pool.Put(buffer)
	keys := pool.View[uint64](buffer)
	e.VisitStringColumns(record, func(slot int, column arrow.Array) {
		cells.Keys(keys, column, from)
		if table := e.variantTables[slot]; table != nil {
			table.replaceKeys(keys)
		}
		for row, key := range keys {
			dst[row*e.layout.KeyCount+slot] = key
		}
	})
}

// VisitStringColumns passes visit each column of record that is encoded as keys.
func (e *RowEncoder) VisitStringColumns(record arrow.Record, visit func(slot int, column arrow.Array)) {
	for i := range e.columns {
		if e.columns[i].Kind == cells.Text {
			visit(e.layout.Offsets[i].Raw, record.Column(e.fieldIndices[i][0]))
		}
	}
}
