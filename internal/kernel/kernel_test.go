package kernel

import (
	"strings"
	"testing"
	"unsafe"
)

func TestChoose(t *testing.T) {
	sets := supported()
	for _, s := range sets {
		t.Log("testing", names[s])
		if got := choose(names[s]); got != s {
			t.Errorf("asking for %s gave %s", names[s], names[got])
		}
	}
	foreign := map[bool]string{false: "neon", true: "avx2"}[sets[0] == setNEON]
	for _, name := range []string{"", "mmx", foreign} {
		if got := choose(name); got != sets[0] {
			t.Errorf("asking for %q gave %s, want %s", name, names[got], names[sets[0]])
		}
	}
}

func TestNewMatIsAlignedAndPadded(t *testing.T) {
	for _, cols := range lengths[1:] {
		m := NewMat(3, cols)
		if m.Stride%Lanes != 0 || m.Stride < cols || m.Stride >= cols+Lanes || len(m.Data) != 3*m.Stride {
			t.Errorf("%d columns: stride %d and %d values", cols, m.Stride, len(m.Data))
		}
		if uintptr(unsafe.Pointer(&m.Data[0]))%64 != 0 {
			t.Errorf("%d columns: not aligned", cols)
		}
	}
}

func TestViews(t *testing.T) {
	m := Mat{[]float32{0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8}, 3, 3, 4}
	if got := m.RowRange(1, 3).ColRange(1, 3); !sameBits(got, Dense([]float32{4, 5, 7, 8}, 2, 2)) {
		t.Errorf("got %v", got)
	}
	if got := m.RowRange(3, 3).ColRange(3, 3); !got.is(0, 0) {
		t.Errorf("an empty view at the end is %v", got)
	}
}

func TestMistakesPanic(t *testing.T) {
	m, short := NewMat(16, 16), Mat{make([]float32, 255), 16, 16, 16}
	few, many, row := make([]float64, 15), make([]float64, 16), make([]float32, 16)
	for name, call := range map[string]func(){
		"inner sizes":    func() { Mul(m, NewMat(16, 15), m) },
		"transposed":     func() { MulT(m, NewMat(16, 15), m) },
		"short output":   func() { MulAdd(short, m, m) },
		"unpadded":       func() { Mul(NewMat(16, 8), m, NewMat(16, 8)) },
		"element-wise":   func() { Abs(m, NewMat(15, 16)) },
		"short gradient": func() { Adam(m, m, m, short, AdamStep{}) },
		"logSum":         func() { SoftmaxColumns(m, row[:15]) },
		"transpose":      func() { Transpose(NewMat(4, 8), NewMat(4, 8)) },
		"short column":   func() { Interleave(NewMat(17, 1), [][]float32{row}) },
		"narrow":         func() { Narrow(row[:15], many) },
		"narrow ints":    func() { NarrowInt32(row, make([]int32, 17)) },
		"center":         func() { Standardize(m, m, few, many) },
		"fill":           func() { Rescale(m, m, many, many, 0, 1, row[:15]) },
		"no spare":       func() { AppendMax(m, m) },
		"sums":           func() { Moments(NewSums(15), m) },
		"weights":        func() { Dots(few[:2], many, row) },
		"axpy":           func() { Axpy(few, 1, row) },
		"row":            func() { m.RowRange(0, 2).Row(2) },
		"rows":           func() { m.RowRange(0, 17) },
		"columns":        func() { m.ColRange(0, 17) },
	} {
		func() {
			defer func() {
				if message, _ := recover().(string); !strings.HasPrefix(message, "kernel: ") {
					t.Errorf("%s: not refused", name)
				}
			}()
			call()
		}()
	}
}

func TestNothingAllocates(t *testing.T) {
	a, b, c, d, sums := NewMat(16, 16), NewMat(16, 16), NewMat(16, 16), NewMat(16, 16), NewSums(16)
	allocations := testing.AllocsPerRun(3, func() {
		var doubles [16]float64
		var singles [16]float32
		wide := Dense(doubles[:], 1, 16)
		Mul(c, a, b)
		MulTAdd(c, a, b)
		Transpose(a, b)
		Interleave(a.ColRange(0, 1), [][]float32{singles[:]})
		Narrow(singles[:], doubles[:])
		Abs(c, a)
		Adam(a, b, c, d, AdamStep{})
		SoftmaxColumns(d, singles[:])
		Standardize(a, b, doubles[:], doubles[:])
		Rescale(a.RowRange(0, 1), wide, doubles[:], doubles[:], 0, 1, singles[:])
		Moments(sums, a)
		Moments(sums, wide)
		Dots(doubles[:1], sums.Scale, singles[:])
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
