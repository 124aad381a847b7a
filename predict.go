package arrowfit

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/pipeline"
)

// PredictOptions says how to apply a model.
type PredictOptions struct {
	Config
	// Learner is the path of the model's plugin, if that is not installed.
	Learner string
	// Keep lists input columns to copy to the output, before the new ones.
	Keep []string
	// Probabilities adds a column probability_CLASS for each class.
	Probabilities bool
	// Threshold, if not 0, overrides the least probability at which the positive one of two classes is predicted.
	Threshold float64
	// Interval, if not 0, adds the columns prediction_lower and prediction_upper,
	// between which this share of a regression's true values is expected to lie.
	Interval float64
	// Explain adds the columns reason_1 and contribution_1, up to this number: the input
	// columns whose Shapley values move each row's score most from a typical row's.
	Explain int
	// MaxDrift, if not 0, fails the call with a *DriftError if a column's population
	// stability index is over it. PredictTo then writes nothing, and Rows.Err returns
	// the error after the last row. A Predictor has no last row, so it refuses MaxDrift.
	MaxDrift float64
}

// What predictions report besides their rows.
type (
	// Drift is how the values of one column differ from those of the training rows.
	Drift = drift.Column
	// DriftError lists the columns whose drift is over PredictOptions.MaxDrift.
	DriftError = drift.LimitError
	// Explanation says which score the contributions of PredictOptions.Explain add up to.
	Explanation = inference.Explanation
)

func (o PredictOptions) convert() inference.Options {
	return inference.Options{
		LearnerPath:   o.Learner,
		Keep:          o.Keep,
		Probabilities: o.Probabilities,
		Threshold:     o.Threshold,
		Interval:      o.Interval,
		ReasonCount:   o.Explain,
		MaxDrift:      o.MaxDrift,
	}
}

// Rows is a stream of results. Check Err after Next returns false. Releasing it
// stops its plugin and closes its files.
type Rows struct {
	array.RecordReader
	stream *inference.Stream
}

func newRows(stream *inference.Stream, err error) (*Rows, error) {
	if err != nil {
		return nil, err
	}
	return &Rows{RecordReader: stream, stream: stream}, nil
}

// Gaps counts the missing values and unknown categories in the rows so far.
func (r *Rows) Gaps() []pipeline.Gap { return r.stream.GetImputationCounts() }

// Drift returns the drift of each column in the rows so far. It returns nil if there are
// none, for a transform, and for a model with no Profiles.
func (r *Rows) Drift() []Drift { return r.stream.GetDrift() }

// Explanation describes the contributions. It returns nil without the option Explain.
func (r *Rows) Explanation() *Explanation { return r.stream.GetExplanation() }

// Destination is a file to write, which appears whole or not at all.
type Destination struct {
	// Path is a file, an s3:// URL, or "-" for Stdout.
	Path string
	// Format is "parquet", "arrow" or "csv". If it is empty, the extension
	// decides, and "-" gets an Arrow stream.
	Format string
	// RawCSV writes text as it is, even if a spreadsheet would run it as a formula.
	RawCSV bool
	// Stdout is what the path "-" writes to; nil means os.Stdout.
	Stdout io.Writer
}

// Written is what went to a Destination.
type Written struct {
	Rows int64          `json:"rows"`
	Gaps []pipeline.Gap `json:"gaps,omitempty"`
	// Escaped counts the CSV cells that were changed to stay text in a spreadsheet.
	Escaped int64 `json:"escaped_cells,omitempty"`
	// Drift and Explanation are those of Rows.
	Drift       []Drift      `json:"drift,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`
}

// writeStream checks d, and then writes the stream that open returns.
func (d Destination) writeStream(ctx context.Context, data Data, open func() (*inference.Stream, error)) (Written, error) {
	if err := arrowio.CheckOutput(d.Path, d.Format); err != nil {
		return Written{}, OptionError{Field: "Destination", Cause: err}
	}
	if err := engine.RefuseOverwrite(data.source.Paths, d.Path); err != nil {
		return Written{}, err
	}
	if d.Path == "-" && d.Stdout == nil {
		stdout, err := storage.GetStdout()
		if err != nil {
			return Written{}, err
		}
		d.Stdout = stdout
	}
	stream, err := open()
	if err != nil {
		return Written{}, err
	}
	defer stream.Release()
	rowCount, escapedCount, err := stream.WriteFile(ctx, d.Path, arrowio.WriteOptions{Format: d.Format, Stdout: d.Stdout, RawCSV: d.RawCSV})
	return Written{
		Rows:        rowCount,
		Gaps:        stream.GetImputationCounts(),
		Escaped:     escapedCount,
		Drift:       stream.GetDrift(),
		Explanation: stream.GetExplanation(),
	}, err
}

// Predict returns one row for each row of data, in order, with the column
// "prediction". It streams: rows are read as the result is. Release the result.
func Predict(ctx context.Context, m *Model, data Data, o PredictOptions) (*Rows, error) {
	return newRows(inference.Predict(ctx, o.newEnvironment(), m, data.source, o.convert()))
}

// PredictTo is Predict, writing the rows to a file.
func PredictTo(ctx context.Context, m *Model, data Data, to Destination, o PredictOptions) (Written, error) {
	options := o.convert()
	options.DictionaryField = new(arrowio.PlainText(pipeline.PredictionColumn))
	return to.writeStream(ctx, data, func() (*inference.Stream, error) {
		return inference.Predict(ctx, o.newEnvironment(), m, data.source, options)
	})
}

// Transform returns the inputs that the model's learner gets, a column for each.
// It needs no plugin. Release the result.
func Transform(ctx context.Context, m *Model, data Data, o PredictOptions) (*Rows, error) {
	return newRows(inference.Transform(ctx, o.newEnvironment(), m, data.source, o.convert()))
}

// TransformTo is Transform, writing the rows to a file.
func TransformTo(ctx context.Context, m *Model, data Data, to Destination, o PredictOptions) (Written, error) {
	return to.writeStream(ctx, data, func() (*inference.Stream, error) {
		return inference.Transform(ctx, o.newEnvironment(), m, data.source, o.convert())
	})
}
