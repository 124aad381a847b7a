package minibatch

import (
	"cmp"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// maxRankedFeatures is the most numbers that get a rank embedding.
const maxRankedFeatures = 256

// chooseRankedFeatures returns the real features to embed: those with over two
// values or, if they are too many, those whose ranks say most about the label.
func (r *run) chooseRankedFeatures() (ranked []int) {
	for feature, c := range r.schema.reals {
		if c.Cardinality > 2 {
			ranked = append(ranked, feature)
		}
	}
	if len(ranked) <= maxRankedFeatures {
		return ranked
	}
	strengths := r.measureAssociations()
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(strengths[b], strengths[a]) })
	ranked = ranked[:maxRankedFeatures]
	slices.Sort(ranked)
	return ranked
}

// measureAssociations returns, for each real feature, the variance of the sample's
// labels between bins of its ranks. Each class counts as a random number.
func (r *run) measureAssociations() []float32 {
	const binCount, maxRowCount = 8, 2000
	type bin struct{ sum, count float32 }
	bins := make([][binCount + 1]bin, len(r.schema.reals))
	for i := range min(r.sample.Rows, maxRowCount) {
		var label float32
		if r.job.Task == learner.Regress {
			label = r.sample.Targets[i]
		} else {
			label = drawUniform(0, int(r.sample.Classes[i])+1) + float32(r.sample.Classes[i]%2)
		}
		for feature, rank := range r.sample.RowRanks(i) {
			b := &bins[feature][clamp(int(rank*binCount+1), 0, binCount)]
			b.sum += label
			b.count++
		}
	}
	strengths := make([]float32, len(bins))
	for feature := range bins {
		for _, b := range bins[feature] {
			strengths[feature] += b.sum * b.sum / max(b.count, 1)
		}
	}
	return strengths
}
