package minibatch

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
)

const (
	// muonGain matches the size of Muon's steps to Adam's at the same rate.
	muonGain = 0.4
	// muonPeriod is the number of steps that share one direction. The momentum changes
	// slowly, and orthogonalizing it costs more than the rest of a small step.
	muonPeriod = 5
	// The Newton-Schulz iteration is X ← X·(a + b·XᵀX + c·(XᵀX)²).
	iterationCount                           = 3
	coefficientA, coefficientB, coefficientC = 3.4445, -4.775, 2.0315
)

// muon is the scratch space of the Muon optimizer (K. Jordan and others, 2024)
// for one matrix. Muon moves along the momentum with its singular values set to about 1.
type muon struct{ next, gram, polynomial kernel.Mat }

func newMuon(rowCount, columnCount int) *muon {
	return &muon{
		next:       kernel.NewMat(rowCount, columnCount),
		gram:       kernel.NewMat(columnCount, columnCount),
		polynomial: kernel.NewMat(columnCount, columnCount),
	}
}

func computeNorm(m kernel.Mat) float64 {
	const minNorm = 1e-12
	return math.Sqrt(kernel.SumSquares(m.Data[:m.Rows*m.Stride])) + minNorm
}

// orthogonalize moves the singular values of x towards 1.
func (m *muon) orthogonalize(x kernel.Mat) {
	kernel.Combine(x, float32(1/computeNorm(x)), x, 0, x)
	current, next := x, m.next
	for iteration := range iterationCount {
		kernel.MulT(m.gram, current, current)
		kernel.Mul(m.polynomial, m.gram, m.gram)
		// The norm of (XᵀX)² bounds the largest singular value far more tightly than
		// that of X. Scaling by it saves an iteration.
		scale := 1.0
		if iteration == 0 {
			scale = math.Pow(computeNorm(m.polynomial), -0.25)
		}
		kernel.Combine(m.polynomial, float32(coefficientC*math.Pow(scale, 5)), m.polynomial, float32(coefficientB*scale*scale*scale), m.gram)
		for i := range m.polynomial.Rows {
			m.polynomial.Data[i*m.polynomial.Stride+i] += float32(coefficientA * scale)
		}
		kernel.Mul(next, current, m.polynomial)
		current, next = next, current
	}
	kernel.Combine(x, 1, current, 0, current)
}

// applyMuon moves a layer's weights, apart from the bias. Muon has no second
// moments, so their matrix holds its direction.
func (t *trainer) applyMuon(p *tile, rate float64, keep float32) {
	weights := p.selectTile(t.weights).RowRange(0, p.biasRow)
	momentum := p.selectTile(t.means).RowRange(0, p.biasRow)
	direction := p.selectTile(t.squares).RowRange(0, p.biasRow)
	gradient := p.gradient.RowRange(0, p.biasRow)
	kernel.Combine(momentum, beta1, momentum, 1-beta1, gradient)
	if t.step%muonPeriod == 0 {
		kernel.Combine(direction, beta1, momentum, 1-beta1, gradient)
		p.muon.orthogonalize(direction)
		t.tie(p, direction) // This removes only rounding errors, which would otherwise accumulate.
	}
	scale := muonGain * math.Sqrt(float64(max(weights.Rows, weights.Cols)))
	kernel.Combine(weights, keep, weights, float32(-rate*scale), direction)
}
