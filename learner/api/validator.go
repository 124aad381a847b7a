package api

import (
	"cmp"
	"errors"
	"fmt"
)

// ErrNotStarted is the error of a method that is called before a successful Start.
var ErrNotStarted = errors.New("was called before a successful Start")

// BatchValidator checks that batches match one job and plan, so that a learner
// can index them without bounds errors. It reads the indices, and not the floats.
// A nil validator returns ErrNotStarted.
type BatchValidator struct {
	layout      Layout
	task        Task
	classCount  int
	expectFolds bool
	// categories and texts are in the order of their Offset.
	categories []Column
	texts      []Column
	// cardinalities holds that of each of categories, contiguously.
	cardinalities []uint32
}

// NewBatchValidator returns the validator of the batches of job under plan.
func NewBatchValidator(job Job, plan Plan) *BatchValidator {
	v := &BatchValidator{
		layout:      job.Layout(plan),
		task:        job.Task,
		classCount:  len(job.Classes),
		expectFolds: plan.Folds,
	}
	if plan.Typed {
		v.categories = job.ColumnsOf(CategoryKind)
		v.texts = job.ColumnsOf(TextKind)
	}
	for _, column := range v.categories {
		v.cardinalities = append(v.cardinalities, uint32(column.Cardinality))
	}
	return v
}

// CheckTraining checks a batch for Train: its inputs, labels and folds.
func (v *BatchValidator) CheckTraining(batch Batch) error {
	if err := v.CheckInputs(batch); err != nil {
		return err
	}
	if err := v.CheckLabels(batch); err != nil {
		return err
	}
	if !v.expectFolds {
		return nil
	}
	if i := findOutOfRange(batch.Folds, FoldCount); i >= 0 {
		return fmt.Errorf("row %d of the batch has fold %d, outside 0 to %d", i, batch.Folds[i], FoldCount-1)
	}
	return checkSize("folds", len(batch.Folds), batch.Rows, 1)
}

// CheckInputs checks a batch for Predict, which needs no labels.
func (v *BatchValidator) CheckInputs(batch Batch) error {
	if v == nil {
		return ErrNotStarted
	}
	if batch.Rows < 0 || batch.Rows > 0 && batch.Width != v.layout.Width {
		return fmt.Errorf("the batch has %d rows of width %d, expected width %d", batch.Rows, batch.Width, v.layout.Width)
	}
	err := cmp.Or(
		checkSize("features", len(batch.Features), batch.Rows, v.layout.Width),
		checkSize("ranks", len(batch.Ranks), batch.Rows, v.layout.RankCount),
		checkSize("categories", len(batch.Categories), batch.Rows, v.layout.CategoryCount),
		checkOptionalSize("classes", len(batch.Classes), batch.Rows),
		checkOptionalSize("targets", len(batch.Targets), batch.Rows),
		checkOptionalSize("weights", len(batch.Weights), batch.Rows),
		checkOptionalSize("folds", len(batch.Folds), batch.Rows),
	)
	if err != nil {
		return err
	}
	return cmp.Or(v.checkCategories(batch.Categories), v.checkTokens(batch))
}

// CheckLabels checks only the Classes or Targets of a batch, and its Weights.
func (v *BatchValidator) CheckLabels(batch Batch) error {
	if v == nil {
		return ErrNotStarted
	}
	if err := checkOptionalSize("weights", len(batch.Weights), batch.Rows); err != nil {
		return err
	}
	if v.task == Regress {
		return checkSize("targets", len(batch.Targets), batch.Rows, 1)
	}
	if i := findOutOfRange(batch.Classes, v.classCount); i >= 0 {
		return fmt.Errorf("row %d has class number %d, for a job with %d classes", i, batch.Classes[i], v.classCount)
	}
	return checkSize("classes", len(batch.Classes), batch.Rows, 1)
}

func (v *BatchValidator) checkCategories(indices []int32) error {
	cardinalities := v.cardinalities
	for ; len(indices) > 0; indices = indices[len(cardinalities):] {
		for i, index := range indices[:len(cardinalities)] {
			if uint32(index) >= cardinalities[i] {
				return newIndexError("category", index, v.categories[i])
			}
		}
	}
	return nil
}

func (v *BatchValidator) checkTokens(batch Batch) error {
	offsets := batch.TokenOffsets
	if len(batch.TokenWeights) != len(batch.Tokens) {
		return fmt.Errorf("the batch has %d token weights for %d tokens", len(batch.TokenWeights), len(batch.Tokens))
	}
	textCount := max(len(offsets)-1, 0)
	if err := checkSize("texts", textCount, batch.Rows, len(v.texts)); err != nil {
		return err
	}
	for i := range textCount {
		if offsets[i] < 0 || offsets[i] > offsets[i+1] || int(offsets[i+1]) > len(batch.Tokens) {
			return fmt.Errorf("text %d of the batch has token offsets %d to %d, for %d tokens", i, offsets[i], offsets[i+1], len(batch.Tokens))
		}
		tokens := batch.Tokens[offsets[i]:offsets[i+1]]
		column := &v.texts[i%len(v.texts)]
		if j := findOutOfRange(tokens, column.Cardinality); j >= 0 {
			return newIndexError("token", tokens[j], *column)
		}
	}
	return nil
}

// findOutOfRange returns the position of the first value outside 0 to limit-1, or -1.
func findOutOfRange(values []int32, limit int) int {
	for i, value := range values {
		if uint32(value) >= uint32(limit) {
			return i
		}
	}
	return -1
}

func newIndexError(kind string, index int32, column Column) error {
	return fmt.Errorf("the batch has %s index %d in column %q, whose cardinality is %d", kind, index, column.Name, column.Cardinality)
}

func checkSize(field string, size, rowCount, width int) error {
	if size != rowCount*width {
		return fmt.Errorf("there are %d %s, expected %d rows x %d", size, field, rowCount, width)
	}
	return nil
}

func checkOptionalSize(field string, size, rowCount int) error {
	if size == 0 {
		return nil
	}
	return checkSize(field, size, rowCount, 1)
}
