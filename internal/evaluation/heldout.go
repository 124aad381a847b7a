package evaluation

import (
	"context"
	"slices"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// GetMaxHeldOutRows returns how many held-out predictions of target may be kept in memory.
func GetMaxHeldOutRows(target model.Target) int64 {
	const maxRows, maxScores = 250_000, 4 << 20
	return int64(min(maxRows, maxScores/target.Outputs()))
}

// AppendPredictions appends to dst the predictions and labels of a random sample of
// the rows of loader. It keeps all of them if there are at most GetMaxHeldOutRows.
func AppendPredictions(ctx context.Context, dst *pipeline.Predictions, scorer *pipeline.Scorer, recipe model.Recipe, loader *rowstore.BatchLoader) error {
	maxRows := uint64(GetMaxHeldOutRows(recipe.Target))
	var tableRow uint64
	return ScoreTable(ctx, scorer, recipe, loader, true, func(src *pipeline.Predictions) {
		if dst.Probabilities == nil && src.Probabilities != nil {
			dst.Probabilities = make([][]float32, len(src.Probabilities))
		}
		for row := range CountRows(src) {
			if encoding.MixBits(tableRow)%uint64(loader.RowCount()) < maxRows {
				appendRow(dst, src, row)
			}
			tableRow++
		}
	})
}

func appendRow(dst, src *pipeline.Predictions, row int) {
	dst.Weights = append(dst.Weights, metrics.GetWeight(src, row))
	if src.Values != nil {
		dst.Values = append(dst.Values, src.Values[row])
		dst.Targets = append(dst.Targets, src.Targets[row])
		return
	}
	dst.Predicted = append(dst.Predicted, src.Predicted[row])
	dst.Classes = append(dst.Classes, src.Classes[row])
	for class, column := range src.Probabilities {
		dst.Probabilities[class] = append(dst.Probabilities[class], column[row])
	}
}

// CountRows returns the number of rows of predictions.
func CountRows(predictions *pipeline.Predictions) int {
	return len(predictions.Predicted) + len(predictions.Values)
}

// minWarningRows is the fewest held-out rows on which training warns of a weak model. On fewer, a good one often looks weak.
const minWarningRows = 30

// EvaluateHeldOut returns the metrics of heldOut under the decision rule of target.
func EvaluateHeldOut(target model.Target, heldOut *pipeline.Predictions, source model.HeldOutSource) *model.HeldOutMetrics {
	e := evaluatePredictions(target, heldOut, WithCurves)
	if e.Rows < minWarningRows {
		e.Warnings = nil
	}
	return &model.HeldOutMetrics{Rows: e.Rows, Source: source, Metrics: e.GetValues(), Baseline: e.Baseline, Warnings: e.Warnings}
}

func evaluatePredictions(target model.Target, predictions *pipeline.Predictions, detail Detail) *Evaluation {
	decided := *predictions
	decided.Predicted = slices.Clone(predictions.Predicted)
	target.Decision.ApplyRule(decided.Predicted, decided.Probabilities, 0, len(decided.Predicted))
	if detail == AccuracyOnly {
		decided.Probabilities = nil
	}
	accumulator := NewAccumulator(target, detail)
	accumulator.Add(&decided)
	return accumulator.GetResult()
}
