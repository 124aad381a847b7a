package arrowio

import (
	"cmp"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/s3test"
)

// historyRows are the live rows of testdata/delta/history, as id, region and score.
var historyRows = []string{
	"0|a/b c%2F=é|(null)", "2|(null)|(null)", "3|a/b c%2F=é|(null)", "4|01|(null)", "5|(null)|(null)", "6|a/b c%2F=é|0.5", "7|01|1.5",
}

// copyHistoryTable returns the path of a copy of the table, alone in its parent directory.
func copyHistoryTable(t *testing.T) string {
	root := filepath.Join(t.TempDir(), "table")
	must(t, os.CopyFS(root, os.DirFS("testdata/delta/history")))
	return root
}

func formatSortedRows(loaded table) []string {
	rows := make([]string, loaded.rows)
	for row := range rows {
		var cells []string
		for _, field := range loaded.schema.Fields() {
			cells = append(cells, loaded.cells[field.Name][row])
		}
		rows[row] = strings.Join(cells, "|")
	}
	slices.Sort(rows)
	return rows
}

func assertRows(t *testing.T, expected []string, paths ...string) {
	t.Helper()
	if actual := formatSortedRows(load(t, Options{}, paths...)); !slices.Equal(actual, expected) {
		t.Errorf("rows of %q = %q, expected %q", paths, actual, expected)
	}
}

func expandGlob(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	must(t, err)
	return paths
}

func writeTextFile(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func checkHistorySelections(t *testing.T, parent string) {
	root := parent + "/table"
	for _, path := range []string{root, root + "/", root + "/*", root + "/**/*.parquet", parent, parent + "/*", parent + "/t*/*/part-*"} {
		assertRows(t, historyRows, path)
	}
	for _, path := range []string{root + "/region=01", root + "/region=0*", root + "/region=01/*.parquet"} {
		assertRows(t, []string{historyRows[3], historyRows[6]}, path)
	}
}

func TestDelta_EveryKindOfPathReadsOnlyLiveFiles(t *testing.T) {
	root := copyHistoryTable(t)
	save(t, root+"/region=01/part-uncommitted.parquet", record(t, column{"id", int64Type, `[99]`}))
	checkHistorySelections(t, filepath.Dir(root))
	// As a shell expands them, with _delta_log among the paths.
	assertRows(t, historyRows, expandGlob(t, root+"/*")...)
	assertRows(t, historyRows, expandGlob(t, root+"/*/*.parquet")...)

	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(root+"/region=01", link))
	assertRows(t, []string{historyRows[3], historyRows[6]}, link)
	t.Chdir(root + "/region=01")
	assertRows(t, []string{historyRows[3], historyRows[6]}, "*.parquet")

	_, err := tryLoad(Options{}, "part-uncommitted.parquet")
	wantError(t, err, "version 3", "removed or never committed")
	writeTextFile(t, root+"/exports/notes.csv", "x\n1\n")
	assertRows(t, []string{"1"}, root+"/exports")
	assertRows(t, historyRows, root)
}

func TestDelta_InS3(t *testing.T) {
	server := s3test.Start(t)
	server.Setenv(t)
	fixture := os.DirFS("testdata/delta/history")
	must(t, fs.WalkDir(fixture, ".", func(path string, entry fs.DirEntry, err error) error {
		if content, readErr := fs.ReadFile(fixture, path); readErr == nil {
			server.Put(t, "lake/table/"+path, content)
		}
		return err
	}))
	// The policy allows listing only below lake/.
	server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
		if query := request.URL.Query(); query.Has("list-type") && !strings.HasPrefix(query.Get("prefix"), "lake/") {
			return s3test.Forbidden
		}
		return s3test.None
	})
	checkHistorySelections(t, server.URL("lake"))
}

func TestDelta_SchemaFollowsTheCallersLetterCase(t *testing.T) {
	loaded := load(t, Options{Only: []string{"SCORE", "Region"}}, "testdata/delta/history/region=01")
	if actual, expected := formatSortedRows(loaded), []string{"(null)|01", "1.5|01"}; !slices.Equal(actual, expected) {
		t.Errorf("rows = %q, expected %q", actual, expected)
	}
}

