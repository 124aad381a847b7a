package kernel

// Dots sets out[k] to the dot product of x and row k of w, whose rows are len(x)
// long. Each result depends on its own row alone.
func Dots(out, w []float64, x []float32) {
	require(len(w) >= len(out)*len(x), badShape)
	dotsKernel(out, w, x)
}

func dotsGo(out, w []float64, x []float32) {
	for k := range out {
		row, sum := w[k*len(x):][:len(x)], 0.0
		for l, v := range x {
			sum += row[l] * float64(v)
		}
		out[k] = sum
	}
}

// Axpy adds a·x to the start of w.
func Axpy(w []float64, a float64, x []float32) {
	require(len(w) >= len(x), badShape)
	axpyKernel(w, a, x)
}

func axpyGo(w []float64, a float64, x []float32) {
	for l, v := range x {
		w[l] += a * float64(v)
	}
}

// SumSquares returns Σ x², worked out in float64.
func SumSquares(x []float32) float64 { return sumSquaresKernel(x) }

func sumSquaresGo(x []float32) (sum float64) {
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return sum
}
