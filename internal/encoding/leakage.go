package encoding

import (
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// A column leaks the target if, in the order of its values, consecutive targets
// differ by at most this share of what they would in a random order.
const (
	maxLeakedClassError  = 0.03
	maxLeakedAmountError = 0.005
)

const (
	// minLeakEvidence is the fewest differing pairs that a random order must have for any conclusion.
	minLeakEvidence = 30
	// A column is dismissed if its first screeningRows rows have an error over maxScreeningError.
	screeningRows     = 192
	maxScreeningError = 0.25
)

// FindLeakingColumns returns the scalar columns of recipe that, each by itself,
// determine the target in a sample of rows.
func FindLeakingColumns(rows Rows, recipe model.Recipe) (names []string, err error) {
	sample, err := drawTargetSample(rows)
	if err != nil {
		return nil, err
	}
	schema := rows.Schema()
	var ranks []float64
	maxError := maxLeakedClassError
	if recipe.Target.Task == api.Regress {
		ranks = computeCenteredRanks(sample.getTargetNumbers(schema.LabelCodec))
		maxError = maxLeakedAmountError
	}
	screen := newOrderScorer(sample.targets[:min(len(sample.targets), screeningRows)], ranks)
	full := newOrderScorer(sample.targets, ranks)
	if !full.hasEvidence {
		return nil, nil
	}
	isFeature := map[string]bool{}
	for _, column := range recipe.Columns {
		isFeature[column.Name] = true
	}
	for i, column := range schema.Columns {
		if !isFeature[column.Name] || column.Numbers() > 1 {
			continue
		}
		getKeys := func(rowCount int) []uint64 {
			offset := schema.Layout.Offsets[i].Raw
			if column.Kind == cells.Text {
				return mixKeys(sample.keys[offset][:rowCount])
			}
			return getSortKeys(sample.numbers[offset][:rowCount])
		}
		if screen.hasEvidence && screen.computeError(getKeys(len(screen.targets))) > maxScreeningError {
			continue
		}
		if full.computeError(getKeys(len(full.targets))) <= maxError {
			names = append(names, column.Name)
		}
	}
	return names, nil
}

// mixKeys returns keys that differ in their high bits if those given differ at all.
func mixKeys(keys []uint64) []uint64 {
	mixed := make([]uint64, len(keys))
	for i, key := range keys {
		mixed[i] = MixBits(key)
	}
	return mixed
}

// orderScorer measures how much the targets of consecutive rows differ in some order of the rows.
type orderScorer struct {
	targets []uint64
	// ranks is nil for classes.
	ranks []float64
	// minimum is the total difference that no order can avoid, and baseline that of a random order.
	minimum, baseline float64
	hasEvidence       bool
}

func newOrderScorer(targets []uint64, ranks []float64) *orderScorer {
	s := &orderScorer{targets: targets}
	randomOrder := sortIndices(make([]uint64, len(targets)))
	s.baseline = s.sumDifferences(randomOrder)
	if ranks == nil {
		s.minimum = float64(len(slices.Compact(slices.Sorted(slices.Values(targets)))) - 1)
	}
	s.hasEvidence = s.baseline-s.minimum >= minLeakEvidence
	if ranks != nil {
		s.ranks = ranks
		s.baseline = s.sumDifferences(randomOrder)
	}
	return s
}

func (s *orderScorer) sumDifferences(entries []uint64) (sum float64) {
	for i := 1; i < len(entries); i++ {
		previous := entries[i-1] & sampleIndexMask
		current := entries[i] & sampleIndexMask
		if s.ranks != nil {
			difference := s.ranks[current] - s.ranks[previous]
			sum += difference * difference
		} else if s.targets[current] != s.targets[previous] {
			sum++
		}
	}
	return sum
}

// computeError returns about 1 if the order of keys says nothing of the target, and 0 if it determines it.
func (s *orderScorer) computeError(keys []uint64) float64 {
	return (s.sumDifferences(sortIndices(keys)) - s.minimum) / (s.baseline - s.minimum)
}
