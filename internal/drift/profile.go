// Package drift fits the training distribution of a model's columns, and compares
// later rows with it.
package drift

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/model"
)

// The bins of a column. Numbers get a bin for each distinct value if there are at
// most maxDistinctBins, and otherwise about one for each of quantileCount quantiles.
// A string gets a bin if it has minKeyCount rows and minKeyShare of the sample.
const (
	maxDistinctBins  = 12
	quantileCount    = 10
	sparseBinCount   = 4
	minSparseBinRows = 50
	maxKeyBins       = 32
	minKeyCount      = 5
	minKeyShare      = 0.005
)

// maxCategoryCount is the most known values of a column that is not an identifier.
const maxCategoryCount = 256

// getSampleSize returns a power of two of rows that holds about 2^19 values.
func getSampleSize(columnCount int) int {
	return 1 << min(max(19-bits.Len(uint(columnCount-1)), 10), 13)
}

// FitProfiles returns the profile of each column of recipe in rows, which must not be empty.
//
// base holds the profiles of the model that training continues, for a prefix of the
// columns. Those keep their bins and typical values, so that MergeProfiles can add the
// result to base. isRecipeFitted says that the recipe's statistics are those of rows.
func FitProfiles(ctx context.Context, rows encoding.Rows, recipe model.Recipe, base []model.ColumnProfile, isRecipeFitted bool) ([]model.ColumnProfile, error) {
	profiles := make([]model.ColumnProfile, len(recipe.Columns))
	for i := range profiles {
		profiles[i] = model.ColumnProfile{Min: math.Inf(1), Max: math.Inf(-1)}
		if i < len(base) {
			profiles[i] = base[i]
		}
	}
	if err := extendRanges(ctx, profiles, rows, recipe.Columns, isRecipeFitted); err != nil {
		return nil, err
	}
	err := encoding.SampleColumns(ctx, rows, recipe.Columns, getSampleSize(len(profiles)), func(i int, sample encoding.ColumnSample) {
		c := &recipe.Columns[i]
		profile := &profiles[i]
		profile.Rows = rows.RowCount()
		profile.Missing = float32(sample.MissingCount)
		if c.Kind != cells.Text {
			if i >= len(base) {
				fitNumberBins(profile, c, sample)
			}
			countNumbers(profile, sample.Numbers)
			return
		}
		counts := countRuns(sample.Keys)
		knownKeys := encoding.GetKnownKeys(c, recipe.Typed)
		if i >= len(base) {
			fitKeyBins(profile, c, counts, len(sample.Keys), len(knownKeys))
		}
		countKeys(profile, counts, knownKeys)
	})
	return profiles, err
}

// extendRanges makes the range of each profile include the numbers of rows.
func extendRanges(ctx context.Context, profiles []model.ColumnProfile, rows encoding.Rows, columns []model.Column, isRecipeFitted bool) error {
	getExtremes := func(i int) (minimums, maximums []float64) { return columns[i].Min, columns[i].Max }
	// The recipe's ranges exclude outliers. If there are none, they save a pass over the rows.
	if !isRecipeFitted || slices.ContainsFunc(columns, func(c model.Column) bool { return c.Wild > 0 }) {
		offsets, err := rows.Schema().FindOffsets(columns)
		if err != nil {
			return err
		}
		allMinimums, allMaximums, err := encoding.FindExtremes(ctx, rows)
		if err != nil {
			return err
		}
		getExtremes = func(i int) (minimums, maximums []float64) {
			end := offsets[i] + columns[i].Numbers()
			return allMinimums[offsets[i]:end], allMaximums[offsets[i]:end]
		}
	}
	for i := range profiles {
		profile := &profiles[i]
		if columns[i].Kind != cells.Text {
			minimums, maximums := getExtremes(i)
			profile.Min = min(profile.Min, slices.Min(minimums))
			profile.Max = max(profile.Max, slices.Max(maximums))
		}
		if profile.Min > profile.Max {
			profile.Min = 0
			profile.Max = 0
		}
	}
	return nil
}

