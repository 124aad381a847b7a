package encoding

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
)

// maxLookahead is the number of batches that are searched for a column's first vector.
const maxLookahead = 32

// LookaheadReader is a record reader whose first batches can be examined before they are read.
type LookaheadReader struct {
	array.RecordReader
	pending []arrow.Record
	current arrow.Record
}

// NewLookaheadReader returns a reader of the batches of source. Close it.
func NewLookaheadReader(source array.RecordReader) *LookaheadReader {
	return &LookaheadReader{RecordReader: source}
}

// peekBatch returns the unread, non-empty batch at index, or nil.
func (r *LookaheadReader) peekBatch(index int) arrow.Record {
	for len(r.pending) <= index {
		if r.Err() != nil || !r.RecordReader.Next() {
			return nil
		}
		if record := r.RecordReader.Record(); record.NumRows() > 0 {
			record.Retain()
			r.pending = append(r.pending, record)
		}
	}
	return r.pending[index]
}

// Next implements array.RecordReader.
func (r *LookaheadReader) Next() bool {
	if r.current != nil {
		r.current.Release()
	}
	r.current = r.peekBatch(0)
	if r.current == nil {
		return false
	}
	r.pending = slices.Delete(r.pending, 0, 1)
	return true
}

// Record implements array.RecordReader.
func (r *LookaheadReader) Record() arrow.Record { return r.current }

// Close releases the batches that r holds, but not its source.
func (r *LookaheadReader) Close() {
	for _, record := range append(r.pending, r.current) {
		if record != nil {
			record.Release()
		}
	}
	r.pending = nil
	r.current = nil
}

// ResolveLengths sets the length of each vector column from its first rows. One
// with no fixed length is ignored, or is an error if isRequired is set or it is complex.
func (r *LookaheadReader) ResolveLengths(columns []model.Column, isRequired bool) (usable []model.Column, ignored []model.Ignored, err error) {
	for _, c := range columns {
		reason := ""
		if c.Length == unknownLength {
			c.Length, reason = r.findVectorLength(c.Sources()[0], c.Kind.Parts() > 1)
		}
		switch {
		case reason == "":
			usable = append(usable, c)
		case isRequired || len(c.Parts) > 0:
			return nil, nil, fmt.Errorf("column %q cannot be a feature: %s", c.Name, reason)
		default:
			ignored = append(ignored, model.Ignored{Name: c.Name, Reason: reason})
		}
	}
	return usable, ignored, r.Err()
}

// findVectorLength returns the length of the first vectors, or why they have none. With
// allowsMismatch it returns the median, and the encoder refuses the first row that differs.
func (r *LookaheadReader) findVectorLength(name string, allowsMismatch bool) (length int, reason string) {
	for i := 0; i < maxLookahead && r.peekBatch(i) != nil; i++ {
		minLength, maxLength, found := cells.Lengths(records.FindColumn(r.peekBatch(i), name))
		switch {
		case !found:
		case minLength != maxLength && allowsMismatch:
			return findMedianLength(records.FindColumn(r.peekBatch(i), name)), ""
		case minLength != maxLength:
			return 0, fmt.Sprintf("its lists differ in length, from %d to %d", minLength, maxLength)
		case minLength <= 0:
			return 0, "its lists are empty"
		default:
			return minLength, ""
		}
	}
	return 0, "its first rows hold no list, so its length is unknown"
}

// findMedianLength returns the median length of the lists of column that are not empty. There must be one.
func findMedianLength(column arrow.Array) int {
	var lengths []int
	for row := range int64(column.Len()) {
		slice := array.NewSlice(column, row, row+1)
		if _, length, _ := cells.Lengths(slice); length > 0 {
			lengths = append(lengths, length)
		}
		slice.Release()
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}
