package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Model files hold these hashes, so they must never change.
func TestKey_IsMurmurHash3WithTwoSeeds(t *testing.T) {
	const expected = 0x248bfa47_bb4abcad
	if actual := cells.Key("hello"); actual != expected {
		t.Errorf("key = %#x, expected %#x", actual, uint64(expected))
	}
	if getCodeKey(258) != cells.Key("\x02\x01\x00\x00\x00\x00\x00\x00") || getCodeKey(258.5) == getCodeKey(258) || getCodeKey(math.NaN()) != cells.NoKey {
		t.Error("the key of a code is not that of its little-endian int64")
	}
}

func TestKeyIndex_FindsOnlyItsKeys(t *testing.T) {
	for _, keyCount := range []int{0, 1, 100, 40_000} {
		keys := make([]uint64, keyCount)
		for i := range keys {
			keys[i] = MixBits(uint64(i))
		}
		index := newKeyIndex(keys)
		for i := range 2*keyCount + 1 {
			expected := int32(api.UnknownCategory)
			if i < keyCount {
				expected = int32(api.FirstCategory + i)
			}
			if actual := index.find(MixBits(uint64(i))); actual != expected {
				t.Fatalf("%d keys: index of key %d = %d, expected %d", keyCount, i, actual, expected)
			}
		}
	}
}

func TestKeyPruner_KeepsMostFrequentInAnyOrder(t *testing.T) {
	const limit = 500
	prune := func(order []int) (kept [3][]KeyCount) {
		pruner := keyPruner{limit: limit}
		var columns [3]recurringKeys
		var added []*recurringKeys
		for _, column := range order {
			for i := range 400 {
				columns[column].add(KeyCount{MixBits(uint64(1000*column + i)), int64(2 + i/100)})
			}
			added = append(added, &columns[column])
			pruner.prune(added...)
		}
		for i := range columns {
			kept[i] = columns[i].counts
		}
		return kept
	}
	first := prune([]int{0, 1, 2})
	second := prune([]int{2, 0, 1})
	all := slices.Concat(first[:]...)
	if len(all) != limit || slices.ContainsFunc(all, func(entry KeyCount) bool { return entry.Count < 4 }) {
		t.Errorf("kept %d keys, expected %d with counts of at least 4", len(all), limit)
	}
	if !slices.Equal(all, slices.Concat(second[:]...)) {
		t.Error("the kept keys depend on the order of the columns")
	}
}

func TestGrowVocabulary_KeepsIndicesAndRespectsLimits(t *testing.T) {
	known := &model.Vocabulary{Size: 2, Values: model.Labels{"b", "a"}}
	available := 1
	grown := growVocabulary(known, &model.Vocabulary{Size: 3, Values: model.Labels{"c", "a", "d"}}, &available)
	if !slices.Equal(grown.Values, model.Labels{"b", "a", "c"}) || !grown.IsTruncated || available != 0 || known.Size != 2 {
		t.Errorf("vocabulary = %+v with %d available, expected b, a, c, truncated", grown, available)
	}
	available = 10
	grown = growVocabulary(known, &model.Vocabulary{Size: 1, Hashes: hashValues([]string{"c"})}, &available)
	if grown.Values != nil || !slices.Equal(grown.Hashes, hashValues([]string{"b", "a", "c"})) {
		t.Errorf("vocabulary = %+v, expected the hashes of b, a, c", grown)
	}
}

func TestCodeTester_SeparatesIdentifiersFromAmounts(t *testing.T) {
	for name, c := range map[string]struct {
		getMean  func(value int) float64
		noise    float64
		expected bool
	}{
		"identifier":       {func(value int) float64 { return float64(MixBits(uint64(value))%100) / 30 }, 1, true},
		"no effect":        {func(int) float64 { return 0 }, 1, false},
		"smooth":           {func(value int) float64 { return math.Sin(float64(value) / 20) }, 0.1, false},
		"smooth and exact": {func(value int) float64 { return math.Sqrt(float64(value)) / 6 }, 0, false},
	} {
		random := rand.New(rand.NewPCG(1, 0))
		var values, targets []float64
		for range 20_000 {
			value := random.IntN(300)
			values = append(values, float64(value))
			// The noise grows with the value, which a pooled variance would mistake for an effect.
			targets = append(targets, c.getMean(value)+c.noise*random.NormFloat64()*float64(value)/150)
		}
		_, distinct := computeKnots(new([]float64), values, math.NaN(), math.NaN())
		if actual := (codeTester{sampleFactor: 1, channels: [][]float64{targets}}).hasEvidence(values, distinct); actual != c.expected {
			t.Errorf("%s: evidence = %v, expected %v", name, actual, c.expected)
		}
	}
}
