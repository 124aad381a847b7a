package pipeline

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
)

type keep struct {
	stage   Stage
	indices []int
}

// NewKeep returns a stage whose output is the named columns of its input, which
// has the given schema, followed by the output of stage.
func NewKeep(stage Stage, schema *arrow.Schema, names []string) (Stage, error) {
	if len(names) == 0 {
		return stage, nil
	}
	indices, err := records.FindIndices(schema, names)
	if err != nil {
		return nil, err
	}
	return &keep{stage, indices}, nil
}

func (k *keep) MaxRows() int { return Chain{k.stage}.MaxRows() }

func (k *keep) Apply(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	result, err := k.stage.Apply(ctx, record)
	if err != nil {
		return nil, err
	}
	defer result.Release()
	var output records.Builder
	defer output.Release()
	for i, index := range k.indices {
		if name := record.ColumnName(index); result.Schema().HasField(name) {
			return nil, option.Hintf("%s %q: the output has its own column of that name", option.Keep, name)
		}
		if !slices.Contains(k.indices[:i], index) {
			output.Share(record, index)
		}
	}
	for i := range int(result.NumCols()) {
		output.Share(result, i)
	}
	return output.Build(int(record.NumRows())), nil
}
