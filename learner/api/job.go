package api

// Job is the configuration that Start receives.
type Job struct {
	Mode Mode
	// Options are already checked against Info.Options, with defaults filled in.
	Options Values
	Seed    uint64
	Task    Task
	// Classes are the labels, in the order of their numbers. Empty for regression.
	Classes []string
	// Inputs counts the inputs of a plan that is not Typed.
	Inputs Inputs
	// Columns describes the typed inputs. Real numbers and times lie first in
	// Features, then complex numbers, then bicomplex ones.
	Columns []Column
	// Rows is the number of rows in one epoch.
	Rows int64
	// PriorRows is the size of the data that State was trained on, in Extend mode.
	PriorRows int64
	// Epochs is the exact number of epochs that the user asked for, or 0.
	Epochs int
	// Threads is the maximum number of threads that the learner should use.
	Threads int
	// Memory is the number of bytes that the learner may use, or 0 if there is no
	// limit. Like Threads, it must not change the result.
	Memory int64
	Preset Preset
	// Split says how Batch.Folds was assigned.
	Split Split
	// Share is set when the job is one part of a run spread over several workers.
	Share *Share
	// State is empty in Fresh mode.
	State State
}

// Outputs is the number of scores for each row.
func (j Job) Outputs() int {
	if j.Task == Regress {
		return 1
	}
	return len(j.Classes)
}

// Mode says what a job is for, and so what its State holds.
type Mode string

// The modes.
const (
	// Fresh trains from scratch.
	Fresh Mode = "fresh"
	// Resume continues from a checkpoint of the same job, with its whole State.
	// The plan must be the same, and the host sends only the remaining rows.
	Resume Mode = "resume"
	// Extend trains a finished model on new rows. State has no Optimizer arrays.
	Extend Mode = "extend"
	// Apply only predicts. State has no Optimizer arrays.
	Apply Mode = "apply"
)

// Share describes one job of a distributed run, whose workers' weights are averaged after
// each round. Job.Rows is then this worker's rows in this round. The first
// round is Fresh, and the others Extend.
type Share struct {
	// TotalRows is the row count of the whole data set, which determines the model size.
	TotalRows int64
	// Workers is the number that train in parallel in this round.
	Workers int
	// From and To are the fractions of the whole run done before and after this round.
	From, To float64
}

// Inputs counts a row's inputs. They are stored in this order: real numbers, complex
// ones as (re, im), bicomplex ones as (x1, x2, x3, x4), then the maximum of all
// those if Plan.ExtendMax is set.
type Inputs struct {
	Real      int `json:"real"`
	Complex   int `json:"complex"`
	Bicomplex int `json:"bicomplex"`
}

// Width is the number of floats in a row, without the maximum.
func (in Inputs) Width() int { return in.Real + 2*in.Complex + 4*in.Bicomplex }

// Scaling is how the host scales number columns. Categories are always 0 or 1.
type Scaling string

// The scalings.
const (
	// Standard gives mean 0 and standard deviation 1, with logarithmic tails beyond 3.
	// It is the default.
	Standard Scaling = "standard"
	// MinMax maps the training range to 0..1, and clamps.
	MinMax Scaling = "minmax"
)

// Plan is the input encoding and training schedule that a learner requests.
type Plan struct {
	// The input encoding.

	Scaling Scaling
	// ExtendMax appends the largest of each row's values to it.
	ExtendMax bool
	// KeepPhase divides complex and bicomplex inputs by their root-mean-square
	// modulus and does not centre them. Without it, their parts are scaled as reals.
	KeepPhase bool
	// Typed replaces one-hot inputs with Batch.Categories, and adds text tokens and
	// calendar parts, as Job.Columns describes them. Ranks also adds Batch.Ranks.
	Typed bool
	Ranks bool
	// Growable says that a Typed learner accepts, in Extend mode, columns and
	// categories that its State has not seen. Known categories keep their indices.
	Growable bool
	// Folds adds Batch.Folds to the batches of Train.
	Folds bool

	// The schedule.

	// Epochs is the maximum number of epochs. Job.Epochs, if set, overrides it.
	// Zero means 1.
	Epochs int
	// OnePass concatenates all epochs into a single pass, which is faster for a
	// learner that has nothing to do between them.
	OnePass bool
	// CountsEpochs lets a pass hold several whole epochs, whose ends the learner
	// finds by counting rows. On a small table that saves most calls, and unlike
	// OnePass it lets the learner stop early: see Outcome.DoneAfter.
	CountsEpochs bool
	// Survey puts a pass with Batch.Measuring set before the first epoch.
	Survey bool
	// SurveyFolds, if set, limits that pass to the rows whose fold is below it.
	SurveyFolds int
	// StepRows makes every batch but the last of a pass a multiple of this size.
	StepRows int

	// The properties of the model.

	// RawScores says that scores rank classes but are not log-probabilities.
	// The host then calibrates them by temperature scaling.
	RawScores bool
	// Averageable says that the mean of several workers' Weights arrays is a
	// good model, and that the learner honours Job.Share.
	Averageable bool
	// Weights is the number of trainable parameters, if it differs from the size
	// of the Weights arrays. EffectiveWeights counts the independent ones, if fewer.
	Weights, EffectiveWeights int64
	// Settings are the values that the learner chose by itself, for the summary.
	Settings map[string]float64
}
