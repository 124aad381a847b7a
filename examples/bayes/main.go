// Command arrowfit-learner-bayes is a naive Bayes classifier. It shows how a
// plugin uses typed inputs: category indices, quantile ranks, missing values and tokens.
package main

import (
	"context"
	"math"
	"slices"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/learner"
)

func main() { learner.Serve(&naiveBayes{}) }

type naiveBayes struct {
	learner.Base
	// smoothing is the pseudocount that is added to every count.
	smoothing   float64
	classCounts []float64
	tables      []*countTable
}

func (*naiveBayes) Describe() learner.Info {
	return learner.Info{
		Name:    "bayes",
		Version: "1.0.0",
		Summary: "Naive Bayes on categories, quantile bins and tokens.",
		Tasks:   []learner.Task{learner.Classify},
		Options: []learner.Option{learner.Float("smoothing", 1, "The pseudocount added to every count.").Above(0)},
	}
}

func (b *naiveBayes) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	b.smoothing = job.Options.Float("smoothing")
	b.classCounts = make([]float64, job.Outputs())
	b.tables = nil
	for _, column := range job.Columns {
		if column.Kind == learner.ComplexKind || column.Kind == learner.BicomplexKind {
			zerolog.Ctx(ctx).Warn().Str("column", column.Name).Msg("complex column ignored")
			continue
		}
		table := newCountTable(column, job.Outputs())
		if err := table.restore(job.State); err != nil {
			return learner.Plan{}, err
		}
		b.tables = append(b.tables, table)
	}
	// Correlated columns make naive Bayes overconfident, so RawScores asks the host to calibrate it.
	plan := learner.Plan{Typed: true, Ranks: true, Growable: true, Epochs: 1, RawScores: true}
	return plan, job.State.Restore(b.getClassCountArray())
}

// Train returns the mistake rate, predicting each row before it counts the row.
func (b *naiveBayes) Train(_ context.Context, batch learner.Batch) (float64, error) {
	scores := make([]float64, len(b.classCounts))
	mistakeRate := 0.0
	for row, class := range batch.Classes {
		b.scoreRow(batch, row, scores)
		if slices.Index(scores, slices.Max(scores)) != int(class) {
			mistakeRate += 1 / float64(batch.Rows)
		}
		weight := float64(batch.Weight(row))
		b.classCounts[class] += weight
		for _, table := range b.tables {
			table.addRow(batch, row, int(class), weight)
		}
	}
	return mistakeRate, nil
}

func (b *naiveBayes) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	rowScores := make([]float64, len(b.classCounts))
	for row := range batch.Rows {
		b.scoreRow(batch, row, rowScores)
		for class, score := range rowScores {
			scores[row*len(rowScores)+class] = float32(score)
		}
	}
	return nil
}

// scoreRow fills scores with each class's log posterior, up to a constant.
func (b *naiveBayes) scoreRow(batch learner.Batch, row int, scores []float64) {
	for class, count := range b.classCounts {
		scores[class] = math.Log(count + b.smoothing)
	}
	for _, table := range b.tables {
		table.addLogLikelihoods(batch, row, b.smoothing, scores)
	}
}

func (b *naiveBayes) State(context.Context) (learner.State, error) {
	state := learner.State{Arrays: []learner.Array{b.getClassCountArray()}}
	for _, table := range b.tables {
		state.Arrays = append(state.Arrays, table.getArray())
	}
	return state, nil
}

func (b *naiveBayes) getClassCountArray() learner.Array {
	return learner.Array{Name: "class_counts", Role: learner.Weights, Float64: b.classCounts}
}
