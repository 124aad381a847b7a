package csv

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// written returns the CSV of one column, given as JSON, without its first value, so that offsets matter.
func written(t *testing.T, name string, dataType arrow.DataType, values string, options WriteOptions) (string, int64) {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values), array.WithUseNumber())
	if err != nil {
		t.Fatal(dataType, err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: dataType, Nullable: true}}, nil)
	var text strings.Builder
	writer := NewWriter(&text, schema, options)
	if err := writer.Write(array.NewRecord(schema, []arrow.Array{column}, -1).NewSlice(1, int64(column.Len()))); err != nil || writer.Flush() != nil {
		t.Fatal(err)
	}
	return text.String(), writer.Escaped()
}

func TestWriterTypes(t *testing.T) {
	types, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	point := arrow.StructOf(arrow.Field{Name: "x", Type: types.Float64}, arrow.Field{Name: "s", Type: textType})
	for _, c := range []struct {
		dataType     arrow.DataType
		values, want string
	}{
		{arrow.Null, `[null, null]`, `""`},
		{types.Int8, `[0, -5, null]`, `-5|""`},
		{types.Uint64, `[0, "18446744073709551615"]`, `18446744073709551615`},
		{types.Float64, `[0, 1, 0.1, -1e300, 1e-7, "NaN", "-Inf"]`, `1.0|0.1|-1e+300|1e-07|NaN|-inf`},
		{types.Float32, `[0, 0.1]`, `0.1`},
		{fixed.Float16, `[0, -1.5]`, `-1.5`},
		{fixed.Boolean, `[false, true]`, `true`},
		{&arrow.Decimal128Type{Precision: 30, Scale: 2}, `["0", "-0.05", "1234567890123456789012.25"]`, `-0.05|1234567890123456789012.25`},
		{fixed.Date32, `["2000-01-01", "2024-01-31"]`, `2024-01-31`},
		{fixed.Timestamp_ms, `[0, "2024-01-31T10:00:00.5Z"]`, `2024-01-31 10:00:00.5Z`},
		{timeType, `[0, "2024-01-31T10:00:00"]`, `2024-01-31 10:00:00`},
		{fixed.Time32s, `[0, "10:11:12"]`, `10:11:12`},
		{fixed.Duration_ms, `[0, 1500]`, `1500ms`},
		{arrow.BinaryTypes.Binary, `["", "AAE="]`, `AAE=`},
		{arrow.BinaryTypes.StringView, `["", "a;b", " x", "say \"hi\""]`, `"a;b"|" x"|"say ""hi"""`},
		{&arrow.DictionaryType{IndexType: types.Uint8, ValueType: textType}, `["a", "b", null, "a"]`, `b|""|a`},
		{arrow.RunEndEncodedOf(types.Int32, types.Int64), `[1, 1, 2, null]`, `1|2|""`},
		{arrow.FixedSizeListOf(2, types.Int64), `[[0, 0], [1, null]]`, `"[1,null]"`},
		{arrow.ListOf(point), `[[{"x": 0, "s": ""}], [{"x": "NaN", "s": "a"}], []]`, `"[{""x"":""NaN"",""s"":""a""}]"|[]`},
		{arrow.MapOf(textType, types.Int64), `[[], [{"key": "a", "value": 1}]]`, `"[{""key"":""a"",""value"":1}]"`},
		{arrow.DenseUnionOf(point.Fields(), []arrow.UnionTypeCode{0, 1}), `[[0, 1], [1, "a"], [0, 2.5]]`, `a|2.5`},
		{arrow.SparseUnionOf(point.Fields(), []arrow.UnionTypeCode{0, 1}), `[[0, 1], [1, "a"], [0, 2.5]]`, `a|2.5`},
	} {
		if got, _ := written(t, "v", c.dataType, c.values, WriteOptions{}); got != "v\n"+strings.ReplaceAll(c.want, "|", "\n")+"\n" {
			t.Errorf("%s: got %q, want %s", c.dataType, got, c.want)
		}
	}
}

func TestFormulasStayText(t *testing.T) {
	const values = `["", "=1+1", "@x", "-2+3", " =A1", "+a,b", "-", "+", "-1.5e3", "+7", "a=b"]`
	got, escaped := written(t, "=h", textType, values, WriteOptions{})
	if want := "'=h\n'=1+1\n'@x\n'-2+3\n\"' =A1\"\n\"'+a,b\"\n-\n+\n-1.5e3\n+7\na=b\n"; got != want || escaped != 6 {
		t.Errorf("got %q with %d escaped", got, escaped)
	}
	if got, escaped = written(t, "=h", textType, values, WriteOptions{Raw: true}); strings.Contains(got, "'") || escaped != 0 {
		t.Errorf("raw: got %q with %d escaped", got, escaped)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	const text = "x,s,b\n0.30000000000000004,\"a\n\"\"b\",true\n,,\"\"\n5e-324,c;d,false\n"
	table, err := Scan(t.Context(), sources(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	reader := readRecords(t.Context(), table, 0, table.columns)
	defer reader.Release()
	var out strings.Builder
	writer := NewWriter(&out, table.Schema(), WriteOptions{Separator: '\t'})
	for reader.Next() {
		_ = writer.Write(reader.Record())
	}
	if err := writer.Flush(); err != nil {
		t.Fatal(err)
	}
	wantScan(t, Options{}, "x:float64=0.30000000000000004|_|5e-324; s:utf8=a\n\"b|_|c;d; b:bool=true|_|false", out.String())
}
