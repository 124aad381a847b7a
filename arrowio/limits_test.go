package arrowio

import (
	"bytes"
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// reopen writes a table without rows and opens it.
func reopen(format string, fields ...arrow.Field) error {
	var file bytes.Buffer
	w, err := Create(context.Background(), "-", arrow.NewSchema(fields, nil), WriteOptions{Format: format, Stdout: &file})
	if err == nil {
		err = w.Commit()
	}
	if err == nil {
		_, err = tryLoad(Options{Stdin: &file}, "-")
	}
	return err
}

func TestLimitsOfShape(t *testing.T) {
	wide := make([]arrow.Field, scan.MaxColumns+1)
	for i := range wide {
		wide[i] = arrays.Field(strconv.Itoa(i), int64Type)
	}
	deep := int64Type
	for range scan.MaxDepth {
		deep = arrow.ListOf(deep)
	}
	for _, format := range []string{"parquet", "arrow"} {
		wantError(t, reopen(format, wide...), "100000 columns")
		must(t, reopen(format, arrays.Field("x", deep)))
		wantError(t, reopen(format, arrays.Field("x", arrow.ListOf(deep))), "64 levels")
	}
	cell := strings.Repeat("[", scan.MaxDepth) + "7" + strings.Repeat("]", scan.MaxDepth)
	path := save(t, filepath.Join(t.TempDir(), "deep.parquet"), record(t, column{"x", deep, "[" + cell + "]"}))
	load(t, Options{}, path).want(t, "x", deep, cell)
}
