package encoding

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// keySource says where a row holds the value of a category.
type keySource struct {
	// offset is a slot of a string's key, or with isCode the offset of a number.
	offset int
	isCode bool
}

func (s keySource) getKey(block *Block, row int) uint64 {
	if !s.isCode {
		return block.GetSlot(row, s.offset)
	}
	numbers := pool.Bytes(block.Words[row*block.Stride:][:block.SlotOffset])
	if block.IsFloat64 {
		return getCodeKey(pool.View[float64](numbers)[s.offset])
	}
	return getCodeKey(float64(pool.View[float32](numbers)[s.offset]))
}

// recurringKeys holds the exact counts of one column's keys.
type recurringKeys struct {
	// counts holds the most frequent of the keys that occur at least twice.
	counts []KeyCount
	// distinctCount and recurringCount count keys, and the other two count rows.
	distinctCount, recurringCount int
	missingRows, uniqueRows       int64
}

func (r *recurringKeys) add(entry KeyCount) {
	switch {
	case entry.Key == cells.NoKey:
		r.missingRows += entry.Count
		return
	case entry.Count == 1:
		r.uniqueRows++
	default:
		r.recurringCount++
		r.counts = append(r.counts, entry)
	}
	r.distinctCount++
}

// getPriority orders keys by count, and pseudo-randomly within a count.
func getPriority(entry KeyCount) uint64 {
	return uint64(min(entry.Count, math.MaxUint32))<<32 | entry.Key>>32
}

// keyPruner keeps the keys of highest priority in some columns within a limit. Its
// threshold only rises, so the result does not depend on when it runs.
type keyPruner struct {
	limit     int
	threshold uint64
}

func (p *keyPruner) prune(columns ...*recurringKeys) {
	countFrom := func(threshold uint64) (count int) {
		for _, column := range columns {
			for _, entry := range column.counts {
				count += convertBool(getPriority(entry) >= threshold)
			}
		}
		return count
	}
	if countFrom(p.threshold) > p.limit {
		// This finds, bit by bit, the largest threshold that leaves too many keys.
		var tooLow uint64
		for bit := uint64(1) << 63; bit > 0; bit >>= 1 {
			if countFrom(tooLow|bit) > p.limit {
				tooLow |= bit
			}
		}
		p.threshold = tooLow + 1
	}
	if p.threshold == 0 {
		return
	}
	for _, column := range columns {
		column.counts = slices.DeleteFunc(column.counts, func(entry KeyCount) bool { return getPriority(entry) < p.threshold })
		if cap(column.counts) > 2*len(column.counts) {
			column.counts = slices.Clone(column.counts)
		}
	}
}

// Keys are partitioned by their high bits, through a spill buffer, and each partition
// is counted alone. That bounds the memory, and keeps the hash table in cache.
const (
	rowsPerPartition   = 1 << 16
	maxPartitionBits   = 10
	partitionChunkKeys = 2048
	partitionMemory    = 8 << 20
	maxCountingWorkers = 2
)

// countRecurringKeys counts the keys of each source exactly, and passes each result
// to collect. Calls of collect do not overlap.
func countRecurringKeys(ctx context.Context, rows Rows, sources []keySource, collect func(index int, keys *recurringKeys)) error {
	partitionBits := min(bits.Len64(uint64(rows.RowCount()/rowsPerPartition)), maxPartitionBits)
	workerCount := min(rows.ThreadCount(), maxCountingWorkers)
	// A group of sources shares one scan of the rows.
	groupSize := max(1, min(1<<maxPartitionBits>>partitionBits, (len(sources)+workerCount-1)/workerCount))
	var collectLock sync.Mutex
	return parallel.Each(ctx, workerCount, (len(sources)+groupSize-1)/groupSize, func(_, group int) error {
		first := group * groupSize
		buffer := storage.NewPooledSpillBuffer(partitionMemory)
		defer buffer.Close()
		partitions, err := partitionKeys(ctx, rows, sources[first:min(first+groupSize, len(sources))], partitionBits, buffer)
		if err != nil {
			return err
		}
		for k := range len(partitions) >> partitionBits {
			keys, err := countPartitions(ctx, partitions[k<<partitionBits:][:1<<partitionBits])
			if err != nil {
				return err
			}
			collectLock.Lock()
			collect(first+k, keys)
			collectLock.Unlock()
		}
		return nil
	})
}

// keyPartition holds the keys of one source that have the same high bits.
type keyPartition struct {
	chunks  []storage.Extent
	pending []uint64
}

// partitionKeys returns 2^partitionBits partitions for each source in turn.
func partitionKeys(ctx context.Context, rows Rows, sources []keySource, partitionBits int, buffer *storage.SpillBuffer) ([]keyPartition, error) {
	partitions := make([]keyPartition, len(sources)<<partitionBits)
	var writeErr error
	err := rows.NewScanner().Scan(0, rows.RowCount(), func(block Block) {
		for k := 0; k < len(sources) && writeErr == nil && ctx.Err() == nil; k++ {
			for row := 0; row < block.RowCount && writeErr == nil; row++ {
				key := sources[k].getKey(&block, row)
				partition := &partitions[k<<partitionBits+int(key>>(64-partitionBits))]
				partition.pending = append(partition.pending, key)
				if len(partition.pending) == partitionChunkKeys {
					var chunk storage.Extent
					chunk, writeErr = buffer.Append(pool.Bytes(partition.pending))
					partition.chunks = append(partition.chunks, chunk)
					partition.pending = partition.pending[:0]
				}
			}
		}
	})
	if err == nil {
		err = writeErr
	}
	return partitions, err
}

func countPartitions(ctx context.Context, partitions []keyPartition) (*recurringKeys, error) {
	keys := &recurringKeys{}
	pruner := keyPruner{limit: MaxCategories}
	counter := NewKeyCounter()
	var readBuffer []byte
	for _, partition := range partitions {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for _, chunk := range partition.chunks {
			data, err := chunk.View(0, int(chunk.Size()), &readBuffer)
			if err != nil {
				return nil, err
			}
			for _, key := range pool.View[uint64](data) {
				counter.Add(key, 1)
			}
		}
		for _, key := range partition.pending {
			counter.Add(key, 1)
		}
		counter.drain(keys.add)
		if len(keys.counts) > MaxCategories*5/4 {
			pruner.prune(keys)
		}
	}
	pruner.prune(keys)
	return keys, nil
}
