package minibatch

import (
	"math"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/kernel"
)

// A rank embedding is the sum of piecewise-linear functions at several
// resolutions, or levels. Each level has levelRatio times the segments of the one
// before, so their sum is one table at the finest resolution. Only that table is
// stored: a step restricts its gradient to every level, scales each, and
// interpolates the scaled gradients back.
const levelRatio = 4

// levelRates multiply the embedding rate at each level, from the coarsest.
var levelRates = [...]float64{1.5, 1.2, 0.6, 0.2}

// randomLevelCount is the number of coarse levels that do not start at zero.
const randomLevelCount = 2

// selectRows views count rows of m, from row first on and step rows apart.
func selectRows(m kernel.Mat, first, step, count int) kernel.Mat {
	return kernel.Mat{Data: m.Data[first*m.Stride:], Rows: count, Cols: m.Cols, Stride: step * m.Stride}
}

// repeatRow views values as each of rowCount rows.
func repeatRow(values []float32, rowCount int) kernel.Mat {
	return kernel.Mat{Data: values, Rows: rowCount, Cols: len(values)}
}

// addInterpolated adds to fine the linear interpolation of the knots of coarse.
func addInterpolated(fine, coarse kernel.Mat) {
	segmentCount := coarse.Rows - 1
	shared := selectRows(fine, 0, levelRatio, coarse.Rows)
	kernel.Combine(shared, 1, shared, 1, coarse)
	for offset := 1; offset < levelRatio; offset++ {
		between := selectRows(fine, offset, levelRatio, segmentCount)
		fraction := float32(offset) / levelRatio
		kernel.Combine(between, 1, between, 1-fraction, coarse.RowRange(0, segmentCount))
		kernel.Combine(between, 1, between, fraction, coarse.RowRange(1, coarse.Rows))
	}
}

// restrict sets coarse to the transpose of addInterpolated, applied to fine.
func restrict(coarse, fine kernel.Mat) {
	segmentCount := coarse.Rows - 1
	shared := selectRows(fine, 0, levelRatio, coarse.Rows)
	kernel.Combine(coarse, 1, shared, 0, shared)
	lower, upper := coarse.RowRange(0, segmentCount), coarse.RowRange(1, coarse.Rows)
	for offset := 1; offset < levelRatio; offset++ {
		between := selectRows(fine, offset, levelRatio, segmentCount)
		fraction := float32(offset) / levelRatio
		kernel.Combine(lower, 1, lower, 1-fraction, between)
		kernel.Combine(upper, 1, upper, fraction, between)
	}
}

// newLevels returns a matrix for the knots of each level, from the coarsest. The
// finest is a view of table.
func newLevels(table kernel.Mat, segmentCount int) (levels []kernel.Mat) {
	for count := levelRatio; count < segmentCount; count *= levelRatio {
		levels = append(levels, kernel.NewMat(count+1, table.Cols))
	}
	return append(levels, table.RowRange(1, segmentCount+2))
}

// usesLevel reports whether a feature has enough distinct values for a level to add detail.
func (n *network) usesLevel(feature, level int) bool {
	return float64(n.schema.reals[feature].Cardinality-1) > math.Pow(levelRatio, float64(level))
}

func (n *network) randomizeRanks(table kernel.Mat, random *rand.Rand) {
	if len(n.ranked) == 0 {
		return
	}
	levels := newLevels(table, n.segmentCount)
	for level, knots := range levels {
		for j, feature := range n.ranked {
			for i := 0; i < knots.Rows && level < randomLevelCount && n.usesLevel(feature, level); i++ {
				fillNormal(random, knots.Row(i)[kernel.EmbeddingSize*j:][:kernel.EmbeddingSize], 0, embeddingStdDev)
			}
		}
		if level > 0 {
			addInterpolated(knots, levels[level-1])
		}
	}
}

// rankUpdater updates the embeddings of a run of ranked features.
type rankUpdater struct {
	// first is the index in network.ranked of the first feature.
	first, featureCount int
	gradient            kernel.Mat
	// levels holds the gradient at each level, and then at the rows of missing and future values.
	levels     []kernel.Mat
	levelCount int
	// rates and meanSquares have a row for each of levels, and a column for each feature.
	rates, meanSquares kernel.Mat
	squares, factors   []float32
}

// newRankUpdater returns the updater of some features, whose running mean squares lie in meanSquares.
func (n *network) newRankUpdater(first, featureCount int, meanSquares kernel.Mat) *rankUpdater {
	gradient := newPaddedMat(kernel.TableRows(n.segmentCount), kernel.EmbeddingSize*featureCount)
	u := &rankUpdater{
		first: first, featureCount: featureCount, gradient: gradient,
		levels:      newLevels(gradient, n.segmentCount),
		meanSquares: meanSquares.ColRange(first, first+featureCount),
		squares:     make([]float32, gradient.Cols),
		factors:     make([]float32, gradient.Cols),
	}
	u.levelCount = len(u.levels)
	u.levels = append(u.levels, gradient.RowRange(0, 1), gradient.RowRange(n.segmentCount+2, n.segmentCount+3))
	u.rates = kernel.NewMat(len(u.levels), featureCount)
	for level := range u.levels {
		for j := range featureCount {
			if level >= u.levelCount {
				u.rates.Row(level)[j] = 1
			} else if n.usesLevel(n.ranked[first+j], level) {
				u.rates.Row(level)[j] = float32(levelRates[level])
			}
		}
	}
	return u
}

// rankLevelRows bounds len(rankUpdater.levels).
const rankLevelRows = len(levelRates) + 2

func (u *rankUpdater) update(t *trainer) {
	start, width := kernel.EmbeddingSize*u.first, kernel.EmbeddingSize*u.featureCount
	clear(u.gradient.Data)
	for _, s := range t.segments {
		dx := t.embeddingGradient.RowRange(s.from, s.to).ColRange(start, start+width)
		ranks := t.kept.ranks.RowRange(s.from, s.to).ColRange(u.first, u.first+u.featureCount)
		kernel.InterpolateBackward(dx, u.gradient.ColRange(0, width), ranks)
	}
	for level := u.levelCount - 1; level > 0; level-- {
		restrict(u.levels[level-1], u.levels[level])
	}
	for level, gradient := range u.levels {
		u.normalize(t, level)
		if 0 < level && level < u.levelCount {
			addInterpolated(gradient, u.levels[level-1])
		}
	}
	table := t.weights.ranks.ColRange(start, start+u.gradient.Cols)
	kernel.Combine(table, float32(t.embeddingKeep), table, float32(-t.embeddingStep), u.gradient)
}

// normalize divides the gradient of each feature at one level by its running root mean square.
func (u *rankUpdater) normalize(t *trainer, level int) {
	gradient := u.levels[level]
	clear(u.squares)
	kernel.AddProducts(repeatRow(u.squares, gradient.Rows), gradient, gradient)
	meanSquares := u.meanSquares.Row(level)
	for j, rate := range u.rates.Row(level) {
		squares := u.squares[kernel.EmbeddingSize*j:][:kernel.EmbeddingSize]
		factor := rate * t.trackMeanSquare(&meanSquares[j], squares[0]+squares[1]+squares[2]+squares[3])
		for k := range kernel.EmbeddingSize {
			u.factors[kernel.EmbeddingSize*j+k] = factor
		}
	}
	kernel.Multiply(gradient, gradient, repeatRow(u.factors, gradient.Rows))
}
