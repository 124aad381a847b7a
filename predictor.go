package arrowfit

import (
	"context"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Predictor is a model whose learner stays running, for many small predictions.
//
// It is safe for concurrent use. A learner that runs in process scores on up to
// Config.Threads goroutines at once, and concurrent calls to a plugin share their round
// trips. If the learner dies, it is restarted and the calls that it had are repeated once.
// Cancelling a call never stops the learner.
type Predictor struct{ predictor *inference.Predictor }

// What a Predictor returns.
type (
	// Prediction is the result for one row of Go values.
	Prediction = inference.Prediction
	// Reason is how much one column moves a row's score.
	Reason = inference.Reason
	// LearnerError is a failure of the learner, as opposed to invalid rows.
	LearnerError = inference.LearnerError
)

// NewPredictor starts a model's learner. Close stops it.
func NewPredictor(ctx context.Context, m *Model, o PredictOptions) (*Predictor, error) {
	predictor, err := inference.OpenPredictor(ctx, o.newEnvironment(), m, o.convert())
	if err != nil {
		return nil, err
	}
	return &Predictor{predictor}, nil
}

// Predict returns the predictions for the rows of record. The caller releases them.
func (p *Predictor) Predict(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	return p.predictor.Predict(ctx, record)
}

// PredictRow returns the prediction for a struct, a map with string keys, or a pointer
// to either. It must have every column of the model, with nil for a missing value, and
// may have others. A field's column is named by its arrowfit tag, its json tag or
// itself, in any letter case. PredictOptions.Keep does not apply.
func (p *Predictor) PredictRow(ctx context.Context, row any) (Prediction, error) {
	var results [1]Prediction
	err := p.predictor.PredictRows(ctx, results[:], func(int) reflect.Value { return reflect.ValueOf(row) })
	return results[0], err
}

// PredictRows is PredictRow for many rows. A key that only some maps have is missing in the others.
func (p *Predictor) PredictRows[Row any](ctx context.Context, rows []Row) ([]Prediction, error) {
	results := make([]Prediction, len(rows))
	if err := p.predictor.PredictRows(ctx, results, reflect.ValueOf(rows).Index); err != nil {
		return nil, err
	}
	return results, nil
}

// Ping returns an error unless the learner can score a row, after a restart if it needs one.
func (p *Predictor) Ping(ctx context.Context) error { return p.predictor.Ping(ctx) }

// Columns returns the names of the columns that Predict adds to the kept ones.
func (p *Predictor) Columns() []string { return slices.Clone(p.predictor.GetOutputNames()) }

// Restarts returns the number of times that the learner has died.
func (p *Predictor) Restarts() int64 { return p.predictor.GetRestartCount() }

// Gaps counts the missing values and unknown categories in all rows so far.
func (p *Predictor) Gaps() []pipeline.Gap { return p.predictor.GetImputationCounts() }

// Drift returns the drift of each column in all rows so far. It returns nil if there
// are none, and for a model with no Profiles. It may be called during Predict.
func (p *Predictor) Drift() []Drift { return p.predictor.GetDrift() }

// Explanation describes the contributions. It returns nil without the option Explain.
func (p *Predictor) Explanation() *Explanation { return p.predictor.GetExplanation() }

// Close waits for the calls in progress, and stops the learner.
func (p *Predictor) Close() error { return p.predictor.Close() }
