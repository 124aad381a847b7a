package rowstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/recordstream"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Shuffle is the shuffle stage: it yields the rows of a table as records of raw
// rows, in the order of a pass. NewReader yields them one after another. A
// BatchLoader takes the same records from several goroutines at once.
type Shuffle struct {
	projection *projection
	seed       uint64
	folds      FoldSource
}

// NewShuffle returns the shuffle of the given columns of table.
func NewShuffle(table *Table, columns []model.Column, seed uint64) (*Shuffle, error) {
	p, err := newProjection(table, columns)
	if err != nil {
		return nil, err
	}
	return &Shuffle{projection: p, seed: seed, folds: table.GetFolds(seed)}, nil
}

// NewReader returns a reader of the rows of pass.
func (s *Shuffle) NewReader(ctx context.Context, pass pipeline.Pass) (array.RecordReader, error) {
	c, err := s.newCursor(pass)
	if err != nil {
		return nil, err
	}
	rowScanner := &scanner{table: s.projection.table}
	empty, err := s.projection.gatherRecord(rowScanner, selection{})
	if err != nil {
		return nil, err
	}
	defer empty.Release()
	return recordstream.New(ctx, empty.Schema(), 1, func(_ context.Context, emit func(arrow.Record) error) error {
		var buffer []int32
		for c.position < c.end {
			slice, err := c.takeSlice(int(min(c.end-c.position, cmp.Or(pass.MaxRows, records.MaxRows))))
			if err != nil {
				return err
			}
			record, err := s.projection.gatherRecord(rowScanner, slice.resolve(&buffer))
			if err != nil {
				return err
			}
			if err := emit(record); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// cursor divides the windows of a pass into slices.
type cursor struct {
	getWindow func() *window
	folds     FoldSource
	foldLimit int
	// position and end count rows from the start of the pass's first epoch.
	position, end int64
	remaining     windowSlice // the rest of the current window
}

// windowSlice is the rows at positions from..to-1 of a window's permutation.
type windowSlice struct {
	window   *window
	from, to int
	// folds, if set, has the fold of each row of the window. Only the rowCount rows
	// below foldLimit are then permuted.
	folds     []int32
	foldLimit int
	rowCount  int
}

// newSequentialSlice returns the given rows in their stored order.
func newSequentialSlice(rows span) windowSlice {
	rowCount := int(rows.to - rows.from)
	return windowSlice{window: &window{spans: []span{rows}, rowCount: rowCount}, to: rowCount, rowCount: rowCount}
}

func (s *Shuffle) newCursor(pass pipeline.Pass) (*cursor, error) {
	rowCount := s.projection.table.rowCount
	rowBytes := s.projection.getRowBytes()
	c := &cursor{folds: s.folds, position: pass.From - pass.From%rowCount, end: pass.To}
	c.getWindow = newShuffledWindows(rowCount, rowBytes, s.seed, pass.Epoch+int(pass.From/rowCount))
	if pass.Sequential {
		c.getWindow = newSequentialWindows(rowCount, rowBytes)
	}
	if pass.FoldLimit > 0 && pass.FoldLimit < api.FoldCount {
		selectedCount, err := countRowsBelow(s.folds, rowCount, pass.FoldLimit)
		if err != nil {
			return nil, err
		}
		c.foldLimit = pass.FoldLimit
		c.end = min(c.end, selectedCount)
	}
	for c.position < pass.From {
		if _, err := c.takeSlice(int(min(pass.From-c.position, records.MaxRows))); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// takeSlice returns the next rows of one window: at least 1, and at most maxRows.
func (c *cursor) takeSlice(maxRows int) (windowSlice, error) {
	for c.remaining.from == c.remaining.to {
		w := c.getWindow()
		c.remaining = windowSlice{window: w, foldLimit: c.foldLimit, rowCount: w.rowCount}
		if c.foldLimit > 0 {
			c.remaining.folds = make([]int32, w.rowCount)
			if err := w.fillFolds(c.remaining.folds, c.folds); err != nil {
				return windowSlice{}, err
			}
			c.remaining.rowCount = countBelow(c.remaining.folds, c.foldLimit)
		}
		c.remaining.to = c.remaining.rowCount
	}
	slice := c.remaining
	slice.to = min(slice.to, slice.from+maxRows)
	c.remaining.from = slice.to
	c.position += int64(slice.to - slice.from)
	return slice, nil
}

// selection maps stored rows to the rows of an output.
type selection struct {
	spans []span
	// destinations has the output row of each row of the spans. One that is not
	// from 0 to rowCount-1 excludes its row.
	destinations []int32
	rowCount     int
}

// resolve returns the selection of s, in the memory of *buffer.
func (s windowSlice) resolve(buffer *[]int32) selection {
	*buffer = slices.Grow((*buffer)[:0], s.window.rowCount)
	destinations := (*buffer)[:s.window.rowCount]
	s.window.fillPermutation(destinations[:s.rowCount])
	if s.from > 0 {
		for i := range s.rowCount {
			destinations[i] -= int32(s.from)
		}
	}
	// Spreading the positions from the end lets the expansion work in place.
	next := s.rowCount
	for i, fold := range slices.Backward(s.folds) {
		destination := int32(-1)
		if int(fold) < s.foldLimit {
			next--
			destination = destinations[next]
		}
		destinations[i] = destination
	}
	return selection{spans: s.window.spans, destinations: destinations, rowCount: s.to - s.from}
}

// visitSpans passes visit each span that has a selected row, with the destinations of its rows.
func (s selection) visitSpans(visit func(index int, destinations []int32) error) error {
	remaining := s.destinations
	for i, rows := range s.spans {
		destinations := remaining[:rows.to-rows.from]
		remaining = remaining[len(destinations):]
		for _, destination := range destinations {
			if uint(destination) >= uint(s.rowCount) {
				continue
			}
			if err := visit(i, destinations); err != nil {
				return err
			}
			break
		}
	}
	return nil
}
