package kernel

import "math"

const (
	// stripRows is how many rows a kernel that works down columns takes at a
	// time, so that they are still in cache for the next columns.
	stripRows = 64
	// block is the side of the least square that the assembly transposes.
	block = 4
)

// Transpose sets dst = srcᵀ, for any shape. The two must not overlap.
func Transpose(dst, src Mat) {
	require(src.is(dst.Cols, dst.Rows) && dst.is(src.Cols, src.Rows), badShape)
	if min(dst.Rows, dst.Cols) < block {
		transposeGo(&dst, &src)
		return
	}
	for from := 0; from < dst.Rows; from += stripRows {
		start, end := min(from, dst.Rows-block), min(from+stripRows, dst.Rows)
		strip, source := dst.RowRange(start, end), src.ColRange(start, end)
		transposeKernel(&strip, &source)
	}
}

func transposeGo(dst, src *Mat) {
	out, in := dst.Data, src.Data
	long, outLong, inLong := dst.Rows, dst.Stride, 1
	short, outShort, inShort := dst.Cols, 1, src.Stride
	if long < short {
		long, outLong, inLong, short, outShort, inShort = short, outShort, inShort, long, outLong, inLong
	}
	for i := range short {
		for j := range long {
			out[i*outShort+j*outLong] = in[i*inShort+j*inLong]
		}
	}
}

// Interleave copies the first dst.Rows values of columns[j] into column j of
// dst, which has len(columns) columns.
func Interleave(dst Mat, columns [][]float32) {
	require(dst.is(dst.Rows, len(columns)), badShape)
	for _, column := range columns {
		require(len(column) >= dst.Rows, badShape)
	}
	if min(dst.Rows, dst.Cols) < block {
		interleaveGo(&dst, columns, 0)
		return
	}
	for from := 0; from < dst.Rows; from += stripRows {
		start := min(from, dst.Rows-block)
		strip := dst.RowRange(start, min(from+stripRows, dst.Rows))
		interleaveKernel(&strip, columns, start)
	}
}

func interleaveGo(dst *Mat, columns [][]float32, skip int) {
	out, stride := dst.Data, dst.Stride
	for j, column := range columns {
		for i, x := range column[skip:][:dst.Rows] {
			out[i*stride+j] = x
		}
	}
}

// Narrow converts src into the start of dst and reports whether nothing was
// lost. NaN and infinities count as exact.
func Narrow(dst []float32, src []float64) (exact bool) {
	require(len(dst) >= len(src), badShape)
	return !narrowKernel(dst, src)
}

func narrowGo(dst []float32, src []float64) (lost bool) {
	for i, x := range src {
		dst[i] = float32(x)
		back := float64(dst[i])
		lost = lost || back < x || back > x
	}
	return lost
}

// NarrowInt32 converts src into the start of dst and reports whether nothing was lost.
func NarrowInt32(dst []float32, src []int32) (exact bool) {
	require(len(dst) >= len(src), badShape)
	return !narrowInt32Kernel(dst, src)
}

func narrowInt32Go(dst []float32, src []int32) (lost bool) {
	for i, x := range src {
		dst[i] = float32(x)
		lost = lost || float64(dst[i]) != float64(x)
	}
	return lost
}

// WidenBytes converts src into the start of dst.
func WidenBytes(dst []float32, src []byte) {
	require(len(dst) >= len(src), badShape)
	whole := len(src) &^ (Lanes - 1)
	widenBytesKernel(dst, src[:whole])
	widenBytesGo(dst[whole:], src[whole:])
}

func widenBytesGo(dst []float32, src []byte) {
	for i, x := range src {
		dst[i] = float32(x)
	}
}

// NarrowToBytes converts src into the start of dst, and reports whether WidenBytes
// would give back the same bits. If not, dst means nothing.
func NarrowToBytes(dst []byte, src []float32) (exact bool) {
	require(len(dst) >= len(src), badShape)
	whole := len(src) &^ (Lanes - 1)
	return !narrowToBytesKernel(dst, src[:whole]) && !narrowToBytesGo(dst[whole:], src[whole:])
}

func narrowToBytesGo(dst []byte, src []float32) (lost bool) {
	for i, x := range src {
		dst[i] = byte(int32(x))
		lost = lost || math.Float32bits(float32(dst[i])) != math.Float32bits(x)
	}
	return lost
}
