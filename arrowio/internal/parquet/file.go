// Package parquet converts between Parquet files and Arrow arrays.
//
// parquet-go does all the Thrift, page, encoding and compression work. Its File and
// Writer types hold at most 65,535 columns, and its Writer takes values one at a
// time, so this package calls it one column chunk at a time. Arrow v17's Parquet
// reader is not used, since it can lose rows without an error.
package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

const (
	arrowSchemaKey = "ARROW:schema"
	sparkKeyPrefix = "org.apache.spark."
	// maxSizeEstimate caps estimates of size, so that their sums cannot overflow.
	maxSizeEstimate = 1 << 44
)

// UnknownZoneKey is the field metadata of INT96 timestamps whose writer did not say
// whether they are instants or local times.
const UnknownZoneKey = "arrowfit.unknown_zone"

// Is reports whether head is the start of a Parquet file, encrypted or not. The
// magic is followed by a page header or a footer, which begin with a control byte.
func Is(head []byte) bool {
	return (bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(encryptedMagic))) && scan.IsBinary(head)
}

// File describes a Parquet file.
type File struct {
	scan.Layout
	columns   []column
	rowGroups []inputRowGroup
}

// Open reads the footer.
func Open(source scan.Source) (_ *File, err error) {
	defer scan.Recover(&err)
	footer, footerSize := readFooter(source)
	int96Type := &arrow.TimestampType{Unit: arrow.Nanosecond}
	var keys, values []string
	for _, pair := range footer.Metadata {
		keys = append(keys, pair.Key)
		values = append(values, pair.Value)
		if strings.HasPrefix(pair.Key, sparkKeyPrefix) { // Spark writes instants in microseconds, up to the year 9999.
			int96Type = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
		}
	}
	columns, leafCount := buildColumns(footer.Schema, int96Type)
	f := &File{Metadata: arrow.NewMetadata(keys, values), columns: columns}
	for _, group := range footer.RowGroups {
		scan.Check(len(group.Chunks) == leafCount, "a row group does not match the schema")
		scan.Check(group.RowCount >= 0 && group.RowCount <= scan.MaxRows-f.Rows, "the file has an impossible number of rows")
		f.Rows += group.RowCount
		if group.RowCount > 0 {
			f.rowGroups = append(f.rowGroups, group)
		}
	}
	scan.Check(footer.RowCount == f.Rows || footer.RowCount == 0, "the row groups do not add up to the file's rows") // Some writers leave 0.
	f.describeColumns()
	f.Weight = 2*footerSize + 512*int64(leafCount)
	return f, nil
}

// describeColumns fills in the layout.
func (f *File) describeColumns() {
	writtenFields := f.readWrittenFields()
	for i := range f.columns {
		c := &f.columns[i]
		field := arrays.Field(c.name, c.arrowType)
		switch {
		case len(writtenFields) == len(f.columns) && writtenFields[i].Name == c.name:
			field.Type = restoreType(c.arrowType, writtenFields[i].Type)
			field.Metadata = writtenFields[i].Metadata
			if coded := arrays.Canonical(writtenFields[i].Type); coded.ID() == arrow.DICTIONARY && arrays.IsString(c.arrowType) {
				field.Type = coded
			}
		case c.leaf != nil && c.leaf.Type.V == format.Int96 && arrays.Same(c.arrowType, &arrow.TimestampType{Unit: arrow.Nanosecond}):
			field.Metadata = arrow.NewMetadata([]string{UnknownZoneKey}, []string{"true"})
		}
		if c.leaf != nil && hasLogicalType[*format.UUIDType](c.leaf.SchemaElement) {
			field.Metadata = arrays.NewUUIDMetadata()
		}
		c.batchType = field.Type
		if arrays.IsString(field.Type) {
			c.batchType = arrays.CodedText
		}
		isAllNull := c.leaf != nil
		for _, group := range f.rowGroups {
			isAllNull = isAllNull && group.Chunks[c.leaf.index].Metadata.Statistics.NullCount == group.RowCount
			f.Bytes = min(f.Bytes+c.estimateSize(group), maxSizeEstimate)
		}
		f.Fields = append(f.Fields, field)
		f.Blank = append(f.Blank, isAllNull)
		f.Coded = append(f.Coded, arrays.IsString(field.Type))
	}
}

// readWrittenFields returns the Arrow fields that the writer recorded. They only
// refine the types, so a file is read without them if they are invalid.
func (f *File) readWrittenFields() []arrow.Field {
	encoded, found := f.Metadata.GetValue(arrowSchemaKey)
	message, err := base64.StdEncoding.DecodeString(encoded)
	if !found || err != nil {
		return nil
	}
	fields, err := ipc.ReadFields(message)
	if errors.Is(err, scan.ErrInternal) {
		panic(err)
	}
	return fields
}

