package kernel

// Mul sets c = a·b. The columns of b and c are a multiple of Lanes; the other
// sizes are free. c must not overlap a or b.
//
// In all four products each element of c is one chain of multiply-adds over the
// inner index, in order, started from 0 or from c. The bits of the result are
// therefore the same however a caller splits rows, columns or the inner range.
func Mul(c, a, b Mat) { multiply(&c, &a, &b, false, false) }

// MulAdd adds a·b to c. See Mul.
func MulAdd(c, a, b Mat) { multiply(&c, &a, &b, false, true) }

// MulT sets c = aᵀ·b. See Mul.
func MulT(c, a, b Mat) { multiply(&c, &a, &b, true, false) }

// MulTAdd adds aᵀ·b to c. See Mul.
func MulTAdd(c, a, b Mat) { multiply(&c, &a, &b, true, true) }

const (
	// tileRows is the height of the tallest register tile.
	tileRows = 6
	// blockRows bounds the rows of a and c that are revisited for each panel of b.
	blockRows = 32 * tileRows
	// panelBytes is the share of the first-level cache given to a panel of b.
	panelBytes = 24 << 10
)

// tiles is one call of the product kernel: count tiles of height rows, one under
// another. Element (i, k) of its left factor is a[i*rowStep+k*innerStep].
type tiles struct {
	c, a, b                              []float32
	height, count, inner, cols           int
	cStride, rowStep, innerStep, bStride int
	resume                               int // 1 starts the sums from c, and 0 from zero
}

func multiply(c, a, b *Mat, transposed, add bool) {
	rows, inner, rowStep, innerStep := a.Rows, a.Cols, a.Stride, 1
	if transposed {
		rows, inner, rowStep, innerStep = inner, rows, innerStep, rowStep
	}
	require(a.is(a.Rows, a.Cols) && b.is(inner, c.Cols) && c.is(rows, b.Cols), badShape)
	require(c.Cols%Lanes == 0, notPadded)
	if c.empty() {
		return
	}
	if inner == 0 && !add {
		for i := range rows {
			clear(c.Row(i))
		}
	}

	t := tiles{cols: c.Cols, cStride: c.Stride, rowStep: rowStep, innerStep: innerStep, bStride: b.Stride}
	depth := panelDepth(inner, b.Stride)
	for top := 0; top < rows; top += blockRows {
		stacks := stack(min(blockRows, rows-top))
		for k := 0; k < inner; k += depth {
			t.b, t.inner, t.resume = b.Data[k*b.Stride:], min(depth, inner-k), 0
			if add || k > 0 {
				t.resume = 1
			}
			row := top
			for _, s := range stacks {
				if s.count > 0 {
					t.c, t.a, t.height, t.count = c.Data[row*c.Stride:], a.Data[row*rowStep+k*innerStep:], s.height, s.count
					productKernel(&t)
					row += s.height * s.count
				}
			}
		}
	}
}

// stack cuts rows into the fewest tiles, of heights that differ by at most one:
// a very low tile has too few sums to keep the multipliers busy.
func stack(rows int) [2]struct{ height, count int } {
	count := (rows + tileRows - 1) / tileRows
	height := tileRows
	for (height-1)*count >= rows {
		height--
	}
	tall := rows - (height-1)*count
	return [2]struct{ height, count int }{{height, tall}, {height - 1, count - tall}}
}

// panelDepth cuts the inner range into even blocks whose panel of b fits in
// cache. A stride divisible by a large power of two reaches only some of the
// cache's sets, so that each row costs as much as that power.
func panelDepth(inner, stride int) int {
	const least = 48 // below this, reloading c costs more than the misses
	if inner < least*3/2 {
		return inner
	}
	depth := max(least, panelBytes/(4*max(stride&-stride, tileCols[active])))
	blocks := max(1, (inner+depth/2)/depth)
	return (inner + blocks - 1) / blocks
}

// productGo keeps eight sums in registers. Its conversions stop the compiler
// from fusing some of the chains and not others.
func productGo(t *tiles) {
	a, b, innerStep, bStride := t.a, t.b, t.innerStep, t.bStride
	for j := 0; j < t.cols; j += 8 {
		for i := range t.height * t.count {
			out := (*[8]float32)(t.c[i*t.cStride+j:])
			if t.resume == 0 {
				*out = [8]float32{}
			}
			s0, s1, s2, s3, s4, s5, s6, s7 := out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7]
			inA, inB := i*t.rowStep, j
			for range t.inner {
				x, y := a[inA], b[inB:inB+8:inB+8]
				s0 += float32(x * y[0])
				s1 += float32(x * y[1])
				s2 += float32(x * y[2])
				s3 += float32(x * y[3])
				s4 += float32(x * y[4])
				s5 += float32(x * y[5])
				s6 += float32(x * y[6])
				s7 += float32(x * y[7])
				inA, inB = inA+innerStep, inB+bStride
			}
			*out = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
		}
	}
}
