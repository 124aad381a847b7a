package online

import (
	gonum "gonum.org/v1/gonum/floats"

	"github.com/arrowfit/arrowfit/internal/kernel"
)

// Dots sets out[u] to the dot product of x and row u of the matrix w.
func Dots[T Real](out, w []float64, x []T) {
	switch x := any(x).(type) {
	case []float32:
		kernel.Dots(out, w, x)
	case []float64:
		for u := range out {
			out[u] = gonum.Dot(w[u*len(x):(u+1)*len(x)], x)
		}
	}
}

// SumSquares returns the squared Euclidean norm of x.
func SumSquares[T Real](x []T) float64 {
	if singles, ok := any(x).([]float32); ok {
		return kernel.SumSquares(singles)
	}
	doubles := any(x).([]float64)
	return gonum.Dot(doubles, doubles)
}

func axpy[T Real](w []float64, scale float64, x []T) {
	switch x := any(x).(type) {
	case []float32:
		kernel.Axpy(w, scale, x)
	case []float64:
		gonum.AddScaled(w, scale, x)
	}
}
