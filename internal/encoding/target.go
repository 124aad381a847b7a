package encoding

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// FitTarget fits the target of rows. If task is empty it is inferred.
func FitTarget(ctx context.Context, rows Rows, task api.Task) (model.Target, error) {
	if err := CheckNotEmpty(rows); err != nil {
		return model.Target{}, err
	}
	if task == api.Regress {
		return fitRegression(ctx, rows)
	}
	counted, err := countLabels(ctx, rows)
	if err != nil {
		return model.Target{}, err
	}
	getClasses := func() (model.Labels, error) { return formatClasses(rows, counted.counts) }
	fitAmounts := func() (model.Target, error) { return fitRegression(ctx, rows) }
	return fitCountedTarget(rows, task, counted, fitAmounts, getClasses)
}

// fitCountedTarget fits a target whose labels are counted. rows holds all or some of its rows.
func fitCountedTarget(rows Rows, task api.Task, counted frequencies, fitAmounts func() (model.Target, error), getClasses func() (model.Labels, error),
) (model.Target, error) {
	var err error
	if task == "" {
		if task, err = inferTask(rows, counted); err != nil {
			return model.Target{}, err
		}
	}
	if task == api.Regress {
		return fitAmounts()
	}
	target := rows.Schema().Target
	target.Task = task
	if len(counted.counts) > model.MaxClasses {
		return model.Target{}, fmt.Errorf("the target %q has %d or more distinct values, and the limit is %d classes: check that it is the right column",
			target.Name, len(counted.counts), model.MaxClasses)
	}
	if target.Classes, err = getClasses(); err != nil {
		return model.Target{}, err
	}
	if len(target.Classes) == 1 {
		return model.Target{}, fmt.Errorf("the target %q has only one class, %q: classification needs at least two", target.Name, target.Classes[0])
	}
	return target, nil
}

func countLabels(ctx context.Context, rows Rows) (frequencies, error) {
	counted, err := countKeys(ctx, rows, rows.Schema().TargetSlot())
	if err != nil {
		return frequencies{}, err
	}
	return counted[0], nil
}

// formatClasses returns the labels of some of the target's keys, in class order.
func formatClasses(rows Rows, keys []KeyCount) (model.Labels, error) {
	codec := rows.Schema().LabelCodec
	labels := make(model.Labels, len(keys))
	if codec != stringLabels {
		sorted := slices.SortedFunc(slices.Values(keys), func(a, b KeyCount) int { return codec.compareKeys(a.Key, b.Key) })
		for i, entry := range sorted {
			labels[i] = codec.formatLabel(entry.Key)
		}
		return labels, nil
	}
	values, err := rows.LookUpStrings(keys)
	for i, entry := range keys {
		labels[i] = values[entry.Key]
	}
	slices.Sort(labels)
	return labels, err
}

// AppendTargets appends the numeric targets of block to values.
func (s *RowSchema) AppendTargets(values []float64, block Block) []float64 {
	for i := range block.RowCount {
		values = append(values, s.LabelCodec.GetNumber(block.GetSlot(i, s.TargetSlot())))
	}
	return values
}

func fitRegression(ctx context.Context, rows Rows) (model.Target, error) {
	schema := rows.Schema()
	target := schema.Target
	target.Task = api.Regress
	if err := schema.LabelCodec.CheckTask(target); err != nil {
		return model.Target{}, err
	}
	stats, err := ComputeAmountStats(ctx, rows)
	if err != nil {
		return model.Target{}, err
	}
	return stats.fitTarget(target)
}

// CountClasses returns the number of rows of each class of target, and the labels
// in rows that are not among them.
func CountClasses(ctx context.Context, rows Rows, target model.Target) (counts []int64, unknown model.Labels, err error) {
	codec := rows.Schema().LabelCodec
	if target.Task == api.Regress {
		return nil, nil, codec.CheckTask(target)
	}
	counted, err := countLabels(ctx, rows)
	if err != nil {
		return nil, nil, err
	}
	indices := codec.IndexLabels(target.Classes)
	counts = make([]int64, len(target.Classes))
	var unknownKeys []KeyCount
	for _, entry := range counted.counts {
		if number := indices.Get(entry.Key); number > 0 {
			counts[number-1] = entry.Count
		} else {
			unknownKeys = append(unknownKeys, entry)
		}
	}
	unknown, err = formatClasses(rows, unknownKeys)
	return counts, unknown, err
}

