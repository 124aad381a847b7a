package rowstore

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner/api"
)

// loadSplitTable stores, with no memory, rows whose label is the value of their split column.
func loadSplitTable(t *testing.T, kind api.Split, rowCount int, getValue func(*rand.Rand) int) *Table {
	data := testkit.Generate(1, rowCount, "key,label", func(_ int, random *rand.Rand) testkit.Row {
		value := float64(getValue(random))
		return testkit.Row{"key": value, "label": value}
	})
	store := NewStore(0)
	t.Cleanup(func() { store.Close() })
	options := LoadOptions{Target: "label", Split: encoding.SplitColumn{Name: "key", Kind: kind}, Store: store, ThreadCount: 2}
	return must(Load(t.Context(), data.Reader(5000), options))
}

func readLabels(t *testing.T, table *Table) (labels []float64) {
	err := table.NewScanner().Scan(0, table.RowCount(), func(block encoding.Block) { labels = table.schema.AppendTargets(labels, block) })
	if err != nil {
		t.Fatal(err)
	}
	return labels
}

func TestAssignFolds_FollowsTheSplitColumn(t *testing.T) {
	const rowCount = maxOrderingRows + 20_000
	for _, kind := range []api.Split{api.TimeSplit, api.GroupSplit} {
		table := loadSplitTable(t, kind, rowCount, func(random *rand.Rand) int { return random.IntN(5000) - 2500 })
		folds := make([]int32, rowCount)
		if err := table.AssignFolds(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		if err := table.Folds.FillFolds(folds, 0); err != nil {
			t.Fatal(err)
		}
		foldByValue := map[float64]int32{}
		for row, value := range readLabels(t, table) {
			if fold, ok := foldByValue[value]; ok && fold != folds[row] {
				t.Fatalf("%s: value %g has the folds %d and %d", kind, value, fold, folds[row])
			}
			foldByValue[value] = folds[row]
		}
		isDescending := true
		for value := -2500.0; value < 2499; value++ {
			isDescending = isDescending && foldByValue[value] >= foldByValue[value+1]
		}
		share := float64(countBelow(folds, api.FoldCount/10)) / rowCount
		if isDescending != (kind == api.TimeSplit) || math.Abs(share-0.1) > 0.005 || table.Folds.Split() != kind {
			t.Errorf("%s: descending = %v, and the first tenth of the folds has %.4f of the rows", kind, isDescending, share)
		}
	}
}

func TestCut_LeavesNoPartEmptyAndNoValueDivided(t *testing.T) {
	for _, kind := range []api.Split{api.TimeSplit, api.GroupSplit} {
		for seed := range uint64(6) {
			// The latest value, 2, has nine tenths of the rows.
			table := loadSplitTable(t, kind, 400, func(random *rand.Rand) int { return min(random.IntN(20), 2) })
			parts := must(must(table.NewOrdering(t.Context(), seed)).Cut(t.Context(), table.store, []float64{0.1, 0.2}, []int{0, 1, 2}))
			var values []float64
			for _, part := range parts {
				values = append(values, slices.Compact(readLabels(t, part))...)
			}
			if len(values) != 3 || kind == api.TimeSplit && !slices.Equal(values, []float64{2, 1, 0}) {
				t.Errorf("%s, seed %d: the parts hold %v, expected one value each", kind, seed, values)
			}
		}
	}
}
