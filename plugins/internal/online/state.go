package online

import (
	"math"
	"slices"
	"unsafe"

	"github.com/arrowfit/arrowfit/learner"
)

// TrainingState holds a rule's running weights, their average and its counters.
// A step is the training on one row.
type TrainingState struct {
	// Weights may be changed only through AddScaled and AddToWeight.
	Weights []float64
	// UpdateCounts counts each unit's updates, those of earlier jobs included.
	UpdateCounts []int64
	// LastUpdateSteps holds the last step, counted from 1, at which each unit changed.
	LastUpdateSteps []int64
	// MistakeCount counts the steps at which any unit changed.
	MistakeCount int64
	// MinMargins and MaxNorms hold, for each unit, the smallest functional margin
	// and the largest row norm that RecordMargin has been given in this pass.
	MinMargins []float64
	MaxNorms   []float64

	stepCount       int64
	passStartStep   int64
	lastMistakeStep int64
	// weighted is 1 once a row's weight has been other than 1.
	weighted int64
	// The average gives step t the weight t, so that early weights decay. With
	// S(t) = 1 + ... + t it is Weights - averageOffsets/S(stepCount). An update at
	// step t adds S(t-1) times itself to averageOffsets, so other steps cost nothing.
	averageOffsets []float64
	// offsetScale is S(t-1) during step t.
	offsetScale float64
}

// NewTrainingState returns the state before the first step, with all weights 0.
func NewTrainingState(layout Layout) *TrainingState {
	state := &TrainingState{
		Weights:         make([]float64, layout.Size()),
		UpdateCounts:    make([]int64, layout.UnitCount),
		LastUpdateSteps: make([]int64, layout.UnitCount),
		MinMargins:      make([]float64, layout.UnitCount),
		MaxNorms:        make([]float64, layout.UnitCount),
		averageOffsets:  make([]float64, layout.Size()),
	}
	state.StartPass()
	return state
}

// TrainRow makes one step of rule, and returns the row's loss before it.
func TrainRow[T Real](rule Rule[T], state *TrainingState, row []T, label Label) float64 {
	state.offsetScale = sumUpTo(state.stepCount)
	state.stepCount++
	if label.Weight != 1 {
		state.weighted = 1
	}
	return rule.Learn(state, row, label)
}

func sumUpTo(n int64) float64 { return float64(n) * float64(n+1) / 2 }

// AddScaled adds scale times x to the weights that start at offset.
func AddScaled[T Real](state *TrainingState, offset int, scale float64, x []T) {
	axpy(state.Weights[offset:offset+len(x)], scale, x)
	axpy(state.averageOffsets[offset:offset+len(x)], scale*state.offsetScale, x)
}

// AddToWeight adds delta to the weight at index.
func (s *TrainingState) AddToWeight(index int, delta float64) {
	s.Weights[index] += delta
	s.averageOffsets[index] += delta * s.offsetScale
}

// RecordUpdate counts an update of unit at the current step.
func (s *TrainingState) RecordUpdate(unit int) {
	s.UpdateCounts[unit]++
	s.LastUpdateSteps[unit] = s.stepCount
	if s.lastMistakeStep != s.stepCount {
		s.lastMistakeStep = s.stepCount
		s.MistakeCount++
	}
}

// IsPassMistakeFree reports whether this pass has made no update. RecordMargin
// needs to be called only while that is true.
func (s *TrainingState) IsPassMistakeFree() bool { return s.lastMistakeStep <= s.passStartStep }

// IsWeighted reports whether any row has had a weight other than 1, in which
// case the mistake bounds do not hold.
func (s *TrainingState) IsWeighted() bool { return s.weighted != 0 }

// RecordMargin records a correctly classified row's functional margin for unit, and the row's norm.
func (s *TrainingState) RecordMargin(unit int, margin, norm float64) {
	s.MinMargins[unit] = min(s.MinMargins[unit], margin)
	s.MaxNorms[unit] = max(s.MaxNorms[unit], norm)
}

// HasConverged reports whether this pass has made at least one step and no update.
func (s *TrainingState) HasConverged() bool {
	return s.stepCount > s.passStartStep && s.IsPassMistakeFree()
}

// StartPass resets the statistics of a pass.
func (s *TrainingState) StartPass() {
	s.passStartStep = s.stepCount
	for unit := range s.MinMargins {
		s.MinMargins[unit] = math.MaxFloat64
	}
	clear(s.MaxNorms)
}

// computeAverage fills destination with the weighted mean of the weights over all steps.
func (s *TrainingState) computeAverage(destination []float64) {
	total := max(sumUpTo(s.stepCount), 1)
	for i, weight := range s.Weights {
		destination[i] = weight - s.averageOffsets[i]/total
	}
}

func (s *TrainingState) isFinite() bool {
	return !slices.ContainsFunc(s.Weights, func(w float64) bool { return math.IsNaN(w) || math.IsInf(w, 0) })
}

// runningWeightsName is the name of an array that only a checkpoint has.
const runningWeightsName = "running_weights"

// listArrays returns views of all the fields. The names are part of the model format.
func (s *TrainingState) listArrays() []learner.Array {
	return []learner.Array{
		{Name: "updates", Role: learner.Counter, Int64: s.UpdateCounts},
		{Name: "corrections", Role: learner.Counter, Int64: asSlice(&s.MistakeCount)},
		newOptimizerArray(runningWeightsName, s.Weights),
		newOptimizerArray("average_lag", s.averageOffsets),
		newOptimizerArray("clearance", s.MinMargins),
		newOptimizerArray("reach", s.MaxNorms),
		{Name: "steps", Role: learner.Optimizer, Int64: s.LastUpdateSteps},
		newOptimizerScalar("visits", &s.stepCount),
		newOptimizerScalar("pass_start", &s.passStartStep),
		newOptimizerScalar("last_correction", &s.lastMistakeStep),
		newOptimizerScalar("weighted", &s.weighted),
	}
}

func newOptimizerArray(name string, values []float64) learner.Array {
	return learner.Array{Name: name, Role: learner.Optimizer, Float64: values}
}

func newOptimizerScalar(name string, value *int64) learner.Array {
	return learner.Array{Name: name, Role: learner.Optimizer, Int64: asSlice(value)}
}

// asSlice returns a slice of one element that shares the memory of value.
func asSlice[T any](value *T) []T { return unsafe.Slice(value, 1) }
