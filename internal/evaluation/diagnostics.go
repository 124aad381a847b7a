package evaluation

import (
	"context"
	"errors"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner/api"
)

// maxPlottedRows is the most rows that a report draws as points.
const maxPlottedRows = 2000

// Diagnostics is what a report shows of a model on some rows.
type Diagnostics struct {
	// Evaluation covers all the rows, and the other fields a random sample of them.
	Evaluation *Evaluation
	// Importance has an entry for each column, the most important first.
	Importance []Importance
	// Effects has an entry for each of the few most important columns.
	Effects []Effect
	// SampleRows is the number of rows in the fields below.
	SampleRows int
	// Sums is set if the learner decides by sectors of the complex plane.
	Sums *api.Sums
	// Classes holds the sample's true class indices, with -1 for an unseen label.
	Classes []int32
	// Targets and Values hold the sample's true and predicted amounts, for regression.
	Targets, Values []float64
}

// Diagnose returns the diagnostics of session's model on the rows of table.
func Diagnose(ctx context.Context, session *inference.Session, table *rowstore.Table) (*Diagnostics, error) {
	recipe := session.Model.Recipe
	counter := encoding.NewImputationCounter(recipe)
	loader, err := rowstore.NewBatchLoader(ctx, table, recipe, rowstore.LoaderOptions{Counter: counter, Allocate: session.Learner.Buffer})
	if err != nil {
		return nil, err
	}
	result, err := EvaluateTable(ctx, session.Scorer, recipe, loader, WithCurves)
	if err != nil {
		return nil, err
	}
	result.Gaps = counter.GetCounts()
	sample, err := drawSample(ctx, session, loader)
	if err != nil {
		return nil, err
	}
	if result.Importance, err = computeImportance(ctx, session, sample); err != nil {
		return nil, err
	}
	return diagnoseSample(ctx, session, result, sample)
}

// diagnoseSample returns the diagnostics of result, from a sample of its rows.
func diagnoseSample(ctx context.Context, session *inference.Session, result *Evaluation, sample *rowSample) (*Diagnostics, error) {
	inputs := sample.inputs.Slice(0, min(sample.inputs.Rows, maxPlottedRows))
	scores, err := session.Scorer.ComputeScores(ctx, inputs)
	if err != nil {
		return nil, err
	}
	predictions := session.Scorer.DecodeScores(scores, api.Batch{}, false)
	copyLabels(predictions, &sample.labels, 0, inputs.Rows)
	diagnostics := &Diagnostics{
		Evaluation: new(*result),
		Importance: result.Importance,
		SampleRows: inputs.Rows,
		Classes:    predictions.Classes,
		Targets:    predictions.Targets,
		Values:     predictions.Values,
	}
	sums, err := session.Learner.Sums(ctx, inputs)
	if err == nil {
		diagnostics.Sums = &sums
	} else if !errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	}
	diagnostics.Effects, err = computeEffects(ctx, session, sample, result.Importance)
	return diagnostics, err
}
