package arrowio

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/recordstream"
)

// reader is one pass over a dataset.
type reader struct {
	dataset *Dataset
	fields  []arrow.Field
}

// newReader starts a pass that decodes one batch ahead of its caller.
func newReader(ctx context.Context, d *Dataset, schema *arrow.Schema) array.RecordReader {
	r := &reader{dataset: d, fields: schema.Fields()}
	return recordstream.New(ctx, schema, 1, func(ctx context.Context, emit func(arrow.Record) error) error {
		if p := d.parts[0]; p.live != nil {
			context.AfterFunc(ctx, p.stop)
		}
		return scan.Run(ctx, d.budget, d.ahead, scan.Items(d.parts), r.openPart, func(batch scan.Batch) error {
			record := arrays.Record(schema, batch.Columns, batch.Rows)
			batch.Release()
			defer record.Release()
			return emit(ReplaceNAValues(record, d.options.NAValues))
		})
	})
}

// openPart prepares to read a part, whose batches then have the reader's columns.
func (r *reader) openPart(ctx context.Context, p *part) (piece scan.Piece, err error) {
	defer func() { err = p.wrapWithPath(err) }()
	var selected selection
	var read func(context.Context, scan.Budget, scan.Emit) error
	if p.format == formatCSV {
		selected = r.choose(r.dataset.text.Schema().Fields())
		const mostGrowth = 32 // of gzipped text
		piece.Bytes = p.Size * mostGrowth
		if p.mayExpand {
			piece.Bytes = -1
		}
		read = func(ctx context.Context, _ scan.Budget, emit scan.Emit) error {
			return markLocated(r.dataset.text.Read(ctx, p.textIndex, selected.names, emit))
		}
	} else {
		var file scan.Source
		if p.live == nil {
			opened, err := p.open(ctx)
			if err != nil {
				return piece, err
			}
			file, piece.Close = opened, func() { _ = opened.Close() }
		}
		decoder := p.decoder
		if decoder == nil {
			if decoder, err = r.dataset.openDecoder(p, file); err != nil {
				return piece, err
			}
		}
		selected, piece.Bytes = r.choose(decoder.layout.Fields), decoder.layout.Bytes
		if piece.Bytes >= 0 { // Casts and folders may make the batches larger than the file's.
			piece.Bytes += decoder.layout.Rows * int64(1+4*len(r.fields))
		}
		read = func(ctx context.Context, budget scan.Budget, emit scan.Emit) error {
			if decoder.layout.Rows == 0 {
				return nil
			}
			return decoder.read(ctx, file, selected.indexes, budget, emit)
		}
	}
	piece.Read = func(ctx context.Context, budget scan.Budget, emit scan.Emit) (err error) {
		defer func() { err = p.wrapWithPath(err) }()
		defer scan.Recover(&err)
		return read(ctx, budget, func(batch scan.Batch) error {
			defer batch.Release()
			conformed, err := r.conform(ctx, p, selected, batch)
			if err != nil {
				return p.wrapWithPath(err)
			}
			return emit(conformed)
		})
	}
	return piece, nil
}

// selection is the columns to take from one file.
type selection struct {
	names   []string
	indexes []int // among the file's columns
	places  []int // for each of the reader's columns, its place among the taken ones or -1
}

func (r *reader) choose(fields []arrow.Field) selection {
	s := selection{names: []string{}, places: make([]int, len(r.fields))}
	indexes, places := make(map[string]int, len(fields)), make(map[string]int, len(r.fields))
	for i, field := range fields {
		indexes[field.Name] = i
	}
	for i, field := range r.fields {
		index, inFile := indexes[field.Name]
		place, taken := places[field.Name]
		if !inFile || field.Type.ID() == arrow.NULL {
			place = -1
		} else if !taken {
			place, places[field.Name] = len(s.names), len(s.names)
			s.names, s.indexes = append(s.names, field.Name), append(s.indexes, index)
		}
		s.places[i] = place
	}
	return s
}

// conform returns a file's batch with the reader's columns and types.
func (r *reader) conform(ctx context.Context, p *part, s selection, batch scan.Batch) (scan.Batch, error) {
	return scan.Columns(ctx, 1, batch.Rows, len(r.fields), func(i int) (data arrow.ArrayData, err error) {
		field := &r.fields[i]
		if s.places[i] >= 0 {
			data = batch.Columns[s.places[i]]
		} else if data, err = p.constants.buildColumn(field, batch.Rows); err != nil {
			return nil, err
		} else {
			defer data.Release()
		}
		return castColumn(data, *field)
	})
}

func castColumn(data arrow.ArrayData, field arrow.Field) (result arrow.ArrayData, err error) {
	err = scan.InColumn(field.Name, func() {
		result, err = arrays.Cast(data, field.Type)
		scan.Must(err)
	})
	return result, err
}
