package conformance

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// encode returns all the rows of t as plan requests them. It always sets Folds.
func (t table) encode(plan learner.Plan) learner.Batch {
	var job learner.Job
	job.Columns, job.Inputs = t.describe()
	layout := job.Layout(plan)
	batch := learner.Batch{
		Rows:       t.rowCount,
		Width:      layout.Width,
		Features:   make([]float32, t.rowCount*layout.Width),
		Ranks:      make([]float32, t.rowCount*layout.RankCount),
		Categories: make([]int32, t.rowCount*layout.CategoryCount),
		Classes:    t.classes,
		Targets:    t.targets,
		Weights:    t.weights,
	}
	for i, source := range t.columns {
		source.Column = job.Columns[i]
		encodeNumbers(batch, source, plan)
		encodeCategories(batch, source, plan)
	}
	if layout.TextCount > 0 {
		t.encodeTexts(&batch)
	}
	random := rand.New(rand.NewPCG(0, 0))
	for row := range t.rowCount {
		batch.Folds = append(batch.Folds, random.Int32N(learner.FoldCount))
		if plan.ExtendMax {
			features := batch.Row(row)
			features[batch.Width-1] = slices.Max(features[:batch.Width-1])
		}
	}
	return batch
}

func encodeNumbers(batch learner.Batch, source column, plan learner.Plan) {
	offset := source.DenseOffset
	if plan.Typed {
		offset = source.Offset
	}
	isComplex := source.Kind == learner.ComplexKind
	for j, values := range source.numbers {
		origin, scale := fitScaling(values, plan.Scaling, plan.KeepPhase && isComplex)
		for row, value := range values {
			if !math.IsNaN(value) {
				batch.Features[row*batch.Width+offset+j] = float32((value - origin) / scale)
			}
		}
		if len(batch.Ranks) == 0 || isComplex {
			continue
		}
		distinct := sortDistinct(values)
		for row, value := range values {
			batch.RowRanks(row)[offset+j] = computeRank(distinct, value)
		}
	}
}

// fitScaling returns the parameters of the scaling (value - origin) / scale.
func fitScaling(values []float64, scaling learner.Scaling, keepPhase bool) (origin, scale float64) {
	present := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	var mean, meanSquare float64
	for _, value := range present {
		mean += value / float64(len(present))
		meanSquare += value * value / float64(len(present))
	}
	switch {
	case keepPhase:
		scale = math.Sqrt(meanSquare)
	case scaling == learner.MinMax && len(present) > 0:
		origin = slices.Min(present)
		scale = slices.Max(present) - origin
	default:
		origin = mean
		scale = math.Sqrt(max(meanSquare-mean*mean, 0))
	}
	if scale == 0 {
		scale = 1
	}
	return origin, scale
}

// sortDistinct returns the distinct values other than NaN, in ascending order.
func sortDistinct(values []float64) []float64 {
	present := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(present)
	return slices.Compact(present)
}

func computeRank(distinct []float64, value float64) float32 {
	if math.IsNaN(value) {
		return learner.MissingRank
	}
	index, _ := slices.BinarySearch(distinct, value)
	return float32(index) / float32(max(len(distinct)-1, 1))
}

func encodeCategories(batch learner.Batch, source column, plan learner.Plan) {
	for row, category := range source.categories {
		if plan.Typed {
			batch.RowCategories(row)[source.Offset] = category
		} else if category != learner.UnknownCategory {
			batch.Row(row)[source.DenseOffset+int(category)-1] = 1
		}
	}
}

func (t table) encodeTexts(batch *learner.Batch) {
	batch.TokenOffsets = []int32{0}
	for row := range t.rowCount {
		for _, source := range t.columns {
			if source.Kind != learner.TextKind {
				continue
			}
			tokens := source.texts[row]
			for _, token := range tokens {
				batch.Tokens = append(batch.Tokens, token)
				batch.TokenWeights = append(batch.TokenWeights, float32(1/math.Sqrt(float64(len(tokens)))))
			}
			batch.TokenOffsets = append(batch.TokenOffsets, int32(len(batch.Tokens)))
		}
	}
}

// gatherRows returns a copy of the given rows of source.
func gatherRows(source learner.Batch, rows []int) learner.Batch {
	batch := learner.Batch{Width: source.Width}
	for _, row := range rows {
		batch.Append(source.Slice(row, row+1))
	}
	return batch
}

func cloneBatch(source learner.Batch) learner.Batch {
	batch := learner.Batch{Measuring: source.Measuring}
	batch.Append(source)
	return batch
}
