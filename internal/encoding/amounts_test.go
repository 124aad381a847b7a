package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/model"
)

// fitAmounts fits a target to values, which it summarises in parts of partSize and merges.
func fitAmounts(t *testing.T, values []float64, partSize int) model.Target {
	t.Helper()
	var total AmountStats
	for part := range slices.Chunk(slices.Clone(values), partSize) {
		var stats AmountStats
		stats.addValues(part)
		total.Merge(stats)
	}
	target, err := total.fitTarget(model.Target{})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func drawAmounts(seed uint64, count int, draw func(*rand.Rand) float64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, count)
	for i := range values {
		values[i] = draw(random)
	}
	return values
}

func TestAmountStats_HeavyTailsAreNotOutliers(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"log-normal": func(r *rand.Rand) float64 { return math.Exp(2.5 * r.NormFloat64()) },
		"Pareto":     func(r *rand.Rand) float64 { return math.Exp(r.ExpFloat64()) },
		"Cauchy":     func(r *rand.Rand) float64 { return r.NormFloat64() / r.NormFloat64() },
		"mostly 0":   func(r *rand.Rand) float64 { return float64(r.IntN(10)/9) * math.Exp(1.5*r.NormFloat64()) },
	} {
		for _, count := range []int{250, 5000} {
			var outlierCount int64
			for seed := range uint64(100) {
				outlierCount += fitAmounts(t, drawAmounts(seed, count, draw), count).OutlierCount
			}
			if outlierCount > 2 {
				t.Errorf("%s: %d outliers in 100 samples of %d values", name, outlierCount, count)
			}
		}
	}
}

func TestAmountStats_OutliersMustBeIsolated(t *testing.T) {
	for name, c := range map[string]struct {
		added    []float64
		expected int64
	}{
		"one":                 {[]float64{1e4}, 1},
		"one on each side":    {[]float64{-1e4, 1e4}, 2},
		"different sizes":     {[]float64{1e4, 1e7, 1e300}, 3},
		"few but extreme":     {[]float64{1e9, 1e9, 1e9}, 3},
		"recurring":           {[]float64{5000, 5001, 4999, 5002}, 0},
		"recurring and above": {[]float64{5000, 5001, 4999, 5002, 1e9}, 1},
		"merely large":        {[]float64{30}, 0},
	} {
		for _, count := range []int{50, 250, 15_000} {
			values := append(drawAmounts(1, count, func(r *rand.Rand) float64 { return 10 + 3*r.NormFloat64() }), c.added...)
			if actual := fitAmounts(t, values, 97).OutlierCount; actual != c.expected {
				t.Errorf("%s in %d values: %d outliers, expected %d", name, count, actual, c.expected)
			}
		}
	}
}

func TestAmountStats_MomentsAtAnyScale(t *testing.T) {
	for _, c := range []struct{ offset, step float64 }{{0, 1}, {1e12, 0.25}, {-1e308, 1e305}, {0, 1e-200}} {
		const count = 1001
		var values []float64
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
			values = append(values, c.offset+float64(i)*c.step)
		}
		target := fitAmounts(t, values, 300)
		meanError := (target.Mean - (c.offset + 500*c.step)) / c.step
		deviationError := target.Deviation/c.step - math.Sqrt((count*count-1)/12.0)
		if math.Abs(meanError) > 0.01 || math.Abs(deviationError) > 0.01 || target.Low != c.offset || target.NonNegative != (c.offset >= 0) {
			t.Errorf("offset %g, step %g: %+v", c.offset, c.step, target)
		}
	}
}
