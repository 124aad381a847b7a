package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

var (
	nan = math.NaN()
	inf = math.Inf(1)
	// lengths meets every tail of every vector width.
	lengths = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 23, 24, 30, 31, 32, 33, 47, 67}
	regions [][]byte
)

// fence is a NaN in both precisions, at any word. It fills all that a kernel must not use.
const fence = 0x7ff9abcd

// fixture makes seeded, fenced inputs and compares results.
type fixture struct {
	*rand.Rand
	t      *testing.T
	name   string
	fences [][]uint32
	used   int
	seen   []observation
}

type observation struct{ value, tolerance float64 }

// verify runs body with every supported set. Each must pass body's own checks,
// leave the fences alone and agree with the twins.
func verify(t *testing.T, name string, body func(f *fixture)) {
	t.Helper()
	defer func(was set) { active = was }(active)
	var twins []observation
	for _, active = range slices.Backward(supported()) {
		f := &fixture{Rand: rand.New(rand.NewPCG(1, 2)), t: t, name: Name() + " " + name}
		body(f)
		for _, words := range f.fences {
			f.expect("fences intact", !slices.ContainsFunc(words, func(w uint32) bool { return w != fence }))
		}
		if active == setGo {
			twins = f.seen
		}
		for i, got := range f.seen {
			if !within(got.value, twins[i].value, 2*got.tolerance) {
				t.Fatalf("%s: result %d is %v, and the twin's is %v", f.name, i, got.value, twins[i].value)
			}
		}
	}
}

func within(got, want, tolerance float64) bool {
	return got == want || math.Abs(got-want) <= tolerance || math.IsNaN(got) && math.IsNaN(want)
}

func (f *fixture) expect(what string, ok bool) {
	if !ok {
		f.t.Helper()
		f.t.Fatalf("%s: want %s", f.name, what)
	}
}

func near[T float32 | float64](f *fixture, what string, got T, want, tolerance float64) {
	f.seen = append(f.seen, observation{float64(got), tolerance})
	if !within(float64(got), want, tolerance) {
		f.t.Helper()
		f.t.Fatalf("%s: %s (result %d) is %v, want %v ± %v", f.name, what, len(f.seen)-1, got, want, tolerance)
	}
}

// vector returns n values that follow a fence and end at a guard page.
func vector[T float32 | float64 | int32](f *fixture, n int, value func() T) []T {
	const regionBytes, before = 1 << 20, 32
	if f.used == len(regions) {
		regions = append(regions, guardedBytes(regionBytes))
	}
	all := unsafe.Slice((*T)(unsafe.Pointer(&regions[f.used][0])), regionBytes/unsafe.Sizeof(T(0)))
	f.used++
	all = all[len(all)-n-before:]
	fenceOff(f, all[:before])
	for i := range all[before:] {
		all[before+i] = value()
	}
	return all[before:]
}

func fenceOff[T any](f *fixture, values []T) {
	words := unsafe.Slice((*uint32)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0]))/4)
	for i := range words {
		words[i] = fence
	}
	f.fences = append(f.fences, words)
}

// matrix returns a fenced matrix, usually with fences between its rows too.
func matrix[T float32 | float64](f *fixture, rows, cols int, value func() T) Matrix[T] {
	stride := cols + f.IntN(4)
	m := Matrix[T]{vector(f, max(0, (rows-1)*stride+cols), value), rows, cols, stride}
	for i := 1; i < rows && stride > cols; i++ {
		fenceOff(f, m.Data[(i-1)*stride+cols:i*stride])
	}
	return m
}

func uniform[T float32 | float64](f *fixture, low, high float64) func() T {
	return func() T { return T(low + (high-low)*f.Float64()) }
}

func always[T any](x T) func() T { return func() T { return x } }

// sometimes replaces about one value in every few with one of rare.
func sometimes[T any](f *fixture, usual func() T, every int, rare ...T) func() T {
	return func() T {
		if f.IntN(every) == 0 {
			return rare[f.IntN(len(rare))]
		}
		return usual()
	}
}

func (f *fixture) random(rows, cols int) Mat {
	return matrix(f, rows, cols, uniform[float32](f, -1, 1))
}

// blank returns a matrix of NaN, to be overwritten.
func (f *fixture) blank(rows, cols int) Mat { return matrix(f, rows, cols, always(float32(nan))) }

func converted[T, S float32 | float64](m Matrix[S]) Matrix[T] {
	out := Dense(make([]T, m.Rows*m.Cols), m.Rows, m.Cols)
	each(m, func(i, j int) { out.Data[i*m.Cols+j] = T(at(m, i, j)) })
	return out
}

func clone(m Mat) Mat { return converted[float32](m) }

func at[T float32 | float64](m Matrix[T], i, j int) float64 { return float64(m.Data[i*m.Stride+j]) }

func each[T float32 | float64](m Matrix[T], visit func(i, j int)) {
	for i := range m.Rows {
		for j := range m.Cols {
			visit(i, j)
		}
	}
}

func sameBits[T float32 | float64](a, b Matrix[T]) bool {
	same := a.Rows == b.Rows && a.Cols == b.Cols
	each(a, func(i, j int) { same = same && math.Float64bits(at(a, i, j)) == math.Float64bits(at(b, i, j)) })
	return same
}

// verifyShapes runs verify for every pair of sizes.
func verifyShapes(t *testing.T, rowCounts, colCounts []int, body func(f *fixture, rows, cols int)) {
	t.Helper()
	for _, rows := range rowCounts {
		for _, cols := range colCounts {
			verify(t, fmt.Sprintf("%d×%d", rows, cols), func(f *fixture) { body(f, rows, cols) })
		}
	}
}
