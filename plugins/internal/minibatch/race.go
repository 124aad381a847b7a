package minibatch

import (
	"context"
	"math"
	"slices"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner"
)

const (
	// The few steps of a race need small batches and high rates.
	raceBatchSize, raceDeepRate, raceWideRateFactor = 64, 0.02, 2
	// raceRowProducts is the multiply-adds per row beyond which a race takes fewer rows.
	raceRowProducts = 7500
	// minRaceSamples is the fewest rows, counting repeats, that a network sees in a race.
	minRaceSamples = 4000
)

// isWideBetter reports whether a small wide network clearly beats a small deep one on the sample.
func (r *run) isWideBetter(ctx context.Context) (bool, error) {
	if !r.schema.isMostlyNumeric() {
		return false, nil
	}
	// A short run underrates the deep network, but its cost grows faster with the columns.
	width := float64(r.schema.layout.Inputs.Width())
	margin := 0.02 - 0.01*math.Log2(max(1, width/16))
	// A small sample is noisy, and a narrow table loses little if it is wrongly given the deep network.
	margin += 6 / math.Sqrt(float64(r.sample.Rows)) * min(1, 64/width)
	if len(r.schema.sparse) > 0 {
		margin += 0.05
	}
	advantage, err := r.race(ctx, Settings{})
	return advantage > margin, err
}

// isConvolutionBetter reports whether the job has sequence columns, and a small
// convolutional network beats a small wide one, which sees their absolute phase.
func (r *run) isConvolutionBetter(ctx context.Context) (bool, error) {
	if r.family.NewSequenceLayer == nil || !slices.ContainsFunc(r.job.Columns, IsSequence) {
		return false, nil
	}
	advantage, err := r.race(ctx, Settings{isConvolutional: 1})
	return advantage < 0, err
}

// race trains a small wide network and a small deep one on the sample. It returns
// the logarithm of the deep one's held-out log loss or RMSE over the wide one's.
func (r *run) race(ctx context.Context, deepSettings Settings) (wideAdvantage float64, err error) {
	size := r.getSize(int64(r.sample.Rows))
	common := Settings{memberCount: 1, batchSize: raceBatchSize, validationRows: float64(r.sample.Rows / 4), Epochs: 1, usesMuon: 0}
	deep := r.completeDeep(common.with(deepSettings), size, fastRecipe)
	wide := r.completeWide(common.with(Settings{UnitCount: 64 / float64(r.family.PlaneCount)}), size)
	for _, name := range []string{Rate, ReadoutRate, DirectRate} {
		wide[name] *= raceWideRateFactor
		deep[name] = raceDeepRate
	}
	settings := []Settings{deep, wide}
	ranked := [][]int{r.chooseRankedFeatures(), nil}
	losses := make([]float64, len(settings))
	err = parallel.Each(ctx, r.job.Threads, len(settings), func(_, i int) error {
		sampleCount := r.preset.raceSamples * min(1, raceRowProducts/r.countProducts(settings[i], ranked[i]))
		settings[i][Epochs] = max(sampleCount, minRaceSamples) / float64(r.sample.Rows)
		scores, err := r.trainOnSample(ctx, settings[i], ranked[i], 1)
		if err != nil {
			return err
		}
		_, loss := labels{r.sample, r.prior}.fitGain(scores)
		losses[i] = loss / float64(scores.Cols)
		if r.job.Task == learner.Classify { // That of a regression is already a logarithm.
			losses[i] = math.Log(losses[i])
		}
		return nil
	})
	wideAdvantage = losses[0] - losses[1]
	zerolog.Ctx(ctx).Debug().Str("against", deep.getArchitecture()).Float64("wide_advantage", wideAdvantage).Msg("compared architectures")
	return wideAdvantage, err
}
