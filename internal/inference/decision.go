package inference

import (
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Prepare checks o against m, and returns the model to open.
func (o Options) Prepare(m *model.Model) (*model.Model, error) {
	if err := o.checkMonitoring(m); err != nil {
		return nil, err
	}
	if err := pipeline.CheckInterval(&m.Recipe.Target, o.Interval); err != nil {
		return nil, err
	}
	return OverrideThreshold(m, o.Threshold)
}

// OverrideThreshold returns a copy of m that predicts its positive class from the
// given probability on, or m itself if threshold is 0. If m names no positive
// class, that is the second.
func OverrideThreshold(m *model.Model, threshold float64) (*model.Model, error) {
	target := m.Recipe.Target
	switch {
	case threshold == 0:
		return m, nil
	case !(threshold > 0 && threshold <= 1):
		return nil, option.Errorf("%s %g: it must be a probability above 0, such as 0.3", option.Threshold, threshold)
	case target.Task == api.Regress:
		return nil, option.Errorf("%s needs a classifier, but the model predicts amounts of %q", option.Threshold, target.Name)
	case len(target.Classes) != 2:
		return nil, option.Errorf("%s needs a model of two classes, but the target %q has %d", option.Threshold, target.Name, len(target.Classes))
	}
	result := *m
	decision := &result.Recipe.Target.Decision
	decision.Threshold = threshold
	if decision.Positive == nil {
		decision.Positive = new(1)
	}
	return &result, nil
}
