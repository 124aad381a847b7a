package training

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// dataset is stored rows that have no recipe yet.
type dataset struct {
	table *rowstore.Table
	// ignored lists the columns that their types or the options exclude.
	ignored    []model.Ignored
	fitOptions encoding.FitOptions
	reading    model.Reading
	// survey, if set, describes the whole data, of which table is a random sample.
	survey *encoding.Survey
}

// loadDataset is loadUnparsedDataset, with the strings that hold numbers or times converted.
func loadDataset(ctx context.Context, source *engine.Source, store *rowstore.Store, selection encoding.Selection,
	checkTask func(learner.Task) error, known ...model.Column,
) (*dataset, error) {
	d, err := loadUnparsedDataset(ctx, source, store, selection, checkTask, known...)
	if err != nil {
		return nil, err
	}
	parsedColumns, err := encoding.InferParsedColumns(d.table)
	if err == nil && parsedColumns != nil {
		d.table, err = d.table.ParseColumns(ctx, parsedColumns)
	}
	return d, err
}

// loadUnparsedDataset stores every column of source that could be a feature, and closes
// source. It calls checkTask as soon as the task is known, if that is before the end.
// A column that has no value, and so no type, is stored as known describes it.
func loadUnparsedDataset(ctx context.Context, source *engine.Source, store *rowstore.Store, selection encoding.Selection,
	checkTask func(learner.Task) error, known ...model.Column,
) (*dataset, error) {
	columns, ignored, err := selection.FindCandidates(source.Schema(), arrowio.IsIndex)
	if err != nil {
		return nil, err
	}
	columns, ignored = encoding.RestoreUntyped(columns, ignored, known)
	reader, err := source.Read(ctx, append(model.Recipe{Columns: columns}.Sources(), selection.Target, selection.Weight, selection.GetSplitColumn().Name))
	if err != nil {
		return nil, err
	}
	lookahead := encoding.NewLookaheadReader(reader)
	defer lookahead.Close()
	task := selection.Task
	if task == "" && selection.Target != "" {
		task = lookahead.InferTask(selection.Target)
	}
	if task != "" {
		if err := checkTask(task); err != nil {
			return nil, err
		}
	}
	hasNamedFeatures := len(selection.Features) > 0
	columns, irregular, err := lookahead.ResolveLengths(columns, hasNamedFeatures)
	if err != nil {
		return nil, err
	}
	reading := source.DescribeReading(columns)
	loadOptions := rowstore.LoadOptions{Columns: columns, Target: selection.Target, Weight: selection.Weight, Split: selection.GetSplitColumn(), Store: store}
	table, err := source.LoadTable(ctx, lookahead, loadOptions)
	if err != nil {
		return nil, err
	}
	fitOptions := encoding.FitOptions{KeepIdentifiers: hasNamedFeatures}
	return &dataset{table: table, reading: reading, ignored: append(ignored, irregular...), fitOptions: fitOptions}, nil
}

// fitRecipe fits a recipe to table, which holds all or some of the rows of d.
func (d *dataset) fitRecipe(ctx context.Context, table *rowstore.Table, target model.Target) (model.Recipe, error) {
	options := d.fitOptions
	options.Target = target
	if d.survey != nil {
		options.TotalRows = d.survey.Usable()
	}
	columns, ignored, err := encoding.FitColumns(ctx, table, options)
	if err != nil {
		return model.Recipe{}, err
	}
	recipe := model.Recipe{Columns: columns, Ignored: slices.Concat(d.ignored, ignored), Target: target, Reading: d.reading}
	if d.survey != nil {
		recipe = d.survey.CompleteRecipe(recipe, table.Schema())
	}
	return recipe, checkHasFeatures(recipe)
}

func checkHasFeatures(recipe model.Recipe) error {
	if len(recipe.Columns) > 0 {
		return nil
	}
	message := "the data has no column to learn from"
	for _, column := range recipe.Ignored[:min(len(recipe.Ignored), 10)] {
		message += fmt.Sprintf("; %q is left out: %s", column.Name, column.Reason)
	}
	return errors.New(message)
}
