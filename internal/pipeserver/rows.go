package pipeserver

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/records"
)

// openRows returns a reader of the Arrow stream in content. A stream that needs no type
// conversion bypasses arrowio, whose setup costs as much as scoring a row.
func openRows(ctx context.Context, content []byte, options arrowio.Options) (reader array.RecordReader, release func(), err error) {
	if stream, err := ipc.NewReader(bytes.NewReader(content)); err == nil {
		if !slices.ContainsFunc(stream.Schema().Fields(), needsConversion) {
			return stream, stream.Release, nil
		}
		stream.Release()
	}
	dataset, err := arrowio.OpenBytes(ctx, "X", content, options)
	if err != nil {
		return nil, nil, err
	}
	_, err = records.FindIndices(dataset.Schema(), options.Only)
	if err == nil {
		reader, err = dataset.Read(ctx, options.Only)
	}
	if err != nil {
		dataset.Close()
		return nil, nil, err
	}
	return reader, func() {
		reader.Release()
		dataset.Close()
	}, nil
}

func needsConversion(field arrow.Field) bool {
	switch id := field.Type.ID(); id {
	case arrow.NULL, arrow.BOOL, arrow.FLOAT32, arrow.FLOAT64, arrow.STRING, arrow.LARGE_STRING:
		return field.HasMetadata()
	default:
		return field.HasMetadata() || !arrow.IsInteger(id)
	}
}
