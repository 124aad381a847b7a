package mvn

import (
	"math"
	"slices"
	"strconv"

	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// correctionRule is the error-correction rule of the paper's sections 3 and 4, applied
// to each component independently. If the sum z = w0 + Σ w·x is in sector s and
// the expected sector is q, then with x0 = 1
//
//	w += rate/(n+1) (target(q) - target(s)) conj(x)
//
// Rows 2c and 2c+1 of its blocks are the real and imaginary parts of component c.
type correctionRule[T online.Real] struct {
	*encoder[T]
	geometry sectorGeometry
	targets  []complex128
	stepSize float64

	layout        online.Layout
	weights, bias online.Block
	// products holds the four real dot products of a complex one.
	products [4]float64
	sums     []complex128
}

func newCorrectionRule[T online.Real](config neuronConfig) *correctionRule[T] {
	componentCount := config.componentCount()
	r := &correctionRule[T]{
		encoder:  newEncoder[T](config),
		geometry: newSectorGeometry(config.SectorCount),
		stepSize: config.rate / float64(config.inputCount()+1),
		layout:   online.Layout{UnitCount: componentCount},
		sums:     make([]complex128, componentCount),
	}
	r.targets = r.geometry.bisectors
	if config.useEdgeTargets {
		r.targets = r.geometry.edges
	}
	r.weights = r.layout.AppendBlock("weights", 2*componentCount, config.inputCount())
	r.bias = r.layout.AppendBlock("bias", 2*componentCount, 1)
	return r
}

// Layout implements [online.Rule].
func (r *correctionRule[T]) Layout() online.Layout { return r.layout }

// computeSums returns each component's sum for row. The result is valid until the next call of any method.
func (r *correctionRule[T]) computeSums(weights []float64, row []T) []complex128 {
	for component, x := range r.encodeRow(row) {
		w, bias := r.getComponentWeights(weights, component)
		online.Dots(r.products[:2], w, x.re)
		online.Dots(r.products[2:], w, x.im)
		r.sums[component] = bias + complex(r.products[0]-r.products[3], r.products[1]+r.products[2])
	}
	return r.sums
}

// getComponentWeights returns the weights of component, real parts first, and its bias.
func (r *correctionRule[T]) getComponentWeights(weights []float64, component int) ([]float64, complex128) {
	biasOffset := r.bias.RowOffset(2 * component)
	bias := complex(weights[biasOffset], weights[biasOffset+1])
	return weights[r.weights.RowOffset(2*component):r.weights.RowOffset(2*component+2)], bias
}

// Learn implements [online.Rule], and returns 1 if any component was in the wrong sector.
func (r *correctionRule[T]) Learn(state *online.TrainingState, row []T, label online.Label) (loss float64) {
	for component, z := range r.computeSums(state.Weights, row) {
		x := r.componentInputs[component]
		expected := r.ClassSectors[label.Class][component]
		if actual := r.geometry.findSector(z, expected); actual != expected {
			delta := r.targets[expected] - r.targets[actual]
			stepSize := r.stepSize * label.Weight
			r.updateComponent(state, component, x, stepSize*real(delta), stepSize*imag(delta))
			loss = 1
		} else if state.IsPassMistakeFree() {
			norm := math.Sqrt(1 + online.SumSquares(x.re) + online.SumSquares(x.im))
			state.RecordMargin(component, r.geometry.computeMargin(z, expected), norm)
		}
	}
	return loss
}

// updateComponent adds (a + ib)·conj(1, x) to the weights of component.
func (r *correctionRule[T]) updateComponent(state *online.TrainingState, component int, x complexVector[T], a, b float64) {
	state.RecordUpdate(component)
	realOffset := r.weights.RowOffset(2 * component)
	imaginaryOffset := r.weights.RowOffset(2*component + 1)
	// With two sectors one of a and b is always 0.
	if a != 0 {
		online.AddScaled(state, realOffset, a, x.re)
		online.AddScaled(state, imaginaryOffset, -a, x.im)
		state.AddToWeight(r.bias.RowOffset(2*component), a)
	}
	if b != 0 {
		online.AddScaled(state, realOffset, b, x.im)
		online.AddScaled(state, imaginaryOffset, b, x.re)
		state.AddToWeight(r.bias.RowOffset(2*component+1), b)
	}
}

// Score implements [online.Rule]. A class's score is the sum of the
// components' projections on the bisectors of its sectors.
func (r *correctionRule[T]) Score(weights []float64, row []T, scores []float64) {
	sums := r.computeSums(weights, row)
	highest := math.Inf(-1)
	secondHighest := math.Inf(-1)
	for class, sectors := range r.ClassSectors {
		score := 0.0
		for component, z := range sums {
			score += dot(r.geometry.bisectors[sectors[component]], z)
		}
		scores[class] = score
		secondHighest = max(secondHighest, min(highest, score))
		highest = max(highest, score)
	}
	// Scores tie on an edge, although the edge belongs to exactly one sector. That
	// sector's class gets an increment that is large enough to survive rounding to float32.
	increment := 1e-30
	for _, z := range sums {
		increment += 5e-7 * l1Norm(z)
	}
	if highest-secondHighest < increment {
		if class := r.findClass(sums); class >= 0 {
			scores[class] = highest + increment
		}
	}
}

// findClass returns the class whose sectors contain sums, or -1.
func (r *correctionRule[T]) findClass(sums []complex128) int {
	contains := func(sector int, z complex128) bool { return r.geometry.findSector(z, sector) == sector }
	return slices.IndexFunc(r.ClassSectors, func(sectors []int) bool { return slices.EqualFunc(sectors, sums, contains) })
}

// ComputeFigures implements [online.Convergent]. With two components, each one's
// figures end in _1 or _2, and "updates" counts the steps that changed either.
func (r *correctionRule[T]) ComputeFigures(state *online.TrainingState, converged bool) map[string]float64 {
	figures := map[string]float64{
		"updates": float64(state.MistakeCount),
		"steps":   float64(slices.Max(state.LastUpdateSteps)),
	}
	for component := range r.layout.UnitCount {
		suffix := ""
		if r.layout.UnitCount > 1 {
			suffix = "_" + strconv.Itoa(component+1)
		}
		figures["updates"+suffix] = float64(state.UpdateCounts[component])
		figures["steps"+suffix] = float64(state.LastUpdateSteps[component])
		if !converged {
			continue
		}
		margin := 0.0
		if state.MinMargins[component] > 0 {
			w, bias := r.getComponentWeights(state.Weights, component)
			margin = state.MinMargins[component] / math.Sqrt(online.SumSquares(w)+dot(bias, bias))
		}
		figures["margin"+suffix] = margin
		bound := computeMistakeBound(r.SectorCount, margin, state.MaxNorms[component], 0)
		if bound < math.MaxFloat64 && !r.useEdgeTargets && !state.IsWeighted() {
			figures["mistake_bound"+suffix] = bound
		}
	}
	return figures
}

// computeMistakeBound returns the maximum number of updates of the bisector rule with
// k sectors, for any order of rows. Some weights of norm 1 must keep every row's sum at
// least margin from the edges of its sector. maxNorm is the largest norm of a row with its
// constant 1. initialNorm is the norm of the initial weights, divided by rate/(n+1).
func computeMistakeBound(k int, margin, maxNorm, initialNorm float64) float64 {
	maxHalfChord := math.Sin(math.Pi * float64(k/2) / float64(k))
	minHalfChord := math.Sin(math.Pi / float64(k))
	return (maxHalfChord*maxNorm*maxNorm/(margin*margin) + initialNorm/margin) / minHalfChord
}
