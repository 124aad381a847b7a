package training_test

import (
	"context"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

// recorder is an in-process learner that keeps what the host sends it.
type recorder struct {
	// plan is returned by Start, and revisedPlan, if set, after the survey.
	plan        learner.Plan
	revisedPlan *learner.Plan
	// rowLimit, if positive, is the number of rows after which Train returns ErrDone.
	rowLimit int

	job                          learner.Job
	surveyed, trained, predicted learner.Batch
	batchSizes                   []int
	isSurveying                  bool
}

var typedPlan = learner.Plan{Typed: true, Ranks: true, Growable: true, Folds: true}

func (r *recorder) Describe() learner.Info {
	return learner.Info{Name: "recorder", Version: "1", Summary: "Records its rows.", Tasks: []learner.Task{learner.Classify, learner.Regress}}
}

func (r *recorder) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	r.job = job
	if job.Mode != learner.Fresh && r.revisedPlan != nil {
		return *r.revisedPlan, nil
	}
	return r.plan, nil
}

func (r *recorder) Train(_ context.Context, batch learner.Batch) (float64, error) {
	r.isSurveying = batch.Measuring
	if batch.Measuring {
		r.surveyed.Append(batch)
		return 0, nil
	}
	r.trained.Append(batch)
	r.batchSizes = append(r.batchSizes, batch.Rows)
	if r.rowLimit > 0 && r.trained.Rows >= r.rowLimit {
		return 0, learner.ErrDone
	}
	return 0, nil
}

func (r *recorder) EndPass(context.Context) (learner.Outcome, error) {
	if r.isSurveying {
		return learner.Outcome{Plan: r.revisedPlan}, nil
	}
	// Without held-out scores, the host would start an auxiliary fit, and its rows would be recorded too.
	heldOut := &learner.HeldOut{Scores: make([]float32, r.job.Outputs()), Classes: []int32{0}}
	if r.job.Task == learner.Regress {
		heldOut = &learner.HeldOut{Scores: []float32{0}, Targets: []float32{0}}
	}
	return learner.Outcome{HeldOut: heldOut}, nil
}

func (r *recorder) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	r.predicted.Append(batch)
	clear(scores)
	return nil
}

func (r *recorder) State(context.Context) (learner.State, error) {
	return learner.State{Arrays: []learner.Array{{Name: "w", Role: learner.Weights, Float32: []float32{0}}}}, nil
}

func (r *recorder) register(t *testing.T) {
	t.Helper()
	if err := host.Register("recorder", func() learner.Learner { return r }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.Unregister("recorder") })
}

func (r *recorder) tryTraining(t *testing.T, data arrowfit.Data, options arrowfit.TrainOptions) (*arrowfit.Trained, error) {
	r.register(t)
	options.Learner = "recorder"
	options.Target = "label"
	return arrowfit.Train(t.Context(), data, options)
}

func (r *recorder) trainModel(t *testing.T, data arrowfit.Data, options arrowfit.TrainOptions) *arrowfit.Model {
	t.Helper()
	trained, err := r.tryTraining(t, data, options)
	if err != nil {
		t.Fatal(err)
	}
	return trained.Model
}

// recordPrediction returns the inputs that the learner of m gets for data, in order.
func (r *recorder) recordPrediction(t *testing.T, m *arrowfit.Model, data arrowfit.Data) learner.Batch {
	t.Helper()
	r.register(t)
	r.predicted = learner.Batch{}
	rows, err := arrowfit.Predict(t.Context(), m, data, arrowfit.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Columns(t, rows)
	return r.predicted
}

// getColumn returns the description of one input of the last job.
func (r *recorder) getColumn(t *testing.T, name, part string) learner.Column {
	t.Helper()
	for _, column := range r.job.Columns {
		if column.Name == name && column.Part == part {
			return column
		}
	}
	t.Fatalf("the job has no column %q with part %q: %+v", name, part, r.job.Columns)
	return learner.Column{}
}

// readWhole returns the rows of table as one batch, which keeps predictions in order.
func readWhole(table testkit.Table) arrowfit.Data { return arrowfit.Records(table.Reader(1 << 30)) }
