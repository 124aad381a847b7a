package minibatch

import (
	"math/rand/v2"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

func TestDimensionCountsIndependentDirections(t *testing.T) {
	const width = 400
	random := rand.New(rand.NewPCG(1, 2))
	normals := func(independent int) func([]float32) {
		return func(row []float32) {
			for j := range row {
				if row[j] = row[j%independent]; j < independent {
					row[j] = 5 + float32(random.NormFloat64())
				}
			}
		}
	}
	for name, c := range map[string]struct {
		fill     func(row []float32)
		expected float64
	}{
		"independent columns": {normals(width), width},
		"copies of ten":       {normals(10), 10},
		"two one-hot columns": {func(row []float32) { row[random.IntN(200)], row[200+random.IntN(200)] = 1, 1 }, 2},
		"equal rows":          {func([]float32) {}, 0},
	} {
		sample := learner.Batch{Rows: dimensionRows, Width: width, Features: make([]float32, dimensionRows*width)}
		for i := range sample.Rows {
			c.fill(sample.Row(i))
		}
		if actual := estimateDimension(sample); !(actual >= 0.7*c.expected && actual <= 1.3*c.expected) {
			t.Errorf("%s: %g, expected about %g", name, actual, c.expected)
		}
	}
}
