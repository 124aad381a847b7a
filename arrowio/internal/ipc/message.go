package ipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// The members of the MessageHeader union in Message.fbs.
const (
	schemaMessage = iota + 1
	dictionaryMessage
	recordMessage
)

const (
	continuation = 0xFFFFFFFF // comes before a header's length since Arrow 0.15
	blockSize    = 24         // of a file's index entry: offset, header length, body length
	version4     = 3
)

var errTruncated = fmt.Errorf("%w: the Arrow stream stops inside a message, before its end marker, so its writer failed", scan.ErrDamaged)

type message struct {
	kind    byte
	version int
	header  table
	size    int64 // of the body
	body    region
}

// messages gives one message after another, and nil at the end.
type messages func() *message

// region is a stretch of bytes, in memory or in a file.
type region struct {
	memory       *memory.Buffer
	file         io.ReaderAt
	offset, size int64
	free         func() // nil unless the region owns its bytes
}

func (r region) part(offset, size int64) region {
	scan.Check(offset >= 0 && size >= 0 && offset <= r.size && size <= r.size-offset, "a buffer is too short or out of place")
	return region{memory: r.memory, file: r.file, offset: r.offset + offset, size: size}
}

// load returns the region's bytes, with no copy if they are in memory. They must not be changed.
func (r region) load() *memory.Buffer {
	if r.memory != nil {
		return memory.SliceBuffer(r.memory, int(r.offset), int(r.size))
	}
	buffer, b := pool.Buffer[byte](int(r.size))
	scan.Fill(r.file, b, r.offset)
	return buffer
}

func (r region) close() {
	if r.free != nil {
		r.free()
	}
}

func inMemory(buffer *memory.Buffer) region {
	return region{memory: buffer, size: int64(buffer.Len()), free: buffer.Release}
}

// readHeader reads a message up to its body. It returns nil for the end marker and,
// with allowMissingEOS, for the end of the input.
func readHeader(from io.Reader, allowMissingEOS bool) *message {
	var word [4]byte
	switch _, err := io.ReadFull(from, word[:]); {
	case errors.Is(err, io.EOF) && allowMissingEOS:
		return nil
	case errors.Is(err, io.EOF):
		panic(option.Hintf("the Arrow stream has no end marker, so its writer may have failed: close the writer, or pass %s if the stream is complete", option.AllowMissingEOS))
	case err != nil:
		panic(cutShort(err))
	}
	if binary.LittleEndian.Uint32(word[:]) == continuation {
		readFull(from, word[:])
	}
	size := int(binary.LittleEndian.Uint32(word[:]))
	if size == 0 {
		return nil
	}
	scan.Check(size <= scan.MaxMetadata, "a message's header is longer than 256 MiB")
	var header []byte
	for len(header) < size { // Growing by steps keeps a damaged length from costing memory.
		done := len(header)
		header = append(header, make([]byte, min(size-done, done+1<<16))...)
		readFull(from, header[done:])
	}
	root := rootTable(header)
	m := &message{version: root.short(0, 0), kind: root.byte(1), header: root.child(2), size: root.long(3)}
	scan.Check(m.size >= 0, "a message has a negative length")
	return m
}

func readFull(from io.Reader, b []byte) {
	_, err := io.ReadFull(from, b)
	scan.Must(cutShort(err))
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// checkEnd refuses bytes after the end marker, whose rows would be lost unnoticed.
func checkEnd(from io.Reader) {
	if n, err := io.ReadFull(from, make([]byte, 1)); n > 0 {
		panic(errors.New("more data follows the end of the Arrow stream: pass each stream as an input of its own"))
	} else if !errors.Is(err, io.EOF) {
		panic(err)
	}
}

// messageAt returns the message at the start of r, and the rest of r.
func messageAt(r region, allowMissingEOS bool) (*message, region) {
	from := io.NewSectionReader(r.file, r.offset, r.size)
	m := readHeader(from, allowMissingEOS)
	used, _ := from.Seek(0, io.SeekCurrent)
	if m != nil {
		m.body = r.part(used, m.size)
		used += m.size
	}
	return m, r.part(used, r.size-used)
}

// streamMessages reads the stream format from a file, and leaves the bodies there.
func streamMessages(rest region, allowMissingEOS bool) messages {
	return func() (m *message) {
		if m, rest = messageAt(rest, allowMissingEOS); m == nil {
			checkEnd(io.NewSectionReader(rest.file, rest.offset, rest.size))
		}
		return m
	}
}

// indexedMessages reads the messages that the footer of the file format lists.
func indexedMessages(file region, footer table) messages {
	blocks := append(append([]byte(nil), footer.vector(2, blockSize)...), footer.vector(3, blockSize)...)
	return func() *message {
		if len(blocks) == 0 {
			return nil
		}
		offset := longAt(blocks, 0)
		blocks = blocks[blockSize:]
		m, _ := messageAt(file.part(offset, file.size-offset), true)
		scan.Check(m != nil, "the footer points at no message")
		return m
	}
}

// pipeMessages reads the stream format as it arrives. A body larger than limit goes to a temporary file.
func pipeMessages(from io.Reader, limit int64, allowMissingEOS bool) messages {
	return func() *message {
		m := readHeader(from, allowMissingEOS)
		if m == nil {
			checkEnd(from)
			return nil
		}
		m.body = store(from, m.size, m.size <= limit)
		return m
	}
}

// store copies size bytes of from to memory or to a temporary file.
func store(from io.Reader, size int64, fits bool) region {
	if fits {
		b := pool.Get(int(size))
		readFull(from, b)
		return inMemory(arrays.Own(b))
	}
	spill := storage.NewPooledSpillBuffer(0)
	stream := spill.NewStream()
	stored := region{file: stream, size: size, free: func() { _ = spill.Close() }}
	if _, err := io.CopyN(stream, from, size); err != nil {
		stored.close()
		panic(cutShort(err))
	}
	return stored
}
