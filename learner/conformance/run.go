package conformance

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// trainingRun trains one learner on one table as the host does, one call at a time.
type trainingRun struct {
	ctx     context.Context
	learner learner.Learner
	job     learner.Job
	table   table
	plan    learner.Plan
	// data is the table encoded for plan. Its first job.Rows rows are trained on.
	data learner.Batch
	// batchRowCount is rounded up to a multiple of plan.StepRows.
	batchRowCount int
	position      position
	// heldOut is that of the latest outcome that had one.
	heldOut *learner.HeldOut
}

// position is what a checkpoint holds besides the learner's state.
type position struct {
	epoch int
	// row counts the rows that have been sent in the current pass.
	row       int
	measuring bool
	surveying bool
	// interrupted is set once Train has returned learner.ErrDone.
	interrupted bool
	done        bool
}

const (
	// Most checks need only a short run, with several batches in each of several passes.
	shortEpochCount    = 3
	shortBatchRowCount = 100
	// maxEpochCount bounds a run with the learner's own schedule.
	maxEpochCount = 1000

	trainRowCount = 900
	testRowCount  = 300
)

// newShortJob returns a fresh job of a few epochs over all the rows of t.
func (k *kit) newShortJob(t table) learner.Job {
	job := learner.Job{
		Mode:    learner.Fresh,
		Options: k.options,
		Seed:    1,
		Task:    t.task,
		Classes: t.labels,
		Rows:    int64(t.rowCount),
		Epochs:  shortEpochCount,
		Threads: 1,
	}
	job.Columns, job.Inputs = t.describe()
	return job
}

// newDefaultJob returns a fresh job with the learner's own schedule, over the first trainRowCount rows of t.
func (k *kit) newDefaultJob(t table) learner.Job {
	job := k.newShortJob(t)
	job.Rows = trainRowCount
	job.Epochs = 0
	return job
}

func (k *kit) startRun(l learner.Learner, job learner.Job, t table) (*trainingRun, error) {
	plan, err := l.Start(k.ctx, job)
	if err != nil {
		return nil, err
	}
	run := &trainingRun{
		ctx:           k.ctx,
		learner:       l,
		job:           job,
		table:         t,
		batchRowCount: shortBatchRowCount,
		position:      position{measuring: plan.Survey, surveying: plan.Survey},
	}
	run.setPlan(plan)
	return run, nil
}

func (r *trainingRun) setPlan(plan learner.Plan) {
	r.plan = plan
	r.data = r.table.encode(plan)
}

// train runs a whole job. beforeCall, if not nil, runs before every call.
func (k *kit) train(l learner.Learner, job learner.Job, t table, beforeCall func(*trainingRun) error) (snapshot, error) {
	run, err := k.startRun(l, job, t)
	if err != nil {
		return snapshot{}, err
	}
	return run.finish(beforeCall)
}

// trainToCompletion runs a job from newDefaultJob. If the learner's schedule has
// not ended within maxEpochCount epochs, the job is repeated with exactly that many.
func (k *kit) trainToCompletion(l learner.Learner, job learner.Job, t table) (snapshot, error) {
	trained, err := k.train(l, job, t, func(run *trainingRun) error {
		run.batchRowCount = trainRowCount
		return nil
	})
	if err != nil {
		return snapshot{}, err
	}
	k.returnsErrDone = k.returnsErrDone || trained.position.interrupted
	if !trained.position.done && trained.run.plan.Epochs > maxEpochCount {
		job.Epochs = maxEpochCount
		return k.trainToCompletion(l, job, t)
	}
	return trained, nil
}

func (r *trainingRun) getEpochLimit() int { return min(r.plan.Epochs, maxEpochCount) }

func (r *trainingRun) finish(beforeCall func(*trainingRun) error) (snapshot, error) {
	for r.position.measuring || !r.position.done && r.position.epoch < r.getEpochLimit() {
		if r.ctx.Err() != nil {
			return snapshot{}, context.Cause(r.ctx)
		}
		if beforeCall != nil {
			if err := beforeCall(r); err != nil {
				return snapshot{}, err
			}
		}
		if err := r.makeNextCall(); err != nil {
			return snapshot{}, err
		}
	}
	return r.takeSnapshot()
}

// makeNextCall sends the next batch, or ends the pass.
func (r *trainingRun) makeNextCall() error {
	epochCount := 1
	if r.plan.OnePass && !r.position.measuring {
		epochCount = r.getEpochLimit()
	}
	rows := r.selectNextRows(epochCount)
	if len(rows) == 0 || r.position.interrupted && !r.position.done {
		return r.endPass(epochCount)
	}
	r.position.row += len(rows)
	return r.sendRows(rows)
}

func (r *trainingRun) sendRows(rows []int) error {
	batch := gatherRows(r.data, rows)
	batch.Measuring = r.position.measuring
	if !r.plan.Folds {
		batch.Folds = nil
	}
	_, err := r.learner.Train(r.ctx, batch)
	if errors.Is(err, learner.ErrDone) {
		r.position.interrupted = true
		return nil
	}
	return err
}

func (r *trainingRun) endPass(epochCount int) error {
	outcome, err := r.learner.EndPass(r.ctx)
	if err != nil {
		return err
	}
	if !r.position.measuring {
		r.position.epoch += epochCount
	}
	r.position.row = 0
	r.position.surveying = false
	r.position.measuring = outcome.Measure
	r.position.done = r.position.done || outcome.Done
	if outcome.Plan != nil {
		r.setPlan(*outcome.Plan)
	}
	if outcome.HeldOut != nil {
		r.heldOut = outcome.HeldOut.Clone()
	}
	return nil
}

// selectNextRows returns the row indices of the next batch in a pass of epochCount
// epochs, or none at its end. Each epoch has its own order.
func (r *trainingRun) selectNextRows(epochCount int) []int {
	order := r.shuffleEpoch(r.position.epoch)
	epochSize := len(order)
	stepCount := (r.batchRowCount + r.plan.StepRows - 1) / r.plan.StepRows
	end := min(r.position.row+stepCount*r.plan.StepRows, epochCount*epochSize)
	var rows []int
	for next := r.position.row; next < end; next = r.position.row + len(rows) {
		order = r.shuffleEpoch(r.position.epoch + next/epochSize)[next%epochSize:]
		rows = append(rows, order[:min(len(order), end-next)]...)
	}
	return rows
}

func (r *trainingRun) shuffleEpoch(epoch int) []int {
	order := rand.New(rand.NewPCG(0, uint64(epoch))).Perm(int(r.job.Rows))
	if r.position.surveying && r.plan.SurveyFolds > 0 {
		return slices.DeleteFunc(order, func(row int) bool { return int(r.data.Folds[row]) >= r.plan.SurveyFolds })
	}
	return order
}

func (r *trainingRun) predict(batch learner.Batch) ([]float32, error) {
	scores := make([]float32, batch.Rows*r.job.Outputs())
	return scores, r.learner.Predict(r.ctx, cloneBatch(batch.StripLabels()), scores)
}
