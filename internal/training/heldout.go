package training

import (
	"context"
	"math"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

const (
	// minAuxiliaryTableRows is the smallest table from which an auxiliary fit holds rows out.
	minAuxiliaryTableRows = 50
	// An auxiliary fit holds out at most one of auxiliaryFoldCount folds.
	auxiliaryFoldCount = 5
	// It scores auxiliaryRows rows, and trains on as many or on 1/auxiliaryDivisor of
	// the table, up to maxAuxiliaryRows. For a threshold, it trains on up to that limit.
	auxiliaryRows    = 10_000
	auxiliaryDivisor = 10
	maxAuxiliaryRows = 200_000
	// sufficientRareRows is the number of rows of the rarer class beyond which more hardly improve a threshold.
	sufficientRareRows = 300
)

// heldOutSet is predictions of rows that the predicting model had not been trained on.
type heldOutSet struct {
	*pipeline.Predictions
	source model.HeldOutSource
}

func (s heldOutSet) countRows() int64 {
	if s.Predictions == nil {
		return 0
	}
	return int64(evaluation.CountRows(s.Predictions))
}

// predictTable returns the predictions of the run's current weights for a bounded sample of table.
func (r *learnerRun) predictTable(ctx context.Context, table *rowstore.Table, dst *pipeline.Predictions) error {
	loader, err := r.newLoader(ctx, table)
	if err != nil {
		return err
	}
	return evaluation.AppendPredictions(ctx, dst, r.scorer, r.model.Recipe, loader)
}

// heldOutCollector obtains held-out predictions for a finished run, without changing its model.
type heldOutCollector struct {
	run *learnerRun
	// spec is what the run would be started with from the beginning.
	spec  runSpec
	store *rowstore.Store
	// validationRows and learnerScores may be nil.
	validationRows *rowstore.Table
	learnerScores  *learner.HeldOut
	// onProgress, if set, receives the rows that an auxiliary fit has trained on, and those that it plans to.
	onProgress func(done, total int64)
	// hasRestartedLearner is set once an auxiliary fit has replaced the weights that the learner holds.
	hasRestartedLearner bool
}

// collect returns the predictions of the best available source. If an auxiliary fit fails, it returns the next best with the error.
func (c *heldOutCollector) collect(ctx context.Context) (heldOutSet, error) {
	if c.validationRows != nil {
		set := heldOutSet{&pipeline.Predictions{}, model.ValidationRows}
		return set, c.run.predictTable(ctx, c.validationRows, set.Predictions)
	}
	set, err := c.decodeLearnerScores(ctx)
	if err != nil || c.spec.table.RowCount() < minAuxiliaryTableRows {
		return set, err
	}
	needsMore, err := c.needsMoreRareRows(ctx, set)
	if err != nil || set.countRows() > 0 && !needsMore {
		return set, err
	}
	auxiliary, err := c.runAuxiliaryFits(ctx, needsMore)
	if err != nil || auxiliary.countRows() <= set.countRows() {
		return set, err
	}
	return auxiliary, nil
}

func (c *heldOutCollector) decodeLearnerScores(ctx context.Context) (heldOutSet, error) {
	scores := c.learnerScores
	if scores == nil || scores.RowCount() == 0 {
		return heldOutSet{}, nil
	}
	labels := learner.Batch{Classes: scores.Classes, Targets: scores.Targets, Weights: scores.Weights}
	set := heldOutSet{c.run.scorer.DecodeScores(scores.Scores, labels, true), model.LearnerFolds}
	if !c.spec.balance {
		return set, nil
	}
	// Balancing divided each weight by its class's total, and the metrics are those of the real classes.
	totals, err := encoding.SumClassWeights(ctx, c.spec.table, c.spec.recipe.Target)
	if err != nil {
		return heldOutSet{}, err
	}
	for row := range set.Weights {
		set.Weights[row] *= totals[set.Classes[row]]
	}
	return set, nil
}

// countRareRows returns the number of rows of the positive class or of the others, whichever is less.
func countRareRows(set heldOutSet, positive int) (count int64) {
	if set.Predictions == nil {
		return 0
	}
	for _, class := range set.Classes {
		if int(class) == positive {
			count++
		}
	}
	return min(count, set.countRows()-count)
}

// needsMoreRareRows reports whether a threshold is to be chosen from too few rows of
// the rarer class, while cross-validation would give at least twice as many.
func (c *heldOutCollector) needsMoreRareRows(ctx context.Context, set heldOutSet) (bool, error) {
	target := c.spec.recipe.Target
	if !target.Decision.Metric.NeedsThreshold() || target.Decision.Positive == nil {
		return false, nil
	}
	counts, _, err := encoding.CountClasses(ctx, c.spec.table, target)
	if err != nil {
		return false, err
	}
	positiveCount := counts[*target.Decision.Positive]
	availableCount := min(positiveCount, c.spec.table.RowCount()-positiveCount) * int64(c.countUsableFolds()) / auxiliaryFoldCount
	rareCount := countRareRows(set, *target.Decision.Positive)
	return rareCount < sufficientRareRows && availableCount >= 2*rareCount, nil
}

// countUsableFolds returns how many folds may be held out in turn. By time, only the latest may.
func (c *heldOutCollector) countUsableFolds() int32 {
	if c.spec.table.Schema().Split.Kind == learner.TimeSplit {
		return 1
	}
	return auxiliaryFoldCount
}

// runAuxiliaryFits scores one fold by a fit on a sample of the other rows. With
// needsRareRows, the folds are larger, and it continues until it has enough of the rarer class.
func (c *heldOutCollector) runAuxiliaryFits(ctx context.Context, needsRareRows bool) (heldOutSet, error) {
	target := c.spec.recipe.Target
	rowCount := float64(c.spec.table.RowCount())
	heldOutRows := min(auxiliaryRows, evaluation.GetMaxHeldOutRows(target))
	trainingRows := min(max(auxiliaryRows, rowCount/auxiliaryDivisor), maxAuxiliaryRows)
	foldCount := int32(1)
	if needsRareRows {
		heldOutRows = evaluation.GetMaxHeldOutRows(target) / 2
		trainingRows = maxAuxiliaryRows
		foldCount = c.countUsableFolds()
	}
	heldOutShare := min(1.0/auxiliaryFoldCount, float64(heldOutRows)/rowCount)
	foldWidth := int32(math.Ceil(heldOutShare * learner.FoldCount))
	set := heldOutSet{&pipeline.Predictions{}, model.AuxiliaryFits}
	for fold := range foldCount {
		sample := rowstore.FoldSample{
			Seed:          c.spec.job.Seed,
			FirstFold:     fold * foldWidth,
			EndFold:       (fold + 1) * foldWidth,
			TrainingShare: trainingRows / (rowCount * (1 - heldOutShare)),
		}
		if err := c.runAuxiliaryFit(ctx, sample, set.Predictions); err != nil {
			return heldOutSet{}, err
		}
		if needsRareRows && countRareRows(set, *target.Decision.Positive) >= 2*sufficientRareRows {
			break
		}
	}
	return set, nil
}

// runAuxiliaryFit appends to dst the predictions of the held-out rows of sample. It
// does nothing if large groups leave either side empty.
func (c *heldOutCollector) runAuxiliaryFit(ctx context.Context, sample rowstore.FoldSample, dst *pipeline.Predictions) error {
	store := rowstore.NewStore(c.store.AvailableBytes())
	defer store.Close()
	trainingRows, heldOutRows, err := c.spec.table.SampleFolds(ctx, store, sample)
	if err != nil || trainingRows.RowCount() == 0 || heldOutRows.RowCount() == 0 {
		return err
	}
	if err := trainingRows.AssignFolds(ctx, sample.Seed); err != nil {
		return err
	}
	spec := c.spec
	spec.table = trainingRows
	c.hasRestartedLearner = true
	run, err := startRun(ctx, c.run.learner, spec)
	if err != nil {
		return err
	}
	if c.onProgress != nil {
		run.trainer.OnResumePoint = func() error {
			c.onProgress(run.trainer.TrainedRows, run.trainer.PlannedRows())
			return nil
		}
	}
	if _, err := run.trainer.Run(ctx); err != nil {
		return err
	}
	if err := run.calibrateScorer(ctx); err != nil {
		return err
	}
	return run.predictTable(ctx, heldOutRows, dst)
}
