package minibatch

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// run is the state of one job.
type run struct {
	family *Family
	job    learner.Job
	preset presetRecipe
	// given holds the settings that the user chose.
	given  Settings
	schema *schema

	// ensembles is empty until the survey is over.
	ensembles []*ensemble
	// prior is added to the ensembles' scores.
	prior     []float32
	predictor *predictor
	validator *learner.BatchValidator

	// sample holds the surveyed rows and, after the survey, those that were held out, in order of fold.
	sample learner.Batch
	// shuffled holds the same rows in random order, until the survey ends.
	shuffled    learner.Batch
	shuffleOnce sync.Once
	// outcome is set once training has finished.
	outcome *learner.Outcome
}

func (r *run) isSurveying() bool { return len(r.ensembles) == 0 }

// getPlan returns the plan of the job's present stage.
func (r *run) getPlan() learner.Plan {
	plan := r.family.Plan
	plan.OnePass, plan.Averageable = true, true
	plan.Typed = r.schema.columns != nil
	plan.Growable = plan.Typed
	if r.isSurveying() {
		plan.Ranks = r.job.Options[architectureOption] != wideArchitecture
		plan.Folds, plan.Survey = true, true
		plan.SurveyFolds = r.countSurveyFolds()
		return plan
	}
	var rowCount int64
	for _, e := range r.ensembles {
		plan.Ranks = plan.Ranks || e.settings.Bool(receivesRanks)
		if e.progress != nil {
			plan.StepRows = max(plan.StepRows, e.getBatchSize())
			rowCount = max(rowCount, r.countMaxRows(e))
		}
	}
	plan.Folds = r.sample.Rows > 0
	plan.Epochs = int(ceilDiv(rowCount, max(r.job.Rows, 1)))
	plan.Settings = r.describeSettings()
	if len(r.ensembles) == 1 { // Otherwise some may yet be dropped, and the host counts the rest.
		plan.Weights = int64(len(r.ensembles[0].members)) * r.ensembles[0].countWeights()
	}
	return plan
}

// countMaxRows returns the most rows that an ensemble can need in the whole job.
func (r *run) countMaxRows(e *ensemble) int64 {
	if !e.settings.Bool(stopAfter) || e.heldOutScores.Cols == 0 {
		return int64(math.Ceil(e.settings[Epochs] * float64(r.job.Rows)))
	}
	stepCount := countSearchSteps(e.settings, r.job.Rows, e.getBatchSize())
	return (stepCount + countAnnealSteps(stepCount)) * int64(e.getBatchSize())
}

// describeSettings returns the options in force in the first ensemble.
func (r *run) describeSettings() map[string]float64 {
	settings := map[string]float64{}
	for _, option := range r.family.listOptions() {
		if value, isSet := r.ensembles[0].settings[option.Name]; isSet {
			settings[option.Name] = value
		}
	}
	return settings
}

func (r *run) newTrainingConfig() trainingConfig {
	job := r.job
	c := trainingConfig{
		seed: job.Seed, threads: job.Threads, task: job.Task, split: job.Split, prior: r.prior, sample: r.sample,
		rowCount: job.Rows, workerCount: 1, startFactor: 1, checkShare: fixedCheckShare,
	}
	if share := job.Share; share != nil {
		c.workerCount = max(share.Workers, 1)
		c.startFactor, c.endFactor = 1-share.From, 1-share.To
	}
	return c
}

// endSurvey chooses the ensembles from the sample, and starts their training.
func (r *run) endSurvey(ctx context.Context) error {
	r.shuffled = r.sample
	r.sample = sortByFold(r.sample)
	r.prior = computePrior(r.sample, r.job.Outputs())
	candidates, err := r.selectCandidates(ctx)
	r.shuffled = learner.Batch{}
	if err != nil {
		return err
	}
	var ensembles []*ensemble
	heldOutCount := 0
	for i, c := range candidates {
		// A model keeps its input format even if finish drops its deep ensembles, which come first.
		c.settings[receivesRanks] = candidates[0].settings[Deep]
		var ranked []int
		if c.settings.Bool(Deep) {
			ranked = r.chooseRankedFeatures()
		}
		e, err := r.newEnsemble(r.schema, c.settings, ranked)
		if err != nil {
			return err
		}
		config := r.newTrainingConfig()
		config.seed = getEnsembleSeed(config.seed, i)
		e.randomizeMembers(config)
		if err := e.startTraining(config); err != nil {
			return err
		}
		if c.heldOutScores.Cols > 0 {
			e.heldOutScores = c.heldOutScores
		}
		heldOutCount = max(heldOutCount, e.heldOutScores.Cols)
		ensembles = append(ensembles, e)
	}
	r.sample = r.sample.Slice(0, heldOutCount)
	r.setEnsembles(ensembles)
	return nil
}

