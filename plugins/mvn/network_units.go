package mvn

import (
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/minibatch"
)

// complexUnits is the minibatch.Units of mvn and bcmvn. Its planes are the real
// parts of each component, and then the imaginary parts.
//
// A real column u enters component c as (exp(i·s·u) − exp(−s²/2))/s, with s the
// scale over 2^c. As s tends to 0 that is i·u, so the column can be a plain input,
// at half the cost. The lifted inputs of a component are the real columns, unless
// they are plain, then the complex columns, then the bicomplex ones.
type complexUnits struct {
	shape          minibatch.Shape
	projection     kernel.Projection
	componentCount int
	scale          float64
	// curvedCount is the number of real columns that are lifted: all or none.
	curvedCount int
	// complexFeatures and bicomplexFeatures hold the index of the first part of each such number that is lifted.
	complexFeatures, bicomplexFeatures []int
}

func newComplexUnits(s minibatch.Settings, inputs learner.Inputs, pooled []learner.Column, componentCount int) *complexUnits {
	planeCount := 2 * componentCount
	u := &complexUnits{componentCount: componentCount, scale: s[scaleOption]}
	u.shape = minibatch.Shape{UnitCount: s.Int(minibatch.UnitCount), PlaneCount: planeCount, BiasMeans: make([]float32, planeCount)}
	if u.scale < minScale {
		u.shape.PlainCount = inputs.Real
	} else {
		u.curvedCount = inputs.Real
		u.shape.ScratchWidth = 2 * kernel.Pad(inputs.Real)
	}
	u.complexFeatures = listNumbers(inputs.Real, inputs.Complex, 2, pooled)
	u.bicomplexFeatures = listNumbers(inputs.Real+2*inputs.Complex, inputs.Bicomplex, 4, pooled)
	u.shape.LiftedFeatures = u.listLiftedFeatures()
	if s.Bool(minibatch.Deep) {
		u.projection = kernel.Projection{Parts: planeCount, Epsilon: 1}
		u.shape.WeightGain = 1
		u.shape.BiasStdDev = 0.5
		return u
	}
	// A wide layer starts near z = 1, where it is almost linear, and its outputs near 0.
	u.projection = kernel.Projection{Parts: planeCount, Epsilon: 1e-6, Offset: 1}
	if s.Bool(minibatch.Format1) {
		u.projection.Parts = 2 // Each component was normalized by its own modulus.
	}
	u.shape.WeightGain = 0.1 / math.Sqrt2
	if u.curvedCount > 0 {
		u.shape.WeightGain *= math.Sqrt(float64(planeCount))
	}
	u.shape.ReadoutGain = 10
	for component := range componentCount {
		u.shape.BiasMeans[component] = 1
	}
	return u
}

// listNumbers returns the first features of count numbers of partCount parts, leaving out the pooled columns.
func listNumbers(first, count, partCount int, pooled []learner.Column) (features []int) {
	for feature := first; feature < first+count*partCount; feature += partCount {
		if !slices.ContainsFunc(pooled, func(c learner.Column) bool { return c.Offset <= feature && feature < c.Offset+c.Width() }) {
			features = append(features, feature)
		}
	}
	return features
}

func (u *complexUnits) listLiftedFeatures() (features []int) {
	for i := range u.curvedCount {
		features = append(features, i)
	}
	features = append(features, u.complexFeatures...)
	// A lone component takes both idempotent parts of a bicomplex column.
	for part := range 2 / u.componentCount {
		for _, feature := range u.bicomplexFeatures {
			features = append(features, feature+2*part)
		}
	}
	return features
}

func (u *complexUnits) Shape() minibatch.Shape { return u.shape }

// getArc returns a component's scale, and the mean of the cosine over normal values.
func (u *complexUnits) getArc(component int) (scale, shift float32) {
	s := math.Ldexp(u.scale, -component)
	return float32(s), float32(math.Exp(-s * s / 2))
}

