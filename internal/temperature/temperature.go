// Package temperature fits temperature scaling: the factor that turns scores into
// calibrated log-probabilities.
package temperature

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
)

const bisectionSteps = 12

// Problem is some scored rows whose classes are known.
type Problem struct {
	// Scores has a row for each class, and a column for each entry of Classes.
	Scores  kernel.Mat
	Classes []int32
	// Weights may be empty.
	Weights []float32
	// Offsets, if set, has a value for each class that is added after the scaling.
	Offsets []float32
	// Penalty times the square of the factor's binary logarithm is added to the summed loss.
	Penalty float64
}

// FitInverse is Problem.FitInverse for scores that lie row by row.
func FitInverse(scores []float32, classes []int32, weights []float32) float64 {
	if len(classes) == 0 {
		return 1
	}
	classCount := len(scores) / len(classes)
	p := Problem{Scores: kernel.NewMat(classCount, len(classes)), Classes: classes, Weights: weights}
	kernel.Transpose(p.Scores, kernel.Dense(scores, len(classes), classCount))
	return p.FitInverse()
}

// FitInverse returns the factor of the scores that minimises the weighted log
// loss of their softmax, or 1 if every row's scores are equal.
func (p Problem) FitInverse() float64 {
	margins, spread := p.computeMargins()
	if spread == 0 {
		return 1
	}
	targetMargin := p.sumTargetMargins(margins)
	probabilities := kernel.NewMat(margins.Rows, margins.Cols)
	// The loss is convex in the factor, so its derivative has one zero.
	low, high := 1e-2/spread, 1e5/spread
	var factor float64
	for range bisectionSteps {
		factor = math.Sqrt(low) * math.Sqrt(high)
		derivative := spread * (p.sumExpectedMargins(factor*spread, margins, probabilities) - targetMargin)
		if derivative+2*p.Penalty*math.Log2(factor)/(factor*math.Ln2) < 0 {
			low = factor
		} else {
			high = factor
		}
	}
	return factor
}

func (p Problem) getWeight(row int) float64 {
	if len(p.Weights) == 0 {
		return 1
	}
	return float64(p.Weights[row])
}

// computeMargins returns each score minus the maximum of its row, divided by the
// spread, which is the largest such difference. The columns are padded with zeros.
func (p Problem) computeMargins() (margins kernel.Mat, spread float64) {
	maxima := append([]float32(nil), p.Scores.Row(0)...)
	for class := range p.Scores.Rows {
		for row, score := range p.Scores.Row(class) {
			maxima[row] = max(maxima[row], score)
		}
	}
	for class := range p.Scores.Rows {
		for row, score := range p.Scores.Row(class) {
			spread = max(spread, float64(maxima[row])-float64(score))
		}
	}
	margins = kernel.NewMat(p.Scores.Rows, kernel.Pad(p.Scores.Cols))
	for class := 0; class < margins.Rows && spread > 0; class++ {
		values := margins.Row(class)
		for row, score := range p.Scores.Row(class) {
			values[row] = float32((float64(score) - float64(maxima[row])) / spread)
		}
	}
	return margins, spread
}

// sumTargetMargins returns the weighted sum of the rows' margins under their labels.
// Without label smoothing, rows that are all correct would need an infinite factor.
func (p Problem) sumTargetMargins(margins kernel.Mat) (sum float64) {
	smoothing := 1 / float64(len(p.Classes)+2)
	for class := range margins.Rows {
		for row, margin := range margins.Row(class)[:len(p.Classes)] {
			share := smoothing / float64(margins.Rows)
			if int(p.Classes[row]) == class {
				share += 1 - smoothing
			}
			sum += p.getWeight(row) * share * float64(margin)
		}
	}
	return sum
}

// sumExpectedMargins is sumTargetMargins under the softmax of factor times the margins.
func (p Problem) sumExpectedMargins(factor float64, margins, probabilities kernel.Mat) (sum float64) {
	kernel.Combine(probabilities, float32(factor), margins, 0, margins)
	for class, offset := range p.Offsets {
		for i, values := 0, probabilities.Row(class); i < len(values); i++ {
			values[i] += offset
		}
	}
	expected := make([]float32, margins.Cols)
	kernel.SoftmaxColumns(probabilities, expected)
	clear(expected)
	kernel.AddProducts(kernel.Mat{Data: expected, Rows: margins.Rows, Cols: margins.Cols}, probabilities, margins)
	for row := range p.Classes {
		sum += p.getWeight(row) * float64(expected[row])
	}
	return sum
}
