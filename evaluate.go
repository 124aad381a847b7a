package arrowfit

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/model"
)

// EvaluateOptions says how to score a model.
type EvaluateOptions struct {
	Config
	// Learner is the path of the model's plugin, if that is not installed.
	Learner string
	// Target names the column of true values, if not as in training.
	Target string
	// Weight names a column of row weights.
	Weight string
	// Metric and Positive override the model's, for judging it. They change no prediction.
	Metric   Metric
	Positive string
	// Threshold, if not 0, overrides the least probability at which the positive one of two classes is predicted.
	Threshold float64
	// NoImportance leaves out Evaluation.Importance, which saves scoring a sample once for each column.
	NoImportance bool
	// Explain fills in Evaluation.Insight.
	Explain bool
}

// Metric names a measure of quality, such as "f1". Package model has a constant for each.
type Metric = model.Metric

// The results of Evaluate.
type (
	// Evaluation is how well a model predicts some rows. It embeds either a
	// Classification or a Regression.
	Evaluation = evaluation.Evaluation
	// Classification holds a classifier's metrics, and a ClassScore for each class.
	Classification = metrics.Classification
	// ClassScore holds the precision, recall and F1 of one class.
	ClassScore = metrics.ClassScore
	// Point is a point of a curve of a Classification.
	Point = metrics.Point
	// Decile is a tenth of the rows of a Classification, in order of probability.
	Decile = metrics.Decile
	// Regression holds a regression's metrics.
	Regression = metrics.Regression
	// Insight is what a report shows of a model on some rows.
	Insight = evaluation.Diagnostics
	// Importance is the rise in loss when one column's values are shuffled between rows.
	Importance = evaluation.Importance
	// Effect is the partial dependence of the prediction on one column.
	Effect = evaluation.Effect
)

// Evaluate streams data through a model, and compares its predictions with the target.
func Evaluate(ctx context.Context, m *Model, data Data, o EvaluateOptions) (*Evaluation, error) {
	return evaluation.Evaluate(ctx, m, data.source, evaluation.Options{
		Environment:  o.newEnvironment(),
		LearnerPath:  o.Learner,
		Target:       o.Target,
		Weight:       o.Weight,
		Objective:    evaluation.Objective{Metric: o.Metric, Positive: o.Positive},
		Threshold:    o.Threshold,
		NoImportance: o.NoImportance,
		Explain:      o.Explain,
	})
}
