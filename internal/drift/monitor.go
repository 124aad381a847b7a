package drift

import (
	"math"
	"math/bits"
	"sync"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/model"
)

// maxStrideBits is the base-2 logarithm of the most rows that one sampled row represents.
const maxStrideBits = 5

// rangeTolerance widens a range by float32's rounding error, which differs between file formats.
const rangeTolerance = 1.0 / (1 << 23)

// Monitor accumulates the distribution of the rows that a model scores. It is safe for
// concurrent use, and its result does not depend on the order or size of its blocks.
//
// It counts the values outside the training range in every row. Its histograms cover
// the first rows, and then one row of each stride, weighted by the stride's length,
// which doubles as the row index does.
type Monitor struct {
	columns               []columnMonitor
	numberCount, keyCount int
	// unsampledRows is the number of first rows whose stride is 1.
	unsampledRows int64
	// low and high bound each number of a raw row.
	low, high []float64
	idleSums  sync.Pool

	lock                        sync.Mutex // guards the fields below, and the counts of columns
	rowCount                    int64
	weightSum, squaredWeightSum int64
	outOfRangeCounts            []int64 // for each number of a raw row
}

type columnMonitor struct {
	column              *model.Column
	profile             *model.ColumnProfile
	offset, numberCount int
	// knownCount is the number of strings that are not unknown, or 0 if no value is.
	knownCount int
	// Either edges or bins finds a value's bin.
	edges []float64
	bins  *encoding.KeyCounter
	// counts holds the weight of each bin of the profile. otherCount is that of the other strings.
	counts                                           []int64
	missingCount, otherCount, belowCount, aboveCount int64
}

// NewMonitor returns a monitor of no rows, or nil if m has no profiles.
func NewMonitor(m *model.Model) *Monitor {
	if len(m.Profiles) == 0 {
		return nil
	}
	layout := model.NewLayout(m.Recipe.Columns)
	monitor := &Monitor{
		columns:          make([]columnMonitor, len(m.Profiles)),
		numberCount:      layout.NumberCount(),
		keyCount:         layout.KeyCount,
		unsampledRows:    int64(getSampleSize(len(m.Profiles))),
		low:              make([]float64, layout.NumberCount()),
		high:             make([]float64, layout.NumberCount()),
		outOfRangeCounts: make([]int64, layout.NumberCount()),
	}
	for i := range monitor.columns {
		c := &monitor.columns[i]
		c.column = &m.Recipe.Columns[i]
		c.profile = &m.Profiles[i]
		c.offset = layout.Offsets[i].Raw
		c.numberCount = c.column.Numbers()
		c.counts = make([]int64, len(c.profile.Counts))
		if c.numberCount == 0 {
			c.bins = indexKeys(c.profile.Keys)
			c.knownCount = countKnownKeys(c.column, m.Recipe.Typed)
			continue
		}
		c.edges = getEdges(c.profile.Values)
		tolerance := rangeTolerance
		if c.column.Kind == cells.Time {
			tolerance = 0
		}
		for offset := c.offset; offset < c.offset+c.numberCount; offset++ {
			monitor.low[offset] = max(c.profile.Min-tolerance*math.Abs(c.profile.Min), -math.MaxFloat64)
			monitor.high[offset] = min(c.profile.Max+tolerance*math.Abs(c.profile.Max), math.MaxFloat64)
		}
	}
	return monitor
}

// countKnownKeys is the length of encoding.GetKnownKeys.
func countKnownKeys(c *model.Column, isTyped bool) int {
	switch {
	case c.Tokens != nil:
		return 0
	case isTyped:
		return c.Vocabulary.Size
	}
	return c.OneHotCount()
}

// Observe counts raw rows, whose first has the index firstRow in the whole input.
func (m *Monitor) Observe(raw encoding.RawRows, firstRow int64) {
	if raw.Float64s != nil {
		observeRows(m, kernel.Dense(raw.Float64s, raw.RowCount, m.numberCount), raw.Keys, firstRow)
	} else if raw.RowCount > 0 {
		observeRows(m, kernel.Dense(raw.Float32s, raw.RowCount, m.numberCount), raw.Keys, firstRow)
	}
}

