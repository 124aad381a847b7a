package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	readBytes = 64 << 10
	// slack is spare capacity after a buffer's end, for a last line end and for
	// loads of eight bytes at a time.
	slack         = 16
	minChunkBytes = 1<<20 - slack
	maxChunkBytes = 8<<20 - slack
	// bytesPerColumn makes a wide table's chunks longer, so that they still hold many rows.
	bytesPerColumn = 1 << 10
)

// input cuts one part into chunks of whole rows.
type input struct {
	name       string
	options    *Options
	text       io.Reader
	stop       func()      // closes the source
	live       *liveReader // set if rows are wanted as they arrive
	header     header
	chunkBytes int
	pending    []byte // read, but not yet handed out
	line       int64  // the number of pending's first line
	afterCR    bool   // the last byte handed out was a CR, whose LF may follow
	ended      bool
}

// chunk is whole rows, ending in a line end, in a pool buffer with slack.
type chunk struct {
	text  []byte
	line  int64
	lines int
}

func openInput(source Source, options *Options) (*input, error) {
	raw, err := source.Open()
	if err != nil {
		return nil, err
	}
	in := &input{name: source.Name, options: options, line: 1, chunkBytes: cmp.Or(options.chunkBytes, minChunkBytes), stop: func() { _ = raw.Close() }}
	if in.text, err = decode(raw, options.Encoding); err != nil {
		in.close()
		return nil, in.readError(err)
	}
	return in, nil
}

func newLiveInput(ctx context.Context, name string, r io.Reader, options *Options) *input {
	live := newLiveReader(ctx, r, options.Encoding)
	return &input{name: name, options: options, line: 1, chunkBytes: minChunkBytes, text: live, live: live, stop: func() { live.cancel(nil) }}
}

// decode decompresses raw, and converts it to UTF-8 without a byte-order mark.
func decode(raw io.Reader, charset encoding.Encoding) (io.Reader, error) {
	buffered := bufio.NewReaderSize(raw, readBytes)
	var text io.Reader = buffered
	_, err := buffered.Peek(1)
	if err == nil {
		if decompress := findDecompressor(buffered); decompress != nil {
			text, err = decompress()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return transform.NewReader(text, unicode.BOMOverride(cmp.Or(charset, encoding.Nop).NewDecoder())), nil
}

func (in *input) close() {
	in.stop()
	pool.Put(in.pending)
	in.pending = nil
}

func (in *input) readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut short: %w", in.name, err)
	}
	return fmt.Errorf("cannot read %s: %w", in.name, err)
}

// fill reads until pending has size bytes or the input ends. A live input reads once.
func (in *input) fill(size int) error {
	if cap(in.pending) < size+slack {
		in.pending = pool.Allocator.Reallocate(size+slack, in.pending)[:len(in.pending)]
	}
	for len(in.pending) < size && !in.ended {
		n, err := in.text.Read(in.pending[len(in.pending):size])
		in.pending = in.pending[:len(in.pending)+n]
		if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			in.ended = true
			if len(in.pending) > 0 && !isLineEnd(in.pending[len(in.pending)-1]) {
				in.pending = append(in.pending, '\n')
			}
		} else if err != nil {
			return in.readError(err)
		} else if in.live != nil {
			break
		}
	}
	return nil
}

// grow reads more, because pending does not yet hold what the caller needs.
func (in *input) grow(least int) error {
	if len(in.pending) > MaxRowBytes {
		return fmt.Errorf("%s, line %d: a row is longer than the limit of %d MiB; look for a quote that is never closed", in.name, in.line, MaxRowBytes>>20)
	}
	return in.fill(min(max(least, 2*len(in.pending)), MaxRowBytes+1))
}

// next returns the next chunk, or io.EOF.
func (in *input) next() (chunk, error) {
	if in.live == nil {
		if err := in.fill(in.chunkBytes); err != nil {
			return chunk{}, err
		}
	}
	for {
		if end := in.findChunkEnd(); end > 0 {
			return in.take(end), nil
		}
		if in.ended && len(in.pending) == 0 {
			return chunk{}, io.EOF
		} else if in.ended {
			return chunk{}, quoteError(in.name, in.line)
		}
		if err := in.grow(in.chunkBytes); err != nil {
			return chunk{}, err
		}
	}
}

func (in *input) findChunkEnd() int {
	if in.header.separator == jsonSeparator {
		return findJSONRowsEnd(in.pending, len(in.header.names))
	}
	return rowsEnd(in.pending, in.header.separator)
}

// take hands out the first n pending bytes, which end in a line end.
func (in *input) take(n int) chunk {
	if in.afterCR && in.pending[0] == '\n' {
		in.line--
	}
	c := chunk{text: in.pending[:n], line: in.line, lines: countLines(in.pending[:n])}
	rest := in.pending[n:]
	in.pending = append(pool.Get(max(len(rest), in.chunkBytes) + slack)[:0], rest...)
	in.line += int64(c.lines)
	in.afterCR = c.text[n-1] == '\r'
	return c
}

func countLines(text []byte) int {
	lines := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		lines += returns - bytes.Count(text, []byte("\r\n"))
	}
	return lines
}

// findDecompressor returns nil unless buffered starts with the magic bytes of a compression format.
func findDecompressor(buffered *bufio.Reader) func() (io.Reader, error) {
	// A live input may start with very few bytes, so this waits for each only if the others match.
	hasPrefix := func(magic string) bool {
		for size := 1; size <= len(magic); size++ {
			if head, _ := buffered.Peek(size); len(head) < size || magic[size-1] != '?' && head[size-1] != magic[size-1] {
				return false
			}
		}
		return true
	}
	switch {
	case hasPrefix("\x1f\x8b"):
		return func() (io.Reader, error) { return gzip.NewReader(buffered) }
	case hasPrefix("BZh?1AY&SY"), hasPrefix("BZh?\x17\x72\x45\x38"): // The second is an empty stream.
		return func() (io.Reader, error) { return bzip2.NewReader(buffered), nil }
	case hasPrefix("\x28\xb5\x2f\xfd"), hasPrefix("?\x2a\x4d\x18"): // The second is a skippable frame.
		return func() (io.Reader, error) {
			return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		}
	}
	return nil
}

// IsCompressed reports whether reading content would decompress it.
func IsCompressed(content []byte) bool {
	return findDecompressor(bufio.NewReaderSize(bytes.NewReader(content), 16)) != nil
}
