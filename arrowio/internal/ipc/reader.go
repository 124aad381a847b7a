// Package ipc reads and writes the Arrow IPC file and stream formats.
//
// Arrow's own reader trusts lengths and offsets, copies every column twice and
// holds a whole batch however large. This one checks what it reads, and loads
// only the columns and the range of rows that it is about to hand out.
package ipc

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"maps"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

const fileMagic = "ARROW1"

// IsFile reports whether head is the start of the file format.
func IsFile(head []byte) bool { return bytes.HasPrefix(head, []byte(fileMagic+"\x00\x00")) }

// IsStream reports whether head is the start of the stream format.
func IsStream(head []byte) bool { return bytes.HasPrefix(head, []byte("\xff\xff\xff\xff")) }

// File describes Arrow data in either format.
type File struct {
	scan.Layout
	schema *schema
	list   func(whole region) messages // the messages after the schema, in a file
	pipe   messages                    // or in a pipe
}

// Open reads the schema. If the file is local it also counts the rows.
func Open(from scan.Source, allowMissingEOS bool) (_ *File, err error) {
	defer scan.Recover(&err)
	whole := region{file: from, size: from.Size()}
	var f *File
	if head := copyOut(whole.part(0, 8)); IsFile(head) {
		end := int64(4 + len(fileMagic))
		tail := copyOut(whole.part(whole.size-end, end))
		size := int64(binary.LittleEndian.Uint32(tail))
		scan.Check(string(tail[4:]) == fileMagic && size <= scan.MaxMetadata, "the Arrow file has no footer")
		footer := rootTable(copyOut(whole.part(whole.size-end-size, size)))
		f = newFile(footer.child(1))
		f.list = func(whole region) messages { return indexedMessages(whole, footer) }
	} else {
		first, rest := messageAt(whole, true)
		f = newFile(schemaOf(first))
		f.list = func(whole region) messages {
			return streamMessages(whole.part(rest.offset, rest.size), allowMissingEOS)
		}
	}
	if !from.Remote() {
		f.survey(f.list(whole))
	}
	return f, nil
}

// OpenPipe reads the schema of a stream that can be read only once.
func OpenPipe(from io.Reader, budget scan.Budget, allowMissingEOS bool) (_ *File, err error) {
	defer scan.Recover(&err)
	f := newFile(schemaOf(readHeader(from, true)))
	f.pipe = pipeMessages(from, budget.Working()/2, allowMissingEOS)
	return f, nil
}

// ReadFields decodes the schema message that Parquet files carry.
func ReadFields(message []byte) (_ []arrow.Field, err error) {
	defer scan.Recover(&err)
	return readSchema(schemaOf(readHeader(bytes.NewReader(message), true))).fields, nil
}

func copyOut(r region) []byte {
	b := make([]byte, r.size)
	scan.Fill(r.file, b, r.offset)
	return b
}

func schemaOf(m *message) table {
	scan.Check(m != nil && m.kind == schemaMessage && m.size == 0, "the Arrow stream does not begin with a schema")
	return m.header
}

func newFile(t table) *File {
	s := readSchema(t)
	return &File{Fields: s.fields, Metadata: s.metadata, Rows: -1, Bytes: -1, Weight: int64(len(t.buffer) + 256*s.nodes), schema: s}
}

// survey counts rows and finds the blank columns, from the headers alone.
func (f *File) survey(next messages) {
	f.Rows, f.Bytes, f.Blank = 0, 0, make([]bool, len(f.Fields))
	for i := range f.Blank {
		f.Blank[i] = true
	}
	for m := next(); m != nil; m = next() {
		f.Bytes += m.size
		if m.kind != recordMessage {
			continue
		}
		b := locate(m, m.header, f.schema.columns, m.body)
		f.Rows += b.rows
		scan.Check(f.Rows <= scan.MaxRows, "the file has an impossible number of rows")
		if b.codec != codecNone {
			f.Bytes += 8 * b.rows * int64(len(b.columns))
		}
		for i, column := range b.columns {
			f.Blank[i] = f.Blank[i] && column.nulls == column.rows && column.node.buffers > 0
		}
	}
}

// Read emits the given columns. from is the file that was opened, or nil for a pipe.
func (f *File) Read(ctx context.Context, from scan.Source, columns []int, budget scan.Budget, emit scan.Emit) error {
	next, ahead := f.pipe, 1 // Waiting on a pipe must not hold back what has arrived.
	if next == nil {
		whole := region{file: from, size: from.Size()}
		if from.Remote() {
			fetched, err := scan.Fetch(ctx, from, []scan.Range{{End: whole.size}}, budget.Small())
			if err != nil {
				return err
			}
			defer fetched.Close()
			whole.file = fetched
		}
		next, ahead = f.list(whole), budget.Threads
	}
	r := newReader(f.schema, next, columns, budget)
	return scan.Run(ctx, budget, ahead, func() (record, error) { return r.nextRecord(ctx) }, r.open, emit)
}