func getEnsembleSeed(seed uint64, index int) uint64 { return seed + uint64(index)<<32 }

func (r *run) setEnsembles(ensembles []*ensemble) {
	r.ensembles = ensembles
	r.predictor = newPredictor(ensembles, r.prior, r.job.Threads)
}

// train gives rows to every ensemble that still needs some, and returns their mean loss.
func (r *run) train(ctx context.Context, rows learner.Batch) (float64, error) {
	var loss float64
	var rowCount int
	isDone, isStoppable := true, r.job.Epochs == 0
	for _, e := range r.ensembles {
		ensembleLoss, ensembleRowCount, err := e.train(ctx, rows)
		if err != nil {
			return 0, err
		}
		loss += ensembleLoss
		rowCount += ensembleRowCount
		isDone = isDone && e.isDone()
	}
	loss /= float64(max(rowCount, 1))
	if isDone && isStoppable {
		return loss, learner.ErrDone
	}
	return loss, nil
}

// finish weighs the ensembles by their held-out scores, and drops those that add nothing.
func (r *run) finish() learner.Outcome {
	var scores []kernel.Mat
	var shares []float64
	for _, e := range r.ensembles {
		if e.heldOutScores.Cols == 0 || e.checkStep > 0 && e.bestStep == 0 {
			return learner.Outcome{}
		}
		scores = append(scores, e.heldOutScores)
		shares = append(shares, e.settings[scoreWeight])
	}
	truth := labels{r.sample, r.prior}
	if len(scores) > 1 {
		shares = truth.fitShares(scores, shares)
	}
	var kept []*ensemble
	var keptScores []kernel.Mat
	var keptShares []float64
	for i, e := range r.ensembles {
		if shares[i] > 0 {
			kept = append(kept, e)
			keptScores = append(keptScores, scores[i])
			keptShares = append(keptShares, shares[i])
		}
	}
	blended := sumScores(keptScores, keptShares)
	gain, _ := truth.fitGain(blended)
	for i, e := range kept {
		e.settings[scoreWeight] = gain * keptShares[i]
	}
	r.setEnsembles(kept)
	return learner.Outcome{
		Figures: map[string]float64{"score_gain": gain},
		Note:    describeEnsembles(kept, keptShares, r.job.Rows),
		HeldOut: truth.describeHeldOut(blended, gain),
	}
}

// describeHeldOut returns the model's scores of the sample's first rows, given those of its ensembles.
func (l labels) describeHeldOut(scores kernel.Mat, gain float64) *learner.HeldOut {
	rows := l.rows.Slice(0, scores.Cols)
	heldOut := &learner.HeldOut{Classes: rows.Classes, Targets: rows.Targets, Weights: rows.Weights}
	for i := range rows.Rows {
		for output, prior := range l.prior {
			heldOut.Scores = append(heldOut.Scores, prior+float32(gain)*scores.Row(output)[i])
		}
	}
	return heldOut
}

func describeEnsembles(ensembles []*ensemble, shares []float64, rowCount int64) string {
	var note string
	for i, e := range ensembles {
		if i > 0 {
			note += "; "
		}
		if len(ensembles) > 1 {
			note += fmt.Sprintf("%.0f%% ", 100*shares[i])
		}
		switch architecture := e.settings.getArchitecture(); {
		case len(e.members) == 1:
			note += fmt.Sprintf("a %s network", architecture)
		default:
			note += fmt.Sprintf("the mean of %d %s networks", len(e.members), architecture)
		}
		if e.settings.Bool(stopAfter) {
			note += fmt.Sprintf(", best after %.3g epochs", float64(e.bestStep)*float64(e.getBatchSize())/float64(rowCount))
		}
	}
	return "The model is " + note + "."
}

func isFinite(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) })
}
