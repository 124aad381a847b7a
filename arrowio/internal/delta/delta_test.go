package delta_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/arrowio/internal/delta"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

const (
	fixtureLog = "../../testdata/delta/history/_delta_log/"
	header     = `{"protocol": {"minReaderVersion": 1}}
{"metaData": {"format": {"provider": "parquet"}, "schemaString": "{\"fields\": [{\"name\": \"x\", \"type\": \"long\"}]}"}}
`
)

// testLog maps the end of a log file's name, such as 3.json, to its actions as JSON lines.
type testLog map[string]string

func formatAdd(path string) string    { return `{"add": {"path": "` + path + `"}}` + "\n" }
func formatRemove(path string) string { return `{"remove": {"path": "` + path + `"}}` + "\n" }

func formatPartName(version, part, partCount int) string {
	return fmt.Sprintf("%d.checkpoint.%010d.%010d.parquet", version, part, partCount)
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeCheckpoint(t *testing.T, path, actions string) {
	field := func(name string, dataType arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: dataType, Nullable: true}
	}
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		field("add", arrow.StructOf(field("path", text))),
		field("sidecar", arrow.StructOf(field("path", text))),
		field("protocol", arrow.StructOf(field("minReaderVersion", arrow.PrimitiveTypes.Int32))),
		field("metaData", arrow.StructOf(field("format", arrow.StructOf(field("provider", text))), field("schemaString", text))),
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(actions), array.WithMultipleDocs())
	requireNoError(t, err)
	defer record.Release()
	writer, err := arrowio.Create(t.Context(), path, schema, arrowio.WriteOptions{})
	requireNoError(t, err)
	requireNoError(t, writer.Write(record))
	requireNoError(t, writer.Commit())
}

func readDirectory(t *testing.T, directory string) (*delta.Snapshot, error) {
	files, err := storage.ListDirectory(t.Context(), directory+"/")
	requireNoError(t, err)
	return delta.ReadSnapshot(t.Context(), files, scan.Budget{Threads: 1, Memory: 32 << 20})
}

func readLog(t *testing.T, log testLog) (*delta.Snapshot, error) {
	directory := t.TempDir()
	for name, actions := range log {
		path := filepath.Join(directory, strings.Repeat("0", 20-strings.Index(name, "."))+name)
		if strings.HasSuffix(name, ".parquet") {
			writeCheckpoint(t, path, actions)
		} else {
			requireNoError(t, os.WriteFile(path, []byte(actions), 0o600))
		}
	}
	return readDirectory(t, directory)
}