func (u *complexUnits) Lift(x, features, scratch kernel.Mat) {
	count := len(u.shape.LiftedFeatures)
	cosines, sines := scratch.ColRange(0, scratch.Cols/2), scratch.ColRange(scratch.Cols/2, scratch.Cols)
	for component := range u.componentCount {
		if u.curvedCount > 0 {
			for i := range features.Rows {
				clear(sines.Row(i)[copy(sines.Row(i), features.Row(i)[:u.curvedCount]):])
			}
			scale, shift := u.getArc(component)
			kernel.Phase(cosines, sines, sines, scale, shift)
		}
		for i := range features.Rows {
			re := x.Row(i)[component*count:][:count]
			im := x.Row(i)[(u.componentCount+component)*count:][:count]
			copy(re[:u.curvedCount], cosines.Row(i))
			copy(im[:u.curvedCount], sines.Row(i))
			u.liftComplexColumns(component, re[u.curvedCount:], im[u.curvedCount:], features.Row(i))
		}
	}
}

// liftComplexColumns writes one row's complex and bicomplex columns. A second
// component takes the conjugate of a complex column. Each component takes its own
// idempotent part of a bicomplex column, and a lone one takes both.
func (u *complexUnits) liftComplexColumns(component int, re, im, features []float32) {
	for i, feature := range u.complexFeatures {
		re[i] = features[feature]
		im[i] = float32(1-2*component) * features[feature+1]
	}
	for i, feature := range u.bicomplexFeatures {
		idempotent := splitBicomplex(features[feature:])
		index := len(u.complexFeatures) + i
		for part := component; part < len(idempotent); part += u.componentCount {
			re[index] = real(idempotent[part])
			im[index] = imag(idempotent[part])
			index += len(u.bicomplexFeatures)
		}
	}
}

// splitBicomplex returns the idempotent components of the number whose four parts start x.
func splitBicomplex(x []float32) [2]complex64 {
	first, second := bicomplex.New(float64(x[0]), float64(x[1]), float64(x[2]), float64(x[3])).Idempotent()
	return [2]complex64{complex64(first), complex64(second)}
}

func (u *complexUnits) Activate(h, z kernel.Mat) { kernel.Project(h, z, u.projection) }

func (u *complexUnits) Backward(z, dh kernel.Mat) { kernel.ProjectBackward(z, dh, u.projection) }

// tieComplex replaces four blocks with the nearest of the form [[A, B], [−B, A]], which multiplies by A + iB.
func tieComplex(realToReal, realToImaginary, imaginaryToReal, imaginaryToImaginary kernel.Mat) {
	average := func(a, b kernel.Mat, sign float32) {
		kernel.Combine(a, 0.5, a, 0.5*sign, b)
		kernel.Combine(b, sign, a, 0, a)
	}
	average(realToReal, imaginaryToImaginary, 1)
	average(realToImaginary, imaginaryToReal, -1)
}

// Tie makes each component's blocks complex, and clears the others: the product of
// bicomplex numbers does not mix their idempotent components.
func (u *complexUnits) Tie(weights kernel.Mat) {
	height, width := weights.Rows/u.shape.PlaneCount, weights.Cols/u.shape.PlaneCount
	getBlock := func(inputPlane, outputPlane int) kernel.Mat {
		return weights.RowRange(inputPlane*height, (inputPlane+1)*height).ColRange(outputPlane*width, (outputPlane+1)*width)
	}
	for input := range u.componentCount {
		re, im := input, u.componentCount+input
		tieComplex(getBlock(re, re), getBlock(re, im), getBlock(im, re), getBlock(im, im))
		for outputPlane := range u.shape.PlaneCount {
			for i := 0; i < height && outputPlane%u.componentCount != input; i++ {
				clear(getBlock(re, outputPlane).Row(i))
				clear(getBlock(im, outputPlane).Row(i))
			}
		}
	}
}
