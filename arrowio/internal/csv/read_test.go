package csv

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/recordstream"
	"github.com/arrowfit/arrowfit/internal/testkit/testenv"
)

func sources(texts ...string) (all []Source) {
	for i, text := range texts {
		all = append(all, Source{fmt.Sprintf("part%d", i), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }})
	}
	return all
}

// readRecords adapts Table.Read to a record reader.
func readRecords(ctx context.Context, table *Table, part int, names []string) array.RecordReader {
	var fields []arrow.Field
	for _, name := range names {
		found, _ := table.Schema().FieldsByName(name)
		fields = append(fields, found[0])
	}
	schema := arrow.NewSchema(fields, nil)
	return recordstream.New(ctx, schema, 1, func(ctx context.Context, emit func(arrow.Record) error) error {
		return table.Read(ctx, part, names, func(batch scan.Batch) error {
			defer batch.Release()
			return emit(arrays.Record(schema, batch.Columns, batch.Rows))
		})
	})
}

// dump renders the needed columns as "name:type=a|b|_; ...", or the error.
func dump(table *Table, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	defer table.Close()
	names := table.needed(table.columns)
	values := make([][]string, len(names))
	for part := range table.parts {
		reader := readRecords(context.Background(), table, part, names)
		defer reader.Release()
		for reader.Next() {
			for i, column := range reader.Record().Columns() {
				for row := range column.Len() {
					values[i] = append(values[i], strings.Replace(strings.Clone(column.ValueStr(row)), array.NullValueStr, "_", 1))
				}
			}
		}
		if reader.Err() != nil {
			return "error: " + reader.Err().Error()
		}
	}
	for i, name := range names {
		field, _ := table.Schema().FieldsByName(name)
		names[i] = fmt.Sprintf("%s:%s=%s", name, field[0].Type, strings.Join(values[i], "|"))
	}
	return strings.Join(names, "; ")
}

func matches(got, want string) bool {
	if part, isError := strings.CutPrefix(want, "error: "); isError {
		return strings.HasPrefix(got, "error: ") && strings.Contains(got, part)
	}
	return got == want
}

// wantScan checks the result with rows kept in memory, spilled and parsed again, in chunks large and small.
func wantScan(t *testing.T, options Options, want string, texts ...string) {
	t.Helper()
	for _, options.Memory = range []int64{1 << 30, 1, 0} {
		for _, options.chunkBytes = range []int{0, 1, 23} {
			options.Threads = 3
			if got := dump(Scan(t.Context(), sources(texts...), options)); !matches(got, want) {
				t.Errorf("%.200q with memory %d and chunks of %d\n got %.400s\nwant %.400s", texts, options.Memory, options.chunkBytes, got, want)
				return
			}
		}
	}
}

func zipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return buffer.String()
}

func TestWaysToSaveOneTable(t *testing.T) {
	const plain = "x,n,city\n1.5,2,Oslo\n-0.25,1000,Rome\n"
	const want = "x:float64=1.5|-0.25; n:int64=2|1000; city:utf8=Oslo|Rome"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for _, text := range []string{
		plain, strings.TrimSpace(plain), "\ufeff" + plain, zipped(plain), zipped(plain[:14]) + zipped(plain[14:]), plain + "\x1a",
		"\xff\xfe" + strings.Join(strings.Split(with(",", "\t"), ""), "\x00") + "\x00",
		with("\n", "\r\n"), with("\n", "\r"), with("\n", "\r\r\n"), with("\n", "\n \n,,\n"), with("\n", ",\n"), with("o\n", "o,\n", "e\n", "e,\n"),
		with(",", ";"), with(",", "\t"), with(",", "|"), with(",", " , "), with(",", "\u00a0,\t"),
		with(",", ";", ".", ","), with(",", ";", ".", ",", "1000", "1.000"), with("1000", `"1,000"`), with("1000", "1 000"),
		with("1.5", `"1,5"`, "-0.25", `"-0,25"`), with("1.5", "15E-1", "-0.25", "−.25"), with("1.5", "$1.50", "-0.25", "($0.25)"),
		with("1.5", "150%", "-0.25", "0.25-"), with("1.5", "１.５"),
		"sep=:\r\n" + with(",", ":"), `"` + strings.TrimSuffix(with(",", `", "`, "\n", "\"\n\""), `"`),
		"Sales; by city\n\n" + plain, "Sales,,\n,,\n" + plain, "Made:,2024-01-31\nBy:,a tool\n" + plain, "Values,,Place\n" + plain,
		"# made by a tool, today, for you\n# second line\n" + plain, "Title, with a comma\n" + with(",", ";", ".", ","), with("city\n", "city\n-,-,\n"),
	} {
		wantScan(t, Options{}, want, text)
		wantScan(t, Options{Kinds: map[string]Kind{"city": AsTyped}}, want, text)
		firm := Options{Only: []string{"x", "n", "city"}, Kinds: map[string]Kind{"x": Number, "n": Number, "city": Text}}
		wantFirm := strings.Replace(want, "int64", "float64", 1)
		wantScan(t, firm, wantFirm, text)
		if got := dump(Stream(t.Context(), "pipe", iotest.OneByteReader(strings.NewReader(text)), firm)); got != wantFirm {
			t.Errorf("%q as a stream: %s", text, got)
		}
	}
}

