package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
)

// Limits, all far above ordinary use.
const (
	// MaxInputs is the most numbers that a row may give a learner.
	MaxInputs = 100_000
	// MaxClasses is the most classes that a target may have.
	MaxClasses = 10_000
)

// Kind is the type of a column's values: "number", "boolean", "time", "text",
// "complex" or "bicomplex".
type Kind = cells.Kind

// Recipe holds the fitted parameters that turn a row of data into a learner's
// inputs, and its scores into a prediction.
type Recipe struct {
	Columns []Column  `json:"columns"`
	Ignored []Ignored `json:"ignored"`
	Target  Target    `json:"target"`
	InputFormat
	Reading
	// Growable is set if the learner accepts new categories and columns when it continues training.
	Growable bool `json:"growable,omitempty"`
}

// InputFormat is the part of a learner's plan that determines its inputs.
type InputFormat struct {
	Scaling   api.Scaling `json:"scaling"`
	ExtendMax bool        `json:"extend_max"`
	KeepPhase bool        `json:"keep_phase"`
	Typed     bool        `json:"typed,omitempty"`
	Ranks     bool        `json:"ranks,omitempty"`
}

// GetInputFormat returns the format that plan asks for.
func GetInputFormat(plan api.Plan) InputFormat {
	return InputFormat{Scaling: plan.Scaling, ExtendMax: plan.ExtendMax, KeepPhase: plan.KeepPhase, Typed: plan.Typed, Ranks: plan.Ranks}
}

// WithFormat specialises a newly fitted recipe, which serves any format, to one.
// It drops the tables that format does not use, and ignores the columns that give it no input.
func (r Recipe) WithFormat(format InputFormat) Recipe {
	columns := r.Columns
	r.InputFormat = format
	r.Columns = nil
	r.Ignored = slices.Clone(r.Ignored)
	for i := range columns {
		if c := &columns[i]; c.HasInputs(format.Typed) {
			r.Columns = append(r.Columns, c.withFormat(format))
		} else {
			r.Ignored = append(r.Ignored, Ignored{Name: c.Name, Reason: c.UnusedReason})
		}
	}
	return r
}

// Ignored is an input column that is not a feature.
type Ignored struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// ImputationCount counts the values of one column that were replaced by a default.
type ImputationCount struct {
	Column string `json:"column"`
	// Missing counts nulls, empty cells and numbers that are not finite.
	Missing int64 `json:"missing,omitempty"`
	// Unknown counts strings that are not among the column's categories.
	Unknown int64 `json:"unknown,omitempty"`
}

// Sources names the input columns that a prediction needs.
func (r Recipe) Sources() []string {
	var names []string
	for i := range r.Columns {
		names = append(names, r.Columns[i].Sources()...)
	}
	return names
}

// Check returns an error if r is inconsistent, so that no stage can run it.
func (r Recipe) Check() error {
	for i := range r.Columns {
		if c := &r.Columns[i]; !c.isConsistent(r.InputFormat) {
			return fmt.Errorf("the recipe of column %q is inconsistent", c.Name)
		}
	}
	if len(r.Columns) == 0 || (r.Target.Task == api.Classify) != (len(r.Target.Classes) > 1) {
		return errors.New("the recipe has no columns or no classes")
	}
	if !r.Target.Decision.isConsistent(len(r.Target.Classes)) || !r.Target.Intervals.isConsistent() {
		return errors.New("the decision rule or the intervals are inconsistent")
	}
	_, err := r.Target.ArrowType()
	return err
}
