package storage

import (
	"io"
	"os"
	"sort"
)

// SpillStream is a sequence of bytes in a SpillBuffer whose length is not known in
// advance. It implements io.Writer and File. Each Write that spills is one system
// call, so buffer small ones. Reads may be concurrent with each other, but not
// with Write.
type SpillStream struct {
	buffer  *SpillBuffer
	extents []Extent
	ends    []int64 // the stream offset at which each extent ends
}

// NewStream returns an empty stream, which is valid until the buffer is closed.
func (b *SpillBuffer) NewStream() *SpillStream { return &SpillStream{buffer: b} }

// Write appends data to the stream.
func (s *SpillStream) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	extent, err := s.buffer.Append(data)
	if err != nil {
		return 0, err
	}
	// Merging adjacent ranges of a file keeps the index small for any length of stream.
	if last := len(s.extents) - 1; last >= 0 && extent.follows(s.extents[last]) {
		s.extents[last].size += extent.size
		s.ends[last] += extent.size
		return len(data), nil
	}
	s.ends = append(s.ends, s.Size()+extent.size)
	s.extents = append(s.extents, extent)
	return len(data), nil
}

func (e Extent) follows(previous Extent) bool {
	return e.file != nil && e.file == previous.file && e.offset == previous.offset+previous.size
}

// ReadAt implements io.ReaderAt.
func (s *SpillStream) ReadAt(data []byte, offset int64) (int, error) {
	index := sort.Search(len(s.ends), func(i int) bool { return s.ends[i] > offset })
	total := 0
	for ; total < len(data); index++ {
		if index == len(s.extents) {
			return total, io.EOF
		}
		extent := s.extents[index]
		position := offset + int64(total)
		size := int(min(int64(len(data)-total), s.ends[index]-position))
		count, err := extent.ReadAt(data[total:total+size], position-(s.ends[index]-extent.size))
		total += count
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// Size returns the number of bytes written.
func (s *SpillStream) Size() int64 {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

// Remote returns false.
func (*SpillStream) Remote() bool { return false }

// Local returns nil.
func (*SpillStream) Local() *os.File { return nil }

// Close does nothing: the buffer owns the bytes, so the stream can be read again.
func (*SpillStream) Close() error { return nil }
