package encoding

import (
	"cmp"
	"context"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/model"
)

// Values of model.Ignored.Reason. Models hold them, so they must not change.
const (
	reasonEmpty    = "it has no values"
	reasonConstant = "it is constant"
	reasonUnique   = "text that differs on every row"
)

// FitOptions says how to fit columns.
type FitOptions struct {
	// KeepIdentifiers keeps the columns that look like identifiers.
	KeepIdentifiers bool
	// Target, if it has a task, provides the evidence for integer codes.
	Target model.Target
	// TotalRows is the row count of the whole data, if the rows are a random sample of it.
	TotalRows int64
}

// fitter holds the state of one fit. Its slices have an entry for each column, unless noted.
type fitter struct {
	FitOptions
	rows    Rows
	layout  *model.Layout
	columns []model.Column
	// previous holds the first columns as an earlier run fitted them. Each keeps its encodings.
	previous []model.Column
	// reasons says why a column is ignored. It is empty for a feature.
	reasons []string

	moments   []moments // one for each number
	isCode    []bool
	recurring []*recurringKeys
	// counted holds the entries of recurring that are set, which have at most countedTotal keys.
	counted      []*recurringKeys
	countedTotal int
	pruner       keyPruner
	// strings holds the values that have a one-hot input, by key.
	strings map[uint64]string
}

func (f *fitter) getPrevious(index int) *model.Column {
	if index < len(f.previous) {
		return &f.previous[index]
	}
	return nil
}

// getUnfittedColumn returns the name and type of c.
func getUnfittedColumn(c *model.Column) model.Column {
	return model.Column{Name: c.Name, Kind: c.Kind, StoredAs: c.StoredAs, Declared: c.Declared, Parts: c.Parts, Length: c.Length, TimeZone: c.TimeZone}
}

// runFitter fits every column of rows for both dense and typed inputs.
func runFitter(ctx context.Context, rows Rows, options FitOptions, previous []model.Column) (*fitter, error) {
	schema := rows.Schema()
	f := &fitter{
		FitOptions: options,
		rows:       rows,
		layout:     &schema.Layout,
		previous:   previous,
		reasons:    make([]string, len(schema.Columns)),
		isCode:     make([]bool, len(schema.Columns)),
		recurring:  make([]*recurringKeys, len(schema.Columns)),
		pruner:     keyPruner{limit: MaxCategories},
	}
	for _, c := range schema.Columns {
		f.columns = append(f.columns, getUnfittedColumn(&c))
	}
	steps := []func(context.Context) error{f.fitNumbers, f.fitKnots, f.fitOneHots, f.countCategories, f.fitTexts, f.fitVocabularies}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	for i := range f.columns {
		c := &f.columns[i]
		if keys := f.recurring[i]; keys != nil {
			c.Missing = keys.missingRows
		}
		if !c.HasInputs(true) {
			c.UnusedReason = cmp.Or(c.UnusedReason, reasonUnique)
		}
		if f.reasons[i] == "" && !c.HasInputs(true) && !c.HasInputs(false) {
			f.reasons[i] = c.UnusedReason
		}
	}
	return f, nil
}

// FitColumns fits a recipe's columns to rows, for any input format: see
// model.Recipe.WithFormat. Those that hold no information are returned as ignored.
func FitColumns(ctx context.Context, rows Rows, options FitOptions) (features []model.Column, ignored []model.Ignored, err error) {
	f, err := runFitter(ctx, rows, options, nil)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range f.columns {
		if f.reasons[i] == "" {
			features = append(features, column)
			continue
		}
		for _, name := range column.Sources() {
			ignored = append(ignored, model.Ignored{Name: name, Reason: f.reasons[i]})
		}
	}
	if width := (model.Recipe{Columns: features}).Width(); width > model.MaxInputs {
		return nil, nil, option.Hintf("each row would give %d inputs, and the limit is %d: choose columns with %s", width, model.MaxInputs, option.Features)
	}
	return features, ignored, nil
}