func observeRows[T cells.Float](m *Monitor, numbers kernel.Matrix[T], keys []uint64, firstRow int64) {
	sums := m.acquireSums()
	defer m.idleSums.Put(sums)
	if numbers.Cols > 0 {
		kernel.Moments(sums, numbers)
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	for offset, finiteCount := range sums.Finite {
		m.outOfRangeCounts[offset] += int64(finiteCount - sums.Count[offset])
	}
	m.rowCount += int64(numbers.Rows)
	endRow := firstRow + int64(numbers.Rows)
	for start := firstRow &^ (m.getStride(firstRow) - 1); start < endRow; start += m.getStride(start) {
		stride := m.getStride(start)
		row := start + int64(encoding.MixBits(uint64(start))&uint64(stride-1))
		if firstRow <= row && row < endRow {
			i := int(row - firstRow)
			addRow(m, numbers.Data[i*numbers.Stride:], keys[i*m.keyCount:], row, stride)
		}
	}
}

func (m *Monitor) acquireSums() *kernel.Sums {
	if sums, ok := m.idleSums.Get().(*kernel.Sums); ok {
		clear(sums.Count)
		clear(sums.Finite)
		return sums
	}
	sums := kernel.NewSums(m.numberCount)
	sums.Low = m.low
	sums.High = m.high
	return sums
}

// getStride returns the length of the stride that holds row. A stride starts at a multiple of its length.
func (m *Monitor) getStride(row int64) int64 {
	return 1 << min(bits.Len64(uint64(row/m.unsampledRows)), maxStrideBits)
}

func addRow[T cells.Float](m *Monitor, numbers []T, keys []uint64, row, weight int64) {
	m.weightSum += weight
	m.squaredWeightSum += weight * weight
	for i := range m.columns {
		c := &m.columns[i]
		if c.numberCount == 0 {
			c.addKey(keys[c.offset], weight)
			continue
		}
		switch value := float64(numbers[c.offset+encoding.PickElement(row, c.numberCount)]); {
		case m.low[c.offset] <= value && value <= m.high[c.offset]:
			c.counts[findBin(c.edges, value)] += weight
		case !(math.Abs(value) <= math.MaxFloat64):
			c.missingCount += weight
		case value < m.low[c.offset]:
			c.belowCount += weight
		default:
			c.aboveCount += weight
		}
	}
}

// findBin counts the edges below value by their sign bits, since branches on value are unpredictable.
func findBin(edges []float64, value float64) (bin uint64) {
	for _, edge := range edges {
		bin += math.Float64bits(edge-value) >> 63
	}
	return bin
}

func (c *columnMonitor) addKey(key uint64, weight int64) {
	switch bin := c.bins.Get(key) - 1; {
	case key == cells.NoKey:
		c.missingCount += weight
	case bin >= 0:
		c.counts[bin] += weight
	default:
		c.otherCount += weight
	}
}

// GetDrift returns the drift of each column in the rows so far, in the recipe's order.
// imputations holds the counts of the same rows. It returns nil if m is nil or has seen no rows.
func (m *Monitor) GetDrift(imputations []model.ImputationCount) []Column {
	if m == nil {
		return nil
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.weightSum == 0 {
		return nil
	}
	imputationsByName := make(map[string]model.ImputationCount, len(imputations))
	for _, count := range imputations {
		imputationsByName[count.Column] = count
	}
	test := newSignificanceTest(len(m.columns))
	result := make([]Column, len(m.columns))
	for i := range m.columns {
		c := &m.columns[i]
		observed := observation{
			columnMonitor: c,
			imputations:   imputationsByName[c.column.Name],
			rowCount:      float64(m.rowCount),
			weightSum:     float64(m.weightSum),
			sampleSize:    float64(m.weightSum) * float64(m.weightSum) / float64(m.squaredWeightSum),
		}
		for offset := c.offset; offset < c.offset+c.numberCount; offset++ {
			observed.outOfRangeCount += m.outOfRangeCounts[offset]
		}
		result[i] = observed.compare(test)
	}
	return result
}
