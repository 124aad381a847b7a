package mvn

import (
	"math"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/minibatch"
)

const (
	// filterCount is the number of units in each bank of a convolution.
	filterCount = kernel.Lanes
	// signalWidth is the number of floats in one time step of a signal: real parts, then imaginary ones.
	signalWidth = 2 * filterCount
	maxTapCount = 12
	// phaseLag is the number of samples over which a change of phase is measured.
	phaseLag = 2
	// modulusEpsilon keeps the root of a pooled square differentiable at 0.
	modulusEpsilon = 1e-4
)

var phaseProjection = kernel.Projection{Parts: 2, Epsilon: 1e-3}

// product is left(t)·right(t − lag), or the same with the conjugate of right.
// Both are indices of signals, or constantOne.
type product struct {
	left, right int
	conjugate   bool
	lag         int
}

const constantOne = -1

// The signals of a bank: its sums z, their phases p = z/|z|, and three products of those.
const (
	sumSignal = iota
	phaseSignal
	squareSignal      // z² = p²·|z|²
	doublePhaseSignal // z·p = p²·|z|
	phaseStepSignal   // p(t)·conj p(t − phaseLag)
	signalsPerBank
)

// reduction turns the mean of a product into a real output.
type reduction int

const (
	realPart reduction = iota
	imaginaryPart
	modulus
	rootOfRealPart
)

// statistic is a reduction of the mean over time of a product.
type statistic struct {
	product
	reduction reduction
}

// convolution is a minibatch.SequenceLayer of multi-valued neurons: banks of complex
// FIR filters, pooled into statistics that change with neither the carrier phase nor
// the start time. The mean of the harmonic pᵏ is what detects k sectors.
//
// A bicomplex column has a bank for each idempotent component. So does a complex
// column in a bicomplex layer, where both components equal the sample.
type convolution struct {
	isBicomplexColumn           bool
	length, tapCount, bankCount int
	// products has an entry for each signal. Those of sums and phases are unused.
	products   []product
	stepCounts []int
	statistics []statistic
}

func newConvolution(c learner.Column, componentCount int) *convolution {
	layer := &convolution{
		isBicomplexColumn: c.Kind == learner.BicomplexKind,
		length:            c.Length,
		tapCount:          min(maxTapCount, c.Length/2),
		bankCount:         max(componentCount, c.Width()/c.Length/2),
	}
	stepCount := layer.length - layer.tapCount + 1
	for bank := range layer.bankCount {
		first := bank * signalsPerBank
		z, p, square, doublePhase, phaseStep := first+sumSignal, first+phaseSignal, first+squareSignal, first+doublePhaseSignal, first+phaseStepSignal
		layer.products = append(layer.products, product{}, product{}, product{left: z, right: z}, product{left: z, right: p}, product{p, p, true, phaseLag})
		layer.stepCounts = append(layer.stepCounts, stepCount, stepCount, stepCount, stepCount, stepCount-phaseLag)
		layer.statistics = append(layer.statistics,
			statistic{product{left: z, right: p, conjugate: true}, realPart},
			statistic{product{left: z, right: z, conjugate: true}, realPart},
			statistic{product{left: square, right: square, conjugate: true}, rootOfRealPart},
			statistic{product{left: z, right: constantOne}, modulus},
			statistic{product{left: square, right: constantOne}, modulus},
			statistic{product{left: doublePhase, right: doublePhase}, modulus},
			statistic{product{left: phaseStep, right: constantOne}, modulus},
			statistic{product{left: phaseStep, right: phaseStep}, modulus})
	}
	if componentCount == 2 {
		// The phase between the two components does not depend on the carrier's.
		cross := product{left: sumSignal, right: signalsPerBank + sumSignal, conjugate: true}
		layer.statistics = append(layer.statistics, statistic{cross, realPart}, statistic{cross, imaginaryPart}, statistic{cross, modulus})
	}
	return layer
}

