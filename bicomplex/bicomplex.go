// Package bicomplex provides bicomplex and hyperbolic numbers, in the manner of
// math/cmplx.
//
// A bicomplex number is x1 + i·x2 + j·x3 + ij·x4, where i and j commute and both
// square to -1. It can also be written λ1·e1 + λ2·e2 with complex λ1 and λ2,
// where e1 = (1+ij)/2 and e2 = (1-ij)/2. In that idempotent form, arithmetic acts
// on λ1 and λ2 separately.
//
// The definitions follow section 2 of D. Alpay, K. Diki and M. Vajiac, "A note
// on the complex and bicomplex valued neural networks".
package bicomplex

import (
	"errors"
	"math"
	"math/cmplx"
)

// Number is the bicomplex number Z1 + j·Z2. The zero value is 0, and == compares exactly.
type Number struct{ Z1, Z2 complex128 }

// ErrNotInvertible is the error of dividing by 0, by a zero divisor, or by a
// number whose inverse float64 cannot hold.
var ErrNotInvertible = errors.New("bicomplex: the number has no inverse")

// New returns x1 + i·x2 + j·x3 + ij·x4.
func New(x1, x2, x3, x4 float64) Number { return Number{complex(x1, x2), complex(x3, x4)} }

// FromIdempotent returns λ1·e1 + λ2·e2.
func FromIdempotent(λ1, λ2 complex128) Number {
	λ1, λ2 = half(λ1), half(λ2)
	return Number{λ1 + λ2, timesI(λ1 - λ2)}
}

// E1 returns the idempotent (1+ij)/2.
func E1() Number { return FromIdempotent(1, 0) }

// E2 returns the idempotent (1-ij)/2.
func E2() Number { return FromIdempotent(0, 1) }

// Cartesian returns the coefficients of 1, i, j and ij.
func (z Number) Cartesian() (x1, x2, x3, x4 float64) {
	return real(z.Z1), imag(z.Z1), real(z.Z2), imag(z.Z2)
}

// Idempotent returns the coefficients of e1 and e2: Z1 - i·Z2 and Z1 + i·Z2.
func (z Number) Idempotent() (λ1, λ2 complex128) {
	turned := timesI(z.Z2)
	return z.Z1 - turned, z.Z1 + turned
}

func timesI(z complex128) complex128 { return complex(-imag(z), real(z)) }
func half(z complex128) complex128   { return complex(real(z)/2, imag(z)/2) }

// Add returns z + w.
func (z Number) Add(w Number) Number { return Number{z.Z1 + w.Z1, z.Z2 + w.Z2} }

// Sub returns z - w.
func (z Number) Sub(w Number) Number { return Number{z.Z1 - w.Z1, z.Z2 - w.Z2} }

// Neg returns -z.
func (z Number) Neg() Number { return Number{}.Sub(z) }

// Scale returns c·z.
func (z Number) Scale(c complex128) Number { return Number{c * z.Z1, c * z.Z2} }

// Mul returns z·w.
func (z Number) Mul(w Number) Number { return Number{z.Z1*w.Z1 - z.Z2*w.Z2, z.Z1*w.Z2 + z.Z2*w.Z1} }

// Div returns z·Inv(w), or [ErrNotInvertible].
func (z Number) Div(w Number) (Number, error) {
	inverse, err := Inv(w)
	if err != nil {
		return Number{}, err
	}
	return z.Mul(inverse), nil
}

// Inv returns 1/z, which is always finite, or [ErrNotInvertible].
func Inv(z Number) (Number, error) {
	inverse := componentwise(z, func(λ complex128) complex128 { return 1 / λ })
	if IsInf(z) || IsInf(inverse) || IsNaN(inverse) {
		return Number{}, ErrNotInvertible
	}
	return inverse, nil
}

// IsZeroDivisor reports whether exactly one idempotent component of z is 0.
func IsZeroDivisor(z Number) bool {
	λ1, λ2 := z.Idempotent()
	return (λ1 == 0) != (λ2 == 0)
}

// IsInf reports whether any part of z is infinite.
func IsInf(z Number) bool { return cmplx.IsInf(z.Z1) || cmplx.IsInf(z.Z2) }

// IsNaN reports whether some part of z is NaN and none is infinite.
func IsNaN(z Number) bool { return !IsInf(z) && (cmplx.IsNaN(z.Z1) || cmplx.IsNaN(z.Z2)) }

// Bar returns the conjugate that negates i.
func Bar(z Number) Number { return Number{cmplx.Conj(z.Z1), cmplx.Conj(z.Z2)} }

// Dagger returns the conjugate that negates j. It swaps the idempotent components.
func Dagger(z Number) Number { return Number{z.Z1, -z.Z2} }

// Star returns the conjugate that negates both i and j. It conjugates each
// idempotent component in its place.
func Star(z Number) Number { return Bar(Dagger(z)) }

// Abs returns the Euclidean norm of z. It is not multiplicative: Abs(z·w) can
// reach √2·Abs(z)·Abs(w).
func Abs(z Number) float64 { return math.Hypot(cmplx.Abs(z.Z1), cmplx.Abs(z.Z2)) }

// HyperbolicAbs returns the hyperbolic norm |λ1|·e1 + |λ2|·e2, which is multiplicative.
func HyperbolicAbs(z Number) Hyperbolic {
	λ1, λ2 := z.Idempotent()
	return Hyperbolic{cmplx.Abs(λ1), cmplx.Abs(λ2)}
}

// Pow returns z to the power n. Pow(z, 0) is 1 for every z. A negative n gives
// [ErrNotInvertible] if z has no inverse.
func Pow(z Number, n int) (Number, error) {
	if n < 0 {
		var err error
		if z, err = Inv(z); err != nil {
			return Number{}, err
		}
	}
	power := Number{Z1: 1}
	for ; n != 0; n /= 2 {
		if n%2 != 0 {
			power = power.Mul(z)
		}
		z = z.Mul(z)
	}
	return power, nil
}

// Sqrt returns the root of z whose idempotent components are principal square roots.
func Sqrt(z Number) Number { return componentwise(z, cmplx.Sqrt) }

// Exp returns e to the power z.
func Exp(z Number) Number { return componentwise(z, cmplx.Exp) }

// Log returns the logarithm of z whose idempotent components are principal
// values. It is not finite for 0 or a zero divisor.
func Log(z Number) Number { return componentwise(z, cmplx.Log) }

func componentwise(z Number, f func(complex128) complex128) Number {
	λ1, λ2 := z.Idempotent()
	return FromIdempotent(f(λ1), f(λ2))
}
