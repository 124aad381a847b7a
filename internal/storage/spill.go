package storage

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	// Slabs start small, so that a small table costs little, and grow up to maxSlabBytes.
	minSlabBytes = 256 << 10
	maxSlabBytes = 64 << 20
	// extentAlignment is Arrow's buffer alignment, and the size of a cache line.
	extentAlignment = 64
)

// SpillBuffer stores bytes in memory up to a budget, and beyond it in temporary
// files that cannot outlive the process. It is safe for concurrent use.
type SpillBuffer struct {
	mutex         sync.Mutex
	isPooled      bool
	availableSize int64
	spilledSize   int64
	slabs         [][]byte
	slabRemainder []byte // the unused end of the last slab
	files         []*spillFile
	// The kernel serializes writes to one file, so each concurrent writer takes an idle one.
	idleFiles []*spillFile
}

type spillFile struct {
	*tempFile
	size int64
}

// NewSpillBuffer returns a buffer for long-lived data, which keeps at most
// memoryBudget bytes in memory. That memory is outside the Go heap: using an
// extent after Close is a segmentation fault.
func NewSpillBuffer(memoryBudget int64) *SpillBuffer {
	return &SpillBuffer{availableSize: memoryBudget}
}

// NewPooledSpillBuffer returns a buffer for short-lived data, such as one row
// group. Its memory comes from package pool, and Close returns it there.
func NewPooledSpillBuffer(memoryBudget int64) *SpillBuffer {
	return &SpillBuffer{availableSize: memoryBudget, isPooled: true}
}

// AvailableBytes returns the part of the memory budget that is not in use.
func (b *SpillBuffer) AvailableBytes() int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.availableSize
}

// SpilledBytes returns the number of bytes that did not fit in memory.
func (b *SpillBuffer) SpilledBytes() int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.spilledSize
}

// Close frees the memory and the files. Extents and streams are invalid afterwards.
func (b *SpillBuffer) Close() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var err error
	for _, slab := range b.slabs {
		if b.isPooled {
			pool.Put(slab)
		} else {
			err = errors.Join(err, unmapSlab(slab))
		}
	}
	for _, file := range b.files {
		err = errors.Join(err, file.Close())
	}
	b.slabs = nil
	b.slabRemainder = nil
	b.files = nil
	b.idleFiles = nil
	return err
}

// Put stores size bytes, all of which fill must write. In memory there is no copy.
func (b *SpillBuffer) Put(size int, fill func([]byte)) (Extent, error) {
	return b.store(int64(size), func(extent Extent) error {
		if extent.file == nil {
			fill(extent.memory)
			return nil
		}
		data := pool.Get(size)
		defer pool.Put(data)
		fill(data)
		_, err := extent.WriteAt(data, 0)
		return err
	})
}

// Append stores a copy of data.
func (b *SpillBuffer) Append(data []byte) (Extent, error) {
	return b.store(int64(len(data)), func(extent Extent) error {
		_, err := extent.WriteAt(data, 0)
		return err
	})
}

// Allocate reserves size bytes of arbitrary content, for the caller to fill
// through Extent.WriteAt or Extent.Bytes.
func (b *SpillBuffer) Allocate(size int64) (Extent, error) {
	return b.store(size, func(Extent) error { return nil })
}

// store reserves an extent, and gives write exclusive use of its file, if it has one.
func (b *SpillBuffer) store(size int64, write func(Extent) error) (Extent, error) {
	memory, err := b.reserveMemory(size)
	if err != nil {
		return Extent{}, err
	}
	extent := Extent{memory: memory, size: size}
	if memory == nil {
		extent.file, err = b.acquireFile()
		if err != nil {
			return Extent{}, err
		}
		extent.offset = extent.file.size
		defer b.releaseFile(extent.file, size)
	}
	return extent, write(extent)
}

func alignSize(size int64) int64 { return (size + extentAlignment - 1) &^ (extentAlignment - 1) }

