package model

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
)

// The names of the inputs that are derived from a column.
const (
	HourPart    = "hour"
	WeekdayPart = "weekday"
	DayPart     = "day"
	YeardayPart = "yearday"
	LengthPart  = "length"
	CodePart    = "code"
	TokensPart  = "tokens"
)

// CalendarParts are the parts that a time column may have.
var CalendarParts = [...]string{HourPart, WeekdayPart, DayPart, YeardayPart}

// Column is one feature of the input. Its slices that JSON omits are stored as binary tables.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// StoredAs is the kind that the training data had, if its values were converted to Kind.
	StoredAs Kind `json:"stored_as,omitempty"`
	// Declared is set if an option, and not the data, made this a string column.
	Declared Declaration `json:"declared,omitempty"`
	// Parts names the real columns that make up a complex or bicomplex one, if it is not a struct.
	Parts []string `json:"parts,omitempty"`
	// Length is the number of values in each row of a vector column, and 0 for a scalar.
	Length int `json:"length,omitempty"`
	// TimeZone is the zone of a time column's calendar parts. Empty means none, which is read as UTC.
	TimeZone string `json:"time_zone,omitempty"`

	// Mean, Deviation (the standard deviation), Min and Max have one entry for each
	// of the column's numbers. They exclude outliers.
	Mean      []float64 `json:"mean,omitempty"`
	Deviation []float64 `json:"deviation,omitempty"`
	Min       []float64 `json:"min,omitempty"`
	Max       []float64 `json:"max,omitempty"`
	// Knots holds the ascending quantile knots of each real number in turn, and
	// KnotCounts their number. Knots is empty if the learner needs none.
	KnotCounts []int     `json:"knot_counts,omitempty"`
	Knots      []float64 `json:"-"`

	// Categories are the strings that have a one-hot input each, in byte order.
	// CategoryHashes replaces them if they are many or long.
	Categories     Labels   `json:"categories,omitempty"`
	CategoryHashes []uint64 `json:"-"`
	// Partial is set if training also saw rarer strings, which have no one-hot input.
	Partial bool `json:"partial,omitempty"`

	// Derived, Vocabulary and Tokens are inputs of a typed plan. Derived holds
	// numbers, such as calendar parts, each with the part as its name.
	Derived    []Column    `json:"derived,omitempty"`
	Vocabulary *Vocabulary `json:"vocabulary,omitempty"`
	Tokens     *Tokens     `json:"tokens,omitempty"`

	// Missing counts the missing values in the training rows, and Wild the outliers.
	Missing int64 `json:"missing,omitempty"`
	Wild    int64 `json:"wild,omitempty"`
	// UnusedReason says why the column has no dense or no typed input. It is set only
	// until Recipe.WithFormat.
	UnusedReason string `json:"-"`
}

// Declaration is what the user said of a column.
type Declaration string

// The declarations.
const (
	DeclaredText        Declaration = "text"
	DeclaredCategorical Declaration = "categorical"
)

// Vocabulary lists the values that have a category index, starting at api.FirstCategory.
// Either Values or Hashes has Size entries.
type Vocabulary struct {
	Size   int      `json:"size"`
	Values Labels   `json:"values,omitempty"`
	Hashes []uint64 `json:"-"`
	// IsTruncated is set if more values recurred than the limit allows.
	IsTruncated bool `json:"truncated,omitempty"`
}

// Tokens lists the tokens of a free text that have an index, starting at api.FirstCategory.
type Tokens struct {
	// MeanBytes is the mean length of the training texts, which sizes batches.
	MeanBytes int      `json:"mean_bytes"`
	Hashes    []uint64 `json:"-"`
	// Weights holds the inverse document frequency of each token.
	Weights []float32 `json:"-"`
}

// Sources names the input columns that c is read from.
func (c Column) Sources() []string {
	if len(c.Parts) > 0 {
		return c.Parts
	}
	return []string{c.Name}
}

// Numbers is the number of raw numbers in each row of the column.
func (c *Column) Numbers() int { return max(c.Length, 1) * c.Kind.Parts() }

// OneHotCount is the number of the column's one-hot inputs.
func (c *Column) OneHotCount() int { return len(c.Categories) + len(c.CategoryHashes) }

// HasInputs reports whether a typed plan, or a dense one, gets any input from c.
func (c *Column) HasInputs(isTyped bool) bool {
	if c.Kind != cells.Text {
		return true
	}
	if isTyped {
		return c.Vocabulary != nil || c.Tokens != nil
	}
	return c.OneHotCount() > 0
}

