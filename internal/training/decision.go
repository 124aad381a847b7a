package training

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/internal/temperature"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// checkObjective checks the metric and the positive class as far as it can without reading data.
func (o Options) checkObjective() error {
	if o.From == nil {
		return o.CheckMetricName()
	}
	_, err := o.ApplyToTarget(o.From.Recipe.Target)
	return err
}

// applyObjective returns target with the metric and positive class of o, and without
// anything that was fitted to an earlier model's predictions.
func (o FitOptions) applyObjective(ctx context.Context, table *rowstore.Table, target model.Target) (model.Target, error) {
	target.Intervals = nil
	target.Decision = model.Decision{Metric: target.Decision.Metric, Positive: target.Decision.Positive, Balanced: o.Balance}
	target, err := o.ApplyToTarget(target)
	if err != nil || len(target.Classes) != 2 || target.Decision.Positive != nil {
		return target, err
	}
	counts, _, err := encoding.CountClasses(ctx, table, target)
	if err != nil {
		return target, err
	}
	target.Decision.Positive = new(metrics.FindRarerClass([]float64{float64(counts[0]), float64(counts[1])}))
	return target, nil
}

// fitDecision gives the model of a finished run its held-out metrics, and its decision
// rule or intervals. If needsLearner is set, it leaves the learner ready to predict with that model.
func (j *trainingJob) fitDecision(ctx context.Context, run *learnerRun, learnerScores *learner.HeldOut, needsLearner bool) error {
	collector := heldOutCollector{
		run:            run,
		spec:           runSpec{table: j.trainingRows, recipe: j.recipe, job: j.newJob(), balance: j.Balance},
		store:          j.store,
		validationRows: j.validationRows,
		learnerScores:  learnerScores,
		onProgress: func(done, total int64) {
			j.ReportProgress(engine.Progress{Phase: "validating", Done: done, Total: total})
		},
	}
	m := run.model
	m.Training.Split = j.GetSplitColumn().Kind
	m.Training.SplitColumn = j.GetSplitColumn().Name
	target := &m.Recipe.Target
	if err := j.recalibrate(ctx, run); err != nil {
		return err
	}
	set, err := collector.collect(ctx)
	if err != nil && (ctx.Err() != nil || !collector.hasRestartedLearner || target.Decision.Metric.NeedsThreshold()) {
		return fmt.Errorf("scoring held-out rows: %w", err)
	}
	if err != nil {
		j.Logger.Warn().Msgf("the model has no held-out metrics or intervals, since a fit on a sample of the rows failed: %v", err)
	}
	fitToHeldOut(target, set)
	if j.From != nil {
		m.Training.KeptEarlierFit = j.keepEarlierFit(target, set.countRows())
	}
	if set.countRows() > 0 {
		m.Training.HeldOutMetrics = evaluation.EvaluateHeldOut(*target, set.Predictions, set.source)
	}
	if target.Decision.Metric.NeedsThreshold() && !target.Decision.HasRule() {
		j.Logger.Warn().Msgf("too few rows could be held out to choose a threshold for %s, so the model predicts the most probable class", target.Decision.Metric)
	}
	if needsLearner && collector.hasRestartedLearner {
		return engine.StartPrediction(ctx, run.learner, m, j.ThreadCount)
	}
	return nil
}

// recalibrate fits the temperature to the validation rows if the metric selected other
// weights than the loss would have. Early weights can rank well, yet be underconfident.
func (j *trainingJob) recalibrate(ctx context.Context, run *learnerRun) error {
	history := run.model.Training.Validation
	if history == nil || j.Balance || j.recipe.Target.Task != learner.Classify ||
		compareLosses(history.Checks[history.Best], slices.MinFunc(history.Checks, compareLosses)) == 0 {
		return nil
	}
	var predictions pipeline.Predictions
	if err := run.predictTable(ctx, j.validationRows, &predictions); err != nil {
		return err
	}
	var logits, weights []float32
	var classes []int32
	for row, class := range predictions.Classes {
		if class < 0 {
			continue
		}
		classes = append(classes, class)
		weights = append(weights, float32(predictions.Weights[row]))
		for _, column := range predictions.Probabilities {
			logits = append(logits, float32(math.Log(max(float64(column[row]), math.SmallestNonzeroFloat32))))
		}
	}
	run.model.Sharpness *= temperature.FitInverse(logits, classes, weights)
	run.scorer.InverseTemperature = run.model.Sharpness
	return nil
}

