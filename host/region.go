package host

import (
	"fmt"
	"sync"

	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/wire"
	"github.com/arrowfit/arrowfit/learner"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

const (
	// buffersSize is the first part of the region, which Plugin.Buffer hands out.
	buffersSize = 64 << 20
	// regionSize adds the stage, where a call copies what lies elsewhere.
	// Only the pages that are touched take memory.
	regionSize = buffersSize + 64<<20
	alignment  = 64
)

// region is the memory shared with a plugin. It has none on the plain transport.
type region struct {
	mu     sync.Mutex
	memory wire.Memory
	taken  int
}

func aligned(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

func (r *region) take(size int) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.memory == nil || size > buffersSize-r.taken {
		return memory.NewGoAllocator().Allocate(size)
	}
	buffer := r.memory[r.taken:][:size:size]
	r.taken += aligned(size)
	return buffer
}

func (r *region) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken = 0
}

func (r *region) release() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	mapping := r.memory
	if mapping == nil {
		return nil
	}
	r.memory = nil
	return mapping.Unmap()
}

// pack returns the message for a batch, and the span that the plugin is to fill
// with scores. A batch that the stage cannot hold travels as Arrow IPC, with no span.
func (r *region) pack(b learner.Batch, scores []float32) (*pb.Batch, *pb.Span, error) {
	b = wire.TrimTokens(b)
	if r.memory != nil {
		s := stage{memory: r.memory, next: buffersSize}
		shared := &pb.SharedBatch{
			Rows:         int64(b.Rows),
			Width:        int64(b.Width),
			Features:     place(&s, b.Features, true),
			Classes:      place(&s, b.Classes, true),
			Targets:      place(&s, b.Targets, true),
			Weights:      place(&s, b.Weights, true),
			Ranks:        place(&s, b.Ranks, true),
			Categories:   place(&s, b.Categories, true),
			TokenOffsets: place(&s, b.TokenOffsets, true),
			Tokens:       place(&s, b.Tokens, true),
			TokenWeights: place(&s, b.TokenWeights, true),
			Folds:        place(&s, b.Folds, true),
		}
		if span := place(&s, scores, false); s.next <= regionSize {
			return &pb.Batch{Data: &pb.Batch_Shared{Shared: shared}, Measuring: b.Measuring}, span, nil
		}
	}
	const roomForMetadata = 1 << 16
	if size := max(wire.BatchSize(b), 4*len(scores)); size > wire.MaxMessage-roomForMetadata {
		return nil, nil, fmt.Errorf("a batch of %d bytes is over the protocol's limit of 2 GiB: send fewer rows at a time", size)
	}
	stream, err := wire.EncodeArrow(b)
	return &pb.Batch{Data: &pb.Batch_Arrow{Arrow: stream}, Measuring: b.Measuring}, nil, err
}

// stage lays out the values of one call. It has overflowed if next passes regionSize.
type stage struct {
	memory wire.Memory
	next   int
}

// place returns the span of values, after making room for them on the stage if
// they lie outside the region. They are copied there if they are an input.
func place[T float32 | int32](s *stage, values []T, input bool) *pb.Span {
	if len(values) == 0 {
		return nil
	}
	if span := wire.Locate(s.memory, values); span != nil {
		return span
	}
	offset := s.next
	s.next += aligned(4 * len(values))
	if input && s.next <= regionSize {
		copy(s.memory[offset:], pool.Bytes(values))
	}
	return &pb.Span{Offset: int64(offset), Count: int64(len(values))}
}
