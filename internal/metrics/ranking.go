package metrics

import (
	"math"

	"github.com/arrowfit/arrowfit/model"
)

// Point is a point of a curve.
type Point struct{ X, Y float64 }

// Decile is a tenth of the rows, by weight, in descending order of the positive class's probability.
type Decile struct {
	// Probability is the mean predicted probability, and PositiveRate the true share of positives.
	Probability  float64 `json:"probability"`
	PositiveRate float64 `json:"positive_rate"`
	// Lift is PositiveRate divided by that of all rows.
	Lift float64 `json:"lift"`
	// Recall is the share of all positives that are in this decile or an earlier one.
	Recall float64 `json:"recall"`
}

const (
	decileCount = 10
	// minPointDistance thins a curve to a few hundred points.
	minPointDistance = 0.004
)

// getProbabilityKey orders probabilities. It measures each from the nearer of 0 and 1,
// so that dropping low bits keeps the same resolution at both ends.
func getProbabilityKey(probability float32) int32 {
	half := int32(math.Float32bits(0.5))
	if probability <= 0.5 {
		return int32(math.Float32bits(probability)) - half
	}
	return half - int32(math.Float32bits(max(1-probability, 0)))
}

// setRankingMetrics fills the fields of c that follow from the positive class's
// probabilities, if there are both positive and negative rows.
func (c *Classification) setRankingMetrics(probabilities *histogram) {
	bins, total := probabilities.sortBins()
	negativeWeight := total.weight - total.positiveWeight
	if total.positiveWeight == 0 || negativeWeight <= 0 {
		return
	}
	var above bin // the rows down to the current probability
	var rocArea, averagePrecision float64
	c.ROC = []Point{{}}
	for i, next := range bins {
		above.add(next)
		recall := above.positiveWeight / total.positiveWeight
		recallGain := next.positiveWeight / total.positiveWeight
		precision := above.positiveWeight / above.weight
		rocArea += (next.weight - next.positiveWeight) / negativeWeight * (recall - recallGain/2)
		averagePrecision += recallGain * precision
		isLast := i == len(bins)-1
		c.ROC = appendPoint(c.ROC, Point{(above.weight - above.positiveWeight) / negativeWeight, recall}, isLast)
		c.PR = appendPoint(c.PR, Point{recall, precision}, isLast)
	}
	c.ROCAUC = new(min(rocArea, 1))
	c.PRAUC = new(min(averagePrecision, 1))
	c.Deciles = computeDeciles(bins, total)
	for i := range c.Deciles {
		decile := c.Deciles[decileCount-1-i]
		c.Calibration = append(c.Calibration, Point{decile.Probability, decile.PositiveRate})
	}
	c.baseline[model.ROCAUC] = 0.5
	c.baseline[model.PRAUC] = total.positiveWeight / total.weight
}

func appendPoint(curve []Point, point Point, isRequired bool) []Point {
	if len(curve) > 0 && !isRequired {
		last := curve[len(curve)-1]
		if math.Abs(point.X-last.X)+math.Abs(point.Y-last.Y) < minPointDistance {
			return curve
		}
	}
	return append(curve, point)
}

// computeDeciles divides a bin that spans a boundary in proportion, so that the order of tied rows has no effect.
func computeDeciles(bins []bin, total bin) []Decile {
	var sums [decileCount]bin
	var start float64
	for _, next := range bins {
		end := start + decileCount*next.weight/total.weight
		for i := int(start); i < decileCount && float64(i) < end && end > start; i++ {
			overlap := min(end, float64(i+1)) - max(start, float64(i))
			sums[i].add(next.scale(overlap / (end - start)))
		}
		start = end
	}
	deciles := make([]Decile, decileCount)
	var positiveWeight float64
	for i, sum := range sums {
		positiveWeight += sum.positiveWeight
		rate := divide(sum.positiveWeight, sum.weight)
		deciles[i] = Decile{
			Probability:  divide(sum.valueSum, sum.weight),
			PositiveRate: rate,
			Lift:         rate / (total.positiveWeight / total.weight),
			Recall:       min(positiveWeight/total.positiveWeight, 1),
		}
	}
	return deciles
}
