package arrowio

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

var (
	int64Type   = arrow.PrimitiveTypes.Int64
	float32Type = arrow.PrimitiveTypes.Float32
	float64Type = arrow.PrimitiveTypes.Float64
	stringType  = arrow.BinaryTypes.String
)

func TestPartsAreUnified(t *testing.T) {
	p, seconds := arrow.PrimitiveTypes, &arrow.TimestampType{Unit: arrow.Second}
	decimal := func(precision, scale int32) arrow.DataType { return arrays.Decimal(precision, scale) }
	for _, c := range []struct {
		a, b  column
		want  arrow.DataType
		cells []string
	}{
		{column{"x", p.Int8, `[-1]`}, column{"x", p.Int32, `[70000]`}, p.Int32, []string{"-1", "70000"}},
		{column{"x", p.Uint8, `[255]`}, column{"x", p.Int8, `[-1]`}, p.Int64, []string{"255", "-1"}},
		{column{"x", p.Int64, `[16777217, null]`}, column{"x", p.Float32, `[0.5]`}, p.Float64, []string{"1.6777217e+07", null, "0.5"}},
		{column{"x", arrow.FixedWidthTypes.Float16, `[-1.5]`}, column{"x", p.Float32, `[2]`}, p.Float32, []string{"-1.5", "2"}},
		{column{"x", arrow.BinaryTypes.LargeString, `["a"]`}, column{"x", arrays.CodedText, `["b", null]`}, stringType, []string{"a", "b", null}},
		{column{"x", arrays.CodedText, `["a", "b"]`}, column{"x", arrays.CodedText, `["b", "a"]`}, arrays.CodedText, []string{"a", "b", "b", "a"}},
		{column{"x", arrow.BinaryTypes.StringView, `["longer than twelve bytes"]`}, column{"x", arrow.Null, `[null]`}, stringType, []string{"longer than twelve bytes", null}},
		{column{"x", p.Float64, `[null]`}, column{"x", stringType, `["a"]`}, stringType, []string{null, "a"}},
		{column{"x", stringType, `[]`}, column{"x", p.Int8, `[1]`}, p.Int8, []string{"1"}},
		{column{"x", p.Int8, `[1]`}, column{"other", stringType, `[]`}, p.Int8, []string{"1"}},
		{column{"x", decimal(3, 1), `["-12.5"]`}, column{"x", decimal(3, 2), `["1.25"]`}, decimal(4, 2), []string{"-12.5", "1.25"}},
		{column{"x", seconds, `[1]`}, column{"x", &arrow.TimestampType{Unit: arrow.Microsecond}, `[5]`}, &arrow.TimestampType{Unit: arrow.Microsecond},
			[]string{"1970-01-01 00:00:01Z", "1970-01-01 00:00:00.000005Z"}},
		{column{"x", arrow.FixedSizeListOf(2, p.Int8), `[null, [1, 2]]`}, column{"x", arrow.LargeListOf(p.Float32), `[[0.5]]`}, arrow.ListOf(p.Float64), []string{null, "[1,2]", "[0.5]"}},
		{column{"x", arrow.FixedSizeListOf(2, p.Int8), `[null, [1, 2]]`}, column{"x", arrow.FixedSizeListOf(2, p.Int16), `[null]`}, arrow.FixedSizeListOf(2, p.Int16), []string{null, "[1,2]", null}},
	} {
		for _, extension := range []string{".parquet", ".arrow"} {
			t.Run(fmt.Sprint(c.a.dataType, "+", c.b.dataType, extension), func(t *testing.T) {
				folder := t.TempDir()
				save(t, filepath.Join(folder, "a"+extension), record(t, c.a))
				save(t, filepath.Join(folder, "b.parquet"), record(t, c.b))
				load(t, Options{}, folder).want(t, "x", c.want, c.cells...)
			})
		}
	}
}

