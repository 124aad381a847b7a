package training

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// ValidationChecks is the number of times that validation rows are scored in a run
// that does not stop early. DefaultPatience is the default of Validation.Patience.
const (
	ValidationChecks = 20
	DefaultPatience  = 10
)

// Validation holds the fields of arrowfit.Validation, which documents them.
type Validation struct {
	Fraction float64
	Data     engine.Data
	Patience int
}

func (v Validation) check() error {
	switch {
	case !(v.Fraction >= 0 && v.Fraction < 1):
		return option.Errorf("%s %g: a fraction must be above 0 and below 1", option.ValidationFraction, v.Fraction)
	case v.Fraction > 0 && v.Data.IsSet():
		return option.Errorf("give %s or %s, not both", option.ValidationFraction, option.ValidationData)
	case v.Patience < 0:
		return option.Errorf("%s %d: it must be at least 1", option.Patience, v.Patience)
	}
	return nil
}

// holdOutRows moves Validation.Fraction of the rows from training to validation.
func (j *trainingJob) holdOutRows(ctx context.Context, target model.Target) error {
	if j.GetSplitColumn().IsSet() {
		return j.holdOutByColumn(ctx)
	}
	if j.From != nil && j.From.Training.SplitColumn != "" {
		j.Logger.Warn().Msgf("the earlier model was split by column %q, but this run holds rows out at random, since it names no such column",
			j.From.Training.SplitColumn)
	}
	fraction := j.Validation.Fraction
	if fraction == 0 {
		return nil
	}
	scaleCount := func(rowCount int64) int64 { return int64(math.Round(float64(rowCount) * fraction)) }
	getSizes := func(rowCount, precedingRows int64) []int64 {
		// Every class keeps a row to train on.
		heldOutCount := min(scaleCount(precedingRows+rowCount)-scaleCount(precedingRows), max(rowCount-1, 0))
		return []int64{rowCount - heldOutCount, heldOutCount}
	}
	tables, err := j.allRows.Split(ctx, j.store, rowstore.RandomSplit{Seed: j.Seed, Stratify: target, Outputs: []int{0, 1}, GetSizes: getSizes})
	if err != nil {
		return err
	}
	j.trainingRows = tables[0]
	j.validationRows = tables[1]
	if j.validationRows.RowCount() == 0 {
		return option.Hintf("%s %g of %d rows is no row at all: give a larger fraction", option.ValidationFraction, fraction, j.allRows.RowCount())
	}
	return nil
}

// loadValidationData stores Validation.Data, if it is set.
func (j *trainingJob) loadValidationData(ctx context.Context) (err error) {
	if !j.Validation.Data.IsSet() {
		return nil
	}
	defer func() {
		if err != nil {
			err = option.Hintf("validation data: %w", err)
		}
	}()
	source, err := j.Open(ctx, j.Validation.Data, engine.GetLabelledReadOptions(j.recipe, j.Weight))
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.RefuseOverwrite(j.Output, j.Checkpoint); err != nil {
		return err
	}
	if j.validationRows, err = source.LoadForRecipe(ctx, j.store, j.recipe, j.Weight); err != nil {
		return err
	}
	if err := encoding.CheckNotEmpty(j.validationRows); err != nil {
		return err
	}
	target, err := encoding.ExtendTarget(ctx, j.validationRows, j.recipe.Target)
	if err != nil {
		return err
	}
	j.validationRows, err = removeTargetOutliers(ctx, j.validationRows, j.store, target, &j.Logger)
	return err
}

// validator scores a run as it trains, and keeps its best weights. Without
// validation rows it does nothing.
type validator struct {
	run       *learnerRun
	rows      *rowstore.Table
	loader    *rowstore.BatchLoader
	history   *model.Validation
	bestState learner.State
	// metricLoader is set if the run's metric needs a pass of its own. It does not balance the classes.
	metricLoader *rowstore.BatchLoader
}

