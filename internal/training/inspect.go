package training

import (
	"context"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
)

// DatasetSummary describes a table.
type DatasetSummary struct {
	Rows    int64           `json:"rows"`
	Columns []ColumnSummary `json:"columns"`
}

// ColumnSummary is one column, and what training would do with it.
type ColumnSummary struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Missing counts nulls, empty strings and numbers that are not finite.
	Missing int64 `json:"missing"`
	// Use is "feature", "target", "weight" or "ignored", and Detail says how or why.
	Use    string `json:"use"`
	Detail string `json:"detail"`
	// Err is set if training would refuse the column. Detail is then its text.
	Err error `json:"-"`
}

// Inspect implements arrowfit.Inspect.
func Inspect(ctx context.Context, data engine.Data, o FitOptions) (*DatasetSummary, error) {
	readOptions, err := engine.GetSelectionReadOptions(o.Selection)
	if err != nil {
		return nil, err
	}
	readOptions.Only = nil
	source, err := o.Open(ctx, data, readOptions)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	schema := source.Schema()
	reader, err := source.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	counter := &missingCounter{RecordReader: reader, missingCounts: make([]int64, schema.NumFields())}
	countedSource, err := o.Open(ctx, engine.Data{Records: counter}, arrowio.Options{})
	if err != nil {
		return nil, err
	}
	store := rowstore.NewStore(o.TableMemory())
	defer store.Close()
	rows, err := loadDataset(ctx, countedSource, store, o.Selection, func(learner.Task) error { return nil })
	if err != nil {
		return nil, err
	}
	uses, err := describeUses(ctx, rows, o.Selection)
	if err != nil {
		return nil, err
	}
	summary := &DatasetSummary{Rows: counter.rowCount}
	for i, field := range schema.Fields() {
		column := uses[field.Name]
		column.Name = field.Name
		column.Type = cells.ValueType(field.Type).String()
		column.Missing = counter.missingCounts[i]
		summary.Columns = append(summary.Columns, column)
	}
	return summary, nil
}

// describeUses returns the Use and Detail of each column by name.
func describeUses(ctx context.Context, rows *dataset, selection encoding.Selection) (map[string]ColumnSummary, error) {
	uses := map[string]ColumnSummary{selection.Weight: {Use: "weight"}}
	if selection.Target != "" {
		use := ColumnSummary{Use: "target", Detail: string(learner.Regress)}
		target, err := encoding.FitTarget(ctx, rows.table, selection.Task)
		if err != nil {
			use.Detail = err.Error()
			use.Err = err
		} else if target.Task == learner.Classify {
			use.Detail = fmt.Sprintf("%s, %d classes", target.Task, len(target.Classes))
		}
		uses[selection.Target] = use
		rows.fitOptions.Target = target
	}
	columns, ignored, err := encoding.FitColumns(ctx, rows.table, rows.fitOptions)
	if err != nil {
		return nil, err
	}
	for _, column := range append(ignored, rows.ignored...) {
		uses[column.Name] = ColumnSummary{Use: "ignored", Detail: column.Reason}
	}
	for _, column := range columns {
		for _, name := range column.Sources() {
			uses[name] = ColumnSummary{Use: "feature", Detail: column.Describe()}
		}
	}
	return uses, context.Cause(ctx)
}

// missingCounter counts the rows and the missing cells that pass through it.
type missingCounter struct {
	array.RecordReader
	rowCount      int64
	missingCounts []int64
}

func (c *missingCounter) Next() bool {
	if !c.RecordReader.Next() {
		return false
	}
	c.rowCount += c.Record().NumRows()
	for i, column := range c.Record().Columns() {
		c.missingCounts[i] += int64(cells.CountMissing(column))
	}
	return true
}