// These keep a learner's arithmetic within the range of float32.
const (
	maxScaledTarget = 1e6
	minWeight       = 1e-20
)

// TargetEncoder writes the classes or scaled targets of batches, and their weights.
type TargetEncoder struct {
	target       model.Target
	codec        LabelCodec
	classNumbers *KeyCounter // each class's index plus 1
	// A row's weight is its own times its class's times weightScale. classWeights is
	// nil if rows have no weights, and entry 0 is for labels that are not a class.
	classWeights []float64
	weightScale  float64
}

// NewTargetEncoder returns an encoder that gives the weights of rows a mean of 1.
// With balance, it also gives each class the same total weight.
func NewTargetEncoder(ctx context.Context, rows Rows, target model.Target, balance bool) (*TargetEncoder, error) {
	schema := rows.Schema()
	if err := schema.LabelCodec.CheckTask(target); err != nil {
		return nil, err
	}
	e := &TargetEncoder{target: target, codec: schema.LabelCodec, classNumbers: schema.LabelCodec.IndexLabels(target.Classes)}
	if !schema.IsWeighted && !balance {
		return e, nil
	}
	totals, err := e.sumClassWeights(ctx, rows)
	if err != nil {
		return nil, err
	}
	mean := 0.0
	e.classWeights = make([]float64, len(totals))
	for class, total := range totals {
		e.classWeights[class] = 1
		if balance && total > 0 {
			e.classWeights[class] = 1 / total
		}
		mean += total * e.classWeights[class]
	}
	e.weightScale = 1 / mean
	return e, nil
}

// sumClassWeights returns each class's total weight, divided by the row count.
func (e *TargetEncoder) sumClassWeights(ctx context.Context, rows Rows) ([]float64, error) {
	schema := rows.Schema()
	rowCount := float64(rows.RowCount())
	create := func() []float64 { return make([]float64, len(e.target.Classes)+1) }
	add := func(sums []float64, block Block) {
		for i := range block.RowCount {
			weight := 1.0
			if schema.IsWeighted {
				weight = math.Float64frombits(block.GetSlot(i, schema.WeightSlot()))
			}
			sums[e.classNumbers.Get(block.GetSlot(i, schema.TargetSlot()))] += weight / rowCount
		}
	}
	totals := create()
	err := Reduce(ctx, rows, create, add, func(sums []float64) {
		for class, sum := range sums {
			totals[class] += sum
		}
	})
	return totals, err
}

// AllocateLabels gives dst room for the labels of its rows.
func (e *TargetEncoder) AllocateLabels(dst *api.Batch, allocate Allocator) {
	if e.target.Task == api.Regress {
		dst.Targets = Allocate[float32](allocate, dst.Rows)
	} else {
		dst.Classes = Allocate[int32](allocate, dst.Rows)
	}
	if e.classWeights != nil {
		dst.Weights = Allocate[float32](allocate, dst.Rows)
	}
}

// Encode fills the labels of dst. A label that is not a class gets the index -1.
func (e *TargetEncoder) Encode(dst api.Batch, labels Labels) {
	target := &e.target
	for i := range dst.Classes {
		dst.Classes[i] = int32(e.classNumbers.Get(labels.Keys[i]) - 1)
	}
	for i := range dst.Targets {
		value := e.codec.GetNumber(labels.Keys[i])
		dst.Targets[i] = float32(min(max((value-target.Mean)/target.Deviation, -maxScaledTarget), maxScaledTarget))
	}
	for i := range dst.Weights {
		weight := e.classWeights[e.classNumbers.Get(labels.Keys[i])]
		if len(labels.Weights) > 0 {
			weight *= labels.Weights[i]
		}
		dst.Weights[i] = float32(max(weight*e.weightScale, minWeight))
	}
}

// UnscaleTarget converts a regression's score to the target's units.
func UnscaleTarget(target *model.Target, score float32) float64 {
	return min(max(float64(score)*target.Deviation+target.Mean, target.GetMinPrediction()), math.MaxFloat64)
}
