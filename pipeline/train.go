package pipeline

import (
	"context"
	"errors"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/api"
)

// BatchSource yields the rows of a table as a learner's batches.
type BatchSource interface {
	// RowCount is the number of rows in one epoch.
	RowCount() int64
	// Send passes the batches of pass to consume, and stops at its first error.
	Send(ctx context.Context, pass Pass, consume func(api.Batch) error) error
}

// Pass says which rows a BatchSource sends, and in which batches.
type Pass struct {
	// Epoch is the first shuffle to use. Further ones follow it end to end.
	Epoch int
	// From and To are where to start and stop, in rows from that epoch's start.
	From, To int64
	// Sequential sends the rows of one epoch in their stored order.
	Sequential bool
	// FoldLimit, if positive, sends one epoch of only the rows whose fold is below it.
	FoldLimit int
	// StepRows makes every batch but the last a multiple of this size.
	StepRows int
	// MaxRows, if positive, limits the size of the batches.
	MaxRows int64
	// GetBatchEnd, if set, returns the furthest end of the batch that starts at position.
	GetBatchEnd func(position int64) int64
}

// Trainer is the train stage: it runs a started learner through the passes of its plan.
type Trainer struct {
	Learner learner.Learner
	Plan    api.Plan
	Source  BatchSource
	// Check, if set, is called at the end, and whenever TrainedRows reaches what
	// GetNextCheck returned after the last check. Returning ErrStop ends training.
	Check        func(trainedRows int64) error
	GetNextCheck func(trainedRows int64) int64
	// OnResumePoint, if set, is called wherever Run could later resume.
	OnResumePoint func() error

	// TrainedRows counts the rows trained on so far, over all epochs. Run starts there.
	TrainedRows int64
	// Loss is the learner's loss on the last batch.
	Loss float64

	lastCheck      int64
	needsMeasuring bool // the survey asked for another measuring pass
}

// ErrStop is what Trainer.Check returns to end training early.
var ErrStop = errors.New("training stopped early")

// A run has at least minBatchCount batches, so that it reports its progress and
// its loss, unless those would be shorter than minBatchRows.
const (
	minBatchCount = 16
	minBatchRows  = 2048
)

// longPassRows is the number of rows that amortises the calls of a pass.
const longPassRows = 1 << 16

// PlannedRows is the number of rows that the plan trains on, over all epochs.
func (t *Trainer) PlannedRows() int64 { return int64(t.Plan.Epochs) * t.Source.RowCount() }

// Survey runs the pass that Plan.Survey asks for, if any. It precedes Run, except
// when resuming. It returns the plan with which the learner replaces its own, or nil.
func (t *Trainer) Survey(ctx context.Context) (*api.Plan, error) {
	if !t.Plan.Survey {
		return nil, nil
	}
	outcome, err := t.runMeasuringPass(ctx, t.Plan.SurveyFolds)
	if err != nil {
		return nil, err
	}
	t.needsMeasuring = outcome.Measure
	return outcome.Plan, nil
}

