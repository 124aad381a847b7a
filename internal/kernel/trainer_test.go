package kernel

import (
	"math"
	"math/cmplx"
	"testing"
)

func verifyPadded(t *testing.T, body func(f *fixture, rows, cols int)) {
	t.Helper()
	verifyShapes(t, []int{0, 1, 2, 11}, []int{0, 16, 48, 128}, body)
}

func TestAbsAndItsGradient(t *testing.T) {
	verifyPadded(t, func(f *fixture, rows, cols int) {
		z, g, h := matrix(f, rows, cols, sometimes(f, uniform[float32](f, -1, 1), 2, 0)), f.random(rows, cols), f.blank(rows, cols)
		before := clone(z)
		Abs(h, z)
		AbsBackward(z, g)
		each(h, func(i, j int) {
			near(f, "h", at(h, i, j), math.Abs(at(before, i, j)), 0)
			near(f, "gradient", at(z, i, j), at(g, i, j)*math.Copysign(1, at(before, i, j)), 0)
		})
	})
}

func TestPhase(t *testing.T) {
	for _, s := range []float32{0.05, 0.4, 5} {
		verifyPadded(t, func(f *fixture, rows, cols int) {
			const shift = 0.875
			re, im := matrix(f, rows, cols, uniform[float32](f, -20, 20)), f.blank(rows, cols)
			u := clone(re)
			Phase(re, im, re, s, shift)
			each(u, func(i, j int) {
				sin, cos := math.Sincos(float64(s * u.Row(i)[j]))
				near(f, "cos", at(re, i, j)*float64(s), cos-shift, 5e-7)
				near(f, "sin", at(im, i, j)*float64(s), sin, 5e-7)
			})
		})
	}
}

func TestRectifyAndItsGradient(t *testing.T) {
	verifyPadded(t, func(f *fixture, rows, cols int) {
		z := matrix(f, rows, cols, sometimes(f, uniform[float32](f, -1, 1), 2, 0))
		g, h := f.random(rows, cols), f.blank(rows, cols)
		before := clone(z)
		Rectify(h, z)
		RectifyBackward(z, g)
		each(h, func(i, j int) {
			expectedGradient := 0.0
			if at(before, i, j) > 0 {
				expectedGradient = at(g, i, j)
			}
			near(f, "h", at(h, i, j), max(at(before, i, j), 0), 0)
			near(f, "gradient", at(z, i, j), expectedGradient, 0)
		})
	})
}

func TestProjectAndItsGradient(t *testing.T) {
	for _, p := range []Projection{{2, 1e-6, 1}, {2, 1, 0}, {4, 1e-6, 1}, {4, 1, 0}} {
		verifyShapes(t, []int{0, 1, 11}, []int{0, 64, 192}, func(f *fixture, rows, cols int) {
			z := matrix(f, rows, cols, sometimes(f, uniform[float32](f, -3, 3), 2, 0, 1e-4, -2e-3, 1e6))
			g, h := f.random(rows, cols), f.blank(rows, cols)
			before := clone(z)
			Project(h, z, p)
			ProjectBackward(z, g, p)
			width := cols / p.Parts
			each(h, func(i, j int) {
				var square, product float64
				for k := j % width; k < cols; k += width {
					square += at(before, i, k) * at(before, i, k) * 2 / float64(p.Parts)
					product += at(before, i, k) * at(g, i, k) * 2 / float64(p.Parts)
				}
				r := 1 / math.Sqrt(square+float64(p.Epsilon))
				expected := at(before, i, j) * r
				if j < cols/2 {
					expected -= float64(p.Offset)
				}
				near(f, "h", at(h, i, j), expected, 1e-6)
				near(f, "gradient", at(z, i, j), r*(at(g, i, j)-at(before, i, j)*product*r*r), 2e-6*r)
			})
		})
	}
}

func TestCombineFlushesTinyResults(t *testing.T) {
	verifyPadded(t, func(f *fixture, rows, cols int) {
		values := sometimes(f, uniform[float32](f, -1, 1), 2, 1e-12)
		u, v := matrix(f, rows, cols, values), matrix(f, rows, cols, values)
		before := clone(u)
		Combine(u, 0.5, u, -2, v)
		each(u, func(i, j int) {
			expected, tolerance := 0.5*at(before, i, j)-2*at(v, i, j), 5e-7
			if math.Abs(expected) < combineFloor {
				expected, tolerance = 0, 0
			}
			near(f, "y", at(u, i, j), expected, tolerance)
		})
	})
}

func TestColumnSumsAndFactors(t *testing.T) {
	verifyPadded(t, func(f *fixture, rows, cols int) {
		u, scaled := f.random(rows, cols), f.blank(rows, cols)
		sums := Mat{Data: vector(f, cols, always(float32(1))), Rows: rows, Cols: cols}
		AddProducts(sums, u, u)
		Multiply(scaled, u, sums)
		each(u, func(i, j int) {
			expectedSum := 1.0
			for row := range rows {
				expectedSum += at(u, row, j) * at(u, row, j)
			}
			near(f, "sum", sums.Data[j], expectedSum, 5e-6)
			near(f, "product", at(scaled, i, j), at(u, i, j)*expectedSum, 5e-6)
		})
	})
}

