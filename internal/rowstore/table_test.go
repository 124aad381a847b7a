package rowstore

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loadTable(t *testing.T, data testkit.Table, memoryBudget int64) (*Table, error) {
	reader := data.Reader(100)
	store := NewStore(memoryBudget)
	t.Cleanup(func() { store.Close() })
	columns, _, err := encoding.Selection{Target: "label"}.FindCandidates(reader.Schema(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), reader, LoadOptions{Columns: columns, Target: "label", Store: store, ThreadCount: 3})
}

// generateNumbered returns rows whose column n is their index.
func generateNumbered(rowCount int) testkit.Table {
	return testkit.Generate(1, rowCount, "n,label", func(i int, _ *rand.Rand) testkit.Row { return testkit.Row{"n": i, "label": i%10 == 0} })
}

func TestFitColumns_MomentsExcludeOutliers(t *testing.T) {
	data := generateNumbered(10_001)
	data.Rows[10_000]["n"] = 1e15
	for _, memoryBudget := range []int64{0, 1 << 20} {
		columns, _, err := encoding.FitColumns(t.Context(), must(loadTable(t, data, memoryBudget)), encoding.FitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		c := columns[0]
		actual := []float64{c.Mean[0], c.Deviation[0], c.Min[0], c.Max[0], float64(c.Wild)}
		expected := []float64{4999.5, math.Sqrt((1e8 - 1) / 12), 0, 9999, 1}
		if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-8 }) {
			t.Errorf("budget %d: statistics = %v, expected %v", memoryBudget, actual, expected)
		}
	}
}

func TestSplit_IsExactStratifiedAndDisjoint(t *testing.T) {
	table := must(loadTable(t, generateNumbered(1000), 4096))
	target := must(encoding.FitTarget(t.Context(), table, ""))
	getSizes := func(n, _ int64) []int64 { return []int64{n / 2, n / 5, n - n/2 - n/5} }
	tables := must(table.Split(t.Context(), table.store, RandomSplit{Stratify: target, Outputs: []int{0, 1, 0}, GetSizes: getSizes}))
	seen := map[float64]bool{}
	value := make([]float64, 1)
	for i, expected := range [][]int64{{720, 80}, {180, 20}} {
		if counts, _, _ := encoding.CountClasses(t.Context(), tables[i], target); !slices.Equal(counts, expected) {
			t.Errorf("table %d has class counts %d, expected %d", i, counts, expected)
		}
		for row := range tables[i].RowCount() {
			if err := tables[i].NewScanner().ReadNumbers(value, row, 0); err != nil {
				t.Fatal(err)
			}
			seen[value[0]] = true
		}
	}
	if len(seen) != 1000 {
		t.Errorf("the tables hold %d distinct rows, expected 1000", len(seen))
	}
}

func TestLoad_SpillErrorNamesDirectoryAndOption(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	_, err := loadTable(t, generateNumbered(1000), 0)
	if err == nil || !strings.Contains(err.Error(), absent) || !strings.Contains(err.Error(), "Memory") {
		t.Errorf("error = %v, expected one that names %s and Memory", err, absent)
	}
}

func TestLoad_BytePrecisionRoundTrips(t *testing.T) {
	const rowCount, width = 300, minByteWidth + 5
	var names []string
	for j := range width {
		names = append(names, fmt.Sprint("c", j))
	}
	getValue := func(i, j int) float64 {
		if i == 150 && j == width-1 { // the second batch needs float32
			return 256
		}
		return float64((i*7 + j*13) % 256)
	}
	data := testkit.Generate(1, rowCount, strings.Join(names, ",")+",label", func(i int, _ *rand.Rand) testkit.Row {
		row := testkit.Row{"label": i}
		for j, name := range names {
			row[name] = getValue(i, j)
		}
		return row
	})
	for _, memoryBudget := range []int64{0, 1 << 20} {
		table := must(loadTable(t, data, memoryBudget))
		if table.segments[0].precision != bytePrecision || table.segments[1].precision != float32Precision {
			t.Errorf("precisions = %d and %d, expected 1 and 4", table.segments[0].precision, table.segments[1].precision)
		}
		row := 0
		last := make([]float64, 1)
		err := table.NewScanner().Scan(0, rowCount, func(block encoding.Block) {
			for i, label := range table.schema.AppendTargets(nil, block) {
				if err := table.NewScanner().ReadNumbers(last, int64(row), width-1); err != nil || last[0] != getValue(row, width-1) {
					t.Fatalf("row %d ends with %v: %v", row, last, err)
				}
				for j, value := range encoding.ViewNumbers[float32](block, width).Row(i) {
					if float64(value) != getValue(row, j) || label != float64(row) {
						t.Fatalf("row %d has %v in column %d, and the label %v", row, value, j, label)
					}
				}
				row++
			}
		})
		if err != nil || row != rowCount {
			t.Errorf("read %d rows, expected %d: %v", row, rowCount, err)
		}
	}
}

func TestReserveMemory_SpillsRowsOnlyIfTheyOccupyIt(t *testing.T) {
	table := must(loadTable(t, generateNumbered(1000), 1<<20))
	expected := must(table.ComputeFingerprint(t.Context()))
	for _, size := range []int64{600 << 10, 600 << 10, 900 << 10} {
		if err := table.ReserveMemory(size); err != nil {
			t.Fatal(err)
		}
		if spilledBytes := table.store.SpilledBytes(); (spilledBytes > 0) != (size > 768<<10) {
			t.Errorf("reserving %d bytes spilled %d", size, spilledBytes)
		}
		if actual := must(table.ComputeFingerprint(t.Context())); actual != expected {
			t.Errorf("fingerprint = %x, expected %x", actual, expected)
		}
	}
}
