package minibatch

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner"
)

// Limits on the floats in an ensemble's weights and in the rows of one step: 1 GiB each.
const maxWeightCount, maxActivationFloats = 1 << 28, 1 << 28

const (
	// warmUpShare is the share of a fixed schedule over which the rates rise from zero.
	warmUpShare = 0.03
	// searchWarmUpSteps is the same for the search of a stopping point.
	searchWarmUpSteps = 20
	// Checks start after firstCheckStep steps, and each comes checkRatio times later than the last.
	firstCheckStep = 40
	checkRatio     = 1.25
	// fixedCheckShare is the share of a fixed schedule after which its held-out rows are scored.
	fixedCheckShare = 0.9
)

const (
	// minImprovement is the relative fall in the log loss or RMSE that counts as an improvement.
	minImprovement = 0.0005
	// annealShare is the length of the final decay of the rates, relative to the best step.
	annealShare = 0.25
	// annealFactor is the factor of the rates at its start.
	annealFactor = 0.5
)

var errDiverged = errors.New("training diverged, and the network's numbers are no longer finite: set a lower rate")

// ensemble is networks of one architecture that train in lockstep on the same
// rows, each with its own initial weights and held-out rows.
//
// With early stopping they first search: they train at constant rates, and their
// averaged weights are checked on the held-out rows until the summed loss stops
// improving. They then go back to the best weights, and anneal: the rates fall to
// zero while they learn from all rows. A fixed schedule only anneals.
type ensemble struct {
	*network
	settings Settings
	members  []*member
	// progress is nil unless the ensemble is being trained.
	*progress
}

type member struct {
	weights *parameters
	// The rest is set only for training.
	trainer *trainer
	best    *parameters
	// validation is the held-out rows, which start at row firstSampleRow of the sample.
	validation     learner.Batch
	firstSampleRow int
}

// progress is the state of an ensemble's training.
type progress struct {
	config      trainingConfig
	isSearching bool
	schedule    schedule
	// checkStep is the step at which the held-out rows are next scored, or 0.
	checkStep int64
	bestStep  int64
	bestLoss  float64
	// missCount is the number of checks since the best one.
	missCount int
	// heldOutScores holds the best check's scores of the sample's first rows, as outputs by rows.
	heldOutScores kernel.Mat
}

// newEnsemble returns an ensemble whose weights are all zero.
func (r *run) newEnsemble(s *schema, settings Settings, ranked []int) (*ensemble, error) {
	n := newNetwork(r.family, s, settings, ranked, r.job.Outputs())
	if count := n.countWeights() * int64(settings[memberCount]); count > maxWeightCount {
		return nil, fmt.Errorf("the network would have %d weights, over the limit of %d: set fewer units or use fewer columns", count, maxWeightCount)
	}
	e := &ensemble{network: n, settings: settings}
	for range settings.Int(memberCount) {
		e.members = append(e.members, &member{weights: n.newParameters()})
	}
	return e, nil
}

// trainingConfig is what an ensemble's training needs besides its settings.
type trainingConfig struct {
	seed    uint64
	threads int
	task    learner.Task
	split   learner.Split
	prior   []float32
	// rowCount is the number of rows in an epoch, and workerCount the number of jobs that share a step.
	rowCount    int64
	workerCount int
	// startFactor and endFactor bound a fixed schedule, and checkShare is the share of it before its check.
	startFactor, endFactor, checkShare float64
	// sample holds the candidates for validation, in order of fold.
	sample learner.Batch
	// knownCounts is nil, or holds the categories of each sparse column that an earlier job trained.
	knownCounts []int
}

func (e *ensemble) randomizeMembers(c trainingConfig) {
	for i, m := range e.members {
		e.randomize(m.weights, getMemberSeed(c.seed, i))
		e.fitStandardizers(m.weights, c.sample)
	}
}

func getMemberSeed(seed uint64, index int) uint64 { return mix(seed) + uint64(index) }