// Shape describes weights that have, for each bank, two rows for each tap: those
// that multiply the real and the imaginary part of a sample.
func (c *convolution) Shape() minibatch.SequenceShape {
	weightRows := c.bankCount * 2 * c.tapCount
	const productsPerPass = 4 * signalWidth
	return minibatch.SequenceShape{
		WeightRows: weightRows, WeightColumns: signalWidth,
		OutputCount:   len(c.statistics) * filterCount,
		ScratchFloats: (2*len(c.products)*c.length+len(c.statistics))*signalWidth + c.bankCount*2*c.length,
		ProductCount:  int64(c.length) * int64(weightRows*signalWidth+(len(c.products)+len(c.statistics))*productsPerPass),
		WeightCount:   int64(weightRows * filterCount),
	}
}

// Randomize starts each filter as a noisy copy of its middle tap.
func (c *convolution) Randomize(weights kernel.Mat, random *rand.Rand) {
	stdDev := 0.3 / math.Sqrt(float64(c.tapCount))
	for i := range weights.Data {
		weights.Data[i] = float32(stdDev * random.NormFloat64())
	}
	for bank := range c.bankCount {
		middle := c.selectBank(weights, bank).RowRange(c.tapCount/2*2, c.tapCount/2*2+2)
		for filter := range filterCount {
			middle.Row(0)[filter]++
			middle.Row(1)[filterCount+filter]++
		}
	}
	c.Tie(weights)
}

func (c *convolution) selectBank(weights kernel.Mat, bank int) kernel.Mat {
	return weights.RowRange(bank*2*c.tapCount, (bank+1)*2*c.tapCount)
}

func (c *convolution) Tie(weights kernel.Mat) {
	getBlock := func(inputPart, outputPart int) kernel.Mat {
		start := inputPart*weights.Stride + outputPart*filterCount
		return kernel.Mat{Data: weights.Data[start:], Rows: weights.Rows / 2, Cols: filterCount, Stride: 2 * weights.Stride}
	}
	tieComplex(getBlock(0, 0), getBlock(0, 1), getBlock(1, 0), getBlock(1, 1))
}

// workspace divides the scratch space of one call.
type workspace struct {
	*convolution
	scratch []float32
	values  []float32
}

var complexOnes = func() (row [signalWidth]float32) {
	for filter := range filterCount {
		row[filter] = 1
	}
	return row
}()

func repeat(row []float32, rowCount int) kernel.Mat {
	return kernel.Mat{Data: row, Rows: rowCount, Cols: signalWidth}
}

func (w workspace) getSignal(index int) kernel.Mat {
	return kernel.Dense(w.scratch[index*w.length*signalWidth:], w.stepCounts[index%len(w.products)], signalWidth)
}

// getGradient returns the gradient of a signal, as ∂/∂re + i·∂/∂im.
func (w workspace) getGradient(index int) kernel.Mat { return w.getSignal(len(w.products) + index) }

// getSum returns the sum over time of a statistic's product.
func (w workspace) getSum(index int) []float32 {
	return w.scratch[(2*len(w.products)*w.length+index)*signalWidth:][:signalWidth]
}

// getSamples returns a bank's input, with real and imaginary parts in turn.
func (w workspace) getSamples(bank int) []float32 {
	if !w.isBicomplexColumn {
		return w.values
	}
	return w.scratch[len(w.scratch)-(bank+1)*2*w.length:][:2*w.length]
}

// getWindows views a bank's input as one overlapping row of taps for each time step.
func (w workspace) getWindows(bank int) kernel.Mat {
	return kernel.Mat{Data: w.getSamples(bank), Rows: w.stepCounts[sumSignal], Cols: 2 * w.tapCount, Stride: 2}
}

// alignFactors returns the rows of a product's two signals, or of their gradients, that are multiplied.
func alignFactors(p product, get func(int) kernel.Mat) (left, right kernel.Mat) {
	left = get(p.left)
	left = left.RowRange(p.lag, left.Rows)
	if p.right == constantOne {
		return left, repeat(complexOnes[:], left.Rows)
	}
	return left, get(p.right).RowRange(0, left.Rows)
}