// reserveMemory returns size bytes, or nil if the budget does not have them.
func (b *SpillBuffer) reserveMemory(size int64) ([]byte, error) {
	if size == 0 {
		return []byte{}, nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	alignedSize := alignSize(size)
	if alignedSize > int64(len(b.slabRemainder)) {
		if alignedSize > b.availableSize {
			return nil, nil
		}
		if err := b.addSlab(alignedSize); err != nil {
			return nil, err
		}
	}
	memory := b.slabRemainder[:size:size]
	b.slabRemainder = b.slabRemainder[alignedSize:]
	return memory, nil
}

func (b *SpillBuffer) addSlab(minSize int64) (err error) {
	var slab []byte
	if b.isPooled {
		slab = pool.Get(int(minSize))
	} else {
		growthSize := min(int64(minSlabBytes)<<min(2*len(b.slabs), 16), maxSlabBytes)
		size := min(max(minSize, growthSize), b.availableSize)
		slab, err = mapSlab(int(size))
		if err != nil {
			return fmt.Errorf("cannot allocate %d bytes of memory: %w", size, err)
		}
	}
	b.slabs = append(b.slabs, slab)
	b.slabRemainder = slab
	b.availableSize -= int64(len(slab))
	return nil
}

func (b *SpillBuffer) acquireFile() (*spillFile, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if last := len(b.idleFiles) - 1; last >= 0 {
		file := b.idleFiles[last]
		b.idleFiles = b.idleFiles[:last]
		return file, nil
	}
	temporary, err := createTempFile()
	if err != nil {
		return nil, err
	}
	file := &spillFile{tempFile: temporary}
	b.files = append(b.files, file)
	return file, nil
}

func (b *SpillBuffer) releaseFile(file *spillFile, appendedSize int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	file.size += appendedSize
	b.spilledSize += appendedSize
	b.idleFiles = append(b.idleFiles, file)
}

// Extent is a contiguous range of bytes in a SpillBuffer. In memory it is aligned
// to 64 bytes. Reads, and writes that do not overlap, may be concurrent.
type Extent struct {
	memory []byte
	file   *spillFile // nil if the bytes are in memory
	offset int64      // in file
	size   int64
}

// Size returns the length in bytes.
func (e Extent) Size() int64 { return e.size }

// Bytes returns the extent's own memory, or nil if the extent is in a file.
func (e Extent) Bytes() []byte { return e.memory }

// View returns size bytes at offset: the extent's own memory, or else a copy in
// *scratch, which is replaced from package pool if it is too small.
func (e Extent) View(offset, size int, scratch *[]byte) ([]byte, error) {
	if e.file == nil {
		return e.memory[offset : offset+size], nil
	}
	if cap(*scratch) < size {
		*scratch = pool.Get(size)
	}
	data := (*scratch)[:size]
	_, err := e.ReadAt(data, int64(offset))
	return data, err
}

// ReadAt implements io.ReaderAt.
func (e Extent) ReadAt(data []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("cannot read at negative offset %d", offset)
	}
	start := min(offset, e.size)
	count := int(min(int64(len(data)), e.size-start))
	if e.file == nil {
		copy(data, e.memory[start:])
	} else if _, err := e.file.ReadAt(data[:count], e.offset+start); err != nil {
		return 0, wrapWithPath("cannot read a temporary file in "+os.TempDir(), err)
	}
	if count < len(data) {
		return count, io.EOF
	}
	return count, nil
}

// WriteAt implements io.WriterAt. It cannot grow the extent.
func (e Extent) WriteAt(data []byte, offset int64) (int, error) {
	if offset < 0 || int64(len(data)) > e.size-offset {
		return 0, fmt.Errorf("cannot write %d bytes at offset %d of an extent of %d bytes", len(data), offset, e.size)
	}
	if e.file == nil {
		return copy(e.memory[offset:], data), nil
	}
	count, err := e.file.WriteAt(data, e.offset+offset)
	if err != nil {
		return count, wrapTempError(err)
	}
	return count, nil
}
