package arrowio

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/x448/float16"

	"github.com/arrowfit/arrowfit/internal/testkit/testenv"
)

func TestEveryFormatOfIris(t *testing.T) {
	folder := testenv.Shared(t, "formats")
	iris := load(t, Options{}, filepath.Join(folder, "..", "data", "iris.parquet"))
	entries, _ := filepath.Glob(filepath.Join(folder, "p*"))
	if len(entries) == 0 || iris.rows != 150 {
		t.Fatalf("found %d entries and %d rows", len(entries), iris.rows)
	}
	for _, path := range entries {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got := load(t, Options{}, path)
			indexes := 0
			for _, field := range got.schema.Fields() {
				if IsIndex(field) {
					indexes++
				} else if want := iris.cells[field.Name]; !slices.EqualFunc(got.cells[field.Name], want, sameNumberOrText) {
					t.Errorf("%s is %v, want %v", field.Name, got.cells[field.Name], want)
				}
			}
			if got.schema.NumFields()-indexes != 5 || (indexes == 1) != strings.Contains(path, "pandas_index") {
				t.Errorf("the schema is %s", got.schema)
			}
		})
	}
}

func sameNumberOrText(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && x == y
}

// readIrisRows returns each row's label and features as text, from any of the layouts
// in formats/reshaped. The rows are sorted, since partitioning changes their order.
func readIrisRows(t *testing.T, path string, round func(float64) float64) []string {
	var rows []string
	_, err := each(Options{}, []string{path}, func(record arrow.Record) error {
		for row := range int(record.NumRows()) {
			var label string
			var features []float64
			for i, column := range record.Columns() {
				if record.ColumnName(i) == "label" {
					label = column.ValueStr(row)
				} else {
					features = appendFeatures(t, features, column, row)
				}
			}
			for i := range features {
				features[i] = round(features[i])
			}
			rows = append(rows, fmt.Sprint(label, features))
		}
		return nil
	})
	must(t, err)
	slices.Sort(rows)
	return rows
}

func appendFeatures(t *testing.T, features []float64, column arrow.Array, row int) []float64 {
	switch column := column.(type) {
	case *array.Float64:
		return append(features, column.Value(row))
	case *array.Float32:
		return append(features, float64(column.Value(row)))
	case *array.Float16:
		return append(features, float64(column.Value(row).Float32()))
	case *array.Struct: // A Spark vector. Iris has no zeros, so a sparse one stores every value too.
		return appendFeatures(t, features, column.Field(3), row)
	case array.ListLike:
		for index, end := column.ValueOffsets(row); index < end; index++ {
			features = appendFeatures(t, features, column.ListValues(), int(index))
		}
		return features
	}
	t.Fatalf("unexpected feature type %s", column.DataType())
	return nil
}

func TestReshapedIris(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "formats/reshaped"), "*"))
	if len(paths) == 0 {
		t.Fatal("formats/reshaped is empty")
	}
	keepValue := func(value float64) float64 { return value }
	for _, path := range paths {
		round := keepValue
		if strings.Contains(filepath.Base(path), "float32") {
			round = func(value float64) float64 { return float64(float32(value)) }
		} else if strings.Contains(filepath.Base(path), "float16") {
			round = func(value float64) float64 { return float64(float16.Fromfloat32(float32(value)).Float32()) }
		}
		expected := readIrisRows(t, testenv.Shared(t, "data/iris.parquet"), round)
		if actual := readIrisRows(t, path, keepValue); len(actual) != 150 || !slices.Equal(actual, expected) {
			t.Errorf("%s: rows = %v, expected %v", path, actual, expected)
		}
	}
	t.Run("round trip", func(t *testing.T) {
		files := slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "hive") })
		copiesMatchInPython(t, files, Options{}, ".arrow", ".parquet")
	})
}

func TestFilesOfOtherWriters(t *testing.T) {
	t.Parallel()
	folder := testenv.Shared(t, "parquet-testing")
	expected, err := os.ReadFile(filepath.Join(folder, "expected.tsv"))
	must(t, err)
	const sparkTimes = "int96_from_spark.parquet"
	if got := load(t, Options{}, filepath.Join(folder, sparkTimes)).cells["a"]; got[0] != "2024-01-01 20:34:56.123456Z" || got[2] != "9999-12-31 03:00:00Z" {
		t.Errorf("Spark's times are %q", got)
	}
	var files []string
	for _, line := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		want := strings.Split(line, "\t")
		if want[0] != sparkTimes { // pyarrow wraps those after the year 2262.
			files = append(files, filepath.Join(folder, want[0]))
		}
		t.Run(want[0], func(t *testing.T) {
			got := load(t, Options{}, filepath.Join(folder, want[0]))
			if strconv.Itoa(got.rows) != want[1] || strconv.Itoa(got.schema.NumFields()) != want[2] {
				t.Errorf("got %d rows and %d columns, want %s and %s", got.rows, got.schema.NumFields(), want[1], want[2])
			}
		})
	}
	copiesMatchInPython(t, files, Options{}, ".arrow", ".parquet")
}
