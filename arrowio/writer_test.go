package arrowio

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

func TestDictionariesMayDifferBetweenRecords(t *testing.T) {
	first, second := predictions(t, `["a", null, "b"]`, `["x", "y", null]`), predictions(t, `["c", "b", "a"]`, `["z", "y", "x"]`)
	for _, extension := range outputs {
		got := load(t, Options{}, save(t, filepath.Join(t.TempDir(), "t"+extension), first, second.NewSlice(1, 3)))
		got.want(t, "prediction", stringType, "a", null, "b", "b", "a")
		if formatNamed(extension) != formatCSV {
			got.want(t, "category", arrays.CodedText, "x", "y", null, "y", "x")
		}
		got.want(t, "kept", arrow.FixedWidthTypes.Boolean, "true", null, "false", null, "false")
	}
}

func TestAbortKeepsTheOldFile(t *testing.T) {
	for _, extension := range outputs {
		folder := t.TempDir()
		path := save(t, filepath.Join(folder, "t"+extension), record(t, column{"x", int64Type, `[1]`}))
		r := record(t, column{"x", int64Type, `[2]`})
		w, err := Create(context.Background(), path, r.Schema(), WriteOptions{})
		must(t, err)
		must(t, w.Write(r))
		wantError(t, w.Write(record(t, column{"x", stringType, `["a"]`})), path, `"x"`)
		wantError(t, w.Commit(), path)
		w.Abort()
		load(t, Options{}, path).want(t, "x", int64Type, "1")
		if files, _ := os.ReadDir(folder); len(files) != 1 {
			t.Errorf("%v is left", files)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no room") }

func TestAFailedWriteIsReported(t *testing.T) {
	r := record(t, column{"x", int64Type, `[1]`})
	for _, format := range []string{"parquet", "arrow", "csv"} {
		w, err := Create(context.Background(), "-", r.Schema(), WriteOptions{Format: format, Stdout: fullDisk{}})
		must(t, err)
		_ = w.Write(r)
		wantError(t, w.Commit(), "standard output", "no room")
	}
}

func TestOutputsThatAreRefused(t *testing.T) {
	wantError(t, CheckOutput("out.txt", ""), "out.txt", ".parquet")
	wantError(t, CheckOutput("out.csv", "json"), "json", "parquet, arrow or csv")
	must(t, CheckOutput("out.txt", "csv"))
	schema := arrow.NewSchema([]arrow.Field{arrays.Field("gap", arrow.FixedWidthTypes.MonthInterval)}, nil)
	_, err := Create(context.Background(), filepath.Join(t.TempDir(), "t.parquet"), schema, WriteOptions{})
	wantError(t, err, `"gap"`, "Arrow file")
}

func TestFormulasAreCounted(t *testing.T) {
	r := record(t, column{"x", stringType, `["=1+1", "a"]`})
	for raw, want := range map[bool]int64{false: 1, true: 0} {
		w, err := Create(context.Background(), filepath.Join(t.TempDir(), "t.csv"), r.Schema(), WriteOptions{RawCSV: raw})
		must(t, err)
		must(t, errors.Join(w.Write(r), w.Commit()))
		if w.Escaped() != want {
			t.Errorf("with RawCSV %v, %d cells were escaped", raw, w.Escaped())
		}
	}
}
