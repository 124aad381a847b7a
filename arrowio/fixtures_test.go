package arrowio

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testdata/write_fixtures.py writes the files that these tests read.

func TestRead_FilesOfPyarrowPolarsAndDuckDB(t *testing.T) {
	paths, _ := filepath.Glob("testdata/writers/*")
	if len(paths) < 8 {
		t.Fatalf("found %d fixtures, expected at least 8", len(paths))
	}
	for _, path := range paths {
		expected := map[string][]string{
			"count":  {"1", null, "-3"},
			"ratio":  {"0.5", "-1.25", null},
			"flag":   {"true", null, "false"},
			"city":   {"Köln", null, "Köln"},
			"day":    {"2024-02-29", null, "1969-12-31"},
			"vector": {"[1.5,null]", "[]", null},
		}
		if filepath.Ext(path) == ".csv" {
			delete(expected, "vector")
		}
		if actual := load(t, Options{}, path).cells; !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: values = %v, expected %v", path, actual, expected)
		}
	}
}

func TestRead_EveryTypeMatchesPyarrow(t *testing.T) {
	content, err := os.ReadFile("testdata/expected.json")
	must(t, err)
	var expectedColumns map[string]json.RawMessage
	must(t, json.Unmarshal(content, &expectedColumns))
	for _, name := range []string{"zstd.arrow", "lz4.arrows", "snappy.parquet", "delta.parquet"} {
		actual := load(t, Options{}, filepath.Join("testdata", name))
		if actual.schema.NumFields() < 32 {
			t.Errorf("%s: %d columns, expected at least 32", name, actual.schema.NumFields())
		}
		for _, field := range actual.schema.Fields() {
			source := bytes.NewReader(expectedColumns[field.Name])
			values, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, source, array.WithUseNumber())
			must(t, err)
			var expected []string
			for row := range values.Len() {
				expected = append(expected, cell(values, row))
			}
			if !slices.Equal(actual.cells[field.Name], expected) {
				t.Errorf("%s: column %s = %q, expected %q", name, field.Name, actual.cells[field.Name], expected)
			}
		}
	}
}

func TestWrite_ReleasesRecords(t *testing.T) {
	schema := predictions(t, `["a", "b", "a"]`, `["x", "y", "x"]`).Schema()
	const rows = `[{"prediction": "a", "category": "x", "probability": 0.5, "id": 1, "kept": null}]`
	for _, extension := range outputs {
		t.Run(extension, func(t *testing.T) {
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			batch, _, err := array.RecordFromJSON(allocator, schema, strings.NewReader(rows))
			must(t, err)
			save(t, filepath.Join(t.TempDir(), "output"+extension), batch, batch)
			batch.Release()
			allocator.AssertSize(t, 0)
		})
	}
}