func TestLayouts(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\"x\r\ny\",\"say \"\"hi\"\", ok\"\n":       "a:utf8=x\r\ny; b:utf8=say \"hi\", ok",
		"a,b\n5\" pipe,\"Big\" Joe\n":                    `a:utf8=5" pipe; b:utf8="Big" Joe`,
		`a,b` + "\n" + `"say \"hi\", ok","C:\d\"` + "\n": `a:utf8=say "hi", ok; b:utf8=C:\d\`,
		",a\n0,x\n1,y\n":                                 "unnamed_1:int64=0|1; a:utf8=x|y",
		"\"a\",\"b\"\n\"1\",5,6\n\"2\",7,8\n":            "unnamed_1:int64=1|2; a:int64=5|7; b:int64=6|8",
		"a,,c,\n1,2,3,4\n":                               "a:int64=1; unnamed_2:int64=2; c:int64=3; unnamed_4:int64=4",
		"0,1\n5.5,6\n":                                   "0:float64=5.5; 1:int64=6",
		"land,2019,2020\nx,1,2\n":                        "land:utf8=x; 2019:int64=1; 2020:int64=2",
		"#,a\n1,x\n2,y\n":                                "#:int64=1|2; a:utf8=x|y",
		"kg, net;cm, gross\n1,5;2,5\n":                   "kg, net:float64=1.5; cm, gross:float64=2.5",
		"a,b\nx;y,1\nz;w,2\n":                            "a:utf8=x;y|z;w; b:int64=1|2",
		"a\n1\n\n\"\"\n2\n":                              "a:int64=1|_|2",
		"a,b\n1,x|y\n2,x|z\n3\n4\n5,z|z\n6,y|y\n":        "error: line 4: the header has 2 columns",
		"a,b\n":                        "a:float64=; b:float64=",
		"a,b\nTotal,1\nx,2\nTotal,3\n": "a:utf8=Total|x|Total; b:int64=1|2|3",

		"":                                 "error: part0 is empty",
		"a,b\nx,1\ny,2\nTotal,3\n":         "error: line 4: the last row looks like a row of totals",
		"5.1,3.5,setosa\n4.9,3.0,setosa\n": "error: line 1: the first row holds data",
		"1,2,3\n4,5,6\n":                   "error: line 1: the first row holds data",
		"a,b\n1,2,3\n4,5,6\n":              "error: line 2: the header has 2 columns but this row has 3",
		"a,b\r\n\"x\r\n\",2\r\n3,4\r\n5":   "error: line 5: the header has 2 columns but this row has 1",
		"a,b,c\n1,x,\n2,Paris, FR,\n3,y,\n4,z,\n": "error: line 3: the header has 3 columns but this row has 4",
		"a,b\n1,2\n3,\"x\n4,y\n":                  "error: line 3: a quote opens a cell",
		"a,b\n1,\"x\n4,\"y\"\n":                   "error: line 2: a quote opens a cell",
		"a,b,a\n1,2,3\n":                          `error: two columns are named "a"`,
		"a,b\n1,x\n2,Z\xfcrich\n":                 `error: line 3: "Z\xfcrich" is not UTF-8`,
		"PK\x03\x04\x14\x00\x06\x00\x08\x00!":     "error: is a zip archive",
		zipped("a,b\n1,2\n")[:20]:                 "error: part0 is cut short",
	} {
		wantScan(t, Options{}, want, text)
	}
	named := Options{Kinds: map[string]Kind{"column_2": AsTyped}}
	wantScan(t, named, "column_1:float64=5.1|4.9; column_2:utf8=a|b", "5.1,a\n4.9,b\n")
	wantScan(t, named, "x:int64=1|2; column_2:utf8=a|b", "Made,2024-01-31\nBy,a tool\n\nx,column_2\n1,a\n2,b\n")

	table, err := Scan(t.Context(), sources(",a\n0,x\n"), Options{})
	if rows, known := table.Rows(); err != nil || rows != 1 || !known || table.Schema().Field(0).Metadata.FindKey(IndexKey) < 0 {
		t.Errorf("index column: %v", table.Schema())
	}
}

// column returns a table whose column v holds the cells, which are given between bars.
func column(separator, cells string) string {
	return "k" + separator + "v\nr" + separator + `"` + strings.ReplaceAll(cells, "|", "\"\nr"+separator+`"`) + "\"\n"
}

