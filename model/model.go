// Package model is a trained model and its file. docs/model-format.md describes the bytes.
package model

import (
	"github.com/arrowfit/arrowfit/learner/api"
)

// Model is all that a prediction needs, besides the learner's plugin.
type Model struct {
	// Version is that of the arrowfit that trained the model.
	Version string  `json:"arrowfit"`
	Learner Learner `json:"learner"`
	Recipe  Recipe  `json:"recipe"`
	// Sharpness multiplies the learner's scores before their softmax.
	Sharpness float64  `json:"sharpness"`
	Training  Training `json:"training"`
	// Profiles holds the training distribution of each of the recipe's columns. A model of format 1 has none.
	Profiles []ColumnProfile `json:"profiles,omitempty"`
	// Checkpoint is set only in the file of an unfinished run.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	State      api.State   `json:"-"`
}

// Learner names the plugin that a model belongs to. It never holds a path.
type Learner struct {
	Name    string     `json:"name"`
	Version string     `json:"version"`
	Options api.Values `json:"options"`
}

// Training records how a model was made.
type Training struct {
	// Rows were trained on by the last run, and TotalRows by it and those that it went on from.
	Rows      int64 `json:"rows"`
	TotalRows int64 `json:"total_rows"`
	// Epochs is the number begun.
	Epochs int        `json:"epochs"`
	Seed   uint64     `json:"seed"`
	Preset api.Preset `json:"preset,omitempty"`
	// Unlabelled and Weightless count the rows that were left out.
	Unlabelled int64 `json:"unlabelled_rows"`
	Weightless int64 `json:"zero_weight_rows"`
	// Weights is the number of trained numbers, and EffectiveWeights of those that matter.
	Weights          int64 `json:"weights"`
	EffectiveWeights int64 `json:"effective_weights"`
	// Settings are what the learner chose by itself.
	Settings map[string]float64 `json:"settings,omitempty"`
	api.Outcome
	Validation *Validation `json:"validation,omitempty"`
	// Split is "time" or "group" if SplitColumn governed which rows were held out.
	Split       api.Split `json:"split,omitempty"`
	SplitColumn string    `json:"split_column,omitempty"`
	// HeldOutMetrics is nil if no rows could be held out.
	HeldOutMetrics *HeldOutMetrics `json:"held_out,omitempty"`
	// KeptEarlierFit says that a warm start had too few held-out rows to replace the earlier model's decision rule or intervals.
	KeptEarlierFit bool `json:"kept_earlier_fit,omitempty"`
}

// Validation is the record of the checks on held-out rows.
type Validation struct {
	Rows   int64   `json:"rows"`
	Checks []Check `json:"checks"`
	// Best is the place in Checks of the one whose weights were saved.
	Best         int  `json:"best"`
	StoppedEarly bool `json:"stopped_early"`
}

// Check is one score on held-out rows.
type Check struct {
	// Epoch is how much training came before it.
	Epoch float64 `json:"epoch"`
	// Accuracy and LogLoss are set for classification, RMSE and R2 for regression.
	Accuracy *float64 `json:"accuracy,omitempty"`
	LogLoss  *float64 `json:"log_loss,omitempty"`
	RMSE     *float64 `json:"rmse,omitempty"`
	R2       *float64 `json:"r2,omitempty"`
	// Score is the value of the metric that training was asked for, if that is not the loss.
	Score *float64 `json:"score,omitempty"`
}

// Checkpoint is what an unfinished run needs to go on.
type Checkpoint struct {
	// Data and Options are hashes of the run's rows and of all that shapes its result.
	Data    string `json:"data"`
	Options string `json:"options"`
	// Rows is the number trained on so far, over all epochs.
	Rows int64 `json:"rows"`
	// Best is the state at the best check so far, if the run has validation.
	Best api.State `json:"-"`
	// IsFormat1 is set if the file had format 1, whose runs cannot be resumed.
	IsFormat1 bool `json:"-"`
}
