package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// Requests is how many reads of remote storage are worth having under way.
const Requests = 8

const (
	requestBytes = 4 << 20
	remoteGap    = 256 << 10 // unwanted bytes that cost less than another request
	localGap     = 4 << 10
)

// Source is a file to decode.
type Source interface {
	io.ReaderAt
	Size() int64
	Remote() bool
}

// Fill reads exactly len(b) bytes at offset, or panics with the reason.
func Fill(from io.ReaderAt, b []byte, offset int64) {
	if len(b) == 0 {
		return
	}
	if n, err := from.ReadAt(b, offset); n < len(b) {
		Check(!errors.Is(err, io.EOF), "the file ends too soon")
		panic(err)
	}
}

// Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

// Fetched is a local copy of some ranges of a file, read by the file's own offsets.
type Fetched struct {
	ranges  []Range
	offsets []int64 // where each range begins in extent
	buffer  *storage.SpillBuffer
	extent  storage.Extent
}

// Fetch copies ranges of source with few, large reads. The copy is in memory if it
// has at most memoryLimit bytes, and otherwise in a temporary file. Close it after use.
func Fetch(ctx context.Context, source Source, ranges []Range, memoryLimit int64) (_ *Fetched, err error) {
	maxGap := int64(localGap)
	workerCount := 1
	if source.Remote() {
		maxGap = remoteGap
		workerCount = Requests
	}
	f := &Fetched{ranges: merge(ranges, maxGap), buffer: storage.NewPooledSpillBuffer(memoryLimit)}
	var size int64
	var requests []Range
	for _, r := range f.ranges {
		f.offsets = append(f.offsets, size)
		size += r.End - r.Start
		for start := r.Start; start < r.End; start += requestBytes {
			requests = append(requests, Range{start, min(start+requestBytes, r.End)})
		}
	}
	if f.extent, err = f.buffer.Allocate(size); err != nil {
		return nil, err
	}
	if f.extent.Bytes() == nil {
		workerCount = min(workerCount, 2+int(memoryLimit/requestBytes)) // Each holds one request's bytes.
	}
	err = Each(ctx, workerCount, len(requests), func(i int) error {
		r := requests[i]
		offset, _ := f.locate(r.Start)
		if memory := f.extent.Bytes(); memory != nil {
			Fill(source, memory[offset:][:r.End-r.Start], r.Start)
			return nil
		}
		data := pool.Get(int(r.End - r.Start))
		defer pool.Put(data)
		Fill(source, data, r.Start)
		_, err := f.extent.WriteAt(data, offset)
		return err
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func merge(ranges []Range, gap int64) (merged []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.Start <= merged[last].End+gap {
			merged[last].End = max(merged[last].End, r.End)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// locate returns the offset in extent for an offset in the file, and how many bytes of its range follow.
func (f *Fetched) locate(fileOffset int64) (offset, available int64) {
	i := sort.Search(len(f.ranges), func(i int) bool { return f.ranges[i].End > fileOffset })
	if i == len(f.ranges) || fileOffset < f.ranges[i].Start {
		return 0, 0
	}
	return f.offsets[i] + fileOffset - f.ranges[i].Start, f.ranges[i].End - fileOffset
}

// ReadAt reads bytes that lie within one fetched range.
func (f *Fetched) ReadAt(data []byte, fileOffset int64) (int, error) {
	offset, available := f.locate(fileOffset)
	if available < int64(len(data)) {
		return 0, io.EOF
	}
	return f.extent.ReadAt(data, offset)
}

// Close frees the copy.
func (f *Fetched) Close() { _ = f.buffer.Close() }