// Describe summarises how the column becomes inputs.
func (c Column) Describe() string {
	var phrases []string
	switch {
	case c.Kind == cells.Text:
		phrases = c.describeStrings()
	case c.Length > 0:
		phrases = []string{fmt.Sprintf("%s, vectors of %d", c.Kind, c.Length)}
	case c.Kind == cells.Number:
		phrases = []string{fmt.Sprintf("number, mean %.5g, deviation %.5g", c.Mean[0], c.Deviation[0])}
	default:
		phrases = []string{string(c.Kind)}
	}
	if c.StoredAs == cells.Text {
		phrases = append(phrases, "parsed from strings")
	}
	if c.Kind != cells.Text && c.Vocabulary != nil {
		phrases = append(phrases, fmt.Sprintf("also a category of %d codes", c.Vocabulary.Size))
	}
	if len(c.Derived) > 0 {
		var parts []string
		for i := range c.Derived {
			parts = append(parts, c.Derived[i].Name)
		}
		phrases = append(phrases, "with its "+strings.Join(parts, ", "))
	}
	if c.Wild > 0 {
		phrases = append(phrases, fmt.Sprintf("%d wild", c.Wild))
	}
	return strings.Join(phrases, ", ")
}

func (c *Column) describeStrings() (phrases []string) {
	if c.Vocabulary != nil && c.Vocabulary.IsTruncated {
		phrases = append(phrases, fmt.Sprintf("category, limited to its %d most frequent values", c.Vocabulary.Size))
	} else if c.Vocabulary != nil {
		phrases = append(phrases, fmt.Sprintf("category, %d recurring values", c.Vocabulary.Size))
	}
	if c.Tokens != nil {
		phrases = append(phrases, fmt.Sprintf("free text, %d tokens", len(c.Tokens.Hashes)))
	}
	switch {
	case phrases != nil:
		return phrases
	case c.Partial:
		return []string{fmt.Sprintf("text, an input for each of its %d most frequent values and none for the rest", c.OneHotCount())}
	}
	return []string{fmt.Sprintf("text, an input for each of its %d values", c.OneHotCount())}
}

// NeedsKnots reports whether format ranks or clamps the numbers of c.
func (c *Column) NeedsKnots(format InputFormat) bool {
	return format.Typed && c.Kind.Parts() == 1 && (format.Ranks || c.Kind == cells.Time)
}

// withFormat returns c without what format does not use.
func (c Column) withFormat(format InputFormat) Column {
	c.UnusedReason = ""
	if !c.NeedsKnots(format) {
		c.Knots = nil
	}
	if !format.Typed {
		c.Derived = nil
		c.Vocabulary = nil
		c.Tokens = nil
	}
	c.Derived = slices.Clone(c.Derived)
	for i := range c.Derived {
		c.Derived[i] = c.Derived[i].withFormat(format)
	}
	return c
}

func (c *Column) isConsistent(format InputFormat) bool {
	if c.Length < 0 || c.Length > MaxInputs || len(c.Parts) != 0 && len(c.Parts) != c.Kind.Parts() {
		return false
	}
	for _, statistic := range [][]float64{c.Mean, c.Deviation, c.Min, c.Max} {
		if len(statistic) != c.Numbers() {
			return false
		}
	}
	if !c.HasInputs(format.Typed) || len(c.Categories) > 0 && len(c.CategoryHashes) > 0 || c.Kind != cells.Text && c.OneHotCount() > 0 {
		return false
	}
	if v := c.Vocabulary; v != nil && (c.Numbers() > 1 || len(v.Values)+len(v.Hashes) != v.Size || len(v.Values) > 0 && len(v.Hashes) > 0) {
		return false
	}
	if t := c.Tokens; t != nil && (c.Kind != cells.Text || len(t.Hashes) != len(t.Weights) || t.MeanBytes < 0 || t.MeanBytes > math.MaxInt32) {
		return false
	}
	return c.hasConsistentKnots(format) && c.hasConsistentParts(format)
}

func (c *Column) hasConsistentKnots(format InputFormat) bool {
	if !c.NeedsKnots(format) {
		return true
	}
	knots := c.Knots
	for _, count := range c.KnotCounts {
		if count < 1 || count > min(len(knots), api.MaxKnots) {
			return false
		}
		for i, knot := range knots[:count] {
			if !(math.Abs(knot) <= math.MaxFloat64) || i > 0 && knot <= knots[i-1] {
				return false
			}
		}
		knots = knots[count:]
	}
	return len(c.KnotCounts) == c.Numbers() && len(knots) == 0
}

func (c *Column) hasConsistentParts(format InputFormat) bool {
	for i := range c.Derived {
		part := &c.Derived[i]
		isKnown := c.Kind == cells.Time && c.Length == 0 && slices.Contains(CalendarParts[:], part.Name) || c.Tokens != nil && part.Name == LengthPart
		if !isKnown || part.Kind != cells.Number || part.Length != 0 || !part.isConsistent(format) {
			return false
		}
	}
	return true
}
