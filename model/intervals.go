package model

import (
	"math"
	"slices"
	"sort"
)

// Intervals holds what conformal prediction intervals need: how the size of
// held-out residuals depends on the prediction, and their distribution relative to that size.
type Intervals struct {
	// Rows is the number of held-out residuals.
	Rows int64 `json:"rows"`
	// Below and Above are the scales of negative and positive residuals at each of
	// Predictions, which increase.
	Predictions []float64 `json:"predictions"`
	Below       []float64 `json:"below"`
	Above       []float64 `json:"above"`
	// The scales times an entry of Factors cover the share of new rows that is in Levels. Both increase.
	Levels  []float64 `json:"levels"`
	Factors []float64 `json:"factors"`
}

// GetMaxLevel returns the highest coverage that the residuals can establish.
func (i *Intervals) GetMaxLevel() float64 { return i.Levels[len(i.Levels)-1] }

// GetFactor returns the multiple of the scales that covers the share level of new rows.
func (i *Intervals) GetFactor(level float64) float64 { return interpolate(i.Levels, i.Factors, level) }

// GetScales returns the scales of the residuals on either side of prediction.
func (i *Intervals) GetScales(prediction float64) (below, above float64) {
	return i.getScale(i.Below, prediction), i.getScale(i.Above, prediction)
}

// getScale interpolates scales. Beyond the first or last, it continues a rising trend, but never a falling one.
func (i *Intervals) getScale(scales []float64, prediction float64) float64 {
	last := len(scales) - 1
	var outer, inner int
	switch {
	case last > 0 && prediction < i.Predictions[0]:
		inner = (last + 1) / 2
	case last > 0 && prediction > i.Predictions[last]:
		outer = last
		inner = last / 2
	default:
		return interpolate(i.Predictions, scales, prediction)
	}
	distance := (prediction - i.Predictions[outer]) / (i.Predictions[outer] - i.Predictions[inner])
	if rise := scales[outer] - scales[inner]; rise > 0 {
		return min(scales[outer]+distance*rise, math.MaxFloat64)
	}
	return scales[outer]
}

// interpolate is linear between the points, and constant outside them.
func interpolate(xs, ys []float64, x float64) float64 {
	next := sort.SearchFloat64s(xs, x)
	if next == 0 || next == len(xs) {
		return ys[min(next, len(ys)-1)]
	}
	share := (x - xs[next-1]) / (xs[next] - xs[next-1])
	return ys[next-1] + share*(ys[next]-ys[next-1])
}

func (i *Intervals) isConsistent() bool {
	if i == nil {
		return true
	}
	knotCount := len(i.Predictions)
	return knotCount > 0 && len(i.Below) == knotCount && len(i.Above) == knotCount && slices.IsSorted(i.Predictions) &&
		len(i.Levels) > 0 && len(i.Factors) == len(i.Levels) && slices.IsSorted(i.Levels)
}
