package inference

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/learner/api"
)

// The least time between two starts of an instance doubles from minRestartInterval to
// maxRestartInterval. It resets when a learner has run for stableUptime.
const (
	minRestartInterval = 20 * time.Millisecond
	maxRestartInterval = time.Second
	stableUptime       = 10 * time.Second
)

// LearnerError is a failure of the learner, as opposed to invalid rows.
type LearnerError struct {
	Cause error
	// IsUnavailable is set if the learner has died or cannot be started. A later call tries again.
	IsUnavailable bool
}

func (e *LearnerError) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e *LearnerError) Unwrap() error { return e.Cause }

// instance is a learner that starts on demand, and again after it dies. It serves one goroutine at a time.
type instance struct {
	start func(context.Context) (engine.Learner, error)
	// onDeath is told why the learner died.
	onDeath func(error)

	learner engine.Learner // nil unless it is running
	// startErr is the result of the attempt at startTime. The next one waits for restartInterval.
	startErr        error
	startTime       time.Time
	restartInterval time.Duration

	// merged and scores hold the rows of queued calls.
	merged api.Batch
	scores []float32
}

// predict calls the learner once. Cancelling ctx kills a plugin.
func (in *instance) predict(ctx context.Context, batch api.Batch, scores []float32) error {
	if in.learner == nil {
		if err := in.restart(ctx); err != nil {
			return &LearnerError{Cause: fmt.Errorf("the learner cannot be restarted: %w", err), IsUnavailable: true}
		}
	}
	err := in.learner.Predict(ctx, batch, scores)
	if err == nil {
		return nil
	}
	hasDied := errors.Is(err, host.ErrDied)
	if hasDied {
		in.onDeath(err)
		_ = in.close() // its death is the error to report
	}
	return &LearnerError{Cause: err, IsUnavailable: hasDied}
}

// restart waits for the restart interval, unless the last start failed: then it repeats that error at once.
func (in *instance) restart(ctx context.Context) error {
	elapsed := time.Since(in.startTime)
	if elapsed < in.restartInterval {
		if in.startErr != nil {
			return in.startErr
		}
		select {
		case <-time.After(in.restartInterval - elapsed):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if elapsed >= stableUptime && in.startErr == nil {
		in.restartInterval = 0
	}
	in.restartInterval = min(max(2*in.restartInterval, minRestartInterval), maxRestartInterval)
	in.learner, in.startErr = in.start(ctx)
	in.startTime = time.Now()
	return in.startErr
}

func (in *instance) close() error {
	if in.learner == nil {
		return nil
	}
	err := in.learner.Close()
	in.learner = nil
	return err
}
