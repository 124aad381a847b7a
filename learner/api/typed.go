package api

import (
	"cmp"
	"slices"
)

// Kind is the type of a Column's values.
type Kind string

// The kinds of Column.
const (
	// NumberKind is a real number, or a fixed-length sequence of them.
	NumberKind Kind = "number"
	// TimeKind is a date or timestamp as one number. Its calendar parts are NumberKind columns.
	TimeKind      Kind = "time"
	CategoryKind  Kind = "category"
	TextKind      Kind = "text"
	ComplexKind   Kind = "complex"
	BicomplexKind Kind = "bicomplex"
)

// Column describes one typed input. A source column may give several: a
// timestamp gives itself and its calendar parts, for example.
type Column struct {
	// Name is the source column, and Part is empty or names what was derived from it:
	// "hour", "weekday", "day", "yearday", "length" (of a text), "code" (an integer as
	// a category) or "tokens" (of a category that is also free text).
	// The pair is unique, and stable between jobs.
	Name string
	Part string
	Kind Kind
	// Length is the number of values in a sequence column, and 0 for a scalar.
	Length int
	// Cardinality is the number of indices of a category or text column, the
	// reserved ones included. For a number or time it is the number of quantile
	// knots, at most MaxKnots, which is the number of distinct values if they are few.
	Cardinality int
	// Offset is the column's position in a row of a typed batch: in Categories for
	// a category, among the texts for a text, and otherwise in Features and Ranks.
	Offset int
	// DenseOffset is its position in Features if the plan is not Typed, or -1 if it is absent there.
	DenseOffset int
}

// Width is the number of values that the column has in its matrix.
func (c Column) Width() int {
	length := max(c.Length, 1)
	switch c.Kind {
	case ComplexKind:
		return 2 * length
	case BicomplexKind:
		return 4 * length
	}
	return length
}

// ColumnsOf returns the columns of the given kinds, in the order of their Offset.
func (j Job) ColumnsOf(kinds ...Kind) []Column {
	var columns []Column
	for _, column := range j.Columns {
		if slices.Contains(kinds, column.Kind) {
			columns = append(columns, column)
		}
	}
	slices.SortStableFunc(columns, func(a, b Column) int { return cmp.Compare(a.Offset, b.Offset) })
	return columns
}

// The reserved values of typed inputs.
const (
	// UnknownCategory is the index of a value that training saw rarely or never.
	UnknownCategory = 0
	// MissingCategory is the index of a null or an empty string.
	MissingCategory = 1
	// FirstCategory is the index of the first known value.
	FirstCategory = 2

	// MissingRank is the rank of a missing number.
	MissingRank = -1
	// FutureRank is the rank of a TimeKind value that is later than every training row.
	FutureRank = 2
	// MaxKnots is the largest Cardinality of a number.
	MaxKnots = 257

	// FoldCount is the number of folds. The rows whose fold is below k are about
	// k/FoldCount of the table, and are a valid validation set under Job.Split.
	FoldCount = 1 << 20
)

// Layout is the size of one row of a batch.
type Layout struct {
	// Inputs counts the scaled values in Features, without the maximum.
	Inputs Inputs
	// Width is the number of floats in Features, with the maximum if there is one.
	Width int
	// RankCount is 0, or Inputs.Real.
	RankCount     int
	CategoryCount int
	TextCount     int
}

// Layout returns the size of the rows that the host sends under plan.
func (j Job) Layout(plan Plan) Layout {
	layout := Layout{Inputs: j.Inputs}
	if plan.Typed {
		layout = countTypedInputs(j.Columns)
	}
	if plan.Typed && plan.Ranks {
		layout.RankCount = layout.Inputs.Real
	}
	layout.Width = layout.Inputs.Width()
	if plan.ExtendMax {
		layout.Width++
	}
	return layout
}

func countTypedInputs(columns []Column) (layout Layout) {
	for _, column := range columns {
		switch length := max(column.Length, 1); column.Kind {
		case NumberKind, TimeKind:
			layout.Inputs.Real += length
		case ComplexKind:
			layout.Inputs.Complex += length
		case BicomplexKind:
			layout.Inputs.Bicomplex += length
		case CategoryKind:
			layout.CategoryCount++
		case TextKind:
			layout.TextCount++
		}
	}
	return layout
}

// Preset says how much work to spend on accuracy. A learner counts that work in
// operations, never in seconds, so that its result is reproducible.
type Preset string

// The presets.
const (
	FastPreset    Preset = "fast"
	DefaultPreset Preset = "default"
	BestPreset    Preset = "best"
)

// Split says how rows are assigned to folds.
type Split string

// The splits.
const (
	// RandomSplit assigns each row independently.
	RandomSplit Split = "random"
	// GroupSplit gives all the rows of a group the same fold.
	GroupSplit Split = "group"
	// TimeSplit numbers the folds from the latest rows to the earliest, so only a
	// range that starts at fold 0 is a valid validation set.
	TimeSplit Split = "time"
)

// HeldOut is a learner's scores for rows that it had not trained on when it
// scored them. The host derives held-out metrics, thresholds and intervals from it.
type HeldOut struct {
	// Scores holds Job.Outputs values for each row, as Predict gives them.
	Scores []float32
	// Classes or Targets, and Weights, are those of the rows' Batch.
	Classes []int32
	Targets []float32
	Weights []float32
}

// RowCount is the number of rows that were scored.
func (h *HeldOut) RowCount() int { return len(h.Classes) + len(h.Targets) }

// Clone returns a copy of h that shares no memory with it.
func (h *HeldOut) Clone() *HeldOut {
	return &HeldOut{
		Scores:  slices.Clone(h.Scores),
		Classes: slices.Clone(h.Classes),
		Targets: slices.Clone(h.Targets),
		Weights: slices.Clone(h.Weights),
	}
}
