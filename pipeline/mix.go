package pipeline

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/encoding"
)

// maxQueuedTokens bounds a batch that repeats a long text.
const maxQueuedTokens = 1 << 19

// ScoreMixedRows runs compose, and passes consume the raw scores of the rows that it
// queues, in order and in batches. queue copies the current row of mixer. flush scores
// all the queued rows, and returns the first error, after which queue does nothing.
// The last flush is implicit.
func (s *Scorer) ScoreMixedRows(ctx context.Context, mixer *encoding.RowMixer, consume func(scores []float32),
	compose func(queue func(), flush func() error) error,
) error {
	space := s.acquireWorkspace(s.maxRows)
	defer s.releaseWorkspace(space)
	inputs := space.inputs
	rowCount := 0
	var err error
	flush := func() error {
		if rowCount == 0 || err != nil {
			return err
		}
		batch := encoding.SliceForWriting(inputs, 0, rowCount)
		batch.TokenOffsets = inputs.TokenOffsets
		batch.Tokens = inputs.Tokens
		batch.TokenWeights = inputs.TokenWeights
		rowCount = 0
		if s.recipe.ExtendMax {
			ExtendMax{}.Update(batch)
		}
		var scores []float32
		if scores, err = s.callLearner(ctx, batch, space); err == nil {
			consume(scores)
		}
		return err
	}
	queue := func() {
		if err != nil {
			return
		}
		mixer.WriteRow(&inputs, rowCount)
		rowCount++
		if rowCount == s.maxRows || len(inputs.Tokens) > maxQueuedTokens {
			_ = flush() // the next flush returns the error again
		}
	}
	if err := compose(queue, flush); err != nil {
		return err
	}
	return flush()
}
