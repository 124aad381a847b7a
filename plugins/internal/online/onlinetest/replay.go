// Package onlinetest provides fixtures and helpers for the tests of the online learners.
package onlinetest

import (
	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// GetTolerance returns the tolerance of the reference vectors for rows of type R.
func GetTolerance[R online.Real]() float64 {
	if _, isFloat32 := any(R(0)).(float32); isFloat32 {
		return 1e-5
	}
	return reference.Float64Tolerance
}

// Convert returns values as another type.
func Convert[To, From online.Real](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// RunEpochs calls trainStep with each step number, from 0, for epochs of rowCount
// steps until one makes no update. It returns the number of steps, and leaves the
// statistics of the last pass in state.
func RunEpochs(state *online.TrainingState, rowCount, maxEpochs int, trainStep func(step int)) (stepCount int) {
	for range maxEpochs {
		state.StartPass()
		for range rowCount {
			trainStep(stepCount)
			stepCount++
		}
		if state.HasConverged() {
			break
		}
	}
	return stepCount
}
