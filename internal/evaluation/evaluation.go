// Package evaluation measures a model on labelled rows: its metrics, the
// importance of its columns, and how it compares with others.
package evaluation

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Evaluation is how well a model predicts some rows. One of Classification and
// Regression is set.
type Evaluation struct {
	// Rows were scored. Unlabelled and Weightless ones were left out.
	Rows       int64 `json:"rows"`
	Unlabelled int64 `json:"unlabelled_rows"`
	Weightless int64 `json:"zero_weight_rows"`
	*metrics.Classification
	*metrics.Regression
	// Metric is the one that the model is judged by.
	Metric model.Metric `json:"metric"`
	// Threshold is the one that was applied to the positive class's probability, or 0.
	Threshold float64 `json:"threshold,omitempty"`
	// Baseline holds, for each metric, the value of the best constant prediction for these rows.
	Baseline model.MetricValues `json:"baseline"`
	// Warnings say in which ways the model is no more useful than a constant.
	Warnings []string `json:"warnings,omitempty"`
	// Gaps counts the missing values and unknown categories.
	Gaps []model.ImputationCount `json:"gaps,omitempty"`
	// Importance has an entry for each column, the most important first. It comes from a sample of the rows.
	Importance []Importance `json:"importance,omitempty"`
	// Drift has an entry for each column, unless the model has no profiles.
	Drift   []drift.Column `json:"drift,omitempty"`
	Insight *Diagnostics   `json:"-"`
}

// GetScore returns the accuracy, or R² for regression.
func GetScore(e *Evaluation) float64 {
	if e.Regression != nil {
		return e.R2
	}
	return e.Accuracy
}

// GetLoss returns the log loss, or the RMSE for regression.
func GetLoss(e *Evaluation) float64 {
	if e.Regression != nil {
		return e.RMSE
	}
	return e.LogLoss
}

// Detail says which metrics to compute.
type Detail int

// The levels of detail. Each includes the ones before it.
const (
	AccuracyOnly Detail = iota
	WithLoss
	WithCurves
)

// Accumulator computes an Evaluation from a stream of predictions.
type Accumulator struct {
	target     model.Target
	counts     encoding.RowCounts
	classifier *metrics.Classifier // nil for regression
	regressor  metrics.Regressor
}

// NewAccumulator returns an accumulator of no rows.
func NewAccumulator(target model.Target, detail Detail) *Accumulator {
	if target.Task == api.Regress {
		return &Accumulator{target: target, regressor: metrics.Regressor{WithMedian: detail == WithCurves}}
	}
	return &Accumulator{target: target, classifier: metrics.NewClassifier(target, detail == WithCurves)}
}

// Add counts the rows of predictions, which must have labels.
func (a *Accumulator) Add(predictions *pipeline.Predictions) {
	a.counts.Rows += int64(len(predictions.Predicted) + len(predictions.Values))
	a.counts.Unlabelled += int64(predictions.Unlabelled)
	a.counts.Weightless -= int64(predictions.Unlabelled)
	for _, weight := range predictions.Weights {
		if weight == 0 {
			a.counts.Weightless++
		}
	}
	if a.classifier != nil {
		a.classifier.Add(predictions)
	} else {
		a.regressor.Add(predictions)
	}
}

// GetResult returns the evaluation of the rows so far.
func (a *Accumulator) GetResult() *Evaluation {
	result := &Evaluation{Rows: a.counts.Usable(), Unlabelled: a.counts.Unlabelled, Weightless: a.counts.Weightless}
	if a.classifier != nil {
		result.Classification = a.classifier.Result()
	} else {
		result.Regression = a.regressor.Result()
	}
	result.Metric = GetMainMetric(a.target)
	result.Threshold = a.target.Decision.Threshold
	_, result.Baseline = result.getValuesAndBaseline()
	result.Warnings = listWarnings(result, a.target)
	return result
}

// EvaluateTable evaluates the rows of loader, which prepares them by recipe.
func EvaluateTable(ctx context.Context, scorer *pipeline.Scorer, recipe model.Recipe, loader *rowstore.BatchLoader, detail Detail) (*Evaluation, error) {
	accumulator := NewAccumulator(recipe.Target, detail)
	if err := ScoreTable(ctx, scorer, recipe, loader, detail != AccuracyOnly, accumulator.Add); err != nil {
		return nil, err
	}
	return accumulator.GetResult(), nil
}

// ScoreTable passes visit the predictions and labels of the rows of loader, in their stored order.
func ScoreTable(ctx context.Context, scorer *pipeline.Scorer, recipe model.Recipe, loader *rowstore.BatchLoader,
	withProbabilities bool, visit func(*pipeline.Predictions),
) error {
	table := loader.Table()
	scanner := table.NewScanner()
	var row int64
	pass := pipeline.Pass{To: table.RowCount(), Sequential: true, MaxRows: int64(encoding.GetBatchRows(recipe)+1) / 2}
	return loader.Send(ctx, pass, func(batch api.Batch) error {
		scores, err := scorer.ComputeScores(ctx, batch)
		if err != nil {
			return err
		}
		// A batch's targets are rounded and clamped, so the exact ones come from the table.
		batch.Targets = nil
		predictions := scorer.DecodeScores(scores, batch, withProbabilities)
		if recipe.Target.Task == api.Regress {
			err := scanner.Scan(row, row+int64(batch.Rows), func(block encoding.Block) {
				predictions.Targets = table.Schema().AppendTargets(predictions.Targets, block)
			})
			if err != nil {
				return err
			}
		}
		row += int64(batch.Rows)
		visit(predictions)
		return nil
	})
}