// newValidator installs the checks of run. resumed is the checkpoint that run continues, or nil.
func (j *trainingJob) newValidator(ctx context.Context, run *learnerRun, resumed *model.Model) (*validator, error) {
	v := &validator{run: run, rows: j.validationRows}
	if j.validationRows == nil {
		return v, nil
	}
	v.history = &model.Validation{Rows: j.validationRows.RowCount()}
	if resumed != nil {
		v.history = resumed.Training.Validation
		v.bestState = resumed.Checkpoint.Best
	}
	run.model.Training.Validation = v.history
	plannedRows := run.trainer.PlannedRows()
	interval := (plannedRows + ValidationChecks - 1) / ValidationChecks
	patience := cmp.Or(j.Validation.Patience, DefaultPatience)
	run.trainer.GetNextCheck = func(trainedRows int64) int64 { return (trainedRows/interval + 1) * interval }
	run.trainer.Check = func(trainedRows int64) error {
		check, err := v.runCheck(ctx)
		if err != nil {
			return err
		}
		j.Logger.Info().Interface("held_out", check).Msg("validation")
		v.history.StoppedEarly = v.countChecksSinceGain() >= patience && trainedRows < plannedRows
		if v.history.StoppedEarly {
			return pipeline.ErrStop
		}
		return nil
	}
	var err error
	if metric := j.recipe.Target.Decision.Metric; metric != "" && metric != model.ListMetrics(j.recipe.Target.Task)[0] {
		if v.metricLoader, err = run.newLoader(ctx, j.validationRows); err != nil {
			return nil, err
		}
	}
	v.loader, err = rowstore.NewBatchLoader(ctx, j.validationRows, run.model.Recipe, rowstore.LoaderOptions{Balance: j.Balance, Allocate: run.learner.Buffer})
	return v, err
}

func (v *validator) runCheck(ctx context.Context) (model.Check, error) {
	check := model.Check{Epoch: v.run.getEpochs()}
	if err := v.run.calibrateScorer(ctx); err != nil {
		return check, err
	}
	result, err := evaluation.EvaluateTable(ctx, v.run.scorer, v.run.model.Recipe, v.loader, evaluation.WithLoss)
	if err != nil {
		return check, err
	}
	if err := evaluation.CheckKnownLabels(ctx, result, v.rows, v.run.model.Recipe.Target); err != nil {
		return check, fmt.Errorf("validation data: %w", err)
	}
	if result.Classification != nil {
		check.Accuracy = &result.Accuracy
		check.LogLoss = &result.LogLoss
	} else {
		check.RMSE = &result.RMSE
		check.R2 = &result.R2
	}
	if v.metricLoader != nil {
		if check.Score, err = v.run.computeMetric(ctx, v.metricLoader); err != nil {
			return check, err
		}
	}
	v.history.Checks = append(v.history.Checks, check)
	// A tie goes to the later weights, which have seen more rows.
	if v.compareChecks(check, v.history.Checks[v.history.Best]) > 0 {
		return check, nil
	}
	state, err := v.run.learner.State(ctx)
	v.history.Best = len(v.history.Checks) - 1
	v.bestState = removeOptimizer(state)
	return check, err
}

// getLoss returns the weighted loss of check, which is what training minimises.
func getLoss(check model.Check) float64 {
	if check.RMSE != nil {
		return *check.RMSE
	}
	return *check.LogLoss
}

func compareLosses(a, b model.Check) int { return cmp.Compare(getLoss(a), getLoss(b)) }

// compareChecks orders checks from the best: by the run's metric, and then by loss.
func (v *validator) compareChecks(a, b model.Check) int {
	if a.Score == nil || b.Score == nil {
		return compareLosses(a, b)
	}
	metric := v.run.model.Recipe.Target.Decision.Metric
	return cmp.Or(cmp.Compare(metric.ToLoss(*a.Score), metric.ToLoss(*b.Score)), compareLosses(a, b))
}

// countChecksSinceGain counts the checks after the last one that improved the metric or the loss.
func (v *validator) countChecksSinceGain() int {
	checks := v.history.Checks
	findFirstBest := func(compare func(a, b model.Check) int) int {
		best := slices.MinFunc(checks, compare)
		return slices.IndexFunc(checks, func(check model.Check) bool { return compare(check, best) == 0 })
	}
	return len(checks) - 1 - max(findFirstBest(v.compareChecks), findFirstBest(compareLosses))
}

// restoreBest gives the learner its best weights. If those are not its last, it
// returns an empty outcome, since lastOutcome does not describe them.
func (v *validator) restoreBest(ctx context.Context, lastOutcome learner.Outcome, threadCount int) (learner.Outcome, error) {
	if v.history == nil || v.history.Best == len(v.history.Checks)-1 {
		return lastOutcome, nil
	}
	v.run.model.State = v.bestState
	return learner.Outcome{}, engine.StartPrediction(ctx, v.run.learner, v.run.model, threadCount)
}
