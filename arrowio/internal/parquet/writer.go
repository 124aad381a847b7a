package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

const (
	maxRowGroupRows = 1 << 20
	sliceRowCount   = 1 << 13 // A page can end after each slice of this many rows.
)

// Writer writes a Parquet file, one row group at a time.
type Writer struct {
	output       ipc.Counter
	threadCount  int
	footer       footer[outputChunkMetadata]
	columns      []column
	chunkWriters []chunkWriter
	rowCount     int64  // in the open row group
	notNull      []byte // the definition levels of a slice without nulls
}

// NewWriter starts a file that readers will see with the given schema of canonical types.
func NewWriter(output io.Writer, schema *arrow.Schema, threadCount int) (_ *Writer, err error) {
	defer scan.Recover(&err)
	w := &Writer{output: ipc.Counter{To: output}, threadCount: threadCount, notNull: bytes.Repeat([]byte{1}, sliceRowCount)}
	elements := []format.SchemaElement{newGroupElement("schema", format.Required, schema.NumFields(), nil)}
	for _, field := range schema.Fields() {
		scan.Must(scan.InColumn(field.Name, func() { elements = appendElements(elements, field.Name, arrays.Plain(field.Type), format.Optional) }))
		if arrays.IsUUID(field) {
			setLogicalType(&elements[len(elements)-1], &format.UUIDType{})
		}
	}
	w.columns, _ = buildColumns(elements, nil)
	for _, c := range w.columns {
		scan.Must(scan.InColumn(c.name, func() { scan.Must(c.err) }))
		for _, l := range c.leaves {
			w.chunkWriters = append(w.chunkWriters, chunkWriter{leaf: l})
		}
	}
	root, _ := parseElement(elements, 0)
	leafIndex := 0
	root.visitLeafPaths(nil, func(path []string) {
		w.chunkWriters[leafIndex].path = path
		leafIndex++
	})
	w.footer = footer[outputChunkMetadata]{Version: 2, Schema: elements, CreatedBy: "arrowfit"}
	for i, key := range schema.Metadata().Keys() {
		w.footer.Metadata = append(w.footer.Metadata, format.KeyValue{Key: key, Value: schema.Metadata().Values()[i]})
	}
	message, err := ipc.SchemaMessage(schema)
	scan.Must(err)
	w.footer.Metadata = append(w.footer.Metadata, format.KeyValue{Key: arrowSchemaKey, Value: base64.StdEncoding.EncodeToString(message)})
	_, err = io.WriteString(&w.output, magic)
	return w, err
}

func newGroupElement(name string, repetition format.FieldRepetitionType, childCount int, logical format.LogicalTypeValue) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(childCount))}
	setLogicalType(&e, logical)
	return e
}

// appendElements appends, depth first, the schema elements for a field of a plain Arrow type.
func appendElements(elements []format.SchemaElement, name string, t arrow.DataType, repetition format.FieldRepetitionType) []format.SchemaElement {
	switch t := t.(type) {
	case *arrow.MapType:
		elements = append(elements, newGroupElement(name, repetition, 1, &format.MapType{}), newGroupElement("key_value", format.Repeated, 2, nil))
		elements = appendElements(elements, "key", t.KeyType(), format.Required)
		return appendElements(elements, "value", t.ItemType(), format.Optional)
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		elements = append(elements, newGroupElement(name, repetition, 1, &format.ListType{}), newGroupElement("list", format.Repeated, 1, nil))
		return appendElements(elements, "element", t.(arrow.ListLikeType).Elem(), format.Optional)
	case *arrow.StructType:
		elements = append(elements, newGroupElement(name, repetition, t.NumFields(), nil))
		for _, field := range t.Fields() {
			elements = appendElements(elements, field.Name, field.Type, format.Optional)
		}
		return elements
	}
	physical, length, logical := getParquetType(t)
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(physical)}
	if physical == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(length))
	}
	setLogicalType(&e, logical)
	return append(elements, e)
}

