package api

import (
	"fmt"
	"slices"
)

// State is a learner's parameters, as named arrays that the host can store,
// display and average.
type State struct {
	// Version is the Info.StateVersion of the learner that made it. The host sets it.
	Version int
	Arrays  []Array
}

// Role says what the host does with an array.
type Role string

// The roles.
const (
	// Weights are what Predict uses. They are saved in models, and averaged
	// between workers.
	Weights Role = "weights"
	// Optimizer arrays matter only to training, and are saved only in checkpoints.
	Optimizer Role = "optimizer"
	// Counter arrays are saved in models, and never averaged.
	Counter Role = "counter"
)

// Array is a named array of finite numbers. At most one of its slices is set.
type Array struct {
	Name string
	Role Role
	// Shape gives the dimensions, slowest first. Empty means one dimension.
	Shape   []int
	Float32 []float32
	Float64 []float64
	Int64   []int64
}

// Len is the number of values.
func (a Array) Len() int { return len(a.Float32) + len(a.Float64) + len(a.Int64) }

// Find returns the array of that name.
func (s State) Find(name string) (Array, bool) {
	for _, a := range s.Arrays {
		if a.Name == name {
			return a, true
		}
	}
	return Array{}, false
}

// Clone returns a copy of s that shares no memory with it.
func (s State) Clone() State {
	s.Arrays = slices.Clone(s.Arrays)
	for i := range s.Arrays {
		array := &s.Arrays[i]
		array.Shape = slices.Clone(array.Shape)
		array.Float32 = slices.Clone(array.Float32)
		array.Float64 = slices.Clone(array.Float64)
		array.Int64 = slices.Clone(array.Int64)
	}
	return s
}

// Restore copies saved values into live, the arrays that State would return.
// It does nothing if s is empty, and skips Optimizer arrays that s lacks.
func (s State) Restore(live ...Array) error {
	if len(s.Arrays) == 0 {
		return nil
	}
	for _, dst := range live {
		src, ok := s.Find(dst.Name)
		switch {
		case !ok && dst.Role == Optimizer:
			continue
		case !ok:
			return fmt.Errorf("the saved state has no array %q", dst.Name)
		case len(src.Float32) != len(dst.Float32) || len(src.Float64) != len(dst.Float64) || len(src.Int64) != len(dst.Int64):
			return fmt.Errorf("the saved array %q has the wrong type or size: found %d values, expected %d",
				dst.Name, src.Len(), dst.Len())
		}
		copy(dst.Float32, src.Float32)
		copy(dst.Float64, src.Float64)
		copy(dst.Int64, src.Int64)
	}
	return nil
}