func TestAddComplexProducts(t *testing.T) {
	for _, conjugate := range []bool{false, true} {
		verifyShapes(t, []int{0, 1, 11}, []int{0, 32, 96}, func(f *fixture, rows, cols int) {
			y, u, v := f.random(rows, cols), f.random(rows, cols), f.random(rows, cols)
			before := clone(y)
			AddComplexProducts(y, u, v, conjugate)
			each(y.ColRange(0, cols/2), func(i, j int) {
				getNumber := func(m Mat) complex128 { return complex(at(m, i, j), at(m, i, cols/2+j)) }
				factor := getNumber(v)
				if conjugate {
					factor = cmplx.Conj(factor)
				}
				expected := getNumber(before) + getNumber(u)*factor
				near(f, "real part", at(y, i, j), real(expected), 5e-7)
				near(f, "imaginary part", at(y, i, cols/2+j), imag(expected), 5e-7)
			})
		})
	}
}

func TestSoftmaxColumns(t *testing.T) {
	verifyShapes(t, []int{1, 2, 3, 10, 100}, []int{0, 16, 48}, func(f *fixture, classes, cols int) {
		s := matrix(f, classes, cols, sometimes(f, uniform[float32](f, -15, 15), 20, -1e30, 200, float32(-inf)))
		each(s.RowRange(0, 1), func(_, j int) { s.Data[j] = max(s.Data[j], -300) })
		scores, logSum := clone(s), vector(f, cols, always(float32(nan)))
		SoftmaxColumns(s, logSum)
		for j := range cols {
			top, sum := -inf, 0.0
			for i := range classes {
				top = max(top, at(scores, i, j))
			}
			weight := func(i int) float64 { return math.Exp(max(at(scores, i, j)-top, -25)) }
			for i := range classes {
				sum += weight(i)
			}
			for i := range classes {
				near(f, "probability", at(s, i, j), weight(i)/sum, 2e-6*weight(i)/sum)
			}
			near(f, "logSum", logSum[j], top+math.Log(sum), 1e-6+1e-7*math.Abs(top))
		}
	})
}

func TestSoftmaxShowsDivergence(t *testing.T) {
	verify(t, "NaN", func(f *fixture) {
		s, logSum := f.random(3, 16), make([]float32, 16)
		for i := range 3 {
			s.Row(i)[i], s.Row(i)[3+i] = float32(nan), float32(inf)
		}
		SoftmaxColumns(s, logSum)
		for j, x := range logSum {
			f.expect("NaN in just the spoilt columns", math.IsNaN(float64(x)) == (j < 6))
		}
	})
}

var testStep = AdamStep{Beta1: 0.9, Beta2: 0.99, Keep: 0.999, Rate: 0.01, VScale: 3, Epsilon: 1e-8}

func TestAdam(t *testing.T) {
	for _, size := range []float64{1, 1e-8} {
		verifyPadded(t, func(f *fixture, rows, cols int) {
			w, m := f.random(rows, cols), matrix(f, rows, cols, uniform[float32](f, -size, size))
			v := matrix(f, rows, cols, uniform[float32](f, size*size/10, size*size))
			g := matrix(f, rows, cols, uniform[float32](f, -size, size))
			w0, m0, v0 := clone(w), clone(m), clone(v)
			Adam(w, m, v, g, testStep)
			each(w, func(i, j int) {
				first := 0.9*at(m0, i, j) + 0.1*at(g, i, j)
				second := 0.99*at(v0, i, j) + 0.01*at(g, i, j)*at(g, i, j)
				near(f, "m", at(m, i, j), first, 3e-7*size)
				near(f, "v", at(v, i, j), second, 3e-7*size*size)
				near(f, "w", at(w, i, j), at(w0, i, j)*0.999-0.01*first/math.Sqrt(second*3+1e-16), 2e-7)
			})
		})
	}
}

func TestAdamDecaysToZeroWithoutDenormals(t *testing.T) {
	verify(t, "no gradient", func(f *fixture) {
		w, m, v, g := f.random(1, 16), f.random(1, 16), matrix(f, 1, 16, always[float32](1)), NewMat(1, 16)
		for range 400 {
			Adam(w, m, v, g, AdamStep{Beta1: 0.5, Beta2: 0.7, Keep: 0.6, Rate: 0.01, VScale: 1})
			for _, state := range []Mat{w, m, v} {
				for _, x := range state.Row(0) {
					f.expect("no denormal", x == 0 || math.Abs(float64(x)) >= 0x1p-126)
				}
			}
		}
		each(w, func(i, j int) { f.expect("zeros", at(w, i, j) == 0 && at(m, i, j) == 0 && at(v, i, j) == 0) })

		g.Data[3] = float32(nan)
		Adam(w, m, v, g, testStep)
		f.expect("a NaN gradient to show in the weight", math.IsNaN(at(w, 0, 3)))
	})
}
