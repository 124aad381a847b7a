package rowstore

import (
	"context"
	"math"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/model"
)

// ParseColumns returns a copy of t with the given columns. Those are the columns of
// t, except that some string columns have become numbers, booleans or times. A string that
// does not parse is missing.
func (t *Table) ParseColumns(ctx context.Context, columns []model.Column) (*Table, error) {
	schema := *t.schema
	schema.Columns = columns
	schema.Layout = model.NewLayout(columns)
	parsed := t.newEmpty(t.store)
	parsed.schema = &schema
	parsed.skipped = t.skipped
	scanners := make([]scanner, t.threadCount)
	convert := func(worker, index int) (segment, error) {
		scanners[worker].table = t
		return parsed.parseSegment(&scanners[worker], &t.segments[index])
	}
	err := parallel.Map(ctx, t.threadCount, parallel.Count(len(t.segments)), convert, func(s segment) error {
		parsed.appendSegment(s)
		return nil
	})
	return parsed, err
}

// parseSegment stores a segment of the scanner's table with the schema of t.
func (t *Table) parseSegment(s *scanner, source *segment) (segment, error) {
	result := segment{rowCount: source.rowCount, precision: float64Precision, dictionary: source.dictionary}
	src, err := s.viewRows(source, source.firstRow, math.MaxInt64)
	if err != nil {
		return result, err
	}
	if err := s.strings.load(source.dictionary); err != nil {
		return result, err
	}
	srcSchema := s.table.schema
	dst := t.newBlock(src.RowCount, float64Precision)
	srcNumbers := make([]float64, srcSchema.Layout.NumberCount())
	result.extent, err = t.store.put(getByteCount(dst), func(data []byte) {
		for row := range src.RowCount {
			words := pool.View[uint64](data)[row*dst.Stride:][:dst.Stride]
			numbers := pool.View[float64](pool.Bytes(words))
			copyNumbers(srcNumbers, src, row)
			for i := range t.schema.Columns {
				c := &t.schema.Columns[i]
				srcOffset := srcSchema.Layout.Offsets[i].Raw
				dstOffset := t.schema.Layout.Offsets[i].Raw
				switch {
				case c.Kind == cells.Text:
					words[dst.SlotOffset+dstOffset] = src.GetSlot(row, srcOffset)
				case srcSchema.Columns[i].Kind == cells.Text:
					numbers[dstOffset], _ = encoding.ParseString(c.Kind, s.strings.getString(src.GetSlot(row, srcOffset)))
				default:
					copy(numbers[dstOffset:][:c.Numbers()], srcNumbers[srcOffset:])
				}
			}
			labelSlots := src.Words[row*src.Stride+src.SlotOffset+srcSchema.TargetSlot() : (row+1)*src.Stride]
			copy(words[dst.SlotOffset+t.schema.TargetSlot():], labelSlots)
		}
	})
	return result, err
}
