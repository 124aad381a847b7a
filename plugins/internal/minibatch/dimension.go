package minibatch

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/arrowfit/arrowfit/learner"
)

const (
	// dimensionRows is the most rows from which a table's dimension is estimated.
	dimensionRows = 64
	// maxDimensionDecay bounds the decay that a table's dimension calls for.
	maxDimensionDecay = 10
)

// estimateDimension returns about how many directions the features vary in:
// tr(C)²/tr(C²) for their covariance C, and at most tr(C). Each direction is one
// more way to fit noise, so the decay rises with it, as in ridge regression.
func estimateDimension(sample learner.Batch) float64 {
	rows := make([][]float64, min(sample.Rows, dimensionRows))
	mean := make([]float64, sample.Width)
	for i := range rows {
		rows[i] = make([]float64, sample.Width)
		for j, v := range sample.Row(i) {
			rows[i][j] = float64(v)
		}
		floats.AddScaled(mean, 1/float64(len(rows)), rows[i])
	}
	// The product of two independent rows has the variance tr(C²).
	var trace float64
	var products []float64
	for i, row := range rows {
		floats.Sub(row, mean)
		trace += floats.Dot(row, row) / float64(len(rows))
		for _, other := range rows[:i] {
			products = append(products, floats.Dot(row, other))
		}
	}
	if variance := stat.Variance(products, nil); variance > 0 {
		return min(trace, trace*trace/variance)
	}
	return 0
}
