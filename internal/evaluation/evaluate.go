package evaluation

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Options holds the fields of arrowfit.EvaluateOptions, which documents them.
type Options struct {
	engine.Environment
	Objective
	Threshold      float64
	LearnerPath    string
	Target, Weight string
	NoImportance   bool
	Explain        bool
}

// Evaluate compares the predictions of m for data with its target.
func Evaluate(ctx context.Context, m *model.Model, data engine.Data, o Options) (*Evaluation, error) {
	m, err := o.overrideDecision(m)
	if err != nil {
		return nil, err
	}
	recipe := m.Recipe
	recipe.Target.Name = cmp.Or(o.Target, recipe.Target.Name)
	pending := inference.OpenAsync(ctx, o.Environment, m, o.LearnerPath)
	defer pending.Close()
	source, err := o.Open(ctx, data, engine.GetLabelledReadOptions(recipe, o.Weight))
	if err != nil {
		return nil, err
	}
	defer source.Close()
	session, err := pending.Wait()
	if err != nil {
		return nil, err
	}
	sampler := &reservoir{}
	if o.Explain || !o.NoImportance {
		sampler.capacity = getSampleSize(recipe)
	}
	result, err := o.evaluateStream(ctx, session, recipe, source, sampler)
	if err != nil || sampler.capacity == 0 {
		return result, err
	}
	source.Close()
	sample := sampler.takeSample(recipe.Target.Task)
	if !o.NoImportance {
		result.Importance, err = computeImportance(ctx, session, sample)
	}
	if err == nil && o.Explain {
		result.Insight, err = diagnoseSample(ctx, session, result, sample)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// overrideDecision returns a copy of m with the metric, positive class and threshold of o.
func (o Options) overrideDecision(m *model.Model) (*model.Model, error) {
	result := *m
	var err error
	if result.Recipe.Target, err = o.ApplyToTarget(m.Recipe.Target); err != nil {
		return nil, err
	}
	return inference.OverrideThreshold(&result, o.Threshold)
}

// evaluateStream returns the metrics and the drift of source, and offers its rows to sampler.
func (o Options) evaluateStream(ctx context.Context, session *inference.Session, recipe model.Recipe, source *engine.Source,
	sampler *reservoir,
) (*Evaluation, error) {
	target := recipe.Target
	reader, err := source.Read(ctx, append(recipe.Sources(), target.Name, o.Weight))
	if err != nil {
		return nil, err
	}
	chain, err := session.NewChain(reader.Schema())
	if err != nil {
		return nil, err
	}
	labelReader, err := encoding.NewLabelReader(reader.Schema(), target.Name, o.Weight)
	if err != nil {
		return nil, err
	}
	if err := labelReader.Codec.CheckTask(target); err != nil {
		return nil, err
	}
	classNumbers := labelReader.Codec.IndexLabels(target.Classes)
	var examples labelExamples
	scoreRecord := func(ctx context.Context, record arrow.Record) (*pipeline.Predictions, error) {
		var labels encoding.Labels
		if err := labelReader.Read(&labels, record, 0, int(record.NumRows())); err != nil {
			return nil, err
		}
		truth := decodeLabels(&labels, target.Task, labelReader.Codec, classNumbers)
		predictions, err := session.Scorer.ScoreAndVisit(ctx, chain, record, true, func(inputs api.Batch, first int) {
			sampler.offerRows(inputs, records.GetFirstRow(ctx)+int64(first), truth, first)
		})
		if err != nil {
			return nil, err
		}
		examples.collect(record, target.Name, &labels)
		copyLabels(predictions, truth, 0, len(labels.Keys))
		predictions.Unlabelled = truth.Unlabelled
		return predictions, nil
	}
	accumulator := NewAccumulator(target, WithCurves)
	totalRows := source.RowCount()
	maxRows := encoding.GetRowsPerBatch(target.Outputs())
	err = pipeline.Each(ctx, reader, o.WorkerCount()+1, maxRows, scoreRecord, func(predictions *pipeline.Predictions) error {
		accumulator.Add(predictions)
		o.ReportProgress(engine.Progress{Phase: "scoring", Done: accumulator.counts.Rows, Total: totalRows})
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case accumulator.counts.Rows == 0:
		return nil, errors.New("the data is empty: it has no rows")
	case accumulator.counts.Usable() == 0:
		return nil, fmt.Errorf("no row can be scored: each lacks the target %q or has weight 0", target.Name)
	}
	result := accumulator.GetResult()
	if hasNoKnownLabel(result) {
		return nil, newUnknownLabelsError(target, examples.labels)
	}
	result.Gaps = session.Counter.GetCounts()
	result.Drift = session.GetDrift()
	return result, nil
}

// decodeLabels returns predictions that have only the true values and the weights.
func decodeLabels(labels *encoding.Labels, task api.Task, codec encoding.LabelCodec, classNumbers *encoding.KeyCounter) *pipeline.Predictions {
	dst := &pipeline.Predictions{}
	for i, key := range labels.Keys {
		weight := 1.0
		if !labels.HasLabel(i) {
			weight = 0
			dst.Unlabelled++
		} else if len(labels.Weights) > 0 {
			weight = labels.Weights[i]
		}
		dst.Weights = append(dst.Weights, weight)
		if task == api.Regress {
			dst.Targets = append(dst.Targets, codec.GetNumber(key))
		} else {
			dst.Classes = append(dst.Classes, int32(classNumbers.Get(key)-1))
		}
	}
	return dst
}

// copyLabels gives dst the true values and the weights of the rows from..to-1 of src.
func copyLabels(dst, src *pipeline.Predictions, from, to int) {
	if src.Classes != nil {
		dst.Classes = src.Classes[from:to]
	} else {
		dst.Targets = src.Targets[from:to]
	}
	if src.Weights != nil {
		dst.Weights = src.Weights[from:to]
	}
}
