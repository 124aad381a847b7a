package online

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
)

const stateVersion = 1

// Learner trains the rule that its newSetup function makes for each job. It is
// a [learner.Exporter].
type Learner struct {
	info     learner.Info
	newSetup func(learner.Job) (Setup, error)
	// session and validator are nil until a job has started.
	session   *session
	validator *learner.BatchValidator
}

// New returns a learner described by info, to which it adds the versions and
// the option "keep".
func New(info learner.Info, newSetup func(learner.Job) (Setup, error)) *Learner {
	info.Version = version.Number
	info.StateVersion = stateVersion
	info.Options = append(slices.Clone(info.Options), keepOption)
	return &Learner{info: info, newSetup: newSetup}
}

// Describe implements [learner.Learner].
func (l *Learner) Describe() learner.Info { return l.info }

// Start implements [learner.Learner].
func (l *Learner) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	l.session = nil
	l.validator = nil
	if err := l.checkJob(job); err != nil {
		return learner.Plan{}, err
	}
	setup, err := l.newSetup(job)
	if err != nil {
		return learner.Plan{}, err
	}
	setup.Plan.RawScores = job.Task == learner.Classify
	_, setup.Plan.CountsEpochs = setup.Rule.(Convergent)
	if job.Epochs > 0 {
		setup.Plan.Epochs = job.Epochs
	}
	l.session, err = newSession(job, setup)
	if err != nil {
		return learner.Plan{}, err
	}
	l.validator = learner.NewBatchValidator(job, setup.Plan)
	return setup.Plan, nil
}

func (l *Learner) checkJob(job learner.Job) error {
	if err := l.info.CheckTask(job.Task, job.Options); err != nil {
		return err
	}
	if job.Task == learner.Classify && len(job.Classes) < 2 {
		return fmt.Errorf("classification needs at least 2 classes, and there are %d", len(job.Classes))
	}
	if job.Inputs.Width() == 0 {
		return errors.New("there are no inputs to learn from")
	}
	return nil
}

// prefetchDistance is in rows.
const prefetchDistance = 8

// Train implements [learner.Learner].
func (l *Learner) Train(_ context.Context, batch learner.Batch) (float64, error) {
	if err := l.validator.CheckTraining(batch); err != nil || batch.Rows == 0 {
		return 0, err
	}
	s := l.session
	var totalLoss, totalWeight float64
	for i := range batch.Rows {
		// The rows are in another core's cache, and branch mispredictions stall hardware prefetching.
		if offset := (i + prefetchDistance) * batch.Width; offset < len(batch.Features) {
			kernel.Prefetch(pool.Bytes(batch.Features[offset:][:batch.Width]))
		}
		// Batch.Row and Batch.Weight would copy the batch for each row.
		row := batch.Features[i*batch.Width:][:batch.Width]
		label := Label{Weight: 1}
		if len(batch.Weights) > 0 {
			label.Weight = float64(batch.Weights[i])
		}
		if s.isRegression {
			label.Target = float64(batch.Targets[i])
		} else {
			label.Class = int(batch.Classes[i])
		}
		totalWeight += label.Weight
		if batch.Measuring {
			totalLoss += label.Weight * s.computeLoss(s.getModelWeights(), row, label)
		} else {
			totalLoss += label.Weight * s.trainRow(row, label)
		}
	}
	if !s.state.isFinite() {
		return 0, errors.New("the weights are no longer finite: lower the option rate")
	}
	return totalLoss / totalWeight, nil
}

// EndPass implements [learner.Learner].
func (l *Learner) EndPass(context.Context) (learner.Outcome, error) {
	if l.session == nil {
		return learner.Outcome{}, learner.ErrNotStarted
	}
	return l.session.endPass(), nil
}

// Predict implements [learner.Learner].
func (l *Learner) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	weights, err := l.GetPredictionWeights(batch)
	if err != nil {
		return err
	}
	rowScores := l.session.scores
	for i := range batch.Rows {
		l.session.Rule.Score(weights, batch.Features[i*batch.Width:][:batch.Width], rowScores)
		for output, score := range rowScores {
			if !(math.Abs(score) <= math.MaxFloat32) {
				return fmt.Errorf("the inputs of row %d of the batch are too large to give finite scores", i)
			}
			scores[i*len(rowScores)+output] = float32(score)
		}
	}
	return nil
}

// State implements [learner.Learner].
func (l *Learner) State(context.Context) (learner.State, error) {
	if l.session == nil {
		return learner.State{}, learner.ErrNotStarted
	}
	l.session.updateModelWeights()
	arrays := append(l.session.listArrays(), l.session.FixedSettings...)
	return learner.State{Version: stateVersion, Arrays: arrays}, nil
}

// Export implements [learner.Exporter].
func (l *Learner) Export(context.Context) ([]byte, error) {
	if l.session == nil {
		return nil, learner.ErrNotStarted
	}
	return l.session.BuildGraph(l.session.getModelWeights()), nil
}

// GetPredictionWeights validates batch, and returns the weights that Predict would use for it.
func (l *Learner) GetPredictionWeights(batch learner.Batch) ([]float64, error) {
	if err := l.validator.CheckInputs(batch); err != nil {
		return nil, err
	}
	return l.session.getModelWeights(), nil
}
