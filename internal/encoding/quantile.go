package encoding

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// quantileCount is the number of quantiles of the rows, and of the distinct values,
// whose union is a number's knots. The second set resolves the tail of a column
// that is mostly one value.
const quantileCount = 129

// fitKnots fits the knots of every real number, and what else needs their sample:
// calendar parts and the evidence for integer codes.
func (f *fitter) fitKnots(ctx context.Context) error {
	if f.layout.RealCount == 0 {
		return nil
	}
	sample, err := readNumberSample(ctx, f.rows)
	if err != nil {
		return err
	}
	minima, maxima, err := f.getExactRanges(ctx)
	if err != nil {
		return err
	}
	owners := make([]int, 0, f.layout.RealCount) // the column of each number
	for i := range f.columns {
		if c := &f.columns[i]; c.Kind.Parts() == 1 {
			owners = append(owners, slices.Repeat([]int{i}, c.Numbers())...)
		}
	}
	tester := newCodeTester(f.rows.Schema(), f.FitOptions, sample)
	knots := make([][]float64, len(owners))
	buffers := make([][]float64, f.rows.ThreadCount())
	err = parallel.Each(ctx, len(buffers), len(owners), func(worker, offset int) error {
		index := owners[offset]
		if f.reasons[index] != "" {
			return nil
		}
		values := sample.getColumn(offset)
		var distinct []float64
		knots[offset], distinct = computeKnots(&buffers[worker], values, minima[offset], maxima[offset])
		switch c := &f.columns[index]; {
		case c.Length > 0:
		case c.Kind == cells.Time:
			return fitCalendarParts(c, values)
		case c.Kind == cells.Number && f.getPrevious(index) == nil:
			f.isCode[index] = tester.hasEvidence(values, distinct)
		}
		return nil
	})
	for offset, index := range owners {
		c := &f.columns[index]
		c.Knots = append(c.Knots, knots[offset]...)
		c.KnotCounts = append(c.KnotCounts, len(knots[offset]))
	}
	return err
}

// getExactRanges returns the minimum and maximum of each real number, outliers included.
func (f *fitter) getExactRanges(ctx context.Context) (minima, maxima []float64, err error) {
	width := f.layout.RealCount
	if slices.ContainsFunc(f.moments[:width], func(m moments) bool { return m.outlierCount > 0 }) {
		sums, err := computeSums(ctx, f.rows, newFeatureSource(width), kernel.NewSums(width))
		return sums.Min, sums.Max, err
	}
	for _, m := range f.moments[:width] {
		minima = append(minima, m.minimum)
		maxima = append(maxima, m.maximum)
	}
	return minima, maxima, nil
}

// computeKnots returns the knots of a number, from a sample of it and its exact
// range. It also returns the sorted distinct values, in the memory of *buffer.
func computeKnots(buffer *[]float64, sample []float64, minimum, maximum float64) (knots, distinct []float64) {
	sorted := slices.Grow((*buffer)[:0], len(sample)+2)
	for _, value := range sample {
		if isFinite(value) {
			sorted = append(sorted, value)
		}
	}
	sortFloats(sorted)
	if isFinite(minimum) && (len(sorted) == 0 || minimum < sorted[0]) {
		sorted = slices.Insert(sorted, 0, minimum)
	}
	if isFinite(maximum) && maximum > sorted[len(sorted)-1] {
		sorted = append(sorted, maximum)
	}
	*buffer = sorted
	if len(sorted) == 0 { // an element of a vector that is always missing
		return []float64{0}, nil
	}
	knots = appendQuantiles(make([]float64, 0, 2*quantileCount), sorted)
	distinct = slices.Compact(sorted)
	knots = appendQuantiles(knots, distinct)
	slices.Sort(knots)
	return slices.Compact(knots), distinct
}

