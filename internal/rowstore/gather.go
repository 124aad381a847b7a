package rowstore

import (
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
)

// projection copies some columns of a table's rows into records of raw rows.
type projection struct {
	table        *Table
	layout       model.Layout // of the output
	numberRanges []numberRange
	keySlots     []int // the table's slot for each output key
	textSlots    []int // the table's slot for each text that has tokens
}

// numberRange is adjacent numbers that are copied together.
type numberRange struct{ srcOffset, dstOffset, count int }

func newProjection(table *Table, columns []model.Column) (*projection, error) {
	p := &projection{table: table, layout: model.NewLayout(columns)}
	srcOffsets, err := table.schema.FindOffsets(columns)
	if err != nil {
		return nil, err
	}
	for i, srcOffset := range srcOffsets {
		c := &columns[i]
		if c.Kind == cells.Text {
			p.keySlots = append(p.keySlots, srcOffset)
			if c.Tokens != nil {
				p.textSlots = append(p.textSlots, srcOffset)
			}
		} else {
			p.addNumberRange(numberRange{srcOffset, p.layout.Offsets[i].Raw, c.Numbers()})
		}
	}
	return p, nil
}

func (p *projection) addNumberRange(next numberRange) {
	if len(p.numberRanges) > 0 {
		last := &p.numberRanges[len(p.numberRanges)-1]
		if last.srcOffset+last.count == next.srcOffset && last.dstOffset+last.count == next.dstOffset {
			last.count += next.count
			return
		}
	}
	p.numberRanges = append(p.numberRanges, next)
}

// getRowBytes returns the nominal size of a row. It ignores the stored precision,
// since the order of rows depends on it.
func (p *projection) getRowBytes() int { return 4*p.layout.NumberCount() + 8*p.layout.KeyCount + 8 }

// gatherRecord returns the selected rows, with their target keys and weights.
func (p *projection) gatherRecord(s *scanner, rows selection) (arrow.Record, error) {
	if p.table.maxPrecision == float64Precision {
		return gatherRecord[float64](p, s, rows)
	}
	return gatherRecord[float32](p, s, rows)
}

func gatherRecord[T cells.Float](p *projection, s *scanner, rows selection) (arrow.Record, error) {
	var output records.Builder
	defer output.Release()
	g := gatherer[T]{projection: p}
	g.numbers = records.AddMatrix[T](&output, encoding.NumbersColumn, rows.rowCount, p.layout.NumberCount())
	g.keys = records.AddMatrix[uint64](&output, encoding.KeysColumn, rows.rowCount, len(p.keySlots))
	g.targets = records.AddVector[uint64](&output, encoding.TargetColumn, rows.rowCount)
	if p.table.schema.IsWeighted {
		g.weights = pool.View[uint64](pool.Bytes(records.AddVector[float64](&output, encoding.WeightColumn, rows.rowCount)))
	}
	copyBlock := g.copyBlock
	err := rows.visitSpans(func(index int, destinations []int32) error {
		g.destinations = destinations
		g.nextSpan = nil
		if index+1 < len(rows.spans) {
			g.nextSpan = p.table.getResidentBytes(rows.spans[index+1])
		}
		return s.Scan(rows.spans[index].from, rows.spans[index].to, copyBlock)
	})
	if err == nil && len(p.textSlots) > 0 {
		err = p.gatherTexts(&output, s, rows)
	}
	if err != nil {
		return nil, err
	}
	return output.Build(rows.rowCount), nil
}

// gatherTexts adds the strings of the selected rows. It is fast only for long spans.
func (p *projection) gatherTexts(output *records.Builder, s *scanner, rows selection) error {
	texts := make([]string, len(p.textSlots)*rows.rowCount)
	err := rows.visitSpans(func(index int, destinations []int32) error {
		return s.ScanStrings(rows.spans[index].from, rows.spans[index].to, func(block encoding.Block, getString func(uint64) string) {
			for i, destination := range destinations[:block.RowCount] {
				if uint(destination) >= uint(rows.rowCount) {
					continue
				}
				for k, slot := range p.textSlots {
					texts[k*rows.rowCount+int(destination)] = strings.Clone(getString(block.GetSlot(i, slot)))
				}
			}
			destinations = destinations[block.RowCount:]
		})
	})
	builder := array.NewLargeStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	for k := range p.textSlots {
		builder.AppendValues(texts[k*rows.rowCount:][:rows.rowCount], nil)
		output.Add(encoding.GetTextColumnName(k), builder.NewArray())
	}
	return err
}

// viewLabels returns the labels of a record from gatherRecord.
func viewLabels(raw arrow.Record) encoding.Labels {
	return encoding.Labels{
		Keys:    records.GetValues[uint64](raw, encoding.TargetColumn),
		Weights: records.GetValues[float64](raw, encoding.WeightColumn),
	}
}

// gatherer copies stored rows to their destinations in the columns of a record.
type gatherer[T cells.Float] struct {
	*projection
	numbers                []T
	keys, targets, weights []uint64
	// destinations belong to the remaining rows of the current span.
	destinations []int32
	// nextSpan is far from the current one in memory, so it is prefetched during the copy.
	nextSpan []byte
}

func (g *gatherer[T]) copyBlock(block encoding.Block) {
	destinations := g.destinations[:block.RowCount]
	g.destinations = g.destinations[block.RowCount:]
	for _, numbers := range g.numberRanges {
		g.copyNumbers(&block, destinations, numbers)
	}
	rowCount := len(g.targets)
	for k, slot := range g.keySlots {
		copySlot(g.keys[k:], len(g.keySlots), rowCount, &block, destinations, slot)
	}
	copySlot(g.targets, 1, rowCount, &block, destinations, g.table.schema.TargetSlot())
	if g.weights != nil {
		copySlot(g.weights, 1, rowCount, &block, destinations, g.table.schema.WeightSlot())
	}
}

func (g *gatherer[T]) copyNumbers(block *encoding.Block, destinations []int32, numbers numberRange) {
	dst := g.numbers[numbers.dstOffset:]
	width := g.layout.NumberCount()
	rowCount := uint(len(g.targets))
	if block.IsFloat64 != (g.table.maxPrecision == float64Precision) {
		src := encoding.ViewNumbers[float32](*block, 0)
		float64s := any(dst).([]float64)
		for i, destination := range destinations {
			if uint(destination) < rowCount {
				widenNumbers(float64s[int(destination)*width:], src.Data[i*src.Stride+numbers.srcOffset:][:numbers.count])
			}
		}
		return
	}
	src := encoding.ViewNumbers[T](*block, 0)
	nextSpan := g.nextSpan
	for i, destination := range destinations {
		if uint(destination) >= rowCount {
			continue
		}
		if size := min(len(nextSpan), 8*block.Stride); size > 0 {
			kernel.Prefetch(nextSpan[:size])
			nextSpan = nextSpan[size:]
		}
		copy(dst[int(destination)*width:], src.Data[i*src.Stride+numbers.srcOffset:][:numbers.count])
	}
	g.nextSpan = nextSpan
}

// copySlot copies one word of each selected row to dst, which has rowCount rows of stride words.
func copySlot(dst []uint64, stride, rowCount int, block *encoding.Block, destinations []int32, slot int) {
	src := block.Words[block.SlotOffset+slot:]
	for i, destination := range destinations {
		if uint(destination) < uint(rowCount) {
			dst[int(destination)*stride] = src[i*block.Stride]
		}
	}
}
