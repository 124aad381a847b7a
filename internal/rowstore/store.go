package rowstore

import (
	"fmt"
	"os"
	"sync"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// Store holds the bytes of tables. Its tables are invalid after Close.
type Store struct {
	buffer *storage.SpillBuffer
	// reservedBytes is the part of the budget that ReserveMemory has taken.
	reservedBytes int64

	lock            sync.Mutex
	residentExtents []*storage.Extent
}

// NewStore returns a store that keeps at most memoryBudget bytes in memory.
func NewStore(memoryBudget int64) *Store { return &Store{buffer: storage.NewSpillBuffer(memoryBudget)} }

// SpilledBytes is the number of bytes that did not fit in memory.
func (s *Store) SpilledBytes() int64 { return s.buffer.SpilledBytes() }

// AvailableBytes is the part of the budget that is unused.
func (s *Store) AvailableBytes() int64 { return s.buffer.AvailableBytes() }

// Close frees the memory and the files.
func (s *Store) Close() error { return s.buffer.Close() }

// ReserveUnusedMemory leaves up to size bytes of the unused budget to other uses. It spills nothing.
func (s *Store) ReserveUnusedMemory(size int64) {
	_ = s.buffer.ReduceBudget(min(size, s.buffer.AvailableBytes()), nil) // Only spilling can fail.
}

// ReserveMemory leaves size bytes of the store's budget to other uses, in total over
// all calls, and spills its rows if they occupy them. No table may be in use meanwhile.
func (t *Table) ReserveMemory(size int64) error {
	s := t.store
	if size <= s.reservedBytes {
		return nil
	}
	err := s.buffer.ReduceBudget(size-s.reservedBytes, s.residentExtents)
	s.reservedBytes = size
	return wrapSpillError(err)
}

// put stores size bytes, which fill must write. It is safe for concurrent use.
func (s *Store) put(size int, fill func([]byte)) (*storage.Extent, error) {
	extent, err := s.buffer.Put(size, fill)
	if extent.Bytes() != nil {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.residentExtents = append(s.residentExtents, &extent)
	}
	return &extent, wrapSpillError(err)
}

func wrapSpillError(err error) error {
	if err == nil {
		return nil
	}
	return option.Hintf("cannot spill the rows that exceed %s to %s (TMPDIR selects another directory): %w", option.Memory, os.TempDir(), err)
}

func (s *Store) putCopy(data []byte) (*storage.Extent, error) {
	return s.put(len(data), func(dst []byte) { copy(dst, data) })
}

func readExtent(extent *storage.Extent, offset, size int, buffer *[]byte) ([]byte, error) {
	data, err := extent.View(offset, size, buffer)
	if err != nil {
		return nil, fmt.Errorf("cannot read spilled rows: %w", err)
	}
	return data, nil
}
