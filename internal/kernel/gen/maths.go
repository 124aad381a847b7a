package main

import "math"

const (
	signBit      = 1 << 31
	fractionBits = 23
	// rounder, added to a float32 under 2²² in size, leaves the nearest whole number in the low bits.
	rounder = 3 << 22
)

func (k *coder) bits(words ...uint32) *register {
	dst := newVector(len(words) == 2)
	k.fill(dst, words)
	return dst
}

// constant loads x into every lane. Call it before a loop to hold x in a register.
func (k *coder) constant(x float64) *register { return k.bits(math.Float32bits(float32(x))) }

func (k *coder) constant64(x float64) *register {
	b := math.Float64bits(x)
	return k.bits(uint32(b), uint32(b>>32))
}

func (k *coder) zero(double bool) *register {
	dst := newVector(double)
	k.binary(opXor, dst, dst, dst)
	return dst
}

func (k *coder) apply(op vectorOp, a, b *register) *register {
	dst := newVector(a.double)
	k.binary(op, dst, a, b)
	return dst
}

func (k *coder) convert(op vectorOp, a *register) *register {
	dst := newVector(false)
	k.unary(op, dst, a)
	return dst
}

func (k *coder) shifted(a *register, bits int) *register {
	dst := newVector(false)
	k.shift(dst, a, bits)
	return dst
}

func (k *coder) add(a, b *register) *register { return k.apply(opAdd, a, b) }
func (k *coder) sub(a, b *register) *register { return k.apply(opSub, a, b) }
func (k *coder) mul(a, b *register) *register { return k.apply(opMul, a, b) }

// addProduct does sum += a·b in place, and returns sum.
func (k *coder) addProduct(sum, a, b *register) *register {
	k.binary(opMulAdd, sum, a, b)
	return sum
}

// subProduct does sum −= a·b in place, and returns sum.
func (k *coder) subProduct(sum, a, b *register) *register {
	k.binary(opMulSub, sum, a, b)
	return sum
}

func (k *coder) abs(a *register) *register {
	if a.double {
		return k.apply(opAnd, a, k.bits(allOnes, signBit-1))
	}
	return k.apply(opAnd, a, k.bits(signBit-1))
}

// where returns a where mask is set, and 0 elsewhere.
func (k *coder) where(mask, a *register) *register {
	dst := newVector(a.double)
	k.keep(dst, mask, a)
	return dst
}

// reduce combines all lanes of a into the first, in place.
func (k *coder) reduce(op vectorOp, a *register) *register {
	for n := k.words() / 2; n > 1 || n == 1 && !a.double; n /= 2 {
		upper := newVector(a.double)
		k.fold(upper, a, n)
		k.binary(op, a, a, upper)
	}
	return a
}

// polynomial returns Σ coefficient(i)·xⁱ for i ≤ degree.
func (k *coder) polynomial(x *register, degree int, coefficient func(i float64) float64) *register {
	sum := k.constant(coefficient(float64(degree)))
	for i := degree - 1; i >= 0; i-- {
		sum = k.addProduct(k.constant(coefficient(float64(i))), sum, x)
	}
	return sum
}

func factorial(n float64) float64 { return math.Round(math.Gamma(n + 1)) }

// rsqrt returns 1/√x for normal x > 0.
func (k *coder) rsqrt(x *register) *register {
	y := k.convert(opRsqrt, x)
	for range k.traits().newtonSteps {
		residual := k.subProduct(k.constant(1), k.mul(x, y), y)
		k.addProduct(y, k.mul(y, k.constant(0.5)), residual)
	}
	return y
}

// remainder replaces x with x − n·period for the nearest whole n, and returns a
// vector with n + bias in its low bits. The period is taken off in two parts, to
// keep more than float32's precision.
func (k *coder) remainder(x *register, period, bias float64) *register {
	marked := k.addProduct(k.constant(rounder+bias), x, k.constant(1/period))
	n := k.sub(marked, k.constant(rounder+bias))
	high := float64(float32(period))
	k.subProduct(x, n, k.constant(high))
	k.subProduct(x, n, k.constant(period-high))
	return marked
}

// exp returns eˣ for |x| < 87, as 2ⁿ times a Taylor series. It changes x.
func (k *coder) exp(x *register) *register {
	const exponentBias = 127
	power := k.shifted(k.remainder(x, math.Ln2, exponentBias), fractionBits)
	return k.mul(power, k.polynomial(x, 6, func(i float64) float64 { return 1 / factorial(i) }))
}

// log returns ln x for normal x > 0. With x = 2ⁿ·m and √½ ≤ m < √2, that is
// n·ln 2 + 2·atanh((m − 1)/(m + 1)).
func (k *coder) log(x *register) *register {
	n := k.shifted(k.apply(opSubInt, x, k.constant(math.Sqrt2/2)), -fractionBits)
	m, one := k.apply(opSubInt, x, k.shifted(n, fractionBits)), k.constant(1)
	t := k.apply(opDiv, k.sub(m, one), k.add(m, one))
	series := k.polynomial(k.mul(t, t), 3, func(i float64) float64 { return 2 / (2*i + 1) })
	return k.addProduct(k.mul(t, series), k.convert(opToFloat, n), k.constant(math.Ln2))
}

// sinCos uses Taylor series on −π/2..π/2; each half turn taken off flips both signs. It changes x.
func (k *coder) sinCos(x *register) (sin, cos *register) {
	sign := k.shifted(k.remainder(x, math.Pi, 0), 31)
	square := k.mul(x, x)
	sin = k.mul(x, k.polynomial(square, 5, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i+1) }))
	cos = k.polynomial(square, 6, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i) })
	return k.apply(opXor, sin, sign), k.apply(opXor, cos, sign)
}
