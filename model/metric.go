package model

import "github.com/arrowfit/arrowfit/learner/api"

// Metric names a measure of a model's quality.
type Metric string

// The metrics. F1, ROCAUC and PRAUC are those of the positive class. If there is
// none, F1 is the mean over the classes, and the other two are undefined.
const (
	LogLoss          Metric = "log_loss"
	Accuracy         Metric = "accuracy"
	BalancedAccuracy Metric = "balanced_accuracy"
	F1               Metric = "f1"
	ROCAUC           Metric = "roc_auc"
	PRAUC            Metric = "pr_auc"
	RMSE             Metric = "rmse"
	MAE              Metric = "mae"
	R2               Metric = "r2"
)

// ListMetrics returns the metrics of task. The first is its loss.
func ListMetrics(task api.Task) []Metric {
	if task == api.Regress {
		return []Metric{RMSE, MAE, R2}
	}
	return []Metric{LogLoss, Accuracy, BalancedAccuracy, F1, ROCAUC, PRAUC}
}

// ToLoss returns a value of m, negated if necessary so that lower is better.
func (m Metric) ToLoss(value float64) float64 {
	if m == LogLoss || m == RMSE || m == MAE {
		return value
	}
	return -value
}

// NeedsThreshold reports whether m is maximised by another rule than predicting the most probable class.
func (m Metric) NeedsThreshold() bool { return m == F1 || m == BalancedAccuracy }

// NeedsRanking reports whether m depends on the order of the positive class's probabilities.
func (m Metric) NeedsRanking() bool { return m == ROCAUC || m == PRAUC }

// Title returns the name of m for use in a sentence.
func (m Metric) Title() string {
	switch m {
	case LogLoss:
		return "log loss"
	case BalancedAccuracy:
		return "balanced accuracy"
	case F1:
		return "F1"
	case ROCAUC:
		return "ROC AUC"
	case PRAUC:
		return "PR AUC"
	case RMSE:
		return "RMSE"
	case MAE:
		return "MAE"
	case R2:
		return "R²"
	}
	return string(m)
}

// MetricValues holds the value of each metric that is defined on some rows.
type MetricValues map[Metric]float64

// HeldOutMetrics is a model's quality on rows that it had not been trained on when they were scored.
type HeldOutMetrics struct {
	Rows   int64         `json:"rows"`
	Source HeldOutSource `json:"source"`
	// Baseline holds the value that the best constant prediction gets for each of Metrics.
	Metrics  MetricValues `json:"metrics"`
	Baseline MetricValues `json:"baseline"`
	// Warnings say in which ways the model is no more useful than a constant.
	Warnings []string `json:"warnings,omitempty"`
}

// HeldOutSource says how held-out predictions were obtained.
type HeldOutSource string

// The sources of held-out predictions.
const (
	// ValidationRows were excluded from training by the user, and scored by the final model.
	ValidationRows HeldOutSource = "validation"
	// LearnerFolds were scored by the learner before it trained on them.
	LearnerFolds HeldOutSource = "learner"
	// AuxiliaryFits are models with the same options, trained without the rows that they scored.
	AuxiliaryFits HeldOutSource = "auxiliary"
)
