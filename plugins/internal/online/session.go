package online

import (
	"errors"
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// session is one job of a Learner.
type session struct {
	Setup
	isRegression bool
	// scores is scratch space for one row.
	scores []float64

	state    *TrainingState
	selector *weightSelector
	// convergenceStep is the step count at the end of the last pass without an update, or 0.
	convergenceStep int64
	// On a warm start the saved weights are interpolated with priorWeights, those of
	// the earlier model. priorFraction is PriorRows/(PriorRows+Rows), to limit forgetting.
	priorFraction float64
	priorWeights  []float64

	// modelWeights caches the weights to save. selection says which they are, and
	// is empty when the cache is stale.
	modelWeights []float64
	selection    string
}

func newSession(job learner.Job, setup Setup) (*session, error) {
	layout := setup.Rule.Layout()
	policy := job.Options[keepOption.Name]
	if job.Mode == learner.Apply {
		policy = keepLast
	}
	s := &session{
		Setup:        setup,
		isRegression: job.Task == learner.Regress,
		scores:       make([]float64, job.Outputs()),
		state:        NewTrainingState(layout),
		selector:     newWeightSelector(policy, layout.Size(), job.Rows, int64(setup.Plan.Epochs)),
		priorWeights: make([]float64, layout.Size()),
		modelWeights: make([]float64, layout.Size()),
	}
	copy(s.modelWeights, setup.InitialWeights)
	if err := s.restoreState(job); err != nil {
		return nil, err
	}
	if job.Mode != learner.Resume {
		copy(s.state.Weights, s.modelWeights)
		copy(s.priorWeights, s.modelWeights)
		copy(s.selector.weights[bestCandidate], s.modelWeights)
	}
	if job.Mode == learner.Extend && policy != keepLast {
		s.priorFraction = float64(job.PriorRows) / float64(max(job.PriorRows+job.Rows, 1))
	}
	s.selector.scheduleTrial(s.state.stepCount)
	return s, nil
}

func (s *session) restoreState(job learner.Job) error {
	if job.Mode == learner.Fresh {
		return nil
	}
	if len(job.State.Arrays) == 0 {
		return fmt.Errorf("mode %s needs a saved state", job.Mode)
	}
	if _, found := job.State.Find(runningWeightsName); !found && job.Mode == learner.Resume {
		return errors.New("the saved state is a finished model, not a checkpoint")
	}
	for _, current := range s.FixedSettings {
		saved, _ := job.State.Find(current.Name)
		if !slices.Equal(saved.Float64, current.Float64) || !slices.Equal(saved.Int64, current.Int64) {
			return fmt.Errorf("the setting %q differs from the model's: use the options that the model was trained with", current.Name)
		}
	}
	arrays := s.listArrays()
	if job.Mode != learner.Resume {
		arrays = slices.DeleteFunc(arrays, func(a learner.Array) bool { return a.Role == learner.Optimizer })
	}
	return job.State.Restore(arrays...)
}

// listArrays returns views of the session's whole state.
func (s *session) listArrays() []learner.Array {
	var weights []learner.Array
	for _, block := range s.Rule.Layout().Blocks {
		weights = append(weights, learner.Array{
			Name:    block.Name,
			Role:    learner.Weights,
			Shape:   []int{block.RowCount, block.ColumnCount},
			Float64: block.Slice(s.modelWeights),
		})
	}
	return slices.Concat(weights, s.state.listArrays(), s.selector.listArrays(), []learner.Array{
		newOptimizerScalar("converged_at", &s.convergenceStep),
		newOptimizerArray("inherited", asSlice(&s.priorFraction)),
		newOptimizerArray("prior_weights", s.priorWeights),
	})
}

func (s *session) trainRow(row []float32, label Label) float64 {
	isEpochEnd := s.state.stepCount-s.state.passStartStep == s.selector.rowCount
	if isEpochEnd && s.Plan.CountsEpochs {
		if s.state.HasConverged() {
			return 0
		}
		s.state.StartPass()
	}
	if s.selector.isInTrial(s.state) {
		s.selector.evaluateCandidates(s.state, func(weights []float64) float64 {
			return label.Weight * s.computeLoss(weights, row, label)
		})
	}
	s.selection = ""
	return TrainRow(s.Rule, s.state, row, label)
}

// computeLoss returns the squared error of a regression, and otherwise the zero-one loss.
func (s *session) computeLoss(weights []float64, row []float32, label Label) float64 {
	s.Rule.Score(weights, row, s.scores)
	if s.isRegression {
		residual := s.scores[0] - label.Target
		return residual * residual
	}
	if slices.Index(s.scores, slices.Max(s.scores)) != label.Class {
		return 1
	}
	return 0
}

func (s *session) hasConverged() bool { return s.convergenceStep > s.state.lastMistakeStep }

// getModelWeights returns the weights that would be saved if training ended now.
func (s *session) getModelWeights() []float64 {
	if s.selection == "" {
		s.updateModelWeights()
	}
	return s.modelWeights
}

func (s *session) updateModelWeights() {
	if s.hasConverged() {
		copy(s.modelWeights, s.state.Weights)
		s.selection = "converged"
	} else {
		s.selection = s.selector.selectWeights(s.state, s.modelWeights)
	}
	if s.priorFraction > 0 {
		for i, prior := range s.priorWeights {
			s.modelWeights[i] += s.priorFraction * (prior - s.modelWeights[i])
		}
	}
}

func (s *session) endPass() learner.Outcome {
	var outcome learner.Outcome
	if rule, ok := s.Rule.(Convergent); ok {
		outcome = s.checkConvergence(rule)
	}
	s.state.StartPass()
	s.updateModelWeights()
	outcome.Note = fmt.Sprintf("Kept the %s weights.", s.selection)
	if s.priorFraction > 0 {
		outcome.Note = fmt.Sprintf("Kept a blend: %.3g%% the earlier model, and the rest the %s weights on the new rows.",
			100*s.priorFraction, s.selection)
	}
	return outcome
}

func (s *session) checkConvergence(rule Convergent) learner.Outcome {
	if s.state.HasConverged() {
		s.convergenceStep = s.state.stepCount
	}
	// The margins and mistake bounds hold only for training that started from zero weights.
	startedFromZero := !slices.ContainsFunc(s.priorWeights, func(w float64) bool { return w != 0 })
	outcome := learner.Outcome{
		Convergence: learner.NotConverged,
		Figures:     rule.ComputeFigures(s.state, s.state.HasConverged() && startedFromZero),
	}
	if s.hasConverged() {
		outcome.Done = true
		outcome.DoneAfter = int(s.convergenceStep / s.selector.rowCount)
		outcome.Convergence = learner.Converged
	}
	return outcome
}
