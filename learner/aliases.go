package learner

import "github.com/arrowfit/arrowfit/learner/api"

// The data that a Learner receives and returns. Package api documents each field.
type (
	Array          = api.Array
	Batch          = api.Batch
	BatchValidator = api.BatchValidator
	Bound          = api.Bound
	Column         = api.Column
	HeldOut        = api.HeldOut
	Kind           = api.Kind
	Layout         = api.Layout
	Preset         = api.Preset
	Split          = api.Split
	Convergence    = api.Convergence
	Info           = api.Info
	Inputs         = api.Inputs
	Job            = api.Job
	Mode           = api.Mode
	Option         = api.Option
	OptionType     = api.OptionType
	Outcome        = api.Outcome
	Plan           = api.Plan
	Role           = api.Role
	Scaling        = api.Scaling
	Share          = api.Share
	State          = api.State
	Sums           = api.Sums
	Task           = api.Task
	Values         = api.Values
)

// The values of the enumerated types above.
const (
	Classify = api.Classify
	Regress  = api.Regress

	Fresh  = api.Fresh
	Resume = api.Resume
	Extend = api.Extend
	Apply  = api.Apply

	Standard = api.Standard
	MinMax   = api.MinMax

	Weights   = api.Weights
	Optimizer = api.Optimizer
	Counter   = api.Counter

	Converged    = api.Converged
	NotConverged = api.NotConverged

	NumberKind    = api.NumberKind
	TimeKind      = api.TimeKind
	CategoryKind  = api.CategoryKind
	TextKind      = api.TextKind
	ComplexKind   = api.ComplexKind
	BicomplexKind = api.BicomplexKind

	FastPreset    = api.FastPreset
	DefaultPreset = api.DefaultPreset
	BestPreset    = api.BestPreset

	RandomSplit = api.RandomSplit
	GroupSplit  = api.GroupSplit
	TimeSplit   = api.TimeSplit

	IntOption    = api.IntOption
	FloatOption  = api.FloatOption
	BoolOption   = api.BoolOption
	ChoiceOption = api.ChoiceOption
	TextOption   = api.TextOption
)

// The reserved values of typed inputs.
const (
	UnknownCategory = api.UnknownCategory
	MissingCategory = api.MissingCategory
	FirstCategory   = api.FirstCategory
	MissingRank     = api.MissingRank
	FutureRank      = api.FutureRank
	MaxKnots        = api.MaxKnots
	FoldCount       = api.FoldCount
)

// ErrDone is what Train returns, with its loss, when it needs no more rows.
var ErrDone = api.ErrDone

// ErrNotStarted is the error of a method that is called before a successful Start.
var ErrNotStarted = api.ErrNotStarted

// NewBatchValidator returns the validator of the batches of job under plan.
func NewBatchValidator(job Job, plan Plan) *BatchValidator { return api.NewBatchValidator(job, plan) }

// FormOption names the option that chooses between a learner's algorithms.
const FormOption = api.FormOption

// Int declares an integer option.
func Int(name string, def int, help string) Option { return api.Int(name, def, help) }

// Float declares a finite number option.
func Float(name string, def float64, help string) Option { return api.Float(name, def, help) }

// Bool declares a boolean option.
func Bool(name string, def bool, help string) Option { return api.Bool(name, def, help) }

// Choice declares an option with a fixed set of values. The first is the default.
func Choice(name, help string, first string, others ...string) Option {
	return api.Choice(name, help, first, others...)
}

// Text declares a string option, which the learner checks in Start.
func Text(name, def, help string) Option { return api.Text(name, def, help) }
