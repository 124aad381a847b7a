package encoding

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// A column has at most maxOneHotInputs one-hot inputs. If all columns together
// would exceed oneHotBudget, the widest are truncated, but not below minOneHotInputs.
const (
	maxOneHotInputs = 1024
	oneHotBudget    = 4096
	minOneHotInputs = 32
)

// countingGroupSize is the number of columns that are counted at once, which bounds memory.
const countingGroupSize = 16

// fitOneHots chooses the one-hot inputs of every string column. For those with few
// distinct values it also fills f.recurring.
func (f *fitter) fitOneHots(ctx context.Context) (err error) {
	var columnIndices []int // by slot
	for i := range f.columns {
		if f.columns[i].Kind == cells.Text {
			columnIndices = append(columnIndices, i)
		}
	}
	selected := make([][]KeyCount, len(columnIndices))
	distinctCounts := make([]int, len(columnIndices))
	for group := range slices.Chunk(columnIndices, countingGroupSize) {
		slots := make([]int, len(group))
		for j, i := range group {
			slots[j] = f.layout.Offsets[i].Raw
		}
		counted, err := countKeys(ctx, f.rows, slots...)
		if err != nil {
			return err
		}
		for j, i := range group {
			keys := &recurringKeys{}
			for _, entry := range counted[j].counts {
				keys.add(entry)
			}
			distinctCounts[slots[j]] = keys.distinctCount
			if counted[j].isSampled {
				distinctCounts[slots[j]] = maxExactKeys
			} else {
				f.reasons[i] = getIgnoreReason(keys)
				f.addRecurring(i, keys)
			}
			selected[slots[j]] = f.selectOneHotKeys(&f.columns[i], counted[j])
		}
	}
	if f.strings, err = f.rows.LookUpStrings(slices.Concat(selected...)); err != nil {
		return err
	}
	limit := getOneHotLimit(selected)
	for slot, i := range columnIndices {
		f.setOneHotCategories(&f.columns[i], selected[slot], limit, distinctCounts[slot])
	}
	return nil
}

func getIgnoreReason(keys *recurringKeys) string {
	switch {
	case keys.distinctCount == 0:
		return reasonEmpty
	case keys.distinctCount == 1 && keys.missingRows == 0:
		return reasonConstant
	}
	return ""
}

// selectOneHotKeys returns the keys that may get an input, most frequent first. If
// there are none, it sets c.UnusedReason.
func (f *fitter) selectOneHotKeys(c *model.Column, counted frequencies) []KeyCount {
	counts := slices.DeleteFunc(counted.counts, func(entry KeyCount) bool { return entry.Key == cells.NoKey })
	switch {
	case len(counts) == 0 || counts[0].Count == 1 && !f.KeepIdentifiers:
		c.UnusedReason = reasonUnique
		return nil
	case len(counts) <= maxOneHotInputs:
		return counts
	}
	minCount := counts[maxOneHotInputs-1].Count
	if !f.KeepIdentifiers {
		minCount = max(minCount, 10, counted.rowCount/5000)
	}
	selected := slices.Clone(slices.DeleteFunc(counts, func(entry KeyCount) bool { return entry.Count < minCount }))
	c.Partial = len(selected) > 0
	if len(selected) == 0 {
		c.UnusedReason = fmt.Sprintf("text with %d or more distinct values, none frequent enough to learn from", len(counts))
	}
	return selected
}

// setOneHotCategories gives c the limit most frequent of candidates.
func (f *fitter) setOneHotCategories(c *model.Column, candidates []KeyCount, limit, distinctCount int) {
	if len(candidates) > limit {
		c.Partial = true
		// The XXH3 hash breaks ties, as it has since the first release.
		slices.SortFunc(candidates, func(a, b KeyCount) int {
			if a.Count != b.Count {
				return cmp.Compare(b.Count, a.Count)
			}
			return cmp.Compare(xxh3.HashString(f.strings[a.Key]), xxh3.HashString(f.strings[b.Key]))
		})
		candidates = candidates[:limit]
	}
	for _, entry := range candidates {
		c.Categories = append(c.Categories, f.strings[entry.Key])
	}
	slices.Sort(c.Categories)
	if len(c.Categories) > 0 && needsHashing(distinctCount, c.Categories) {
		c.CategoryHashes = hashValues(c.Categories)
		c.Categories = nil
	}
}

