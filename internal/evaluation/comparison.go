package evaluation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Comparison is the result of comparing learners.
type Comparison struct {
	Target     string   `json:"target"`
	Task       api.Task `json:"task"`
	Rows       int64    `json:"rows"`
	Unlabelled int64    `json:"unlabelled_rows"`
	// Runs is the number of splits, and Folds is set if they were folds.
	Runs  int `json:"runs"`
	Folds int `json:"folds,omitempty"`
	// Split is "time" or "group" if SplitColumn governed the splits.
	Split       api.Split `json:"split,omitempty"`
	SplitColumn string    `json:"split_column,omitempty"`
	// Metric ranks the learners. Positive is the class of interest, if there is one.
	Metric   model.Metric `json:"metric"`
	Positive string       `json:"positive,omitempty"`
	// Baseline holds the means for the best constant prediction of each split's test rows.
	Baseline model.MetricValues `json:"baseline"`
	// Warnings name the learners that are no more useful than a constant.
	Warnings []string `json:"warnings,omitempty"`
	// HasNeuronFigures says that Rw and the epochs are of interest: a learner is a
	// single neuron, or Reach or Hidden was given.
	HasNeuronFigures bool `json:"-"`
	// Reach is the mean score that epochs were counted to.
	Reach float64 `json:"reach"`
	// Hidden is the size of the hidden layer that Rw is measured against.
	Hidden int `json:"hidden"`
	// Ignored lists the columns left out of the first split.
	Ignored []model.Ignored `json:"ignored"`
	// Best is the learner with the best mean of Metric.
	Best    string   `json:"best"`
	Results []Result `json:"results"`
}

// Result is one learner's means over the splits. Each CI95 is the half-width of
// a 95% Student interval.
type Result struct {
	Learner string `json:"learner"`
	Form    string `json:"form,omitempty"`
	// One of these two is set.
	*ClassificationMeans
	*RegressionMeans
	// Metrics holds the mean of each metric that is defined on every split.
	Metrics model.MetricValues `json:"metrics"`
	// Scores holds the value of Comparison.Metric on each split.
	Scores []float64 `json:"scores"`
	// WithinNoise says that the gap to the best learner could be chance. It is true for the best.
	WithinNoise      bool    `json:"within_noise"`
	Weights          float64 `json:"weights"`
	EffectiveWeights float64 `json:"effective_weights"`
	Rw               float64 `json:"rw"`
	RwEffective      float64 `json:"rw_effective"`
	// Epochs is how many it took to get to Comparison.Reach on held-out rows. That
	// happened in Reached splits; the others count all their epochs.
	Epochs        float64 `json:"epochs"`
	Reached       int     `json:"reached"`
	EpochsTrained float64 `json:"epochs_trained"`
	// Seconds is the time of one fit.
	Seconds float64 `json:"seconds"`
}

// ClassificationMeans is a classifier's test figures.
type ClassificationMeans struct {
	Accuracy     float64 `json:"accuracy"`
	AccuracyCI95 float64 `json:"accuracy_ci95"`
	LogLoss      float64 `json:"log_loss"`
}

// RegressionMeans is a regression's test figures.
type RegressionMeans struct {
	RMSE     float64 `json:"rmse"`
	RMSECI95 float64 `json:"rmse_ci95"`
	R2       float64 `json:"r2"`
	R2CI95   float64 `json:"r2_ci95"`
}

// Score returns the mean of Scores, and the half-width of its interval.
func (r Result) Score() (mean, halfWidth float64) { return metrics.Interval(r.Scores) }

// Trial is one learner's result on one split.
type Trial struct {
	// Label is the learner as the user named it.
	Label string
	// Model has no state.
	Model *model.Model
	Test  *Evaluation
	// Curve holds the validation scores, and Goal is the score that epochs are counted to.
	Curve   []CurvePoint
	Goal    float64
	Seconds float64
}

// CurvePoint is the validation score after some epochs.
type CurvePoint struct{ Epoch, Score float64 }

// FindGoal returns the index of the first point of Curve that reaches Goal, or -1.
func (t *Trial) FindGoal() int {
	return slices.IndexFunc(t.Curve, func(point CurvePoint) bool { return point.Score >= t.Goal-1e-12 })
}

// SummarizeTrials fills in the fields of c that follow from trials, which holds for
// each split a trial of each learner. c.Hidden and c.Metric must be set.
func SummarizeTrials(c *Comparison, trials [][]Trial) {
	first := trials[0][0]
	c.Runs = len(trials)
	if first.Test.Classification != nil {
		c.Positive = first.Test.Positive
	}
	c.Ignored = append([]model.Ignored{}, first.Model.Recipe.Ignored...)
	for i := range trials[0] {
		learnerTrials := make([]Trial, len(trials))
		for split := range trials {
			learnerTrials[split] = trials[split][i]
		}
		if i == 0 {
			c.Reach = computeMean(learnerTrials, func(t Trial) float64 { return t.Goal })
			c.Baseline = computeMeanValues(learnerTrials, func(e *Evaluation) model.MetricValues { return e.Baseline })
		}
		result := newResult(learnerTrials, c.Metric, c.Hidden)
		c.Results = append(c.Results, result)
		c.HasNeuronFigures = c.HasNeuronFigures || result.Form == neuronForm
	}
	c.addWarnings()
	best := slices.MinFunc(c.Results, func(a, b Result) int {
		scoreA, _ := a.Score()
		scoreB, _ := b.Score()
		return cmp.Compare(c.Metric.ToLoss(scoreA), c.Metric.ToLoss(scoreB))
	})
	c.Best = best.Learner
	testRatio := float64(first.Test.Rows) / float64(first.Model.Training.Rows)
	for i, result := range c.Results {
		differences := make([]float64, len(trials))
		for split := range differences {
			differences[split] = best.Scores[split] - result.Scores[split]
		}
		c.Results[i].WithinNoise = metrics.WithinNoise(differences, testRatio)
	}
}

