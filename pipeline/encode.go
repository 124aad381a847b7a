package pipeline

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
)

// encode is the stage that turns input columns into raw rows.
type encode struct {
	encoder *encoding.RowEncoder
	// blockRows is the number of rows that stay in cache through the later stages.
	blockRows int
	observe   func(raw encoding.RawRows, firstRow int64) // may be nil
}

func (e *encode) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	raw, err := e.encodeRows(ctx, record, 0, int(record.NumRows()))
	if err != nil {
		return nil, err
	}
	return e.encoder.BuildRecord(raw, record, 0), nil
}

// WithObserver returns c, which comes from WithEncoder, with a function that sees
// each block of raw rows, from several goroutines. firstRow is the index of the
// block's first row in the source of Run or Each.
func (c Chain) WithObserver(observe func(raw encoding.RawRows, firstRow int64)) Chain {
	encoder := *c[0].(*encode)
	encoder.observe = observe
	return slices.Concat(Chain{&encoder}, c[1:])
}

// encodeRows returns the rows from..to-1 of record as raw rows, and shows them to the observer.
func (e *encode) encodeRows(ctx context.Context, record arrow.Record, from, to int) (encoding.RawRows, error) {
	raw, err := e.encoder.EncodeRows(record, from, to)
	if err == nil && e.observe != nil {
		e.observe(raw, records.GetFirstRow(ctx)+int64(from))
	}
	return raw, err
}
