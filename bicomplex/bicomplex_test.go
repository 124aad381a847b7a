package bicomplex

import (
	"errors"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/internal/reference"
)

func TestMain(m *testing.M) { reference.Main(m) }

var one = New(1, 0, 0, 0)

// numbers are multiples of 1/16, so that sums and short products are exact.
var numbers = rapid.Custom(func(t *rapid.T) Number {
	part := func() float64 { return float64(rapid.IntRange(-64, 64).Draw(t, "part")) / 16 }
	return New(part(), part(), part(), part())
})

func same(t reference.T, what string, got, want Number) {
	t.Helper()
	reference.AssertNear(t, what, reference.Float64Tolerance*max(1, Abs(want)), reference.FlattenComplex(got.Z1, got.Z2), reference.FlattenComplex(want.Z1, want.Z2)...)
}

func atMost(t reference.T, what string, a, b Hyperbolic) {
	t.Helper()
	if !a.LessEq(b.Add(Hyperbolic{1e-9, 1e-9})) {
		t.Fatalf("%s: %v exceeds %v", what, a, b)
	}
}

type parts [4]float64

func (p parts) number() Number { return New(p[0], p[1], p[2], p[3]) }

func TestP1Vectors(t *testing.T) {
	vectors := reference.LoadVectors[struct {
		Unary []struct {
			Z, Bar, Dagger, Star parts
			Inverse              *parts
			Idempotent           [][]float64
			Norm                 float64
			ZeroDivisor          bool      `json:"zero_divisor"`
			HyperbolicNorm       []float64 `json:"hyperbolic_norm"`
		}
		Products []struct {
			Z, W, Sum, Product parts
			Norm               float64 `json:"product_norm"`
			Bound              float64 `json:"sqrt2_bound"`
		}
		Order []struct {
			A, B  [2]float64
			Below bool `json:"a_le_b"`
			Above bool `json:"b_le_a"`
		}
		Inner []struct {
			X, Y  []parts
			Inner parts
			Norm  []float64 `json:"hyperbolic_norm_x"`
		}
	}](t, "algebra")
	for _, c := range vectors.Unary {
		z := c.Z.number()
		reference.AssertNear(t, "idempotent", reference.Float64Tolerance, reference.FlattenComplex(z.Idempotent()), append(c.Idempotent[0], c.Idempotent[1]...)...)
		reference.AssertNear(t, "norms", reference.Float64Tolerance, []float64{HyperbolicAbs(z).S, HyperbolicAbs(z).T, Abs(z)}, append(c.HyperbolicNorm, c.Norm)...)
		same(t, "bar", Bar(z), c.Bar.number())
		same(t, "dagger", Dagger(z), c.Dagger.number())
		same(t, "star", Star(z), c.Star.number())
		if inverse, err := Inv(z); IsZeroDivisor(z) != c.ZeroDivisor || (err != nil) != (c.Inverse == nil) {
			t.Errorf("%v: zero divisor %v, error %v", z, IsZeroDivisor(z), err)
		} else if err == nil {
			same(t, "inverse", inverse, c.Inverse.number())
		}
	}
	for _, c := range vectors.Products {
		z, w := c.Z.number(), c.W.number()
		same(t, "sum", z.Add(w), c.Sum.number())
		same(t, "product", z.Mul(w), c.Product.number())
		reference.AssertNear(t, "norms", reference.Float64Tolerance, []float64{Abs(z.Mul(w)), math.Sqrt2 * Abs(z) * Abs(w)}, c.Norm, c.Bound)
	}
	for _, c := range vectors.Order {
		if a, b := (Hyperbolic{c.A[0], c.A[1]}), (Hyperbolic{c.B[0], c.B[1]}); a.LessEq(b) != c.Below || b.LessEq(a) != c.Above {
			t.Errorf("wrong order of %v and %v", a, b)
		}
	}
	for _, c := range vectors.Inner {
		var x, y []Number
		for l := range c.X {
			x, y = append(x, c.X[l].number()), append(y, c.Y[l].number())
		}
		same(t, "inner product", Inner(x, y), c.Inner.number())
		reference.AssertNear(t, "norm", reference.Float64Tolerance, []float64{Norm(x).S, Norm(x).T}, c.Norm...)
	}
}

func forAll(t *testing.T, property func(t *rapid.T, z, w, v Number)) {
	rapid.Check(t, func(t *rapid.T) { property(t, numbers.Draw(t, "z"), numbers.Draw(t, "w"), numbers.Draw(t, "v")) })
}

