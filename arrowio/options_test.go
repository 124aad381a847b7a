package arrowio

import (
	"archive/zip"
	"bytes"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/zstd"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

// newZip returns an archive of the given pairs of name and content.
func newZip(t testing.TB, members ...string) []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for i := 0; i < len(members); i += 2 {
		member, err := archive.Create(members[i])
		must(t, err)
		_, err = member.Write([]byte(members[i+1]))
		must(t, err)
	}
	must(t, archive.Close())
	return content.Bytes()
}

func compressZstd(t *testing.T, content string) []byte {
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	return encoder.EncodeAll([]byte(content), nil)
}

// forEachSource calls check with content as a file, as a spooled pipe and as a live pipe.
func forEachSource(t *testing.T, content []byte, options Options, check func(table, error)) {
	t.Helper()
	check(tryLoad(options, writeFile(t, "input", content)))
	for _, options.Stream = range []bool{false, true} {
		options.Stdin = bytes.NewReader(content)
		check(tryLoad(options, "-"))
	}
}

func TestRead_CompressedText(t *testing.T) {
	const csvText = "x,city\n1,Oslo\n"
	for name, content := range map[string][]byte{
		"zstd":            compressZstd(t, csvText),
		"zstd JSON Lines": compressZstd(t, `{"x":1,"city":"Oslo"}`),
		"bzip2":           readFile(t, "testdata/table.csv.bz2"),
		"zip":             newZip(t, "data/", "", "data/table.csv", csvText, "__MACOSX/data/._table.csv", "\x00"),
	} {
		t.Run(name, func(t *testing.T) {
			forEachSource(t, content, Options{}, func(actual table, err error) {
				must(t, err)
				actual.want(t, "city", stringType, "Oslo")
			})
			forEachSource(t, content[:len(content)-5], Options{}, func(_ table, err error) { wantError(t, err, "input") })
		})
	}
	load(t, Options{}, writeFile(t, "input", []byte("BZh9,ORC\n1,2\n"))).want(t, "BZh9", int64Type, "1")
	load(t, Options{}, writeFile(t, "input", []byte("ORC,b\n1,2\n"))).want(t, "ORC", int64Type, "1")
}

func TestRead_NamesUnsupportedFormats(t *testing.T) {
	padding := strings.Repeat("\x00", 600)
	for expected, content := range map[string][]byte{
		"xz":                     []byte("\xfd7zXZ\x00" + padding),
		"Excel workbook (.xls)":  []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + padding),
		"Excel workbook, which":  newZip(t, "[Content_Types].xml", "", "xl/workbook.xml", ""),
		"HDF5":                   []byte("\x89HDF\r\n\x1a\n" + padding),
		"MATLAB":                 []byte("MATLAB 5.0 MAT-file" + strings.Repeat(" ", 100) + padding),
		"ORC":                    []byte("ORC\x0a\x06\x12\x04\x08\x02" + padding),
		"Avro":                   []byte("Obj\x01\x04" + padding),
		"tar archive":            compressZstd(t, "table.csv"+padding[:248]+"ustar"+padding),
		"Parquet file inside":    compressZstd(t, "PAR1\x15\x00"+padding),
		"zip archive of 2 files": newZip(t, "train.csv", "x\n1\n", "test.csv", "x\n2\n"),
	} {
		forEachSource(t, content, Options{}, func(_ table, err error) { wantError(t, err, "input", expected) })
	}
	_, err := tryLoad(Options{}, writeFile(t, "table.parquet", []byte("ORC\x00")))
	wantError(t, err, "table.parquet is an ORC file")
}

func TestOptions_Encoding(t *testing.T) {
	content := []byte("\xe1rea,city\n1,K\xf6ln \x80\n")
	forEachSource(t, content, Options{Encoding: "windows-1252"}, func(actual table, err error) {
		must(t, err)
		actual.want(t, "city", stringType, "Köln €")
	})
	for _, options := range []Options{{}, {Encoding: "UTF-8"}, {Only: []string{"área"}}, {Only: []string{"city"}}} {
		forEachSource(t, content, options, func(_ table, err error) { wantError(t, err, "not UTF-8", "ncoding") })
	}
	withMark := writeFile(t, "input", []byte("\ufeffcity\nKöln\n"))
	load(t, Options{Encoding: "latin1"}, withMark).want(t, "city", stringType, "Köln")
	utf16 := writeFile(t, "input", []byte("a\x00b\x00\n\x00c\x00\n\x00"))
	load(t, Options{Encoding: "utf-16le"}, utf16).want(t, "ab", stringType, "c")
	_, err := tryLoad(Options{}, utf16)
	wantError(t, err, "utf-16le")
	_, err = tryLoad(Options{Encoding: "unknown-charset"}, withMark)
	wantError(t, err, "unknown-charset", "windows-1252")
}

