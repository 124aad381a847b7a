package evaluation

import (
	"cmp"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

const (
	// The n residuals are divided, in order of prediction, into about ∛n/2 groups, and
	// each gives a pair of scales. More groups would overfit, and lower the coverage.
	maxScaleCount = 20
	minGroupRows  = 100
	// A scale is the mean of the residuals between these two quantiles of its tail.
	outerQuantile = 0.02
	innerQuantile = 0.15
	// minScaleShare bounds a scale from below, relative to the sum of its pair.
	minScaleShare = 0.1
	// levelSteps is the number of stored levels between a level and 1, while the rows allow it.
	levelSteps = 25
)

type residual struct{ prediction, value, weight float64 }

// FitIntervals fits normalised split-conformal intervals to held-out predictions
// (Papadopoulos, Gammerman and Vovk, 2008), with a separate scale for each sign of the residual.
// It returns nil if a residual overflows.
func FitIntervals(heldOut *pipeline.Predictions) *model.Intervals {
	var residuals []residual
	var absoluteSum float64
	for row, prediction := range heldOut.Values {
		value := heldOut.Targets[row] - prediction
		residuals = append(residuals, residual{prediction, value, metrics.GetWeight(heldOut, row)})
		absoluteSum += math.Abs(value)
	}
	if len(residuals) == 0 || !(absoluteSum < math.MaxFloat64/2) {
		return nil
	}
	groups := groupByPrediction(residuals)
	minScale := max(1e-3*absoluteSum/float64(len(residuals)), math.SmallestNonzeroFloat64)
	intervals := fitScales(groups, fitScales(groups, nil, minScale), minScale)
	intervals.Rows = int64(len(residuals))
	for i := range residuals {
		r := &residuals[i]
		below, above := intervals.GetScales(r.prediction)
		r.value = max(-r.value/below, r.value/above)
	}
	fitFactors(intervals, residuals)
	return intervals
}

// groupByPrediction sorts residuals by prediction, and divides them into groups whose median predictions differ.
func groupByPrediction(residuals []residual) (groups [][]residual) {
	slices.SortStableFunc(residuals, func(a, b residual) int { return cmp.Compare(a.prediction, b.prediction) })
	groupCount := min(int(math.Cbrt(float64(len(residuals)))/2), maxScaleCount, len(residuals)/minGroupRows)
	groupRows := len(residuals) / max(groupCount, 1)
	for len(residuals) > 0 {
		end := min(groupRows, len(residuals))
		for end < len(residuals) && (residuals[end].prediction == residuals[end-1].prediction || len(residuals)-end < groupRows/2) {
			end++
		}
		groups = append(groups, residuals[:end])
		residuals = residuals[end:]
	}
	return groups
}

// fitScales returns the scales at the median prediction of each group. If estimate
// is set, it first removes the trend within each group, which would inflate the tails.
func fitScales(groups [][]residual, estimate *model.Intervals, minScale float64) *model.Intervals {
	intervals := &model.Intervals{}
	for index, group := range groups {
		intervals.Predictions = append(intervals.Predictions, group[len(group)/2].prediction)
		group = slices.Clone(group)
		for i := 0; estimate != nil && i < len(group); i++ {
			r := &group[i]
			below, above := estimate.GetScales(r.prediction)
			r.value = min(r.value, 0)/below*estimate.Below[index] + max(r.value, 0)/above*estimate.Above[index]
		}
		slices.SortStableFunc(group, compareValues)
		below := -computeMeanBetween(group, outerQuantile, innerQuantile)
		above := computeMeanBetween(group, 1-innerQuantile, 1-outerQuantile)
		floor := max(minScaleShare*(math.Abs(below)+math.Abs(above)), minScale)
		intervals.Below = append(intervals.Below, max(below, floor))
		intervals.Above = append(intervals.Above, max(above, floor))
	}
	return intervals
}

func compareValues(a, b residual) int { return cmp.Compare(a.value, b.value) }

func sumWeights(residuals []residual) (total float64) {
	for _, r := range residuals {
		total += r.weight
	}
	return total
}

// computeMeanBetween returns the weighted mean of the sorted residuals between two quantiles.
func computeMeanBetween(sorted []residual, from, to float64) (mean float64) {
	totalWeight := sumWeights(sorted)
	var start float64
	for _, r := range sorted {
		end := start + r.weight/totalWeight
		mean += r.value * (max(min(end, to)-max(start, from), 0) / (to - from))
		start = end
	}
	return mean
}

// fitFactors stores order statistics of the normalised residuals. The one of rank
// k among n covers k/(n+1) of new rows.
func fitFactors(intervals *model.Intervals, normalised []residual) {
	slices.SortStableFunc(normalised, compareValues)
	rowCount := float64(len(normalised))
	weightScale := rowCount / (rowCount + 1) / sumWeights(normalised)
	intervals.Levels = []float64{0}
	intervals.Factors = []float64{0}
	var level, storedLevel float64
	for i, r := range normalised {
		level += r.weight * weightScale
		if level-storedLevel >= (1-storedLevel)/levelSteps || i == len(normalised)-1 {
			storedLevel = level
			intervals.Levels = append(intervals.Levels, level)
			intervals.Factors = append(intervals.Factors, min(r.value, math.MaxFloat64))
		}
	}
}