func TestP2Ring(t *testing.T) {
	forAll(t, func(t *rapid.T, z, w, v Number) {
		z1, z2 := z.Idempotent()
		w1, w2 := w.Idempotent()
		same(t, "round trip", FromIdempotent(z1, z2), z)
		same(t, "idempotent product", FromIdempotent(z1*w1, z2*w2), z.Mul(w))
		same(t, "commutes", z.Mul(w), w.Mul(z))
		same(t, "associates", z.Mul(w).Mul(v), z.Mul(w.Mul(v)))
		same(t, "distributes", z.Mul(w.Add(v)), z.Mul(w).Add(z.Mul(v)))
		same(t, "negates", z.Add(w.Neg()), z.Sub(w))
	})
}

func TestP3ConjugatesAndInverse(t *testing.T) {
	conjugates := []func(Number) Number{Bar, Dagger, Star}
	forAll(t, func(t *rapid.T, z, w, _ Number) {
		for i, conj := range conjugates {
			same(t, "undoes itself", conj(conj(z)), z)
			same(t, "sum", conj(z.Add(w)), conj(z).Add(conj(w)))
			same(t, "product", conj(z.Mul(w)), conj(z).Mul(conj(w)))
			same(t, "composition", conj(conjugates[(i+1)%3](z)), conjugates[(i+2)%3](z))
		}
		if quotient, err := z.Div(z); err == nil {
			same(t, "z/z", quotient, one)
		} else if z != (Number{}) && !IsZeroDivisor(z) {
			t.Fatalf("%v: %v", z, err)
		}
	})
	for _, z := range []Number{{}, E1(), E2(), New(1e-320, 0, 0, 0), New(math.Inf(1), 0, 0, 0), New(0, math.NaN(), 0, 0)} {
		if inverse, err := Pow(z, -1); !errors.Is(err, ErrNotInvertible) {
			t.Errorf("1/%v is %v", z, inverse)
		}
	}
}

func TestPowers(t *testing.T) {
	forAll(t, func(t *rapid.T, z, _, _ Number) {
		fifth, err := Pow(z, 5)
		reference.Must(t, err)
		same(t, "fifth power", fifth, z.Mul(z).Mul(z).Mul(z).Mul(z))
		same(t, "root", Sqrt(z).Mul(Sqrt(z)), z)
		if reciprocal, err := Pow(z, -2); err == nil {
			same(t, "negative power", reciprocal.Mul(z), Exp(Log(z).Neg()))
		}
	})
}

func TestP4Norms(t *testing.T) {
	forAll(t, func(t *rapid.T, z, w, _ Number) {
		size := HyperbolicAbs(z)
		reference.AssertNear(t, "norm", reference.Float64Tolerance, []float64{Abs(z)}, math.Hypot(size.S, size.T)/math.Sqrt2)
		if Abs(z.Mul(w)) > math.Sqrt2*Abs(z)*Abs(w)+1e-9 || !size.NonNegative() {
			t.Fatalf("the product's norm is %v, and the hyperbolic norm %v", Abs(z.Mul(w)), size)
		}
		same(t, "multiplicative", HyperbolicAbs(z.Mul(w)).Number(), size.Mul(HyperbolicAbs(w)).Number())
		atMost(t, "triangle", HyperbolicAbs(z.Add(w)), size.Add(HyperbolicAbs(w)))
	})
	reference.AssertNear(t, "equality at e1", reference.Float64Tolerance, []float64{Abs(E1().Mul(E1()))}, math.Sqrt2*Abs(E1())*Abs(E1()))
}

func TestP5PartialOrder(t *testing.T) {
	var all []Hyperbolic
	for i := range 16 {
		all = append(all, NewHyperbolic(float64(i/4), float64(i%4)))
	}
	for _, a := range all {
		x, y := a.Cartesian()
		same(t, "Cartesian form", a.Number(), New(x, 0, 0, y))
		same(t, "times its conjugate", a.Mul(a.Conj()).Number(), New(x*x-y*y, 0, 0, 0))
		for _, b := range all {
			for _, c := range all {
				if (a.LessEq(b) && b.LessEq(a)) != (a == b) || a.LessEq(b) && b.LessEq(c) && !a.LessEq(c) || a.LessEq(b) != b.Sub(a).NonNegative() {
					t.Fatalf("not a partial order on %v, %v and %v", a, b, c)
				}
			}
		}
	}
}

func TestP5InnerProduct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.SliceOfN(numbers, 0, 6).Draw(t, "x")
		y := rapid.SliceOfN(numbers, len(x), len(x)).Draw(t, "y")
		same(t, "symmetry", Inner(y, x), Star(Inner(x, y)))
		same(t, "square of the norm", Inner(x, x), Norm(x).Mul(Norm(x)).Number())
		atMost(t, "Cauchy-Schwarz", HyperbolicAbs(Inner(x, y)), Norm(x).Mul(Norm(y)))
	})
}
