package arrowfit

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/training"
	"github.com/arrowfit/arrowfit/learner"
)

// Defaults and limits of CompareOptions.
const (
	DefaultRuns   = training.DefaultRuns
	DefaultHidden = training.DefaultHidden
	MaxRuns       = training.MaxRuns
)

// CompareOptions says which learners to compare, and how.
type CompareOptions struct {
	Config
	Columns
	// Learners are names or paths, each with any options after colons, such as
	// "snp:form=neuron:rate=0.1". Empty means every installed one that can do the task.
	Learners []string
	// Runs is the number of random 70/15/15 splits; 0 means DefaultRuns.
	Runs int
	// Folds, if set, asks for stratified cross-validation instead.
	Folds int
	// Epochs, if set, is the same for every learner.
	Epochs  int
	Seed    uint64
	Balance bool
	// Preset is the same for every learner; empty means learner.DefaultPreset.
	Preset learner.Preset
	// Metric ranks the learners; empty means the accuracy, or R² for regression. For f1
	// and balanced_accuracy, each fit chooses a threshold without the test rows.
	Metric Metric
	// Positive is the class of interest; empty means the rarer of two.
	Positive string
	// Reach is the accuracy, or R² for regression, that epochs are counted to. If
	// it is 0, it is in each run the first learner's best less 0.02.
	Reach float64
	// Hidden is the size of the hidden layer that Rw is measured against; 0 means DefaultHidden.
	Hidden int
}

// The results of Compare.
type (
	// Comparison holds a Result for each learner, and names the Best.
	Comparison = evaluation.Comparison
	// Result is one learner's means over the splits.
	Result = evaluation.Result
	// ClassificationMeans is a classifier's test metrics.
	ClassificationMeans = evaluation.ClassificationMeans
	// RegressionMeans is a regression's test metrics.
	RegressionMeans = evaluation.RegressionMeans
)

// Compare trains several learners on the same splits of data, which it decodes
// once. Each split's recipe is fitted to its training rows alone.
func Compare(ctx context.Context, data Data, o CompareOptions) (*Comparison, error) {
	options := training.CompareOptions{
		Environment: o.newEnvironment(),
		Selection:   encoding.Selection(o.Columns),
		Objective:   evaluation.Objective{Metric: o.Metric, Positive: o.Positive},
		Epochs:      o.Epochs,
		Seed:        o.Seed,
		Balance:     o.Balance,
		Preset:      o.Preset,
		Learners:    o.Learners,
		Runs:        o.Runs,
		Folds:       o.Folds,
		Reach:       o.Reach,
		Hidden:      o.Hidden,
	}
	if len(o.Learners) == 0 {
		options.InstalledLearners = o.listLearners()
	}
	return training.Compare(ctx, data.source, options)
}
