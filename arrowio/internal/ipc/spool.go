package ipc

import (
	"bufio"
	"context"

	"github.com/apache/arrow/go/v17/arrow"
	arrowipc "github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// Spool keeps sequences of batches in a temporary file, one after another.
type Spool struct {
	storage *storage.SpillBuffer
	stream  *storage.SpillStream
	buffer  *bufio.Writer
	schema  *arrow.Schema
	writer  *arrowipc.Writer
}

// NewSpool returns an empty spool, which the caller closes.
func NewSpool() *Spool {
	return &Spool{storage: storage.NewPooledSpillBuffer(0), buffer: bufio.NewWriterSize(nil, 256<<10)}
}

// Add takes over a batch whose types are those of the others in its sequence.
func (s *Spool) Add(batch scan.Batch) error {
	defer batch.Release()
	if s.writer == nil {
		fields := make([]arrow.Field, len(batch.Columns))
		for i, column := range batch.Columns {
			fields[i] = arrays.Field("", column.DataType())
		}
		s.schema = arrow.NewSchema(fields, nil)
		s.stream = s.storage.NewStream()
		s.buffer.Reset(s.stream)
		s.writer = arrowipc.NewWriter(s.buffer, arrowipc.WithSchema(s.schema))
	}
	record := arrays.Record(s.schema, batch.Columns, batch.Rows)
	defer record.Release()
	return s.writer.Write(record)
}

// Finish ends a sequence of at least one batch. It returns a function that gives
// the batches back as they were added, and then io.EOF.
func (s *Spool) Finish() (replay func() (scan.Batch, error), err error) {
	defer scan.Recover(&err)
	scan.Must(s.writer.Close())
	scan.Must(s.buffer.Flush())
	first, rest := messageAt(region{file: s.stream, size: s.stream.Size()}, false)
	s.writer = nil
	stored := readSchema(schemaOf(first))
	r := newReader(stored, streamMessages(rest, false), nil, scan.Budget{})
	return func() (_ scan.Batch, err error) {
		defer scan.Recover(&err)
		m, err := r.nextRecord(context.Background())
		if err != nil {
			return scan.Batch{}, err
		}
		body := inMemory(m.body.load())
		defer body.close()
		b := locate(m.message, m.header, stored.columns, body)
		return b.slice(context.Background(), 1, 0, int(b.rows))
	}, nil
}

// Close frees the file.
func (s *Spool) Close() { _ = s.storage.Close() }
