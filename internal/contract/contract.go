// Package contract holds a learner, and its caller, to the rules of
// learner.Learner. The host puts it round every plugin, and the conformance kit
// round every learner.
package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/learner"
)

// enforcer checks each request and reply of another learner, and fills in the
// defaults of plans. Every error names the learner.
type enforcer struct {
	name  string
	inner learner.Learner
	info  learner.Info

	// job is the current job, without its State.
	job learner.Job
	// validator is nil until a job has started.
	validator *learner.BatchValidator
	// surveying is set while the current pass can be the one that Plan.Survey asked for.
	surveying bool
	// done is set if Train has returned ErrDone in the current pass.
	done bool
	// measureCount counts the consecutive passes that ended by asking for a measuring pass.
	measureCount int
}

// Enforce wraps inner, whose description it checks. Errors call it by name.
func Enforce(name string, inner learner.Learner) (Checked, error) {
	l := &enforcer{name: name, inner: inner, info: inner.Describe()}
	if err := checkInfo(l.info); err != nil {
		return nil, l.wrapReplyError("description", err)
	}
	return l, nil
}

// Checked is a learner that Enforce has wrapped. Embedding it keeps that known.
type Checked interface {
	learner.Learner
	learner.Exporter
	learner.Planar
	enforced()
}

func (*enforcer) enforced() {}

// Ensure is Enforce for a learner that may be Checked already.
func Ensure(l learner.Learner) (Checked, error) {
	if checked, ok := l.(Checked); ok {
		return checked, nil
	}
	return Enforce(CleanText(l.Describe().Name), l)
}

// Describe returns the description that Enforce checked.
func (l *enforcer) Describe() learner.Info { return l.info }

// Start resolves job.Options, fills in the defaults of job, and refuses a task
// that the learner cannot do or a state that is too new for it. The plan's
// Scaling, Epochs and StepRows are always set, and job.Epochs is applied.
func (l *enforcer) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	l.validator = nil
	job, err := l.completeJob(job)
	if err != nil {
		return learner.Plan{}, err
	}
	plan, err := l.inner.Start(ctx, job)
	if err != nil {
		return learner.Plan{}, l.wrapError(err)
	}
	l.job = job
	l.job.State = learner.State{}
	plan, err = l.adoptPlan(plan)
	if err != nil {
		return learner.Plan{}, l.wrapReplyError("plan", err)
	}
	l.surveying = plan.Survey && job.Mode != learner.Apply
	l.done = false
	l.measureCount = 0
	return plan, nil
}

func (l *enforcer) completeJob(job learner.Job) (learner.Job, error) {
	options, err := l.info.Resolve(job.Options)
	if err != nil {
		return job, err
	}
	if err := l.info.CheckTask(job.Task, options); err != nil {
		return job, err
	}
	if job.State.Version > l.info.StateVersion {
		return job, l.wrapError(fmt.Errorf("the saved state has version %d, but %s %s reads only up to version %d: upgrade the learner",
			job.State.Version, l.info.Name, l.info.Version, l.info.StateVersion))
	}
	job.Options = options
	job.Mode = cmp.Or(job.Mode, learner.Fresh)
	job.Threads = max(job.Threads, 1)
	job.Preset = cmp.Or(job.Preset, learner.DefaultPreset)
	job.Split = cmp.Or(job.Split, learner.RandomSplit)
	if err := checkJob(job); err != nil {
		return job, l.wrapError(fmt.Errorf("invalid job: %w", err))
	}
	return job, nil
}

// adoptPlan checks a plan, fills in its defaults, and expects its layout from now on.
func (l *enforcer) adoptPlan(plan learner.Plan) (learner.Plan, error) {
	plan.Scaling = cmp.Or(plan.Scaling, learner.Standard)
	if l.job.Epochs > 0 {
		plan.Epochs = l.job.Epochs
	}
	if err := checkPlan(plan, l.job); err != nil {
		return plan, err
	}
	plan.Epochs = max(plan.Epochs, 1)
	plan.StepRows = max(plan.StepRows, 1)
	plan.Ranks = plan.Ranks && plan.Typed
	plan.Growable = plan.Growable && plan.Typed
	l.validator = learner.NewBatchValidator(l.job, plan)
	return plan, nil
}

// Train returns a finite loss. learner.ErrDone is returned as it is, with its loss.
func (l *enforcer) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	if err := l.validator.CheckTraining(batch); err != nil {
		return 0, l.wrapError(err)
	}
	l.surveying = l.surveying && batch.Measuring
	loss, err := l.inner.Train(ctx, batch)
	done := errors.Is(err, learner.ErrDone)
	if err != nil && !done {
		return 0, l.wrapError(err)
	}
	if !finite(loss) {
		return 0, l.wrapReplyError("loss", fmt.Errorf("it is %v; %s", loss, divergence))
	}
	if done {
		l.done = true
		return loss, learner.ErrDone
	}
	return loss, nil
}

