package pipeline

import (
	"context"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// The names of a prediction's columns.
const (
	PredictionColumn  = "prediction"
	LowerColumn       = "prediction_lower"
	UpperColumn       = "prediction_upper"
	ProbabilityPrefix = "probability_"
)

// PredictOptions says which columns the predict stage makes.
type PredictOptions struct {
	// Probabilities adds a column for each class.
	Probabilities bool
	// Interval, if not 0, adds the ends of an interval that covers this share of a regression's true values.
	Interval float64
	// DictionaryField, if set, is the field of string predictions, for a writer that
	// handles dictionary arrays faster than strings.
	DictionaryField *arrow.Field
}

type predict struct {
	PredictOptions
	scorer    *Scorer
	chain     Chain
	valueType arrow.DataType
	classes   arrow.Array // in the target's type

	outputSchema records.SchemaCache
}

// NewPredictor returns the predict stage. It runs chain and then scorer on each
// record, and returns the predictions.
func NewPredictor(scorer *Scorer, chain Chain, options PredictOptions) (Stage, error) {
	target := scorer.recipe.Target
	if options.Probabilities && target.Task != api.Classify {
		return nil, fmt.Errorf("the model predicts amounts of %q, so it has no probabilities", target.Name)
	}
	if err := CheckInterval(&target, options.Interval); err != nil {
		return nil, err
	}
	valueType, err := target.ArrowType()
	if err != nil {
		return nil, err
	}
	classes, err := records.ParseArray(valueType, target.Classes)
	if err != nil {
		return nil, err
	}
	return &predict{PredictOptions: options, scorer: scorer, chain: chain, valueType: valueType, classes: classes}, nil
}

func (p *predict) MaxRows() int { return encoding.GetRowsPerBatch(p.scorer.recipe.Target.Outputs()) }

func (p *predict) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	predictions, err := p.scorer.ScoreRecord(ctx, p.chain, record, p.Probabilities)
	if err != nil {
		return nil, err
	}
	output := p.outputSchema.NewBuilder()
	rowCount := int(record.NumRows())
	switch {
	case predictions.Values != nil:
		p.addAmounts(&output, PredictionColumn, predictions.Values)
	case p.valueType.ID() == arrow.STRING && p.DictionaryField != nil:
		indices := records.WrapSlice(predictions.Predicted)
		defer indices.Release()
		output.AddField(*p.DictionaryField, array.NewDictionaryArray(p.DictionaryField.Type, indices, p.classes))
	default:
		output.Add(PredictionColumn, records.TakeValues(p.classes, predictions.Predicted))
	}
	target := &p.scorer.recipe.Target
	if p.Interval > 0 {
		lower, upper := ComputeBounds(target, predictions.Values, p.Interval)
		p.addAmounts(&output, LowerColumn, lower)
		p.addAmounts(&output, UpperColumn, upper)
	}
	for class := 0; p.Probabilities && class < len(target.Classes); class++ {
		output.Add(ProbabilityPrefix+target.Classes[class], records.WrapSlice(predictions.Probabilities[class]))
	}
	return p.outputSchema.Build(&output, rowCount), nil
}

// addAmounts adds a column of float32 if that is the target's type, and otherwise of float64.
func (p *predict) addAmounts(output *records.Builder, name string, amounts []float64) {
	if p.valueType.ID() != arrow.FLOAT32 {
		output.Add(name, records.WrapSlice(amounts))
		return
	}
	values := records.AddVector[float32](output, name, len(amounts))
	for i, amount := range amounts {
		values[i] = float32(amount)
	}
}
