package training

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// defaultReachMargin is how far under the first learner's best score the default of Reach lies.
const defaultReachMargin = 0.02

// split is one partition of the rows. In cross-validation, validation is test.
type split struct {
	training, validation, test *rowstore.Table
	recipe                     model.Recipe
	store                      *rowstore.Store
	seed                       uint64
	threadCount                int
	// goal is the score that epochs are counted to. Unless Reach is set, it is nil
	// until the first trial ends.
	goal *float64
}

func (c *comparisonJob) newSplit(ctx context.Context, store *rowstore.Store, index, workerCount int) (*split, error) {
	s := &split{store: store, seed: c.Seed + uint64(index), threadCount: max(1, c.ThreadCount/workerCount)}
	if c.Reach > 0 {
		s.goal = &c.Reach
	}
	tables, err := c.splitRows(ctx, c.data.table.WithThreads(max(1, c.WorkerCount()/workerCount)), store, index)
	if err != nil {
		return nil, err
	}
	s.training = tables[0]
	s.validation = tables[1]
	s.test = tables[len(tables)-1]
	if err := c.checkTestClasses(ctx, s.test); err != nil {
		return nil, err
	}
	s.recipe, err = c.data.fitRecipe(ctx, s.training, c.target)
	if err == nil && index == 0 {
		err = warnOfLeakage(s.training, s.recipe, &c.Logger)
	}
	return s, err
}

// minStratifiedRows is the smallest table whose random splits may be stratified: every part then has rows.
const minStratifiedRows = 100

// splitRows returns the training, validation and test rows of one split. Without validation rows, it returns two tables.
func (c *comparisonJob) splitRows(ctx context.Context, table *rowstore.Table, store *rowstore.Store, index int) ([]*rowstore.Table, error) {
	if c.GetSplitColumn().IsSet() {
		return c.cutByColumn(ctx, table, store, index)
	}
	spec := rowstore.RandomSplit{Seed: c.Seed + uint64(index), Outputs: []int{0, 1, 2}, GetSizes: getHoldoutSizes}
	if metric := c.target.Decision.Metric; (metric.NeedsThreshold() || metric.NeedsRanking()) && table.RowCount() >= minStratifiedRows {
		spec.Stratify = c.target
	}
	if c.Folds > 0 {
		spec = rowstore.RandomSplit{Seed: c.Seed, Stratify: c.target, Outputs: make([]int, c.Folds), GetSizes: c.getFoldSizes}
		spec.Outputs[index] = 1
	}
	return table.Split(ctx, store, spec)
}

// getHoldoutSizes returns the sizes of a 70/15/15 split, carrying over the remainders of the earlier classes.
func getHoldoutSizes(rowCount, precedingRows int64) []int64 {
	getShare := func(percent int64) int64 { return percent*(precedingRows+rowCount)/100 - percent*precedingRows/100 }
	trainingRows := getShare(70)
	validationRows := min(getShare(15), rowCount-trainingRows)
	return []int64{trainingRows, validationRows, rowCount - trainingRows - validationRows}
}

// getFoldSizes assigns rows to folds round-robin, continuing from the earlier classes.
func (o CompareOptions) getFoldSizes(rowCount, precedingRows int64) []int64 {
	foldCount := int64(o.Folds)
	sizes := make([]int64, foldCount)
	for fold := range foldCount {
		sizes[fold] = (precedingRows+rowCount+foldCount-1-fold)/foldCount - (precedingRows+foldCount-1-fold)/foldCount
	}
	return sizes
}

// The validation rows are scored after every epoch at first, and later each time
// that the epoch count grows by 1/checkGrowthDivisor.
const checkGrowthDivisor = 20

func (c *comparisonJob) runTrial(ctx context.Context, worker int, entry candidate, s *split) (evaluation.Trial, error) {
	trial := evaluation.Trial{Label: entry.label}
	l, err := c.getLearner(ctx, worker, entry.name)
	if err != nil {
		return trial, err
	}
	startTime := time.Now()
	job := c.newJob(entry.options)
	job.Seed = s.seed
	job.Threads = s.threadCount
	job.Memory /= int64(len(c.learners))
	spec := runSpec{table: s.training, recipe: s.recipe, job: job, balance: c.Balance}
	run, err := startRun(ctx, l, spec)
	if err != nil {
		return trial, err
	}
	validation, err := run.newLoader(ctx, s.validation)
	if err != nil {
		return trial, err
	}
	trial.Model = run.model
	if s.goal != nil {
		trial.Goal = *s.goal
	}
	run.trainer.GetNextCheck = func(trainedRows int64) int64 {
		if s.goal != nil && trial.FindGoal() >= 0 {
			return run.trainer.PlannedRows()
		}
		epoch := trainedRows / s.training.RowCount()
		return (epoch + max(1, epoch/checkGrowthDivisor)) * s.training.RowCount()
	}
	var checkDuration time.Duration
	run.trainer.Check = func(int64) error {
		checkStart := time.Now()
		result, err := evaluation.EvaluateTable(ctx, run.scorer, run.model.Recipe, validation, evaluation.AccuracyOnly)
		if err != nil {
			return err
		}
		epoch := float64(max(1, int(run.getEpochs()))) // a learner may stop within its first epoch
		trial.Curve = append(trial.Curve, evaluation.CurvePoint{Epoch: epoch, Score: evaluation.GetScore(result)})
		checkDuration += time.Since(checkStart)
		return nil
	}
	outcome, err := run.trainer.Run(ctx)
	if err != nil {
		return trial, err
	}
	if err := run.finishModel(ctx, outcome); err != nil {
		return trial, err
	}
	if err := s.fitRule(ctx, run, spec, outcome.HeldOut); err != nil {
		return trial, err
	}
	trial.Seconds = (time.Since(startTime) - checkDuration).Seconds()
	run.model.State = learner.State{}
	if s.goal == nil {
		best := slices.MaxFunc(trial.Curve, func(a, b evaluation.CurvePoint) int { return cmp.Compare(a.Score, b.Score) })
		trial.Goal = best.Score - defaultReachMargin
	}
	test, err := run.newLoader(ctx, s.test)
	if err != nil {
		return trial, err
	}
	if trial.Test, err = evaluation.EvaluateTable(ctx, run.scorer, run.model.Recipe, test, evaluation.WithCurves); err != nil {
		return trial, err
	}
	if trial.Test.Classification != nil {
		trial.Test.Confusion = nil // which is large with many classes, and is not compared
	}
	return trial, nil
}
