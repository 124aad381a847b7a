package kernel

import (
	"math"
	"slices"
)

const (
	tailStart = 3
	tailEnd   = 20
)

// scaled returns (x − center)·scale, and false for a missing value.
func scaled(x, center, scale float64) (float32, bool) {
	v := (x-center)*scale + (x - x)
	return float32(v), !math.IsNaN(v)
}

func standardizeGo[T float32 | float64](dst *Mat, src *Matrix[T], center, scale []float64) (missing bool) {
	for i := range src.Rows {
		out := dst.Row(i)
		for j, x := range src.Row(i) {
			v, ok := scaled(float64(x), center[j], scale[j])
			if size := math.Abs(float64(v)); !ok {
				v, missing = 0, true
			} else if size > tailStart {
				v = float32(math.Copysign(min(tailStart+tailStart*math.Log(size/tailStart), tailEnd), float64(v)))
			}
			out[j] = v
		}
	}
	return missing
}

func rescaleGo[T float32 | float64](dst *Mat, src *Matrix[T], center, scale []float64, low, high float32, fill []float32) (missing bool) {
	for i := range src.Rows {
		out := dst.Row(i)
		for j, x := range src.Row(i) {
			if v, ok := scaled(float64(x), center[j], scale[j]); ok {
				out[j] = min(max(v, low), high)
			} else {
				out[j], missing = fill[j], true
			}
		}
	}
	return missing
}

func appendMaxGo(dst, src *Mat) {
	for i := range src.Rows {
		out, row := dst.Row(i), src.Row(i)
		out[copy(out, row)] = slices.Max(row)
	}
}

// momentsGo takes src.Rows again as a float64, which the assembly adds to its counts.
func momentsGo[T float32 | float64](acc *Sums, src *Matrix[T], rows float64) {
	for i := range int(rows) {
		for j, value := range src.Row(i) {
			x := float64(value)
			if x-x != 0 {
				continue
			}
			acc.Finite[j]++
			if acc.Low[j] <= x && x <= acc.High[j] {
				term := float64((x - acc.Shift[j]) * acc.Scale[j])
				acc.Count[j]++
				acc.Sum[j] += term
				acc.Squares[j] += term * term
				acc.Min[j], acc.Max[j] = min(acc.Min[j], x), max(acc.Max[j], x)
			}
		}
	}
}