// startTraining prepares to train from the members' present weights.
func (e *ensemble) startTraining(c trainingConfig) error {
	s := e.settings
	h := hyperparameters{
		task: c.task, batchSize: ceilDiv(s.Int(batchSize), c.workerCount), prior: c.prior,
		rate: s[Rate], readoutRate: s[ReadoutRate], directRate: s[DirectRate], embeddingRate: s[embeddingRate], filterRate: s[filterRate],
		decay: s[decay], embeddingDecay: s[embeddingDecay], smoothing: s[smoothing], skip: s[skip],
		usesMuon: s.Bool(usesMuon), priorDamping: 1,
	}
	if c.task == learner.Regress {
		h.smoothing = 0
	}
	if c.workerCount > 1 && s.Bool(Deep) {
		// Few workers update a rare embedding, so the mean dilutes its step. The decay per step stays.
		factor := math.Sqrt(float64(c.workerCount))
		h.embeddingRate *= factor
		h.embeddingDecay /= factor
		// Orthogonalising the gradient of very few rows amplifies its noise.
		h.batchSize = int(math.Ceil(s[batchSize] / factor))
	}
	if len(c.knownCounts) > 0 {
		h.priorDamping = c.startFactor
	}
	if int64(h.batchSize)*int64(e.activationWidth()+e.outputCount)*int64(len(e.members)) > maxActivationFloats {
		return fmt.Errorf("a step of %d rows would take over 1 GiB: set a smaller batch", h.batchSize)
	}
	e.progress = &progress{config: c, bestLoss: math.MaxFloat64}
	for i, m := range e.members {
		m.trainer = newTrainer(e.network, h, m.weights, c.knownCounts, getMemberSeed(c.seed, i), max(1, c.threads/len(e.members)))
	}
	heldOutCount := e.holdOutRows(c.sample, c.split)
	e.heldOutScores = kernel.NewMat(e.outputCount, heldOutCount)

	if s.Bool(stopAfter) && heldOutCount > 0 {
		e.startSearch(countSearchSteps(s, c.rowCount, h.batchSize))
		return nil
	}
	stepCount := countSteps(s, c.rowCount, h.batchSize)
	e.schedule = schedule{0, stepCount, c.startFactor, c.endFactor, warmUpShare * float64(stepCount)}
	if heldOutCount > 0 {
		e.checkStep = int64(math.Ceil(c.checkShare * float64(stepCount)))
	} else {
		e.releaseHeldOutRows()
	}
	return nil
}

// holdOutRows gives each member its validation rows, and returns how many of the
// sample's first rows they cover. No fold is divided between two sides.
func (e *ensemble) holdOutRows(sample learner.Batch, split learner.Split) (end int) {
	rowCount := e.settings.Int(validationRows)
	for _, m := range e.members {
		if split != learner.TimeSplit && end+rowCount/2 < sample.Rows {
			m.firstSampleRow = end
		}
		to := min(m.firstSampleRow+rowCount, sample.Rows)
		for 0 < to && to < sample.Rows && sample.Folds[to] == sample.Folds[to-1] {
			to++
		}
		if to > m.firstSampleRow {
			m.validation = sample.Slice(m.firstSampleRow, to)
			m.trainer.heldOutFrom = sample.Folds[m.firstSampleRow]
			m.trainer.heldOutTo = sample.Folds[to-1] + 1
		}
		end = max(end, to)
	}
	return end
}

func (e *ensemble) releaseHeldOutRows() {
	e.checkStep = 0
	for _, m := range e.members {
		m.trainer.heldOutTo = 0
	}
}

func (e *ensemble) startSearch(maxStepCount int64) {
	e.isSearching = true
	e.schedule = schedule{0, maxStepCount, 1, 1, searchWarmUpSteps}
	e.checkStep = e.findNextCheck(0)
	for _, m := range e.members {
		m.best = e.newParameters()
		m.trainer.average = e.newParameters()
		m.trainer.average.copyFrom(m.weights)
	}
}

// findNextCheck returns the first check of the search after a step. The last is at its end.
func (e *ensemble) findNextCheck(after int64) int64 {
	next := e.schedule.endStep
	for step := float64(next); step >= firstCheckStep; step /= checkRatio {
		if rounded := int64(step) / averageSteps * averageSteps; rounded > after {
			next = rounded
		}
	}
	return next
}

func (e *ensemble) getStep() int64 { return e.members[0].trainer.step }

func (e *ensemble) getBatchSize() int { return e.members[0].trainer.batchSize }

func (e *ensemble) isDone() bool { return !e.isSearching && e.getStep() >= e.schedule.endStep }

// countSteps returns the steps of the epochs that the settings ask for.
func countSteps(s Settings, rowCount int64, stepRows int) int64 {
	return max(1, int64(math.Ceil(s[Epochs]*float64(rowCount)/float64(stepRows))))
}

// countSearchSteps is countSteps for a search, which ends with an update of the averaged weights.
func countSearchSteps(s Settings, rowCount int64, stepRows int) int64 {
	return ceilDiv(countSteps(s, rowCount, stepRows), averageSteps) * averageSteps
}

func countAnnealSteps(bestStep int64) int64 {
	return int64(math.Ceil(annealShare*float64(bestStep)/averageSteps)) * averageSteps
}

