// Package api holds the plain data that a learner and its host exchange. Package
// learner has an alias for each name, so a plugin need not import this one. It is
// separate so that a program can read a model without linking gRPC.
package api

import "errors"

// ErrDone is what Train returns, with its loss, when it needs no more rows. The
// host then calls EndPass, and training ends.
var ErrDone = errors.New("the learner needs no more rows")

// Sums holds Components complex numbers for each row of a batch, row by row.
type Sums struct {
	Sectors    int
	Components int
	Values     []complex64
}

// Task is the kind of prediction.
type Task string

// The tasks.
const (
	Classify Task = "classify"
	Regress  Task = "regress"
)

// Info describes a learner.
type Info struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Summary string `json:"summary"`
	// StateVersion is incremented when the layout of State changes. The host refuses a
	// state newer than this; an older one reaches Start, which migrates or refuses it.
	StateVersion int    `json:"state_version"`
	Tasks        []Task `json:"tasks"`
	// FormTasks narrows Tasks for some values of the option "form".
	FormTasks map[string][]Task `json:"form_tasks,omitempty"`
	Options   []Option          `json:"options"`
}

// Outcome is what a learner reports at the end of a pass.
type Outcome struct {
	// Done ends training before the planned epochs are used up.
	Done bool `json:"-"`
	// DoneAfter is, with Done and Plan.CountsEpochs, the number of epochs that the
	// job needed. The learner has ignored any later rows.
	DoneAfter int `json:"-"`
	// Measure asks for one pass with Batch.Measuring set, before training
	// continues or ends. It does not count as an epoch.
	Measure bool `json:"-"`
	// Convergence is set by learners that have a convergence theorem.
	Convergence Convergence `json:"convergence,omitempty"`
	// Figures are finite numbers to report, such as "updates" or "margin".
	Figures map[string]float64 `json:"figures,omitempty"`
	// Note is one sentence for the summary, such as which weights were kept.
	Note string `json:"note,omitempty"`
	// Plan, at the end of the pass that Plan.Survey asked for, replaces the job's
	// plan. From then on, Start must return it for a state of this job.
	Plan *Plan `json:"-"`
	// HeldOut, at the end of the last pass, is set by a learner that validated itself.
	HeldOut *HeldOut `json:"-"`
}

// Convergence says whether a pass made no update.
type Convergence string

// The values of Convergence. It is empty where the notion does not apply.
const (
	Converged    Convergence = "converged"
	NotConverged Convergence = "not converged"
)
