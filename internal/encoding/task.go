package encoding

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Limits on the number of distinct integers in a target.
const (
	// Up to maxAlwaysClasses are classes: so few can be in the features' order by chance.
	maxAlwaysClasses = 4
	// Up to maxDefaultClasses are classes unless the features show them to be amounts.
	maxDefaultClasses = 20
	// Up to maxImpliedClasses are classes if the options admit only classification.
	maxImpliedClasses = 100
)

// InferTask returns the task if the first rows of the target determine it, so that
// a learner can refuse it before the rest is read.
func (r *LookaheadReader) InferTask(targetName string) api.Task {
	record := r.peekBatch(0)
	if record == nil {
		return ""
	}
	column := records.FindColumn(record, targetName)
	kind, isVector := cells.KindOf(column.DataType())
	switch {
	case kind == cells.Text || kind == cells.Boolean:
		return api.Classify
	case kind == cells.Number && !isVector:
		values := make([]float64, min(column.Len(), 1024))
		cells.Numbers(values, column, 0)
		if slices.ContainsFunc(values, hasFraction) {
			return api.Regress
		}
	}
	return ""
}

// CouldBeClasses reports whether the target of rows is a small set of recurring values with no fraction.
func CouldBeClasses(ctx context.Context, rows Rows) (bool, error) {
	counted, err := countLabels(ctx, rows)
	if err != nil {
		return false, err
	}
	return len(counted.counts) <= maxImpliedClasses && hasRecurringLabels(counted) && !hasFractionalLabel(rows.Schema().LabelCodec, counted), nil
}

func hasRecurringLabels(counted frequencies) bool {
	return counted.rowCount >= 2*int64(len(counted.counts))
}

func hasFractionalLabel(codec LabelCodec, counted frequencies) bool {
	return codec == floatLabels && slices.ContainsFunc(counted.counts, func(entry KeyCount) bool { return hasFraction(codec.GetNumber(entry.Key)) })
}

// inferTask returns the task of a target whose labels are counted. rows holds all or a random part of its rows.
func inferTask(rows Rows, counted frequencies) (api.Task, error) {
	schema := rows.Schema()
	codec := schema.LabelCodec
	distinctCount := len(counted.counts)
	switch {
	case codec == stringLabels || codec == booleanLabels || distinctCount == 1:
		return api.Classify, nil
	case hasFractionalLabel(codec, counted):
		return api.Regress, nil
	case distinctCount <= maxAlwaysClasses:
		return api.Classify, nil
	case distinctCount > model.MaxClasses || !hasRecurringLabels(counted):
		return api.Regress, nil
	}
	sample, err := drawTargetSample(rows)
	if err != nil {
		return "", err
	}
	if task := measureSmoothness(sample, codec).getTask(distinctCount); task != "" {
		return task, nil
	}
	return "", option.Hintf("the target %q has %d different whole numbers in %d rows, and the other columns do not show "+
		"whether they are classes or amounts: give %s classify or %[4]s regress", schema.Target.Name, distinctCount, counted.rowCount, option.Task)
}

// smoothness compares the mean features of the target's values. Adjacent amounts
// have similar rows, whereas adjacent class codes differ as much as any two.
type smoothness struct {
	// adjacent and overall are the mean squared differences between adjacent values and
	// between any two, less their sampling variance, summed over the informative features.
	adjacent, overall float64
	// trend is the largest z-score of a feature's correlation with the values' order.
	trend float64
}

const (
	// minZScore is the number of standard errors from which a statistic counts as evidence.
	minZScore = 5
	// Limits on smoothness.adjacent over smoothness.overall. Five evenly spaced amounts have 0.2, and codes about 1.
	maxAmountRoughness = 0.48
	minCodeRoughness   = 0.7
)

// getTask returns the task that s shows, or "" if it is unclear.
func (s smoothness) getTask(distinctCount int) api.Task {
	switch {
	case s.overall > 0 && s.adjacent < maxAmountRoughness*s.overall:
		return api.Regress
	case distinctCount <= maxDefaultClasses:
		return api.Classify
	case s.adjacent > 0 && s.adjacent > minCodeRoughness*s.overall && (s.trend < minZScore || distinctCount <= maxImpliedClasses):
		return api.Classify
	case s.trend >= minZScore:
		return api.Regress
	}
	return ""
}

// Each kind of raw column contributes at most maxProbedColumns, and a string column
// stands for keyProjectionCount random partitions of its values.
const (
	maxProbedColumns   = 128
	keyProjectionCount = 4
)

