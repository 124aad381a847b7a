package arrowfit

import (
	"context"
	"time"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/training"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Defaults and limits of TrainOptions.
const (
	// MaxEpochs is the largest value of Epochs.
	MaxEpochs = training.MaxEpochs
	// DefaultCheckpointEvery is the default of CheckpointEvery.
	DefaultCheckpointEvery = training.DefaultCheckpointEvery
	// ValidationChecks is the number of times that held-out rows are scored in a run that does not stop early.
	ValidationChecks = training.ValidationChecks
	// DefaultPatience is the default of Validation.Patience.
	DefaultPatience = training.DefaultPatience
)

// TrainOptions says what to train. Only Columns.Target is needed.
type TrainOptions struct {
	Config
	Columns
	// Learner is a plugin's name or path; empty means DefaultLearner, or that of From.
	Learner string
	// Options are the learner's own.
	Options map[string]string
	// Epochs is the exact number of passes; 0 leaves it to the learner.
	Epochs int
	Seed   uint64
	// Preset says how much work to spend on accuracy; empty means learner.DefaultPreset, or that of From.
	Preset learner.Preset
	// Balance makes every class count the same, however many rows it has.
	Balance bool
	// Metric is what the model is judged by, and selects among the checks of Validation.
	// For f1 and balanced_accuracy, a threshold is chosen on held-out rows and saved.
	// Empty means the loss, or the metric of From.
	Metric Metric
	// Positive is the class of interest; empty means the rarer of two, or that of From.
	Positive   string
	Validation Validation
	// From, if set, is a finished model to go on training, with its recipe. If its learner
	// allows it, the recipe gains new categories, and columns that were constant.
	From *Model
	// Output, if set, is where the model is saved. It is checked before any work.
	Output string
	// Checkpoint names a file that holds the run's progress until it ends. The
	// same call after a kill goes on from there, and gives the same model.
	Checkpoint string
	// CheckpointEvery is the longest time between checkpoints within an epoch;
	// 0 means DefaultCheckpointEvery.
	CheckpointEvery time.Duration
	// Importance fills in Trained.Importance.
	Importance bool
	// Explain fills in Trained.Insight, and Trained.Importance too.
	Explain bool
}

// Validation scores held-out rows at even intervals of training, and keeps the
// weights with the lowest log loss or RMSE, weighted as in training. Set Fraction or Data.
type Validation struct {
	// Fraction of the rows is drawn at random, class by class, and not trained on.
	Fraction float64
	Data     Data
	// Patience is how many checks in a row may fail to lower the loss
	// before training stops; 0 means DefaultPatience.
	Patience int
}

// Trained is a model, and what else its training found.
type Trained struct {
	*Model
	// Gaps counts the values in the training rows that were imputed.
	Gaps []pipeline.Gap
	// Losses is the training loss as the run went on.
	Losses []Loss
	// ResumedAt is how many epochs a checkpoint had already done.
	ResumedAt float64
	// Spilled is the number of bytes that did not fit in memory.
	Spilled int64
	// Importance has an entry for each column, the most important first. It comes from the rows of Insight.
	Importance []Importance
	// Insight covers the validation rows if there are any, and otherwise the training rows.
	Insight *Insight
}

// Loss is the mean training loss over the rows just before Epoch.
type Loss = training.Loss

// Train reads data once, and fits a model to it.
func Train(ctx context.Context, data Data, o TrainOptions) (*Trained, error) {
	result, err := training.Train(ctx, data.source, o.convert())
	if result == nil {
		return nil, err
	}
	return &Trained{
		Model:      result.Model,
		Gaps:       result.ImputationCounts,
		Losses:     result.Losses,
		ResumedAt:  result.ResumedAt,
		Spilled:    result.SpilledBytes,
		Importance: result.Importance,
		Insight:    result.Diagnostics,
	}, err
}

func (o TrainOptions) convert() training.Options {
	return training.Options{
		Environment:     o.newEnvironment(),
		Selection:       encoding.Selection(o.Columns),
		Objective:       evaluation.Objective{Metric: o.Metric, Positive: o.Positive},
		Epochs:          o.Epochs,
		Seed:            o.Seed,
		Balance:         o.Balance,
		Preset:          o.Preset,
		Learner:         o.Learner,
		LearnerOptions:  o.Options,
		Validation:      training.Validation{Fraction: o.Validation.Fraction, Data: o.Validation.Data.source, Patience: o.Validation.Patience},
		From:            o.From,
		Output:          o.Output,
		Checkpoint:      o.Checkpoint,
		CheckpointEvery: o.CheckpointEvery,
		Importance:      o.Importance,
		Explain:         o.Explain,
	}
}