func TestPartsThatDisagree(t *testing.T) {
	folder := t.TempDir()
	x := column{"x", int64Type, `[1]`}
	a := save(t, filepath.Join(folder, "a.parquet"), record(t, x, column{"y", int64Type, `[9007199254740993]`}))
	for name, c := range map[string]struct {
		columns []column
		words   []string
	}{
		"conflict": {[]column{{"y", stringType, `["a"]`}, x}, []string{`"y" is int64 in ` + a, "utf8 in", "conflict.arrow"}},
		"missing":  {[]column{x}, []string{`"y" is in ` + a, "missing.arrow"}},
		"extra":    {[]column{x, {"y", int64Type, `[1]`}, {"z", int64Type, `[1]`}}, []string{"not in " + a, "extra.arrow"}},
		"twice":    {[]column{x, {"y", int64Type, `[1]`}, {"y", int64Type, `[2]`}}, []string{"twice.arrow", `two columns named "y"`}},
		"inexact":  {[]column{x, {"y", float64Type, `[0.5]`}}, []string{a, `"y"`, "no exact form"}},
	} {
		b := save(t, filepath.Join(folder, name+".arrow"), record(t, c.columns...))
		_, err := tryLoad(Options{}, a, b)
		wantError(t, err, c.words...)
		load(t, Options{Only: []string{"x"}}, a, b).want(t, "x", int64Type, "1", "1")
	}
}

func TestFormatsMixAndAreToldByContent(t *testing.T) {
	folder := t.TempDir()
	for i, extension := range []string{".parquet", ".csv.gz", ".arrows", ".arrow"} {
		path := save(t, filepath.Join(folder, fmt.Sprint(i, extension)), record(t, column{"PAR1", int64Type, fmt.Sprint([]int{i})}, column{"b", stringType, `["x"]`}))
		must(t, os.Rename(path, filepath.Join(folder, fmt.Sprint(i, ".data"))))
	}
	must(t, os.WriteFile(filepath.Join(folder, "4"), []byte("PAR1,b\n4.5,y\n"), 0o600))
	got := load(t, Options{}, folder)
	got.want(t, "PAR1", float64Type, "0", "1", "2", "3", "4.5")
	got.want(t, "b", stringType, "x", "x", "x", "x", "y")

	for content, words := range map[string]string{"": "empty", "a,b\n1,2\n": "named as Parquet", "FEA1\x00\x00\x00\x00": "Feather"} {
		path := filepath.Join(folder, "bad.parquet")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := tryLoad(Options{}, folder)
		wantError(t, err, path, words)
	}
}

func TestPartitionFolders(t *testing.T) {
	root := filepath.Join(t.TempDir(), "above=1")
	for i, folder := range []string{
		"n=1/code=01/day=2024-01-31/rate=0.5/ok=true/version=1.1/name=a%2Fb c+d/x=9",
		"n=20/code=2/day=2024-02-01/rate=2/ok=False/version=1.10/name=" + nullPartition + "/x=9",
	} {
		save(t, filepath.Join(root, folder, []string{"part.parquet", "part.csv"}[i]), record(t, column{"x", int64Type, fmt.Sprint([]int{i})}))
	}
	got := load(t, Options{}, root)
	got.want(t, "x", int64Type, "0", "1")
	got.want(t, "n", int64Type, "1", "20")
	got.want(t, "code", stringType, "01", "2")
	got.want(t, "day", arrow.PrimitiveTypes.Date32, "2024-01-31", "2024-02-01")
	got.want(t, "rate", float64Type, "0.5", "2")
	got.want(t, "ok", arrow.FixedWidthTypes.Boolean, "true", "false")
	got.want(t, "version", stringType, "1.1", "1.10")
	got.want(t, "name", stringType, "a/b c+d", null)
	if got.schema.HasField("above") {
		t.Error("a folder in the given path became a column")
	}

	got = load(t, Options{Kinds: map[string]Kind{"n": Text, "code": Number, "day": Time}, Only: []string{"n", "code", "day"}}, root)
	got.want(t, "n", stringType, "1", "20")
	got.want(t, "code", float64Type, "1", "2")
	got.want(t, "day", &arrow.TimestampType{Unit: arrow.Microsecond}, "2024-01-31 00:00:00Z", "2024-02-01 00:00:00Z")
	_, err := tryLoad(Options{Kinds: map[string]Kind{"name": Number}}, root)
	wantError(t, err, "part.parquet", `"name"`, "a/b")

	save(t, filepath.Join(root, "stray.parquet"), record(t, column{"x", int64Type, `[2]`}))
	_, err = tryLoad(Options{}, root)
	wantError(t, err, "stray.parquet", "part.parquet")
}