func TestOptions_NAValuesInEveryFormat(t *testing.T) {
	options := Options{NAValues: []string{"pending", "-99.9", "-1"}}
	batch := record(t,
		column{"text", stringType, `["a", "pending", "Pending"]`},
		column{"category", arrays.CodedText, `["pending", null, "b"]`},
		column{"float", float32Type, `[-99.9, 0.5, -1]`},
		column{"decimal", &arrow.Decimal128Type{Precision: 5, Scale: 2}, `["-99.90", "2.25", null]`},
		column{"integer", int64Type, `[-1, -99, 1]`})
	expected := map[string]string{
		"text": "a (null) Pending", "category": "(null) (null) b", "float": "(null) 0.5 (null)",
		"decimal": "(null) 2.25 (null)", "integer": "(null) -99 1",
	}
	for _, extension := range outputs {
		for name, cells := range load(t, options, save(t, filepath.Join(t.TempDir(), "input"+extension), batch)).cells {
			if actual := strings.Join(cells, " "); actual != expected[name] {
				t.Errorf("%s: column %s = %s, expected %s", extension, name, actual, expected[name])
			}
		}
	}
	for _, text := range []string{"x\n1.5\npending\n2\n", `{"x":1.5}` + "\n" + `{"x":"pending"}` + "\n" + `{"x":2}`} {
		path := writeFile(t, "input", []byte(text))
		load(t, options, path).want(t, "x", float64Type, "1.5", null, "2")
		_, err := tryLoad(Options{}, path)
		wantError(t, err, `alues "pending"`)
	}
}

func TestOptions_AllowMissingEOS(t *testing.T) {
	_, content := smallFile(t, ".arrows")
	unterminated := content[:len(content)-8]
	forEachSource(t, unterminated, Options{}, func(_ table, err error) { wantError(t, err, "no end marker", "llow") })
	forEachSource(t, unterminated, Options{AllowMissingEOS: true}, func(actual table, err error) {
		must(t, err)
		actual.want(t, "x", int64Type, "1", null, "3", "1", null, "3")
	})
	for _, size := range []int{len(content) - 6, len(content) - 4, len(content) - 16} {
		forEachSource(t, content[:size], Options{AllowMissingEOS: true}, func(_ table, err error) { wantError(t, err, "cut short") })
	}
}

func TestOptions_IgnoreDuplicateColumn(t *testing.T) {
	batch := record(t, column{"City", int64Type, `[1]`}, column{"x", int64Type, `[2]`}, column{"City", stringType, `["a"]`})
	for _, extension := range outputs {
		path := save(t, filepath.Join(t.TempDir(), "input"+extension), batch)
		_, err := Open(t.Context(), []string{path}, Options{})
		wantError(t, err, "two columns", "City")
		dataset, err := Open(t.Context(), []string{path}, Options{Ignore: []string{"City"}})
		must(t, err)
		if dataset.Schema().NumFields() != 2 {
			t.Errorf("%s: schema = %s, expected City and x", extension, dataset.Schema())
		}
		must(t, dataset.Close())
	}
}

func TestRead_NamesInAnotherUnicodeForm(t *testing.T) {
	const composed, decomposed = "\u00e1rea", "a\u0301rea"
	for _, extension := range outputs {
		first := save(t, filepath.Join(t.TempDir(), "input"+extension), record(t, column{decomposed, int64Type, `[1]`}))
		second := save(t, filepath.Join(t.TempDir(), "input"+extension), record(t, column{composed, int64Type, `[2]`}))
		load(t, Options{}, first, second).want(t, composed, int64Type, "1", "2")
		for _, name := range []string{composed, decomposed, strings.ToUpper(decomposed)} {
			load(t, Options{Only: []string{name}}, first, second).want(t, name, int64Type, "1", "2")
		}
	}
}

func TestRead_CSVWithoutHeader(t *testing.T) {
	options := Options{Only: []string{"column_1"}, Kinds: map[string]Kind{"column_1": Text}}
	for text, expected := range map[string]string{
		"red,small,yes\nblue,large,no\n":         "red blue",
		"0,1,2\n5,6,7\n":                         "0 5",
		"2019,2020\n2021,2022\n":                 "2019 2021",
		"a,,\nb,x,y\nc,1,2\nd,3,4\n":             "a b c d",
		"a,n/a,low\nb,1.5,high\nc,2.5,low\n":     "a b c",
		"#1,x\n#2,y\nc,1\nd,2\n":                 "#1 #2 c d",
		"a;a\nb;b\n":                             "a b",
		"only\nwords\n":                          "only words",
		"Exported today\n\nred,1\nblue,2\nx,3\n": "red blue x",
		"column_1,column_2\nred,small\n":         "red",
	} {
		forEachSource(t, []byte(text), options, func(actual table, err error) {
			must(t, err)
			actual.want(t, "column_1", stringType, strings.Fields(expected)...)
		})
	}
}

func TestOptions_OnTimeZoneChange(t *testing.T) {
	localType := &arrow.TimestampType{Unit: arrow.Microsecond}
	utcType := arrow.FixedWidthTypes.Timestamp_us
	batch := record(t, column{"lost", localType, `[1]`}, column{"gained", utcType, `[1]`}, column{"kept", utcType, `[1]`})
	for _, extension := range outputs {
		changes := map[string]string{}
		options := Options{
			Kinds:            map[string]Kind{"lost": Time, "gained": Time, "kept": Time},
			TimeZones:        map[string]string{"lost": "Asia/Tokyo", "gained": "", "kept": "Asia/Tokyo"},
			OnTimeZoneChange: func(column, expectedZone string) { changes[column] = expectedZone },
		}
		load(t, options, save(t, filepath.Join(t.TempDir(), "input"+extension), batch))
		if expected := map[string]string{"lost": "Asia/Tokyo", "gained": ""}; !maps.Equal(changes, expected) {
			t.Errorf("%s: changes = %v, expected %v", extension, changes, expected)
		}
	}
}
