package encoding

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// tailSize is the number of values that AmountStats keeps from each end of the range.
const tailSize = 48

// AmountStats is a bounded, mergeable summary of a numeric target. The tails are
// kept apart from the moments, so that outliers can be excluded after any merge.
type AmountStats struct {
	// Tails holds the lowest and the highest tailSize values in order, or all if there are fewer.
	Tails []float64 `json:"tails"`
	// Interior describes the other values.
	Interior meanAndSpread `json:"interior"`
}

// meanAndSpread holds a standard deviation, since a variance can overflow.
type meanAndSpread struct {
	Count  int64   `json:"count"`
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"deviation"`
}

func (m *meanAndSpread) merge(other meanAndSpread) {
	if other.Count == 0 {
		return
	}
	m.Count += other.Count
	share := float64(other.Count) / float64(m.Count)
	halfOffset := other.Mean/2 - m.Mean/2
	within := math.Hypot(m.StdDev*math.Sqrt(1-share), other.StdDev*math.Sqrt(share))
	m.StdDev = math.Hypot(within, halfOffset*(2*math.Sqrt(share*(1-share))))
	m.Mean = m.Mean + halfOffset*share + halfOffset*share
}

func (m *meanAndSpread) addValues(values []float64) {
	if len(values) == 0 {
		return
	}
	low := slices.Min(values)
	high := slices.Max(values)
	added := meanAndSpread{Count: int64(len(values)), Mean: low}
	if halfRange := high/2 - low/2; halfRange > minSpan {
		midpoint := low/2 + high/2
		scale := 1 / halfRange
		var sum, squares float64
		for _, value := range values {
			scaled := (value - midpoint) * scale
			sum += scaled
			squares += scaled * scaled
		}
		mean := sum / float64(len(values))
		added.Mean = midpoint + mean*halfRange
		added.StdDev = math.Sqrt(max(squares/float64(len(values))-mean*mean, 0)) * halfRange
	}
	m.merge(added)
}

// addValues adds values to s, and overwrites them.
func (s *AmountStats) addValues(values []float64) {
	interior := values[:0]
	for _, value := range values {
		if len(s.Tails) == 2*tailSize && value >= s.Tails[tailSize-1] && value <= s.Tails[tailSize] {
			interior = append(interior, value)
			continue
		}
		index, _ := slices.BinarySearch(s.Tails, value)
		s.Tails = slices.Insert(s.Tails, index, value)
		if len(s.Tails) > 2*tailSize {
			interior = append(interior, s.Tails[tailSize])
			s.Tails = slices.Delete(s.Tails, tailSize, tailSize+1)
		}
	}
	s.Interior.addValues(interior)
}

func (s *AmountStats) getCount() int64 { return int64(len(s.Tails)) + s.Interior.Count }

// Merge adds the values that other describes.
func (s *AmountStats) Merge(other AmountStats) {
	s.Tails = slices.Clone(s.Tails)
	s.Interior.merge(other.Interior)
	s.addValues(slices.Clone(other.Tails))
}

// ComputeAmountStats summarises the target of rows, which must be numeric.
func ComputeAmountStats(ctx context.Context, rows Rows) (AmountStats, error) {
	// Values are added in groups of a fixed size, so that rounding does not depend on the blocks.
	const groupSize = 1024
	type accumulator struct {
		stats   AmountStats
		pending []float64
	}
	schema := rows.Schema()
	add := func(a *accumulator, block Block) {
		a.pending = schema.AppendTargets(a.pending, block)
		offset := 0
		for ; offset+groupSize <= len(a.pending); offset += groupSize {
			a.stats.addValues(a.pending[offset:][:groupSize])
		}
		a.pending = slices.Delete(a.pending, 0, offset)
	}
	var total AmountStats
	err := Reduce(ctx, rows, func() *accumulator { return &accumulator{} }, add, func(a *accumulator) {
		a.stats.addValues(a.pending)
		total.Merge(a.stats)
	})
	return total, err
}

// A group of k values is isolated if it is isolationFactor^k times as far out as
// the next value, so that recurring values are signal. The gap must also be
// tailGapFactor times what the tail's own shape predicts, on a logarithmic scale:
// a Pareto tail has such a gap with probability exp(-tailGapFactor).
const (
	isolationFactor = 10
	tailGapFactor   = 7
	minTailGaps     = 5
)

// computeLogGaps returns the logarithm of the ratio of each distance from origin to the next.
func computeLogGaps(tail []float64, origin float64) (gaps []float64) {
	getDistance := func(index int) float64 { return math.Abs(tail[index]/2 - origin/2) }
	for i := 1; i < len(tail) && getDistance(i) > 0; i++ {
		gaps = append(gaps, math.Log(getDistance(i-1))-math.Log(getDistance(i)))
	}
	return gaps
}

// countIsolated returns how many of the first values of tail are outliers. tail
// starts at its extreme, and opposite is a value near the other end of the range.
func (s *AmountStats) countIsolated(tail []float64, opposite float64) int {
	center := opposite
	if s.Interior.Count >= tailSize {
		center = s.Interior.Mean
	}
	gaps := computeLogGaps(tail, opposite)
	shapeGaps := computeLogGaps(tail, center)
	if len(shapeGaps) < minTailGaps {
		shapeGaps = gaps
	}
	if len(gaps) < minTailGaps {
		return 0
	}
	maxCount := (min(len(gaps), len(shapeGaps)) + 1) / 3
	expectedGap := 0.0 // Hill's estimator, from ranks that cannot be outliers
	for rank := maxCount + 1; rank <= 2*maxCount; rank++ {
		expectedGap += float64(rank) * shapeGaps[rank-1] / float64(maxCount)
	}
	count := 0
	for rank := 1; rank <= maxCount; rank++ {
		if gaps[rank-1] > max(float64(rank-count)*math.Log(isolationFactor), tailGapFactor*expectedGap) {
			count = rank
		}
	}
	return count
}

// getInlierTails returns Tails without the isolated outliers.
func (s *AmountStats) getInlierTails() []float64 {
	size := len(s.Tails)
	upper := slices.Clone(s.Tails[size-size/2:])
	slices.Reverse(upper)
	lowCount := s.countIsolated(s.Tails[:size/2], s.Tails[size-1-size/4])
	highCount := s.countIsolated(upper, s.Tails[size/4])
	return s.Tails[lowCount : size-highCount]
}

// setRange sets the range of target, and counts the values outside it.
func (s *AmountStats) setRange(target *model.Target, low, high float64) {
	target.Low = low
	target.High = high
	target.OutlierCount = 0
	for _, value := range s.Tails {
		if !target.IsInRange(value) {
			target.OutlierCount++
		}
	}
}

// fitTarget returns target as a regression of the values that are not outliers. s must not be empty.
func (s *AmountStats) fitTarget(target model.Target) (model.Target, error) {
	inliers := s.getInlierTails()
	total := s.Interior
	total.addValues(inliers)
	if total.StdDev <= minSpan {
		return model.Target{}, fmt.Errorf("the target %q is always %g: there is nothing to learn", target.Name, total.Mean)
	}
	target.Task = api.Regress
	target.Mean = total.Mean
	target.Deviation = total.StdDev
	s.setRange(&target, inliers[0], inliers[len(inliers)-1])
	target.NonNegative = target.Low >= 0
	return target, nil
}

// ExtendTarget returns a regression's target with its range widened to cover rows,
// apart from their isolated outliers. Its scale stays.
func ExtendTarget(ctx context.Context, rows Rows, target model.Target) (model.Target, error) {
	if target.Task != api.Regress || rows.RowCount() == 0 {
		return target, nil
	}
	if err := rows.Schema().LabelCodec.CheckTask(target); err != nil {
		return target, err
	}
	stats, err := ComputeAmountStats(ctx, rows)
	if err != nil {
		return target, err
	}
	inliers := stats.getInlierTails()
	stats.setRange(&target, min(target.Low, inliers[0]), max(target.High, inliers[len(inliers)-1]))
	target.NonNegative = target.NonNegative && target.Low >= 0
	return target, nil
}
