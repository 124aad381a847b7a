package encoding

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
)

// A value is an outlier if its distance from the 1%-to-99% range is more than
// outlierFactor times the width of that range, in a sample of outlierSampleRows rows.
const (
	outlierFactor     = 20
	outlierSampleRows = 2048
)

// minSpan is the range under which a column counts as constant, since its
// reciprocal would overflow.
const minSpan = 1e-290

const maxMagnitude = 1e308

// moments describes one column of numbers, without its outliers.
type moments struct {
	mean, stdDev, minimum, maximum float64
	low, high                      float64 // a value outside low..high is an outlier
	missingCount, outlierCount     int64
}

// numberSource is a matrix of numbers that stored rows hold or imply.
type numberSource struct {
	width int
	// read fills dst with the numbers of one row, starting at offset.
	read func(scanner Scanner, dst []float64, row int64, offset int) error
	add  func(sums *kernel.Sums, block Block)
}

// computeMoments returns the moments of each column of source.
func computeMoments(ctx context.Context, rows Rows, source numberSource) ([]moments, error) {
	result := make([]moments, source.width)
	if source.width == 0 || rows.RowCount() == 0 {
		return result, nil
	}
	setup, err := estimateBounds(ctx, rows, source)
	if err != nil {
		return nil, err
	}
	sums, err := computeSums(ctx, rows, source, setup)
	if err == nil && recenterSums(setup, sums) {
		sums, err = computeSums(ctx, rows, source, setup)
	}
	if err != nil {
		return nil, err
	}
	for j := range result {
		m := &result[j]
		m.low = setup.Low[j]
		m.high = setup.High[j]
		m.missingCount = rows.RowCount() - int64(sums.Finite[j])
		m.outlierCount = int64(sums.Finite[j] - sums.Count[j])
		count := sums.Count[j]
		if count == 0 {
			continue
		}
		m.minimum = sums.Min[j]
		m.maximum = sums.Max[j]
		m.mean = m.minimum
		if m.maximum-m.minimum > minSpan {
			mean := sums.Sum[j] / count
			m.mean = setup.Shift[j] + mean/setup.Scale[j]
			m.stdDev = math.Sqrt(max(sums.Squares[j]/count-mean*mean, 0)) / setup.Scale[j]
		}
	}
	return result, nil
}

// estimateBounds returns sums whose bounds, shift and scale suit each column.
func estimateBounds(ctx context.Context, rows Rows, source numberSource) (*kernel.Sums, error) {
	const groupWidth = 32
	setup := kernel.NewSums(source.width)
	sampleSize := int(min(rows.RowCount(), outlierSampleRows))
	scanners := newScanners(rows)
	buffers := make([][]float64, len(scanners))
	groupCount := (source.width + groupWidth - 1) / groupWidth
	err := parallel.Each(ctx, len(scanners), groupCount, func(worker, group int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]float64, (groupWidth+1)*sampleSize)
		}
		offset := group * groupWidth
		width := min(groupWidth, source.width-offset)
		sample := buffers[worker][sampleSize:]
		for i := range sampleSize {
			row := getSampleRow(i, sampleSize, rows.RowCount())
			if err := source.read(scanners[worker], sample[i*groupWidth:][:width], row, offset); err != nil {
				return err
			}
		}
		for j := range width {
			column := buffers[worker][:0]
			for i := range sampleSize {
				if value := sample[i*groupWidth+j]; isFinite(value) {
					column = append(column, value)
				}
			}
			setBounds(setup, offset+j, column)
		}
		return nil
	})
	return setup, err
}

func setBounds(setup *kernel.Sums, column int, sample []float64) {
	if len(sample) == 0 {
		return
	}
	// Even a small sample excludes its extremes, or one outlier would set the range.
	rank := max((len(sample)+50)/100, min(1, len(sample)/10))
	low := selectByRank(sample, rank, 1)
	high := -selectByRank(sample, rank, -1)
	setup.Shift[column] = low/2 + high/2
	span := high - low
	if span == 0 {
		span = getMedianDistance(sample, low)
	}
	if span > minSpan && isFinite(span) {
		setup.Low[column] = max(low-outlierFactor*span, -math.MaxFloat64)
		setup.High[column] = min(high+outlierFactor*span, math.MaxFloat64)
		setup.Scale[column] = 1 / span
	}
}

// selectByRank returns the value of the given rank, from 0, among values times sign.
func selectByRank(values []float64, rank int, sign float64) float64 {
	smallest := make([]float64, 0, rank+1)
	for _, value := range values {
		value *= sign
		if len(smallest) <= rank {
			smallest = append(smallest, value)
		} else if value >= smallest[rank] {
			continue
		}
		i := len(smallest) - 1
		for ; i > 0 && smallest[i-1] > value; i-- {
			smallest[i] = smallest[i-1]
		}
		smallest[i] = value
	}
	return smallest[rank]
}

// getMedianDistance replaces the range of a column that nearly always equals mode.
// It is the median distance of the other values, or 0 if there are fewer than three.
func getMedianDistance(sample []float64, mode float64) float64 {
	var distances []float64
	for _, value := range sample {
		if value != mode {
			distances = append(distances, math.Abs(value-mode))
		}
	}
	if len(distances) < 3 {
		return 0
	}
	slices.Sort(distances)
	return distances[len(distances)/2]
}

func computeSums(ctx context.Context, rows Rows, source numberSource, setup *kernel.Sums) (*kernel.Sums, error) {
	create := func() *kernel.Sums {
		sums := kernel.NewSums(source.width)
		sums.Low = setup.Low
		sums.High = setup.High
		sums.Shift = setup.Shift
		sums.Scale = setup.Scale
		return sums
	}
	total := create()
	err := Reduce(ctx, rows, create, source.add, func(sums *kernel.Sums) {
		for j := range source.width {
			total.Count[j] += sums.Count[j]
			total.Sum[j] += sums.Sum[j]
			total.Squares[j] += sums.Squares[j]
			total.Finite[j] += sums.Finite[j]
			total.Min[j] = min(total.Min[j], sums.Min[j])
			total.Max[j] = max(total.Max[j], sums.Max[j])
		}
	})
	return total, err
}

// recenterSums corrects the shift and scale of columns whose sums overflowed or
// cancelled because the sample was unrepresentative. It reports whether there were any.
func recenterSums(setup, sums *kernel.Sums) (changed bool) {
	for j := range setup.Shift {
		midpoint := sums.Min[j]/2 + sums.Max[j]/2
		halfRange := sums.Max[j]/2 - sums.Min[j]/2
		if sums.Count[j] == 0 || halfRange <= minSpan/2 {
			continue
		}
		size := halfRange * setup.Scale[j]
		if size > 1e100 || size < 1e-100 || math.Abs(midpoint-setup.Shift[j]) > 1e3*halfRange {
			setup.Shift[j] = midpoint
			setup.Scale[j] = 1 / halfRange
			changed = true
		}
	}
	return changed
}
