package minibatch

import (
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// The names of the arrays that only a checkpoint has.
const (
	samplePrefix       = "sample."
	progressArray      = "progress"
	heldOutScoresArray = "held_out_scores"
	knownCountsArray   = "known_counts"
	finishedArray      = "finished"
)

// listCheckpointArrays returns all that training needs, beyond the model, to go on exactly from here.
func (r *run) listCheckpointArrays() (arrays []learner.Array) {
	if r.isSurveying() || r.job.Mode == learner.Apply {
		return nil
	}
	if r.outcome != nil {
		return []learner.Array{{Name: finishedArray, Role: learner.Optimizer, Int64: []int64{1}}}
	}
	var sample learner.Batch
	sample.Append(r.sample) // This drops the tokens of rows that were sliced off.
	for name, values := range listSampleFloats(&sample) {
		arrays = append(arrays, learner.Array{Name: samplePrefix + name, Role: learner.Optimizer, Float32: *values})
	}
	for name, values := range listSampleIndices(&sample) {
		arrays = append(arrays, learner.Array{Name: samplePrefix + name, Role: learner.Optimizer, Int64: convertIntegers[int64](*values)})
	}
	for i, e := range r.ensembles {
		prefix := getEnsemblePrefix(i)
		arrays = append(arrays,
			learner.Array{Name: prefix + progressArray, Role: learner.Optimizer, Float64: e.encodeProgress()},
			learner.Array{Name: prefix + knownCountsArray, Role: learner.Optimizer, Int64: convertIntegers[int64](e.config.knownCounts)})
		arrays = append(arrays, e.listOptimizerArrays(prefix)...)
	}
	return arrays
}

func listSampleFloats(b *learner.Batch) func(yield func(string, *[]float32) bool) {
	return func(yield func(string, *[]float32) bool) {
		_ = yield("features", &b.Features) && yield("ranks", &b.Ranks) && yield("token_weights", &b.TokenWeights) &&
			yield("targets", &b.Targets) && yield("weights", &b.Weights)
	}
}

func listSampleIndices(b *learner.Batch) func(yield func(string, *[]int32) bool) {
	return func(yield func(string, *[]int32) bool) {
		_ = yield("categories", &b.Categories) && yield("token_offsets", &b.TokenOffsets) && yield("tokens", &b.Tokens) &&
			yield("classes", &b.Classes) && yield("folds", &b.Folds)
	}
}

func convertIntegers[To, From int | int32 | int64](values []From) (converted []To) {
	for _, value := range values {
		converted = append(converted, To(value))
	}
	return converted
}

// listOptimizerArrays returns arrays that share the memory of the members' trainers.
func (e *ensemble) listOptimizerArrays(prefix string) []learner.Array {
	arrays := []learner.Array{{Name: prefix + heldOutScoresArray, Role: learner.Optimizer, Float32: e.heldOutScores.Data}}
	for i, m := range e.members {
		prefix, t := getMemberPrefix(prefix, i), m.trainer
		arrays = append(arrays, t.means.listArrays(prefix+"mean.", learner.Optimizer)...)
		arrays = append(arrays, t.squares.listArrays(prefix+"square.", learner.Optimizer)...)
		arrays = append(arrays,
			learner.Array{Name: prefix + "square.ranks", Role: learner.Optimizer, Float32: t.rankMeanSquares.Data},
			learner.Array{Name: prefix + "square.tables", Role: learner.Optimizer, Float32: t.sparseMeanSquares})
		if t.average != nil { // The model's arrays then hold the average.
			arrays = append(arrays, m.weights.listArrays(prefix+"current.", learner.Optimizer)...)
		}
		if m.best != nil {
			arrays = append(arrays, m.best.listArrays(prefix+"best.", learner.Optimizer)...)
		}
	}
	return arrays
}

// The fields of progressArray.
const (
	stepField = iota
	isSearchingField
	checkStepField
	bestStepField
	bestLossField
	missCountField
	heldOutCountField
	startFactorField
	progressFieldCount
)

func (e *ensemble) encodeProgress() []float64 {
	fields := []float64{
		stepField:         float64(e.getStep()),
		checkStepField:    float64(e.checkStep),
		bestStepField:     float64(e.bestStep),
		bestLossField:     e.bestLoss,
		missCountField:    float64(e.missCount),
		heldOutCountField: float64(e.heldOutScores.Cols),
		startFactorField:  e.config.startFactor,
	}
	if e.isSearching {
		fields[isSearchingField] = 1
	}
	return fields
}

// resumeTraining restores what listCheckpointArrays saved.
func (r *run) resumeTraining(ensembles []*ensemble, state learner.State) error {
	if _, isFinished := state.Find(finishedArray); isFinished {
		r.outcome = &learner.Outcome{}
		return nil
	}
	for name, values := range listSampleFloats(&r.sample) {
		array, _ := state.Find(samplePrefix + name)
		*values = append(*values, array.Float32...)
	}
	for name, values := range listSampleIndices(&r.sample) {
		array, _ := state.Find(samplePrefix + name)
		*values = convertIntegers[int32](array.Int64)
	}
	r.sample.Rows, r.sample.Width = len(r.sample.Folds), r.schema.layout.Width
	for i, e := range ensembles {
		if err := r.resumeEnsemble(e, i, state); err != nil {
			return fmt.Errorf("the checkpoint cannot be resumed: %w", err)
		}
	}
	return nil
}

func (r *run) resumeEnsemble(e *ensemble, index int, state learner.State) error {
	prefix := getEnsemblePrefix(index)
	progress, _ := state.Find(prefix + progressArray)
	knownCounts, _ := state.Find(prefix + knownCountsArray)
	fields := progress.Float64
	if len(fields) != progressFieldCount || !(0 <= fields[heldOutCountField] && fields[heldOutCountField] <= float64(r.sample.Rows)) {
		return errors.New("its progress is missing or out of range")
	}
	config := r.newTrainingConfig()
	config.seed = getEnsembleSeed(config.seed, index)
	config.startFactor = fields[startFactorField]
	config.knownCounts = convertIntegers[int](knownCounts.Int64)
	if err := e.startTraining(config); err != nil {
		return err
	}
	e.bestStep = int64(fields[bestStepField])
	e.bestLoss = fields[bestLossField]
	e.missCount = int(fields[missCountField])
	e.heldOutScores = kernel.NewMat(e.outputCount, int(fields[heldOutCountField]))
	if e.isSearching && fields[isSearchingField] == 0 {
		e.endSearch()
	}
	if e.checkStep = int64(fields[checkStepField]); e.checkStep == 0 {
		e.releaseHeldOutRows()
	}
	if err := state.Restore(e.listOptimizerArrays(prefix)...); err != nil {
		return err
	}
	for _, m := range e.members {
		m.trainer.step = int64(fields[stepField])
		m.trainer.transposeWeights()
	}
	return nil
}
