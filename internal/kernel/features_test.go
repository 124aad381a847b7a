package kernel

import (
	"math"
	"slices"
	"testing"
)

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// cells gives ordinary values, then values with outliers, then with missing ones too.
func cells[T float32 | float64](f *fixture, largest T) []func() T {
	usual := uniform[T](f, -1, 1)
	wild := sometimes(f, sometimes(f, usual, 6, largest, -largest), 4, 3, -3, 3.001, -7, 40, 800, -900, 1e9)
	return []func() T{usual, wild, sometimes(f, wild, 5, T(nan), T(inf), T(-inf)), sometimes(f, usual, 50, T(nan))}
}

type scaler[T float32 | float64] func(dst Mat, src Matrix[T], center, scale []float64, fill []float32) bool

func checkScaler[T float32 | float64](f *fixture, rows, cols int, largest T, run scaler[T], run64 scaler[float64], want func(v float64, fill float32, ok bool) float64) {
	center, scale := vector(f, cols, sometimes(f, uniform[float64](f, -1, 1), 2, 0)), vector(f, cols, sometimes(f, uniform[float64](f, 0.5, 1.5), 2, 1, 0))
	fill := vector(f, cols, uniform[float32](f, 0, 1))
	for _, value := range cells(f, largest) {
		dst, src, anyMissing := f.blank(rows, cols), matrix(f, rows, cols, value), false
		missing := run(dst, src, center, scale, fill)
		each(src, func(i, j int) {
			x := at(src, i, j)
			u := want((x-center[j])*scale[j], fill[j], finite(x))
			near(f, "value", at(dst, i, j), u, 3e-7*math.Abs(u))
			anyMissing = anyMissing || !finite(x)
		})
		f.expect("missing to be reported rightly", missing == anyMissing)

		again, wide := NewMat(rows, cols), converted[float64](src)
		for i := range rows {
			run64(again.RowRange(i, i+1), wide.RowRange(i, i+1), center, scale, fill)
		}
		f.expect("the same bits from float64, a row at a time", sameBits(dst, again))
	}
}

func standardizer[T float32 | float64](dst Mat, src Matrix[T], center, scale []float64, _ []float32) bool {
	return Standardize(dst, src, center, scale)
}

func rescaler[T float32 | float64](dst Mat, src Matrix[T], center, scale []float64, fill []float32) bool {
	return Rescale(dst, src, center, scale, -0.5, 2, fill)
}

func TestStandardize(t *testing.T) {
	want := func(v float64, _ float32, ok bool) float64 {
		if !ok {
			return 0
		}
		if math.Abs(v) <= 3 {
			return v
		}
		return math.Copysign(min(3+3*math.Log(math.Abs(v)/3), 20), v)
	}
	verifyShapes(t, []int{0, 1, 5}, lengths, func(f *fixture, rows, cols int) {
		checkScaler(f, rows, cols, float32(math.MaxFloat32), standardizer, standardizer, want)
		checkScaler(f, rows, cols, math.MaxFloat64, standardizer, standardizer, want)
	})
}

func TestStandardizeKeepsSignalBesideALargeCenter(t *testing.T) {
	verify(t, "1e9", func(f *fixture) {
		dst := f.blank(1, 1)
		Standardize(dst, Dense([]float64{1e9 + 0.25}, 1, 1), []float64{1e9}, []float64{4})
		near(f, "value", dst.Data[0], 1, 0)
	})
}

func TestRescale(t *testing.T) {
	want := func(v float64, fill float32, ok bool) float64 {
		if !ok {
			return float64(fill)
		}
		return min(max(v, -0.5), 2)
	}
	verifyShapes(t, []int{0, 1, 5}, lengths, func(f *fixture, rows, cols int) {
		checkScaler(f, rows, cols, float32(math.MaxFloat32), rescaler, rescaler, want)
		checkScaler(f, rows, cols, math.MaxFloat64, rescaler, rescaler, want)
	})
}

func TestAppendMax(t *testing.T) {
	verifyShapes(t, []int{0, 1, 70}, lengths, func(f *fixture, rows, cols int) {
		dst, src := f.blank(rows, cols+1), matrix(f, rows, cols, uniform[float32](f, -2, -1))
		for i := 0; i < rows && cols > 0; i++ {
			src.Row(i)[i%cols] = -0.5
		}
		AppendMax(dst, src)
		f.expect("a copy", sameBits(dst.ColRange(0, cols), src))
		for i := range rows {
			near(f, "maximum", dst.Row(i)[cols], -0.5*float64(min(cols, 1)), 0)
		}
		inPlace := clone(dst)
		AppendMax(inPlace, inPlace.ColRange(0, cols))
		f.expect("the same in place", sameBits(inPlace, dst))
	})
}

func outputs(s *Sums) Matrix[float64] {
	return Dense(slices.Concat(s.Count, s.Sum, s.Squares, s.Min, s.Max, s.Finite), 6, len(s.Count))
}

func checkMoments[T float32 | float64](f *fixture, rows, cols int, value func() T, bounded bool) {
	src, acc, again := matrix(f, rows, cols, value), NewSums(cols), NewSums(cols)
	for _, s := range []*[]float64{&acc.Low, &acc.High, &acc.Shift, &acc.Scale, &acc.Count, &acc.Sum, &acc.Squares, &acc.Min, &acc.Max, &acc.Finite} {
		fenced := vector(f, cols, always(0.0))
		copy(fenced, *s)
		*s = fenced
	}
	for j := range cols {
		acc.Shift[j], acc.Scale[j] = f.Float64(), 0.5+f.Float64()
		if bounded {
			acc.Low[j], acc.High[j] = []float64{-7, -0.99, 41}[j%3], 40
		}
	}
	again.Low, again.High, again.Shift, again.Scale = acc.Low, acc.High, acc.Shift, acc.Scale

	Moments(acc, src)
	for j := range cols {
		var count, sum, squares, finites float64
		least, most := inf, -inf
		for i := range rows {
			x := at(src, i, j)
			if finite(x) {
				finites++
			}
			if finite(x) && acc.Low[j] <= x && x <= acc.High[j] {
				term := (x - acc.Shift[j]) * acc.Scale[j]
				count, sum, squares, least, most = count+1, sum+term, squares+term*term, min(least, x), max(most, x)
			}
		}
		near(f, "Count", acc.Count[j], count, 0)
		near(f, "Sum", acc.Sum[j], sum, 1e-13*math.Sqrt(squares))
		near(f, "Squares", acc.Squares[j], squares, 1e-13*squares)
		near(f, "Min", acc.Min[j], least, 0)
		near(f, "Max", acc.Max[j], most, 0)
		near(f, "Finite", acc.Finite[j], finites, 0)
	}

	wide := converted[float64](src)
	for from := 0; from < rows; from += 3 {
		Moments(again, wide.RowRange(from, min(from+3, rows)))
	}
	f.expect("the same bits from float64, in pieces", sameBits(outputs(acc), outputs(again)))
}

func TestMoments(t *testing.T) {
	for kind := range 4 {
		verifyShapes(t, []int{0, 1, stripRows + 7}, lengths[:19], func(f *fixture, rows, cols int) {
			for _, bounded := range []bool{false, true} {
				checkMoments(f, rows, cols, cells[float32](f, 1e30)[kind], bounded)
				checkMoments(f, rows, cols, cells(f, 1e100)[kind], bounded)
			}
		})
	}
}
