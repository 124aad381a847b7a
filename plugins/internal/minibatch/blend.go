package minibatch

import (
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/temperature"
	"github.com/arrowfit/arrowfit/learner"
)

// labels holds the true values of a sample's rows, and the scores of a constant prediction.
type labels struct {
	rows  learner.Batch
	prior []float32
}

// computePrior returns the scores that predict the sample's class frequencies, centred on 0.
func computePrior(sample learner.Batch, outputCount int) []float32 {
	prior := make([]float32, outputCount)
	if len(sample.Classes) == 0 {
		return prior
	}
	totals := slices.Repeat([]float64{1}, outputCount)
	for i, class := range sample.Classes {
		totals[class] += float64(sample.Weight(i))
	}
	var meanLog float64
	for _, total := range totals {
		meanLog += math.Log(total) / float64(outputCount)
	}
	for class, total := range totals {
		prior[class] = float32(math.Log(total) - meanLog)
	}
	return prior
}

// computeLoss returns the negative log-likelihood of the sample's first rows,
// summed over them and up to a constant. scores has a column for each of those
// rows, and leaves out the prior. Errors of a regression are taken to be normal.
func (l labels) computeLoss(scores kernel.Mat) (loss float64) {
	if len(l.rows.Classes) == 0 {
		const leastVariance = 1e-12
		for i, score := range scores.Row(0) {
			residual := float64(score - l.rows.Targets[i])
			loss += float64(l.rows.Weight(i)) * residual * residual
		}
		return float64(scores.Cols) / 2 * math.Log(loss/float64(scores.Cols)+leastVariance)
	}
	logits := newPaddedMat(scores.Rows, scores.Cols)
	for class, prior := range l.prior {
		row := logits.Row(class)
		for i, score := range scores.Row(class) {
			row[i] = score + prior
		}
	}
	logSums := make([]float32, logits.Cols)
	kernel.SoftmaxColumns(logits, logSums)
	for i, class := range l.rows.Classes[:scores.Cols] {
		loss += float64(l.rows.Weight(i) * (logSums[i] - scores.Row(int(class))[i] - l.prior[class]))
	}
	return loss
}

// getLossScale returns the change in a result of computeLoss for each unit of
// relative change in the log loss or RMSE.
func (l labels) getLossScale(loss float64, rowCount int) float64 {
	if len(l.rows.Classes) == 0 {
		return float64(rowCount)
	}
	return loss
}

// sumScores returns the weighted sum of several ensembles' scores, on the rows that all have scored.
func sumScores(scores []kernel.Mat, weights []float64) kernel.Mat {
	rowCount := scores[0].Cols
	for _, m := range scores {
		rowCount = min(rowCount, m.Cols)
	}
	sum := newPaddedMat(scores[0].Rows, rowCount)
	for i, m := range scores {
		kernel.Combine(sum, 1, sum, float32(weights[i]), m.ColRange(0, sum.Cols))
	}
	return sum.ColRange(0, rowCount)
}

const (
	// blendPenalty and gainPenalty are the precisions of the priors on an ensemble's
	// share and on the binary logarithm of the gain, in units of log-likelihood.
	blendPenalty = 8
	gainPenalty  = 1
)

// fitShares returns the shares of several ensembles, summing to 1, that minimize
// the held-out loss plus a penalty on their distance from the initial shares.
func (l labels) fitShares(scores []kernel.Mat, initial []float64) []float64 {
	const stepSize = 0.1
	computeCost := func(shares []float64) float64 {
		cost := l.computeLoss(sumScores(scores, shares))
		for i, share := range shares {
			cost += blendPenalty * (share - initial[i]) * (share - initial[i])
		}
		return cost
	}
	best := slices.Clone(initial)
	bestCost := computeCost(best)
	for isImproving := true; isImproving; {
		isImproving = false
		for from := range best {
			for to := range best {
				if from == to || best[from] == 0 {
					continue
				}
				moved := stepSize
				if best[from] < 1.5*stepSize {
					moved = best[from]
				}
				shares := slices.Clone(best)
				shares[from] -= moved
				shares[to] += moved
				if cost := computeCost(shares); cost < bestCost {
					best, bestCost, isImproving = shares, cost, true
				}
			}
		}
	}
	return best
}

// fitGain returns the factor of scores that minimizes the held-out loss plus a
// penalty on its distance from 1, and that minimum.
func (l labels) fitGain(scores kernel.Mat) (gain, cost float64) {
	const minGain, maxGain = 1.0 / 256, 3
	rows := l.rows.Slice(0, scores.Cols)
	if len(rows.Classes) == 0 {
		gain = fitSlope(scores.Row(0), rows)
	} else {
		gain = temperature.Problem{Scores: scores, Classes: rows.Classes, Weights: rows.Weights, Offsets: l.prior, Penalty: gainPenalty}.FitInverse()
	}
	gain = clamp(gain, minGain, maxGain)
	scaled := sumScores([]kernel.Mat{scores}, []float64{gain})
	return gain, l.computeLoss(scaled) + gainPenalty*math.Log2(gain)*math.Log2(gain)
}

// fitSlope returns the least-squares slope of the targets on the scores, shrunk
// towards 1 by its robust standard error, since a few extreme rows can decide it.
func fitSlope(scores []float32, rows learner.Batch) float64 {
	const priorVariance = 0.05
	var squares, products, scatter float64
	for i, score := range scores {
		weighted := float64(rows.Weight(i) * score)
		product := weighted * float64(rows.Targets[i]-score)
		squares += weighted * float64(score)
		products += product
		scatter += product * product
	}
	if squares == 0 {
		return 1
	}
	return 1 + products/squares*priorVariance/(priorVariance+scatter/(squares*squares))
}
