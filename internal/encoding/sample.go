package encoding

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/parallel"
)

// maxSampleValues bounds the rows times the real numbers of a numberSample.
const maxSampleValues = 1 << 21

// numberSample holds the real numbers and the targets of evenly spread rows. The
// rows depend on the table's shape alone.
type numberSample struct {
	rowCount int
	stride   int
	values   []float64 // column by column
	targets  []uint64
}

func (s *numberSample) getColumn(offset int) []float64 {
	return s.values[offset*s.stride:][:s.rowCount]
}

func getMaxSampleRows(schema *RowSchema) int64 {
	return min(maxSampleRows, int64(maxSampleValues/max(schema.Layout.RealCount, 1)))
}

func readNumberSample(ctx context.Context, rows Rows) (*numberSample, error) {
	schema := rows.Schema()
	width := schema.Layout.RealCount
	rowCount := int(min(rows.RowCount(), getMaxSampleRows(schema)))
	// The padding keeps the columns of a row out of each other's cache sets.
	s := &numberSample{rowCount: rowCount, stride: rowCount + 8, targets: make([]uint64, rowCount)}
	s.values = make([]float64, s.stride*width)
	const chunkRows = 1024
	scanners := newScanners(rows)
	err := parallel.Each(ctx, len(scanners), (rowCount+chunkRows-1)/chunkRows, func(worker, chunk int) error {
		index := chunk * chunkRows
		end := min(index+chunkRows, rowCount)
		copyBlock := func(block Block) {
			if block.IsFloat64 {
				copyToSample[float64](s, index, block, width)
			} else {
				copyToSample[float32](s, index, block, width)
			}
			for i := range block.RowCount {
				s.targets[index] = block.GetSlot(i, schema.TargetSlot())
				index++
			}
		}
		if int64(rowCount) == rows.RowCount() {
			return scanners[worker].Scan(int64(index), int64(end), copyBlock)
		}
		for index < end {
			row := getSampleRow(index, rowCount, rows.RowCount())
			if err := scanners[worker].Scan(row, row+1, copyBlock); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

func copyToSample[T cells.Float](s *numberSample, index int, block Block, width int) {
	numbers := ViewNumbers[T](block, width)
	for i := range numbers.Rows {
		for j, value := range numbers.Row(i) {
			s.values[j*s.stride+index+i] = float64(value)
		}
	}
}

// scanStringSample passes visit the strings in slots of about sampleSize rows, with
// "" for a missing one. The rows form runCount evenly spread runs, since strings are
// stored batch by batch. A string is valid during the call.
func scanStringSample(rows Rows, slots []int, sampleSize, runCount int64, visit func(slotIndex int, value string)) error {
	rowCount := rows.RowCount()
	if rowCount <= sampleSize {
		runCount = 1
	}
	runCount = min(runCount, sampleSize)
	scanner := rows.NewScanner()
	for run := range runCount {
		from := rowCount * run / runCount
		to := min(from+sampleSize/runCount, rowCount*(run+1)/runCount)
		err := scanner.ScanStrings(from, to, func(block Block, getString func(key uint64) string) {
			for i := range block.RowCount {
				for k, slot := range slots {
					visit(k, getString(block.GetSlot(i, slot)))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// The sample from which the type of a string column is inferred.
const (
	inferenceSampleRows = 2048
	inferenceRunCount   = 8
)
