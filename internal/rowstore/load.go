package rowstore

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// LoadOptions says what Load stores, and where.
type LoadOptions struct {
	Columns []model.Column
	// Target and Weight name those columns. Either may be empty.
	Target, Weight string
	Split          encoding.SplitColumn
	Store          *Store
	ThreadCount    int
	// OnProgress, if set, receives the number of rows read so far.
	OnProgress func(rowCount int64)
}

// Load encodes the rows of source that have a label and a positive weight into a table.
func Load(ctx context.Context, source array.RecordReader, options LoadOptions) (*Table, error) {
	encoder, err := encoding.NewRowEncoder(source.Schema(), options.Columns)
	if err != nil {
		return nil, err
	}
	labelReader, err := encoding.NewLabelReader(source.Schema(), options.Target, options.Weight)
	if err != nil {
		return nil, err
	}
	table := &Table{store: options.Store, threadCount: max(options.ThreadCount, 1), schema: &encoding.RowSchema{
		Columns:    options.Columns,
		Layout:     model.NewLayout(options.Columns),
		Target:     labelReader.Target,
		LabelCodec: labelReader.Codec,
		IsWeighted: options.Weight != "",
		Split:      options.Split,
	}}
	loadBatch := func(_ context.Context, record arrow.Record) (*Table, error) {
		batch := table.newEmpty(options.Store)
		return batch, batch.appendRecord(encoder, labelReader, record)
	}
	err = pipeline.Each(ctx, source, table.threadCount, records.MaxRows, loadBatch, func(batch *Table) error {
		for _, s := range batch.segments {
			table.appendSegment(s)
		}
		table.skipped.AddCounts(batch.skipped)
		if options.OnProgress != nil {
			options.OnProgress(table.Counts().Rows)
		}
		return nil
	})
	return table, err
}

// appendRecord stores one input batch in t, which is empty.
func (t *Table) appendRecord(encoder *encoding.RowEncoder, labelReader *encoding.LabelReader, record arrow.Record) error {
	var builder dictionaryBuilder
	var labels encoding.Labels
	var splitKeys []uint64
	rowCount := int(record.NumRows())
	for from := 0; from < rowCount; from += encoder.GetBlockRows() {
		to := min(from+encoder.GetBlockRows(), rowCount)
		if err := labelReader.Read(&labels, record, from, to); err != nil {
			return err
		}
		if t.schema.Split.IsSet() {
			splitKeys = slices.Grow(splitKeys[:0], to-from)[:to-from]
			if err := t.schema.Split.ReadKeys(splitKeys, record, from); err != nil {
				return err
			}
		}
		raw, err := encoder.Encode(record, from, to)
		if err != nil {
			return err
		}
		if keys := records.GetValues[uint64](raw, encoding.KeysColumn); keys != nil {
			encoder.VisitStringColumns(record, func(slot int, column arrow.Array) {
				builder.addColumn(column, from, keys[slot:], t.schema.Layout.KeyCount)
			})
		}
		if column := labelReader.GetStringColumn(record); column != nil {
			builder.addColumn(column, from, labels.Keys, 1)
		}
		err = t.appendRawRows(raw, &labels, splitKeys)
		raw.Release()
		if err != nil {
			return err
		}
	}
	dictionary, err := builder.build(t.store)
	for i := range t.segments {
		t.segments[i].dictionary = dictionary
	}
	return err
}

// appendRawRows stores the usable rows of raw as one segment.
func (t *Table) appendRawRows(raw arrow.Record, labels *encoding.Labels, splitKeys []uint64) error {
	rowCount := int(raw.NumRows())
	counts := labels.CountRows(rowCount)
	s := segment{rowCount: int(counts.Usable()), precision: float32Precision}
	counts.Rows -= counts.Usable()
	t.skipped.AddCounts(counts)
	if s.rowCount == 0 {
		return nil
	}
	schema := t.schema
	numbers := pool.Bytes(records.GetValues[float32](raw, encoding.NumbersColumn))
	if float64s := records.GetValues[float64](raw, encoding.NumbersColumn); float64s != nil {
		numbers = pool.Bytes(float64s)
		s.precision = float64Precision
	} else if narrowed := narrowToBytes(pool.View[float32](numbers), schema.Layout.NumberCount()); narrowed != nil {
		defer pool.Put(narrowed)
		numbers = narrowed
		s.precision = bytePrecision
	}
	keys := records.GetValues[uint64](raw, encoding.KeysColumn)
	keyCount := schema.Layout.KeyCount
	shape := t.newBlock(s.rowCount, s.precision)
	numberBytes := len(numbers) / rowCount
	var err error
	s.extent, err = t.store.put(getByteCount(shape), func(data []byte) {
		words := pool.View[uint64](data)
		position := 0
		for i := range rowCount {
			if s.rowCount < rowCount && !labels.IsUsable(i) {
				continue
			}
			copy(data[8*position:], numbers[i*numberBytes:][:numberBytes])
			slots := words[position+shape.SlotOffset : position+shape.Stride]
			if keyCount > 0 {
				copy(slots, keys[i*keyCount:][:keyCount])
			}
			slots[schema.TargetSlot()] = cells.NoKey
			if len(labels.Keys) > 0 {
				slots[schema.TargetSlot()] = labels.Keys[i]
			}
			if schema.IsWeighted {
				slots[schema.WeightSlot()] = math.Float64bits(labels.Weights[i])
			}
			if splitKeys != nil {
				slots[schema.SplitSlot()] = splitKeys[i]
			}
			position += shape.Stride
		}
	})
	t.appendSegment(s)
	return err
}

// minByteWidth is the fewest numbers in a row for which bytePrecision saves time.
const minByteWidth = 32

// narrowToBytes returns rows of width numbers as pooled bytes, or nil if they are too few or do not fit.
func narrowToBytes(numbers []float32, width int) []byte {
	if width < minByteWidth {
		return nil
	}
	narrowed := pool.Get(len(numbers))
	if kernel.NarrowToBytes(narrowed, numbers[:width]) && kernel.NarrowToBytes(narrowed, numbers) {
		return narrowed
	}
	pool.Put(narrowed)
	return nil
}
