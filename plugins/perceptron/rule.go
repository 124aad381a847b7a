package perceptron

import (
	"math"

	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// rule is one-versus-rest. With x = (1, row) and y = ±1, a
// row is a mistake if y(a·x) ≤ 0, and a unit's mistake number m makes
//
//	a += rate m^-power y x/‖x‖
type rule[T online.Real] struct {
	rate, power float64
	// firstClass is the class of unit 0.
	firstClass int

	layout        online.Layout
	bias, weights online.Block
	sums          []float64
}

func newRule[T online.Real](inputCount, classCount int, rate, power float64) *rule[T] {
	unitCount := online.CountUnits(classCount)
	r := &rule[T]{
		rate:       rate,
		power:      power,
		firstClass: classCount - unitCount,
		layout:     online.Layout{UnitCount: unitCount},
		sums:       make([]float64, unitCount),
	}
	// The matrix comes first, where it is aligned for the vector kernels.
	r.weights = r.layout.AppendBlock("weights", unitCount, inputCount)
	r.bias = r.layout.AppendBlock("bias", unitCount, 1)
	return r
}

func (r *rule[T]) Layout() online.Layout { return r.layout }

func (r *rule[T]) forward(sums, weights []float64, row []T) {
	online.Dots(sums, r.weights.Slice(weights), row)
	for unit, bias := range r.bias.Slice(weights) {
		sums[unit] += bias
	}
}

// Learn returns 1 if any unit made a mistake.
func (r *rule[T]) Learn(state *online.TrainingState, row []T, label online.Label) float64 {
	r.forward(r.sums, state.Weights, row)
	// Each sum becomes -y(a·x), which is negative unless the unit is mistaken.
	labelUnit := label.Class - r.firstClass
	if len(r.sums) == 1 {
		r.sums[0] *= float64(1 - 2*label.Class) // avoids an unpredictable branch
	} else {
		r.sums[labelUnit] = -r.sums[labelUnit]
	}
	norm := 0.0
	for unit, negatedMargin := range r.sums {
		if negatedMargin < 0 {
			continue
		}
		if norm == 0 {
			norm = normWithBias(row)
		}
		step := -r.rate * label.Weight / norm
		if unit == labelUnit {
			step = -step
		}
		r.updateUnit(state, unit, row, step)
	}
	if norm > 0 {
		return 1
	}
	if state.IsPassMistakeFree() {
		norm = normWithBias(row)
		for unit, negatedMargin := range r.sums {
			state.RecordMargin(unit, -negatedMargin/norm, norm)
		}
	}
	return 0
}

func normWithBias[T online.Real](row []T) float64 { return math.Sqrt(1 + online.SumSquares(row)) }

func (r *rule[T]) updateUnit(state *online.TrainingState, unit int, row []T, step float64) {
	state.RecordUpdate(unit)
	if r.power != 0 {
		step *= math.Pow(float64(state.UpdateCounts[unit]), -r.power)
	}
	online.AddScaled(state, r.weights.RowOffset(unit), step, row)
	state.AddToWeight(r.bias.RowOffset(unit), step)
}

func (r *rule[T]) Score(weights []float64, row []T, scores []float64) {
	scores[0] = 0
	r.forward(scores[r.firstClass:], weights, row)
}

// ComputeFigures returns the units' smallest margin, and the sums of their updates and bounds.
func (r *rule[T]) ComputeFigures(state *online.TrainingState, converged bool) map[string]float64 {
	figures := map[string]float64{}
	for _, updates := range state.UpdateCounts {
		figures["updates"] += float64(updates)
	}
	if !converged {
		return figures
	}
	minMargin := 1.0
	bound := 0.0
	for unit, bias := range r.bias.Slice(state.Weights) {
		margin := state.MinMargins[unit] / math.Sqrt(bias*bias+online.SumSquares(r.weights.Row(state.Weights, unit)))
		minMargin = min(minMargin, margin)
		bound += MistakeBound(margin, r.power)
	}
	figures["margin"] = minMargin
	if !state.IsWeighted() && !math.IsInf(bound, 0) {
		figures["mistake_bound"] = bound
	}
	return figures
}

func (r *rule[T]) buildGraph(weights []float64) []byte {
	affine := online.NewAffine(r.weights.ColumnCount, r.firstClass+r.layout.UnitCount)
	for unit, bias := range r.bias.Slice(weights) {
		affine.AddTerm(r.firstClass+unit, 1, r.weights.Row(weights, unit), bias)
	}
	return affine.BuildGraph()
}