// reader is one pass over the messages.
type reader struct {
	schema  *schema
	next    messages
	columns []int
	budget  scan.Budget
	// Each wanted dictionary has a key. The map is replaced rather than changed, and
	// its values are left to the collector, since batches under way refer to them.
	dictionaries map[int64]arrow.ArrayData
}

// record is a batch's message with the dictionaries in force at that point.
type record struct {
	*message
	dictionaries map[int64]arrow.ArrayData
}

func newReader(s *schema, next messages, columns []int, budget scan.Budget) *reader {
	r := &reader{s, next, columns, budget, map[int64]arrow.ArrayData{}}
	var want func(n *node)
	want = func(n *node) {
		if n.entries != nil {
			r.dictionaries[n.id] = nil
			want(n.entries)
		}
		for _, child := range n.children {
			want(child)
		}
	}
	for _, i := range columns {
		want(s.columns[i])
	}
	return r
}

func (r *reader) nextRecord(ctx context.Context) (_ record, err error) {
	defer scan.Recover(&err)
	var deltas map[int64][]arrow.ArrayData
	for m := r.next(); m != nil; m = r.next() {
		if m.kind == recordMessage {
			for id, parts := range deltas {
				r.dictionaries[id] = arrays.Join(parts)
			}
			return record{m, r.dictionaries}, nil
		}
		if deltas == nil {
			deltas, r.dictionaries = map[int64][]arrow.ArrayData{}, maps.Clone(r.dictionaries)
		}
		r.readDictionary(ctx, m, deltas)
	}
	return record{}, io.EOF
}

// readDictionary replaces a dictionary, or adds to the parts that are to be joined.
func (r *reader) readDictionary(ctx context.Context, m *message, deltas map[int64][]arrow.ArrayData) {
	defer m.body.close()
	scan.Check(m.kind == dictionaryMessage, "a message is neither a batch nor a dictionary")
	id := m.header.long(0)
	previous, wanted := r.dictionaries[id]
	if !wanted {
		return
	}
	b := locate(m, m.header.child(1), []*node{r.schema.dictionaries[id]}, m.body)
	b.dictionaries = r.dictionaries
	free, err := b.decompress(ctx, 1, r.budget.Working()/2)
	defer free()
	scan.Must(err)
	entries := b.load(&b.columns[0], 0, int(b.rows))
	switch {
	case !m.header.flag(2) || previous == nil:
		r.dictionaries[id] = entries
		delete(deltas, id)
	case deltas[id] == nil:
		deltas[id] = []arrow.ArrayData{previous, entries}
	default:
		deltas[id] = append(deltas[id], entries)
	}
}

// open finds the wanted columns of a record batch.
func (r *reader) open(_ context.Context, m record) (piece scan.Piece, err error) {
	body := m.body
	piece.Close = func() { body.close() }
	defer scan.Recover(&err)
	// One read serves a small body better than a read for each buffer.
	if mostly := 2*len(r.columns) > len(r.schema.columns); body.memory == nil && mostly && body.size <= r.budget.Small() {
		body = inMemory(body.load())
		m.body.close()
	}
	b := locate(m.message, m.header, r.schema.columns, body)
	all := b.columns
	b.columns, b.dictionaries = make([]stored, len(r.columns)), m.dictionaries
	for i, column := range r.columns {
		b.columns[i] = all[column]
	}
	size := b.size()
	piece.Bytes = size + b.rows
	piece.Read = func(ctx context.Context, budget scan.Budget, emit scan.Emit) error {
		return b.read(ctx, size, budget, emit)
	}
	return piece, nil
}

// read emits the batch, in slices if it is large.
func (b *batch) read(ctx context.Context, size int64, budget scan.Budget, emit scan.Emit) error {
	free, err := b.decompress(ctx, budget.Threads, budget.Working()/2)
	defer free()
	step := int64(budget.BatchRows(b.rows, size))
	for start := int64(0); start < b.rows && err == nil; start += step {
		var slice scan.Batch
		if slice, err = b.slice(ctx, budget.Threads, start, int(min(step, b.rows-start))); err == nil {
			err = emit(slice)
		}
	}
	return err
}

func (b *batch) slice(ctx context.Context, threads int, start int64, n int) (scan.Batch, error) {
	return scan.Columns(ctx, threads, n, len(b.columns), func(i int) (data arrow.ArrayData, err error) {
		err = scan.InColumn(b.columns[i].name, func() { data = b.load(&b.columns[i], start, n) })
		return data, err
	})
}
