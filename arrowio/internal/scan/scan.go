// Package scan holds what the readers of all formats share: batches, the size
// that they should have, and decoding pieces of input in parallel but in order.
package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Limits on what a file may declare.
const (
	MaxColumns  = 100_000        // top-level columns
	MaxFields   = 4 * MaxColumns // columns and everything nested in them
	MaxDepth    = 64             // levels of nesting
	MaxMetadata = 256 << 20      // bytes of a footer or of a message's header
	MaxRows     = 1 << 48        // rows of a row group or record batch
)

const (
	batchBytes    = 4 << 20
	mostBatchRows = 1 << 16
	minBatchRows  = 1 << 6
	wideBatchRows = 1 << 10 // fewer rows make the cost of each array felt
)

// Errors for input that is past a limit or cannot be what its writer wrote.
var (
	ErrDamaged = errors.New("the data is damaged or cut short")
	ErrTooWide = fmt.Errorf("it has more than %d columns or %d nested fields, which is the limit", MaxColumns, MaxFields)
	ErrTooDeep = fmt.Errorf("a column is nested more than %d levels deep, which is the limit", MaxDepth)
)

// ErrInternal wraps a panic that is a bug in arrowfit, whatever the input was.
var ErrInternal = errors.New("internal error in arrowfit: please report it with this stack trace")

// Check panics with ErrDamaged unless ok. Decoders report bad input by
// panicking with an error, and Recover turns that into a result.
func Check(ok bool, what string) {
	if !ok {
		damaged(what)
	}
}

//go:noinline
func damaged(what string) { panic(fmt.Errorf("%w: %s", ErrDamaged, what)) }

// Must panics with err unless it is nil.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// Recover, when deferred, stores a decoder's panic in err. A panic with an error
// reports invalid input. A runtime panic, or any other value, is a bug: decoders
// must Check every number from the input before they index with it.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	inputErr, isError := cause.(error)
	if _, isRuntimeError := cause.(runtime.Error); isError && !isRuntimeError {
		*err = inputErr
		return
	}
	*err = fmt.Errorf("%w: %v\n%s", ErrInternal, cause, debug.Stack())
}

// IsBinary reports whether head has a control byte that text does not.
func IsBinary(head []byte) bool {
	return slices.ContainsFunc(head, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' })
}

// Layout is what a file says about its contents.
type Layout struct {
	Fields   []arrow.Field
	Metadata arrow.Metadata
	// Blank marks the columns known to hold only nulls, and Coded those whose
	// strings arrive as dictionary arrays. Either may be nil.
	Blank, Coded []bool
	// Rows and Bytes, the rough size once decoded, are negative when unknown.
	Rows, Bytes int64
	// Weight is roughly the memory that the file's description takes.
	Weight int64
}

// Batch is some rows of the columns that were asked for.
type Batch struct {
	Rows    int
	Columns []arrow.ArrayData
}

// Release gives up the batch's columns.
func (b Batch) Release() { arrays.Release(b.Columns) }

// Emit takes over a batch, even when it fails.
type Emit func(Batch) error

// Budget is what a reader may use.
type Budget struct {
	Threads int
	Memory  int64
}

// Working returns the part of the memory that is not set aside for batches.
func (b Budget) Working() int64 { return b.Memory / 4 * 3 }

// Small returns the decoded size up to which each thread may hold a whole piece.
func (b Budget) Small() int64 { return min(2*batchBytes, b.Memory/8/int64(b.Threads)) }

// BatchRows returns how many rows to put in a batch, given the size of all rows.
// It is a power of two, which wastes no pooled memory.
func (b Budget) BatchRows(rows, bytes int64) int {
	rowBytes := max(bytes/max(rows, 1), 1)
	size := min(max(batchBytes, min(rowBytes, b.Memory)*wideBatchRows), max(b.Memory/8, batchBytes))
	// An array's own memory and time outweigh a few rows, so shorter batches would save little and cost much.
	size = max(size, min(rowBytes, b.Memory/4/minBatchRows)*minBatchRows)
	return 1 << (bits.Len64(uint64(min(max(size/rowBytes*5/4, 1), mostBatchRows))) - 1)
}

// Columns builds a batch by calling load for each column on up to threads cores.
func Columns(ctx context.Context, threads, rows, columns int, load func(i int) (arrow.ArrayData, error)) (Batch, error) {
	batch := Batch{rows, make([]arrow.ArrayData, columns)}
	err := Each(ctx, threads, columns, func(i int) (err error) {
		batch.Columns[i], err = load(i)
		return err
	})
	if err != nil {
		batch.Release()
		return Batch{}, err
	}
	return batch, nil
}

// Each calls do for i from 0 to n-1 on up to threads cores, and recovers its panics.
func Each(ctx context.Context, threads, n int, do func(i int) error) error {
	guarded := func(_, i int) (err error) {
		defer Recover(&err)
		return do(i)
	}
	if min(threads, n) > 1 {
		return parallel.Each(ctx, threads, n, guarded)
	}
	for i := range n {
		if err := guarded(0, i); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// InColumn runs a decoder, and returns its panic as an error that names the column.
func InColumn(name string, do func()) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("column %q: %w", name, err)
		}
	}()
	defer Recover(&err)
	do()
	return nil
}

// Items returns a function that gives each of items and then io.EOF.
func Items[T any](items []T) func() (T, error) {
	return func() (item T, err error) {
		if len(items) == 0 {
			return item, io.EOF
		}
		item, items = items[0], items[1:]
		return item, nil
	}
}