func sequence(n int, suffix string) string {
	cells := make([]string, n)
	for i := range cells {
		cells[i] = fmt.Sprint(i+1, suffix)
	}
	return strings.Join(cells, "|")
}

func TestColumnTypes(t *testing.T) {
	for _, c := range []struct {
		kind                   Kind
		separator, cells, want string
	}{
		{Infer, ",", "1|1|1.5", "float64=1|1|1.5"},
		{Infer, ",", "||7", "int64=_|_|7"},
		{Infer, ",", "||x", "utf8=_|_|x"},
		{Infer, ",", "1|na|NULL|#DIV/0!|?|NaN|-|007", "int64=1|_|_|_|_|_|_|7"},
		{Infer, ",", "-Inf|1e999|2", "float64=-Inf|+Inf|2"},
		{Infer, ",", "9223372036854775807|-9223372036854775808", "int64=9223372036854775807|-9223372036854775808"},
		{Infer, ",", "9223372036854775808|1", "float64=9.223372036854776e+18|1"},
		{Infer, ",", "01|NA|x|y", "utf8=01|NA|x|y"},
		{Infer, ",", "TRUE|false|NA", "bool=true|false|_"},
		{Infer, ",", "true|false|maybe", "utf8=true|false|maybe"},
		{Infer, ",", "1|2|oops|4", `error: part0, line 4, column "v": "oops" is not a number`},
		{Infer, ",", sequence(9, "") + strings.Repeat("|9+", 5), "utf8=" + sequence(9, "") + strings.Repeat("|9+", 5)},
		{Infer, ",", "1.5 kg|2 kg", "error: is a number with a unit"},
		{Infer, ",", "36 months|60 months", "utf8=36 months|60 months"},
		{Infer, ",", "1.234|5.678", "float64=1.234|5.678"},
		{Infer, "\t", "1.234|5.678", "float64=1.234|5.678"},
		{Infer, ";", "1.234|5", `error: line 2, column "v": "1.234" could have a decimal mark or`},
		{Infer, ";", "1.234|0.5", "float64=1.234|0.5"},
		{Infer, ";", "1.234|0,5|1,234|1.234.567,5 €", "float64=1234|0.5|1.234|1.2345675e+06"},
		{Infer, ";", "1 234,567|1'000", "float64=1234.567|1000"},
		{Infer, ",", "1,234|950|12,34,567", "int64=1234|950|1234567"},
		{Infer, ",", "1,234|5,678", "error: could have a decimal mark or"},
		{Infer, ";", "1.5|2,5", `error: line 3, column "v": "2,5" differs in its decimal mark from "1.5"`},
		{Infer, ",", "$5|€6", "error: differs in currency"},
		{Infer, ",", "2024-01-31|2024/2/3|31 Jan 2024|Sept 3, 2024|5-Mar-24|NaT", "date32=2024-01-31|2024-02-03|2024-01-31|2024-09-03|2024-03-05|_"},
		{Infer, ",", "01/02/1960|31.01.2024", "date32=1960-02-01|2024-01-31"},
		{Infer, ",", "1/2/24 1:05 PM|1/31/24", "timestamp[us]=2024-01-02 13:05:00Z|2024-01-31 00:00:00Z"},
		{Infer, ",", "2024-01-31T10:00:00.5+01:30|2024-01-31 10:00Z", "timestamp[us, tz=UTC]=2024-01-31 08:30:00.5Z|2024-01-31 10:00:00Z"},
		{Infer, ",", "01/02/2024|03/04/2024", "error: could start with the day or the month"},
		{Infer, ",", "24/01/31|24/02/15", "error: could start or end with its year"},
		{Infer, ",", "13/02/2024|02/13/2024", "error: differs in the order of day and month"},
		{Infer, ",", "2024-01-31|2024-02-30|2024-03-01", `error: "2024-02-30" is not a date`},

		{AsTyped, ",", "1||-2", "int64=1|_|-2"},
		{AsTyped, ",", "1|01", "utf8=1|01"},
		{AsTyped, ",", "1|+1|-0", "utf8=1|+1|-0"},
		{AsTyped, ",", "1|99999999999999999999", "utf8=1|99999999999999999999"},
		{AsTyped, ",", "1|2.0|NA", "float64=1|2|_"},
		{AsTyped, ",", "01.5|2.5", "utf8=01.5|2.5"},
		{AsTyped, ";", "1,5|2", "float64=1.5|2"},
		{AsTyped, ",", "1|2|None", "utf8=1|2|None"},
		{AsTyped, ",", sequence(100, "") + "|NA", "utf8=" + sequence(100, "") + "|NA"},
		{AsTyped, ",", sequence(101, "") + "|NA", "int64=" + sequence(101, "") + "|_"},
		{AsTyped, ",", "2|1,000", "utf8=2|1,000"},
		{AsTyped, ",", sequence(101, "") + "|450,000", "int64=" + sequence(101, "") + "|450000"},
		{AsTyped, ",", "1.5|2.5|other", "utf8=1.5|2.5|other"},
		{AsTyped, ",", sequence(30, ".5") + "|oops", `error: line 32, column "v": "oops"`},
		{AsTyped, ",", "True|FALSE", "bool=true|false"},
		{AsTyped, ",", " 2024-01-31 ", "utf8=2024-01-31"},

		{Text, ",", "1.50|NA|", "utf8=1.50|NA|_"},
		{Number, ",", "1|NA", "float64=1|_"},
		{Number, ",", "1|true", `error: line 3, column "v": "true" is not a number`},
		{Number, "\t", "1.234|2|3,5", "float64=1234|2|3.5"},
		{Number, ",", "1,234|2,345|3.5", "float64=1234|2345|3.5"},
		{Boolean, ",", "1|no|True|NA", "bool=true|false|true|_"},
		{Boolean, ",", "1|2", `error: "2" is not true or false`},
		{Time, ",", "01/02/2024|13/02/2024", "timestamp[us]=2024-02-01 00:00:00Z|2024-02-13 00:00:00Z"},
		{Time, ",", "45304", "error: is not a date or time"},
	} {
		if !strings.HasPrefix(c.want, "error") {
			c.want = "v:" + c.want
		}
		wantScan(t, Options{Kinds: map[string]Kind{"v": c.kind}, Only: []string{"v"}}, c.want, column(c.separator, c.cells))
	}
}

