package storage

import (
	"io"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// The first block is small, for a reader that needs only a header. After it,
// several large blocks are in flight at once.
const (
	firstBlockBytes    = 128 << 10
	blockBytes         = 4 << 20
	prefetchBlockCount = 4
)

// prefetchReader reads a remote file sequentially.
type prefetchReader struct {
	file          File
	nextOffset    int64 // of the next block to request
	pending       []chan block
	current       block
	consumedCount int // bytes of current
}

type block struct {
	content []byte
	err     error
}

func (r *prefetchReader) Read(data []byte) (int, error) {
	for r.consumedCount == len(r.current.content) {
		if r.current.err != nil {
			return 0, r.current.err
		}
		if r.nextOffset == 0 {
			r.requestBlocks(1, firstBlockBytes)
		} else {
			r.requestBlocks(prefetchBlockCount, blockBytes)
		}
		if len(r.pending) == 0 {
			return 0, io.EOF
		}
		pool.Put(r.current.content)
		r.current = <-r.pending[0]
		r.pending = r.pending[1:]
		r.consumedCount = 0
	}
	count := copy(data, r.current.content[r.consumedCount:])
	r.consumedCount += count
	return count, nil
}

// requestBlocks starts reads until blockCount are pending or the file ends.
func (r *prefetchReader) requestBlocks(blockCount int, blockSize int64) {
	for len(r.pending) < blockCount && r.nextOffset < r.file.Size() {
		offset := r.nextOffset
		size := min(blockSize, r.file.Size()-offset)
		result := make(chan block, 1)
		r.pending = append(r.pending, result)
		r.nextOffset += size
		go func() {
			content := pool.Get(int(size))
			count, err := r.file.ReadAt(content, offset)
			result <- block{content[:count], err}
		}()
	}
}

func (r *prefetchReader) Close() error { return r.file.Close() }
