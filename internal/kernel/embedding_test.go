package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestInterpolateAndItsGradient(t *testing.T) {
	const segmentCount = 16
	verifyShapes(t, []int{0, 1, 9}, []int{1, 3, 17}, func(f *fixture, rows, cols int) {
		ranks := matrix(f, rows, cols, sometimes(f, uniform[float32](f, 0, 1), 2, 0, 1, 0.5, -1, 2, 1e30, float32(nan)))
		table := f.random(TableRows(segmentCount), EmbeddingSize*cols)
		x, dx := f.blank(rows, table.Cols), f.random(rows, table.Cols)
		gradient := matrix(f, table.Rows, table.Cols, always(float32(0)))
		Interpolate(x, table, ranks)
		InterpolateBackward(dx, gradient, ranks)

		expectedGradient := converted[float64](gradient)
		clear(expectedGradient.Data)
		each(x, func(i, j int) {
			rank := at(ranks, i, j/EmbeddingSize)
			position := 1 + rank*segmentCount
			if rank > 1 {
				position = segmentCount + 2
			} else if rank < 0 || math.IsNaN(rank) {
				position = 0
			}
			var expected float64
			for row := range table.Rows {
				weight := max(0, 1-math.Abs(position-float64(row)))
				expected += weight * at(table, row, j)
				expectedGradient.Row(row)[j] += weight * at(dx, i, j)
			}
			near(f, "x", at(x, i, j), expected, 1e-5)
		})
		each(gradient, func(i, j int) { near(f, "gradient", at(gradient, i, j), at(expectedGradient, i, j), 2e-5) })
	})
}

func TestGatherAndScatter(t *testing.T) {
	for _, mask := range []int{-1, 15} {
		verify(t, "lookups", func(f *fixture) {
			table := vector(f, 10*EmbeddingSize, uniform[float32](f, -1, 1))
			values := vector(f, 27, uniform[float32](f, -1, 1))
			lookups := []Lookup{{len(table) - EmbeddingSize, len(values) - EmbeddingSize, 1}}
			for range 30 {
				lookups = append(lookups, Lookup{EmbeddingSize * f.IntN(10), f.IntN(24), f.Float32()})
			}
			expectedValues, expectedTable := slices.Clone(values), slices.Clone(table)
			for _, l := range lookups {
				for k := range EmbeddingSize {
					expectedValues[l.MatrixOffset+k] += l.Weight * table[l.TableOffset+k]
				}
			}
			for _, l := range lookups {
				for k := range EmbeddingSize {
					expectedTable[l.TableOffset&mask+k] -= l.Weight * expectedValues[l.MatrixOffset+k] / 2
				}
			}
			Gather(values, table, lookups)
			Scatter(values, table, lookups, -0.5, mask)
			for i, value := range values {
				near(f, "gathered", value, float64(expectedValues[i]), 1e-5)
			}
			for i, value := range table {
				near(f, "scattered", value, float64(expectedTable[i]), 1e-5)
			}
		})
	}
}

func TestLookupsOutOfRangePanic(t *testing.T) {
	panics := func(call func()) (didPanic bool) {
		defer func() { didPanic = recover() != nil }()
		call()
		return false
	}
	verify(t, "range", func(f *fixture) {
		table, values := vector(f, 8, always(float32(1))), vector(f, 8, always(float32(1)))
		for _, lookup := range []Lookup{{5, 0, 1}, {-1, 0, 1}, {0, 5, 1}, {0, -1, 1}} {
			f.expect("Gather to panic", panics(func() { Gather(values, table, []Lookup{lookup}) }))
			f.expect("Scatter to panic", panics(func() { Scatter(values, table, []Lookup{lookup}, 1, -1) }))
		}
	})
}
