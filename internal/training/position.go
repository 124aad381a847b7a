package training

import (
	"cmp"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// ShardPosition locates one call of TrainShard in its run. Workers, rounds and passes count from 1.
type ShardPosition struct {
	Worker  int `json:"worker"`
	Workers int `json:"workers"`
	Round   int `json:"round"`
	Rounds  int `json:"rounds"`
	// Each pass goes through all the rounds. Both are 0 or 1 in a run of one pass.
	Pass   int `json:"pass,omitempty"`
	Passes int `json:"passes,omitempty"`
	// TotalRows is the Usable count of the statistics of all the data.
	TotalRows int64 `json:"total_rows"`
}

// Turn is the name under which WorkerUpdate embeds its position.
type Turn = ShardPosition

func (p ShardPosition) withDefaults() ShardPosition {
	p.Pass = cmp.Or(p.Pass, 1)
	p.Passes = cmp.Or(p.Passes, 1)
	return p
}

func (p ShardPosition) check(trainedRows int64, epochs int) error {
	switch {
	case p.Worker < 1 || p.Worker > p.Workers:
		return option.Errorf("%s %d: it must be from 1 to %s, which is %d", option.Worker, p.Worker, option.Workers, p.Workers)
	case p.Round < 1 || p.Round > p.Rounds:
		return option.Errorf("%s %d: it must be from 1 to %s, which is %d", option.Round, p.Round, option.Rounds, p.Rounds)
	case p.Pass < 1 || p.Pass > p.Passes:
		return option.Errorf("%s %d: it must be from 1 to %s, which is %d", option.Pass, p.Pass, option.Passes, p.Passes)
	case epochs > 0 && p.Passes > epochs:
		return option.Errorf("%s %d: it must be at most %s, which is %d", option.Passes, p.Passes, option.Epochs, epochs)
	case p.TotalRows < trainedRows:
		return option.Errorf("%s %d: the model has already been trained on %d", option.TotalRows, p.TotalRows, trainedRows)
	case p.Pass > 1 && trainedRows < p.TotalRows:
		return option.Errorf("%s %d: the first pass is not finished, since the model has been trained on %d of %d rows", option.Pass, p.Pass, trainedRows, p.TotalRows)
	}
	return nil
}

// getShare returns the fractions of the run's work that precede and follow this round.
// The first pass spreads its remaining rows evenly over its remaining rounds.
func (p ShardPosition) getShare(trainedRows int64) *learner.Share {
	from := float64(p.Round-1) / float64(p.Rounds)
	if p.Pass == 1 {
		from = float64(trainedRows) / float64(p.TotalRows)
	}
	to := 1 - (1-from)*float64(p.Rounds-p.Round)/float64(p.Rounds-p.Round+1)
	getRunFraction := func(passFraction float64) float64 { return (float64(p.Pass-1) + passFraction) / float64(p.Passes) }
	return &learner.Share{TotalRows: p.TotalRows, Workers: p.Workers, From: getRunFraction(from), To: getRunFraction(to)}
}

// getEpochs returns this pass's part of the run's epochs, which are 0 if the learner decides.
func (p ShardPosition) getEpochs(runEpochs int) int {
	return runEpochs*p.Pass/p.Passes - runEpochs*(p.Pass-1)/p.Passes
}

// maxDefaultPasses bounds the number of jobs that a scheduler runs.
const maxDefaultPasses = 8

// GetPassCount implements arrowfit.GetShardPasses.
func GetPassCount(first *model.Model, epochs int) int {
	// A learner that chooses its epochs needs up to twice as many when workers are averaged, unless one is enough.
	return min(max(cmp.Or(epochs, 2*first.Training.Epochs-1), 1), maxDefaultPasses)
}