func appendQuantiles(knots, sorted []float64) []float64 {
	if len(sorted) <= quantileCount {
		return append(knots, sorted...)
	}
	for i := range quantileCount {
		knots = append(knots, sorted[int(math.RoundToEven(float64(i*(len(sorted)-1))/(quantileCount-1)))])
	}
	return knots
}

// fitDerivedNumber returns the column of a derived number, from a sample of it. It
// reports false if the sample has fewer than two distinct values.
func fitDerivedNumber(part string, sample []float64) (model.Column, bool) {
	knots, _ := computeKnots(new([]float64), sample, math.NaN(), math.NaN())
	if len(knots) < 2 {
		return model.Column{}, false
	}
	sums := kernel.NewSums(1)
	sums.Shift[0] = knots[len(knots)/2]
	kernel.Moments(sums, kernel.Dense(sample, len(sample), 1))
	mean := sums.Sum[0] / sums.Count[0]
	return model.Column{
		Name:       part,
		Kind:       cells.Number,
		Mean:       []float64{sums.Shift[0] + mean},
		Deviation:  []float64{math.Sqrt(max(sums.Squares[0]/sums.Count[0]-mean*mean, 0))},
		Min:        sums.Min,
		Max:        sums.Max,
		KnotCounts: []int{len(knots)},
		Knots:      knots,
	}, true
}

const bucketCount = 256

// ranker computes the quantile rank of one number, and clamps its scaled value to
// the training range. A table of equal-width buckets gives the first knot to
// consider, and a short branch-free binary search does the rest.
type ranker struct {
	// offset locates the number in its group.
	offset int
	// knots is padded with +Inf, so that the search needs no bound.
	knots            []float64
	minimum, maximum float64
	rankStep         float64
	// maxRank is the rank of maximum, and overflowRank that of larger values.
	maxRank, overflowRank  float32
	minFeature, maxFeature float32

	bucketOrigin, bucketScale float64
	firstKnots                [bucketCount]uint8
	firstStep                 int
}

func newRanker(offset int, knots []float64, isTime bool) ranker {
	last := len(knots) - 1
	r := ranker{offset: offset, minimum: knots[0], maximum: knots[last]}
	if last > 0 {
		r.rankStep = 1 / float64(last)
		r.maxRank = 1
	}
	r.overflowRank = r.maxRank
	if isTime {
		r.overflowRank = api.FutureRank
	}
	// The outermost knots may be outliers, which would crowd the others into one bucket.
	margin := len(knots) / 64
	r.bucketOrigin = knots[margin]
	if scale := bucketCount / (knots[last-margin] - r.bucketOrigin); isFinite(scale) {
		r.bucketScale = scale
	}
	var knotCounts [bucketCount]int
	for _, knot := range knots {
		knotCounts[r.getBucket(knot)]++
	}
	precedingKnots := 0
	for bucket, count := range knotCounts {
		r.firstKnots[bucket] = uint8(max(min(precedingKnots, last)-1, 0))
		precedingKnots += count
	}
	r.firstStep = 1 << (bits.Len(uint(slices.Max(knotCounts[:]))) - 1)
	r.knots = slices.Concat(knots, slices.Repeat([]float64{math.Inf(1)}, 2*r.firstStep))
	return r
}

// getBucket is monotonic in value.
func (r *ranker) getBucket(value float64) uint8 {
	position := (value - r.bucketOrigin) * r.bucketScale
	if !(position > 0) {
		return 0
	}
	if position > bucketCount-1 {
		return bucketCount - 1
	}
	return uint8(position)
}