// EndPass returns an outcome that is safe to print. Its Done is set if Train
// returned learner.ErrDone, and its Plan is completed like that of Start.
func (l *enforcer) EndPass(ctx context.Context) (learner.Outcome, error) {
	if l.validator == nil {
		return learner.Outcome{}, l.wrapError(learner.ErrNotStarted)
	}
	outcome, err := l.inner.EndPass(ctx)
	if err != nil {
		return learner.Outcome{}, l.wrapError(err)
	}
	if outcome.Measure {
		l.measureCount++
	} else {
		l.measureCount = 0
	}
	if err := checkOutcome(outcome, l.measureCount); err != nil {
		return learner.Outcome{}, l.wrapReplyError("outcome", err)
	}
	if outcome.HeldOut != nil {
		if err := checkHeldOut(outcome.HeldOut, l.job, l.validator); err != nil {
			return learner.Outcome{}, l.wrapReplyError("set of held-out scores", err)
		}
		if outcome.HeldOut.RowCount() == 0 {
			outcome.HeldOut = nil
		}
	}
	if outcome.Plan != nil {
		outcome.Plan, err = l.revisePlan(*outcome.Plan)
		if err != nil {
			return learner.Outcome{}, l.wrapReplyError("revised plan", err)
		}
	}
	outcome.Done = outcome.Done || l.done
	l.done = false
	l.surveying = false
	return outcome, nil
}

func (l *enforcer) revisePlan(plan learner.Plan) (*learner.Plan, error) {
	if !l.surveying {
		return nil, errors.New("a plan can be revised only at the end of the survey pass")
	}
	plan, err := l.adoptPlan(plan)
	return &plan, err
}

// Predict fills scores with finite numbers. Its length must be exactly
// Job.Outputs for each row.
func (l *enforcer) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	if err := l.validator.CheckInputs(batch); err != nil {
		return l.wrapError(err)
	}
	outputCount := l.job.Outputs()
	if len(scores) != batch.Rows*outputCount {
		return l.wrapError(fmt.Errorf("was given room for %d scores, not %d x %d", len(scores), batch.Rows, outputCount))
	}
	if err := l.inner.Predict(ctx, batch, scores); err != nil {
		return l.wrapError(err)
	}
	if i := firstNotFinite(scores); i >= 0 {
		return l.wrapReplyError("score", fmt.Errorf("output %d of the batch's row %d is %v or was left unset", i%outputCount, i/outputCount, scores[i]))
	}
	return nil
}

// State returns well-formed, finite arrays, with the version set.
func (l *enforcer) State(ctx context.Context) (learner.State, error) {
	if l.validator == nil {
		return learner.State{}, l.wrapError(learner.ErrNotStarted)
	}
	state, err := l.inner.State(ctx)
	if err != nil {
		return learner.State{}, l.wrapError(err)
	}
	if err := checkState(state); err != nil {
		return learner.State{}, l.wrapReplyError("state", err)
	}
	state.Version = l.info.StateVersion
	return state, nil
}

// Export fails with errors.ErrUnsupported if the learner is no learner.Exporter.
func (l *enforcer) Export(ctx context.Context) ([]byte, error) {
	exporter, ok := l.inner.(learner.Exporter)
	if !ok {
		return nil, l.wrapError(errors.ErrUnsupported)
	}
	if l.validator == nil {
		return nil, l.wrapError(learner.ErrNotStarted)
	}
	graph, err := exporter.Export(ctx)
	if err != nil {
		return nil, l.wrapError(err)
	}
	if len(graph) == 0 {
		return nil, l.wrapReplyError("ONNX graph", errors.New("it is empty"))
	}
	return graph, nil
}

// Sums fails with errors.ErrUnsupported if the learner is no learner.Planar.
func (l *enforcer) Sums(ctx context.Context, batch learner.Batch) (learner.Sums, error) {
	planar, ok := l.inner.(learner.Planar)
	if !ok {
		return learner.Sums{}, l.wrapError(errors.ErrUnsupported)
	}
	if err := l.validator.CheckInputs(batch); err != nil {
		return learner.Sums{}, l.wrapError(err)
	}
	sums, err := planar.Sums(ctx, batch)
	if err != nil {
		return learner.Sums{}, l.wrapError(err)
	}
	if err := checkSums(sums, batch.Rows); err != nil {
		return learner.Sums{}, l.wrapReplyError("set of sums", err)
	}
	return sums, nil
}

func (l *enforcer) wrapError(err error) error { return fmt.Errorf("learner %s: %w", l.name, err) }

func (l *enforcer) wrapReplyError(reply string, err error) error {
	return fmt.Errorf("learner %s returned a bad %s: %w", l.name, reply, err)
}
