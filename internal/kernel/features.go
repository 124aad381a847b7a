package kernel

import (
	"math"
	"slices"
)

// The kernels in this file take any Cols and Stride, and touch nothing outside
// Cols. A float32 source gives the same bits as the same values in float64, and
// a row's result depends on that row alone. Where dst and src are both float32
// and of one shape, they may be the same matrix.

// Standardize sets v = (x − center[j])·scale[j], worked out in float64, and
// writes v up to ±3 and ±(3 + 3·ln(|v|/3)) beyond, at most ±20. A non-finite x
// is missing, and gives 0.
func Standardize[T float32 | float64](dst Mat, src Matrix[T], center, scale []float64) (missing bool) {
	require(dst.is(src.Rows, src.Cols) && src.is(dst.Rows, dst.Cols) && min(len(center), len(scale)) >= src.Cols, badShape)
	if src.empty() {
		return false
	}
	if single, ok := any(&src).(*Mat); ok {
		return standardize32Kernel(&dst, single, center, scale)
	}
	return standardize64Kernel(&dst, any(&src).(*Matrix[float64]), center, scale)
}

// Rescale writes (x − center[j])·scale[j], worked out in float64 and clamped to
// low..high. A non-finite x is missing, and gives fill[j].
func Rescale[T float32 | float64](dst Mat, src Matrix[T], center, scale []float64, low, high float32, fill []float32) (missing bool) {
	require(dst.is(src.Rows, src.Cols) && src.is(dst.Rows, dst.Cols) && min(len(center), len(scale), len(fill)) >= src.Cols, badShape)
	if src.empty() {
		return false
	}
	if single, ok := any(&src).(*Mat); ok {
		return rescale32Kernel(&dst, single, center, scale, low, high, fill)
	}
	return rescale64Kernel(&dst, any(&src).(*Matrix[float64]), center, scale, low, high, fill)
}

// AppendMax copies each row of src into dst, which has one more column, and puts
// the row's maximum there: 0 for a row of no values. src must hold no NaN. It
// may be the first columns of dst itself.
func AppendMax(dst, src Mat) {
	require(dst.is(src.Rows, src.Cols+1) && src.is(dst.Rows, dst.Cols-1), badShape)
	if src.empty() {
		for i := range dst.Rows {
			dst.Row(i)[0] = 0
		}
		return
	}
	appendMaxKernel(&dst, &src)
}

// Sums gathers statistics, with one element of each slice for each column.
type Sums struct {
	// Low and High bound the values that count, both included.
	Low, High []float64
	// Shift and Scale turn a value x into the term (x − Shift)·Scale.
	Shift, Scale []float64
	// Count, Sum and Squares are the number of terms, their sum and the sum of their squares.
	Count, Sum, Squares []float64
	// Min and Max are the extremes of the x that count. They start at +Inf and −Inf.
	Min, Max []float64
	// Finite is the number of finite values, inside the bounds or not.
	Finite []float64
}

// NewSums returns empty sums that count every finite value, unshifted and unscaled.
func NewSums(cols int) *Sums {
	all := func(x float64) []float64 { return slices.Repeat([]float64{x}, cols) }
	inf := math.Inf(1)
	return &Sums{
		Low: all(-inf), High: all(inf), Shift: all(0), Scale: all(1),
		Count: all(0), Sum: all(0), Squares: all(0), Min: all(inf), Max: all(-inf), Finite: all(0),
	}
}

// Moments adds the finite values of src to acc, row by row in order, so that the
// result is the same however the rows are split between calls.
func Moments[T float32 | float64](acc *Sums, src Matrix[T]) {
	cols := min(len(acc.Low), len(acc.High), len(acc.Shift), len(acc.Scale), len(acc.Count),
		len(acc.Sum), len(acc.Squares), len(acc.Min), len(acc.Max), len(acc.Finite))
	require(src.is(src.Rows, src.Cols) && cols >= src.Cols, badShape)
	for from := 0; from < src.Rows; from += stripRows {
		strip := src.RowRange(from, min(from+stripRows, src.Rows))
		if single, ok := any(&strip).(*Mat); ok {
			moments32Kernel(acc, single, float64(strip.Rows))
		} else {
			moments64Kernel(acc, any(&strip).(*Matrix[float64]), float64(strip.Rows))
		}
	}
}