func fitNumberBins(profile *model.ColumnProfile, c *model.Column, sample encoding.ColumnSample) {
	sorted := sample.Numbers
	if c.Numbers() == 1 && len(sorted) > sample.MissingCount {
		profile.TypicalValue = new(getRepresentative(sorted, (len(sorted)-1)/2))
	}
	binSize := 1
	if hasMoreDistinct(sorted, maxDistinctBins) {
		// If most rows have one value, such as 0, the rest still get several bins.
		from, to := findRun(sorted, len(sorted)/2)
		sparseBinSize := max((len(sorted)-(to-from))/sparseBinCount+1, minSparseBinRows)
		binSize = min((len(sorted)+quantileCount-1)/quantileCount, sparseBinSize)
	}
	for start := 0; start < len(sorted); {
		// A bin never splits a run of equal values, and a run that fills a bin gets its own.
		lastRun, end := findRun(sorted, min(start+binSize, len(sorted))-1)
		if lastRun > start && end-lastRun >= binSize {
			end = lastRun
		}
		profile.Values = append(profile.Values, getRepresentative(sorted, (start+end-1)/2))
		start = end
	}
	if len(profile.Values) < 2 {
		// The sample missed the column's rare values.
		profile.Values = append(profile.Values, profile.Min, profile.Max)
	}
	slices.Sort(profile.Values)
	profile.Values = slices.Compact(profile.Values)
}

// findRun returns the range of the values that equal sorted[index].
func findRun(sorted []float64, index int) (from, to int) {
	from, _ = slices.BinarySearch(sorted, sorted[index])
	return from, countAtMost(sorted, sorted[index])
}

func countAtMost(sorted []float64, limit float64) int {
	count, _ := slices.BinarySearch(sorted, math.Nextafter(limit, math.Inf(1)))
	return count
}

func hasMoreDistinct(sorted []float64, count int) bool {
	for ; count > 0 && len(sorted) > 0; count-- {
		sorted = sorted[countAtMost(sorted, sorted[0]):]
	}
	return len(sorted) > 0
}

// getRepresentative returns sorted[index] if several rows have it. Otherwise it returns
// a short decimal between that and its neighbor, so as not to copy a single row's value.
func getRepresentative(sorted []float64, index int) float64 {
	value := sorted[index]
	if from, to := findRun(sorted, index); to-from > 1 || len(sorted) == 1 {
		return value
	}
	neighbor := sorted[min(index+1, len(sorted)-1)]
	if neighbor == value {
		neighbor = sorted[index-1]
	}
	midpoint := value/2 + neighbor/2
	radius := math.Abs(value/2 - neighbor/2)
	digitCount := min(max(math.Ceil(math.Log10(math.Abs(midpoint)/max(radius, math.SmallestNonzeroFloat64)))+1, 1), 17)
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(midpoint, 'g', int(digitCount), 64), 64)
	if err != nil {
		return midpoint
	}
	return rounded
}

// getEdges returns the upper bound of each bin but the last.
func getEdges(values []float64) []float64 {
	edges := make([]float64, len(values)-1)
	for i := range edges {
		edges[i] = values[i]/2 + values[i+1]/2
	}
	return edges
}

func countNumbers(profile *model.ColumnProfile, sorted []float64) {
	profile.Counts = nil
	for _, edge := range getEdges(profile.Values) {
		count := countAtMost(sorted, edge)
		profile.Counts = append(profile.Counts, float32(count))
		sorted = sorted[count:]
	}
	profile.Counts = append(profile.Counts, float32(len(sorted)))
}

func countRuns(sortedKeys []uint64) (counts []encoding.KeyCount) {
	for i, key := range sortedKeys {
		if i == 0 || key != sortedKeys[i-1] {
			counts = append(counts, encoding.KeyCount{Key: key})
		}
		counts[len(counts)-1].Count++
	}
	return counts
}

