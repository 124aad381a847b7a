package mvn

import (
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/plugins/internal/minibatch"
)

// complexValue names the two parts of a complex tensor in a graph.
type complexValue struct{ re, im string }

// Export is Forward in ONNX. A signal is a tensor of rows by time steps by filters.
func (c *convolution) Export(g *onnx.Graph, values string, weights kernel.Mat) string {
	signals := make([]complexValue, len(c.products))
	for index, p := range c.products {
		switch bank := index / signalsPerBank; index % signalsPerBank {
		case sumSignal:
			signals[index] = c.exportSums(g, values, bank, c.selectBank(weights, bank))
		case phaseSignal:
			z := signals[index-1]
			norm := exportModulus(g, z, phaseProjection.Epsilon)
			signals[index] = complexValue{g.Op("Div", z.re, norm), g.Op("Div", z.im, norm)}
		default:
			signals[index] = c.exportProduct(g, signals, p)
		}
	}
	computeMean := func(value string) string {
		return g.Node("ReduceMean", []string{value}, onnx.IntsAttr("axes", 1), onnx.IntAttr("keepdims", 0))
	}
	var outputs []string
	for _, s := range c.statistics {
		terms := c.exportProduct(g, signals, s.product)
		switch s.reduction {
		case realPart:
			outputs = append(outputs, computeMean(terms.re))
		case imaginaryPart:
			outputs = append(outputs, computeMean(terms.im))
		case modulus:
			outputs = append(outputs, exportModulus(g, complexValue{computeMean(terms.re), computeMean(terms.im)}, modulusEpsilon))
		case rootOfRealPart:
			outputs = append(outputs, g.Op("Sqrt", g.Op("Add", computeMean(terms.re), g.Scalar(modulusEpsilon))))
		}
	}
	return g.Join(outputs...)
}

func exportModulus(g *onnx.Graph, z complexValue, epsilon float32) string {
	return g.Op("Sqrt", g.Op("Sum", g.Op("Mul", z.re, z.re), g.Op("Mul", z.im, z.im), g.Scalar(epsilon)))
}

// exportSums applies one bank's filters.
func (c *convolution) exportSums(g *onnx.Graph, values string, bank int, weights kernel.Mat) complexValue {
	samples := complexValue{g.Columns(values, 0, 2*c.length, 2), g.Columns(values, 1, 2*c.length, 2)}
	if c.isBicomplexColumn {
		samples = exportIdempotentPart(g, bank, func(part int) string { return g.Columns(values, part, 4*c.length, 4) })
	}
	// The joined samples have all the real parts first.
	stepCount := c.stepCounts[sumSignal]
	var indices []int64
	for step := range stepCount {
		for tap := range c.tapCount {
			indices = append(indices, int64(step+tap), int64(c.length+step+tap))
		}
	}
	windows := g.Gather(g.Join(samples.re, samples.im), g.Constant(onnx.Int64s(indices, stepCount, 2*c.tapCount)), 1)
	return complexValue{
		g.Op("MatMul", windows, minibatch.ExportMatrix(g, weights.ColRange(0, filterCount))),
		g.Op("MatMul", windows, minibatch.ExportMatrix(g, weights.ColRange(filterCount, signalWidth))),
	}
}

func (c *convolution) exportProduct(g *onnx.Graph, signals []complexValue, p product) complexValue {
	left := signals[p.left]
	if p.right == constantOne {
		return left
	}
	right := signals[p.right]
	if stepCount := c.stepCounts[p.left]; p.lag > 0 {
		left = complexValue{g.Columns(left.re, p.lag, stepCount, 1), g.Columns(left.im, p.lag, stepCount, 1)}
		right = complexValue{g.Columns(right.re, 0, stepCount-p.lag, 1), g.Columns(right.im, 0, stepCount-p.lag, 1)}
	}
	if p.conjugate {
		right.im = g.Op("Neg", right.im)
	}
	return complexValue{
		g.Op("Sub", g.Op("Mul", left.re, right.re), g.Op("Mul", left.im, right.im)),
		g.Op("Add", g.Op("Mul", left.im, right.re), g.Op("Mul", left.re, right.im)),
	}
}
