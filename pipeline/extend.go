package pipeline

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
)

// ExtendMax is the stage that appends to each row of features its largest value.
type ExtendMax struct{}

// Apply implements Stage.
func (e ExtendMax) Apply(_ context.Context, record arrow.Record) (arrow.Record, error) {
	src, err := viewInputs(record)
	if err != nil {
		return nil, err
	}
	var output records.Builder
	dst := addInputs(&output, api.Layout{Width: src.Width + 1}, src.Rows)
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
	e.Update(dst)
	for i := range int(record.NumCols()) {
		if record.ColumnName(i) != featuresColumn {
			output.Share(record, i)
		}
	}
	return output.Build(src.Rows), nil
}

// Update sets the last feature of each row of batch to the maximum of the others.
func (ExtendMax) Update(batch api.Batch) {
	features := kernel.Dense(batch.Features, batch.Rows, batch.Width)
	kernel.AppendMax(features, features.ColRange(0, batch.Width-1))
}
