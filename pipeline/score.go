package pipeline

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Scorer runs a started learner on rows. It is safe for concurrent use: rows are
// prepared in parallel, and the calls to the learner are serialised.
type Scorer struct {
	// InverseTemperature multiplies the scores before their softmax.
	InverseTemperature float64
	// IsLearnerConcurrent lets calls to the learner overlap.
	IsLearnerConcurrent bool

	recipe   Recipe
	layout   api.Layout
	maxRows  int // in one call to the learner
	learner  scoringLearner
	callLock sync.Mutex

	workspaceLock  sync.Mutex // guards allocate and idleWorkspaces
	allocate       encoding.Allocator
	idleWorkspaces []*workspace
}

// scoringLearner is the part of a learner that a Scorer calls.
type scoringLearner interface {
	Predict(ctx context.Context, batch api.Batch, scores []float32) error
}

// workspace has room for one batch and its scores.
type workspace struct {
	inputs api.Batch
	scores []float32
	// borrowed holds the buffers that came from the pool.
	borrowed [][]byte
}

// NewScorer returns a scorer of recipe's inputs. allocate provides the memory of
// batches. If it is nil, each call borrows only as much as its rows need.
func NewScorer(recipe Recipe, l scoringLearner, allocate func(size int) []byte) *Scorer {
	return &Scorer{
		InverseTemperature: 1,
		recipe:             recipe,
		layout:             recipe.BatchLayout(),
		maxRows:            encoding.GetBatchRows(recipe),
		learner:            l,
		allocate:           allocate,
	}
}

// Predictions holds the predictions for some rows, and their labels where those are known.
type Predictions struct {
	// Predicted holds a class index for each row.
	Predicted []int32
	// Probabilities holds a column for each class, if they were requested or the decision rule needed them.
	Probabilities [][]float32
	// Values holds a regression's predictions, in the target's units.
	Values []float64

	// Classes holds the true class indices, with -1 for a label that is not a class.
	Classes []int32
	// Targets holds a regression's true values.
	Targets []float64
	// Weights is nil if all rows have the same weight. A row with weight 0 does not count.
	Weights []float64
	// Unlabelled is the number of rows whose weight is 0 because they have no label.
	Unlabelled int
}

func (s *Scorer) newPredictions(rowCount int, withProbabilities bool) *Predictions {
	target := &s.recipe.Target
	if target.Task == api.Regress {
		return &Predictions{Values: make([]float64, rowCount)}
	}
	predictions := &Predictions{Predicted: make([]int32, rowCount)}
	if withProbabilities || target.Decision.HasRule() {
		values := make([]float32, rowCount*len(target.Classes))
		for class := range target.Classes {
			predictions.Probabilities = append(predictions.Probabilities, values[class*rowCount:][:rowCount:rowCount])
		}
	}
	return predictions
}

// acquireWorkspace returns room for rowCount rows, or for maxRows if that is less.
func (s *Scorer) acquireWorkspace(rowCount int) *workspace {
	if s.allocate == nil {
		space := &workspace{borrowed: make([][]byte, 0, 4)}
		s.fillWorkspace(space, space.borrow, min(rowCount, s.maxRows))
		return space
	}
	s.workspaceLock.Lock()
	defer s.workspaceLock.Unlock()
	if last := len(s.idleWorkspaces) - 1; last >= 0 {
		space := s.idleWorkspaces[last]
		s.idleWorkspaces = s.idleWorkspaces[:last]
		return space
	}
	space := new(workspace)
	s.fillWorkspace(space, s.allocate, s.maxRows)
	return space
}

func (s *Scorer) fillWorkspace(space *workspace, allocate encoding.Allocator, rowCount int) {
	space.inputs = encoding.AllocateInputs(allocate, s.layout, rowCount)
	space.scores = encoding.Allocate[float32](allocate, rowCount*s.recipe.Target.Outputs())
}

func (w *workspace) borrow(size int) []byte {
	buffer := pool.Get(size)
	w.borrowed = append(w.borrowed, buffer)
	return buffer
}

func (s *Scorer) releaseWorkspace(space *workspace) {
	if s.allocate == nil {
		for _, buffer := range space.borrowed {
			pool.Put(buffer)
		}
		return
	}
	s.workspaceLock.Lock()
	defer s.workspaceLock.Unlock()
	s.idleWorkspaces = append(s.idleWorkspaces, space)
}

// callLearner returns the scores of at most maxRows rows, in the memory of space.
func (s *Scorer) callLearner(ctx context.Context, batch api.Batch, space *workspace) ([]float32, error) {
	scores := space.scores[:batch.Rows*s.recipe.Target.Outputs()]
	if !s.IsLearnerConcurrent {
		s.callLock.Lock()
		defer s.callLock.Unlock()
	}
	return scores, s.learner.Predict(ctx, batch.StripLabels(), scores)
}

