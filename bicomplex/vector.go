package bicomplex

import "math"

// Inner returns the sum of x[l]·Star(y[l]). The inner product of a vector with
// itself is hyperbolic and non-negative; that of two vectors need not be.
// Inner panics if the lengths differ.
func Inner(x, y []Number) Number {
	if len(x) != len(y) {
		panic("bicomplex: the vectors differ in length")
	}
	var sum Number
	for l := range x {
		sum = sum.Add(x[l].Mul(Star(y[l])))
	}
	return sum
}

// Norm returns the hyperbolic norm of a vector, whose square is Inner(x, x).
func Norm(x []Number) Hyperbolic {
	var norm Hyperbolic
	for _, z := range x {
		size := HyperbolicAbs(z)
		norm = Hyperbolic{math.Hypot(norm.S, size.S), math.Hypot(norm.T, size.T)}
	}
	return norm
}
