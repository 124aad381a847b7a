// Package forms combines a learner's network and neuron, selected by the option "form".
package forms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
)

// The values of the option "form".
const (
	Network = "network"
	Neuron  = "neuron"
)

// Join returns a learner that dispatches each job to the form that it names. The
// network is the default. The result is a [learner.Exporter] and a
// [learner.Planar]; both give [errors.ErrUnsupported] if the form in use is not.
func Join(name, summary string, network, neuron learner.Learner) learner.Learner {
	return &dispatcher{name: name, summary: summary, forms: map[string]learner.Learner{Network: network, Neuron: neuron}}
}

type dispatcher struct {
	name, summary string
	forms         map[string]learner.Learner
	// active is the form of the current job, or nil if none has started.
	active learner.Learner
}

func (d *dispatcher) Describe() learner.Info {
	info := learner.Info{
		Name:      d.name,
		Version:   version.Number,
		Summary:   d.summary,
		FormTasks: map[string][]learner.Task{},
		Options: []learner.Option{
			learner.Choice(learner.FormOption,
				"A layer of units trained by gradient descent, or the paper's single neuron with its online rule.", Network, Neuron),
		},
	}
	for _, form := range []string{Network, Neuron} {
		formInfo := d.forms[form].Describe()
		// The forms share one sequence of state versions.
		info.StateVersion = max(info.StateVersion, formInfo.StateVersion)
		info.FormTasks[form] = formInfo.Tasks
		for _, task := range formInfo.Tasks {
			if !slices.Contains(info.Tasks, task) {
				info.Tasks = append(info.Tasks, task)
			}
		}
		for _, option := range formInfo.Options {
			option.Form = form
			info.Options = append(info.Options, option)
		}
	}
	return info
}

func (d *dispatcher) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	d.active = nil
	name := job.Options[learner.FormOption]
	form, known := d.forms[name]
	if !known {
		return learner.Plan{}, fmt.Errorf("option %s=%s: it must be %s or %s", learner.FormOption, name, Network, Neuron)
	}
	plan, err := form.Start(ctx, job)
	if err == nil {
		d.active = form
	}
	return plan, err
}

func (d *dispatcher) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	if d.active == nil {
		return 0, learner.ErrNotStarted
	}
	return d.active.Train(ctx, batch)
}

func (d *dispatcher) EndPass(ctx context.Context) (learner.Outcome, error) {
	if d.active == nil {
		return learner.Outcome{}, learner.ErrNotStarted
	}
	return d.active.EndPass(ctx)
}

func (d *dispatcher) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	if d.active == nil {
		return learner.ErrNotStarted
	}
	return d.active.Predict(ctx, batch, scores)
}

func (d *dispatcher) State(ctx context.Context) (learner.State, error) {
	if d.active == nil {
		return learner.State{}, learner.ErrNotStarted
	}
	return d.active.State(ctx)
}

func (d *dispatcher) Export(ctx context.Context) ([]byte, error) {
	exporter, ok := d.active.(learner.Exporter)
	if !ok {
		return nil, fmt.Errorf("this form of %s has no ONNX export: %w", d.name, errors.ErrUnsupported)
	}
	return exporter.Export(ctx)
}

func (d *dispatcher) Sums(ctx context.Context, batch learner.Batch) (learner.Sums, error) {
	planar, ok := d.active.(learner.Planar)
	if !ok {
		return learner.Sums{}, fmt.Errorf("this form of %s does not decide by sectors: %w", d.name, errors.ErrUnsupported)
	}
	return planar.Sums(ctx, batch)
}
