package conformance

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// snapshot is a learner's state, and its scores for the whole table, at one position of a run.
type snapshot struct {
	state    learner.State
	scores   []float32
	heldOut  *learner.HeldOut
	run      *trainingRun
	position position
}

func (r *trainingRun) takeSnapshot() (snapshot, error) {
	state, err := r.learner.State(r.ctx)
	if err != nil {
		return snapshot{}, err
	}
	result := snapshot{state: state.Clone(), heldOut: r.heldOut, run: r, position: r.position}
	result.scores, err = r.predict(r.data)
	return result, err
}

// getModelState returns a copy of the state as a model file holds it.
func (s snapshot) getModelState() learner.State {
	state := s.state.Clone()
	state.Arrays = slices.DeleteFunc(state.Arrays, func(a learner.Array) bool { return a.Role == learner.Optimizer })
	return state
}

// compareSnapshots returns an error unless both have equal scores and would give the same model file.
func compareSnapshots(expected, actual snapshot) error {
	if err := compareScores(expected.scores, actual.scores); err != nil {
		return err
	}
	if !reflect.DeepEqual(expected.getModelState(), actual.getModelState()) {
		return errors.New("the saved state is different")
	}
	if !reflect.DeepEqual(expected.heldOut, actual.heldOut) {
		return errors.New("the held-out scores are different")
	}
	return nil
}

func compareScores(expected, actual []float32) error {
	for i := range expected {
		if actual[i] != expected[i] {
			return fmt.Errorf("score %d is %v, expected %v", i, actual[i], expected[i])
		}
	}
	return nil
}
