package drift

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// falseAlarmRate is the significance level of each test, for all columns together.
const falseAlarmRate = 1e-4

// significanceTest tells changes from sampling noise, with Bonferroni's correction.
type significanceTest struct {
	level float64
	// criticalValues caches the chi-squared quantile for each number of degrees of freedom.
	criticalValues map[int]float64
}

func newSignificanceTest(columnCount int) significanceTest {
	return significanceTest{level: falseAlarmRate / float64(columnCount), criticalValues: map[int]float64{}}
}

// getNoiseBound returns the PSI that two samples of one distribution rarely exceed.
// Their PSI divided by 1/n + 1/m is asymptotically chi-squared (Yurdakul and Naranjo, 2020).
func (t significanceTest) getNoiseBound(binCount int, sampleSize, otherSampleSize float64) float64 {
	degrees := max(binCount-1, 1)
	if _, ok := t.criticalValues[degrees]; !ok {
		t.criticalValues[degrees] = distuv.ChiSquared{K: float64(degrees)}.Quantile(1 - t.level)
	}
	return t.criticalValues[degrees] * (1/sampleSize + 1/otherSampleSize)
}

// exceedsRate reports whether rate is significantly above limit, by Chernoff's bound.
// rate comes from a sample of sampleSize rows, and limit from one of otherSampleSize.
func (t significanceTest) exceedsRate(rate, limit, sampleSize, otherSampleSize float64) bool {
	if rate <= limit {
		return false
	}
	divergence := rate * math.Log(rate/limit)
	if rate < 1 {
		divergence += (1 - rate) * math.Log((1-rate)/(1-limit))
	}
	return divergence/(1/sampleSize+1/otherSampleSize) > -math.Log(t.level)
}

// bin holds the shares of the training rows and of the scored rows that fall in one bin.
type bin struct{ expected, actual float64 }

// computePSI returns the population stability index, and the number of bins that have
// rows. A bin that is empty in just one sample counts as having half a row there.
func computePSI(bins []bin, expectedSize, actualSize float64) (psi float64, binCount int) {
	for _, b := range bins {
		expected := max(b.expected, min(0.5/expectedSize, b.actual))
		actual := max(b.actual, min(0.5/actualSize, b.expected))
		if expected > 0 {
			psi += float64((actual - expected) * math.Log(actual/expected))
			binCount++
		}
	}
	return psi, binCount
}
