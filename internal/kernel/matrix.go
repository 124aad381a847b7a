package kernel

import "unsafe"

// Lanes is the number of float32 values in the widest vector. The products and
// the trainer's kernels work on rows whose length is a multiple of it.
const Lanes = 16

// Pad rounds n up to a multiple of Lanes.
func Pad(n int) int { return (n + Lanes - 1) &^ (Lanes - 1) }

// Matrix is a row-major view: element (i, j) is Data[i*Stride+j]. Data may end
// with the last row's last column. The assembly depends on the order of the fields.
type Matrix[T float32 | float64] struct {
	Data               []T
	Rows, Cols, Stride int
}

// Mat is a matrix of float32.
type Mat = Matrix[float32]

// NewMat returns a zeroed matrix whose rows are padded to a multiple of Lanes
// and start on 64-byte boundaries.
func NewMat(rows, cols int) Mat {
	stride := Pad(cols)
	data := make([]float32, rows*stride+Lanes)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) / 4 % Lanes)
	return Mat{data[skip:][: rows*stride : rows*stride], rows, cols, stride}
}

// Dense views data as rows with no gap between them.
func Dense[T float32 | float64](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{data[:rows*cols], rows, cols, cols}
}

// Row returns the Cols values of row i.
func (m Matrix[T]) Row(i int) []T {
	require(uint(i) < uint(m.Rows), "row out of range")
	if m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.Stride:][:m.Cols]
}

// RowRange views the rows from ≤ i < to.
func (m Matrix[T]) RowRange(from, to int) Matrix[T] {
	require(0 <= from && from <= to && to <= m.Rows, "rows out of range")
	return Matrix[T]{m.Data[min(from*m.Stride, len(m.Data)):], to - from, m.Cols, m.Stride}
}

// ColRange views the columns from ≤ j < to. It may reach past Cols into the
// padding, up to Stride.
func (m Matrix[T]) ColRange(from, to int) Matrix[T] {
	require(0 <= from && from <= to && to <= max(m.Cols, m.Stride), "columns out of range")
	return Matrix[T]{m.Data[min(from, len(m.Data)):], m.Rows, to - from, m.Stride}
}

// is reports whether m has the given shape and Data holds all of it.
func (m *Matrix[T]) is(rows, cols int) bool {
	return m.Rows == rows && m.Cols == cols && rows|cols|m.Stride >= 0 &&
		(rows == 0 || cols == 0 || (rows-1)*m.Stride+cols <= len(m.Data))
}

func (m *Matrix[T]) empty() bool { return m.Rows == 0 || m.Cols == 0 }

const badShape = "shapes do not match, or a matrix is larger than its data"

// require panics on a caller's mistake, which in assembly would corrupt memory.
func require(ok bool, mistake string) {
	if !ok {
		panic("kernel: " + mistake)
	}
}