func TestReadSnapshot_LiveFiles(t *testing.T) {
	const withVector = `{"path": "a", "deletionVector": {"storageType": "u", "pathOrInlineDv": "x", "offset": 1}}`
	for name, test := range map[string]struct {
		log      testLog
		expected string
	}{
		"removed and restored": {testLog{"0.json": header + formatAdd("a") + formatAdd("b"), "1.json": formatRemove("a") + formatRemove("b"), "2.json": formatAdd("a")}, "a"},
		"escaped differently":  {testLog{"0.json": header + formatAdd("k=1/a") + formatAdd("b%20c+"), "1.json": formatRemove("k%3D1/a")}, "b c+"},
		"checkpoint alone":     {testLog{"5.checkpoint.parquet": header + formatAdd("a")}, "a"},
		"multi-part checkpoint": {testLog{
			formatPartName(5, 1, 2): formatAdd("a") + formatAdd("b"),
			formatPartName(5, 2, 2): header + formatAdd("c"),
			"6.json":                formatRemove("b"),
		}, "a c"},
		"incomplete checkpoint": {testLog{
			"4.checkpoint.parquet":  header + formatAdd("a"),
			"5.json":                formatAdd("b"),
			formatPartName(5, 1, 2): header + formatAdd("a"),
		}, "a b"},
		"V2 checkpoints that commits replace": {testLog{
			"0.json":                 header + formatAdd("a"),
			"0.checkpoint.parquet":   header + `{"sidecar": {"path": "s"}}`,
			"1.json":                 formatAdd("b"),
			"1.checkpoint.80a0.json": header,
		}, "a b"},
		"purged deletion vector": {testLog{
			"0.json": header + `{"add": ` + withVector + `}`,
			"1.json": formatAdd("a") + `{"remove": ` + withVector + `}`,
		}, "a"},
		"unused features and other files": {testLog{
			"0.json":     header + formatAdd("a") + `{"protocol": {"minReaderVersion": 3, "readerFeatures": ["columnMapping", "deletionVectors", "v2Checkpoint"]}}`,
			"1.crc":      "{",
			"1.json.tmp": formatAdd("b"),
		}, "a"},
	} {
		snapshot, err := readLog(t, test.log)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		var paths []string
		for _, file := range snapshot.Files {
			requireNoError(t, file.CheckReadable())
			paths = append(paths, file.Path)
		}
		if actual := strings.Join(paths, " "); actual != test.expected {
			t.Errorf("%s: files = %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestReadSnapshot_ErrorsNameTheCause(t *testing.T) {
	for _, test := range []struct {
		log      testLog
		expected string
	}{
		{testLog{"0.json": header + `{"protocol": {"minReaderVersion": 4}}`}, "reader version 4"},
		{testLog{"0.json": header + `{"protocol": {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}}`}, `"catalogManaged"`},
		{testLog{"0.json": header + `{"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}`}, "column mapping"},
		{testLog{"0.json": header + formatAdd("s3://other/a")}, "shallow clone"},
		{testLog{"0.json": header + formatAdd("../a")}, "shallow clone"},
		{testLog{"3.checkpoint.80a0.json": header, "4.json": formatAdd("a")}, "V2 checkpoint"},
		{testLog{"3.checkpoint.parquet": header + `{"sidecar": {"path": "s"}}`}, "V2 checkpoint"},
		{testLog{formatPartName(3, 2, 2): header, "4.json": formatAdd("a")}, "commit 3 is missing"},
		{testLog{"0.json": header, "2.json": formatAdd("a")}, "commit 1 is missing"},
		{testLog{"0.json": header, "1.json": formatAdd("a")[:15]}, "01.json: cannot read action 1"},
		{testLog{"0.json": header, "1.json": ""}, "01.json: the commit is empty"},
		{testLog{"0.json": formatAdd("a")}, "no protocol"},
	} {
		if _, err := readLog(t, test.log); err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("error = %v, expected one with %q", err, test.expected)
		}
	}
}

func TestReadSnapshot_NestedVariantMarksOnlyItsColumn(t *testing.T) {
	snapshot, err := readLog(t, testLog{"0.json": strings.Replace(header, `\"long\"}`,
		`{\"type\": \"array\", \"elementType\": \"variant\"}}, {\"name\": \"variant\", \"type\": \"long\"}`, 1)})
	requireNoError(t, err)
	if snapshot.Columns[0].Err == nil || snapshot.Columns[1].Err != nil {
		t.Errorf("columns = %v, expected an error in the first only", snapshot.Columns)
	}
}

func FuzzReadSnapshot(f *testing.F) {
	const checkpointName = "00000000000000000001.checkpoint.parquet"
	const commitName = "00000000000000000002.json"
	checkpoint, err := os.ReadFile(fixtureLog + checkpointName)
	requireNoError(f, err)
	commit, err := os.ReadFile(fixtureLog + commitName)
	requireNoError(f, err)
	f.Add(commit, uint16(0), []byte{})
	f.Add([]byte(header+formatAdd("a")+formatRemove("b")), uint16(100), []byte{1})
	// The checkpoint is patched, not generated, so that most inputs get past its footer.
	f.Fuzz(func(t *testing.T, commit []byte, offset uint16, patch []byte) {
		directory := t.TempDir()
		patched := slices.Clone(checkpoint)
		copy(patched[int(offset)%len(patched):], patch)
		requireNoError(t, os.WriteFile(filepath.Join(directory, checkpointName), patched, 0o600))
		requireNoError(t, os.WriteFile(filepath.Join(directory, commitName), commit, 0o600))
		snapshot, err := readDirectory(t, directory)
		if errors.Is(err, scan.ErrInternal) {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		for _, file := range snapshot.Files {
			if !filepath.IsLocal(file.Path) || snapshot.FindFiles(file.Path)[0].Path != file.Path {
				t.Errorf("the file %q is outside the table or cannot be found", file.Path)
			}
		}
	})
}
