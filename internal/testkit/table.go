package testkit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio"
)

// Row maps column names to values: float64, int, bool, string, nil for a null,
// or for a column with a declared type anything that Arrow reads from JSON.
type Row map[string]any

// Table is rows, and the order and types of their columns.
type Table struct {
	Fields []arrow.Field
	Rows   []Row
}

// Generate makes n seeded rows. columns is a comma-separated list of names,
// whose types follow from their first values that are not null.
func Generate(seed uint64, n int, columns string, row func(i int, random *rand.Rand) Row) Table {
	random, table := rand.New(rand.NewPCG(seed, 0)), Table{}
	for i := range n {
		table.Rows = append(table.Rows, row(i, random))
	}
	for name := range strings.SplitSeq(columns, ",") {
		field := arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64, Nullable: true}
		for i := n - 1; i >= 0; i-- {
			switch table.Rows[i][name].(type) {
			case int:
				field.Type = arrow.PrimitiveTypes.Int64
			case bool:
				field.Type = arrow.FixedWidthTypes.Boolean
			case string:
				field.Type = arrow.BinaryTypes.String
			}
		}
		table.Fields = append(table.Fields, field)
	}
	return table
}

// As returns the table with another type for one column.
func (t Table) As(name string, dataType arrow.DataType) Table {
	t.Fields = append([]arrow.Field{}, t.Fields...)
	for i := range t.Fields {
		if t.Fields[i].Name == name {
			t.Fields[i].Type = dataType
		}
	}
	return t
}

// Slice returns the rows from..to-1.
func (t Table) Slice(from, to int) Table { return Table{t.Fields, t.Rows[from:to]} }

// Record returns all the rows as one batch.
func (t Table) Record() arrow.Record {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(t.Fields, nil))
	defer builder.Release()
	for j, field := range t.Fields {
		for _, row := range t.Rows {
			if err := appendValue(builder.Field(j), row[field.Name]); err != nil {
				panic(fmt.Errorf("column %s: %w", field.Name, err))
			}
		}
	}
	return builder.NewRecord()
}

func appendValue(builder array.Builder, value any) error {
	number, isNumber := value.(float64)
	if floats, ok := builder.(*array.Float64Builder); ok && isNumber {
		floats.Append(number) // JSON has no NaN
		return nil
	}
	text, err := json.Marshal([]any{value})
	if err != nil {
		return err
	}
	return builder.UnmarshalJSON(text)
}

// Reader returns the rows in batches of the given size.
func (t Table) Reader(batchRows int) array.RecordReader {
	record := t.Record()
	table := array.NewTableFromRecords(record.Schema(), []arrow.Record{record})
	return array.NewTableReader(table, int64(batchRows))
}

// Write saves the table in a new temporary folder, in the format that name's extension asks for.
func (t Table) Write(tb testing.TB, name string) string {
	tb.Helper()
	path, record := filepath.Join(tb.TempDir(), name), t.Record()
	out, err := arrowio.Create(tb.Context(), path, record.Schema(), arrowio.WriteOptions{RawCSV: true})
	if err == nil {
		if err = out.Write(record); err == nil {
			err = out.Commit()
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Rings is a task that no linear model can do: label says whether (x, y) is near
// the origin, and noise and city have no bearing on it.
func Rings(seed uint64, n int) Table {
	return Generate(seed, n, "x,y,noise,city,label", func(_ int, r *rand.Rand) Row {
		x, y, label := r.NormFloat64(), r.NormFloat64(), "inner"
		if x*x+y*y > 1.4 {
			label = "outer"
		}
		return Row{"x": x, "y": y, "noise": r.Float64(), "city": []string{"Oslo", "Lima", "Pune"}[r.IntN(3)], "label": label}
	})
}

// Columns reads all of a reader, and returns each column's values as text by name.
func Columns(tb testing.TB, reader array.RecordReader) map[string][]string {
	tb.Helper()
	defer reader.Release()
	columns := map[string][]string{}
	for reader.Next() {
		for j, column := range reader.Record().Columns() {
			name := reader.Record().ColumnName(j)
			for i := range column.Len() {
				columns[name] = append(columns[name], strings.Clone(column.ValueStr(i)))
			}
		}
	}
	if err := reader.Err(); err != nil {
		tb.Fatal(err)
	}
	return columns
}

// ReadFile is Columns for a file.
func ReadFile(tb testing.TB, path string) map[string][]string {
	tb.Helper()
	dataset, err := arrowio.Open(tb.Context(), []string{path}, arrowio.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	defer dataset.Close()
	reader, err := dataset.Read(tb.Context(), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return Columns(tb, reader)
}
