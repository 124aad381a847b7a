package ipc

import (
	"context"
	"io"
	"math"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// The values of CompressionType in Message.fbs, and one for its absence.
const (
	codecLZ4 = iota
	codecZstd
	codecNone = -1
)

// stored is the place of one node's values in a batch.
type stored struct {
	*node
	rows, nulls int64
	buffers     []region
	children    []stored
}

// batch is a record batch or a dictionary, not yet decoded.
type batch struct {
	rows         int64
	codec        int
	columns      []stored
	dictionaries map[int64]arrow.ArrayData
}

// locate finds the buffers of every column in a message's body.
func locate(m *message, header table, columns []*node, body region) *batch {
	b := &batch{rows: header.long(0), codec: codecNone, columns: make([]stored, len(columns))}
	scan.Check(b.rows >= 0 && b.rows <= scan.MaxRows, "a batch has an impossible number of rows")
	if header.has(3) {
		b.codec = int(header.child(3).byte(0))
		scan.Check(b.codec <= codecZstd, "a batch has an unknown compression")
	}
	nodes, places, viewBuffers := header.vector(1, 16), header.vector(2, 16), header.vector(4, 8)
	buffers := make([]region, len(places)/16)
	for i := range buffers {
		buffers[i] = body.part(longAt(places, 2*i), longAt(places, 2*i+1))
	}
	var walk func(n *node) stored
	walk = func(n *node) stored {
		s := stored{node: n, rows: longAt(nodes, 0), nulls: longAt(nodes, 1)}
		scan.Check(s.rows <= scan.MaxRows && s.nulls >= 0 && s.nulls <= s.rows, "a column has impossible counts")
		nodes = nodes[16:]
		count := n.buffers
		if n.kind == typeBinaryView || n.kind == typeStringView {
			count += int(uint32(longAt(viewBuffers, 0)))
			viewBuffers = viewBuffers[8:]
		} else if n.kind == typeUnion && m.version <= version4 {
			count++
		}
		scan.Check(count <= len(buffers), "a batch does not match the schema")
		s.buffers, buffers = buffers[:count], buffers[count:]
		for _, child := range n.children {
			s.children = append(s.children, walk(child))
		}
		return s
	}
	for i, column := range columns {
		b.columns[i] = walk(column)
		scan.Check(b.columns[i].rows == b.rows, "a column's length is not that of its batch")
	}
	scan.Check(len(nodes) == 0 && len(buffers) == 0, "a batch does not match the schema")
	return b
}

// regions returns the buffers of the columns, nested ones included.
func regions(columns []stored) (all []*region) {
	for _, s := range columns {
		for i := range s.buffers {
			all = append(all, &s.buffers[i])
		}
		if s.children != nil {
			all = append(all, regions(s.children)...)
		}
	}
	return all
}

// size returns the bytes of the batch's buffers once they are decompressed.
func (b *batch) size() (total int64) {
	for _, r := range regions(b.columns) {
		size, _ := b.unpacked(*r)
		total = min(total+size, math.MaxInt64/4)
	}
	return total
}

// unpacked returns a buffer's size once decompressed, and whether it is compressed.
func (b *batch) unpacked(r region) (size int64, compressed bool) {
	if b.codec == codecNone || r.size == 0 {
		return r.size, false
	}
	prefix := r.part(0, 8).load()
	defer prefix.Release()
	if size = longAt(prefix.Bytes(), 0); size == -1 {
		return r.size - 8, false
	}
	const bestRatio = 1 << 16 // twice what Zstandard can reach
	scan.Check(size >= 0 && size/bestRatio <= r.size, "a buffer has an impossible length")
	return size, true
}

// decompress replaces the buffers with their contents, which stay in memory up to
// a limit and go to one temporary file beyond it. Call free even after an error.
func (b *batch) decompress(ctx context.Context, threads int, limit int64) (free func(), err error) {
	if b.codec == codecNone {
		return func() {}, nil
	}
	buffers := regions(b.columns)
	var heldSize atomic.Int64
	spill := storage.NewPooledSpillBuffer(0)
	free = func() {
		for _, r := range buffers {
			r.close()
		}
		_ = spill.Close()
	}
	return free, scan.Each(ctx, threads, len(buffers), func(i int) error {
		r := buffers[i]
		size, compressed := b.unpacked(*r)
		if !compressed || size == 0 {
			*r = r.part(r.size-size, size)
			return nil
		}
		packed := r.part(8, r.size-8)
		if heldSize.Add(size) <= limit {
			buffer, out := pool.Buffer[byte](int(size))
			*r = inMemory(buffer)
			inflateAll(b.codec, packed, out)
			return nil
		}
		extent, err := spill.Allocate(size)
		if err != nil {
			return err
		}
		*r = region{file: extent, size: size}
		inflate(b.codec, packed, size, io.NewOffsetWriter(extent, 0))
		return nil
	})
}