// Run trains, and returns the learner's last outcome.
func (t *Trainer) Run(ctx context.Context) (api.Outcome, error) {
	t.lastCheck = t.TrainedRows
	if _, err := t.runMeasuringPasses(ctx, api.Outcome{Measure: t.needsMeasuring}); err != nil {
		return api.Outcome{}, err
	}
	var outcome api.Outcome
	for isFinished := false; !isFinished; {
		next, err := t.runPass(ctx)
		if err == nil {
			outcome = next
			isFinished = outcome.Done || t.TrainedRows == t.PlannedRows()
			err = t.runCallbacks(isFinished)
		}
		if errors.Is(err, ErrStop) {
			break
		}
		if err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

// runPass finishes the current pass.
func (t *Trainer) runPass(ctx context.Context) (api.Outcome, error) {
	rowCount := t.Source.RowCount()
	pass := Pass{From: t.TrainedRows, To: t.PlannedRows(), StepRows: t.Plan.StepRows, MaxRows: max(minBatchRows, t.PlannedRows()/minBatchCount)}
	if !t.Plan.OnePass {
		pass.Epoch = int(t.TrainedRows / rowCount)
		pass.From = t.TrainedRows % rowCount
		pass.To = t.getPassEpochs() * rowCount
	}
	precedingRows := t.TrainedRows - pass.From
	pass.GetBatchEnd = t.newBatchLimiter(precedingRows)
	err := t.Source.Send(ctx, pass, func(batch api.Batch) error {
		loss, err := t.Learner.Train(ctx, batch)
		if err != nil && !errors.Is(err, api.ErrDone) {
			return err
		}
		t.Loss = loss
		t.TrainedRows += int64(batch.Rows)
		if err != nil || t.TrainedRows == precedingRows+pass.To {
			return err
		}
		return t.runCallbacks(false)
	})
	isDone := errors.Is(err, api.ErrDone)
	if err != nil && !isDone {
		return api.Outcome{}, err
	}
	outcome, err := t.Learner.EndPass(ctx)
	if err != nil {
		return api.Outcome{}, err
	}
	outcome.Done = outcome.Done || isDone
	if outcome.Done && outcome.DoneAfter > 0 {
		t.TrainedRows = min(t.TrainedRows, int64(min(outcome.DoneAfter, t.Plan.Epochs))*rowCount)
	}
	return t.runMeasuringPasses(ctx, outcome)
}

// newBatchLimiter returns Pass.GetBatchEnd for a pass that follows precedingRows.
// Batches end at checks. Those of a typed plan also start short and grow with the
// rows trained on, so that training starts at once, and a learner that stops early
// leaves few prepared rows unused.
func (t *Trainer) newBatchLimiter(precedingRows int64) func(int64) int64 {
	stepRows := int64(max(t.Plan.StepRows, 1))
	lastCheck := t.lastCheck // batches are prepared ahead of training, so this is a count of its own
	return func(position int64) int64 {
		trainedRows := precedingRows + position
		end := t.PlannedRows()
		if t.Check != nil {
			if trainedRows >= t.GetNextCheck(lastCheck) {
				lastCheck = trainedRows
			}
			end = min(end, t.GetNextCheck(lastCheck))
		}
		if t.Plan.Typed {
			end = min(end, trainedRows+max(minBatchRows, trainedRows/4))
		}
		return (end - precedingRows + stepRows - 1) / stepRows * stepRows
	}
}

// getPassEpochs returns the number of epochs in the current pass. They end by the
// next check, and are no more than have preceded them, so that few are sent unused.
func (t *Trainer) getPassEpochs() int64 {
	if !t.Plan.CountsEpochs {
		return 1
	}
	rowCount := t.Source.RowCount()
	end := t.PlannedRows()
	if t.Check != nil {
		end = min(end, t.GetNextCheck(t.lastCheck))
	}
	epoch := t.TrainedRows / rowCount
	return max(1, min(end/rowCount-epoch, epoch, longPassRows/rowCount))
}

func (t *Trainer) runCallbacks(isFinished bool) error {
	if t.Check != nil && (isFinished || t.TrainedRows >= t.GetNextCheck(t.lastCheck)) {
		t.lastCheck = t.TrainedRows
		if err := t.Check(t.TrainedRows); err != nil {
			return err
		}
	}
	if t.OnResumePoint == nil || isFinished {
		return nil
	}
	return t.OnResumePoint()
}

// runMeasuringPasses runs the passes that outcome asks for. The host limits their number.
func (t *Trainer) runMeasuringPasses(ctx context.Context, outcome api.Outcome) (api.Outcome, error) {
	for outcome.Measure {
		next, err := t.runMeasuringPass(ctx, 0)
		if err != nil {
			return outcome, err
		}
		next.Done = next.Done || outcome.Done
		outcome = next
	}
	return outcome, nil
}

func (t *Trainer) runMeasuringPass(ctx context.Context, foldLimit int) (api.Outcome, error) {
	pass := Pass{To: t.Source.RowCount(), StepRows: t.Plan.StepRows, FoldLimit: foldLimit}
	err := t.Source.Send(ctx, pass, func(batch api.Batch) error {
		batch.Measuring = true
		_, err := t.Learner.Train(ctx, batch)
		return err
	})
	if err != nil && !errors.Is(err, api.ErrDone) {
		return api.Outcome{}, err
	}
	return t.Learner.EndPass(ctx)
}
