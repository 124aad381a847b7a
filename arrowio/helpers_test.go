package arrowio

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

const null = array.NullValueStr

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

// table is a whole dataset, with its cells as text.
type table struct {
	schema *arrow.Schema
	rows   int
	cells  map[string][]string
}

// each passes every record of a dataset to visit.
func each(options Options, paths []string, visit func(arrow.Record) error) (*arrow.Schema, error) {
	d, err := Open(context.Background(), paths, options)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	r, err := d.Read(context.Background(), options.Only)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	var rows int64
	for r.Next() {
		rows += r.Record().NumRows()
		if !r.Record().Schema().Equal(r.Schema()) {
			return nil, fmt.Errorf("a record has the schema %s", r.Record().Schema())
		}
		if err := visit(r.Record()); err != nil {
			return nil, err
		}
	}
	if stated, known := d.Rows(); r.Err() == nil && known && stated != rows {
		panic(fmt.Sprintf("read %d rows of %d without an error", rows, stated))
	}
	return r.Schema(), r.Err()
}

func tryLoad(options Options, paths ...string) (got table, err error) {
	got.cells = map[string][]string{}
	got.schema, err = each(options, paths, func(record arrow.Record) error {
		got.rows += int(record.NumRows())
		for i, column := range record.Columns() {
			cells := got.cells[record.ColumnName(i)]
			for row := range column.Len() {
				cells = append(cells, cell(column, row))
			}
			got.cells[record.ColumnName(i)] = cells
		}
		return nil
	})
	return got, err
}

func cell(column arrow.Array, row int) string {
	if binary, ok := column.(*array.Binary); ok && column.IsValid(row) {
		return string(binary.Value(row))
	}
	return strings.Clone(column.ValueStr(row))
}

func load(t testing.TB, options Options, paths ...string) table {
	t.Helper()
	got, err := tryLoad(options, paths...)
	must(t, err)
	return got
}

func (got table) want(t *testing.T, column string, dataType arrow.DataType, cells ...string) {
	t.Helper()
	fields, found := got.schema.FieldsByName(column)
	if !found || !arrow.TypeEqual(storedField(fields[0]).Type, dataType) || !slices.Equal(got.cells[column], cells) {
		t.Errorf("%s is %v %q, want %s %q", column, fields, got.cells[column], dataType, cells)
	}
}

// column is a named array, given as JSON.
type column struct {
	name     string
	dataType arrow.DataType
	json     string
}

func record(t testing.TB, columns ...column) arrow.Record {
	t.Helper()
	var fields []arrow.Field
	var values []arrow.Array
	for _, c := range columns {
		parsed, _, err := array.FromJSON(memory.DefaultAllocator, c.dataType, strings.NewReader(c.json), array.WithUseNumber())
		must(t, err)
		fields, values = append(fields, arrays.Field(c.name, c.dataType)), append(values, parsed)
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), values, -1)
}

// save writes records with the schema of the first, and returns path.
func save(t testing.TB, path string, records ...arrow.Record) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	w, err := Create(context.Background(), path, records[0].Schema(), WriteOptions{})
	must(t, err)
	defer w.Abort()
	for _, r := range records {
		must(t, w.Write(r))
	}
	must(t, w.Commit())
	return path
}

func copyFile(t testing.TB, from, to string, options Options) {
	t.Helper()
	schema, err := each(options, []string{from}, func(arrow.Record) error { return nil })
	must(t, err)
	w, err := Create(context.Background(), to, schema, WriteOptions{})
	must(t, err)
	defer w.Abort()
	_, err = each(options, []string{from}, w.Write)
	must(t, err)
	must(t, w.Commit())
}

// python runs a command of testdata/peers.py.
func python(t *testing.T, args ...string) {
	t.Helper()
	interpreter := os.Getenv("ARROWFIT_PYTHON")
	if interpreter == "" {
		t.Skip("set ARROWFIT_PYTHON to a Python with pyarrow, polars and duckdb to compare with them")
	}
	if out, err := exec.Command(interpreter, append([]string{filepath.Join("testdata", "peers.py")}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// copiesMatchInPython copies files to each format, and has pyarrow compare them with their sources.
func copiesMatchInPython(t *testing.T, files []string, options Options, extensions ...string) {
	t.Helper()
	folder, args := t.TempDir(), []string{"compare"}
	for _, file := range files {
		for _, extension := range extensions {
			to := filepath.Join(folder, filepath.Base(file)+extension)
			copyFile(t, file, to, options)
			args = append(args, file, to)
		}
	}
	python(t, args...)
}