// ScoreRecord predicts the rows of record, which chain turns into inputs.
func (s *Scorer) ScoreRecord(ctx context.Context, chain Chain, record arrow.Record, withProbabilities bool) (*Predictions, error) {
	return s.ScoreAndVisit(ctx, chain, record, withProbabilities, func(api.Batch, int) {})
}

// ScoreAndVisit is ScoreRecord, and also passes visit each batch of inputs, with the
// index in record of its first row. A batch is valid during the call.
func (s *Scorer) ScoreAndVisit(ctx context.Context, chain Chain, record arrow.Record, withProbabilities bool,
	visit func(inputs api.Batch, first int),
) (*Predictions, error) {
	rowCount := int(record.NumRows())
	predictions := s.newPredictions(rowCount, withProbabilities)
	space := s.acquireWorkspace(rowCount)
	defer s.releaseWorkspace(space)
	for first := 0; first < rowCount; first += s.maxRows {
		batch := space.inputs.Slice(0, min(s.maxRows, rowCount-first))
		if err := chain.ApplyInto(ctx, &batch, record, first); err != nil {
			return nil, err
		}
		scores, err := s.callLearner(ctx, batch, space)
		if err != nil {
			return nil, err
		}
		s.decodeScores(predictions, first, scores)
		visit(batch, first)
	}
	return predictions, nil
}

// ComputeScores returns the learner's raw scores for batch, row by row.
func (s *Scorer) ComputeScores(ctx context.Context, batch api.Batch) ([]float32, error) {
	allScores := make([]float32, 0, batch.Rows*s.recipe.Target.Outputs())
	space := s.acquireWorkspace(batch.Rows)
	defer s.releaseWorkspace(space)
	for first := 0; first < batch.Rows; first += s.maxRows {
		scores, err := s.callLearner(ctx, batch.Slice(first, min(first+s.maxRows, batch.Rows)), space)
		if err != nil {
			return nil, err
		}
		allScores = append(allScores, scores...)
	}
	return allScores, nil
}

// DecodeScores turns raw scores into predictions. The labels are those of batch,
// which needs no inputs.
func (s *Scorer) DecodeScores(scores []float32, batch api.Batch, withProbabilities bool) *Predictions {
	predictions := s.newPredictions(len(scores)/s.recipe.Target.Outputs(), withProbabilities)
	predictions.Classes = append(predictions.Classes, batch.Classes...)
	for _, value := range batch.Targets {
		predictions.Targets = append(predictions.Targets, encoding.UnscaleTarget(&s.recipe.Target, value))
	}
	for _, weight := range batch.Weights {
		predictions.Weights = append(predictions.Weights, float64(weight))
	}
	s.decodeScores(predictions, 0, scores)
	return predictions
}

// decodeScores fills the rows of dst that start at first.
func (s *Scorer) decodeScores(dst *Predictions, first int, scores []float32) {
	target := &s.recipe.Target
	if target.Task == api.Regress {
		decodeAmounts(dst.Values[first:], scores, target)
		return
	}
	matrix := kernel.Dense(scores, len(scores)/len(target.Classes), len(target.Classes))
	for i := range matrix.Rows {
		row := scores[i*matrix.Cols:][:matrix.Cols]
		best := 0
		for class := 1; class < len(row); class++ {
			if row[class] > row[best] {
				best = class
			}
		}
		dst.Predicted[first+i] = int32(best)
	}
	if dst.Probabilities != nil {
		computeSoftmax(dst.Probabilities, first, matrix, s.InverseTemperature)
		target.Decision.ApplyRule(dst.Predicted, dst.Probabilities, first, first+matrix.Rows)
	}
}

func decodeAmounts(dst []float64, scores []float32, target *model.Target) {
	for i, score := range scores {
		dst[i] = encoding.UnscaleTarget(target, score)
	}
}

// computeSoftmax writes the probabilities of each class to its column of dst, starting at row first.
func computeSoftmax(dst [][]float32, first int, scores kernel.Mat, inverseTemperature float64) {
	blockRows := min(kernel.Pad(scores.Rows), kernel.Pad(1+4096/scores.Cols))
	block := kernel.NewMat(scores.Cols, blockRows)
	logSums := make([]float32, blockRows)
	for from := 0; from < scores.Rows; from += blockRows {
		rowCount := min(blockRows, scores.Rows-from)
		kernel.Transpose(block.ColRange(0, rowCount), scores.RowRange(from, from+rowCount))
		if inverseTemperature != 1 {
			for i, score := range block.Data {
				block.Data[i] = float32(min(max(float64(score)*inverseTemperature, -1e30), 1e30))
			}
		}
		kernel.SoftmaxColumns(block, logSums)
		for class, column := range dst {
			copy(column[first+from:][:rowCount], block.Row(class))
		}
	}
}
