package inference

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/pipeline"
)

// The prefixes of the names of an explanation's columns, which are numbered from 1.
const (
	reasonPrefix       = "reason_"
	contributionPrefix = "contribution_"
)

// maxExplainedRows is the most rows in one task. It is low so that a small file keeps several cores busy.
const maxExplainedRows = 1024

// reasonStage adds the columns that contribute most to each row's score to the output of a predict stage.
type reasonStage struct {
	predictor   pipeline.Stage
	explainer   *explainer
	chain       pipeline.Chain
	layout      api.Layout
	maxRows     int
	reasonCount int
	columnNames arrow.Array
}

func (s *Session) newReasonStage(predictor pipeline.Stage, schema *arrow.Schema, reasonCount int) (*reasonStage, error) {
	recipe := s.Model.Recipe
	chain, err := s.getUncountedChain().WithEncoder(recipe, schema)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(recipe.Columns))
	for i := range names {
		names[i] = recipe.Columns[i].Name
	}
	columnNames, err := records.ParseArray(arrow.BinaryTypes.String, names)
	if err != nil {
		return nil, err
	}
	reasonCount = min(reasonCount, len(names))
	const valuesPerReason = 8 // a contribution, an index, an offset and a name
	return &reasonStage{
		predictor:   predictor,
		explainer:   s.explainer,
		chain:       chain,
		layout:      recipe.BatchLayout(),
		maxRows:     min(maxExplainedRows, encoding.GetBatchRows(recipe), encoding.GetRowsPerBatch(valuesPerReason*reasonCount)),
		reasonCount: reasonCount,
		columnNames: columnNames,
	}, nil
}

// MaxRows implements pipeline.RowLimiter.
func (r *reasonStage) MaxRows() int { return min(r.maxRows, pipeline.Chain{r.predictor}.MaxRows()) }

// Apply implements pipeline.Stage.
func (r *reasonStage) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	predictions, err := r.predictor.Apply(ctx, record)
	if err != nil {
		return nil, err
	}
	defer predictions.Release()
	rowCount := int(record.NumRows())
	columnIndices, contributions, err := r.computeReasons(ctx, record)
	if err != nil {
		return nil, err
	}
	var output records.Builder
	for i := range int(predictions.NumCols()) {
		output.Share(predictions, i)
	}
	for rank := range r.reasonCount {
		number := strconv.Itoa(rank + 1)
		output.Add(reasonPrefix+number, records.TakeValues(r.columnNames, columnIndices[rank*rowCount:][:rowCount]))
		output.Add(contributionPrefix+number, records.WrapSlice(contributions[rank*rowCount:][:rowCount]))
	}
	return output.Build(rowCount), nil
}

// computeReasons returns the first reason of every row, then the second, and so on.
func (r *reasonStage) computeReasons(ctx context.Context, record arrow.Record) (columnIndices []int32, contributions []float64, err error) {
	rowCount := int(record.NumRows())
	columnIndices = make([]int32, r.reasonCount*rowCount)
	contributions = make([]float64, r.reasonCount*rowCount)
	var order []int32
	for first := 0; first < rowCount; first += r.maxRows {
		err := r.explainRows(ctx, record, first, min(r.maxRows, rowCount-first), func(row int, rowContributions []float64) {
			order = sortByMagnitude(order, rowContributions)
			for rank, columnIndex := range order[:r.reasonCount] {
				columnIndices[rank*rowCount+first+row] = columnIndex
				contributions[rank*rowCount+first+row] = rowContributions[columnIndex]
			}
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return columnIndices, contributions, nil
}

func (r *reasonStage) explainRows(ctx context.Context, record arrow.Record, first, rowCount int, visit func(row int, contributions []float64)) error {
	var buffers [][]byte
	defer func() {
		for _, buffer := range buffers {
			pool.Put(buffer)
		}
	}()
	allocate := func(size int) []byte {
		buffers = append(buffers, pool.Get(size))
		return buffers[len(buffers)-1]
	}
	inputs := encoding.AllocateInputs(allocate, r.layout, rowCount)
	if err := r.chain.ApplyInto(ctx, &inputs, record, first); err != nil {
		return err
	}
	return r.explainer.explainBatch(ctx, inputs, visit)
}

// sortByMagnitude returns the indices of values by descending absolute value, and then
// in ascending order. It reuses the memory of order.
func sortByMagnitude(order []int32, values []float64) []int32 {
	order = order[:0]
	for i := range values {
		order = append(order, int32(i))
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(math.Abs(values[b]), math.Abs(values[a])), cmp.Compare(a, b))
	})
	return order
}