// fitToHeldOut sets the decision rule or the intervals of target, if set has rows.
func fitToHeldOut(target *model.Target, set heldOutSet) {
	switch {
	case set.countRows() == 0:
	case target.Task == learner.Regress:
		target.Intervals = evaluation.FitIntervals(set.Predictions)
	default:
		target.Decision = evaluation.TuneDecision(*target, set.Predictions)
	}
}

// fitRule makes the scorer of a finished run apply a decision rule, if its metric needs one. The test rows have no part in it.
func (s *split) fitRule(ctx context.Context, run *learnerRun, spec runSpec, learnerScores *learner.HeldOut) error {
	recipe := &run.model.Recipe
	if !recipe.Target.Decision.Metric.NeedsThreshold() {
		return nil
	}
	collector := heldOutCollector{run: run, spec: spec, store: s.store, learnerScores: learnerScores}
	if s.validation != s.test {
		collector.validationRows = s.validation
	}
	set, err := collector.collect(ctx)
	if err != nil {
		return err
	}
	fitToHeldOut(&recipe.Target, set)
	run.scorer = inference.NewSession(run.model, run.learner).Scorer
	if collector.hasRestartedLearner {
		return engine.StartPrediction(ctx, run.learner, run.model, s.threadCount)
	}
	return nil
}

// checkTestClasses returns an error if the metric of c is undefined on the rows of test.
func (c *comparisonJob) checkTestClasses(ctx context.Context, test *rowstore.Table) error {
	decision := c.target.Decision
	if !decision.Metric.NeedsRanking() {
		return nil
	}
	counts, _, err := encoding.CountClasses(ctx, test, c.target)
	if err != nil {
		return err
	}
	if count := counts[*decision.Positive]; count == 0 || count == test.RowCount() {
		return option.Hintf("%s %s needs test rows both of the class %q and of another, but a split has %d of it in %d: make larger ones, as with %s 2",
			option.Metric, decision.Metric, c.target.Classes[*decision.Positive], count, test.RowCount(), option.Folds)
	}
	return nil
}

// minReplacementRows is the number of held-out rows from which a warm start always
// prefers its own threshold or intervals to those of the earlier model.
const minReplacementRows = 1000

// keepEarlierFit restores the rule or the intervals of the model that a warm start
// continues, if they serve the same objective and rest on more rows. It reports whether it did.
func (j *trainingJob) keepEarlierFit(target *model.Target, heldOutRows int64) bool {
	earlier, err := j.ApplyToTarget(j.From.Recipe.Target)
	isBetter := func(earlierRows int64) bool { return heldOutRows < min(earlierRows, minReplacementRows) }
	switch {
	case err != nil:
		return false
	case earlier.Intervals != nil && isBetter(earlier.Intervals.Rows):
		target.Intervals = earlier.Intervals
		return true
	case earlier.Decision.HasRule() && earlier.Decision.Metric == j.From.Recipe.Target.Decision.Metric && earlier.Decision.Balanced == j.Balance &&
		(isBetter(earlier.Decision.TuningRows) || !target.Decision.HasRule()):
		target.Decision = earlier.Decision
		return true
	}
	return false
}

// computeMetric returns the value of the run's metric on the rows of loader, under the rule that suits them best.
func (r *learnerRun) computeMetric(ctx context.Context, loader *rowstore.BatchLoader) (*float64, error) {
	target := r.model.Recipe.Target
	var predictions pipeline.Predictions
	if err := evaluation.AppendPredictions(ctx, &predictions, r.scorer, r.model.Recipe, loader); err != nil {
		return nil, err
	}
	target.Decision = evaluation.TuneDecision(target, &predictions)
	value, isDefined := evaluation.EvaluateHeldOut(target, &predictions, model.ValidationRows).Metrics[target.Decision.Metric]
	if !isDefined {
		return nil, nil //nolint:nilnil // a ranking metric has no value on rows of one class
	}
	return &value, nil
}
