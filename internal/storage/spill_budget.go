package storage

import "errors"

// ReduceBudget lowers the memory budget of a buffer from NewSpillBuffer by size
// bytes. If that much is not available, it moves all its memory to files, and updates
// extents, which must then list every extent that is still in use. Nothing else may
// use the buffer meanwhile.
func (b *SpillBuffer) ReduceBudget(size int64, extents []*Extent) error {
	if size <= b.availableSize {
		b.availableSize -= size
		return nil
	}
	budget := b.availableSize
	b.availableSize = 0
	b.slabRemainder = nil
	for _, extent := range extents {
		if len(extent.memory) == 0 {
			continue
		}
		spilled, err := b.Append(extent.memory)
		if err != nil {
			return err
		}
		*extent = spilled
	}
	var err error
	for _, slab := range b.slabs {
		budget += int64(len(slab))
		err = errors.Join(err, unmapSlab(slab))
	}
	b.slabs = nil
	b.availableSize = max(budget-size, 0)
	return err
}
