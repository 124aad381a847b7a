package mvn

import (
	"fmt"
	"math"
	"math/cmplx"
)

// Sector is the neuron's activation. It returns which of k equal sectors holds z,
// counting anticlockwise from the positive real axis. A sector owns its lower
// edge, and 0 is in sector 0. It is an error if z is not finite or k is under 2.
func Sector(z complex128, k int) (int, error) {
	if k < 2 || cmplx.IsInf(z) || cmplx.IsNaN(z) {
		return 0, fmt.Errorf("invalid z=%v or k=%d: expected a finite z and k of at least 2", z, k)
	}
	return computeSector(z, k), nil
}

// Bisector returns the point of the unit circle in the middle of a sector, out of k.
func Bisector(sector, k int) complex128 { return unitPhasor((float64(sector) + 0.5) / float64(k)) }

// RobustnessRadius returns the radius of Theorem 3.3, sin(π/k)/(n·bound). Take
// a neuron with k sectors and n inputs, none of modulus over bound, whose bias is
// the [Bisector] of a sector. It gives that sector for every row, as long as each
// other weight has a modulus strictly under the radius. The theorem is about
// such constant neurons only, and says nothing of trained ones.
func RobustnessRadius(k, n int, bound float64) (float64, error) {
	if k < 2 || n < 1 || !(bound > 0) || math.IsInf(bound, 0) {
		return 0, fmt.Errorf("invalid k=%d, n=%d or bound=%g: expected k >= 2, n >= 1 and a finite bound > 0", k, n, bound)
	}
	return math.Sin(math.Pi/float64(k)) / (float64(n) * bound), nil
}