// getOneHotLimit returns the most inputs for each column that keeps their total within oneHotBudget.
func getOneHotLimit(selected [][]KeyCount) int {
	for limit := maxOneHotInputs; limit > minOneHotInputs; limit-- {
		total := 0
		for _, keys := range selected {
			total += min(len(keys), limit)
		}
		if total <= oneHotBudget {
			return limit
		}
	}
	return minOneHotInputs
}

// oneHotEncoder encodes one string column as a 0 or 1 for each category.
type oneHotEncoder struct {
	columnIndex int
	offsets     model.Offsets
	index       keyIndex
}

func newOneHotEncoder(columnIndex int, c *model.Column, offsets model.Offsets) oneHotEncoder {
	return oneHotEncoder{columnIndex, offsets, newKeyIndex(append(hashValues(c.Categories), c.CategoryHashes...))}
}

// encode sets the inputs of the categories of rows, which must be 0 beforehand.
func (e *oneHotEncoder) encode(features kernel.Mat, keys keyMatrix, counter *ImputationCounter) {
	var missingCount, unknownCount int64
	for i := range features.Rows {
		key := keys.Data[i*keys.Stride+e.offsets.Raw]
		if index := e.index.find(key); index != api.UnknownCategory {
			features.Data[i*features.Stride+e.offsets.Dense+int(index)-api.FirstCategory] = 1
		} else if key == cells.NoKey {
			missingCount++
		} else {
			unknownCount++
		}
	}
	counter.add(e.columnIndex, missingCount, unknownCount)
}

// addOneHotNodes is oneHotEncoder.encode in ONNX.
func (g *Graph) addOneHotNodes(c *model.Column) string {
	indices := g.addStringIndexNodes(g.getSourceInputs(c)[0], c.Categories, c.CategoryHashes)
	return g.Cast(g.Op("Equal", indices, g.Ints(makeSequence(api.FirstCategory, c.OneHotCount())...)), onnx.Float)
}

// addKeyNodes is cells.Key in ONNX, as an int64. Its input holds strings, or int64 codes.
func (g *Graph) addKeyNodes(input string) string {
	addHash := func(seed int64, hashType onnx.Type) string {
		isUnsigned := int64(convertBool(hashType == onnx.Uint32))
		hash := g.DomainNode(onnx.Microsoft, "MurmurHash3", []string{input}, onnx.IntAttr("seed", seed), onnx.IntAttr("positive", isUnsigned))
		return g.Cast(g.DeclareMatrix(hash, hashType), onnx.Int64)
	}
	return g.Op("Add", g.Op("Mul", addHash(0, onnx.Int32), g.Ints(1<<32)), addHash(1, onnx.Uint32))
}

// NearDuplicate is two values of a column that may be spellings of one. They stay
// distinct, since "a" and "A" can be different classes.
type NearDuplicate struct{ Column, First, Second string }

// FindNearDuplicates returns, for the target and each string column, the first two
// values that differ only in letter case, Unicode form, outer spaces or a final stop.
func FindNearDuplicates(recipe model.Recipe) (found []NearDuplicate) {
	search := func(column string, values model.Labels) {
		seen := make(map[string]string, len(values))
		for _, value := range values {
			normalized := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(norm.NFKC.String(value)), "."))
			if first, ok := seen[normalized]; ok {
				found = append(found, NearDuplicate{column, first, value})
				return
			}
			seen[normalized] = value
		}
	}
	search(recipe.Target.Name, recipe.Target.Classes)
	for _, c := range recipe.Columns {
		search(c.Name, c.Categories)
	}
	return found
}
