package ipc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

var getZstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func checkDecompressed(err error, hasExpectedSize bool) {
	if err != nil {
		panic(fmt.Errorf("%w: cannot decompress: %w", scan.ErrDamaged, err))
	}
	scan.Check(hasExpectedSize, "compressed bytes do not have their stated size")
}

// inflateAll decompresses to fill out exactly.
func inflateAll(codec int, packed region, out []byte) {
	in := inMemory(packed.load())
	defer in.close()
	if codec == codecZstd {
		decoder, err := getZstdDecoder()
		scan.Must(err)
		result, err := decoder.DecodeAll(in.memory.Bytes(), out[:0])
		checkDecompressed(err, len(result) == len(out))
		copy(out, result) // free unless the decoder moved to a larger buffer
	} else if frame := in.memory.Bytes(); bytes.HasPrefix(frame, []byte(linkedFrame)) || bytes.HasPrefix(frame, []byte(separateFrame)) {
		inflateBlocks(out, frame[len(linkedFrame):])
	} else {
		inflate(codec, in, int64(len(out)), bytes.NewBuffer(out[:0]))
	}
}

// The LZ4 frame headers of Arrow C++, and so of most Feather files: blocks of
// 64 KiB without checksums.
const (
	linkedFrame   = "\x04\x22\x4d\x18\x40\x40\xc0"
	separateFrame = "\x04\x22\x4d\x18\x60\x40\x82"
)

// inflateBlocks decodes such blocks in place. The library's reader would copy each
// of them twice and allocate its history again and again.
func inflateBlocks(out, in []byte) {
	const storedFlag = 1 << 31
	for done := 0; ; {
		scan.Check(len(in) >= 4, "an LZ4 frame is truncated")
		word := binary.LittleEndian.Uint32(in)
		if word == 0 {
			checkDecompressed(nil, done == len(out))
			return
		}
		scan.Check(int(word&^storedFlag) <= len(in)-4, "an LZ4 block is truncated")
		block := in[4:][:word&^storedFlag]
		in = in[4+len(block):]
		if word&storedFlag != 0 {
			checkDecompressed(nil, copy(out[done:], block) == len(block))
			done += len(block)
			continue
		}
		n, err := lz4.UncompressBlockWithDict(block, out[done:], out[:done])
		checkDecompressed(err, true)
		done += n
	}
}

var lz4Readers = sync.Pool{New: func() any { return lz4.NewReader(nil) }}

// inflate decompresses exactly size bytes, a little at a time.
func inflate(codec int, packed region, size int64, to io.Writer) {
	var from io.Reader
	if packed.memory != nil {
		from = bytes.NewReader(packed.memory.Bytes()[packed.offset:][:packed.size])
	} else {
		from = bufio.NewReader(io.NewSectionReader(packed.file, packed.offset, packed.size))
	}
	if codec == codecLZ4 {
		reader := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(reader)
		reader.Reset(from)
		from = reader
	} else {
		reader, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		scan.Must(err)
		defer reader.Close()
		from = reader
	}
	chunk := pool.Get(256 << 10)
	defer pool.Put(chunk)
	for size > 0 {
		part := chunk[:min(size, int64(len(chunk)))]
		size -= int64(len(part))
		_, err := io.ReadFull(from, part)
		checkDecompressed(err, true)
		_, err = to.Write(part)
		scan.Must(err)
	}
	// The checksum is verified at the end of the stream.
	if n, err := io.ReadFull(from, chunk[:1]); !errors.Is(err, io.EOF) {
		checkDecompressed(err, n == 0)
	}
}
