// Package parallel spreads coarse work over goroutines, with cancellation, and
// turns their panics into errors.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do(worker, i) for i from 0 to n-1 on up to workers goroutines, and
// stops at the first error. No two calls with the same worker overlap.
func Each(ctx context.Context, workers, n int, do func(worker, i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next, done atomic.Int64
	work := func(worker int) {
		if err := Guarded(func() error {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := do(worker, i); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})(); err != nil {
			fail(err)
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		helpers.Go(func() { work(worker) })
	}
	work(0) // The caller's stack is already grown, and its core awake.
	if helpers.Wait(); int(done.Load()) < n {
		return context.Cause(ctx)
	}
	return nil
}

// Map takes items from next until io.EOF, runs work on up to workers of them at
// once, and passes the results to emit in their order. Calls of next never
// overlap, nor do calls of emit. At most workers items are under way.
func Map[In, Out any](ctx context.Context, workers int, next func() (In, error), work func(worker int, item In) (Out, error), emit func(Out) error) error {
	group, ctx := errgroup.WithContext(ctx)
	// Whoever holds the token may call next. It carries the channel that closes
	// once the previous item has been emitted, or nil after the last item.
	token := make(chan chan struct{}, 1)
	start := make(chan struct{})
	close(start)
	token <- start
	step := func(worker int) error {
		turn, err := receive(ctx, token)
		if err != nil {
			return err
		}
		if turn == nil {
			token <- nil
			return io.EOF
		}
		item, err := next()
		if err != nil {
			token <- nil
			return err
		}
		emitted := make(chan struct{})
		token <- emitted
		out, workErr := work(worker, item)
		// Waiting for the turn first makes the earliest item's error the one reported.
		if _, err := receive(ctx, turn); err != nil {
			return err
		}
		if workErr == nil {
			workErr = emit(out)
		}
		if workErr != nil {
			return failure{workErr}
		}
		close(emitted)
		return nil
	}
	for worker := range max(workers, 1) {
		group.Go(Guarded(func() error {
			for {
				err := step(worker)
				if failed := (failure{}); errors.As(err, &failed) {
					return failed.error
				} else if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
					return nil
				} else if err != nil {
					return err
				}
			}
		}))
	}
	return group.Wait()
}

// failure keeps an io.EOF from work or emit apart from the end of the input.
type failure struct{ error }

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	if ctx.Err() != nil {
		return value, context.Cause(ctx)
	}
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// Guarded returns do with any panic turned into an error.
func Guarded(do func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error: %v", cause)
			}
		}()
		return do()
	}
}

// Count returns a source for Map of the numbers from 0 to n-1.
func Count(n int) func() (int, error) {
	i := -1
	return func() (int, error) {
		if i++; i >= n {
			return 0, io.EOF
		}
		return i, nil
	}
}
