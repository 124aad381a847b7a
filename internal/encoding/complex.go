package encoding

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// maxModulus is the modulus to which a scaled complex or bicomplex value is
// clamped, keeping its phase, so that one outlier cannot dominate training.
const maxModulus = 20

// addModulusColumn appends a complex or bicomplex column whose values are divided
// by their root-mean-square modulus.
func (s *scaler) addModulusColumn(c *model.Column) {
	partCount := c.Kind.Parts()
	for first := 0; first < c.Numbers(); first += partCount {
		size := 0.0
		for k := first; k < first+partCount; k++ {
			size = math.Hypot(size, math.Hypot(c.Mean[k], c.Deviation[k]))
		}
		for range partCount {
			s.scale = append(s.scale, invertSize(size))
		}
	}
}

// scaleModulus scales values of partCount parts and keeps their phase. A value
// with a missing part becomes 0.
func scaleModulus[T cells.Float](scale []float64, partCount int, dst kernel.Mat, src kernel.Matrix[T]) (hasMissing bool) {
	for i := range src.Rows {
		input := src.Row(i)
		output := dst.Row(i)
		for j := 0; j < len(input); j += partCount {
			factor := scale[j]
			squares := 0.0
			for _, part := range input[j : j+partCount] {
				squares += float64(float64(part) * factor * float64(part) * factor)
			}
			if !(squares <= maxModulus*maxModulus) {
				halfModulus := 0.0
				for _, part := range input[j : j+partCount] {
					halfModulus = math.Hypot(halfModulus, float64(part)/2)
				}
				if !isFinite(halfModulus) {
					clear(output[j : j+partCount])
					hasMissing = true
					continue
				}
				factor = min(factor, maxModulus/2/halfModulus)
			}
			for k := j; k < j+partCount; k++ {
				output[k] = float32(float64(input[k]) * factor)
			}
		}
	}
	return hasMissing
}

// addModulusNodes is scaleModulus in ONNX.
func (g *Graph) addModulusNodes(scale []float64, partCount int, matrix string) string {
	const (
		sameRowCount = 0
		minUnit      = 1e-300
	)
	valueCount := len(scale) / partCount
	x := g.Op("Reshape", matrix, g.Ints(sameRowCount, int64(valueCount), int64(partCount)))
	sumParts := func(value string) string { return g.Op("ReduceSum", value, g.Ints(2)) }
	// The modulus is computed in units of the largest part, so that no square overflows.
	unit := g.Op("Max", g.Node("ReduceMax", []string{g.Op("Abs", x)}, onnx.IntsAttr("axes", 2)), g.AddDouble(minUnit))
	inUnits := g.Op("Div", x, unit)
	limit := g.Op("Div", g.Op("Div", g.AddDouble(maxModulus), unit), g.Op("Sqrt", sumParts(g.Op("Mul", inUnits, inUnits))))
	scaled := g.Op("Mul", x, g.Op("Min", g.Constant(onnx.Doubles(scale, valueCount, partCount)), limit))
	isMissing := g.Op("IsNaN", g.Cast(sumParts(g.addMissingMask(x)), onnx.Float))
	result := g.Op("Where", isMissing, g.Scalar(0), g.Cast(scaled, onnx.Float))
	return g.Op("Reshape", result, g.Ints(sameRowCount, int64(len(scale))))
}
