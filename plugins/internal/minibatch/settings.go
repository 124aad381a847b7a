package minibatch

import (
	"cmp"
	"maps"
	"math"

	"github.com/arrowfit/arrowfit/learner"
)

// The settings that a Family reads or sets.
const (
	UnitCount   = "units"
	Epochs      = "epochs"
	Rate        = "rate"
	ReadoutRate = "readout_rate"
	DirectRate  = "direct_rate"
	// Deep is 1 for the deep architecture, and 0 for the wide one.
	Deep = "deep"
	// Format1 is 1 for a network that was saved in model format 1, which has dense inputs.
	Format1 = "format_1"
)

// The other settings of an ensemble.
const (
	layerCount     = "layers"
	memberCount    = "members"
	segmentCount   = "segments"
	batchSize      = "batch"
	embeddingRate  = "embedding_rate"
	decay          = "decay"
	embeddingDecay = "embedding_decay"
	smoothing      = "smoothing"
	skip           = "skip"
	usesMuon       = "muon"
	filterRate     = "filter_rate"
	// isConvolutional is 1 if a deep network reads sequence columns with sequence layers.
	isConvolutional = "convolutional"
	// stopAfter is the number of checks without improvement that end training, or 0 for a fixed schedule.
	stopAfter = "stop_after"
	// validationRows is the number of rows that each member holds out.
	validationRows = "validation_rows"
	// receivesRanks is 1 if the model's plan has Ranks.
	receivesRanks = "ranks"
	// scoreWeight multiplies the mean of the members' scores.
	scoreWeight = "score_weight"
)

// The option that chooses an architecture, and its values.
const (
	architectureOption        = "architecture"
	autoArchitecture          = "auto"
	deepArchitecture          = "deep"
	wideArchitecture          = "wide"
	convolutionalArchitecture = "convolutional"
)

const (
	maxUnitCount   = 8192
	maxLayerCount  = 8
	maxMemberCount = 64
)

func (f *Family) listOptions() []learner.Option {
	architecture := learner.Choice(architectureOption, "By default the data decides. deep is several layers over learned embeddings of the columns, and wide is one layer.", autoArchitecture, deepArchitecture, wideArchitecture)
	if f.NewSequenceLayer != nil {
		architecture.Choices = append(architecture.Choices, convolutionalArchitecture)
		architecture.Help += " convolutional is deep, with filters over each sequence of complex samples."
	}
	common := []learner.Option{
		architecture,
		learner.Int(UnitCount, 0, "Units in each layer. By default large jobs get fewer.").Auto().AtLeast(1).AtMost(maxUnitCount),
		learner.Int(layerCount, 0, "Layers of the deep architecture.").Auto().AtLeast(1).AtMost(maxLayerCount),
		learner.Int(memberCount, 0, "Deep networks whose scores are averaged. By default small tables get several.").Auto().AtLeast(1).AtMost(maxMemberCount),
		learner.Int(batchSize, 0, "Rows in each step. By default it grows with the data.").Auto().AtLeast(1).AtMost(65536),
		learner.Float(Rate, 0, "Peak learning rate of the units.").Auto().Above(0).AtMost(10),
		learner.Float(ReadoutRate, 0, "Peak learning rate of the weights from the units to the scores.").Auto().Above(0).AtMost(10),
		learner.Float(embeddingRate, 0, "Peak learning rate of the embeddings.").Auto().Above(0).AtMost(10),
		learner.Float(decay, 0, "Weight decay. By default that of a wide network falls with the number of rows, and is cross-validated on small tables.").Auto().AtLeast(0).AtMost(1000),
		learner.Float(smoothing, 0, "Share of each label that is spread over all classes.").Auto().AtLeast(0).Below(1),
		learner.Float(skip, 0, "Rows with a smaller error than this are sampled, which saves time. 0 uses every row in every step.").Auto().AtLeast(0).AtMost(1),
	}
	return append(common, f.Options...)
}

// Settings holds the numbers that describe one ensemble, by name.
type Settings map[string]float64

// SetDefault sets a value unless it is set already, and returns the one in force.
func (s Settings) SetDefault(name string, value float64) float64 {
	if _, isSet := s[name]; !isSet {
		s[name] = value
	}
	return s[name]
}

// Int returns an integer setting.
func (s Settings) Int(name string) int { return int(s[name]) }

// Bool returns a setting that is 0 or 1.
func (s Settings) Bool(name string) bool { return s[name] != 0 }

// BatchRateFactor is the factor by which a large batch, having less noise, allows a higher rate.
func (s Settings) BatchRateFactor() float64 { return math.Sqrt(max(1, s[batchSize]/128)) }

func (s Settings) getArchitecture() string {
	switch {
	case s.Bool(isConvolutional):
		return convolutionalArchitecture
	case s.Bool(Deep):
		return deepArchitecture
	}
	return wideArchitecture
}

// with returns a copy of s in which overrides replace its values.
func (s Settings) with(overrides Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, overrides)
	return merged
}

// Size is all that the default settings depend on.
type Size struct {
	// RowCount counts all that the model has seen or will see, on every worker.
	RowCount float64
	// Inputs counts each number of a category's or text's embedding as a real input.
	Inputs      learner.Inputs
	OutputCount int
	Task        learner.Task
}

// Width is the number of real numbers in a row.
func (s Size) Width() float64 { return float64(max(s.Inputs.Width(), 1)) }

// minSampleCount is the fewest rows that a default wide network learns from, counting repeats.
const minSampleCount = 32_000

// CountEpochs returns the passes that show a network about sampleCount rows, within
// 1 to 30, or more if the table is so small that those would make too few steps.
func (s Size) CountEpochs(sampleCount float64) float64 {
	return max(clamp(math.Ceil(sampleCount/s.RowCount), 1, 30), math.Ceil(minSampleCount/s.RowCount))
}

// LimitEpochs reduces epochs, each of epochProducts multiply-adds, to fit a budget.
// It keeps three, or as many as a small table needs for enough steps.
func (s Size) LimitEpochs(epochs, epochProducts, budget float64) float64 {
	return min(epochs, max(3, s.CountEpochs(0), math.Floor(budget/epochProducts)))
}

// LimitUnits halves unitCount, down to minCount, until the units' forward passes fit
// a budget. unitProducts is the multiply-adds of one unit over the whole run.
func LimitUnits(unitCount, minCount, unitProducts, budget float64) float64 {
	for unitCount > minCount && unitCount*unitProducts > budget {
		unitCount /= 2
	}
	return unitCount
}

func clamp[T cmp.Ordered](value, low, high T) T { return max(low, min(high, value)) }

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }
