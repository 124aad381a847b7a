package snp

import (
	"math"

	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// netThreshold is the net input above which a single unit's output, tanh(net), is
// at least one half.
var netThreshold = math.Nextafter(math.Atanh(0.5), 0)

// onlineRule is the rule of Lotfi and Akbarzadeh-T, as inferred from their prose.
// A row p holds n inputs and then their maximum. With e = t - tanh(net):
//
//	net = v·p - w·p[:n] + b
//	v += rate g p,  w -= rate e p[:n],  b += rate e
//
// where g is e, or max(e, 0) if rectified. A regression leaves out the tanh.
type onlineRule[T online.Real] struct {
	rate      float64
	rectified bool
	// outputCount is the number of classes, or 1 for a regression.
	outputCount int

	layout                       online.Layout
	excitatory, inhibitory, bias online.Block
	nets, inhibition             []float64
}

func newOnlineRule[T online.Real](inputCount, outputCount int, rate float64, rectified bool) *onlineRule[T] {
	unitCount := online.CountUnits(outputCount)
	r := &onlineRule[T]{
		rate:        rate,
		rectified:   rectified,
		outputCount: outputCount,
		layout:      online.Layout{UnitCount: unitCount},
		nets:        make([]float64, unitCount),
		inhibition:  make([]float64, unitCount),
	}
	r.excitatory = r.layout.AppendBlock("excitatory", unitCount, inputCount+1)
	r.inhibitory = r.layout.AppendBlock("inhibitory", unitCount, inputCount)
	r.bias = r.layout.AppendBlock("bias", unitCount, 1)
	return r
}

func (r *onlineRule[T]) Layout() online.Layout { return r.layout }

// forward fills r.nets.
func (r *onlineRule[T]) forward(weights []float64, row []T) {
	online.Dots(r.nets, r.excitatory.Slice(weights), row)
	online.Dots(r.inhibition, r.inhibitory.Slice(weights), row[:len(row)-1])
	for unit, bias := range r.bias.Slice(weights) {
		r.nets[unit] += bias - r.inhibition[unit]
	}
}

// Learn returns half the squared error, summed over the units.
func (r *onlineRule[T]) Learn(state *online.TrainingState, row []T, label online.Label) (loss float64) {
	r.forward(state.Weights, row)
	rate := r.rate * label.Weight
	if r.outputCount == 1 {
		// With no tanh to bound the error, a step that overshot could diverge.
		residual := label.Target - r.nets[0]
		r.updateUnit(state, 0, row, residual*min(rate, 1/(2*online.SumSquares(row)+1)))
		return residual * residual / 2
	}
	labelUnit := label.Class - (r.outputCount - len(r.nets))
	for unit, net := range r.nets {
		residual := -math.Tanh(net)
		if unit == labelUnit {
			residual++
		}
		r.updateUnit(state, unit, row, residual*rate)
		loss += residual * residual / 2
	}
	return loss
}

func (r *onlineRule[T]) updateUnit(state *online.TrainingState, unit int, row []T, step float64) {
	if step > 0 || !r.rectified {
		online.AddScaled(state, r.excitatory.RowOffset(unit), step, row)
	}
	online.AddScaled(state, r.inhibitory.RowOffset(unit), -step, row[:len(row)-1])
	state.AddToWeight(r.bias.RowOffset(unit), step)
}

// Score gives each class its unit's net input, since tanh can saturate into ties.
func (r *onlineRule[T]) Score(weights []float64, row []T, scores []float64) {
	r.forward(weights, row)
	if r.outputCount == 2 {
		scores[0] = 0
		scores[1] = r.nets[0] - netThreshold
		return
	}
	copy(scores, r.nets)
}

// buildGraph returns Score as one affine map, with the effective weights v - w.
func (r *onlineRule[T]) buildGraph(weights []float64) []byte {
	affine := online.NewAffine(r.excitatory.ColumnCount, r.outputCount)
	for unit, bias := range r.bias.Slice(weights) {
		output := unit + r.outputCount - len(r.nets)
		affine.AddTerm(output, 1, r.excitatory.Row(weights, unit), bias)
		affine.AddTerm(output, -1, r.inhibitory.Row(weights, unit), 0)
	}
	if r.outputCount == 2 {
		affine.AddTerm(1, -1, nil, netThreshold)
	}
	return affine.BuildGraph()
}
