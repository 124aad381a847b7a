package arrowfit_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"go.uber.org/goleak"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

const (
	trackedBatchCount = 400
	trackedBatchRows  = 50
	// faultBatch is the batch before which a trackedReader calls its fault.
	faultBatch = 20
)

// trackedReader yields fresh copies of one batch, from an allocator that counts their buffers.
type trackedReader struct {
	array.RecordReader // provides the schema
	allocator          *memory.CheckedAllocator
	template, current  arrow.Record
	fault              func() error
	err                error
	readCount          atomic.Int64
	referenceCount     atomic.Int64
}

// newTrackedReader returns a reader. At the end of the test, every goroutine that
// started since must have ended, and every reference must have been released.
func newTrackedReader(t *testing.T, fault func() error) *trackedReader {
	data := testkit.Rings(1, trackedBatchRows)
	r := &trackedReader{RecordReader: data.Reader(1), allocator: memory.NewCheckedAllocator(memory.NewGoAllocator()), template: data.Record(), fault: fault}
	r.referenceCount.Store(1)
	existingGoroutines := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		goleak.VerifyNone(t, existingGoroutines)
		if count := r.referenceCount.Load(); count != 1 {
			t.Errorf("the reader has %d references, expected only the caller's", count)
		}
		r.releaseCurrent()
		r.allocator.AssertSize(t, 0)
	})
	return r
}

func (r *trackedReader) Retain()              { r.referenceCount.Add(1) }
func (r *trackedReader) Release()             { r.referenceCount.Add(-1) }
func (r *trackedReader) Record() arrow.Record { return r.current }
func (r *trackedReader) Err() error           { return r.err }

func (r *trackedReader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

func (r *trackedReader) Next() bool {
	r.releaseCurrent()
	count := r.readCount.Add(1)
	if count == faultBatch && r.fault != nil {
		r.err = r.fault()
	}
	if count > trackedBatchCount || r.err != nil {
		return false
	}
	var columns []arrow.Array
	for _, column := range r.template.Columns() {
		copied, err := array.Concatenate([]arrow.Array{column}, r.allocator)
		if err != nil {
			panic(err)
		}
		defer copied.Release()
		columns = append(columns, copied)
	}
	r.current = array.NewRecord(r.Schema(), columns, trackedBatchRows)
	return true
}

func drainRows(rows *arrowfit.Rows, err error) error {
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
	}
	return rows.Err()
}

func TestResources_EveryCallReleasesRecordsAndGoroutines(t *testing.T) {
	m := train(t, records(testkit.Rings(1, 200)), quick)
	predictOptions := arrowfit.PredictOptions{Config: config(t), Keep: []string{"x", "city"}}
	trainOptions := arrowfit.TrainOptions{Config: config(t), Target: "label", Epochs: 1, Options: map[string]string{"architecture": "wide", "units": "8", "decay": "0.1"}}
	calls := map[string]func(context.Context, arrowfit.Data) error{
		"Train": func(ctx context.Context, data arrowfit.Data) error {
			_, err := arrowfit.Train(ctx, data, trainOptions)
			return err
		},
		"Predict": func(ctx context.Context, data arrowfit.Data) error {
			return drainRows(arrowfit.Predict(ctx, m, data, predictOptions))
		},
		"Transform": func(ctx context.Context, data arrowfit.Data) error {
			return drainRows(arrowfit.Transform(ctx, m, data, predictOptions))
		},
		"Evaluate": func(ctx context.Context, data arrowfit.Data) error {
			_, err := arrowfit.Evaluate(ctx, m, data, arrowfit.EvaluateOptions{Config: predictOptions.Config})
			return err
		},
	}
	errRead := errors.New("read error")
	for name, call := range calls {
		for ending, expected := range map[string]error{"success": nil, "error": errRead, "cancellation": context.Canceled} {
			// The context outlives the subtest, so that its cancellation cannot end a leaked goroutine.
			ctx, cancel := context.WithCancel(t.Context())
			t.Run(name+"/"+ending, func(t *testing.T) {
				reader := newTrackedReader(t, func() error {
					if ending == "cancellation" {
						cancel()
						return nil
					}
					return expected
				})
				if err := call(ctx, arrowfit.Records(reader)); !errors.Is(err, expected) {
					t.Errorf("error = %v, expected %v", err, expected)
				}
			})
			cancel()
		}
	}
}

func TestResources_CancellationDuringTraining(t *testing.T) {
	options := arrowfit.TrainOptions{Config: config(t), Target: "label", Epochs: arrowfit.MaxEpochs, Learner: "perceptron"}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Progress = func(progress arrowfit.Progress) {
		if progress.Phase == "training" {
			cancel()
		}
	}
	if _, err := arrowfit.Train(ctx, arrowfit.Records(newTrackedReader(t, nil)), options); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected a cancellation", err)
	}
}

func TestResources_AbandonedRowsStopReadingAndStopThePlugin(t *testing.T) {
	m := train(t, records(testkit.Rings(1, 200)), quick)
	options := arrowfit.PredictOptions{Config: config(t), Keep: []string{"city"}}
	options.Threads = 2
	// A plugin's process has goroutines for as long as it runs, so the leak check covers it.
	reader := newTrackedReader(t, nil)
	rows, err := arrowfit.Predict(context.WithoutCancel(t.Context()), m, arrowfit.Records(reader), options)
	if err != nil {
		t.Fatal(err)
	}
	if !rows.Next() {
		t.Error(rows.Err())
	}
	rows.Release()
	if count := reader.readCount.Load(); count > trackedBatchCount/2 {
		t.Errorf("%d of %d batches were read for one batch of results", count, trackedBatchCount)
	}
}
