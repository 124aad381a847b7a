package scan

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Piece is a stretch of input that can be decoded by itself.
type Piece struct {
	Bytes int64 // rough size once decoded, or negative when unknown
	Read  func(context.Context, Budget, Emit) error
	Close func() // may be nil
}

// Run emits, in order, the batches of the items that next gives until io.EOF.
// Up to ahead items are open at once. Small pieces are decoded side by side; a
// large one waits for its turn and then has the whole budget.
func Run[T any](ctx context.Context, budget Budget, ahead int, next func() (T, error), open func(context.Context, T) (Piece, error), emit Emit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make([]slot, max(ahead, 1))
	defer func() {
		for i := range slots {
			slots[i].clear()
		}
	}()
	small := Budget{max(budget.Threads, ahead), budget.Memory}.Small()
	return parallel.Map(ctx, ahead, next, func(worker int, item T) (s *slot, err error) {
		defer Recover(&err)
		s = &slots[worker]
		if s.piece, err = open(ctx, item); err != nil {
			return nil, err
		}
		if s.decoded = ahead > 1 && s.piece.Bytes >= 0 && s.piece.Bytes <= small; s.decoded {
			err = s.piece.Read(ctx, Budget{1, budget.Memory}, s.keep)
		}
		return s, err
	}, func(s *slot) (err error) {
		defer Recover(&err)
		defer s.clear()
		if !s.decoded {
			return s.piece.Read(ctx, budget, emit)
		}
		for len(s.batches) > 0 && err == nil {
			batch := s.batches[0]
			s.batches = s.batches[1:]
			err = emit(batch)
		}
		return err
	})
}

// slot is the piece that one worker has open.
type slot struct {
	piece   Piece
	decoded bool
	batches []Batch
}

func (s *slot) keep(batch Batch) error {
	s.batches = append(s.batches, batch)
	return nil
}

func (s *slot) clear() {
	for _, batch := range s.batches {
		batch.Release()
	}
	if s.piece.Close != nil {
		s.piece.Close()
	}
	*s = slot{}
}
