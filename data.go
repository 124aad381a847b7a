package arrowfit

import (
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/learner"
)

// Data is a source of rows.
type Data struct{ source engine.Data }

// Files is the rows of Parquet, Arrow or CSV files, directories, globs, s3:// URLs,
// or "-" for standard input.
func Files(paths ...string) Data { return Data{engine.Data{Paths: paths}} }

// Records is the rows of a reader, which is read once. The caller keeps its reference.
func Records(reader array.RecordReader) Data { return Data{engine.Data{Records: reader}} }

// RefuseOverwrite returns an OptionError if any of the outputs is one of the inputs,
// or is inside an input directory or glob.
func RefuseOverwrite(inputs []string, outputs ...string) error {
	return engine.RefuseOverwrite(inputs, outputs...)
}

// Columns says what each column of the data is for.
type Columns struct {
	// Target is the column to predict.
	Target string
	// Task is inferred from the target if it is empty.
	Task learner.Task
	// Features, if set, are the only columns to learn from, and are used even if
	// they look like identifiers. Ignore lists columns to leave out.
	Features, Ignore []string
	// Complex joins real columns, as "RE:IM" or "X1:X2:X3:X4".
	Complex []string
	// Text lists columns to read as strings, even if they hold or look like numbers.
	// The data decides whether each is a category or free text.
	Text []string
	// Categorical lists columns whose values are categories, whatever their type.
	Categorical []string
	// Weight names a column of row weights.
	Weight string
	// SplitByTime or SplitByGroup names a column that governs every split of the rows,
	// those inside the learner too. The first holds out the latest rows. The second keeps
	// equal values on one side, and its column is a feature only if Features names it.
	SplitByTime, SplitByGroup string
}