func fitKeyBins(profile *model.ColumnProfile, c *model.Column, counts []encoding.KeyCount, presentCount, knownCount int) {
	if len(counts) == 0 {
		return
	}
	compareCounts := func(a, b encoding.KeyCount) int { return cmp.Compare(b.Count, a.Count) }
	minCount := max(minKeyCount, int64(minKeyShare*float64(presentCount)))
	frequent := slices.DeleteFunc(slices.Clone(counts), func(entry encoding.KeyCount) bool { return entry.Count < minCount })
	slices.SortStableFunc(frequent, compareCounts)
	for _, entry := range frequent[:min(len(frequent), maxKeyBins)] {
		profile.Keys = append(profile.Keys, entry.Key)
	}
	mode := slices.MinFunc(counts, compareCounts)
	switch {
	case c.Tokens != nil || float32(presentCount) < profile.Missing:
		profile.TypicalKey = cells.NoKey
	case mode.Count == 1 || knownCount > maxCategoryCount && 2*mode.Count < int64(presentCount):
		profile.TypicalKey = unknownKey
	default:
		profile.TypicalKey = mode.Key
	}
}

// unknownKey stands for a string that training never saw. No single identifier is typical.
const unknownKey = math.MaxUint64

// indexKeys maps each of keys to its index plus 1.
func indexKeys(keys []uint64) *encoding.KeyCounter {
	index := encoding.NewKeyCounter()
	for i, key := range keys {
		if index.Get(key) == 0 {
			index.Add(key, int64(i+1))
		}
	}
	return index
}

// countKeys sets the counts of profile. Unless knownKeys is nil, other keys are unknown.
func countKeys(profile *model.ColumnProfile, counts []encoding.KeyCount, knownKeys []uint64) {
	isKnown := make([]bool, len(counts))
	for _, key := range knownKeys {
		if i, ok := slices.BinarySearchFunc(counts, key, func(entry encoding.KeyCount, key uint64) int { return cmp.Compare(entry.Key, key) }); ok {
			isKnown[i] = true
		}
	}
	bins := indexKeys(profile.Keys)
	profile.Counts = make([]float32, len(profile.Keys))
	profile.Unknown = 0
	profile.Other = 0
	profile.Singletons = 0
	for i, entry := range counts {
		switch bin := bins.Get(entry.Key) - 1; {
		case knownKeys != nil && !isKnown[i]:
			profile.Unknown += float32(entry.Count)
		case bin >= 0:
			profile.Counts[bin] = float32(entry.Count)
		default:
			profile.Other += float32(entry.Count)
			if entry.Count == 1 {
				profile.Singletons++
			}
		}
	}
}

// MergeProfiles returns the profiles of the union of two sets of rows. update must come
// from FitProfiles with the bins of base. It may have more columns.
func MergeProfiles(base, update []model.ColumnProfile) []model.ColumnProfile {
	merged := slices.Clone(update)
	for i := range base {
		merged[i] = mergeProfile(&base[i], &update[i])
	}
	return merged
}

// mergeProfile weights each sample by the rows that it represents, and scales the
// counts to the effective size of that weighted sample.
func mergeProfile(a, b *model.ColumnProfile) model.ColumnProfile {
	merged := *a
	merged.Rows = a.Rows + b.Rows
	merged.Min = min(a.Min, b.Min)
	merged.Max = max(a.Max, b.Max)
	shareA := float64(a.Rows) / float64(merged.Rows)
	shareB := float64(b.Rows) / float64(merged.Rows)
	weightA := shareA / a.GetSampleSize()
	weightB := shareB / b.GetSampleSize()
	// The conversions prevent fused multiply-adds, which differ between processors.
	sampleSize := 1 / (float64(shareA*weightA) + float64(shareB*weightB))
	mergeCounts := func(countA, countB float32) float32 {
		return float32(sampleSize * (float64(weightA*float64(countA)) + float64(weightB*float64(countB))))
	}
	merged.Missing = mergeCounts(a.Missing, b.Missing)
	merged.Unknown = mergeCounts(a.Unknown, b.Unknown)
	merged.Other = mergeCounts(a.Other, b.Other)
	merged.Singletons = mergeCounts(a.Singletons, b.Singletons)
	merged.Counts = make([]float32, len(a.Counts))
	for bin := range merged.Counts {
		merged.Counts[bin] = mergeCounts(a.Counts[bin], b.Counts[bin])
	}
	return merged
}
