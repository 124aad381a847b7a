package csv

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// batchCache holds the batches that a survey parsed, so that Read need not parse them
// again. A part that fits neither in memory nor in a temporary file is dropped.
type batchCache struct {
	mutex         sync.Mutex // guards the hand-over of a part's batches and stream to Read
	availableSize atomic.Int64
	spill         *storage.SpillBuffer
}

// cachedPart is one part's batches.
type cachedPart struct {
	slots     map[string]int
	isNumeric []bool // by slot: some piece holds numbers, so its text is gone
	maySpill  bool
	isDropped bool
	batches   []cachedBatch
}

// cachedBatch has its pieces in memory, or else serialized in extent.
type cachedBatch struct {
	batch
	extent storage.Extent
}

// pieceHeaderWords is the size of a spilled piece's header: its form, null count and buffer lengths.
const pieceHeaderWords = 5

func newCachedPart(columns []string, maySpill bool) *cachedPart {
	k := &cachedPart{slots: make(map[string]int, len(columns)), isNumeric: make([]bool, len(columns)), maySpill: maySpill}
	for slot, name := range columns {
		k.slots[name] = slot
	}
	return k
}

// addBatch takes over b. k may be nil.
func (c *batchCache) addBatch(k *cachedPart, b batch) {
	if k == nil || k.isDropped {
		b.release()
		return
	}
	size := int64(unsafe.Sizeof(cachedBatch{}))
	headers := make([]int32, 0, len(b.pieces)*pieceHeaderWords)
	contents := [][]byte{pool.Bytes(headers[:cap(headers)])}
	for slot, p := range b.pieces {
		k.isNumeric[slot] = k.isNumeric[slot] || p.form == wholes || p.form == floats
		size += int64(unsafe.Sizeof(p))
		headers = append(headers, int32(p.form), int32(p.nulls))
		for _, buffer := range p.buffers {
			length := -1
			if buffer != nil {
				length = buffer.Len()
				size += int64(unsafe.Sizeof(*buffer)) + int64(cap(buffer.Buf()))
				contents = append(contents, buffer.Bytes())
			}
			headers = append(headers, int32(length))
		}
	}
	if c.availableSize.Add(-size) >= 0 {
		k.batches = append(k.batches, cachedBatch{batch: b})
		return
	}
	defer b.release()
	if k.maySpill {
		if extent, err := c.spill.Append(bytes.Join(contents, nil)); err == nil {
			k.batches = append(k.batches, cachedBatch{batch{rows: b.rows}, extent})
			return
		}
	}
	k.drop()
}

// takeBatch hands over the batch with the given index.
func (k *cachedPart) takeBatch(index int) (batch, error) {
	b := k.batches[index]
	k.batches[index].pieces = nil
	if b.pieces != nil {
		return b.batch, nil
	}
	b.pieces = make([]piece, len(k.isNumeric))
	source := io.NewSectionReader(b.extent, 0, b.extent.Size())
	headers := make([]int32, len(b.pieces)*pieceHeaderWords)
	_, err := io.ReadFull(source, pool.Bytes(headers))
	for slot := range b.pieces {
		header := headers[slot*pieceHeaderWords:][:pieceHeaderWords]
		b.pieces[slot] = piece{form: form(header[0]), nulls: int(header[1])}
		for i, length := range header[2:] {
			if length >= 0 && err == nil {
				var content []byte
				b.pieces[slot].buffers[i], content = pool.Buffer[byte](int(length))
				_, err = io.ReadFull(source, content)
			}
		}
	}
	return b.batch, err
}

// drop frees the remaining batches of k, which may be nil.
func (k *cachedPart) drop() {
	if k == nil {
		return
	}
	for _, b := range k.batches {
		b.release()
	}
	k.batches = nil
	k.isDropped = true
}
