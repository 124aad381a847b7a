package evaluation

import (
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

const (
	// Logits are clamped to this range, in which float32 tells their probabilities apart.
	minLogit = -30
	maxLogit = 16

	logitBinCount = 512
	// labelHalfCount is the number of rows of the rarer class at which the labels
	// and the logistic curve that is fitted to them count equally.
	labelHalfCount = 1000
	// bandwidthFactor scales the width of the smoothed step, which shrinks with the fifth root of the rows.
	bandwidthFactor = 0.3
)

// TuneDecision returns the decision of target with the rule that is expected to
// maximise its metric, judging by heldOut. It has no rule if the metric needs none,
// or if heldOut lacks the classes to choose one.
func TuneDecision(target model.Target, heldOut *pipeline.Predictions) model.Decision {
	decision := target.Decision
	decision.Threshold = 0
	decision.ClassWeights = nil
	decision.TuningRows = 0
	switch {
	case !decision.Metric.NeedsThreshold():
	case len(target.Classes) == 2:
		decision.Threshold = chooseThreshold(decision.Metric, *decision.Positive, heldOut)
	default:
		target.Decision = decision
		decision.ClassWeights = chooseClassWeights(target, heldOut)
	}
	if decision.HasRule() {
		decision.TuningRows = int64(CountRows(heldOut))
	}
	return decision
}

// logitBin holds rows with nearly the same logit. Their weights have a mean of 1 over all bins.
type logitBin struct{ logit, weight, positiveWeight float64 }

// chooseThreshold maximises a smoothed metric, since the maximum of the raw one
// depends on a few rows. It shrinks the labels towards a logistic curve, and
// replaces the step at the threshold by a sigmoid. It returns 0 if a class is absent.
func chooseThreshold(metric model.Metric, positive int, heldOut *pipeline.Predictions) float64 {
	bins, rarerCount := binLogits(heldOut, positive)
	if rarerCount == 0 {
		return 0
	}
	slope, intercept := fitLogistic(bins)
	labelShare := rarerCount / (rarerCount + labelHalfCount)
	for i := range bins {
		b := &bins[i]
		b.positiveWeight = labelShare*b.positiveWeight + (1-labelShare)*b.weight*computeSigmoid(slope*b.logit+intercept)
	}
	bandwidth := bandwidthFactor * math.Pow(rarerCount, -0.2) * max(min(1/math.Abs(slope), computeLogitDeviation(bins)), 1e-3)
	// The first and last candidates put every row on one side.
	const marginBandwidths = 8
	low := bins[0].logit - marginBandwidths*bandwidth
	high := bins[len(bins)-1].logit + marginBandwidths*bandwidth
	var bestLogit float64
	bestValue := math.Inf(-1)
	for i := range logitBinCount + 1 {
		logit := low + (high-low)*float64(i)/logitBinCount
		if value := computeSmoothedMetric(metric, bins, logit, bandwidth); value > bestValue {
			bestValue = value
			bestLogit = logit
		}
	}
	return computeSigmoid(min(bestLogit, maxLogit))
}

// binLogits returns the bins that are not empty, in ascending order, and the number of rows of the rarer class.
func binLogits(heldOut *pipeline.Predictions, positive int) (bins []logitBin, rarerCount float64) {
	logits := make([]float64, len(heldOut.Classes))
	var counts [2]float64
	var totalWeight float64
	for row, class := range heldOut.Classes {
		const minProbability = math.SmallestNonzeroFloat32
		odds := max(float64(heldOut.Probabilities[positive][row]), minProbability) / max(float64(heldOut.Probabilities[1-positive][row]), minProbability)
		logits[row] = min(max(math.Log(odds), minLogit), maxLogit)
		totalWeight += metrics.GetWeight(heldOut, row)
		if class >= 0 {
			counts[class]++
		}
	}
	if rarerCount = min(counts[0], counts[1]); rarerCount == 0 {
		return nil, 0
	}
	low := slices.Min(logits)
	width := (slices.Max(logits)-low)/(logitBinCount-1) + 1e-12
	bins = make([]logitBin, logitBinCount)
	for row, logit := range logits {
		b := &bins[int((logit-low)/width)]
		weight := metrics.GetWeight(heldOut, row) / totalWeight * float64(len(logits))
		b.weight += weight
		b.logit += (logit - b.logit) * (weight / b.weight)
		if int(heldOut.Classes[row]) == positive {
			b.positiveWeight += weight
		}
	}
	return slices.DeleteFunc(bins, func(b logitBin) bool { return !(b.weight > 0) }), rarerCount
}

func computeLogitDeviation(bins []logitBin) float64 {
	var weight, sum, squareSum float64
	for _, b := range bins {
		weight += b.weight
		sum += b.weight * b.logit
		squareSum += b.weight * b.logit * b.logit
	}
	return math.Sqrt(max(squareSum/weight-sum*sum/(weight*weight), 0))
}

// fitLogistic is Platt scaling by Newton's method, with a Gaussian prior centred on calibrated logits.
func fitLogistic(bins []logitBin) (slope, intercept float64) {
	const (
		slopePrecision     = 4
		interceptPrecision = 0.25
		iterationCount     = 50
		minStepSize        = 1e-6
	)
	computeLoss := func(slope, intercept float64) float64 {
		loss := (slopePrecision*(slope-1)*(slope-1) + interceptPrecision*intercept*intercept) / 2
		for _, b := range bins {
			logit := slope*b.logit + intercept
			loss += b.weight*(max(logit, 0)+math.Log1p(math.Exp(-math.Abs(logit)))) - b.positiveWeight*logit
		}
		return loss
	}
	slope = 1
	for range iterationCount {
		slopeGradient := slopePrecision * (slope - 1)
		interceptGradient := interceptPrecision * intercept
		hessian := [3]float64{slopePrecision, 0, interceptPrecision}
		for _, b := range bins {
			probability := computeSigmoid(slope*b.logit + intercept)
			excess := b.weight*probability - b.positiveWeight
			variance := b.weight * probability * (1 - probability)
			slopeGradient += excess * b.logit
			interceptGradient += excess
			hessian[0] += variance * b.logit * b.logit
			hessian[1] += variance * b.logit
			hessian[2] += variance
		}
		determinant := hessian[0]*hessian[2] - hessian[1]*hessian[1]
		slopeStep := (hessian[2]*slopeGradient - hessian[1]*interceptGradient) / determinant
		interceptStep := (hessian[0]*interceptGradient - hessian[1]*slopeGradient) / determinant
		loss := computeLoss(slope, intercept)
		stepSize := 1.0
		for !(computeLoss(slope-stepSize*slopeStep, intercept-stepSize*interceptStep) < loss) {
			if stepSize /= 2; stepSize < minStepSize {
				return slope, intercept
			}
		}
		slope -= stepSize * slopeStep
		intercept -= stepSize * interceptStep
	}
	return slope, intercept
}

func computeSigmoid(logit float64) float64 { return 1 / (1 + math.Exp(-logit)) }

func computeSmoothedMetric(metric model.Metric, bins []logitBin, threshold, bandwidth float64) float64 {
	var total, selected logitBin
	for _, b := range bins {
		share := computeSigmoid((b.logit - threshold) / bandwidth)
		total.weight += b.weight
		total.positiveWeight += b.positiveWeight
		selected.weight += share * b.weight
		selected.positiveWeight += share * b.positiveWeight
	}
	if metric == model.F1 {
		return 2 * selected.positiveWeight / (selected.weight + total.positiveWeight)
	}
	falsePositiveRate := (selected.weight - selected.positiveWeight) / (total.weight - total.positiveWeight)
	return selected.positiveWeight/total.positiveWeight - falsePositiveRate
}

// chooseClassWeights searches one exponent, since a free weight for each class would
// overfit. For the F1 of one class, it scales that class alone. Otherwise each
// class gets a power of its inverse frequency.
func chooseClassWeights(target model.Target, heldOut *pipeline.Predictions) []float32 {
	const (
		maxStep           = 10
		stepsPerUnit      = 8
		positiveLogWeight = 4
	)
	logWeights := computeLogInverseShares(heldOut, len(target.Classes))
	if positive := target.Decision.Positive; positive != nil && target.Decision.Metric == model.F1 {
		clear(logWeights)
		logWeights[*positive] = positiveLogWeight
	}
	getWeights := func(step int) (weights []float32) {
		for _, logWeight := range logWeights {
			weights = append(weights, float32(math.Exp(logWeight*float64(step)/stepsPerUnit)))
		}
		return weights
	}
	values := map[int]float64{}
	for step := -maxStep - 1; step <= maxStep+1; step++ {
		target.Decision.ClassWeights = getWeights(step)
		values[step] = evaluatePredictions(target, heldOut, AccuracyOnly).GetValues()[target.Decision.Metric]
	}
	getSmoothedValue := func(step int) float64 { return values[step-1] + 2*values[step] + values[step+1] }
	bestStep := 0
	for distance := 1; distance <= maxStep; distance++ {
		for _, step := range []int{distance, -distance} {
			if getSmoothedValue(step) > getSmoothedValue(bestStep) {
				bestStep = step
			}
		}
	}
	return getWeights(bestStep)
}

// computeLogInverseShares counts one more row of each class than heldOut has, so that an absent class gets a finite value.
func computeLogInverseShares(heldOut *pipeline.Predictions, classCount int) []float64 {
	values := make([]float64, classCount)
	var totalWeight float64
	for row, class := range heldOut.Classes {
		if class >= 0 {
			values[class] += metrics.GetWeight(heldOut, row)
		}
		totalWeight += metrics.GetWeight(heldOut, row)
	}
	for class, weight := range values {
		values[class] = -math.Log(weight/totalWeight + 1/float64(len(heldOut.Classes)))
	}
	return values
}
