package arrowio

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"uuid"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

func writeFile(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// writeWithParquetGo writes rows with parquet-go's own Writer, which arrowio does not use.
func writeWithParquetGo[T any](t *testing.T, rows []T, options ...parquetgo.WriterOption) string {
	path := filepath.Join(t.TempDir(), "input.parquet")
	must(t, parquetgo.WriteFile(path, rows, options...))
	return path
}

func readLastSchemaElement(t *testing.T, path string) parquetformat.SchemaElement {
	content := readFile(t, path)
	file, err := parquetgo.OpenFile(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	return file.Metadata().Schema[len(file.Metadata().Schema)-1]
}

func TestUUID_IsTextInMemoryAndUUIDInOutput(t *testing.T) {
	const text = "00112233-4455-6677-8899-aabbccddeeff"
	type row struct {
		Key *[16]byte `parquet:"key,uuid"`
	}
	path := writeWithParquetGo(t, []row{{new([16]byte(uuid.MustParse(text)))}, {}})
	for _, extension := range []string{".arrow", ".parquet"} {
		output := filepath.Join(t.TempDir(), "output"+extension)
		copyFile(t, path, output, Options{})
		load(t, Options{}, output).want(t, "key", arrays.UUIDStorage, text, null)
		path = output
	}
	if _, ok := readLastSchemaElement(t, path).LogicalType.Value.(*parquetformat.UUIDType); !ok {
		t.Errorf("logical type = %v, expected UUID", readLastSchemaElement(t, path).LogicalType)
	}
	csvPath := filepath.Join(t.TempDir(), "output.csv")
	copyFile(t, path, csvPath, Options{})
	if actual, expected := string(readFile(t, csvPath)), "key\n"+text+"\n\"\"\n"; actual != expected {
		t.Errorf("CSV = %q, expected %q", actual, expected)
	}
	other := writeFile(t, "other.csv", []byte("key\nnot a UUID\n"))
	load(t, Options{}, path, other).want(t, "key", stringType, text, null, "not a UUID")
}

func TestInt96_BesideOtherTimestamps(t *testing.T) {
	type row struct {
		Time deprecated.Int96 `parquet:"time"`
	}
	rows := []row{{deprecated.Int96{1e9, 0, 2440589}}}
	spark := writeWithParquetGo(t, rows, parquetgo.KeyValueMetadata("org.apache.spark.version", "4.0.0"))
	unknown := writeWithParquetGo(t, rows)
	utcType := arrow.FixedWidthTypes.Timestamp_us
	utc := save(t, filepath.Join(t.TempDir(), "utc.parquet"), record(t, column{"time", utcType, `[0]`}))
	local := save(t, filepath.Join(t.TempDir(), "local.parquet"), record(t, column{"time", &arrow.TimestampType{Unit: arrow.Microsecond}, `[0]`}))
	const int96Text, epochText = "1970-01-02 00:00:01Z", "1970-01-01 00:00:00Z"

	load(t, Options{}, spark, utc).want(t, "time", utcType, int96Text, epochText)
	load(t, Options{}, unknown, utc).want(t, "time", arrow.FixedWidthTypes.Timestamp_ns, int96Text, epochText)
	load(t, Options{}, utc, unknown).want(t, "time", arrow.FixedWidthTypes.Timestamp_ns, epochText, int96Text)
	load(t, Options{}, unknown, local).want(t, "time", &arrow.TimestampType{Unit: arrow.Nanosecond}, int96Text, epochText)
	_, err := tryLoad(Options{}, spark, local)
	wantError(t, err, spark, local, `"time"`)

	output := filepath.Join(t.TempDir(), "output.parquet")
	copyFile(t, spark, output, Options{})
	if logical := readLastSchemaElement(t, output).LogicalType.Value.(*parquetformat.TimestampType); !logical.IsAdjustedToUTC {
		t.Errorf("logical type = %v, expected isAdjustedToUTC", logical)
	}
}

func TestWriteParquet_LocalTimestampHasConvertedType(t *testing.T) {
	batch := record(t, column{"time", &arrow.TimestampType{Unit: arrow.Microsecond}, `[0]`})
	element := readLastSchemaElement(t, save(t, filepath.Join(t.TempDir(), "output.parquet"), batch))
	if element.ConvertedType.V != deprecated.TimestampMicros || element.LogicalType.Value.(*parquetformat.TimestampType).IsAdjustedToUTC {
		t.Errorf("schema element = %+v, expected a local timestamp with TIMESTAMP_MICROS", element)
	}
}

func TestReadParquet_UnknownLogicalTypeUsesConvertedType(t *testing.T) {
	type row struct {
		Values []int64 `parquet:"values,list"`
	}
	content := readFile(t, writeWithParquetGo(t, []row{{[]int64{1, 2}}}))
	// Converted type 3 (LIST), then the logical type with member 3, which becomes the unassigned member 9.
	patched := bytes.Replace(content, []byte("\x15\x06\x4c\x3c\x00\x00"), []byte("\x15\x06\x4c\x9c\x00\x00"), 1)
	if bytes.Equal(patched, content) {
		t.Fatal("the footer has no LIST annotation to replace")
	}
	load(t, Options{}, writeFile(t, "patched.parquet", patched)).want(t, "values", arrow.ListOf(int64Type), "[1,2]")
}

// parquet-go's File and Writer stop at 65,535 columns.
func TestParquet_MaxColumns(t *testing.T) {
	t.Parallel()
	values := record(t, column{"x", int64Type, `[1, null, 3]`}).Column(0)
	fields := make([]arrow.Field, scan.MaxColumns)
	for i := range fields {
		fields[i] = arrays.Field(strconv.Itoa(i), int64Type)
	}
	batch := array.NewRecord(arrow.NewSchema(fields, nil), slices.Repeat([]arrow.Array{values}, len(fields)), 3)
	actual := load(t, Options{}, save(t, filepath.Join(t.TempDir(), "wide.parquet"), batch))
	actual.want(t, "0", int64Type, "1", null, "3")
	actual.want(t, "99999", int64Type, "1", null, "3")
}

func TestReadParquet_DeepThriftNestingIsDamage(t *testing.T) {
	const footerSize = 32 << 20
	content := slices.Concat([]byte("PAR1"), bytes.Repeat([]byte{0xCC}, footerSize))
	content = append(binary.LittleEndian.AppendUint32(content, footerSize), "PAR1"...)
	_, err := new(Dataset).openDecoder(&part{format: formatParquet}, &remote{Reader: bytes.NewReader(content)})
	wantError(t, err, "damaged", "footer")
}

func TestReadParquet_HugePageSizeIsDamage(t *testing.T) {
	_, content := smallFile(t, ".parquet")
	// The first page header starts with its type and its uncompressed size, which becomes 2^31-1.
	copy(content[4:], "\x15\x00\x15\xfe\xff\xff\xff\x0f\x15\x02\x00")
	path := writeFile(t, "damaged.parquet", content)
	_, err := tryLoad(Options{}, path)
	wantError(t, err, path, `"x"`, "uncompressed size is invalid")
}
