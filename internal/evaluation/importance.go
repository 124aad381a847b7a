package evaluation

import (
	"cmp"
	"context"
	"slices"

	"github.com/arrowfit/arrowfit/internal/attribution"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner/api"
)

// Importance is the permutation importance of a column.
type Importance struct {
	Column string `json:"column"`
	// LossIncrease is the rise in log loss, or in RMSE, when the column's values are
	// permuted between rows. Noise can make it negative.
	LossIncrease float64 `json:"importance"`
}

// Importance scores about importanceBatchCount batches of rows, and at most
// maxImportanceRows rows. It first reduces the rows of each permutation to minSampleRows,
// and then permutes columns in groups, so that its time is linear in their number.
const (
	importanceBatchCount = 64
	maxImportanceRows    = 1 << 17
	minPermutedGroups    = 128
	maxPermutedGroups    = 1024
	// maxRepetitions is the most permutations of a small sample that are averaged.
	maxRepetitions = 8
)

// computeImportance returns the importance of each column in sample, the highest first.
func computeImportance(ctx context.Context, session *inference.Session, sample *rowSample) ([]Importance, error) {
	recipe := session.Model.Recipe
	budgetRows := min(importanceBatchCount*encoding.GetBatchRows(recipe), maxImportanceRows)
	maxGroups := min(max(2*budgetRows/minSampleRows, minPermutedGroups), maxPermutedGroups)
	rowsPerGroup := min(max(budgetRows/min(len(recipe.Columns), maxGroups), minSampleRows), maxSampleRows)
	p := permuter{session: session, sample: sample, mixer: encoding.NewRowMixer(recipe), rowCount: min(rowsPerGroup, sample.inputs.Rows)}
	p.repetitions = max(1, min(rowsPerGroup/p.rowCount, maxRepetitions, p.rowCount-1))
	baseLoss, err := p.computeLoss(ctx, attribution.Group{})
	if err != nil {
		return nil, err
	}
	increases := make([]float64, len(recipe.Columns))
	err = attribution.Bisect(increases, maxGroups, func(groups []attribution.Group) error {
		for i := range groups {
			loss, err := p.computeLoss(ctx, groups[i])
			if err != nil {
				return err
			}
			groups[i].Effect = loss - baseLoss
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	result := make([]Importance, len(increases))
	for i, increase := range increases {
		result[i] = Importance{recipe.Columns[i].Name, increase}
	}
	slices.SortStableFunc(result, func(a, b Importance) int { return cmp.Compare(b.LossIncrease, a.LossIncrease) })
	return result, nil
}

// permuter scores the first rowCount rows of sample, repetitions times.
type permuter struct {
	session               *inference.Session
	sample                *rowSample
	mixer                 *encoding.RowMixer
	rowCount, repetitions int
}

// computeLoss returns the loss with the given columns permuted together. The sample's
// order is random, so a rotation is a random permutation that moves every row.
func (p *permuter) computeLoss(ctx context.Context, columns attribution.Group) (float64, error) {
	accumulator := NewAccumulator(p.session.Model.Recipe.Target, WithLoss)
	inputs := &p.sample.inputs
	var scoredRows int
	consume := func(scores []float32) {
		predictions := p.session.Scorer.DecodeScores(scores, api.Batch{}, true)
		from := scoredRows
		scoredRows += len(predictions.Predicted) + len(predictions.Values)
		copyLabels(predictions, &p.sample.labels, from, scoredRows)
		accumulator.Add(predictions)
	}
	err := p.session.Scorer.ScoreMixedRows(ctx, p.mixer, consume, func(queue func(), flush func() error) error {
		for rotation := 1; rotation <= p.repetitions; rotation++ {
			scoredRows = 0
			for row := range p.rowCount {
				p.mixer.SetRow(inputs, row)
				for columnIndex := columns.From; columnIndex < columns.To; columnIndex++ {
					p.mixer.SetColumn(columnIndex, inputs, (row+rotation)%inputs.Rows)
				}
				queue()
			}
			if err := flush(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return GetLoss(accumulator.GetResult()), nil
}

// ComputeTableImportance returns the importance of each column in a sample of table, the highest first.
func ComputeTableImportance(ctx context.Context, session *inference.Session, table *rowstore.Table) ([]Importance, error) {
	loader, err := rowstore.NewBatchLoader(ctx, table, session.Model.Recipe, rowstore.LoaderOptions{Allocate: session.Learner.Buffer})
	if err != nil {
		return nil, err
	}
	sample, err := drawSample(ctx, session, loader)
	if err != nil {
		return nil, err
	}
	return computeImportance(ctx, session, sample)
}

func drawSample(ctx context.Context, session *inference.Session, loader *rowstore.BatchLoader) (*rowSample, error) {
	batch, err := loader.Sample(ctx, getSampleSize(session.Model.Recipe))
	if err != nil {
		return nil, err
	}
	return &rowSample{inputs: batch.StripLabels(), labels: *session.Scorer.DecodeScores(nil, batch, false)}, nil
}
