package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func normal(rows, cols int) Mat {
	m, source := NewMat(rows, cols), rand.New(rand.NewPCG(1, 2))
	for i := range m.Data {
		m.Data[i] = float32(source.NormFloat64())
	}
	return m
}

// measure reports billions of units a second, where one call does so many.
func measure(b *testing.B, name, unit string, units int, call func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			call()
		}
		b.ReportMetric(float64(units)*float64(b.N)/1e9/b.Elapsed().Seconds(), unit)
	})
}

func BenchmarkProducts(b *testing.B) {
	for _, s := range [][3]int{{64, 34, 128}, {64, 786, 128}, {2, 112, 64}, {10, 864, 64}, {120, 10, 64}, {34, 60, 128}, {390, 40, 128}, {768, 768, 768}} {
		m, k, n := s[0], s[1], s[2]
		c, left, leftT, right := NewMat(m, n), normal(m, k), normal(k, m), normal(k, n)
		measure(b, fmt.Sprintf("Mul/%dx%dx%d", m, k, n), "GFLOP/s", 2*m*k*n, func() { Mul(c, left, right) })
		measure(b, fmt.Sprintf("MulT/%dx%dx%d", m, k, n), "GFLOP/s", 2*m*k*n, func() { MulT(c, leftT, right) })
	}
}

func BenchmarkTrainer(b *testing.B) {
	const rows, cols = 32, 64
	p, q, r, x, y, logSum := NewMat(rows, cols), NewMat(rows, cols), NewMat(rows, cols), normal(rows, cols), normal(rows, cols), make([]float32, cols)
	run := func(name string, call func()) { measure(b, name, "Gcell/s", rows*cols, call) }
	run("Adam", func() { Adam(p, q, r, x, testStep) })
	run("Abs", func() { Abs(p, x) })
	run("AbsBackward", func() { AbsBackward(p, x) })
	run("Phase", func() { Phase(p, q, x, 0.4, 0.9) })
	run("Project", func() { Project(p, x, Projection{Parts: 2, Epsilon: 1}) })
	run("ProjectBackward", func() { ProjectBackward(p, x, Projection{Parts: 2, Epsilon: 1}) })
	run("Combine", func() { Combine(r, 0.5, x, 0.5, y) })
	run("SoftmaxColumns", func() { SoftmaxColumns(y, logSum) })
}

func BenchmarkRows(b *testing.B) {
	const rows = 1024
	for _, cols := range []int{5, 30, 32, 784} {
		src, wider, byColumn := clone(normal(rows, cols)), clone(NewMat(rows, cols+1)), normal(cols, rows)
		dst, wide, sums, columns := clone(src), converted[float64](src), NewSums(cols), make([][]float32, cols)
		for j := range columns {
			columns[j] = byColumn.Row(j)
		}
		weights, out := slices.Clone(wide.Data[:10*cols]), make([]float64, 10)
		run := func(name string, call func()) { measure(b, fmt.Sprint(name, "/", cols), "Gcell/s", rows*cols, call) }
		everyRow := func(call func(x []float32)) func() {
			return func() {
				for i := range rows {
					call(src.Row(i))
				}
			}
		}
		run("Interleave", func() { Interleave(dst, columns) })
		run("Transpose", func() { Transpose(dst, byColumn) })
		run("Narrow", func() { Narrow(dst.Data, wide.Data) })
		run("Moments", func() { Moments(sums, src) })
		run("Standardize", func() { Standardize(dst, src, sums.Shift, sums.Scale) })
		run("Rescale", func() { Rescale(dst, src, sums.Shift, sums.Scale, 0, 1, src.Row(0)) })
		run("AppendMax", func() { AppendMax(wider, src) })
		run("Dots1", everyRow(func(x []float32) { Dots(out[:1], weights, x) }))
		run("Dots10", everyRow(func(x []float32) { Dots(out, weights, x) }))
		run("Axpy", everyRow(func(x []float32) { Axpy(weights, 0.5, x) }))
	}
}
