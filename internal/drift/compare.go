package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/model"
)

// WarningPSI is the population stability index above which a column has drifted.
const WarningPSI = 0.2

// A rate has drifted if it exceeds twice its training rate by its margin.
const (
	outOfRangeMargin = 0.02
	missingMargin    = 0.02
	unknownMargin    = 0.005
)

// A column of strings is an identifier if it has over maxCategoryCount known values, or
// over maxCategoryUnknownRate of new rows are expected to be unknown. It has drifted only
// if most rows were expected to be known, and under minIdentifierKnownRatio of those are.
const (
	maxCategoryUnknownRate  = 0.05
	minIdentifierKnownRatio = 0.25
)

// Column is how the values of one column differ from those of the training rows.
type Column struct {
	Column string `json:"column"`
	// PSI is RawPSI, the population stability index, less the most that sampling noise explains.
	PSI    float64 `json:"psi"`
	RawPSI float64 `json:"raw_psi"`
	// OutOfRange counts the numbers that are outside the range of the training rows.
	OutOfRange     int64   `json:"out_of_range"`
	OutOfRangeRate float64 `json:"out_of_range_rate"`
	// The rates of missing values and of unknown categories, from 0 to 1.
	MissingRate         float64 `json:"missing_rate"`
	TrainingMissingRate float64 `json:"training_missing_rate"`
	UnknownRate         float64 `json:"unknown_rate"`
	TrainingUnknownRate float64 `json:"training_unknown_rate"`
	// Drifted is set if a change is both large and statistically significant. Reason then describes it.
	Drifted bool   `json:"drifted"`
	Reason  string `json:"reason,omitempty"`
}

// observation holds what a Monitor has counted for one column.
type observation struct {
	*columnMonitor
	imputations     model.ImputationCount
	outOfRangeCount int64
	// weightSum is the total weight of the sampled rows, and sampleSize their effective number.
	rowCount, weightSum, sampleSize float64
}

func (o observation) compare(test significanceTest) Column {
	trainingSize := o.profile.GetSampleSize()
	valueCount := o.rowCount * float64(max(o.numberCount, 1))
	result := Column{
		Column:              o.column.Name,
		OutOfRange:          o.outOfRangeCount,
		OutOfRangeRate:      float64(o.outOfRangeCount) / valueCount,
		MissingRate:         min(float64(o.imputations.Missing)/valueCount, 1),
		TrainingMissingRate: float64(o.profile.Missing) / trainingSize,
		UnknownRate:         min(float64(o.imputations.Unknown)/valueCount, 1),
		TrainingUnknownRate: float64(o.profile.Unknown) / trainingSize,
	}
	exceedsRate := func(rate, limit float64) bool { return test.exceedsRate(rate, limit, o.sampleSize, trainingSize) }
	var reasons []string
	// The next of n exchangeable values is a new minimum with probability 1/(n+1).
	newExtremeRate := 1 / float64(o.profile.Rows+1)
	if o.column.Kind != cells.Time && exceedsRate(result.OutOfRangeRate, 4*newExtremeRate+o.scaleMargin(outOfRangeMargin)) {
		reasons = append(reasons, fmt.Sprintf("%s of its values are outside the training range %.6g to %.6g",
			formatRate(result.OutOfRangeRate), o.profile.Min, o.profile.Max))
	}
	// The second limit applies to a column that is mostly missing: half its values have gone.
	if exceedsRate(result.MissingRate, min(2*result.TrainingMissingRate+missingMargin, (1+result.TrainingMissingRate)/2)) {
		reasons = append(reasons, fmt.Sprintf("%s of its values are missing, against %s in training",
			formatRate(result.MissingRate), formatRate(result.TrainingMissingRate)))
	}
	unknownLimit, isIdentifier := o.getUnknownLimit()
	hasNewValues := exceedsRate(result.UnknownRate, unknownLimit)
	if hasNewValues {
		reasons = append(reasons, fmt.Sprintf("%s of its values are unknown categories, against %s in training",
			formatRate(result.UnknownRate), formatRate(result.TrainingUnknownRate)))
	}
	bins := []bin{{result.TrainingMissingRate, float64(o.missingCount) / o.weightSum}}
	if o.column.Kind == cells.Text {
		bins = o.appendStringBins(bins, result.UnknownRate, isIdentifier && !hasNewValues)
	} else {
		bins = o.appendNumberBins(bins, newExtremeRate)
	}
	var binCount int
	result.RawPSI, binCount = computePSI(bins, trainingSize, o.sampleSize)
	result.PSI = max(0, result.RawPSI-test.getNoiseBound(binCount, trainingSize, o.sampleSize))
	if result.PSI > WarningPSI {
		reasons = append(reasons, fmt.Sprintf("its population stability index is %.2f", result.PSI))
	}
	result.Drifted = len(reasons) > 0
	result.Reason = strings.Join(reasons, "; ")
	return result
}

func formatRate(rate float64) string { return fmt.Sprintf("%.1f%%", 100*rate) }