func TestChoosingColumns(t *testing.T) {
	for _, extension := range outputs {
		path := save(t, filepath.Join(t.TempDir(), "t"+extension), record(t, column{"a", int64Type, `[1, 2]`}, column{"b", int64Type, `[3, 4]`}))
		if got := load(t, Options{Only: []string{}}, path); got.rows != 2 || got.schema.NumFields() != 0 {
			t.Errorf("%s gave %d rows of %s for no columns", extension, got.rows, got.schema)
		}
		got := load(t, Options{Only: []string{"b", "a", "b"}}, path)
		if got.schema.Field(0).Name != "b" || !slices.Equal(got.cells["b"], []string{"3", "4", "3", "4"}) {
			t.Errorf("%s gave %v", extension, got.cells)
		}
		_, err := tryLoad(Options{Only: []string{"c"}}, path)
		wantError(t, err, path, `"c"`)
	}
}

func TestAnUnreadableColumnLeavesTheOthers(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "t.arrow"), record(t,
		column{"runs", arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, stringType), `["a", "a"]`}, column{"x", int64Type, `[1, 2]`}))
	_, err := tryLoad(Options{}, path)
	wantError(t, err, path, `"runs"`, "not supported")
	load(t, Options{Only: []string{"x"}}, path).want(t, "x", int64Type, "1", "2")
}

func TestManySmallFilesComeInOrder(t *testing.T) {
	folder := t.TempDir()
	var want []string
	for i := range 200 {
		save(t, filepath.Join(folder, fmt.Sprintf("%03d%s", i, outputs[i%2])), record(t, column{"x", int64Type, fmt.Sprint([]int{i})}))
		want = append(want, fmt.Sprint(i))
	}
	load(t, Options{Threads: 7}, folder).want(t, "x", int64Type, want...)

	ctx, cancel := context.WithCancel(context.Background())
	d, err := Open(ctx, []string{folder}, Options{})
	must(t, err)
	defer d.Close()
	r, err := d.Read(ctx, nil)
	must(t, err)
	defer r.Release()
	cancel()
	for r.Next() {
	}
	wantError(t, r.Err(), "canceled")
}

func TestNamesMatchInAnyLetterCaseUnlessThatIsAmbiguous(t *testing.T) {
	for _, extension := range []string{".parquet", ".arrow", ".csv"} {
		path := save(t, filepath.Join(t.TempDir(), "a"+extension), record(t,
			column{"GRÖSSE", int64Type, `[1]`}, column{"AB", int64Type, `[2]`}, column{"ab", int64Type, `[3]`}, column{"XY", int64Type, `[4]`}))
		schema, err := each(Options{Kinds: map[string]Kind{"Grösse": Infer, "Ab": Infer, "xy": Infer, "Xy": Infer}}, []string{path}, func(arrow.Record) error { return nil })
		must(t, err)
		for i, want := range []string{"Grösse", "AB", "ab", "XY"} {
			if got := schema.Field(i).Name; got != want {
				t.Errorf("%s: column %q, want %q", extension, got, want)
			}
		}
		load(t, Options{Kinds: map[string]Kind{"grösse": Infer}}, path).want(t, "grösse", int64Type, "1")
	}
}
