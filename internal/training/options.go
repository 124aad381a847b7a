// Package training fits models: one run with its validation and checkpoints, the
// rounds of a sharded run, and the trials of a comparison.
package training

import (
	"cmp"
	"slices"
	"time"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// MaxEpochs is the largest value of Options.Epochs.
const MaxEpochs = 1_000_000

// FitOptions holds the options that training and comparison share.
type FitOptions struct {
	engine.Environment
	encoding.Selection
	evaluation.Objective
	Epochs  int
	Seed    uint64
	Balance bool
	Preset  learner.Preset
}

// Options holds the fields of arrowfit.TrainOptions, which documents them.
type Options struct {
	FitOptions
	Learner         string
	LearnerOptions  map[string]string
	Validation      Validation
	From            *model.Model
	Output          string
	Checkpoint      string
	CheckpointEvery time.Duration
	Importance      bool
	Explain         bool
}

func (o Options) check() error {
	switch {
	case o.Target == "" && o.From == nil:
		return option.Errorf("no target was given: name the column to predict with %s", option.Target)
	case o.Epochs < 0 || o.Epochs > MaxEpochs:
		return option.Errorf("%s %d: it must be from 1 to %d", option.Epochs, o.Epochs, MaxEpochs)
	case !slices.Contains([]learner.Preset{"", learner.FastPreset, learner.DefaultPreset, learner.BestPreset}, o.Preset):
		return option.Errorf("%s %q: it must be %s, %s or %s", option.Preset, o.Preset, learner.FastPreset, learner.DefaultPreset, learner.BestPreset)
	case o.From != nil && len(o.Features)+len(o.Ignore)+len(o.Complex)+len(o.Text)+len(o.Categorical) > 0:
		return option.Errorf("%s keeps the model's columns, so it cannot go with %s, %s, %s, %s or %s",
			option.From, option.Features, option.Ignore, option.Complex, option.Text, option.Categorical)
	case o.From != nil && o.Task != "" && o.Task != o.From.Recipe.Target.Task:
		return option.Errorf("%s %s: the model given with %s was trained to %s", option.Task, o.Task, option.From, o.From.Recipe.Target.Task)
	case o.From != nil && o.From.Checkpoint != nil:
		return option.Errorf("%s needs a finished model: give a checkpoint with %s", option.From, option.Checkpoint)
	case o.Checkpoint != "" && (o.Checkpoint == o.Output || storage.Same(o.Checkpoint, o.Output)):
		return option.Errorf("%s and %s must be different files", option.Checkpoint, option.Output)
	}
	return cmp.Or(o.checkObjective(), o.checkSplitOptions(), o.Validation.check())
}

// newJob returns the job of a run that starts from nothing, without its description of the data.
func (o FitOptions) newJob(learnerOptions learner.Values) learner.Job {
	return learner.Job{
		Mode:    learner.Fresh,
		Options: learnerOptions,
		Seed:    o.Seed,
		Epochs:  o.Epochs,
		Threads: o.ThreadCount,
		Memory:  o.LearnerMemory(),
		Preset:  cmp.Or(o.Preset, learner.DefaultPreset),
	}
}
