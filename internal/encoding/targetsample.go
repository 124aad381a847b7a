package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
)

// The size of a targetSample, in rows and in cells.
const (
	maxTargetSampleRows  = 4096
	minTargetSampleRows  = 128
	maxTargetSampleCells = 1 << 20
)

// targetSample is a bounded sample of rows in random order, for relating single columns to the target.
type targetSample struct {
	// rowIndices and targets hold each row's index in the table, and its target's key.
	rowIndices []int64
	targets    []uint64
	// numbers and keys hold a column for each raw number and for each string key.
	numbers [][]float64
	keys    [][]uint64
}

func drawTargetSample(rows Rows) (*targetSample, error) {
	schema := rows.Schema()
	numberCount := schema.Layout.NumberCount()
	size := min(max(maxTargetSampleCells/(numberCount+schema.Layout.KeyCount+1), minTargetSampleRows), maxTargetSampleRows)
	size = int(min(rows.RowCount(), int64(size)))
	s := &targetSample{
		rowIndices: make([]int64, size),
		targets:    make([]uint64, size),
		numbers:    makeColumns[float64](numberCount, size),
		keys:       makeColumns[uint64](schema.Layout.KeyCount, size),
	}
	scanner := rows.NewScanner()
	numbers := make([]float64, numberCount)
	for stratum, index := range rand.New(rand.NewPCG(1, 1)).Perm(size) {
		row := getSampleRow(stratum, size, rows.RowCount())
		s.rowIndices[index] = row
		if err := scanner.ReadNumbers(numbers, row, 0); err != nil {
			return nil, err
		}
		for j, value := range numbers {
			s.numbers[j][index] = value
		}
		err := scanner.Scan(row, row+1, func(block Block) {
			s.targets[index] = block.GetSlot(0, schema.TargetSlot())
			for slot := range s.keys {
				s.keys[slot][index] = block.GetSlot(0, slot)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func makeColumns[T any](columnCount, rowCount int) [][]T {
	return slices.Collect(slices.Chunk(make([]T, columnCount*rowCount), rowCount))
}

// getTargetNumbers returns the values of a numeric target.
func (s *targetSample) getTargetNumbers(codec LabelCodec) []float64 {
	values := make([]float64, len(s.targets))
	for i, key := range s.targets {
		values[i] = codec.GetNumber(key)
	}
	return values
}

// getSortKeys returns integers that sort as values do, with the missing values equal and last.
func getSortKeys(values []float64) []uint64 {
	keys := make([]uint64, len(values))
	for i, value := range values {
		switch {
		case !isFinite(value):
			keys[i] = math.MaxUint64
		case value < 0:
			keys[i] = ^math.Float64bits(value)
		default:
			keys[i] = getFloatKey(value) | 1<<63
		}
	}
	return keys
}

// sampleIndexMask covers the index of any row of a targetSample.
const sampleIndexMask = maxTargetSampleRows - 1

// sortIndices returns each key with its low bits replaced by its index, in order.
func sortIndices(keys []uint64) []uint64 {
	entries := make([]uint64, len(keys))
	for i, key := range keys {
		entries[i] = key&^sampleIndexMask | uint64(i)
	}
	sortKeys(entries)
	return entries
}

// computeCenteredRanks returns the quantile of each value, less 0.5. Ties get their mean.
func computeCenteredRanks(values []float64) []float64 {
	entries := sortIndices(getSortKeys(values))
	ranks := make([]float64, len(values))
	for from := 0; from < len(entries); {
		to := from + 1
		for to < len(entries) && entries[to]^entries[from] <= sampleIndexMask {
			to++
		}
		for _, entry := range entries[from:to] {
			ranks[entry&sampleIndexMask] = float64(from+to)/float64(2*len(values)) - 0.5
		}
		from = to
	}
	return ranks
}