func (c *Comparison) addWarnings() {
	var zeroRecallLearners []string
	for _, r := range c.Results {
		value := r.Metrics[c.Metric]
		if baseline := c.Baseline[c.Metric]; !BeatsBaseline(c.Metric, value, baseline) {
			c.Warnings = append(c.Warnings, formatBaselineWarning(r.Learner, c.Metric, value, baseline))
		}
		if c.Positive != "" && r.Metrics[model.F1] == 0 {
			zeroRecallLearners = append(zeroRecallLearners, r.Learner)
		}
	}
	if len(zeroRecallLearners) == 1 {
		c.Warnings = append(c.Warnings, formatRecallWarning(zeroRecallLearners[0], c.Positive))
	} else if len(zeroRecallLearners) > 1 {
		c.Warnings = append(c.Warnings, formatRecallWarning("each of "+strings.Join(zeroRecallLearners, ", "), c.Positive))
	}
}

// GetSecondMetric returns the metric to show beside c.Metric: the loss, or else the accuracy or R².
func (c *Comparison) GetSecondMetric() model.Metric {
	if loss := model.ListMetrics(c.Task)[0]; c.Metric != loss {
		return loss
	}
	return GetScoreMetric(c.Task)
}

// DescribeSplits returns a phrase such as "5 folds".
func (c *Comparison) DescribeSplits() string {
	switch {
	case c.Split == api.TimeSplit:
		return fmt.Sprintf("the %d latest periods by %s", c.Runs, c.SplitColumn)
	case c.Split == api.GroupSplit && c.Folds > 0:
		return fmt.Sprintf("%d folds by %s", c.Folds, c.SplitColumn)
	case c.Split == api.GroupSplit:
		return fmt.Sprintf("%d random splits by %s", c.Runs, c.SplitColumn)
	case c.Folds > 0:
		return fmt.Sprintf("%d folds", c.Folds)
	}
	return fmt.Sprintf("%d random 70/15/15 splits", c.Runs)
}

const neuronForm = "neuron"

// HasRw reports whether Rw is meaningful: r is a single neuron, or has at most twice the weights of the reference.
func (r Result) HasRw() bool { return r.Form == neuronForm || r.Rw >= -100 }

// computeMeanValues returns the mean of each metric that getValues gives for every trial.
func computeMeanValues(trials []Trial, getValues func(*Evaluation) model.MetricValues) model.MetricValues {
	means := model.MetricValues{}
	for metric := range getValues(trials[0].Test) {
		isUndefined := func(t Trial) bool {
			_, isDefined := getValues(t.Test)[metric]
			return !isDefined
		}
		if !slices.ContainsFunc(trials, isUndefined) {
			means[metric] = computeMean(trials, func(t Trial) float64 { return getValues(t.Test)[metric] })
		}
	}
	return means
}

func computeInterval(trials []Trial, getValue func(Trial) float64) (mean, halfWidth float64) {
	values := make([]float64, len(trials))
	for i, t := range trials {
		values[i] = getValue(t)
	}
	return metrics.Interval(values)
}

func computeMean(trials []Trial, getValue func(Trial) float64) float64 {
	mean, _ := computeInterval(trials, getValue)
	return mean
}

func newResult(trials []Trial, metric model.Metric, hiddenUnits int) Result {
	r := Result{Learner: trials[0].Label, Form: trials[0].Model.Learner.Options[api.FormOption]}
	r.Metrics = computeMeanValues(trials, (*Evaluation).GetValues)
	for _, t := range trials {
		r.Scores = append(r.Scores, t.Test.GetValues()[metric])
		epochs := float64(t.Model.Training.Epochs)
		if index := t.FindGoal(); index >= 0 {
			epochs = t.Curve[index].Epoch
			r.Reached++
		}
		r.Epochs += epochs
	}
	r.Epochs /= float64(len(trials))
	if trials[0].Test.Regression != nil {
		r.RegressionMeans = &RegressionMeans{}
		r.R2, r.R2CI95 = computeInterval(trials, func(t Trial) float64 { return t.Test.R2 })
		r.RMSE, r.RMSECI95 = computeInterval(trials, func(t Trial) float64 { return t.Test.RMSE })
	} else {
		r.ClassificationMeans = &ClassificationMeans{}
		r.Accuracy, r.AccuracyCI95 = computeInterval(trials, func(t Trial) float64 { return t.Test.Accuracy })
		r.LogLoss = computeMean(trials, func(t Trial) float64 { return t.Test.LogLoss })
	}
	getReduction := func(t Trial, weightCount int64) float64 {
		recipe := t.Model.Recipe
		return metrics.WeightReduction(float64(weightCount), recipe.InputCount(), hiddenUnits, recipe.Target.Outputs())
	}
	r.Weights = computeMean(trials, func(t Trial) float64 { return float64(t.Model.Training.Weights) })
	r.EffectiveWeights = computeMean(trials, func(t Trial) float64 { return float64(t.Model.Training.EffectiveWeights) })
	r.Rw = computeMean(trials, func(t Trial) float64 { return getReduction(t, t.Model.Training.Weights) })
	r.RwEffective = computeMean(trials, func(t Trial) float64 { return getReduction(t, t.Model.Training.EffectiveWeights) })
	r.EpochsTrained = computeMean(trials, func(t Trial) float64 { return float64(t.Model.Training.Epochs) })
	r.Seconds = computeMean(trials, func(t Trial) float64 { return t.Seconds })
	return r
}
