package arrowio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	arrowipc "github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// tall returns columns that span many pages, with text that outgrows its dictionary.
func tall(rows int) arrow.Record {
	schema := arrow.NewSchema([]arrow.Field{
		arrays.Field("full", float64Type), arrays.Field("gaps", arrow.PrimitiveTypes.Int16),
		arrays.Field("flag", arrow.FixedWidthTypes.Boolean), arrays.Field("text", stringType), arrays.Field("list", arrow.ListOf(int64Type)),
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range rows {
		b.Field(0).(*array.Float64Builder).Append(float64(i) / 7)
		b.Field(1).(*array.Int16Builder).AppendValues([]int16{int16(i)}, []bool{i%5 != 0 || i > rows/2})
		b.Field(2).(*array.BooleanBuilder).AppendValues([]bool{i%3 == 0}, []bool{i%7 != 0})
		b.Field(3).(*array.StringBuilder).AppendValues([]string{"value " + strconv.Itoa(i/2*(i%2))}, []bool{i%11 != 0})
		list := b.Field(4).(*array.ListBuilder)
		if list.Append(i%13 != 0); i%13 != 0 {
			list.ValueBuilder().(*array.Int64Builder).AppendValues([]int64{int64(i), 1, 2}[:i%4], nil)
		}
	}
	return b.NewRecord()
}

// remote is a file in memory that counts what is read from it.
type remote struct {
	*bytes.Reader
	far          bool
	reads, bytes atomic.Int64
}

func (r *remote) Remote() bool { return r.far }

func (r *remote) ReadAt(b []byte, offset int64) (int, error) {
	r.reads.Add(1)
	r.bytes.Add(int64(len(b)))
	return r.Reader.ReadAt(b, offset)
}

// decodesTo checks some columns of a file. It keeps every batch until the end, so
// that memory recycled too soon would show.
func decodesTo(t *testing.T, want arrow.Record, f format, from scan.Source, columns []int, budget scan.Budget) {
	t.Helper()
	d, err := new(Dataset).openDecoder(&part{format: f}, from)
	must(t, err)
	var batches []scan.Batch
	must(t, d.read(context.Background(), from, columns, budget, func(batch scan.Batch) error {
		batches = append(batches, batch)
		return nil
	}))
	var start int64
	for _, batch := range batches {
		for i, data := range batch.Columns {
			plain, err := arrays.Cast(data, want.Column(columns[i]).DataType())
			must(t, err)
			if !array.SliceEqual(array.MakeFromData(plain), 0, int64(batch.Rows), want.Column(columns[i]), start, start+int64(batch.Rows)) {
				t.Fatalf("%s differs in the batch at row %d, with %+v", want.ColumnName(columns[i]), start, budget)
			}
		}
		start += int64(batch.Rows)
		batch.Release()
	}
	if start != want.NumRows() || len(batches) < 2 {
		t.Fatalf("got %d rows in %d batches", start, len(batches))
	}
}

func TestLargeFilesUnderAnyBudget(t *testing.T) {
	want, folder := tall(150_000), t.TempDir()
	files := map[string][]byte{}
	plain := save(t, filepath.Join(folder, "plain.parquet"), want)
	copyFile(t, plain, filepath.Join(folder, "coded.parquet"), Options{})
	for _, name := range []string{"plain.parquet", "coded.parquet"} {
		var err error
		files[name], err = os.ReadFile(filepath.Join(folder, name))
		must(t, err)
	}
	for name, codec := range map[string]arrowipc.Option{"none": arrowipc.WithSchema(want.Schema()), "lz4": arrowipc.WithLZ4(), "zstd": arrowipc.WithZstd()} {
		var out bytes.Buffer
		w := arrowipc.NewWriter(&out, arrowipc.WithSchema(want.Schema()), codec)
		must(t, errors.Join(w.Write(want), w.Close()))
		files[name+".arrows"] = out.Bytes()
	}
	for name, content := range files {
		t.Run(name, func(t *testing.T) {
			f, all := formatNamed(name), []int{0, 1, 2, 3, 4}
			// The small budget sends pages, fetched ranges and buffers through temporary files.
			decodesTo(t, want, f, &remote{Reader: bytes.NewReader(content)}, all, scan.Budget{Threads: 8, Memory: 1 << 30})
			decodesTo(t, want, f, &remote{Reader: bytes.NewReader(content), far: true}, all, scan.Budget{Threads: 2, Memory: 1 << 20})
			one := &remote{Reader: bytes.NewReader(content), far: true}
			decodesTo(t, want, f, one, []int{0}, scan.Budget{Threads: 3, Memory: 1 << 25})
			if f == formatParquet && (one.reads.Load() > 2 || one.bytes.Load() > int64(len(content))/2) {
				t.Errorf("one column took %d reads of %d bytes, of %d", one.reads.Load(), one.bytes.Load(), len(content))
			}
		})
	}
}

// BenchmarkRead reads the files that the glob in ARROWFIT_BENCH_FILES matches, or else one of its own.
func BenchmarkRead(b *testing.B) {
	files, _ := filepath.Glob(os.Getenv("ARROWFIT_BENCH_FILES"))
	if files == nil {
		files = []string{save(b, filepath.Join(b.TempDir(), "tall.parquet"), tall(1<<20))}
	}
	for _, file := range files {
		b.Run(filepath.Base(file), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := each(Options{}, []string{file}, func(arrow.Record) error { return nil })
				must(b, err)
			}
		})
	}
}

func BenchmarkWritePredictions(b *testing.B) {
	const rows, batches = 1 << 15, 64
	labels := array.NewDictionaryBuilder(memory.DefaultAllocator, arrays.CodedText).(*array.BinaryDictionaryBuilder)
	scores := array.NewFloat32Builder(memory.DefaultAllocator)
	for i := range rows {
		must(b, labels.AppendString(fmt.Sprint("class ", i*i%7)))
		scores.Append(float32(i) / rows)
	}
	schema := arrow.NewSchema([]arrow.Field{PlainText("prediction"), arrays.Field("probability", float32Type)}, nil)
	r := array.NewRecord(schema, []arrow.Array{labels.NewArray(), scores.NewArray()}, rows)
	for _, extension := range []string{".parquet", ".arrow"} {
		b.Run(extension, func(b *testing.B) {
			b.ReportAllocs()
			path := filepath.Join(b.TempDir(), "out"+extension)
			for b.Loop() {
				save(b, path, slices.Repeat([]arrow.Record{r}, batches)...)
			}
		})
	}
}
