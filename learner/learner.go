// Package learner is all that the author of an arrowfit plugin imports.
//
// Implement [Learner] and pass it to [Serve] in a program named
// arrowfit-learner-NAME. The host reads, encodes, scales and shuffles the data,
// validates options, and saves and restores state.
package learner

import "context"

// Learner is one learning algorithm. Its methods are never called concurrently.
//
// A training run is Start, then for each pass Train on every batch and EndPass.
// Predict and State may come at any time after Start, and must not change what
// training does next. Start may come again, and then begins a new job.
//
// The same job and rows must give the same results, whatever Job.Threads is.
// zerolog.Ctx(ctx) is a logger whose lines join the host's.
type Learner interface {
	// Describe says what the learner is and which options it takes.
	Describe() Info
	// Start forgets any earlier job, restores job.State if there is one, and
	// says how the learner wants its rows.
	Start(ctx context.Context, job Job) (Plan, error)
	// Train learns from a batch, and returns its mean loss or mistake rate.
	// It returns ErrDone with that loss if it needs no more rows.
	Train(ctx context.Context, batch Batch) (loss float64, err error)
	// EndPass follows the last batch of each pass.
	EndPass(ctx context.Context) (Outcome, error)
	// Predict fills scores, row by row, with Job.Outputs finite numbers for each
	// row. The first of the largest is the predicted class, and their softmax is
	// the probabilities. For regression the one score is the scaled target.
	// A row's scores must not depend on the other rows of the batch.
	Predict(ctx context.Context, batch Batch, scores []float32) error
	// State returns all that Start needs to go on exactly from here. The arrays
	// may share memory with the learner: they are read before the next call.
	State(ctx context.Context) (State, error)
}

// Base gives a Learner the default of every method that has one. Embed it, and
// methods added in later versions will not break the build.
type Base struct{}

// EndPass asks for the next pass, and reports nothing.
func (Base) EndPass(context.Context) (Outcome, error) { return Outcome{}, nil }

// Exporter is a Learner that can write its Predict as ONNX.
type Exporter interface {
	// Export returns a serialised ONNX GraphProto of opset 17, with the output
	// "scores" (float, rows x Job.Outputs). Its inputs follow Job.Layout, and each
	// is present only if its width is not 0:
	//
	//	"features"    float, rows x Width
	//	"ranks"       float, rows x RankCount
	//	"categories"  int64, rows x CategoryCount
	//
	// A layout with text cannot be exported.
	Export(ctx context.Context) ([]byte, error)
}

// Planar is a Learner that decides by the sector in which a complex sum falls.
// Reports plot those sums.
type Planar interface {
	Sums(ctx context.Context, batch Batch) (Sums, error)
}
