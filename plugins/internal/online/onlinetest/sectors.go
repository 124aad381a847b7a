package onlinetest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
)

// SampleGaussian returns n complex numbers of mean 0 and variance 1, which float32 can hold.
func SampleGaussian(random *rand.Rand, n int) []complex128 {
	numbers := make([]complex128, n)
	for i := range numbers {
		numbers[i] = complex128(complex64(complex(random.NormFloat64(), random.NormFloat64()) / math.Sqrt2))
	}
	return numbers
}

// Norm returns the Euclidean norm of a vector.
func Norm(vector []complex128) (norm float64) {
	for _, z := range vector {
		norm = math.Hypot(norm, cmplx.Abs(z))
	}
	return norm
}

// LocateSum returns the sector, out of k, of the sum of x under weights whose bias
// comes first, and its distance from the nearer edge divided by their norm.
func LocateSum(weights, x []complex128, k int) (sector int, margin float64) {
	z := weights[0]
	for l := range x {
		z += weights[l+1] * x[l]
	}
	width := 2 * math.Pi / float64(k)
	integer, fraction := math.Modf(math.Mod(cmplx.Phase(z)+2*math.Pi, 2*math.Pi) / width)
	return int(integer), cmplx.Abs(z) * math.Sin(width*min(fraction, 1-fraction)) / Norm(weights)
}

// NewSectorTable returns rows of n complex inputs, labelled by their sector under
// random weights and kept only if their margin is over 0.02. It also returns
// the smallest margin, and the largest norm of a row with its constant 1.
func NewSectorTable(random *rand.Rand, k, n, rowCount int) (table Table, margin, maxNorm float64) {
	table = Table{Inputs: learner.Inputs{Complex: n}, OutputCount: k}
	margin = math.Inf(1)
	weights := SampleGaussian(random, n+1)
	for table.Rows < rowCount {
		x := SampleGaussian(random, n)
		if sector, d := LocateSum(weights, x, k); d > 0.02 {
			table.AddRow(sector, reference.FlattenComplex(x...)...)
			margin = min(margin, d)
			maxNorm = max(maxNorm, math.Hypot(1, Norm(x)))
		}
	}
	return table, margin, maxNorm
}
