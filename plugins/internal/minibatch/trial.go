package minibatch

import (
	"context"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// countProducts returns the multiply-adds with which a network of these settings scores one row.
func (r *run) countProducts(s Settings, ranked []int) float64 {
	return float64(newNetwork(r.family, r.schema, s, ranked, r.job.Outputs()).countProducts())
}

// trainOnSample trains an ensemble on a fixed schedule, and returns its held-out scores.
func (r *run) trainOnSample(ctx context.Context, settings Settings, ranked []int, threads int) (kernel.Mat, error) {
	e, err := r.newEnsemble(r.schema, settings, ranked)
	if err != nil {
		return kernel.Mat{}, err
	}
	config := r.newTrainingConfig()
	config.seed = mix(config.seed + 1)
	config.threads = threads
	config.rowCount = int64(r.sample.Rows)
	config.workerCount = 1
	config.startFactor, config.endFactor, config.checkShare = 1, 0, 1
	e.randomizeMembers(config)
	if err := e.startTraining(config); err != nil {
		return kernel.Mat{}, err
	}
	for !e.isDone() {
		if _, _, err := e.train(ctx, r.getShuffledSample(e.getBatchSize())); err != nil {
			return kernel.Mat{}, err
		}
	}
	return e.heldOutScores, nil
}

// getShuffledSample returns a whole number of steps of the sample's rows, in random order.
func (r *run) getShuffledSample(stepRows int) learner.Batch {
	r.shuffleOnce.Do(func() {
		// The host's order serves, unless it would repeat too often.
		const minRowCount, maxFloats = 4096, 1 << 18
		if r.sample.Rows >= minRowCount || 2*len(r.sample.Features) > maxFloats {
			return
		}
		random := rand.New(rand.NewPCG(r.job.Seed, 2))
		var order []int
		for len(order) < max(2*minRowCount, stepRows) && (len(order)+r.sample.Rows)*r.sample.Width <= maxFloats {
			order = append(order, random.Perm(r.sample.Rows)...)
		}
		r.shuffled = selectRowsOf(r.sample, order)
	})
	if r.shuffled.Rows < stepRows {
		return r.shuffled
	}
	return r.shuffled.Slice(0, r.shuffled.Rows/stepRows*stepRows)
}