func TestDelta_DamagedTableIsRefused(t *testing.T) {
	for expected, damage := range map[string]func(root string) error{
		"needs a file that cannot be read": func(root string) error { return os.RemoveAll(root + "/region=01") },
		"the Delta log records":            func(root string) error { return os.Truncate(expandGlob(t, root+"/*/*.zstd.parquet")[0], 10) },
		"commit 2 is missing":              func(root string) error { return os.Remove(root + "/_delta_log/00000000000000000002.json") },
		"inside the Delta table":           func(root string) error { return os.CopyFS(root+"/backup", os.DirFS("testdata/delta/history")) },
		"no commit yet": func(root string) error {
			return cmp.Or(os.RemoveAll(root+"/_delta_log"), os.Mkdir(root+"/_delta_log", 0o700))
		},
	} {
		root := copyHistoryTable(t)
		must(t, damage(root))
		_, err := tryLoad(Options{}, root)
		wantError(t, err, root, expected)
	}
}

func TestDelta_DeletionVectorIsRefusedOnlyWhereSelected(t *testing.T) {
	root := copyHistoryTable(t)
	writeTextFile(t, root+"/_delta_log/00000000000000000004.json",
		`{"add": {"path": "region=x/part-0.parquet", "deletionVector": {"storageType": "i", "pathOrInlineDv": "bitmap"}}}`)
	_, err := tryLoad(Options{}, root)
	wantError(t, err, "deletion vectors")
	assertRows(t, []string{historyRows[3], historyRows[6]}, root+"/region=01")
}

func TestDelta_TablesWrittenByDeltalake(t *testing.T) {
	interpreter := os.Getenv("ARROWFIT_PYTHON")
	if interpreter == "" {
		t.Skip("set ARROWFIT_PYTHON to a Python with deltalake")
	}
	directory := t.TempDir()
	if output, err := exec.Command(interpreter, "testdata/delta_tables.py", directory).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	expectedFiles := expandGlob(t, directory+"/*.parquet")
	if len(expectedFiles) == 0 {
		t.Fatal("no tables were written")
	}
	for _, expectedFile := range expectedFiles {
		root := strings.TrimSuffix(expectedFile, ".parquet")
		expected := load(t, Options{}, expectedFile)
		assertRows(t, formatSortedRows(expected), root)
		for i, field := range load(t, Options{}, root).schema.Fields() {
			if other := expected.schema.Field(i); field.Name != other.Name || !arrow.TypeEqual(storedField(field).Type, storedField(other).Type) {
				t.Errorf("%s has the column %v, expected %v", root, field, other)
			}
		}
	}
}

func TestOtherTableFormatsAreRefusedByName(t *testing.T) {
	server := s3test.Start(t)
	server.Setenv(t)
	for name, logFile := range map[string]string{
		"Iceberg":         "metadata/00001-5d8a.metadata.json",
		"Hudi":            ".hoodie/hoodie.properties",
		"Spark streaming": "_spark_metadata/0",
	} {
		directory := t.TempDir()
		prefix := strings.Fields(name)[0]
		for _, key := range []string{logFile, "data/part-0.parquet"} {
			writeTextFile(t, directory+"/table/"+key, "content")
			server.Put(t, prefix+"/table/"+key, []byte("content"))
		}
		for _, parent := range []string{directory, server.URL(prefix)} {
			for _, suffix := range []string{"", "/table", "/table/data", "/*/data/*.parquet", "/table/data/part-0.parquet"} {
				_, err := tryLoad(Options{}, parent+suffix)
				wantError(t, err, name, "docs/lakes.md")
			}
		}
	}
}

func TestListing_SkipsPlaceholdersAndKeepsUnderscorePartitions(t *testing.T) {
	root := t.TempDir()
	save(t, root+"/_day=1/part-0.parquet", record(t, column{"x", int64Type, `[10]`}))
	save(t, root+"/_day=2/part-0.parquet", record(t, column{"x", int64Type, `[20]`}))
	writeTextFile(t, root+"/_day=none/000001_0", "")
	writeTextFile(t, root+"/metadata/000002_0", "")
	assertRows(t, []string{"10|1", "20|2"}, root)
	writeTextFile(t, root+"/_day=2/part-1.parquet", "")
	_, err := tryLoad(Options{}, root)
	wantError(t, err, "part-1.parquet", "empty")
}
