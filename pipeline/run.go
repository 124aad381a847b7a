package pipeline

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/recordstream"
)

// Run applies stages to the batches of source, up to workers batches at a time,
// and returns the results in order. It finds their schema by applying the stages
// to a batch of no rows. Release the result to stop early.
func Run(ctx context.Context, source array.RecordReader, workers int, stages ...Stage) (array.RecordReader, error) {
	chain := Chain(stages)
	empty := records.NewEmpty(source.Schema())
	defer empty.Release()
	probe, err := chain.Apply(ctx, empty)
	if err != nil {
		return nil, err
	}
	defer probe.Release()
	source.Retain()
	return recordstream.New(ctx, probe.Schema(), 0, func(ctx context.Context, emit func(arrow.Record) error) error {
		defer source.Release()
		return Each(ctx, source, workers, chain.MaxRows(), chain.Apply, emit)
	}), nil
}

// Each runs work on the batches of source, up to workers at a time, and passes the
// results to emit in order. It slices batches that have more than maxRows rows.
// A result that an error or a cancellation keeps from emit is released, if it can be.
func Each[T any](ctx context.Context, source array.RecordReader, workers, maxRows int,
	work func(context.Context, arrow.Record) (T, error), emit func(T) error,
) error {
	slicer := &recordSlicer{source: source, maxRows: int64(min(max(maxRows, 1), records.MaxRows))}
	// Each worker holds at most one result that is not yet emitted.
	pending := make([]*T, max(workers, 1))
	defer func() {
		for _, result := range pending {
			if result == nil {
				continue
			}
			if releaser, ok := any(*result).(interface{ Release() }); ok {
				releaser.Release()
			}
		}
	}()
	process := func(worker int, slice recordSlice) (int, error) {
		defer slice.record.Release()
		result, err := work(records.WithFirstRow(ctx, slice.firstRow), slice.record)
		if err == nil {
			pending[worker] = &result
		}
		return worker, records.OffsetErrorRow(err, slice.firstRow)
	}
	return parallel.Map(ctx, workers, slicer.readSlice, process, func(worker int) error {
		result := *pending[worker]
		pending[worker] = nil
		return emit(result)
	})
}

type recordSlice struct {
	record   arrow.Record
	firstRow int64 // in the whole input
}

// recordSlicer yields the rows of source in records of at most maxRows rows.
type recordSlicer struct {
	source  array.RecordReader
	maxRows int64
	// rowsRead counts all rows so far. offset and remaining refer to the source's current record.
	rowsRead, offset, remaining int64
}

func (s *recordSlicer) readSlice() (recordSlice, error) {
	for s.remaining == 0 {
		if !s.source.Next() {
			if err := s.source.Err(); err != nil {
				return recordSlice{}, err
			}
			return recordSlice{}, io.EOF
		}
		s.offset = 0
		s.remaining = s.source.Record().NumRows()
	}
	slice := recordSlice{record: s.source.Record(), firstRow: s.rowsRead}
	rowCount := min(s.remaining, s.maxRows)
	if rowCount == slice.record.NumRows() {
		slice.record.Retain()
	} else {
		slice.record = slice.record.NewSlice(s.offset, s.offset+rowCount)
	}
	s.rowsRead += rowCount
	s.offset += rowCount
	s.remaining -= rowCount
	return slice, nil
}
