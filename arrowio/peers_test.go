package arrowio

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

func TestEveryTypeSurvivesEveryFormat(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	python(t, "write", folder, "300")
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	copiesMatchInPython(t, files, Options{}, ".parquet", ".arrow", ".arrows")
}

// predictions returns a record like those that a model writes, with one more column of categories.
func predictions(t testing.TB, labels, categories string) arrow.Record {
	r := record(t,
		column{"prediction", arrays.CodedText, labels},
		column{"category", arrays.CodedText, categories},
		column{"probability", float32Type, `[0.25, 0.5, null]`},
		column{"id", int64Type, `[1, 2, -3]`},
		column{"kept", arrow.FixedWidthTypes.Boolean, `[true, null, false]`})
	fields := r.Schema().Fields()
	fields[0] = PlainText("prediction")
	return array.NewRecord(arrow.NewSchema(fields, nil), r.Columns(), -1)
}

var outputs = []string{".parquet", ".arrow", ".arrows", ".csv", ".tsv", ".csv.gz"}

func TestPeersReadEveryOutput(t *testing.T) {
	t.Parallel()
	folder, args := t.TempDir(), []string{"read"}
	first, second := predictions(t, `["a", "b", "a"]`, `["x", "y", "x"]`), predictions(t, `["c", "a", "a"]`, `["z", "y", "y"]`)
	for _, extension := range outputs {
		args = append(args, save(t, filepath.Join(folder, "full"+extension), first, second), save(t, filepath.Join(folder, "empty"+extension), first.NewSlice(0, 0)))
	}
	nested := record(t, column{"list", arrow.ListOf(int64Type), `[[1, null], [], null]`},
		column{"struct", arrow.StructOf(arrays.Field("a", stringType)), `[{"a": "x"}, {"a": null}, null]`},
		column{"money", &arrow.Decimal128Type{Precision: 5, Scale: 2}, `["-1.25", "300.00", null]`},
		column{"time", &arrow.TimestampType{Unit: arrow.Microsecond}, `["2024-01-31 01:02:03.5", null, "1960-01-01"]`},
		column{"small", arrow.PrimitiveTypes.Int8, `[-1, null, 5]`}, column{"none", arrays.CodedText, `[null, null, null]`})
	python(t, append(args, save(t, filepath.Join(folder, "nested.parquet"), nested), save(t, filepath.Join(folder, "nested.arrow"), nested))...)
}

func TestAbortedStreamIsRefused(t *testing.T) {
	t.Parallel()
	r, out := predictions(t, `["a", "b", "a"]`, `["x", "y", "x"]`), new(bytes.Buffer)
	w, err := Create(context.Background(), "-", r.Schema(), WriteOptions{Stdout: out})
	must(t, err)
	must(t, w.Write(r))
	w.Abort()
	path := filepath.Join(t.TempDir(), "aborted.arrows")
	must(t, os.WriteFile(path, out.Bytes(), 0o600))
	_, err = tryLoad(Options{Stdin: out, Stream: true}, "-")
	wantError(t, err, "standard input", "end marker")
	python(t, "refuse", path)
}