func measureSmoothness(sample *targetSample, codec LabelCodec) (s smoothness) {
	groups := newValueGroups(sample.targets, codec)
	feature := make([]float64, len(sample.targets))
	tableOrder := getTableOrder(sample)
	isTargetSorted := isMonotonic(sample.getTargetNumbers(codec), tableOrder)
	for j := 0; j < len(sample.numbers); j += 1 + len(sample.numbers)/maxProbedColumns {
		// In a table that is sorted by class, a row number follows the codes' order.
		if isTargetSorted && isMonotonic(sample.numbers[j], tableOrder) {
			continue
		}
		ranks := computeCenteredRanks(sample.numbers[j])
		s.addFeature(groups, ranks)
		for i, rank := range ranks {
			feature[i] = math.Abs(rank)
		}
		s.addFeature(groups, feature)
	}
	for j := 0; j < len(sample.keys); j += 1 + len(sample.keys)/maxProbedColumns {
		mixed := mixKeys(sample.keys[j])
		for bit := range keyProjectionCount {
			for i, key := range mixed {
				feature[i] = float64(key >> bit & 1)
			}
			s.addFeature(groups, feature)
		}
	}
	return s
}

// getTableOrder returns the indices of the sample's rows, in their stored order.
func getTableOrder(sample *targetSample) []int {
	order := make([]int, len(sample.rowIndices))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(sample.rowIndices[a], sample.rowIndices[b]) })
	return order
}

func isMonotonic(values []float64, order []int) bool {
	return slices.IsSortedFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) }) ||
		slices.IsSortedFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
}

// valueGroups groups the rows of a sample by their target, in the order of its values.
type valueGroups struct {
	// indices holds each row's group, and sizes each group's row count.
	indices []int
	sizes   []float64
}

func newValueGroups(targets []uint64, codec LabelCodec) valueGroups {
	values := slices.Compact(slices.SortedFunc(slices.Values(targets), codec.compareKeys))
	groups := valueGroups{indices: make([]int, len(targets)), sizes: make([]float64, len(values))}
	for i, key := range targets {
		groups.indices[i], _ = slices.BinarySearchFunc(values, key, codec.compareKeys)
		groups.sizes[groups.indices[i]]++
	}
	return groups
}

// computeMeans returns each group's mean of the standardised feature, and the variance
// within the groups. means is nil if those cannot be estimated.
func (g valueGroups) computeMeans(feature []float64) (means []float64, withinVariance float64) {
	var moments meanAndSpread
	moments.addValues(feature)
	degreesOfFreedom := len(feature) - len(g.sizes)
	if moments.StdDev < 1e-9 || len(g.sizes) <= maxAlwaysClasses || degreesOfFreedom == 0 {
		return nil, 0
	}
	means = make([]float64, len(g.sizes))
	for i, value := range feature {
		means[g.indices[i]] += (value - moments.Mean) / moments.StdDev
	}
	withinSquares := float64(len(feature))
	for group, size := range g.sizes {
		means[group] /= size
		withinSquares -= size * means[group] * means[group]
	}
	return means, max(withinSquares, 0) / float64(degreesOfFreedom)
}

const (
	// maxGroupWeight keeps a few frequent values from outweighing all others.
	maxGroupWeight = 50
	// maxLagCount limits the pairs of groups that stand for all pairs.
	maxLagCount = 16
)

// pairSums accumulates the squared differences of pairs of group means.
type pairSums struct{ weight, excess, noise, noiseSquares float64 }

func (p *pairSums) addPair(g valueGroups, means []float64, withinVariance float64, a, b int) {
	weight := 1 / (1/min(g.sizes[a], maxGroupWeight) + 1/min(g.sizes[b], maxGroupWeight))
	noise := weight * (1/g.sizes[a] + 1/g.sizes[b])
	difference := means[a] - means[b]
	p.weight += weight
	p.excess += weight*difference*difference - noise*withinVariance
	p.noise += noise
	p.noiseSquares += noise * noise
}

func (s *smoothness) addFeature(g valueGroups, feature []float64) {
	means, withinVariance := g.computeMeans(feature)
	if means == nil {
		return
	}
	groupCount := len(means)
	lagCount := min(groupCount-1, maxLagCount)
	var adjacent, overall pairSums
	var covariance, covarianceSquares, precedingRows float64
	for group, size := range g.sizes {
		if group > 0 {
			adjacent.addPair(g, means, withinVariance, group-1, group)
		}
		for lag := 1; lag <= lagCount; lag++ {
			overall.addPair(g, means, withinVariance, group, (group+lag*groupCount/(lagCount+1))%groupCount)
		}
		term := size * means[group] * ((precedingRows+size/2)/float64(len(feature)) - 0.5)
		covariance += term
		covarianceSquares += term * term
		precedingRows += size
	}
	if covarianceSquares > 0 {
		s.trend = max(s.trend, math.Abs(covariance)/math.Sqrt(covarianceSquares))
	}
	// The standard error of the adjacent pairs' excess for a feature that is pure noise,
	// from the overlapping pairs and from the estimate of withinVariance.
	standardError := math.Sqrt(3*adjacent.noiseSquares+2*adjacent.noise*adjacent.noise/float64(len(feature)-groupCount)) / adjacent.weight
	adjacentMean := adjacent.excess / adjacent.weight
	overallMean := overall.excess / overall.weight
	if max(adjacentMean, overallMean) > minZScore*standardError {
		s.adjacent += adjacentMean
		s.overall += overallMean
	}
}
