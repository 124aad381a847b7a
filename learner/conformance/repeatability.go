package conformance

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/arrowfit/arrowfit/learner"
)

// compareVariant runs a job on the first learner, and expects the same result from trainVariant.
func (k *kit) compareVariant(description string, trainVariant func(learner.Job, table) (snapshot, error)) (string, error) {
	return "", k.forEachTable(func(t table) error {
		job := k.newShortJob(t)
		expected, err := k.train(k.first, job, t, nil)
		if err != nil {
			return err
		}
		actual, err := trainVariant(job, t)
		if err == nil {
			err = compareSnapshots(expected, actual)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", description, err)
		}
		return nil
	})
}

func (k *kit) checkSameSeed() (string, error) {
	return k.compareVariant("on a second run", func(job learner.Job, t table) (snapshot, error) {
		return k.train(k.second, job, t, nil)
	})
}

func (k *kit) checkThreadIndependence() (string, error) {
	return k.compareVariant("with 3 threads", func(job learner.Job, t table) (snapshot, error) {
		job.Threads = 3
		return k.train(k.second, job, t, nil)
	})
}

// checkMemoryIndependence uses the smallest limit that the learner accepts.
func (k *kit) checkMemoryIndependence() (string, error) {
	return k.compareVariant("with a memory limit", func(job learner.Job, t table) (trained snapshot, err error) {
		for _, limit := range []int64{16 << 10, 4 << 20, 256 << 20} {
			job.Memory = limit
			trained, err = k.train(k.second, job, t, nil)
			if err == nil {
				break
			}
		}
		return trained, err
	})
}

func (k *kit) checkNoSideEffects() (string, error) {
	return k.compareVariant("with Predict and State between the calls", func(job learner.Job, t table) (snapshot, error) {
		return k.train(k.second, job, t, func(run *trainingRun) error {
			_, err := run.takeSnapshot()
			return err
		})
	})
}

func (k *kit) checkSaveAndRestore() (string, error) {
	return "", k.forEachTable(func(t table) error {
		job := k.newShortJob(t)
		trained, err := k.train(k.first, job, t, nil)
		if err != nil {
			return err
		}
		if err := k.checkRestoredScores(newApplyJob(trained), trained); err != nil {
			return err
		}
		job.Mode = learner.Extend
		job.State = trained.getModelState()
		job.PriorRows = job.Rows
		job.Rows /= 10
		if _, err := k.train(k.second, job, t, nil); err != nil {
			return fmt.Errorf("training a saved model further: %w", err)
		}
		return nil
	})
}

// newApplyJob returns a job that only predicts, and so has no rows and no seed.
func newApplyJob(trained snapshot) learner.Job {
	job := trained.run.job
	job.Mode = learner.Apply
	job.State = trained.getModelState()
	job.Seed = 0
	job.Rows = 0
	job.PriorRows = 0
	job.Epochs = 0
	return job
}

// checkRestoredScores starts the second learner on job, which holds the state of trained.
func (k *kit) checkRestoredScores(job learner.Job, trained snapshot) error {
	run, err := k.startRun(k.second, job, trained.run.table)
	if err != nil {
		return fmt.Errorf("restoring the state: %w", err)
	}
	if !hasSameEncoding(run.plan, trained.run.plan) {
		return fmt.Errorf("in mode %s, the plan asks for another input encoding than in training", job.Mode)
	}
	scores, err := run.predict(run.data)
	if err == nil {
		err = compareScores(trained.scores, scores)
	}
	if err != nil {
		return fmt.Errorf("after restoring the state: %w", err)
	}
	return nil
}

func hasSameEncoding(a, b learner.Plan) bool {
	return a.Scaling == b.Scaling && a.ExtendMax == b.ExtendMax && a.KeepPhase == b.KeepPhase && a.Typed == b.Typed && a.Ranks == b.Ranks
}

func (k *kit) checkResume() (string, error) {
	err := k.forEachTable(func(t table) error {
		return k.resumeFromCheckpoints(k.newShortJob(t), t, func(int) bool { return true })
	})
	if err != nil || !k.returnsErrDone {
		return "", err
	}
	// A fixed number of epochs disables early stopping, so the learner's own schedule
	// is run too. It is longer, and gets a checkpoint only at exponential intervals.
	t := k.newSmallTables()[0]
	job := k.newShortJob(t)
	job.Epochs = 0
	nextCheckpoint := 2
	err = k.resumeFromCheckpoints(job, t, func(callCount int) bool {
		if callCount < nextCheckpoint {
			return false
		}
		nextCheckpoint *= 8
		return true
	})
	if err != nil {
		return "", fmt.Errorf("with early stopping: %w", err)
	}
	return "", nil
}

// resumeFromCheckpoints takes checkpoints between the calls of a run, and resumes from
// each. Like the host, it takes none in a measuring pass, or between ErrDone and EndPass.
func (k *kit) resumeFromCheckpoints(job learner.Job, t table, needsCheckpoint func(callCount int) bool) error {
	var checkpoints []snapshot
	callCount := 0
	expected, err := k.train(k.first, job, t, func(run *trainingRun) error {
		if run.position.measuring || run.position.interrupted || run.position == (position{}) {
			return nil
		}
		callCount++
		if !needsCheckpoint(callCount) {
			return nil
		}
		checkpoint, err := run.takeSnapshot()
		checkpoints = append(checkpoints, checkpoint)
		return err
	})
	if err != nil {
		return err
	}
	for _, checkpoint := range checkpoints {
		if err := k.resumeFromCheckpoint(checkpoint, expected); err != nil {
			return fmt.Errorf("resumed after %d epochs and %d rows: %w", checkpoint.position.epoch, checkpoint.position.row, err)
		}
	}
	return nil
}

func (k *kit) resumeFromCheckpoint(checkpoint, expected snapshot) error {
	job := checkpoint.run.job
	job.Mode = learner.Resume
	job.State = checkpoint.state
	run, err := k.startRun(k.second, job, checkpoint.run.table)
	if err != nil {
		return err
	}
	// The survey pass is over, so the learner need not ask for it again.
	run.plan.Survey = expected.run.plan.Survey
	run.plan.SurveyFolds = expected.run.plan.SurveyFolds
	if !reflect.DeepEqual(run.plan, expected.run.plan) {
		return errors.New("the plan is different")
	}
	run.position = checkpoint.position
	run.heldOut = checkpoint.heldOut
	actual, err := run.finish(nil)
	if err != nil {
		return err
	}
	return compareSnapshots(expected, actual)
}