// rankNumbers clamps the features of one number of src, and writes its ranks unless ranks is empty.
func rankNumbers[T cells.Float](r *ranker, features, ranks kernel.Mat, src kernel.Matrix[T]) {
	knots := r.knots
	for i := range src.Rows {
		value := float64(src.Data[i*src.Stride+r.offset])
		var rank float32
		switch {
		case value >= r.minimum && value < r.maximum:
			index := int(r.firstKnots[r.getBucket(value)])
			for step := r.firstStep; step > 0; step >>= 1 {
				index += step & -convertBool(knots[index+step] <= value)
			}
			fraction := (value - knots[index]) / (knots[index+1] - knots[index])
			if math.IsNaN(fraction) { // both differences overflowed
				fraction = 0.5
			}
			rank = float32((float64(index) + fraction) * r.rankStep)
		case value == r.maximum:
			rank = r.maxRank
		case !isFinite(value):
			rank = api.MissingRank
		case value < r.minimum:
			features.Data[i*features.Stride+r.offset] = r.minFeature
		default:
			features.Data[i*features.Stride+r.offset] = r.maxFeature
			rank = r.overflowRank
		}
		if ranks.Data != nil {
			ranks.Data[i*ranks.Stride+r.offset] = rank
		}
	}
}

// convertBool compiles to an instruction without a branch.
func convertBool(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// addClampNodes holds the finite numbers of group within the range of their rankers.
func (g *Graph) addClampNodes(group *numberGroup, numbers string) string {
	if len(group.rankers) == 0 {
		return numbers
	}
	minima := slices.Repeat([]float64{-math.MaxFloat64}, len(group.columnIndices))
	maxima := slices.Repeat([]float64{math.MaxFloat64}, len(group.columnIndices))
	for i := range group.rankers {
		r := &group.rankers[i]
		minima[r.offset] = r.minimum
		maxima[r.offset] = r.maximum
	}
	clamped := g.Op("Min", g.Op("Max", numbers, g.AddDoubles(minima)), g.AddDoubles(maxima))
	return g.Op("Add", clamped, g.addMissingMask(numbers))
}

// addRankNodes returns the ranks that rankNumbers writes. Each column of numbers has a ranker.
func (g *Graph) addRankNodes(rankers []ranker, numbers string) string {
	var allKnots, maxima []float64
	var firsts, lasts []int64 // the first and last interval of each ranker in allKnots
	var rankSteps, maxRanks, overflowRanks []float32
	for i := range rankers {
		r := &rankers[i]
		// A single knot keeps one of the padding, so that it has an interval.
		knotCount := max(slices.Index(r.knots, r.maximum)+1, 2)
		firsts = append(firsts, int64(len(allKnots)))
		allKnots = append(allKnots, r.knots[:knotCount]...)
		lasts = append(lasts, int64(len(allKnots)-2))
		maxima = append(maxima, r.maximum)
		rankSteps = append(rankSteps, float32(r.rankStep))
		maxRanks = append(maxRanks, r.maxRank)
		overflowRanks = append(overflowRanks, r.overflowRank)
	}
	addFloats := func(values []float32) string { return g.Constant(onnx.Floats(values, len(values))) }
	knots := g.AddDoubles(allKnots)
	index := g.addSearchNodes(numbers, knots, firsts, lasts)
	lower := g.Gather(knots, index, 0)
	upper := g.Gather(knots, g.Op("Add", index, g.Ints(1)), 0)
	fraction := g.Cast(g.Op("Div", g.Op("Sub", numbers, lower), g.Op("Sub", upper, lower)), onnx.Float)
	fraction = g.Op("Where", g.Op("IsNaN", fraction), g.Scalar(0.5), fraction)
	position := g.Op("Add", g.Cast(g.Op("Sub", index, g.Ints(firsts...)), onnx.Float), fraction)
	ranks := g.Op("Mul", position, addFloats(rankSteps))
	maximum := g.AddDoubles(maxima)
	ranks = g.Op("Where", g.Op("Less", numbers, lower), g.Scalar(0), ranks)
	ranks = g.Op("Where", g.Op("Equal", numbers, maximum), addFloats(maxRanks), ranks)
	ranks = g.Op("Where", g.Op("Greater", numbers, maximum), addFloats(overflowRanks), ranks)
	return g.Op("Where", g.addIsMissingNodes(numbers), g.Scalar(api.MissingRank), ranks)
}
