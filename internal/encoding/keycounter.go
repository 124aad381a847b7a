package encoding

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
)

// KeyCount is a key and a positive number.
type KeyCount struct {
	Key   uint64
	Count int64
}

// KeyCounter is an open-addressing hash table from keys to positive numbers. It is
// used once for every string cell, where it is several times faster than a map.
type KeyCounter struct {
	slots []KeyCount // a Count of 0 marks an empty slot
	shift uint
	size  int
}

// NewKeyCounter returns an empty table.
func NewKeyCounter() *KeyCounter { return &KeyCounter{slots: make([]KeyCount, 64), shift: 64 - 6} }

func getHomeSlot(key uint64, shift uint) int {
	return int((key ^ key>>32) * 0x9e3779b97f4a7c15 >> (shift & 63))
}

func (c *KeyCounter) findSlot(key uint64) *KeyCount {
	for i := getHomeSlot(key, c.shift); ; i = (i + 1) & (len(c.slots) - 1) {
		if slot := &c.slots[i]; slot.Key == key || slot.Count == 0 {
			return slot
		}
	}
}

// Get returns the number of key, or 0.
func (c *KeyCounter) Get(key uint64) int64 { return c.findSlot(key).Count }

// Add raises the number of key by a positive amount.
func (c *KeyCounter) Add(key uint64, amount int64) {
	slot := c.findSlot(key)
	if slot.Count > 0 {
		slot.Count += amount
		return
	}
	*slot = KeyCount{key, amount}
	c.size++
	if 4*c.size > len(c.slots) {
		c.grow()
	}
}

func (c *KeyCounter) grow() {
	previous := c.slots
	c.slots = make([]KeyCount, 2*len(previous))
	c.shift = uint(64 - bits.TrailingZeros(uint(len(c.slots))))
	for _, entry := range previous {
		if entry.Count > 0 {
			*c.findSlot(entry.Key) = entry
		}
	}
}

func (c *KeyCounter) getEntries() []KeyCount {
	entries := make([]KeyCount, 0, c.size)
	for _, slot := range c.slots {
		if slot.Count > 0 {
			entries = append(entries, slot)
		}
	}
	return entries
}

// drain passes each entry to visit, and leaves c empty.
func (c *KeyCounter) drain(visit func(KeyCount)) {
	for _, slot := range c.slots {
		if slot.Count > 0 {
			visit(slot)
		}
	}
	c.Reset()
}

// Reset removes all keys, and keeps the memory.
func (c *KeyCounter) Reset() {
	clear(c.slots)
	c.size = 0
}

// Keys are counted exactly up to maxExactKeys distinct ones, and beyond that in a
// sample of maxSampleRows rows.
const (
	maxExactKeys  = 1 << 14
	maxSampleRows = 1 << 16
)

// frequencies holds the number of occurrences of each key of a column.
type frequencies struct {
	counts    []KeyCount // most frequent first
	rowCount  int64      // the rows that were counted
	isSampled bool
}

// countKeys returns the frequencies of the keys in each of slots.
func countKeys(ctx context.Context, rows Rows, slots ...int) ([]frequencies, error) {
	create := func() []*KeyCounter {
		counters := make([]*KeyCounter, len(slots))
		for j := range counters {
			counters[j] = NewKeyCounter()
		}
		return counters
	}
	add := func(counters []*KeyCounter, block Block) {
		for j, counter := range counters {
			for i := 0; i < block.RowCount && counter.size <= maxExactKeys; i++ {
				counter.Add(block.GetSlot(i, slots[j]), 1)
			}
		}
	}
	totals := create()
	err := Reduce(ctx, rows, create, add, func(counters []*KeyCounter) {
		for j, counter := range counters {
			if totals[j].size > maxExactKeys {
				continue
			}
			for _, entry := range counter.getEntries() {
				totals[j].Add(entry.Key, entry.Count)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	result := make([]frequencies, len(slots))
	for j, total := range totals {
		result[j] = frequencies{counts: total.getEntries(), rowCount: rows.RowCount()}
		if total.size > maxExactKeys {
			if result[j], err = countSampleKeys(rows, slots[j]); err != nil {
				return nil, err
			}
		}
		sortByCount(result[j].counts)
	}
	return result, nil
}

// sortByCount puts the most frequent keys first.
func sortByCount(counts []KeyCount) {
	slices.SortFunc(counts, func(a, b KeyCount) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		return cmp.Compare(a.Key, b.Key)
	})
}

func countSampleKeys(rows Rows, slot int) (frequencies, error) {
	sampleSize := int(min(rows.RowCount(), maxSampleRows))
	counter := NewKeyCounter()
	scanner := rows.NewScanner()
	add := func(block Block) { counter.Add(block.GetSlot(0, slot), 1) }
	for i := range sampleSize {
		row := getSampleRow(i, sampleSize, rows.RowCount())
		if err := scanner.Scan(row, row+1, add); err != nil {
			return frequencies{}, err
		}
	}
	return frequencies{counts: counter.getEntries(), rowCount: int64(sampleSize), isSampled: true}, nil
}
