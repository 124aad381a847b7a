package wire

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// Memory is one process's mapping of the memory that host and plugin share.
type Memory []byte

// Locate returns where values lie in m, or nil if they lie elsewhere.
func Locate[T float32 | int32](m Memory, values []T) *pb.Span {
	// An address below m wraps round to an offset far above it.
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(values))) - uintptr(unsafe.Pointer(unsafe.SliceData(m)))
	if offset >= uintptr(len(m)) || offset%4 != 0 {
		return nil
	}
	return &pb.Span{Offset: int64(offset), Count: int64(len(values))}
}

// View returns the values of a span, without copying them.
func View[T float32 | int32](m Memory, span *pb.Span) ([]T, error) {
	offset, count := span.GetOffset(), span.GetCount()
	if count == 0 {
		return nil, nil
	}
	if offset < 0 || offset%4 != 0 || count < 0 || count > (int64(len(m))-offset)/4 {
		return nil, fmt.Errorf("%d values at offset %d lie outside the shared memory", count, offset)
	}
	return pool.View[T](m[offset : offset+4*count]), nil
}

// Decode returns the batch that a message carries, by either transport.
func Decode(m Memory, message *pb.Batch) (batch api.Batch, err error) {
	if shared := message.GetShared(); shared != nil {
		batch, err = decodeShared(m, shared)
	} else {
		batch, err = DecodeArrow(message.GetArrow())
	}
	batch.Measuring = message.GetMeasuring()
	return batch, err
}

func decodeShared(m Memory, shared *pb.SharedBatch) (api.Batch, error) {
	batch := api.Batch{Rows: int(shared.Rows), Width: int(shared.Width)}
	err := errors.Join(
		setView(&batch.Features, m, shared.Features),
		setView(&batch.Classes, m, shared.Classes),
		setView(&batch.Targets, m, shared.Targets),
		setView(&batch.Weights, m, shared.Weights),
		setView(&batch.Ranks, m, shared.Ranks),
		setView(&batch.Categories, m, shared.Categories),
		setView(&batch.TokenOffsets, m, shared.TokenOffsets),
		setView(&batch.Tokens, m, shared.Tokens),
		setView(&batch.TokenWeights, m, shared.TokenWeights),
		setView(&batch.Folds, m, shared.Folds),
	)
	return batch, err
}

func setView[T float32 | int32](destination *[]T, m Memory, span *pb.Span) (err error) {
	*destination, err = View[T](m, span)
	return err
}