// Write adds a record whose columns can be cast to the schema's types.
func (w *Writer) Write(record arrow.Record) (err error) {
	defer scan.Recover(&err)
	const valuesPerThread = 1 << 17
	// Wide tables get larger row groups, since every chunk adds to the footer.
	maxBufferedSize := int64(min(max(len(w.chunkWriters)<<14, 16<<20), 64<<20))
	for start := int64(0); start < record.NumRows(); start += 8 * sliceRowCount {
		end := min(start+8*sliceRowCount, record.NumRows())
		threadCount := min(w.threadCount, 1+int(end-start)*len(w.chunkWriters)/valuesPerThread)
		err := scan.Each(context.Background(), threadCount, len(w.columns), func(i int) error {
			return scan.InColumn(w.columns[i].name, func() {
				for row := start; row < end; row += sliceRowCount {
					w.writeSlice(&w.columns[i], array.NewSliceData(record.Column(i).Data(), row, min(row+sliceRowCount, end)))
				}
			})
		})
		if err != nil {
			return err
		}
		w.rowCount += end - start
		var bufferedSize int64
		for i := range w.chunkWriters {
			bufferedSize += w.chunkWriters[i].getBufferedSize()
		}
		if bufferedSize >= maxBufferedSize || w.rowCount >= maxRowGroupRows {
			w.flushRowGroup()
		}
	}
	return nil
}

// writeSlice takes over slice and adds it to the column's chunks.
func (w *Writer) writeSlice(c *column, slice arrow.ArrayData) {
	defer slice.Release()
	storedType := c.arrowType
	if coded := arrays.Canonical(slice.DataType()); coded.ID() == arrow.DICTIONARY && arrays.IsText(storedType) {
		storedType = coded
	}
	data := mustCast(slice, storedType)
	defer data.Release()
	rowCount := data.Len()
	if c.leaf != nil && arrays.Nulls(data) == 0 {
		w.chunkWriters[c.leaf.index].addValues(w.notNull[:rowCount], nil, data)
		return
	}
	buffer, rows := arrays.Sequence(rowCount)
	defer buffer.Release()
	w.shredNode(c.node, data, levelPairs{rows, make([]byte, rowCount), make([]byte, rowCount)})
}

// levelPairs are definition and repetition levels, each pair with its row in the node
// being shredded. The row is negative below a null or an empty list.
type levelPairs struct {
	rows                     []int32
	definitions, repetitions []byte
}

func (p *levelPairs) add(row int, definition, repetition byte) {
	p.rows = append(p.rows, int32(row))
	p.definitions = append(p.definitions, definition)
	p.repetitions = append(p.repetitions, repetition)
}

// shredNode passes levels and values to the leaves below n.
func (w *Writer) shredNode(n *node, data arrow.ArrayData, parent levelPairs) {
	mask := arrays.MaskOf(data)
	defer mask.Release()
	pairs := levelPairs{slices.Clone(parent.rows), slices.Clone(parent.definitions), parent.repetitions}
	for i, row := range pairs.rows {
		if row >= 0 && mask.Has(int(row)) {
			pairs.definitions[i] = n.definition
		} else {
			pairs.rows[i] = -1
		}
	}
	switch {
	case n.leaf != nil:
		values := arrays.Gather(data, slices.DeleteFunc(pairs.rows, func(row int32) bool { return row < 0 }))
		defer values.Release()
		w.chunkWriters[n.leaf.index].addValues(pairs.definitions, pairs.repetitions, values)
	case n.arrowType.ID() == arrow.STRUCT:
		for i, child := range n.children {
			field := arrays.Child(data, i)
			w.shredNode(child, field, pairs)
			field.Release()
		}
	default:
		var elements levelPairs
		getSpan := arrays.Spans(data)
		for i, row := range pairs.rows {
			var start, end int
			if row >= 0 {
				start, end = getSpan(int(row))
			}
			repetition := pairs.repetitions[i]
			if start == end {
				elements.add(-1, pairs.definitions[i], repetition)
			}
			for index := start; index < end; index++ {
				elements.add(index, n.definition+1, repetition)
				repetition = n.repetition + 1
			}
		}
		w.shredNode(n.children[0], data.Children()[0], elements)
	}
}

func (w *Writer) flushRowGroup() {
	if w.rowCount == 0 {
		return
	}
	group := rowGroup[outputChunkMetadata]{RowCount: w.rowCount, Chunks: make([]columnChunk[outputChunkMetadata], len(w.chunkWriters))}
	for i := range w.chunkWriters {
		group.Chunks[i].Metadata = w.chunkWriters[i].flushChunk(&w.output)
		group.UncompressedSize += group.Chunks[i].Metadata.UncompressedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.RowCount += w.rowCount
	w.rowCount = 0
}

// Close writes the last row group and the footer.
func (w *Writer) Close() (err error) {
	defer scan.Recover(&err)
	w.flushRowGroup()
	_, err = w.output.Write(encodeFooter(&w.footer))
	return err
}
