package encoding

import (
	"math"
	"slices"
	"unsafe"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

// An integer column is also a category if the target's mean at each value departs
// from the means at the neighbouring values, as it does for identifiers and does not
// for amounts. The departures must exceed sampling noise by the factor
// minCodeRatio and by minCodeZScore standard errors, and must explain
// minCodeVarianceShare of the target's variance.
const (
	minCodeValues        = 32
	minCodeRatio         = 1.5
	minCodeZScore        = 12
	minCodeVarianceShare = 0.005
	// minPartialZScore is what a sample of the data must show, however large the rest is.
	minPartialZScore = 3
	// minRowsPerCode is the least mean number of rows for each distinct value.
	minRowsPerCode = 2
	// maxTargetChannels is the most class indicators that are tested. Further classes share them.
	maxTargetChannels = 4
)

// maxCode is the largest magnitude of an integer code.
const maxCode = 1 << 62

// getCodeKey returns the key of an integer: cells.Key of its 8 little-endian bytes.
func getCodeKey(value float64) uint64 {
	if !isFinite(value) {
		return cells.NoKey
	}
	integer := int64(value)
	if math.Abs(value) > maxCode || float64(integer) != value {
		integer = math.MinInt64 // which no vocabulary holds
	}
	return cells.Key(unsafe.String((*byte)(unsafe.Pointer(&integer)), 8))
}

// addCodeNodes returns the int64 that getCodeKey hashes.
func (g *Graph) addCodeNodes(numbers string) string {
	isInteger := g.Op("And", g.Op("Equal", numbers, g.Op("Floor", numbers)), g.addScalarOp("LessOrEqual", g.Op("Abs", numbers), maxCode))
	return g.Cast(g.Op("Where", isInteger, numbers, g.AddDouble(math.MinInt64)), onnx.Int64)
}

// codeTester holds the targets of a numberSample as channels of numbers.
type codeTester struct {
	channels [][]float64
	// sampleFactor is how many times larger the sample would be on the whole data.
	sampleFactor float64
}

func newCodeTester(schema *RowSchema, options FitOptions, sample *numberSample) codeTester {
	target := options.Target
	t := codeTester{sampleFactor: max(1, float64(min(options.TotalRows, getMaxSampleRows(schema)))/float64(sample.rowCount))}
	switch target.Task {
	case api.Regress:
		channel := make([]float64, sample.rowCount)
		for i, key := range sample.targets {
			// Clamping keeps a few large targets from dominating the statistic.
			channel[i] = min(max((schema.LabelCodec.GetNumber(key)-target.Mean)/target.Deviation, -3), 3)
		}
		t.channels = append(t.channels, channel)
	case api.Classify:
		classNumbers := schema.LabelCodec.IndexLabels(target.Classes)
		channelCount := min(len(target.Classes), maxTargetChannels)
		for range channelCount {
			t.channels = append(t.channels, make([]float64, sample.rowCount))
		}
		for i, key := range sample.targets {
			t.channels[int(classNumbers.Get(key))%channelCount][i] = 1
		}
		if channelCount == 2 { // the two channels are complements
			t.channels = t.channels[:1]
		}
	}
	return t
}

// groupSums holds the targets of the rows that have one value.
type groupSums struct{ count, sum, squares float64 }

func (g groupSums) getMean() float64 { return g.sum / g.count }

// getMeanVariance returns the sampling variance of the mean.
func (g groupSums) getMeanVariance() float64 {
	return max(g.squares-g.sum*g.getMean(), 0) / (g.count - 1) / g.count
}

// hasEvidence tests a sampled column, given its sorted distinct values.
func (t codeTester) hasEvidence(values, distinct []float64) bool {
	if len(t.channels) == 0 || len(distinct) <= minCodeValues || slices.ContainsFunc(distinct, hasFraction) {
		return false
	}
	groupNumbers := NewKeyCounter()
	for i, value := range distinct {
		groupNumbers.Add(getFloatKey(value), int64(i)+1)
	}
	groupOfRow := make([]int32, len(values)) // 0 for a missing value
	for i, value := range values {
		groupOfRow[i] = int32(groupNumbers.Get(getFloatKey(value)))
	}
	var signal, noise, totalWeight, variance float64
	var recurringCount int
	groups := make([]groupSums, len(distinct)+1)
	for _, channel := range t.channels {
		clear(groups)
		var all groupSums
		for i, target := range channel {
			for _, g := range [...]*groupSums{&groups[groupOfRow[i]], &all} {
				g.count++
				g.sum += target
				g.squares += target * target
			}
		}
		variance += all.getMeanVariance() * all.count
		recurring := slices.DeleteFunc(groups[1:], func(g groupSums) bool { return g.count < 2 })
		recurringCount = len(recurring)
		totalWeight = 0
		// The second difference of the means cancels a smooth trend.
		for i := 1; i < len(recurring)-1; i++ {
			before, g, after := recurring[i-1], recurring[i], recurring[i+1]
			weight := 1 / (1/g.count + (1/before.count+1/after.count)/4)
			difference := g.getMean() - (before.getMean()+after.getMean())/2
			signal += weight * difference * difference
			noise += weight * (g.getMeanVariance() + (before.getMeanVariance()+after.getMeanVariance())/4)
			totalWeight += weight
		}
	}
	if recurringCount <= minCodeValues {
		return false
	}
	// Without an effect, the ratio is about 1 with a standard error of 2/sqrt(recurringCount).
	standardError := 2 / math.Sqrt(float64(recurringCount))
	// The ratio's excess grows in proportion to the rows, so a part of the data needs less.
	minRatio := 1 + max(max(minCodeRatio-1, minCodeZScore*standardError)/t.sampleFactor, minPartialZScore*standardError)
	// Independent effects of variance v give second differences of variance 1.5 v.
	effectVariance := (signal - noise) / totalWeight / 1.5
	return signal > minRatio*noise && effectVariance > minCodeVarianceShare*variance
}
