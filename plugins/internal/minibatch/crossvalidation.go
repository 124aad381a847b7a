package minibatch

import (
	"context"
	"math"

	"github.com/arrowfit/arrowfit/learner"
)

const (
	crossValidationFolds = 4
	// A proxy of a wide network has 1/proxyUnitDivisor of the units. It takes
	// 1/proxyStepDivisor of the steps at proxyStepDivisor times the rates, which
	// leaves the effect of weight decay the same.
	proxyUnitDivisor, proxyStepDivisor = 4, 3
	// The decays tried are the default times decayRatio to a power in this range.
	decayRatio, minDecayPower, maxDecayPower = 4, -3, 2
)

// canCrossValidate reports whether the sample is the whole table, and the wide network cheap enough to cross-validate.
func (r *run) canCrossValidate(wide Settings) bool {
	if r.job.Share != nil || int64(r.sample.Rows) < r.job.Rows || !r.canHoldOut(r.sample.Rows/crossValidationFolds) {
		return false
	}
	defaultEpochs := r.completeWide(Settings{}, r.getSize(r.job.Rows))[Epochs]
	return defaultEpochs*float64(r.job.Rows)*r.countProducts(wide, nil) <= r.preset.blendProducts
}

// tuneDecay cross-validates proxies of a wide network. It moves the decay up or
// down for as long as the held-out loss falls, unless the user set it.
func (r *run) tuneDecay(ctx context.Context, wide Settings) (candidate, error) {
	proxy := wide.with(Settings{
		UnitCount:      math.Ceil(wide[UnitCount] / proxyUnitDivisor),
		Epochs:         wide[Epochs] / proxyStepDivisor,
		memberCount:    float64(crossValidationFolds),
		validationRows: float64(ceilDiv(r.sample.Rows, crossValidationFolds)),
	})
	if r.job.Split == learner.TimeSplit {
		proxy[memberCount] = 1
	}
	for _, name := range []string{Rate, ReadoutRate, DirectRate} {
		proxy[name] *= proxyStepDivisor
	}
	proxy[embeddingRate] *= math.Sqrt(proxyStepDivisor)
	best, bestPower, bestCost := candidate{settings: wide}, 0, math.Inf(1)
	defaultDecay := wide[decay]
	tryPower := func(power int) (isBetter bool, err error) {
		proxy[decay] = defaultDecay * math.Pow(decayRatio, float64(power))
		scores, err := r.trainOnSample(ctx, proxy, nil, r.job.Threads)
		if err != nil {
			return false, err
		}
		// The penalty favours the default when the evidence is thin.
		_, cost := labels{r.sample, r.prior}.fitGain(scores)
		if cost += math.Abs(float64(power)); cost >= bestCost {
			return false, nil
		}
		bestPower, bestCost = power, cost
		best.heldOutScores = scores
		best.settings[decay] = proxy[decay]
		return true, nil
	}
	_, err := tryPower(0)
	for _, direction := range []int{1, -1} {
		isBetter := bestPower == 0 && !r.job.Options.Has(decay)
		for power := direction; isBetter && err == nil && minDecayPower <= power && power <= maxDecayPower; power += direction {
			isBetter, err = tryPower(power)
		}
	}
	return best, err
}
