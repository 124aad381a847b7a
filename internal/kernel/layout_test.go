package kernel

import (
	"bytes"
	"fmt"
	"math"
	"testing"
)

var rowCounts = []int{0, 1, 3, 4, 5, 9, stripRows + 1, 2*stripRows + 6}

func TestTranspose(t *testing.T) {
	verifyShapes(t, rowCounts, lengths, func(f *fixture, rows, cols int) {
		dst, src := f.blank(rows, cols), f.random(cols, rows)
		Transpose(dst, src)
		f.expect("the transpose", sameBits(dst, transposed(src)))
	})
}

func TestInterleave(t *testing.T) {
	verifyShapes(t, rowCounts, lengths, func(f *fixture, rows, cols int) {
		dst, columns := f.blank(rows, cols), make([][]float32, cols)
		for j := range columns {
			columns[j] = vector(f, rows+j%2, uniform[float32](f, -1, 1))
		}
		Interleave(dst, columns)
		each(dst, func(i, j int) { near(f, "cell", dst.Row(i)[j], float64(columns[j][i]), 0) })
	})
}

// checkNarrowing puts each value in turn at every place among exact ones.
func checkNarrowing[T float64 | int32](t *testing.T, narrow func([]float32, []T) bool, exact, inexact []T) {
	for _, n := range lengths {
		verify(t, fmt.Sprint(n), func(f *fixture) {
			dst, src := vector(f, n, always(float32(7))), vector(f, n, func() T { return exact[f.IntN(len(exact))] })
			f.expect("exact", narrow(dst, src))
			for i, was := range src {
				near(f, "value", dst[i], float64(was), 0)
			}
			for i, was := range src {
				for _, src[i] = range inexact {
					f.expect(fmt.Sprint("a loss from ", src[i]), !narrow(dst, src))
					near(f, "rounded value", dst[i], float64(float32(src[i])), 0)
				}
				src[i] = was
			}
		})
	}
}

func TestNarrow(t *testing.T) {
	checkNarrowing(t, Narrow,
		[]float64{0, -1.5, 1 << 40, math.MaxFloat32, math.SmallestNonzeroFloat32, nan, inf, -inf},
		[]float64{0.1, -(1<<24 + 1), 1e300, -1e-300, math.SmallestNonzeroFloat64})
}

func TestNarrowInt32(t *testing.T) {
	checkNarrowing(t, NarrowInt32,
		[]int32{0, -1, 1 << 24, 1<<24 + 2, math.MinInt32, 1<<31 - 128},
		[]int32{1<<24 + 1, -(1<<24 + 1), math.MaxInt32, math.MinInt32 + 1, 1<<31 - 64})
}

func TestBytesGoToFloatsAndBack(t *testing.T) {
	for _, n := range lengths {
		verify(t, fmt.Sprint(n), func(f *fixture) {
			dst, src := vector(f, n, always(float32(7))), make([]byte, n)
			for i := range src {
				src[i] = byte(f.IntN(256))
			}
			WidenBytes(dst, src)
			for i, x := range src {
				near(f, "value", dst[i], float64(x), 0)
			}
			back := make([]byte, n)
			f.expect("the same bytes", NarrowToBytes(back, dst) && bytes.Equal(back, src))
			for i, was := range dst {
				for _, lost := range []float64{256, -1, 0.5, 1e10, math.Copysign(0, -1), nan, inf} {
					dst[i] = float32(lost)
					f.expect(fmt.Sprint("a loss from ", lost), !NarrowToBytes(back, dst))
				}
				dst[i] = was
			}
		})
	}
}