// getWeights returns the weights that predict at this point.
func (e *ensemble) getWeights(m *member) *parameters {
	if m.trainer != nil && m.trainer.average != nil {
		return m.trainer.average
	}
	return m.weights
}

// train learns from as many of rows as the schedule has steps for. It returns the
// sum of the members' mean losses over the rows, and the number of rows.
func (e *ensemble) train(ctx context.Context, rows learner.Batch) (loss float64, rowCount int, err error) {
	// Short runs of steps bound the time before a cancellation is noticed.
	const maxRunSteps = 512
	losses := make([]float64, len(e.members))
	for rowCount < rows.Rows && !e.isDone() {
		lastStep := e.schedule.endStep
		if e.checkStep > 0 {
			lastStep = e.checkStep
		}
		end := min(rows.Rows, rowCount+int(min(lastStep-e.getStep(), maxRunSteps))*e.getBatchSize())
		run := rows.Slice(rowCount, end)
		err := parallel.Each(ctx, e.config.threads, len(e.members), func(_, i int) error {
			losses[i] += e.members[i].trainer.train(run, e.schedule)
			if t := e.members[i].trainer; t.average != nil && t.step == lastStep {
				t.flushSparseAverages()
			}
			if math.IsNaN(losses[i]) || math.IsInf(losses[i], 0) {
				return errDiverged
			}
			return nil
		})
		if err == nil && e.getStep() == e.checkStep {
			err = e.check(ctx)
		}
		if err != nil {
			return 0, 0, err
		}
		rowCount = end
	}
	for _, memberLoss := range losses {
		loss += memberLoss / float64(len(losses))
	}
	return loss, rowCount, nil
}

// check scores the held-out rows, and moves on to the next stage if this one is over.
func (e *ensemble) check(ctx context.Context) error {
	scores, err := e.scoreHeldOutRows(ctx)
	if err != nil {
		return err
	}
	truth := labels{e.config.sample, e.config.prior}
	loss := truth.computeLoss(scores)
	e.missCount++
	if e.bestStep == 0 || loss < e.bestLoss-minImprovement*truth.getLossScale(loss, scores.Cols) {
		e.missCount = 0
	}
	if loss < e.bestLoss || e.bestStep == 0 {
		e.keepBest(loss, scores)
	}
	switch {
	case !e.isSearching:
		e.releaseHeldOutRows()
	case e.missCount < e.settings.Int(stopAfter) && e.getStep() < e.schedule.endStep:
		e.checkStep = e.findNextCheck(e.getStep())
	default:
		e.startAnnealing()
	}
	return nil
}

func (e *ensemble) keepBest(loss float64, scores kernel.Mat) {
	e.bestLoss = loss
	e.bestStep = e.getStep()
	copy(e.heldOutScores.Data, scores.Data)
	for _, m := range e.members {
		if e.isSearching {
			m.best.copyFrom(m.trainer.average)
		}
	}
}

// scoreHeldOutRows returns the mean scores, over the members that hold it out, of each validation row.
func (e *ensemble) scoreHeldOutRows(ctx context.Context) (kernel.Mat, error) {
	memberScores := make([]kernel.Mat, len(e.members))
	err := parallel.Each(ctx, e.config.threads, len(e.members), func(_, i int) (err error) {
		m := e.members[i]
		memberScores[i], err = e.scoreByOutput(ctx, e.getWeights(m), m.validation, len(m.trainer.scratch))
		return err
	})
	if err != nil {
		return kernel.Mat{}, err
	}
	scores := kernel.NewMat(e.outputCount, e.heldOutScores.Cols)
	counts := make([]float32, scores.Cols)
	for i, m := range e.members {
		for row := range m.validation.Rows {
			column := m.firstSampleRow + row
			counts[column]++
			for output := range e.outputCount {
				mean := &scores.Data[output*scores.Stride+column]
				*mean += (memberScores[i].Data[output*memberScores[i].Stride+row] - *mean) / counts[column]
			}
		}
	}
	return scores, nil
}

// startAnnealing goes back to the best step of the search.
func (e *ensemble) startAnnealing() {
	for _, m := range e.members {
		m.weights.copyFrom(m.best)
		m.trainer.average.copyFrom(m.best)
		m.trainer.transposeWeights()
		m.trainer.step = e.bestStep
	}
	e.endSearch()
}

// endSearch sets the schedule that follows the search.
func (e *ensemble) endSearch() {
	e.isSearching = false
	e.schedule = schedule{e.bestStep, e.bestStep + countAnnealSteps(e.bestStep), annealFactor, 0, 0}
	e.releaseHeldOutRows()
	for _, m := range e.members {
		m.best = nil
	}
}
