package mvn

import (
	"math"

	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// buildGraph returns Score as an ONNX graph, without its tie-breaking for sums on an edge.
func (r *correctionRule[T]) buildGraph(weights []float64) []byte {
	width := r.inputs.Width()
	realCount := r.inputs.Real
	return online.BuildGraph(width, len(r.ClassSectors), func(graph *onnx.Graph, features string) string {
		var re, im []string
		if realCount > 0 {
			angles := graph.Op("Mul", graph.Columns(features, 0, realCount, 1), graph.Scalar(float32(2*math.Pi*r.arc)))
			re = append(re, graph.Op("Cos", angles))
			im = append(im, graph.Op("Sin", angles))
		}
		if realCount < width {
			re = append(re, graph.Columns(features, realCount, width, 2))
			im = append(im, graph.Columns(features, realCount+1, width, 2))
		}
		sums := r.buildSumMap(weights).AddNodes(graph, graph.Join(append(re, im...)...))
		return r.buildScoreMap().AddNodes(graph, sums)
	})
}

// buildSumMap returns the map from a row's complex values, real parts first, to
// the real and imaginary part of each component's sum.
func (r *correctionRule[T]) buildSumMap(weights []float64) online.Affine {
	valueCount := r.valueCount()
	unpairedCount := r.unpairedCount()
	affine := online.NewAffine(2*valueCount, 2*r.layout.UnitCount)
	for component := range r.layout.UnitCount {
		parts, bias := r.getComponentWeights(weights, component)
		w := complexVector[float64]{re: parts[:r.inputCount()], im: parts[r.inputCount():]}
		realRow := make([]float64, 2*valueCount)
		imaginaryRow := make([]float64, 2*valueCount)
		for i := range valueCount {
			var factor complex128
			if pairedIndex := i - unpairedCount; pairedIndex < 0 {
				factor = w.at(i)
			} else {
				factor = w.at(unpairedCount+pairedIndex/2) * r.getSplitCoefficient(component, pairedIndex%2)
			}
			realRow[i] = real(factor)
			realRow[valueCount+i] = -imag(factor)
			imaginaryRow[i] = imag(factor)
			imaginaryRow[valueCount+i] = real(factor)
		}
		affine.AddTerm(2*component, 1, realRow, real(bias))
		affine.AddTerm(2*component+1, 1, imaginaryRow, imag(bias))
	}
	return affine
}

// getSplitCoefficient returns the coefficient of one member of a pair in the input of component.
func (r *correctionRule[T]) getSplitCoefficient(component, member int) complex128 {
	var pair, components [2]complex128
	pair[member] = 1
	components[0], components[1] = r.SplitPair(pair[0], pair[1])
	return components[component]
}

// buildScoreMap returns the map from the components' sums to the scores.
func (r *correctionRule[T]) buildScoreMap() online.Affine {
	affine := online.NewAffine(2*r.layout.UnitCount, len(r.ClassSectors))
	for class, sectors := range r.ClassSectors {
		var directions []float64
		for _, sector := range sectors {
			bisector := r.geometry.bisectors[sector]
			directions = append(directions, real(bisector), imag(bisector))
		}
		affine.AddTerm(class, 1, directions, 0)
	}
	return affine
}
