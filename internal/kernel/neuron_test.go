package kernel

import "testing"

func TestDots(t *testing.T) {
	verifyShapes(t, []int{0, 1, 2, 3, 4, 7, 9}, lengths, func(f *fixture, rows, n int) {
		out, w, x := vector(f, rows, always(nan)), vector(f, rows*n, uniform[float64](f, -1, 1)), vector(f, n, uniform[float32](f, -1, 1))
		Dots(out, w, x)
		for k := range out {
			want, alone := 0.0, []float64{nan}
			for l := range x {
				want += w[k*n+l] * float64(x[l])
			}
			near(f, "dot", out[k], want, 1e-14)
			Dots(alone, w[k*n:], x)
			f.expect("the same bits for a row alone", alone[0] == out[k])
		}
	})
}

func TestAxpyAndSumSquares(t *testing.T) {
	verifyShapes(t, []int{1}, lengths, func(f *fixture, _, n int) {
		w, x := vector(f, n, uniform[float64](f, -1, 1)), vector(f, n, uniform[float32](f, -1, 1))
		before, squares := append([]float64(nil), w...), 0.0
		Axpy(w, -0.3, x)
		for l, v := range x {
			near(f, "w", w[l], before[l]-0.3*float64(v), 1e-15)
			squares += float64(v) * float64(v)
		}
		near(f, "SumSquares", SumSquares(x), squares, 1e-13)
	})
}
