package bcmvn

import (
	"cmp"
	"fmt"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

// Sectors is the neuron's activation: the [mvn.Sector] of each idempotent component of z.
func Sectors(z bicomplex.Number, k int) (first, second int, err error) {
	λ1, λ2 := z.Idempotent()
	first, err1 := mvn.Sector(λ1, k)
	second, err2 := mvn.Sector(λ2, k)
	return first, second, cmp.Or(err1, err2)
}

// Bisector returns the number whose idempotent components are the bisectors of
// two sectors, out of k.
func Bisector(first, second, k int) bicomplex.Number {
	return bicomplex.FromIdempotent(mvn.Bisector(first, k), mvn.Bisector(second, k))
}

// RobustnessRadius returns the radius of Theorem 4.3. Take a neuron with k
// sectors and n inputs, each of hyperbolic norm at most bound, whose bias is the
// [Bisector] of a pair of sectors. It gives that pair for every row, as long as
// both components of each other weight have a modulus strictly under the radius.
func RobustnessRadius(k, n int, bound bicomplex.Hyperbolic) (float64, error) {
	if !bound.NonNegative() {
		return 0, fmt.Errorf("no robustness radius for the bound %v: a norm has no negative component", bound)
	}
	return mvn.RobustnessRadius(k, n, max(bound.S, bound.T))
}
