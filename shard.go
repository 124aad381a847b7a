package arrowfit

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/training"
	"github.com/arrowfit/arrowfit/pipeline"
)

// The data that the steps of a sharded run exchange.
type (
	// Census summarises the target and the columns of one part of the data, or with Add of several.
	Census = pipeline.Census
	// RowCounts is embedded in Census.
	RowCounts = encoding.RowCounts
	// Turn locates one call of TrainShard in its run: its Worker of Workers and its Round
	// of Rounds and Pass of Passes, from 1, and TotalRows, the Usable count of the Census of all the data.
	Turn = training.ShardPosition
	// Part is one worker's result of one round. WriteTo writes its file.
	Part = training.WorkerUpdate
)

// CheckShardable returns an error if the learner of o cannot be trained in
// shards. It reads no data, so it asks about a placeholder job; a learner that
// refuses that job passes here, and StartShards asks again about the real one.
func CheckShardable(ctx context.Context, o TrainOptions) error {
	return training.CheckShardable(ctx, o.convert())
}

// SurveyShard returns the Census of one part of the data. columns should be those of StartShards.
func SurveyShard(ctx context.Context, data Data, config Config, columns Columns) (Census, error) {
	return training.SurveyShard(ctx, data.source, training.FitOptions{Environment: config.newEnvironment(), Selection: encoding.Selection(columns)})
}

// StartShards begins a run over all the rows that the census counted. It fits
// the recipe to data, a random share of those rows, and trains on that. Given
// all the rows, it makes the same model as Train. It also returns the number of rows read.
func StartShards(ctx context.Context, data Data, all Census, o TrainOptions) (m *Model, read int64, err error) {
	return training.StartShards(ctx, data.source, all, o.convert())
}

// GetShardPasses returns the number of passes that suits a run whose first model is m,
// and whose TrainOptions.Epochs is epochs.
// One pass also works, but repeats each worker's rows between two merges, which costs accuracy.
func GetShardPasses(m *Model, epochs int) int { return training.GetPassCount(m, epochs) }

// TrainShard trains o.From on one worker's rows of one round, with the seed and
// options that the run started with. The data may have no rows. It also returns
// the number of rows read.
func TrainShard(ctx context.Context, data Data, turn Turn, o TrainOptions) (part *Part, read int64, err error) {
	return training.TrainShard(ctx, data.source, turn, o.convert())
}

// LoadPart reads a part from a file or an s3:// URL.
func LoadPart(ctx context.Context, path string) (*Part, error) { return training.LoadUpdate(ctx, path) }

// MergeShards ends a round that began with base. The new weights are the mean of
// the parts', each counting for its rows, whatever order they are given in. A
// worker that had no rows may be left out. After the last round, every row of
// the census must have been trained on.
func MergeShards(base *Model, parts []*Part) (*Model, error) {
	return training.MergeUpdates(base, parts)
}
