package rowstore

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner/api"
)

// inputCache holds the output of a loader's chain for every row of its table, in
// the table's store, so that later epochs only copy it.
//
// A row is stride 32-bit words: the features, ranks, categories, label and weight,
// and then the offsets of its texts among the tokens of its chunk.
type inputCache struct {
	layout    api.Layout
	stride    int
	chunkRows int64
	chunks    []cacheChunk
}

// cacheChunk holds chunkRows consecutive rows. A token is two words: its index and its weight.
type cacheChunk struct{ rows, tokens *storage.Extent }

// batchMatrix is one matrix of a batch, as 32-bit words.
type batchMatrix struct {
	words []uint32
	width int
}

// listMatrices returns the matrices of batch that are not empty, in the order of a cached row.
func listMatrices(dst []batchMatrix, batch *api.Batch) []batchMatrix {
	all := [...][]byte{
		pool.Bytes(batch.Features), pool.Bytes(batch.Ranks), pool.Bytes(batch.Categories),
		pool.Bytes(batch.Classes), pool.Bytes(batch.Targets), pool.Bytes(batch.Weights),
	}
	dst = dst[:0]
	for _, data := range all {
		if len(data) > 0 {
			dst = append(dst, batchMatrix{pool.View[uint32](data), len(data) / 4 / batch.Rows})
		}
	}
	return dst
}

// buildCache prepares all the rows of l in their stored order.
func (l *BatchLoader) buildCache(ctx context.Context) (*inputCache, error) {
	c := &inputCache{layout: l.layout}
	row := l.allocateBatch(nil, 1)
	for _, matrix := range listMatrices(nil, &row) {
		c.stride += matrix.width
	}
	if l.layout.TextCount > 0 {
		c.stride += l.layout.TextCount + 1
	}
	c.chunkRows = int64(max(1, min(records.CacheBytes/(4*c.stride), l.maxRows/8)))
	c.chunks = make([]cacheChunk, (l.table.rowCount+c.chunkRows-1)/c.chunkRows)
	batches := make([]api.Batch, len(l.workers))
	err := parallel.Each(ctx, len(l.workers), len(c.chunks), func(worker, index int) (err error) {
		if batches[worker].Rows == 0 {
			batches[worker] = l.allocateBatch(nil, int(c.chunkRows))
		}
		from := int64(index) * c.chunkRows
		slice := newSequentialSlice(span{from, min(from+c.chunkRows, l.table.rowCount)})
		batch := batches[worker].Slice(0, slice.rowCount)
		if err := l.prepareRows(ctx, &l.workers[worker], &batch, slice.resolve(&l.workers[worker].destinations)); err != nil {
			return err
		}
		c.chunks[index], err = c.storeChunk(l.table.store, &batch)
		return err
	})
	return c, err
}

func (c *inputCache) storeChunk(store *Store, batch *api.Batch) (chunk cacheChunk, err error) {
	matrices := listMatrices(nil, batch)
	textCount := c.layout.TextCount
	offsets := pool.View[uint32](pool.Bytes(batch.TokenOffsets))
	chunk.rows, err = store.put(4*c.stride*batch.Rows, func(data []byte) {
		words := pool.View[uint32](data)
		for i := range batch.Rows {
			for _, matrix := range matrices {
				words = words[copy(words, matrix.words[i*matrix.width:][:matrix.width]):]
			}
			if textCount > 0 {
				words = words[copy(words, offsets[i*textCount:][:textCount+1]):]
			}
		}
	})
	if err != nil || len(batch.Tokens) == 0 {
		return chunk, err
	}
	chunk.tokens, err = store.put(8*len(batch.Tokens), func(data []byte) {
		words := pool.View[uint32](data)
		for i, token := range batch.Tokens {
			words[2*i] = uint32(token)
			words[2*i+1] = math.Float32bits(batch.TokenWeights[i])
		}
	})
	return chunk, err
}

// cacheReader holds the buffers with which one goroutine reads an inputCache.
type cacheReader struct {
	matrices   []batchMatrix
	readBuffer []byte
	// textLocations has, for each output row, the index of its chunk and then its token offsets.
	textLocations []uint32
}

// copyRows fills dst with the selected rows of c.
func (r *cacheReader) copyRows(c *inputCache, dst *api.Batch, rows selection) error {
	r.matrices = listMatrices(r.matrices, dst)
	if c.layout.TextCount > 0 {
		size := dst.Rows * (c.layout.TextCount + 2)
		r.textLocations = slices.Grow(r.textLocations[:0], size)[:size]
	}
	const prefetchDistance = 4
	err := rows.visitSpans(func(index int, destinations []int32) error {
		if ahead := index + prefetchDistance; ahead < len(rows.spans) {
			c.prefetchRow(rows.spans[ahead].from)
		}
		for row := rows.spans[index].from; len(destinations) > 0; {
			chunkIndex := row / c.chunkRows
			offset := int(row - chunkIndex*c.chunkRows)
			count := min(len(destinations), int(c.chunkRows)-offset)
			data, err := readExtent(c.chunks[chunkIndex].rows, 4*c.stride*offset, 4*c.stride*count, &r.readBuffer)
			if err != nil {
				return err
			}
			r.scatterRows(c, pool.View[uint32](data), destinations[:count], dst.Rows, uint32(chunkIndex))
			destinations = destinations[count:]
			row += int64(count)
		}
		return nil
	})
	if err != nil || c.layout.TextCount == 0 {
		return err
	}
	return r.copyTokens(c, dst)
}

func (c *inputCache) prefetchRow(row int64) {
	chunkIndex := row / c.chunkRows
	if data := c.chunks[chunkIndex].rows.Bytes(); data != nil {
		kernel.Prefetch(data[4*c.stride*int(row-chunkIndex*c.chunkRows):][:4*c.stride])
	}
}

func (r *cacheReader) scatterRows(c *inputCache, words []uint32, destinations []int32, rowCount int, chunkIndex uint32) {
	for i, destination := range destinations {
		if uint(destination) >= uint(rowCount) {
			continue
		}
		row := words[i*c.stride:][:c.stride]
		for _, matrix := range r.matrices {
			if matrix.width == 1 {
				matrix.words[destination] = row[0]
			} else {
				copy(matrix.words[int(destination)*matrix.width:], row[:matrix.width])
			}
			row = row[matrix.width:]
		}
		if len(row) > 0 {
			location := r.textLocations[int(destination)*(len(row)+1):]
			location[0] = chunkIndex
			copy(location[1:], row)
		}
	}
}

// copyTokens gives dst, which has none, the tokens at r.textLocations.
func (r *cacheReader) copyTokens(c *inputCache, dst *api.Batch) error {
	dst.TokenOffsets = append(dst.TokenOffsets, 0)
	for location := range slices.Chunk(r.textLocations, c.layout.TextCount+2) {
		offsets := location[1:]
		for _, offset := range offsets[1:] {
			dst.TokenOffsets = append(dst.TokenOffsets, int32(len(dst.Tokens))+int32(offset-offsets[0]))
		}
		count := int(offsets[len(offsets)-1] - offsets[0])
		if count == 0 {
			continue
		}
		data, err := readExtent(c.chunks[location[0]].tokens, 8*int(offsets[0]), 8*count, &r.readBuffer)
		if err != nil {
			return err
		}
		words := pool.View[uint32](data)
		for i := range count {
			dst.Tokens = append(dst.Tokens, int32(words[2*i]))
			dst.TokenWeights = append(dst.TokenWeights, math.Float32frombits(words[2*i+1]))
		}
	}
	return nil
}