func TestParts(t *testing.T) {
	wantScan(t, Options{}, "a:float64=1|2.5|3.5; b:utf8=7|x|y", "", "a,b\n1,7\n", "b,a\n", "b,a\nx,2.5\n", "a;b\n3,5;y\n")
	wantScan(t, Options{}, `error: part1 has no column "b"`, "a,b\n1,2\n", "a\n3\n")
	wantScan(t, Options{}, `error: part1, line 2, column "a"`, "a\n1\n2\n", "a\nx\n")
	wantScan(t, Options{Only: []string{"a"}}, "a:int64=1|2|3", "a,b,b\n1,1.5,\xff\n2,oops,\n", "a\n3\n")
	dates := Options{Only: []string{"d"}, Kinds: map[string]Kind{"d": Time}}
	wantScan(t, dates, "d:timestamp[us]=2024-02-01 00:00:00Z|2024-02-13 00:00:00Z", "d\n01/02/2024\n", "d\n13/02/2024\n")
}

func TestEachPartIsParsedOnceOrFoundChanged(t *testing.T) {
	var opens atomic.Int64
	growing := []Source{{"file", func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("a\n" + strings.Repeat("1\n", int(opens.Add(1))))), nil
	}}}
	for memory, want := range map[int64]string{1 << 20: "a:int64=1", 1: "a:int64=1", 0: "error: the file changed"} {
		opens.Store(0)
		if got := dump(Scan(t.Context(), growing, Options{Memory: memory})); !matches(got, want) {
			t.Errorf("memory %d: %s", memory, got)
		}
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	wantScan(t, Options{}, "a:int64=1|2", "a\n1\n2\n")
}

