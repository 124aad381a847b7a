package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/api"
)

var distributions = map[string]func(*rand.Rand) float64{
	"normal":        (*rand.Rand).NormFloat64,
	"float32":       func(r *rand.Rand) float64 { return float64(float32(r.NormFloat64())) },
	"integers":      func(r *rand.Rand) float64 { return float64(r.IntN(41) - 20) },
	"heavy tail":    func(r *rand.Rand) float64 { return math.Exp(30 * r.NormFloat64()) },
	"mostly zero":   func(r *rand.Rand) float64 { return max(r.NormFloat64()-2, 0) },
	"large offset":  func(r *rand.Rand) float64 { return 1e9 + r.Float64()/100 },
	"subnormal":     func(r *rand.Rand) float64 { return float64(r.IntN(500)) * math.SmallestNonzeroFloat64 },
	"whole range":   func(r *rand.Rand) float64 { return (2*r.Float64() - 1) * math.MaxFloat64 },
	"negative zero": func(r *rand.Rand) float64 { return math.Copysign(float64(r.IntN(2)), r.NormFloat64()) },
}

func drawSample(draw func(*rand.Rand) float64, seed uint64, size int) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, size)
	for i := range values {
		values[i] = draw(random)
	}
	return values
}

func TestSortFloats_MatchesStandardSort(t *testing.T) {
	for name, draw := range distributions {
		for _, size := range []int{0, 1, minRadixSortLen - 1, 5000} {
			actual := drawSample(draw, 1, size)
			expected := slices.Sorted(slices.Values(actual))
			sortFloats(actual)
			if !slices.Equal(actual, expected) {
				t.Errorf("%s: %d values are not sorted", name, size)
			}
		}
	}
}

func TestComputeKnots_FewDistinctValuesAreAllKnots(t *testing.T) {
	knots, _ := computeKnots(new([]float64), []float64{3, math.NaN(), 1, 3, math.Inf(1), 2}, -7, 3)
	if expected := []float64{-7, 1, 2, 3}; !slices.Equal(knots, expected) {
		t.Errorf("knots = %v, expected %v", knots, expected)
	}
}

func TestComputeKnots_ResolveTailOfMostlyConstantColumn(t *testing.T) {
	sample := drawSample(distributions["mostly zero"], 1, 50_000)
	knots, _ := computeKnots(new([]float64), sample, 0, 1000)
	if len(knots) < quantileCount || len(knots) > api.MaxKnots || knots[0] != 0 || knots[len(knots)-1] != 1000 {
		t.Errorf("%d knots from %g to %g, expected %d to %d from 0 to 1000", len(knots), knots[0], knots[len(knots)-1], quantileCount, api.MaxKnots)
	}
}

func computeRanks(r ranker, values []float64) (ranks, features []float32) {
	ranks = make([]float32, len(values))
	features = make([]float32, len(values))
	rankNumbers(&r, kernel.Dense(features, len(values), 1), kernel.Dense(ranks, len(values), 1), kernel.Dense(values, len(values), 1))
	return ranks, features
}

func TestRankNumbers_InterpolatesBetweenKnots(t *testing.T) {
	for name, draw := range distributions {
		knots, _ := computeKnots(new([]float64), drawSample(draw, 1, 20_000), math.NaN(), math.NaN())
		values := append(drawSample(draw, 2, 3000), knots...)
		ranks, _ := computeRanks(newRanker(0, knots, false), values)
		for i, value := range values {
			value = min(max(value, knots[0]), knots[len(knots)-1])
			upper := max(sort.SearchFloat64s(knots, value), 1)
			expected := (float64(upper-1) + (value-knots[upper-1])/(knots[upper]-knots[upper-1])) / float64(len(knots)-1)
			if !(math.Abs(float64(ranks[i])-expected) < 1e-6) {
				t.Fatalf("%s: rank of %g = %g, expected %g", name, value, ranks[i], expected)
			}
		}
	}
}

func TestRankNumbers_MarksMissingAndClampsOutOfRange(t *testing.T) {
	values := []float64{math.NaN(), math.Inf(-1), -5, 10, 20, 21}
	for isTime, overflowRank := range map[bool]float32{false: 1, true: api.FutureRank} {
		r := newRanker(0, []float64{10, 20}, isTime)
		r.minFeature = -1
		r.maxFeature = 1
		ranks, features := computeRanks(r, values)
		if expected := []float32{api.MissingRank, api.MissingRank, 0, 0, 1, overflowRank}; !slices.Equal(ranks, expected) {
			t.Errorf("isTime %v: ranks = %v, expected %v", isTime, ranks, expected)
		}
		if expected := []float32{0, 0, -1, 0, 0, 1}; !slices.Equal(features, expected) {
			t.Errorf("isTime %v: overwritten features = %v, expected %v", isTime, features, expected)
		}
	}
}

func BenchmarkRankNumbers(b *testing.B) {
	values := drawSample(distributions["normal"], 1, 4096)
	knots, _ := computeKnots(new([]float64), values, math.NaN(), math.NaN())
	r := newRanker(0, knots, false)
	output := kernel.Dense(make([]float32, len(values)), len(values), 1)
	for b.Loop() {
		rankNumbers(&r, output, output, kernel.Dense(values, len(values), 1))
	}
}
