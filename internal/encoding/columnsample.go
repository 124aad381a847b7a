package encoding

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/model"
)

// ColumnSample holds the values of one column in evenly spread rows, in ascending
// order. A vector or complex column gives one pseudo-random element for each row.
type ColumnSample struct {
	// Either Numbers or Keys is set. Neither includes missing values.
	Numbers      []float64
	Keys         []uint64
	MissingCount int
}

// The columns that one worker samples at a time hold at most sampleGroupValues values.
const (
	sampleGroupValues = 1 << 17
	maxSampleWorkers  = 4
)

// FindOffsets returns the raw offset in schema of each of columns.
func (s *RowSchema) FindOffsets(columns []model.Column) ([]int, error) {
	indexByName := make(map[string]int, len(s.Columns))
	for i := range s.Columns {
		indexByName[s.Columns[i].Name] = i
	}
	offsets := make([]int, len(columns))
	for i := range columns {
		index, ok := indexByName[columns[i].Name]
		if !ok || s.Columns[index].Numbers() != columns[i].Numbers() {
			return nil, fmt.Errorf("the table does not hold the column %q", columns[i].Name)
		}
		offsets[i] = s.Layout.Offsets[index].Raw
	}
	return offsets, nil
}

// SampleColumns passes visit a sample of at most maxRows rows for each of columns,
// from several goroutines. A sample is valid during the call. rows must not be empty.
func SampleColumns(ctx context.Context, rows Rows, columns []model.Column, maxRows int, visit func(columnIndex int, sample ColumnSample)) error {
	offsets, err := rows.Schema().FindOffsets(columns)
	if err != nil {
		return err
	}
	sampleSize := int(min(rows.RowCount(), int64(maxRows)))
	workerCount := min(rows.ThreadCount(), maxSampleWorkers)
	groupSize := max(1, min(sampleGroupValues/sampleSize, (len(columns)+workerCount-1)/workerCount))
	return parallel.Each(ctx, workerCount, (len(columns)+groupSize-1)/groupSize, func(_, group int) error {
		first := group * groupSize
		end := min(first+groupSize, len(columns))
		// The padding keeps the columns of a row out of each other's cache sets.
		stride := sampleSize + 8
		buffer := pool.Get(8 * stride * (end - first))
		defer pool.Put(buffer)
		words := pool.View[uint64](buffer)
		if err := readColumnGroup(words, stride, rows, columns[first:end], offsets[first:end], sampleSize); err != nil {
			return err
		}
		for i := first; i < end; i++ {
			visit(i, sortSample(words[(i-first)*stride:][:sampleSize], columns[i].Kind))
		}
		return nil
	})
}

// readColumnGroup writes the key or the number's bits of column j in sampled row i to dst[j*stride+i].
func readColumnGroup(dst []uint64, stride int, rows Rows, columns []model.Column, offsets []int, sampleSize int) error {
	var stringColumns, numberColumns []int
	numberCounts := make([]int, len(columns))
	from := math.MaxInt
	to := 0
	for j := range columns {
		numberCounts[j] = columns[j].Numbers()
		if numberCounts[j] == 0 {
			stringColumns = append(stringColumns, j)
			continue
		}
		numberColumns = append(numberColumns, j)
		from = min(from, offsets[j])
		to = max(to, offsets[j]+numberCounts[j])
	}
	numbers := make([]float64, max(to-from, 0))
	scanner := rows.NewScanner()
	index := 0
	copyKeys := func(block Block) {
		for _, j := range stringColumns {
			dst[j*stride+index] = block.GetSlot(0, offsets[j])
		}
	}
	for ; index < sampleSize; index++ {
		row := getSampleRow(index, sampleSize, rows.RowCount())
		if len(stringColumns) > 0 {
			if err := scanner.Scan(row, row+1, copyKeys); err != nil {
				return err
			}
		}
		if len(numberColumns) == 0 {
			continue
		}
		if err := scanner.ReadNumbers(numbers, row, from); err != nil {
			return err
		}
		for _, j := range numberColumns {
			dst[j*stride+index] = math.Float64bits(numbers[offsets[j]-from+PickElement(row, numberCounts[j])])
		}
	}
	return nil
}

// PickElement returns the index of the number that represents a column of numberCount numbers in a row.
func PickElement(row int64, numberCount int) int {
	if numberCount == 1 {
		return 0
	}
	return int(MixBits(^uint64(row)) % uint64(numberCount))
}

func sortSample(words []uint64, kind model.Kind) ColumnSample {
	if kind == cells.Text {
		keys := slices.DeleteFunc(words, func(key uint64) bool { return key == cells.NoKey })
		sortKeys(keys)
		return ColumnSample{Keys: keys, MissingCount: len(words) - len(keys)}
	}
	numbers := slices.DeleteFunc(pool.View[float64](pool.Bytes(words)), func(value float64) bool { return !isFinite(value) })
	sortFloats(numbers)
	return ColumnSample{Numbers: numbers, MissingCount: len(words) - len(numbers)}
}

// FindExtremes returns the least and the greatest finite value at each offset of the
// numbers of rows. Where there is none, they are +Inf and -Inf.
func FindExtremes(ctx context.Context, rows Rows) (minimums, maximums []float64, err error) {
	source := newFeatureSource(rows.Schema().Layout.NumberCount())
	sums, err := computeSums(ctx, rows, source, kernel.NewSums(source.width))
	return sums.Min, sums.Max, err
}

// GetKnownKeys returns the keys of the strings that have an input of their own under
// a recipe that is typed or not. It returns nil if c has no strings, or none is unknown.
func GetKnownKeys(c *model.Column, isTyped bool) []uint64 {
	switch {
	case c.Kind != cells.Text || c.Tokens != nil:
		return nil
	case isTyped:
		return getKeys(c.Vocabulary)
	}
	return append(hashValues(c.Categories), c.CategoryHashes...)
}