// computeSums fills in the signals, and the sums of the statistics.
func (w workspace) computeSums(weights kernel.Mat) {
	for i := 0; w.isBicomplexColumn && i < w.length; i++ {
		for bank, component := range splitBicomplex(w.values[4*i:]) {
			w.getSamples(bank)[2*i] = real(component)
			w.getSamples(bank)[2*i+1] = imag(component)
		}
	}
	for index, p := range w.products {
		switch signal, bank := w.getSignal(index), index/signalsPerBank; index % signalsPerBank {
		case sumSignal:
			kernel.Mul(signal, w.getWindows(bank), w.selectBank(weights, bank))
		case phaseSignal:
			kernel.Project(signal, w.getSignal(index-1), phaseProjection)
		default:
			clear(signal.Data)
			left, right := alignFactors(p, w.getSignal)
			kernel.AddComplexProducts(signal, left, right, p.conjugate)
		}
	}
	for index, s := range w.statistics {
		left, right := alignFactors(s.product, w.getSignal)
		clear(w.getSum(index))
		kernel.AddComplexProducts(repeat(w.getSum(index), left.Rows), left, right, s.conjugate)
	}
}

// reduce returns the output for a mean, and its derivatives by the mean's parts.
func (r reduction) reduce(re, im float32) (output, byReal, byImaginary float32) {
	switch r {
	case realPart:
		return re, 1, 0
	case imaginaryPart:
		return im, 0, 1
	case modulus:
		output = float32(math.Sqrt(float64(re*re + im*im + modulusEpsilon)))
		return output, re / output, im / output
	}
	output = float32(math.Sqrt(float64(re + modulusEpsilon)))
	return output, 0.5 / output, 0
}

func (c *convolution) countSteps(s statistic) float32 { return float32(c.stepCounts[s.left]) }

func (c *convolution) Forward(outputs []float32, weights kernel.Mat, values, scratch []float32) {
	w := workspace{c, scratch, values}
	w.computeSums(weights)
	for index, s := range c.statistics {
		sum, inverseCount := w.getSum(index), 1/c.countSteps(s)
		for filter := range filterCount {
			outputs[index*filterCount+filter], _, _ = s.reduction.reduce(sum[filter]*inverseCount, sum[filterCount+filter]*inverseCount)
		}
	}
}

func (c *convolution) Backward(gradient kernel.Mat, outputGradients []float32, weights kernel.Mat, values, scratch []float32) {
	w := workspace{c, scratch, values}
	w.computeSums(weights)
	for index := range c.products {
		clear(w.getGradient(index).Data)
	}
	for index, s := range c.statistics {
		sum, inverseCount := w.getSum(index), 1/c.countSteps(s)
		for filter := range filterCount {
			_, byReal, byImaginary := s.reduction.reduce(sum[filter]*inverseCount, sum[filterCount+filter]*inverseCount)
			factor := outputGradients[index*filterCount+filter] * inverseCount
			sum[filter] = factor * byReal
			sum[filterCount+filter] = factor * byImaginary
		}
		w.propagateProduct(s.product, repeat(sum, c.stepCounts[s.left]))
	}
	for index := len(c.products) - 1; index >= 0; index-- {
		switch bank := index / signalsPerBank; index % signalsPerBank {
		case sumSignal:
			kernel.MulT(c.selectBank(gradient, bank), w.getWindows(bank), w.getGradient(index))
		case phaseSignal:
			// Nothing else reads this bank's sums from here on, so they can be overwritten.
			sums, sumGradient := w.getSignal(index-1), w.getGradient(index-1)
			kernel.ProjectBackward(sums, w.getGradient(index), phaseProjection)
			kernel.Combine(sumGradient, 1, sumGradient, 1, sums)
		default:
			w.propagateProduct(c.products[index], w.getGradient(index))
		}
	}
}

// propagateProduct adds to the gradients of a product's two signals, given that of the product.
func (w workspace) propagateProduct(p product, gradient kernel.Mat) {
	left, right := alignFactors(p, w.getSignal)
	leftGradient, rightGradient := alignFactors(p, w.getGradient)
	kernel.AddComplexProducts(leftGradient, gradient, right, !p.conjugate)
	switch {
	case p.right == constantOne:
	case p.conjugate:
		kernel.AddComplexProducts(rightGradient, left, gradient, true)
	default:
		kernel.AddComplexProducts(rightGradient, gradient, left, true)
	}
}
