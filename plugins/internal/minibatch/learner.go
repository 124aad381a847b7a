package minibatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
)

// Learner is a Family as a learner.Learner and a learner.Exporter.
type Learner struct {
	family Family
	// run is nil until a job has started.
	run *run
}

// New returns the learner for a family of networks.
func New(family Family) *Learner { return &Learner{family: family} }

// Describe implements learner.Learner.
func (l *Learner) Describe() learner.Info {
	return learner.Info{
		Name: l.family.Name, Version: version.Number, Summary: l.family.Summary, StateVersion: stateVersion,
		Tasks:   []learner.Task{learner.Classify, learner.Regress},
		Options: l.family.listOptions(),
	}
}

// Start implements learner.Learner.
func (l *Learner) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	l.run = nil
	if job.Outputs() < 1 {
		return learner.Plan{}, errors.New("a network cannot classify without classes")
	}
	r := l.newRun(job)
	if err := r.restore(job.State); err != nil {
		return learner.Plan{}, err
	}
	l.run = r
	return r.adoptPlan(), nil
}

func (l *Learner) newRun(job learner.Job) *run {
	job.Threads = max(job.Threads, 1)
	job.State = learner.State{}
	r := &run{
		family: &l.family, job: job, given: Settings{}, prior: make([]float32, job.Outputs()),
		preset: presetRecipes[cmp.Or(job.Preset, learner.DefaultPreset)],
	}
	for _, option := range l.family.listOptions() {
		if job.Options.Has(option.Name) && option.Name != architectureOption {
			r.given[option.Name] = job.Options.Float(option.Name)
		}
	}
	if job.Epochs > 0 {
		r.given[Epochs] = float64(job.Epochs)
	}
	r.schema = newSchema(hashColumns(job.Columns), job.Inputs, l.family.Plan)
	r.predictor = newPredictor(nil, r.prior, 1)
	return r
}

// adoptPlan returns the plan of the job's present stage, and expects its batches from now on.
func (r *run) adoptPlan() learner.Plan {
	plan := r.getPlan()
	r.validator = learner.NewBatchValidator(r.job, plan)
	return plan
}

// Train implements learner.Learner. The loss is the cross-entropy, or half the squared error.
func (l *Learner) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	r := l.run
	if r == nil {
		return 0, learner.ErrNotStarted
	}
	if err := r.validator.CheckTraining(batch); err != nil {
		return 0, err
	}
	switch {
	case r.job.Mode == learner.Apply:
		return 0, errors.New("a job that only applies a model cannot train")
	case r.isSurveying() && !batch.Measuring:
		return 0, errors.New("the plan's survey must end before training")
	case r.isSurveying():
		r.keepSampleRows(batch)
		return 0, nil
	case batch.Measuring || batch.Rows == 0 || r.outcome != nil:
		return 0, nil
	}
	return r.train(ctx, batch)
}

// EndPass implements learner.Learner.
func (l *Learner) EndPass(ctx context.Context) (learner.Outcome, error) {
	r := l.run
	switch {
	case r == nil:
		return learner.Outcome{}, learner.ErrNotStarted
	case r.job.Mode == learner.Apply:
		return learner.Outcome{}, nil
	case r.isSurveying():
		if err := r.endSurvey(ctx); err != nil {
			return learner.Outcome{}, err
		}
		return learner.Outcome{Plan: new(r.adoptPlan())}, nil
	case r.outcome == nil:
		r.outcome = new(r.finish())
	}
	return *r.outcome, nil
}

// Predict implements learner.Learner. Before the survey ends, every score is 0.
func (l *Learner) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	r := l.run
	if r == nil {
		return learner.ErrNotStarted
	}
	if err := r.validator.CheckInputs(batch); err != nil || batch.Rows == 0 {
		return err
	}
	if expected := batch.Rows * len(r.prior); len(scores) < expected {
		return fmt.Errorf("scores has %d values, expected %d for %d rows", len(scores), expected, batch.Rows)
	}
	return r.predictor.predict(ctx, batch, scores)
}