func TestLateFractionInALargeFile(t *testing.T) {
	const rows = 300_000
	text := "a,b\n" + strings.Repeat("1,\n", rows) + "1.5,2\n"
	want := "a:float64=" + strings.Repeat("1|", rows) + "1.5; b:int64=" + strings.Repeat("_|", rows) + "2"
	if got := dump(Scan(t.Context(), sources(text), Options{Memory: 1 << 20, chunkBytes: 100_000})); got != want {
		t.Errorf("got %.100s", got)
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a,", MaxColumns) + "a\n":                                  "error: limit of 100000 columns",
		"a\n" + strings.Repeat("1\n", 200) + strings.Repeat("x", MaxRowBytes+100): "error: line 202: a row is longer than the limit",
	} {
		if got := dump(Scan(t.Context(), sources(text), Options{})); !matches(got, want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}

func TestStreamYieldsRowsAsTheyArrive(t *testing.T) {
	for last, want := range map[string]string{"oops\tz\n": `line 4, column "x": "oops"`, "1,5\tz\n": `"1.234" was misread`, "": "canceled"} {
		from, to := io.Pipe()
		defer to.Close()
		write := func(text string) { _, _ = io.WriteString(to, text) }
		go write("x\tid\n1.234\t01\n")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		table, err := Stream(t.Context(), "pipe", from, Options{Threads: 2, Kinds: map[string]Kind{"x": Number}})
		if err != nil {
			t.Fatal(err)
		}
		reader := readRecords(ctx, table, 0, table.columns)
		if !reader.Next() || reader.Record().Column(1).ValueStr(0) != "01" {
			t.Fatal("the first row did not come", err)
		}
		if write("2\t02\n"); !reader.Next() || reader.Record().Column(0).ValueStr(0) != "2" {
			t.Fatal("the second row did not come")
		}
		if write(last); last == "" {
			cancel()
		}
		if reader.Next() || !strings.Contains(fmt.Sprint(reader.Err()), want) {
			t.Errorf("got %v, want %s", reader.Err(), want)
		}
		reader.Release()
		if err := table.Read(ctx, 0, nil, nil); err == nil {
			t.Error("a stream was read twice")
		}
	}
}

func TestReadErrorIsNotAnEnd(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("a,b\n1,2\n"), iotest.ErrReader(errors.New("disk fault")))
	if got := dump(Stream(t.Context(), "pipe", broken, Options{})); !matches(got, "error: cannot read pipe: disk fault") {
		t.Error(got)
	}
}

func TestSharedFormats(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "formats"), "*.?sv*"))
	if len(paths) == 0 {
		t.Fatal("../shared/formats has no CSV file")
	}
	var first string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		got := dump(Scan(t.Context(), sources(string(content)), Options{}))
		if strings.HasPrefix(got, "unnamed_1") {
			_, got, _ = strings.Cut(got, "; ")
		}
		if first = cmp.Or(first, got); got != first || strings.Count(got, ":float64=") != 4 {
			t.Errorf("%s: %.200s", path, got)
		}
	}
}
