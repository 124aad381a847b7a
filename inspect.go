package arrowfit

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/training"
)

// InspectOptions holds the choices that training would be given. All may be left empty.
type InspectOptions struct {
	Config
	Columns
}

// The results of Inspect.
type (
	// Survey holds a table's row count, and a ColumnSurvey for each column.
	Survey = training.DatasetSummary
	// ColumnSurvey is one column, and what training would do with it.
	ColumnSurvey = training.ColumnSummary
)

// Inspect reads all of data, and says how training would use each column.
func Inspect(ctx context.Context, data Data, o InspectOptions) (*Survey, error) {
	return training.Inspect(ctx, data.source, training.FitOptions{Environment: o.newEnvironment(), Selection: encoding.Selection(o.Columns)})
}
