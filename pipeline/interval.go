package pipeline

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// CheckInterval returns an error if a model of target cannot give intervals that cover the share level of rows.
func CheckInterval(target *model.Target, level float64) error {
	switch {
	case level == 0:
		return nil
	case !(level > 0 && level < 1):
		return option.Errorf("%s %g: it must be above 0 and below 1, such as 0.9", option.Interval, level)
	case target.Task != api.Regress:
		return option.Errorf("%s needs a regression model, but this one predicts classes of %q: %s gives their uncertainty",
			option.Interval, target.Name, option.Probabilities)
	case target.Intervals == nil:
		return option.Hintf("%s needs held-out residuals, and the model has none, since it was trained by an earlier version, "+
			"in shards or on too few rows: train it again, or continue it on new rows with %s", option.Interval, option.From)
	case level > target.Intervals.GetMaxLevel():
		return option.Hintf("%s %g: the model's %d held-out residuals support a level of at most %g", option.Interval, level,
			target.Intervals.Rows, math.Floor(1e6*target.Intervals.GetMaxLevel())/1e6)
	}
	return nil
}

// ComputeBounds returns the ends of the interval around each of predictions.
func ComputeBounds(target *model.Target, predictions []float64, level float64) (lower, upper []float64) {
	lower = make([]float64, len(predictions))
	upper = make([]float64, len(predictions))
	factor := target.Intervals.GetFactor(level)
	for i, prediction := range predictions {
		below, above := target.Intervals.GetScales(prediction)
		lower[i] = max(prediction-factor*below, target.GetMinPrediction())
		upper[i] = min(prediction+factor*above, math.MaxFloat64)
	}
	return lower, upper
}
