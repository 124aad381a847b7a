// Package recordstream adapts a function that pushes record batches to the
// array.RecordReader interface, which pulls them.
package recordstream

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Producer passes records to emit in order, and returns when it has no more or when
// ctx is done. emit takes ownership of its record, even if it returns an error.
type Producer func(ctx context.Context, emit func(arrow.Record) error) error

// New runs produce in a goroutine and returns a reader of its records. Up to
// queueLength records wait for the consumer. An error or panic of produce is
// reported by Err after the records that preceded it.
//
// The last Release cancels the producer and waits for it to return, so the caller
// can close the producer's resources afterwards.
func New(ctx context.Context, schema *arrow.Schema, queueLength int, produce Producer) array.RecordReader {
	ctx, cancel := context.WithCancel(ctx)
	r := &reader{schema: schema, cancel: cancel, queue: make(chan arrow.Record, queueLength)}
	r.referenceCount.Store(1)
	emit := func(record arrow.Record) error {
		select {
		case r.queue <- record:
			return nil
		case <-ctx.Done():
			record.Release()
			return context.Cause(ctx)
		}
	}
	go func() {
		defer close(r.queue)
		r.producerErr = parallel.Guarded(func() error { return produce(ctx, emit) })()
		if r.producerErr != nil && ctx.Err() != nil {
			r.producerErr = context.Cause(ctx)
		}
	}()
	return r
}

type reader struct {
	schema         *arrow.Schema
	cancel         context.CancelFunc
	queue          chan arrow.Record
	producerErr    error // written before queue is closed
	referenceCount atomic.Int64
	current        arrow.Record
	err            error
}

func (r *reader) Schema() *arrow.Schema { return r.schema }
func (r *reader) Record() arrow.Record  { return r.current }
func (r *reader) Err() error            { return r.err }
func (r *reader) Retain()               { r.referenceCount.Add(1) }

func (r *reader) Next() bool {
	r.releaseCurrent()
	record, ok := <-r.queue
	if !ok {
		r.err = r.producerErr
	}
	r.current = record
	return ok
}

func (r *reader) Release() {
	if r.referenceCount.Add(-1) != 0 {
		return
	}
	r.cancel()
	r.releaseCurrent()
	for record := range r.queue {
		record.Release()
	}
}

func (r *reader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