// estimateSize returns the decoded size of the column's part of a row group.
func (c *column) estimateSize(group inputRowGroup) (total int64) {
	for _, l := range c.leaves {
		chunk := &group.Chunks[l.index].Metadata
		size := float64(chunk.ValueCount) * float64(l.arrowWidth)
		if fixed, ok := c.batchType.(*arrow.FixedSizeListType); ok { // Its nulls take up memory too.
			size = max(size, float64(group.RowCount)*float64(fixed.Len())*float64(l.arrowWidth))
		}
		if c.leaf == nil {
			size += 2 * float64(chunk.ValueCount)
		}
		if l.Type.V == format.ByteArray {
			size += float64(chunk.UncompressedSize)
		}
		total += int64(min(max(size, 0), maxSizeEstimate))
	}
	return min(total, maxSizeEstimate)
}

// estimateBatchSize returns the total size of the batches for some columns of some row groups.
func estimateBatchSize(columns []*column, groups ...inputRowGroup) (total int64) {
	const arrayOverhead = 256
	for _, group := range groups {
		for _, c := range columns {
			total += c.estimateSize(group) + arrayOverhead
		}
		total = min(total+group.RowCount/8, maxSizeEstimate)
	}
	return total
}

// appendRanges appends the column's chunks in a row group, and panics if they cannot be read.
func (c *column) appendRanges(ranges []scan.Range, group inputRowGroup, fileSize int64) []scan.Range {
	scan.Must(c.err)
	for _, l := range c.leaves {
		chunk := &group.Chunks[l.index]
		if chunk.FilePath != "" || chunk.Encryption != nil {
			panic(errors.New("it is encrypted or stored in another file, which is not supported"))
		}
		extent := chunk.Metadata.getRange()
		scan.Check(extent.Start > 0 && extent.End > extent.Start && extent.End <= fileSize, "it lies outside the file")
		valueCount := chunk.Metadata.ValueCount
		scan.Check(valueCount == group.RowCount || l.repetition > 0 && valueCount > group.RowCount, "its length is not that of its row group")
		ranges = append(ranges, extent)
	}
	return ranges
}

// Read emits the columns with the given indices. source is the file that was opened.
func (f *File) Read(ctx context.Context, source scan.Source, indices []int, budget scan.Budget, emit scan.Emit) error {
	columns := make([]*column, len(indices))
	for i, index := range indices {
		columns[i] = &f.columns[index]
	}
	openCount := budget.Threads
	if source.Remote() {
		openCount = min(max(openCount, 2), 4)
	}
	// Small row groups are opened together, so that one read serves several.
	remaining := f.rowGroups
	takeGroups := func() ([]inputRowGroup, error) {
		if len(remaining) == 0 {
			return nil, io.EOF
		}
		count := 1
		for size := estimateBatchSize(columns, remaining[0]); count < len(remaining); count++ {
			size += estimateBatchSize(columns, remaining[count])
			if size > budget.Small() {
				break
			}
		}
		groups := remaining[:count]
		remaining = remaining[count:]
		return groups, nil
	}
	return scan.Run(ctx, budget, openCount, takeGroups, func(ctx context.Context, groups []inputRowGroup) (scan.Piece, error) {
		return openRowGroups(ctx, source, columns, groups, budget.Memory/8/int64(openCount))
	}, emit)
}

// openRowGroups prefetches the columns' bytes if they are remote or in small chunks.
func openRowGroups(ctx context.Context, file scan.Source, columns []*column, groups []inputRowGroup, memoryLimit int64) (scan.Piece, error) {
	const smallChunkSize = 8 << 10
	var ranges []scan.Range
	for _, c := range columns {
		err := scan.InColumn(c.name, func() {
			for _, group := range groups {
				ranges = c.appendRanges(ranges, group, file.Size())
			}
		})
		if err != nil {
			return scan.Piece{}, err
		}
	}
	var size int64
	for _, r := range ranges {
		size += r.End - r.Start
	}
	piece := scan.Piece{Bytes: estimateBatchSize(columns, groups...)}
	source := io.ReaderAt(file)
	if file.Remote() || size <= min(memoryLimit/2, smallChunkSize*int64(len(ranges))) {
		fetched, err := scan.Fetch(ctx, file, ranges, memoryLimit)
		if err != nil {
			return scan.Piece{}, err
		}
		source = fetched
		piece.Close = fetched.Close
	}
	piece.Read = func(ctx context.Context, budget scan.Budget, emit scan.Emit) error {
		for _, group := range groups {
			if err := readRowGroup(ctx, source, group, columns, budget, emit); err != nil {
				return err
			}
		}
		return nil
	}
	return piece, nil
}
