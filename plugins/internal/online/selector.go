package online

import "github.com/arrowfit/arrowfit/learner"

// The values of the option "keep".
const (
	keepAuto     = "auto"
	keepAveraged = "averaged"
	keepBest     = "best"
	keepLast     = "last"
)

var keepOption = learner.Choice("keep",
	"Which weights a run that has not converged saves: the better of the next two, their average over the run, "+
		"the best that were measured, or those left by the last row.",
	keepAuto, keepAveraged, keepBest, keepLast)

// A trial evaluates three snapshots of the weights on the last rows of an epoch,
// during training, so that selecting one of them needs no extra pass.
const (
	maxTrialCount    = 32
	maxTrialRowCount = 8192
)

// The candidates of a trial.
const (
	averagedCandidate = iota // the average when the trial began
	bestCandidate            // the best running weights of earlier trials
	currentCandidate         // the running weights when the trial began
	candidateCount
)

// weightSelector decides which weights to save from a run that has not converged.
type weightSelector struct {
	// policy is the value of the option "keep".
	policy     string
	rowCount   int64
	epochCount int64
	// A trial uses the last trialRowCount rows of every epochStride-th epoch,
	// counting back from the last epoch.
	trialRowCount int64
	epochStride   int64
	// trialStart and trialEnd are the step counts between which the next trial runs.
	trialStart int64
	trialEnd   int64

	weights [candidateCount][]float64
	losses  [candidateCount]float64
	// useBest is 1 if the latest trial selected bestCandidate.
	useBest int64
}

func newWeightSelector(policy string, weightCount int, rowCount, epochCount int64) *weightSelector {
	s := &weightSelector{
		policy:      policy,
		rowCount:    max(rowCount, 1),
		epochCount:  epochCount,
		epochStride: (epochCount + maxTrialCount - 1) / maxTrialCount,
	}
	s.trialRowCount = min(s.rowCount, maxTrialRowCount)
	if s.usesTrials() {
		for i := range s.weights {
			s.weights[i] = make([]float64, weightCount)
		}
	}
	return s
}

func (s *weightSelector) usesTrials() bool { return s.policy == keepAuto || s.policy == keepBest }

// scheduleTrial finds the first trial that ends after stepCount steps.
func (s *weightSelector) scheduleTrial(stepCount int64) {
	epoch := stepCount/s.rowCount + 1
	epoch += ((s.epochCount-epoch)%s.epochStride + s.epochStride) % s.epochStride
	s.trialEnd = epoch * s.rowCount
	s.trialStart = s.trialEnd - s.trialRowCount
}

// isInTrial reports whether the next row belongs to a trial.
func (s *weightSelector) isInTrial(state *TrainingState) bool {
	return state.stepCount >= s.trialStart && s.usesTrials()
}

// evaluateCandidates adds each candidate's loss on the next row, and ends the trial after its last row.
func (s *weightSelector) evaluateCandidates(state *TrainingState, computeLoss func(weights []float64) float64) {
	if state.stepCount == s.trialStart {
		state.computeAverage(s.weights[averagedCandidate])
		copy(s.weights[currentCandidate], state.Weights)
		clear(s.losses[:])
	}
	for i, weights := range s.weights {
		s.losses[i] += computeLoss(weights)
	}
	if state.stepCount+1 < s.trialEnd {
		return
	}
	if s.losses[currentCandidate] <= s.losses[bestCandidate] {
		copy(s.weights[bestCandidate], s.weights[currentCandidate])
	}
	bestLoss := min(s.losses[bestCandidate], s.losses[currentCandidate])
	s.useBest = 0
	// A trial that starts at step 0 has evaluated only the initial weights.
	if s.trialStart > 0 && (s.policy == keepBest || bestLoss < s.losses[averagedCandidate]) {
		s.useBest = 1
	}
	s.scheduleTrial(s.trialEnd)
}

// selectWeights fills destination with the weights to save, and returns their name.
func (s *weightSelector) selectWeights(state *TrainingState, destination []float64) string {
	switch {
	case s.policy == keepLast:
		copy(destination, state.Weights)
		return "last"
	case s.useBest != 0:
		copy(destination, s.weights[bestCandidate])
		return "best-seen"
	}
	state.computeAverage(destination)
	return "averaged"
}

func (s *weightSelector) listArrays() []learner.Array {
	if !s.usesTrials() {
		return nil
	}
	return []learner.Array{
		newOptimizerArray("trial_averaged", s.weights[averagedCandidate]),
		newOptimizerArray("trial_best", s.weights[bestCandidate]),
		newOptimizerArray("trial_contender", s.weights[currentCandidate]),
		newOptimizerArray("trial_losses", s.losses[:]),
		newOptimizerScalar("use_best", &s.useBest),
	}
}
