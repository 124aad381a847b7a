package metrics

import (
	"math"

	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Regression is the quality of predicted amounts, in the target's units.
type Regression struct {
	RMSE float64 `json:"rmse"`
	MAE  float64 `json:"mae"`
	// R2 is 1 less the squared error over the target's variance. If the target
	// does not vary, it is 1 for exact predictions and otherwise 0.
	R2 float64 `json:"r2"`

	baseline model.MetricValues
}

// GetValues returns the metrics, and their baselines: those of the mean, and the MAE of the median.
func (r *Regression) GetValues() (values, baseline model.MetricValues) {
	return model.MetricValues{model.RMSE: r.RMSE, model.MAE: r.MAE, model.R2: r.R2}, r.baseline
}

// Regressor accumulates a Regression. Its zero value is empty.
type Regressor struct {
	// WithMedian adds the baseline of the MAE, which costs more than the rest.
	WithMedian bool

	totalWeight, squaredErrorSum, absoluteErrorSum float64
	// targetMean and squaredDeviationSum follow West's weighted update.
	targetMean, squaredDeviationSum float64
	// offsets holds each target minus firstTarget, so that a large mean costs no resolution.
	offsets     histogram
	firstTarget float64
}

// Add counts the rows of predictions.
func (r *Regressor) Add(predictions *pipeline.Predictions) {
	for row, predicted := range predictions.Values {
		actual := predictions.Targets[row]
		weight := GetWeight(predictions, row)
		if weight == 0 {
			continue
		}
		if r.totalWeight == 0 {
			r.firstTarget = actual
		}
		residual := predicted - actual
		deviation := actual - r.targetMean
		r.totalWeight += weight
		r.squaredErrorSum += weight * residual * residual
		r.absoluteErrorSum += weight * math.Abs(residual)
		r.targetMean += deviation * (weight / r.totalWeight)
		r.squaredDeviationSum += weight * deviation * (actual - r.targetMean)
		if r.WithMedian {
			offset := actual - r.firstTarget
			r.offsets.add(getNumberKey(offset), bin{weight: weight, valueSum: weight * offset})
		}
	}
}

// getNumberKey orders numbers by their sign, exponent and first 20 bits of mantissa.
func getNumberKey(value float64) int32 {
	key := int32(math.Float64bits(math.Abs(value)) >> 32)
	if value < 0 {
		return -key
	}
	return key
}

// Result returns the metrics of the rows so far. One that overflows is the largest float.
func (r *Regressor) Result() *Regression {
	result := &Regression{
		RMSE: limitToFinite(math.Sqrt(divide(r.squaredErrorSum, r.totalWeight))),
		MAE:  limitToFinite(divide(r.absoluteErrorSum, r.totalWeight)),
		baseline: model.MetricValues{
			model.RMSE: limitToFinite(math.Sqrt(divide(r.squaredDeviationSum, r.totalWeight))),
			model.R2:   0,
		},
	}
	if r.squaredDeviationSum > 0 || r.squaredErrorSum == 0 {
		result.R2 = max(1-divide(limitToFinite(r.squaredErrorSum), limitToFinite(r.squaredDeviationSum)), -math.MaxFloat64)
	}
	if r.WithMedian {
		result.baseline[model.MAE] = limitToFinite(r.computeMedianError())
	}
	return result
}

// computeMedianError returns the mean absolute deviation from the median, which is
// half the difference between the means of the upper and the lower half.
func (r *Regressor) computeMedianError() float64 {
	bins, total := r.offsets.sortBins()
	var upper bin
	for _, next := range bins {
		share := (total.weight/2 - upper.weight) / next.weight
		upper.add(next.scale(min(share, 1)))
		if share <= 1 {
			break
		}
	}
	return max(divide(2*upper.valueSum-total.valueSum, total.weight), 0)
}

func limitToFinite(value float64) float64 {
	if value < math.MaxFloat64 {
		return value
	}
	return math.MaxFloat64
}
