package minibatch

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

const (
	// hashedFloats is the size of the table in which a step's gradient is summed to
	// measure its norm. Indices that collide there only perturb that norm.
	hashedFloats = 4096
	// averageSteps is the least number of steps between updates of the averaged weights.
	averageSteps = 8
	// textRate multiplies the embedding rate of a text's tokens.
	textRate = 1.5
)

// sparseUpdater updates the embeddings of one category or text column. A step
// touches only the embeddings of its rows. Weight decay and averaging, which
// touch all, are applied once in getDensePeriod steps.
type sparseUpdater struct {
	index int // in schema.sparse
	// knownCount is the number of leading embeddings that an earlier job trained.
	knownCount int
}

// getDensePeriod returns the number of steps between passes over all of a column's embeddings.
func getDensePeriod(c *column) int64 {
	const embeddingsPerPeriod = 1 << 14
	return averageSteps * int64(1+c.Cardinality/embeddingsPerPeriod)
}

// flushSparseAverages adds the steps since each table's last dense pass to its average.
func (t *trainer) flushSparseAverages() {
	for index, c := range t.schema.sparse {
		updateAverage(t.average.tables[index], t.weights.tables[index], t.step, t.step%getDensePeriod(c))
	}
}

func (u *sparseUpdater) update(t *trainer, scratch *trainScratch) {
	c, table := t.schema.sparse[u.index], t.weights.tables[u.index]
	lookups := scratch.lookups[:0]
	for _, s := range t.segments {
		lookups = t.appendLookups(lookups, c, &t.rows, t.keptIndices[s.from:s.to], s.from, t.embeddingGradient.Stride)
	}
	scratch.lookups = lookups
	dx := t.embeddingGradient.Data[t.sparseStart+kernel.EmbeddingSize*u.index:]

	sums := scratch.hashed[:min(hashedFloats, table.Cols)]
	clear(sums)
	kernel.Scatter(dx, sums, lookups, 1, hashedFloats-1)
	factor := t.trackMeanSquare(&t.sparseMeanSquares[u.index], float32(kernel.SumSquares(sums)))
	if c.Kind == learner.TextKind {
		factor *= textRate
	}
	if t.priorDamping < 1 && u.knownCount < c.Cardinality {
		// A new category has nothing to forget, so it learns at the full rate.
		for i := range lookups {
			if lookups[i].TableOffset >= kernel.EmbeddingSize*u.knownCount {
				lookups[i].Weight /= float32(t.priorDamping)
			}
		}
	}
	kernel.Scatter(dx, table.Data, lookups, -factor*float32(t.embeddingStep), -1)

	if period := getDensePeriod(c); (t.step+1)%period == 0 {
		kernel.Combine(table, float32(math.Pow(t.embeddingKeep, float64(period))), table, 0, table)
		if t.average != nil {
			updateAverage(t.average.tables[u.index], table, t.step+1, period)
		}
	}
}
