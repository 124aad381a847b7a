package arrowio

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// maxFuzzAllocation is the most memory that decoding one small input may allocate.
const maxFuzzAllocation = 256 << 20

func FuzzParquet(f *testing.F) { fuzzDecoder(f, formatParquet, "*.parquet") }
func FuzzArrow(f *testing.F)   { fuzzDecoder(f, formatArrowFile, "*.arrow*") }

func readSeeds(t testing.TB, pattern string) (seeds [][]byte) {
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	smallPaths, _ := filepath.Glob(filepath.Join("testdata", "writers", pattern))
	for _, path := range append(paths, smallPaths...) {
		content, err := os.ReadFile(path)
		must(t, err)
		seeds = append(seeds, content)
	}
	return seeds
}

func fuzzDecoder(f *testing.F, fileFormat format, pattern string) {
	for _, seed := range readSeeds(f, pattern) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content []byte) { checkDecoder(t, fileFormat, content) })
}

func TestDecoders_RandomDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for fileFormat, pattern := range map[format]string{formatParquet: "*.parquet", formatArrowFile: "*.arrow*"} {
		for _, seed := range readSeeds(t, pattern) {
			for range 200 {
				content := slices.Clone(seed)
				damaged := content[random.IntN(len(content)):]
				for i := range min(1+random.IntN(4), len(damaged)) {
					damaged[i] = []byte{0, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(4)]
				}
				checkDecoder(t, fileFormat, content)
			}
		}
	}
}

func getAllocatedBytes() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// checkDecoder requires that content gives an input error or valid arrays, within maxFuzzAllocation.
func checkDecoder(t *testing.T, fileFormat format, content []byte) {
	allocatedBefore := getAllocatedBytes()
	source := &remote{Reader: bytes.NewReader(content)}
	d, err := new(Dataset).openDecoder(&part{format: fileFormat}, source)
	failOnInternalError(t, err)
	for column := 0; err == nil && column < min(len(d.layout.Fields), 64); column++ {
		batchCount := 0
		readErr := d.read(context.Background(), source, []int{column}, scan.Budget{Threads: 1, Memory: leastMemory}, func(batch scan.Batch) error {
			defer batch.Release()
			checkBatch(t, batch)
			batchCount++
			if batchCount > 2 {
				return errors.New("enough batches")
			}
			return nil
		})
		failOnInternalError(t, readErr)
	}
	if allocated := getAllocatedBytes() - allocatedBefore; allocated > maxFuzzAllocation {
		t.Fatalf("decoding %d bytes allocated %d bytes, expected at most %d", len(content), allocated, maxFuzzAllocation)
	}
}

// checkBatch visits every row, which panics if an offset or index is out of range.
func checkBatch(t *testing.T, batch scan.Batch) {
	data := batch.Columns[0]
	if data.Len() != batch.Rows {
		t.Errorf("array length = %d, expected the batch's %d rows", data.Len(), batch.Rows)
	}
	_, rows := arrays.Sequence(batch.Rows)
	if plain, err := arrays.Cast(data, arrays.Plain(data.DataType())); err == nil && batch.Rows < 1000 {
		array.MakeFromData(arrays.Gather(plain, rows))
	}
}

// failOnInternalError fails if err is a recovered runtime panic.
func failOnInternalError(t testing.TB, err error) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), "internal error") { // Both scan and parallel use this prefix.
		t.Fatal(err)
	}
}
