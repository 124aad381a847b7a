package arrowio

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
)

func smallFile(t *testing.T, extension string) (path string, content []byte) {
	r := record(t, column{"x", int64Type, `[1, null, 3]`}, column{"text", stringType, `["a", "b", null]`}, column{"list", arrow.ListOf(float32Type), `[[1], [], [2, 3]]`})
	path = save(t, filepath.Join(t.TempDir(), "t"+extension), r, r)
	content, err := os.ReadFile(path)
	must(t, err)
	return path, content
}

func TestEveryTruncationIsAnError(t *testing.T) {
	for _, extension := range []string{".parquet", ".arrow", ".arrows"} {
		path, content := smallFile(t, extension)
		for size := len(content) - 1; size >= 0; size-- {
			must(t, os.Truncate(path, int64(size)))
			_, err := tryLoad(Options{}, path)
			wantError(t, err, path)
			if extension == ".arrows" && size >= 4 && size%4 == 0 {
				_, err = tryLoad(Options{Stdin: bytes.NewReader(content[:size]), Stream: true}, "-")
				wantError(t, err, "standard input")
			}
		}
	}
}

func TestDamagedParquetGivesNoWrongValue(t *testing.T) {
	path, content := smallFile(t, ".parquet")
	expected := map[string][]string{
		"x":    {"1", null, "3", "1", null, "3"},
		"text": {"a", "b", null, "a", "b", null},
		"list": {"[1]", "[]", "[2,3]", "[1]", "[]", "[2,3]"},
	}
	if actual := load(t, Options{}, path).cells; !reflect.DeepEqual(actual, expected) {
		t.Fatalf("undamaged values = %v, expected %v", actual, expected)
	}
	pages := bytes.Index(content, []byte("schema"))
	refused := 0
	for i := range pages {
		content[i] ^= 0x10
		must(t, os.WriteFile(path, content, 0o600))
		content[i] ^= 0x10
		if got, err := tryLoad(Options{}, path); err != nil {
			wantError(t, err, path)
			refused++
		} else if !reflect.DeepEqual(got.cells, expected) {
			t.Errorf("damage at byte %d gave %v", i, got.cells)
		}
	}
	if refused < pages/2 {
		t.Errorf("only %d of %d damaged files were refused", refused, pages)
	}
}
