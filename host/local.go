package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/contract"
	"github.com/arrowfit/arrowfit/internal/wire"
	"github.com/arrowfit/arrowfit/learner"
)

// local runs a learner in this process with the semantics of remote: jobs and
// replies are copied, and a crash is an error. Its replies are not yet checked.
type local struct {
	logger zerolog.Logger
	info   learner.Info

	// mutex is held during a call.
	mutex sync.Mutex
	inner learner.Learner
	// fatalErr is the error of every call after a panic or close.
	fatalErr error
}

func startLocal(ctx context.Context, name string, newLearner func() learner.Learner, logger zerolog.Logger) (*local, error) {
	l := &local{logger: logger}
	err := l.call(ctx, func(context.Context) error {
		l.inner = newLearner()
		l.info = l.inner.Describe()
		if l.info.Name != name {
			return fmt.Errorf("its Info.Name is %q: register it under that name, which its models record", l.info.Name)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *local) call(ctx context.Context, method func(context.Context) error) (err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if l.fatalErr != nil {
		return l.fatalErr
	}
	defer l.recoverPanic(&err)
	return method(l.logger.WithContext(ctx))
}

// recoverPanic must be deferred. The learner's state is undefined after a panic, so it gets no more calls.
func (l *local) recoverPanic(err *error) {
	value := recover()
	if value == nil {
		return
	}
	l.logger.Debug().Bytes("stack", debug.Stack()).Msg("learner panicked")
	l.fatalErr = diedError{fmt.Errorf("it died (panic: %s)", contract.CleanText(fmt.Sprint(value)))}
	*err = l.fatalErr
}

func (l *local) close() (err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	closer, isCloser := l.inner.(io.Closer)
	l.inner = nil
	l.fatalErr = errClosed
	if !isCloser {
		return nil
	}
	defer l.recoverPanic(&err)
	return closer.Close()
}

func (l *local) Describe() learner.Info { return l.info }

func (l *local) Start(ctx context.Context, job learner.Job) (plan learner.Plan, err error) {
	// The round trip copies the job's slices, and makes its text valid UTF-8, as for a plugin.
	job = wire.DecodeJob(wire.EncodeJob(job))
	job.State = job.State.Clone()
	err = l.call(ctx, func(ctx context.Context) (err error) {
		plan, err = l.inner.Start(ctx, job)
		return err
	})
	return clonePlan(plan), err
}

func clonePlan(plan learner.Plan) learner.Plan {
	plan.Settings = maps.Clone(plan.Settings)
	return plan
}

func (l *local) Train(ctx context.Context, batch learner.Batch) (loss float64, err error) {
	err = l.call(ctx, func(ctx context.Context) (err error) {
		loss, err = l.inner.Train(ctx, batch)
		return err
	})
	return loss, err
}

func (l *local) EndPass(ctx context.Context) (outcome learner.Outcome, err error) {
	err = l.call(ctx, func(ctx context.Context) (err error) {
		outcome, err = l.inner.EndPass(ctx)
		return err
	})
	outcome.Figures = maps.Clone(outcome.Figures)
	if outcome.Plan != nil {
		outcome.Plan = new(clonePlan(*outcome.Plan))
	}
	if outcome.HeldOut != nil {
		outcome.HeldOut = outcome.HeldOut.Clone()
	}
	return outcome, err
}

func (l *local) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	wire.Blank(scores)
	return l.call(ctx, func(ctx context.Context) error { return l.inner.Predict(ctx, batch, scores) })
}

func (l *local) State(ctx context.Context) (state learner.State, err error) {
	err = l.call(ctx, func(ctx context.Context) error {
		live, err := l.inner.State(ctx)
		state = live.Clone()
		return err
	})
	return state, err
}

func (l *local) Export(ctx context.Context) (graph []byte, err error) {
	err = l.call(ctx, func(ctx context.Context) (err error) {
		exporter, ok := l.inner.(learner.Exporter)
		if !ok {
			return errors.ErrUnsupported
		}
		graph, err = exporter.Export(ctx)
		return err
	})
	return slices.Clone(graph), err
}

func (l *local) Sums(ctx context.Context, batch learner.Batch) (sums learner.Sums, err error) {
	err = l.call(ctx, func(ctx context.Context) (err error) {
		planar, ok := l.inner.(learner.Planar)
		if !ok {
			return errors.ErrUnsupported
		}
		sums, err = planar.Sums(ctx, batch)
		return err
	})
	sums.Values = slices.Clone(sums.Values)
	return sums, err
}