// scaleMargin lowers margin for a sparse column, to a fifth of its informative rows: those
// that are not missing and, if it holds numbers, are outside its fullest bin.
func (o observation) scaleMargin(margin float64) float64 {
	trainingSize := o.profile.GetSampleSize()
	informativeCount := trainingSize - float64(o.profile.Missing)
	if o.numberCount > 0 {
		informativeCount -= float64(slices.Max(o.profile.Counts))
	}
	return min(margin, max(informativeCount, 1)/trainingSize/5)
}

// getUnknownLimit returns the highest rate of unknown values that is not drift.
func (o observation) getUnknownLimit() (limit float64, isIdentifier bool) {
	expectedRate := o.getExpectedUnknownRate()
	if o.knownCount <= maxCategoryCount && expectedRate <= maxCategoryUnknownRate {
		return 2*expectedRate + o.scaleMargin(unknownMargin), false
	}
	presentRate := 1 - float64(o.profile.Missing)/o.profile.GetSampleSize()
	if 2*expectedRate > presentRate {
		return 1, true
	}
	return presentRate - minIdentifierKnownRatio*(presentRate-expectedRate), true
}

// getExpectedUnknownRate returns an upper estimate of the unknown rate of new rows from the
// training distribution. By Good and Turing's, new values are as frequent as those seen once.
func (o observation) getExpectedUnknownRate() float64 {
	return float64(o.profile.Unknown+o.profile.Singletons) / o.profile.GetSampleSize()
}

func (o observation) appendProfileBins(bins []bin) []bin {
	trainingSize := o.profile.GetSampleSize()
	for i, count := range o.profile.Counts {
		bins = append(bins, bin{float64(count) / trainingSize, float64(o.counts[i]) / o.weightSum})
	}
	return bins
}

// appendNumberBins takes bins with the bin of missing values. Times have a single bin
// from their minimum on, since time passing is not drift.
func (o observation) appendNumberBins(bins []bin, newExtremeRate float64) []bin {
	missing := bins[0]
	below := bin{newExtremeRate, float64(o.belowCount) / o.weightSum}
	if o.column.Kind == cells.Time {
		return append(bins, below, bin{1 - missing.expected, float64(int64(o.weightSum)-o.missingCount-o.belowCount) / o.weightSum})
	}
	return append(o.appendProfileBins(bins), below, bin{newExtremeRate, float64(o.aboveCount) / o.weightSum})
}

// appendStringBins gives unknown values a bin of their own, unless they are routine.
func (o observation) appendStringBins(bins []bin, unknownRate float64, isUnknownRoutine bool) []bin {
	trainingSize := o.profile.GetSampleSize()
	other := bin{float64(o.profile.Other+o.profile.Unknown) / trainingSize, float64(o.otherCount) / o.weightSum}
	bins = o.appendProfileBins(bins)
	if isUnknownRoutine {
		return append(bins, other)
	}
	unknown := bin{float64(o.profile.Unknown) / trainingSize, min(unknownRate, other.actual)}
	unknown.expected = min(max(unknown.expected, unknown.actual), o.getExpectedUnknownRate())
	return append(bins, unknown, bin{max(other.expected-unknown.expected, 0), other.actual - unknown.actual})
}

// ListDrifted returns the columns that have drifted, the highest PSI first.
func ListDrifted(columns []Column) []Column {
	return slices.DeleteFunc(SortByPSI(columns), func(c Column) bool { return !c.Drifted })
}

// SortByPSI returns a copy of columns with those that have drifted first, and otherwise the highest PSI.
func SortByPSI(columns []Column) []Column {
	getRank := func(c Column) int {
		if c.Drifted {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(columns), func(a, b Column) int {
		return cmp.Or(cmp.Compare(getRank(a), getRank(b)), cmp.Compare(b.PSI, a.PSI), cmp.Compare(b.RawPSI, a.RawPSI))
	})
}

// LimitError reports the columns whose PSI is over a limit.
type LimitError struct {
	// Columns holds those columns, the highest PSI first.
	Columns []Column
	cause   error
}

func (e *LimitError) Error() string { return e.cause.Error() }

// Unwrap returns the message, which names the option.
func (e *LimitError) Unwrap() error { return e.cause }

// CheckLimit returns a *LimitError if the PSI of any of columns is over maxPSI.
func CheckLimit(columns []Column, maxPSI float64) error {
	const maxListedColumns = 5
	exceeding := slices.DeleteFunc(SortByPSI(columns), func(c Column) bool { return c.PSI <= maxPSI })
	if len(exceeding) == 0 {
		return nil
	}
	var phrases []string
	for _, c := range exceeding[:min(len(exceeding), maxListedColumns)] {
		phrases = append(phrases, fmt.Sprintf("%.3g in column %q", c.PSI, c.Column))
	}
	if len(exceeding) > maxListedColumns {
		phrases = append(phrases, fmt.Sprintf("over the limit in %d more", len(exceeding)-maxListedColumns))
	}
	cause := option.Hintf("the data has drifted beyond %s %g: the population stability index is %s; check the data, or train on newer rows",
		option.MaxDrift, maxPSI, strings.Join(phrases, ", "))
	return &LimitError{Columns: exceeding, cause: cause}
}
