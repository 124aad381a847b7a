package minibatch

import (
	"math"
	"time"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

const (
	beta1, beta2, adamEpsilon = 0.9, 0.99, 1e-8
	// threadProducts is the forward work of a step, in multiply-adds, that is worth a thread.
	threadProducts = 1 << 17
	// averagePower weighs the weights of step t by about t^averagePower in their average.
	averagePower = 7
)

// hyperparameters are the settings that a step reads.
type hyperparameters struct {
	task      learner.Task
	batchSize int

	rate, readoutRate, directRate    float64
	embeddingRate, filterRate        float64
	decay, embeddingDecay, smoothing float64
	// skip is the size of error under which a row may be left out of the gradient.
	skip     float64
	usesMuon bool
	// priorDamping is the factor, at most 1, that the schedule applies to protect an earlier job's weights.
	priorDamping float64
	// prior is added to the scores.
	prior []float32
}

// trainer takes minibatch steps on one network. A step has two phases. In the
// first, each thread takes a segment of the rows forward and back. In the second,
// each takes parts of the weights, sums their gradient over all the rows in order,
// and updates them. No sum is ever split, so threads cannot change the result.
type trainer struct {
	*network
	hyperparameters
	seed uint64
	step int64 // steps taken
	// Rows whose fold is in [heldOutFrom, heldOutTo) are not learned from.
	heldOutFrom, heldOutTo int32

	weights *parameters
	// average is nil if the schedule has no use for it.
	average           *parameters
	means, squares    *parameters // Adam's moments, or Muon's momentum
	rankMeanSquares   kernel.Mat
	sparseMeanSquares []float32
	// transposed holds the transpose of the weights through which each layer passes gradients back.
	transposed []kernel.Mat

	pool    *workerPool
	tuner   *threadCountTuner
	scratch []trainScratch // one for each worker
	tasks   []func(*trainScratch)
	// The two phases, bound once so that a step allocates nothing.
	runSegment, runTask func(worker, task int)

	// The step under way.
	rows     learner.Batch
	segments []segment
	// kept holds each segment's kept rows at its start; z becomes its gradient.
	// keptIndices, errors and embeddingGradient have the same rows.
	kept                      *activations
	keptIndices               []int32
	errors, embeddingGradient kernel.Mat
	filterGradients           []kernel.Mat // for each sequence; see getFilterGradient
	losses                    []float64    // for each group of kernel.Lanes rows
	adam                      kernel.AdamStep
	rateFactor                float64
	embeddingStep             float64
	embeddingKeep             float64
}

type trainScratch struct {
	forwardScratch
	dh       kernel.Mat
	gradient []float32
	hashed   []float32
	logSums  [blockRows]float32
}

// newTrainer returns a trainer of weights. knownCounts is nil, or holds
// sparseUpdater.knownCount for each sparse column.
func newTrainer(n *network, h hyperparameters, weights *parameters, knownCounts []int, seed uint64, threads int) *trainer {
	groupCount := ceilDiv(h.batchSize, kernel.Lanes)
	workerCount := int(clamp(int64(h.batchSize)*n.countProducts()/threadProducts, 1, int64(threads)))
	t := &trainer{
		network: n, hyperparameters: h, seed: seed, weights: weights,
		means:             n.newDenseParameters(),
		squares:           n.newDenseParameters(),
		rankMeanSquares:   newPaddedMat(rankLevelRows, len(n.ranked)),
		sparseMeanSquares: make([]float32, len(n.schema.sparse)),
		scratch:           make([]trainScratch, workerCount),
		segments:          make([]segment, min(workerCount, groupCount)),
		kept:              n.newActivations(h.batchSize),
		keptIndices:       make([]int32, h.batchSize),
		errors:            kernel.NewMat(h.batchSize, n.outputCount),
		embeddingGradient: newPaddedMat(h.batchSize, n.plainStart),
		losses:            make([]float64, groupCount),
		tuner:             newThreadCountTuner(workerCount),
	}
	for i := range t.scratch {
		t.scratch[i] = trainScratch{
			forwardScratch: n.newForwardScratch(),
			dh:             kernel.NewMat(blockRows, n.shape.width()),
			gradient:       kernel.NewMat(1, tileFloats).Data,
			hashed:         make([]float32, hashedFloats),
		}
	}
	t.addTasks(workerCount, knownCounts)
	t.transposeWeights()
	t.pool = newWorkerPool(workerCount, max(len(t.tasks), len(t.segments)))
	t.runSegment = t.propagate
	t.runTask = func(worker, task int) { t.tasks[task](&t.scratch[worker]) }
	return t
}

// train takes a step on each batchSize rows, and returns the sum of the rows' losses.
func (t *trainer) train(rows learner.Batch, s schedule) (loss float64) {
	for from := 0; from < rows.Rows; from += t.batchSize {
		if t.step%tunedSteps == 0 {
			t.pool.activeCount = t.tuner.chooseThreadCount(t.batchSize, time.Now())
			t.segments = t.segments[:min(t.pool.activeCount, cap(t.segments))]
		}
		t.rows = rows.Slice(from, min(from+t.batchSize, rows.Rows))
		t.pool.run(len(t.segments), t.runSegment)
		t.setRates(s.getFactor(t.step))
		t.pool.run(len(t.tasks), t.runTask)
		t.step++
		for _, part := range t.losses[:ceilDiv(t.rows.Rows, kernel.Lanes)] {
			loss += part
		}
	}
	t.rows = learner.Batch{}
	return loss
}

// tunedSteps is how many steps run with one choice of the thread count.
const tunedSteps = 32

// setRates sets the constants of this step's update.
func (t *trainer) setRates(factor float64) {
	stepCount := float64(t.step + 1)
	t.rateFactor = factor
	t.adam = kernel.AdamStep{
		Beta1: beta1, Beta2: beta2, Epsilon: adamEpsilon,
		Rate:   float32(1 / (1 - math.Pow(beta1, stepCount))),
		VScale: float32(1 / (1 - math.Pow(beta2, stepCount))),
	}
	t.embeddingStep = t.embeddingRate * factor
	t.embeddingKeep = 1 - t.embeddingStep*t.embeddingDecay
}

// trackMeanSquare adds a step's squared gradient norm, summed over the numbers of
// an embedding, to a running mean. It returns the reciprocal of the root of that mean.
func (t *trainer) trackMeanSquare(mean *float32, sumOfSquares float32) float32 {
	const leastMeanSquare = 1e-24
	*mean = max(*mean+(1-beta2)*(sumOfSquares/kernel.EmbeddingSize-*mean), leastMeanSquare)
	return float32(1 / math.Sqrt(float64(*mean*t.adam.VScale)))
}

// updateAverage lets weights stand for the last elapsedSteps of stepCount steps in their average.
func updateAverage(average, weights kernel.Mat, stepCount, elapsedSteps int64) {
	if elapsedSteps > 0 {
		keep := float32(math.Pow(1-float64(elapsedSteps)/float64(stepCount), averagePower+1))
		kernel.Combine(average, keep, average, 1-keep, weights)
	}
}

// averageIfDue updates average from weights once in averageSteps steps.
func (t *trainer) averageIfDue(selectMatrix func(*parameters) kernel.Mat) {
	if stepCount := t.step + 1; t.average != nil && stepCount%averageSteps == 0 {
		updateAverage(selectMatrix(t.average), selectMatrix(t.weights), stepCount, averageSteps)
	}
}
