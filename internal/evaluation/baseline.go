package evaluation

import (
	"fmt"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// GetValues returns the metrics of e that are defined.
func (e *Evaluation) GetValues() model.MetricValues {
	values, _ := e.getValuesAndBaseline()
	return values
}

func (e *Evaluation) getValuesAndBaseline() (values, baseline model.MetricValues) {
	if e.Regression != nil {
		return e.Regression.GetValues()
	}
	return e.Classification.GetValues()
}

// GetMainMetric returns the metric that a model of target is judged by.
func GetMainMetric(target model.Target) model.Metric {
	switch {
	case target.Decision.Metric != "":
		return target.Decision.Metric
	case target.Decision.Balanced:
		return model.BalancedAccuracy
	}
	return model.ListMetrics(target.Task)[0]
}

// BeatsBaseline reports whether value is better than baseline by more than rounding error.
func BeatsBaseline(metric model.Metric, value, baseline float64) bool {
	const tolerance = 1e-9
	return metric.ToLoss(baseline)-metric.ToLoss(value) > tolerance*baseline
}

// FormatValue returns a value of metric as the terminal shows it.
func FormatValue(metric model.Metric, value float64) string {
	switch metric {
	case model.Accuracy, model.BalancedAccuracy:
		return fmt.Sprintf("%.2f%%", 100*value)
	case model.RMSE, model.MAE:
		if 1e5 <= value && value < 1e15 {
			return fmt.Sprintf("%.0f", value)
		}
		return fmt.Sprintf("%.5g", value)
	}
	return fmt.Sprintf("%.4f", value)
}

// listWarnings says in which ways e, an evaluation of a model of target, is no more useful than a constant.
func listWarnings(e *Evaluation, target model.Target) (warnings []string) {
	values := e.GetValues()
	judged := []model.Metric{e.Metric}
	if e.Metric == model.LogLoss && target.Decision.Metric == "" && !target.Decision.HasRule() && values[model.Accuracy] < e.Baseline[model.Accuracy] {
		judged = append(judged, model.Accuracy)
	}
	for _, metric := range judged {
		value, isDefined := values[metric]
		baseline, hasBaseline := e.Baseline[metric]
		// A constant is perfect only if all the rows have one label, and those cannot judge a model.
		isConstantPerfect := e.Baseline[model.ListMetrics(target.Task)[0]] == 0
		if isDefined && hasBaseline && !isConstantPerfect && !BeatsBaseline(metric, value, baseline) {
			warnings = append(warnings, formatBaselineWarning("the model", metric, value, baseline))
		}
	}
	if e.Classification == nil {
		return warnings
	}
	for _, class := range e.PerClass {
		if class.Class == e.Positive && class.Support > 0 && class.Recall == 0 {
			warnings = append(warnings, formatRecallWarning("the model", class.Class))
		}
	}
	return warnings
}

func formatBaselineWarning(subject string, metric model.Metric, value, baseline float64) string {
	return fmt.Sprintf("%s does not beat a constant prediction: its %s is %s, and the constant's is %s",
		subject, metric.Title(), FormatValue(metric, value), FormatValue(metric, baseline))
}

func formatRecallWarning(subject, positive string) string {
	return fmt.Sprintf("%s finds no row of the positive class %q: training for the metric %s or %s chooses a threshold for it",
		subject, positive, model.F1, model.BalancedAccuracy)
}

// GetScoreMetric returns the metric that GetScore gives for task.
func GetScoreMetric(task api.Task) model.Metric {
	if task == api.Regress {
		return model.R2
	}
	return model.Accuracy
}
