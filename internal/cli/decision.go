package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// addObjectiveFlags declares --metric and --positive. purpose completes the sentence "the metric to".
func addObjectiveFlags(command *cobra.Command, metric *arrowfit.Metric, positive *string, purpose string) {
	var names []string
	for _, known := range slices.Concat(model.ListMetrics(learner.Classify), model.ListMetrics(learner.Regress)) {
		names = append(names, string(known))
	}
	flags := command.Flags()
	flags.StringVar((*string)(metric), "metric", "", fmt.Sprintf("the `metric` to %s: %s", purpose, strings.Join(names, ", ")))
	flags.StringVar(positive, "positive", "", "the `class` of interest (default: the rarer of two)")
	completeWords(command, "metric", names...)
}

func addSplitFlags(command *cobra.Command, columns *arrowfit.Columns) {
	flags := command.Flags()
	flags.StringVar(&columns.SplitByTime, "split-by-time", "", "hold out the rows that are latest in this `column`")
	flags.StringVar(&columns.SplitByGroup, "split-by-group", "", "keep rows with the same value of this `column` on one side of every split")
}

func addThresholdFlag(command *cobra.Command, threshold *float64) {
	command.Flags().Float64Var(threshold, "threshold", 0, "predict the positive class from this `probability` on (default: the model's)")
}

func (a *app) logWarnings(prefix string, warnings []string) {
	for _, warning := range warnings {
		a.config.Logger.Warn().Msg(prefix + warning)
	}
}

// describeDecision writes the held-out metrics of m, and what was fitted to held-out rows.
func describeDecision(p page, m *arrowfit.Model) {
	target := m.Recipe.Target
	decision := target.Decision
	if m.Training.SplitColumn != "" {
		p.item("split", "by %s, on %s", m.Training.Split, m.Training.SplitColumn)
	}
	if heldOut := m.Training.HeldOutMetrics; heldOut != nil {
		describeHeldOut(p, heldOut, target)
	}
	getOrigin := func(rowCount int64) string {
		if m.Training.KeptEarlierFit {
			return "kept from the earlier model"
		}
		return "from " + count(rowCount, "held-out row")
	}
	switch {
	case decision.Threshold > 0:
		p.item("threshold", "%s if its probability is at least %.4g, %s", target.Classes[*decision.Positive], decision.Threshold, getOrigin(decision.TuningRows))
	case decision.HasRule():
		p.item("decision", "classes are reweighted for %s, %s", decision.Metric.Title(), getOrigin(decision.TuningRows))
	case target.Intervals != nil:
		p.item("intervals", "%s", getOrigin(target.Intervals.Rows))
	}
}

var heldOutSources = map[model.HeldOutSource]string{
	model.ValidationRows: "set aside by --validation",
	model.LearnerFolds:   "scored before the learner trained on them",
	model.AuxiliaryFits:  "scored by a separate fit without them",
}

func describeHeldOut(p page, heldOut *model.HeldOutMetrics, target model.Target) {
	p.item("held out", "%s, %s", count(heldOut.Rows, "row"), heldOutSources[heldOut.Source])
	shown := []model.Metric{evaluation.GetMainMetric(target), model.LogLoss, model.Accuracy, model.PRAUC, model.RMSE, model.R2}
	for i, metric := range shown {
		value, isDefined := heldOut.Metrics[metric]
		if !isDefined || slices.Index(shown, metric) < i {
			continue
		}
		title := metric.Title()
		if positive := target.Decision.Positive; positive != nil && (metric == model.F1 || metric == model.PRAUC) {
			title += " for " + target.Classes[*positive]
		}
		p.item("", "%s %s (a constant: %s)", title, evaluation.FormatValue(metric, value), evaluation.FormatValue(metric, heldOut.Baseline[metric]))
	}
}

// describeMetrics writes each metric of e beside its baseline, the main one first.
func describeMetrics(p page, e *arrowfit.Evaluation) {
	task := learner.Classify
	if e.Regression != nil {
		task = learner.Regress
	}
	others := slices.DeleteFunc(model.ListMetrics(task), func(metric model.Metric) bool { return metric == e.Metric })
	values := e.GetValues()
	p.line()
	p.line("  metric", "model", "constant")
	for _, metric := range slices.Insert(others, 0, e.Metric) {
		value, isDefined := values[metric]
		if !isDefined {
			continue
		}
		title := metric.Title()
		if metric == model.F1 && e.Positive == "" {
			title = "mean F1"
		}
		baseline := evaluation.FormatValue(metric, e.Baseline[metric])
		if !evaluation.BeatsBaseline(metric, value, e.Baseline[metric]) {
			baseline += "  (not beaten)"
		}
		p.line("  "+title, evaluation.FormatValue(metric, value), baseline)
	}
}
