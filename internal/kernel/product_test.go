package kernel

import (
	"fmt"
	"testing"
)

func transposed(m Mat) Mat {
	out := NewMat(m.Cols, m.Rows)
	each(m, func(i, j int) { out.Row(j)[i] = m.Row(i)[j] })
	return out
}

func checkProducts(f *fixture, rows, inner, cols int) {
	a, b := f.random(rows, inner), f.random(inner, cols)
	aT := f.blank(inner, rows)
	each(a, func(i, k int) { aT.Row(k)[i] = a.Row(i)[k] })
	plain, plainT, sum, sumT := f.blank(rows, cols), f.blank(rows, cols), f.random(rows, cols), f.blank(rows, cols)
	start := clone(sum)
	each(sum, func(i, j int) { sumT.Row(i)[j] = sum.Row(i)[j] })
	Mul(plain, a, b)
	MulT(plainT, aT, b)
	MulAdd(sum, a, b)
	MulTAdd(sumT, aT, b)

	tolerance := 3e-7 * float64(inner)
	each(plain, func(i, j int) {
		want := 0.0
		for k := range inner {
			want += at(a, i, k) * at(b, k, j)
		}
		near(f, "Mul", plain.Row(i)[j], want, tolerance)
		near(f, "MulAdd", sum.Row(i)[j], want+at(start, i, j), tolerance)
	})
	f.expect("the transposed forms to give the same bits", sameBits(plain, plainT) && sameBits(sum, sumT))
}

func TestProductsOfEveryTile(t *testing.T) {
	for _, inner := range []int{0, 1, 5} {
		verifyShapes(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 11, 13, 18}, []int{0, 16, 32, 48, 64, 80, 240, 288}, func(f *fixture, rows, cols int) {
			checkProducts(f, rows, inner, cols)
		})
	}
}

func TestProductsInBlocks(t *testing.T) {
	for _, s := range [][3]int{{7, 900, 64}, {2, 112, 64}, {2*blockRows + 1, 3, 32}, {blockRows + 5, 600, 16}} {
		verify(t, fmt.Sprint(s), func(f *fixture) { checkProducts(f, s[0], s[1], s[2]) })
	}
}

func TestProductsDoNotDependOnSplits(t *testing.T) {
	const rows, inner, cols = 13, 210, 128
	verify(t, "splits", func(f *fixture) {
		a, b := f.random(rows, inner), clone(f.random(inner, cols))
		aT, whole := transposed(a), NewMat(rows, cols)
		Mul(whole, a, b)
		for range 6 {
			got := f.blank(rows, cols)
			i, k, j := f.IntN(rows), f.IntN(inner), Lanes*f.IntN(cols/Lanes)
			for _, r := range [][2]int{{0, i}, {i, rows}} {
				for _, c := range [][2]int{{0, j}, {j, cols}} {
					part, right := got.RowRange(r[0], r[1]).ColRange(c[0], c[1]), b.ColRange(c[0], c[1])
					Mul(part, a.RowRange(r[0], r[1]).ColRange(0, k), right.RowRange(0, k))
					MulTAdd(part, aT.ColRange(r[0], r[1]).RowRange(k, inner), right.RowRange(k, inner))
				}
			}
			f.expect(fmt.Sprint("the same bits when split at ", i, k, j), sameBits(got, whole))
		}
	})
}
