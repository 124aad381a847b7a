package inference

import (
	"context"
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/rowbuilder"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Prediction is the result for one row. A field that the task or the options do not call for is zero.
type Prediction struct {
	// Class is a classifier's prediction, spelt as in Model.Recipe.Target.Classes.
	Class string `json:"class,omitempty"`
	// Probabilities has an entry for each class.
	Probabilities map[string]float32 `json:"probabilities,omitempty"`
	// Value is a regression's prediction. Lower and Upper are the ends of its interval.
	Value float64 `json:"value"`
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
	// Reasons starts with the column that moves the score most.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Reason is how much one column moves a row's score from that of a typical row.
type Reason struct {
	Column       string  `json:"column"`
	Contribution float64 `json:"contribution"`
}

// rowScorer is a predict stage for the records of a rowbuilder.Table, whose results need no Arrow arrays.
type rowScorer struct {
	table *rowbuilder.Table
	chain pipeline.Chain
	// reasons is nil unless the options ask for them. Its predictor is not used.
	reasons *reasonStage
	// isFloat32 is set if the target, and so each predicted amount, is a float32.
	isFloat32 bool
}

func (p *Predictor) newRowScorer() (*rowScorer, error) {
	recipe := p.session.Model.Recipe
	table, err := rowbuilder.NewTable(recipe, p.readOptions)
	if err != nil {
		return nil, err
	}
	r := &rowScorer{table: table}
	if r.chain, err = p.session.NewChain(table.Schema()); err != nil {
		return nil, err
	}
	valueType, err := recipe.Target.ArrowType()
	if err != nil {
		return nil, err
	}
	r.isFloat32 = valueType.ID() == arrow.FLOAT32
	if p.options.ReasonCount > 0 {
		r.reasons, err = p.session.newReasonStage(nil, table.Schema(), p.options.ReasonCount)
	}
	return r, err
}

// PredictRows fills results with the predictions for as many rows, which getRow returns.
func (p *Predictor) PredictRows(ctx context.Context, results []Prediction, getRow func(index int) reflect.Value) error {
	r, err := p.getRowScorer()
	if err != nil {
		return err
	}
	builder := r.table.Acquire()
	defer builder.Release()
	for index := range results {
		if err := builder.AddGoRow(getRow(index)); err != nil {
			return err
		}
	}
	record, err := builder.Build()
	if err != nil {
		return err
	}
	return p.runCall(ctx, record, func(ctx context.Context, record arrow.Record) error {
		predictions, err := p.session.Scorer.ScoreRecord(ctx, r.chain, record, p.options.Probabilities)
		if err != nil {
			return err
		}
		if predictions.Values != nil {
			p.setAmounts(results, predictions.Values, r.isFloat32)
		} else {
			p.setClasses(results, predictions)
		}
		if r.reasons == nil {
			return nil
		}
		return p.setReasons(ctx, results, r.reasons, record)
	})
}

func (p *Predictor) setClasses(results []Prediction, predictions *pipeline.Predictions) {
	classes := p.session.Model.Recipe.Target.Classes
	for row := range results {
		results[row].Class = classes[predictions.Predicted[row]]
		if !p.options.Probabilities {
			continue
		}
		results[row].Probabilities = make(map[string]float32, len(classes))
		for class, label := range classes {
			results[row].Probabilities[label] = predictions.Probabilities[class][row]
		}
	}
}

func (p *Predictor) setAmounts(results []Prediction, amounts []float64, isFloat32 bool) {
	round := func(amount float64) float64 {
		if isFloat32 {
			return float64(float32(amount))
		}
		return amount
	}
	for row := range results {
		results[row].Value = round(amounts[row])
	}
	if p.options.Interval == 0 {
		return
	}
	lower, upper := pipeline.ComputeBounds(&p.session.Model.Recipe.Target, amounts, p.options.Interval)
	for row := range results {
		results[row].Lower = round(lower[row])
		results[row].Upper = round(upper[row])
	}
}

func (p *Predictor) setReasons(ctx context.Context, results []Prediction, stage *reasonStage, record arrow.Record) error {
	columnIndices, contributions, err := stage.computeReasons(ctx, record)
	for i, columnIndex := range columnIndices {
		result := &results[i%len(results)]
		result.Reasons = append(result.Reasons, Reason{p.session.Model.Recipe.Columns[columnIndex].Name, contributions[i]})
	}
	return err
}
