package ipc

import (
	"bytes"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	arrowipc "github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// Unfinished is the start of a message that never ends. Every reader refuses a
// stream that stops with it, while many accept one that merely stops.
const Unfinished = "\xff\xff\xff\xff\x40\x00\x00\x00\x00\x00\x00\x00"

// Counter counts the bytes written through it.
type Counter struct {
	To      io.Writer
	Written int64
}

// Write passes b on.
func (c *Counter) Write(b []byte) (int, error) {
	n, err := c.To.Write(b)
	c.Written += int64(n)
	return n, err
}

// Seek only tells the position, which is all that Arrow's file writer asks of it.
func (c *Counter) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return c.Written, nil
}

// SchemaMessage returns schema in the form that ReadFields takes.
func SchemaMessage(schema *arrow.Schema) ([]byte, error) {
	const endMarker = 8
	var stream bytes.Buffer
	if err := arrowipc.NewWriter(&stream, arrowipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	return stream.Bytes()[:stream.Len()-endMarker], nil
}

// NewStreamWriter starts the stream format.
func NewStreamWriter(to io.Writer, schema *arrow.Schema) *arrowipc.Writer {
	return arrowipc.NewWriter(to, arrowipc.WithSchema(schema))
}

// FileWriter writes the file format. That allows a column one dictionary, so if
// the schema has any, the batches wait in a spool until all their entries are known.
type FileWriter struct {
	schema  *arrow.Schema
	writer  *arrowipc.FileWriter
	entries map[int]*arrays.Interner // by column
	spool   *Spool
}

// NewFileWriter starts a file of records whose types are canonical.
func NewFileWriter(to io.Writer, schema *arrow.Schema) (w *FileWriter, err error) {
	w = &FileWriter{schema: schema, entries: map[int]*arrays.Interner{}}
	for i, field := range schema.Fields() {
		if field.Type.ID() == arrow.DICTIONARY {
			w.entries[i] = &arrays.Interner{}
		}
	}
	w.writer, err = arrowipc.NewFileWriter(&Counter{To: to}, arrowipc.WithSchema(schema))
	return w, err
}

// Write adds a record.
func (w *FileWriter) Write(record arrow.Record) error {
	if len(w.entries) == 0 {
		return w.writer.Write(record)
	}
	if w.spool == nil {
		w.spool = NewSpool()
	}
	batch := scan.Batch{Rows: int(record.NumRows())}
	for i, column := range record.Columns() {
		data := column.Data()
		if entries := w.entries[i]; entries == nil {
			data.Retain()
		} else {
			buffer, codes := pool.Buffer[int32](data.Len())
			entries.Recode(codes, data)
			data = arrays.Flat(arrow.PrimitiveTypes.Int32, data.Len(), arrays.MaskOf(data), buffer)
		}
		batch.Columns = append(batch.Columns, data)
	}
	return w.spool.Add(batch)
}

// Close writes the rest of the file.
func (w *FileWriter) Close() error {
	if w.spool != nil {
		if err := w.writeSpooled(); err != nil {
			return err
		}
	}
	return w.writer.Close()
}

// Release frees the writer's temporary file, whether or not it was closed.
func (w *FileWriter) Release() {
	if w.spool != nil {
		w.spool.Close()
		w.spool = nil
	}
}

func (w *FileWriter) writeSpooled() error {
	dictionaries := map[int]arrow.ArrayData{}
	for i, entries := range w.entries {
		dictionaries[i] = entries.Finish(arrays.CodedText.ValueType, arrays.Mask{})
	}
	next, err := w.spool.Finish()
	for err == nil {
		var batch scan.Batch
		if batch, err = next(); err != nil {
			break
		}
		for i, dictionary := range dictionaries {
			codes := batch.Columns[i]
			codes.Buffers()[1].Retain()
			batch.Columns[i] = arrays.Coded(w.schema.Field(i).Type, batch.Rows, arrays.MaskOf(codes), codes.Buffers()[1], arrays.Retained(dictionary))
			codes.Release()
		}
		record := arrays.Record(w.schema, batch.Columns, batch.Rows)
		err = w.writer.Write(record)
		record.Release()
		batch.Release()
	}
	if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		return nil
	}
	return err
}
