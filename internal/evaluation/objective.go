package evaluation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Objective holds the options Metric and Positive, which arrowfit.TrainOptions documents.
type Objective struct {
	Metric   model.Metric
	Positive string
}

// getMetric returns o.Metric in its canonical spelling.
func (o Objective) getMetric() model.Metric {
	return model.Metric(strings.ReplaceAll(strings.ToLower(string(o.Metric)), "-", "_"))
}

// NeedsClasses reports whether o applies only to classification.
func (o Objective) NeedsClasses() bool {
	return o.Positive != "" || slices.Contains(model.ListMetrics(api.Classify), o.getMetric())
}

func formatMetrics(task api.Task) string {
	var names []string
	for _, metric := range model.ListMetrics(task) {
		names = append(names, string(metric))
	}
	return strings.Join(names, ", ")
}

// CheckMetricName returns an error if o names no known metric.
func (o Objective) CheckMetricName() error {
	if o.Metric == "" || slices.Contains(slices.Concat(model.ListMetrics(api.Classify), model.ListMetrics(api.Regress)), o.getMetric()) {
		return nil
	}
	return option.Errorf("%s %q: it must be one of %s for classification, or of %s for regression",
		option.Metric, o.Metric, formatMetrics(api.Classify), formatMetrics(api.Regress))
}

// CheckTask returns an error if o does not apply to the task of the named target.
func (o Objective) CheckTask(task api.Task, targetName string) error {
	switch {
	case task == api.Regress && o.Positive != "":
		return option.Errorf("%s %q names a class, but the target %q holds amounts", option.Positive, o.Positive, targetName)
	case task == api.Regress && o.NeedsClasses():
		return option.Errorf("%s %s is for classification, but the target %q holds amounts: use one of %s", option.Metric, o.Metric, targetName, formatMetrics(task))
	case task == api.Classify && slices.Contains(model.ListMetrics(api.Regress), o.getMetric()):
		return option.Errorf("%s %s is for regression, but the target %q holds classes: use one of %s, or give %s %s if it holds amounts",
			option.Metric, o.Metric, targetName, formatMetrics(task), option.Task, api.Regress)
	}
	return nil
}

// ApplyToTarget returns target with the metric and the positive class that o sets, if any.
// A saved threshold is converted, so that it predicts the same classes.
func (o Objective) ApplyToTarget(target model.Target) (model.Target, error) {
	if err := o.CheckMetricName(); err != nil {
		return target, err
	}
	if err := o.CheckTask(target.Task, target.Name); err != nil {
		return target, err
	}
	decision := &target.Decision
	if o.Metric != "" {
		decision.Metric = o.getMetric()
	}
	if o.Positive != "" {
		index := findClass(target.Classes, o.Positive)
		if index < 0 {
			return target, option.Errorf("%s %q is not a class of the target %q: its classes are %s",
				option.Positive, o.Positive, target.Name, records.QuoteList(target.Classes))
		}
		if decision.Threshold > 0 && index != *decision.Positive {
			decision.Threshold = 1 - decision.Threshold
		}
		decision.Positive = &index
	}
	if decision.Metric.NeedsRanking() && decision.Positive == nil && len(target.Classes) > 2 {
		return target, option.Errorf("%s %s ranks one class against the rest, and the target %q has %d: name one with %s",
			option.Metric, decision.Metric, target.Name, len(target.Classes), option.Positive)
	}
	return target, nil
}

// findClass returns the index of the class that name is, or else of the only one
// that it spells differently, as "Yes" does "yes" and "1.0" does "1". Otherwise it returns -1.
func findClass(classes model.Labels, name string) int {
	if index := slices.Index(classes, name); index >= 0 {
		return index
	}
	normalize := func(label string) string {
		label = strings.ToLower(strings.TrimSpace(label))
		if label == "true" || label == "false" {
			return map[string]string{"true": "1", "false": "0"}[label]
		}
		if number, err := strconv.ParseFloat(label, 64); err == nil {
			return strconv.FormatFloat(number, 'g', -1, 64)
		}
		return label
	}
	isMatch := func(class string) bool { return normalize(class) == normalize(name) }
	index := slices.IndexFunc(classes, isMatch)
	if index >= 0 && slices.ContainsFunc(classes[index+1:], isMatch) {
		return -1
	}
	return index
}
