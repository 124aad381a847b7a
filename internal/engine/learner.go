package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// DefaultLearner is the learner of a call that names none.
const DefaultLearner = "snp"

// Learner is a running learner whose replies are checked, as contract.Enforce
// does. A *host.Plugin is one. Export and Sums fail with errors.ErrUnsupported if
// the learner lacks them.
type Learner interface {
	learner.Learner
	learner.Exporter
	learner.Planar
	// Buffer returns memory in which batches reach the learner without a copy. It is
	// valid until ResetBuffers or Close.
	Buffer(size int) []byte
	ResetBuffers()
	Close() error
}

// ResolveOptions checks the options of a learner, and fills in the defaults.
func ResolveOptions(l Learner, options map[string]string) (learner.Values, error) {
	values, err := l.Describe().Resolve(options)
	if err != nil {
		return nil, option.Error{Field: option.Options, Cause: err}
	}
	return values, nil
}

// LaunchForModel starts the learner of m, or override if that is not empty. A
// model file can name only an installed learner, never a path.
func (e Environment) LaunchForModel(ctx context.Context, m *model.Model, override string) (Learner, error) {
	name := override
	if name == "" {
		name = m.Learner.Name
		if err := host.CheckName(name); err != nil {
			return nil, err
		}
	}
	l, err := e.Launch(ctx, name)
	if err != nil {
		return nil, err
	}
	if actual := l.Describe().Name; actual != m.Learner.Name {
		l.Close()
		return nil, fmt.Errorf("the model was trained by the learner %s, but %s is %s", m.Learner.Name, name, actual)
	}
	return l, nil
}

// DescribeInputs returns job with what a learner must know of recipe.
func DescribeInputs(job learner.Job, recipe model.Recipe) learner.Job {
	job.Task = recipe.Target.Task
	job.Classes = recipe.Target.Classes
	job.Inputs = recipe.DenseInputs()
	job.Columns = recipe.TypedColumns()
	return job
}

// CheckPlan returns an error if plan asks for other inputs than recipe makes.
func CheckPlan(recipe model.Recipe, plan learner.Plan) error {
	if model.GetInputFormat(plan) != recipe.InputFormat {
		return errors.New("the learner now asks for another input format than the model was trained with: use the same options and version of it")
	}
	return nil
}

// StartPrediction starts l with the state of m, for predicting.
func StartPrediction(ctx context.Context, l Learner, m *model.Model, threadCount int) error {
	job := learner.Job{Mode: learner.Apply, Options: m.Learner.Options, Seed: m.Training.Seed, Rows: m.Training.Rows, Threads: threadCount, State: m.State}
	job.Preset = m.Training.Preset
	plan, err := l.Start(ctx, DescribeInputs(job, m.Recipe))
	if err != nil {
		return err
	}
	return CheckPlan(m.Recipe, plan)
}
