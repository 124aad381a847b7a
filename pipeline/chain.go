package pipeline

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// Chain is stages applied one after another.
type Chain []Stage

// NewChain returns the stages that turn records into a learner's inputs. It is the
// one definition that training, prediction and transforms run. counter may be nil.
//
// The chain takes raw rows, which is what training stores and shuffles. For
// records of input columns, put the encode stage before it with WithEncoder.
func NewChain(recipe Recipe, counter *encoding.ImputationCounter) Chain {
	chain := Chain{newNormalize(recipe, counter)}
	if recipe.ExtendMax {
		chain = append(chain, ExtendMax{})
	}
	return chain
}

// WithEncoder returns c preceded by the encode stage of recipe, for records of the given schema.
func (c Chain) WithEncoder(recipe Recipe, schema *arrow.Schema) (Chain, error) {
	encoder, err := encoding.NewRowEncoder(schema, recipe.Columns)
	if err != nil {
		return nil, err
	}
	encoder.AcceptVariants()
	blockRows := min(encoder.GetBlockRows(), max(128, records.CacheBytes/(4*recipe.Width()+1)))
	return append(Chain{&encode{encoder: encoder, blockRows: blockRows}}, c...), nil
}

// Apply runs each stage on the output of the one before.
func (c Chain) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	record.Retain()
	for _, stage := range c {
		next, err := stage.Apply(ctx, record)
		record.Release()
		if err != nil {
			return nil, err
		}
		record = next
	}
	return record, nil
}

// MaxRows implements RowLimiter.
func (c Chain) MaxRows() int {
	limit := math.MaxInt
	for _, stage := range c {
		if limiter, ok := stage.(RowLimiter); ok {
			limit = min(limit, limiter.MaxRows())
		}
	}
	return limit
}

// ApplyInto is Apply for the dst.Rows rows of record that start at from, with the
// result written to dst, such as memory shared with a plugin. Tokens are appended.
// It fuses the stages of NewChain: they run on blocks of rows that stay in cache,
// with no records between them.
func (c Chain) ApplyInto(ctx context.Context, dst *api.Batch, record arrow.Record, from int) error {
	if len(c) == 0 {
		return copyInputs(dst, record, from)
	}
	if stage, ok := c[0].(*encode); ok {
		return forEachBlock(dst, stage.blockRows, func(block *api.Batch, offset int) error {
			raw, err := stage.encodeRows(ctx, record, from+offset, from+offset+block.Rows)
			if err != nil {
				return err
			}
			if next, ok := c[1:].getFusedNormalize(); ok {
				defer raw.Release()
				return next.applyRowsInto(block, raw, 0, c[2:].updateBatch)
			}
			rawRecord := stage.encoder.BuildRecord(raw, record, from+offset)
			defer rawRecord.Release()
			return c[1:].ApplyInto(ctx, block, rawRecord, 0)
		})
	}
	if stage, ok := c.getFusedNormalize(); ok {
		return stage.applyInto(dst, record, from, c[1:].updateBatch)
	}
	slice := record.NewSlice(int64(from), int64(from+dst.Rows))
	defer slice.Release()
	output, err := c[0].Apply(ctx, slice)
	if err != nil {
		return records.OffsetErrorRow(err, int64(from))
	}
	defer output.Release()
	return c[1:].ApplyInto(ctx, dst, output, 0)
}

// inPlaceStage is a Stage that can also run on a batch that has room for its output.
type inPlaceStage interface {
	Update(batch api.Batch)
}

// getFusedNormalize returns the first stage, if that is normalize and all the others run in place.
func (c Chain) getFusedNormalize() (*normalize, bool) {
	if len(c) == 0 {
		return nil, false
	}
	stage, ok := c[0].(*normalize)
	return stage, ok && c[1:].isInPlace()
}

func (c Chain) isInPlace() bool {
	for _, stage := range c {
		if _, ok := stage.(inPlaceStage); !ok {
			return false
		}
	}
	return true
}

func (c Chain) updateBatch(batch api.Batch) {
	for _, stage := range c {
		stage.(inPlaceStage).Update(batch)
	}
}

// forEachBlock passes fill consecutive slices of dst, each with its offset, and
// appends the tokens that fill gives them to those of dst.
func forEachBlock(dst *api.Batch, blockRows int, fill func(block *api.Batch, offset int) error) error {
	var block api.Batch
	for offset := 0; offset < dst.Rows; offset += blockRows {
		block = encoding.SliceForWriting(*dst, offset, min(offset+blockRows, dst.Rows))
		if err := fill(&block, offset); err != nil {
			return err
		}
		encoding.AppendTokens(dst, block)
	}
	return nil
}

func copyInputs(dst *api.Batch, record arrow.Record, from int) error {
	src, err := viewInputs(record)
	if err != nil {
		return err
	}
	if src.Width != dst.Width || src.Rows < from+dst.Rows {
		return errors.New("the output of the stages does not have the shape of the batch")
	}
	src = src.Slice(from, from+dst.Rows)
	copy(dst.Features, src.Features)
	copy(dst.Ranks, src.Ranks)
	copy(dst.Categories, src.Categories)
	encoding.AppendTokens(dst, src)
	return nil
}
