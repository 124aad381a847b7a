// Package records builds and views the record batches that pass between stages.
// A matrix is a fixed-size list column, so its values are in row-major order.
package records

import (
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// CacheBytes is the size of a block of rows that stays in cache from one stage to the next.
const CacheBytes = 256 << 10

// MaxRows is the most rows that a stage gets at once, whatever its source yields.
const MaxRows = 1 << 16

// Builder collects the columns of a record. Its zero value is empty.
type Builder struct {
	fields []arrow.Field
	arrays []arrow.Array
}

// Add takes ownership of the caller's reference to column.
func (b *Builder) Add(name string, column arrow.Array) {
	b.AddField(arrow.Field{Name: name, Type: column.DataType(), Nullable: true}, column)
}

// AddField is Add with a given field.
func (b *Builder) AddField(field arrow.Field, column arrow.Array) {
	b.fields = append(b.fields, field)
	b.arrays = append(b.arrays, column)
}

// Share adds the column of record at index, without copying it.
func (b *Builder) Share(record arrow.Record, index int) {
	record.Column(index).Retain()
	b.AddField(record.Schema().Field(index), record.Column(index))
}

// Release drops the columns, and leaves b empty.
func (b *Builder) Release() {
	for _, column := range b.arrays {
		column.Release()
	}
	*b = Builder{}
}

// Build returns the record, and leaves b empty.
func (b *Builder) Build(rowCount int) arrow.Record {
	defer b.Release()
	return array.NewRecord(arrow.NewSchema(b.fields, nil), b.arrays, int64(rowCount))
}

// SchemaCache lets records that always have the same fields share a schema, which is
// costly to make for a few rows. It is safe for concurrent use.
type SchemaCache struct{ schema atomic.Pointer[arrow.Schema] }

// NewBuilder returns a builder with room for the fields.
func (c *SchemaCache) NewBuilder() Builder {
	fieldCount := 0
	if schema := c.schema.Load(); schema != nil {
		fieldCount = schema.NumFields()
	}
	return Builder{fields: make([]arrow.Field, 0, fieldCount), arrays: make([]arrow.Array, 0, fieldCount)}
}

// Build is Builder.Build with the schema of the first call.
func (c *SchemaCache) Build(b *Builder, rowCount int) arrow.Record {
	defer b.Release()
	if c.schema.Load() == nil {
		c.schema.Store(arrow.NewSchema(b.fields, nil))
	}
	return array.NewRecord(c.schema.Load(), b.arrays, int64(rowCount))
}

func getType[T pool.Number]() arrow.DataType {
	var zero T
	switch any(zero).(type) {
	case float32:
		return arrow.PrimitiveTypes.Float32
	case float64:
		return arrow.PrimitiveTypes.Float64
	case int32:
		return arrow.PrimitiveTypes.Int32
	}
	return arrow.PrimitiveTypes.Uint64
}

// NewArray takes ownership of buffers.
func NewArray(dataType arrow.DataType, length, nullCount int, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.Array {
	data := array.NewData(dataType, length, buffers, children, nullCount, 0)
	defer data.Release()
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	return array.MakeFromData(data)
}

// WrapSlice returns an array that shares the memory of values.
func WrapSlice[T pool.Number](values []T) arrow.Array {
	return NewArray(getType[T](), len(values), 0, nil, nil, memory.NewBufferBytes(pool.Bytes(values)))
}

// WrapLists returns a list array that shares the memory of offsets and values. No offsets means no lists.
func WrapLists[T pool.Number](offsets []int32, values []T) arrow.Array {
	if len(offsets) == 0 {
		offsets = []int32{0}
	}
	elements := WrapSlice(values)
	defer elements.Release()
	children := []arrow.ArrayData{elements.Data()}
	return NewArray(arrow.ListOf(getType[T]()), len(offsets)-1, 0, children, nil, memory.NewBufferBytes(pool.Bytes(offsets)))
}

// AddVector adds a column of pooled memory, for the caller to fill.
func AddVector[T pool.Number](b *Builder, name string, rowCount int) []T {
	buffer, values := pool.Buffer[T](rowCount)
	b.Add(name, NewArray(getType[T](), rowCount, 0, nil, nil, buffer))
	return values
}

// AddMatrix is AddVector for width values in each row. It adds nothing if width is 0.
func AddMatrix[T pool.Number](b *Builder, name string, rowCount, width int) []T {
	if width == 0 {
		return nil
	}
	buffer := pool.Get(rowCount * width * int(unsafe.Sizeof(T(0))))
	AddPooledMatrix[T](b, name, buffer, rowCount, width)
	return pool.View[T](buffer)
}

// AddPooledMatrix is AddMatrix for values that are already in buffer. It takes ownership of buffer, which is from pool.Get.
func AddPooledMatrix[T pool.Number](b *Builder, name string, buffer []byte, rowCount, width int) {
	if width == 0 {
		return
	}
	elements := NewArray(getType[T](), rowCount*width, 0, nil, nil, memory.NewBufferWithAllocator(buffer, pool.Allocator))
	defer elements.Release()
	listType := arrow.FixedSizeListOf(int32(width), getType[T]())
	b.Add(name, NewArray(listType, rowCount, 0, []arrow.ArrayData{elements.Data()}, nil))
}

// FindColumn returns the first column with the given name, or nil.
func FindColumn(record arrow.Record, name string) arrow.Array {
	for i, column := range record.Columns() {
		if record.ColumnName(i) == name {
			return column
		}
	}
	return nil
}

// GetValues views a vector or matrix column. It returns nil if record has none of type T.
func GetValues[T pool.Number](record arrow.Record, name string) []T {
	column := FindColumn(record, name)
	if column == nil || column.Len() == 0 {
		return nil
	}
	first := 0
	count := column.Len()
	if list, ok := column.(*array.FixedSizeList); ok {
		start, end := list.ValueOffsets(0)
		column = list.ListValues()
		first = int(start)
		count *= int(end - start)
	}
	if column.DataType().ID() != getType[T]().ID() {
		return nil
	}
	return pool.View[T](column.Data().Buffers()[1].Bytes())[column.Data().Offset()+first:][:count]
}

// GetWidth returns the number of values in each row of a matrix column, or 0 if it is absent.
func GetWidth(record arrow.Record, name string) int {
	list, ok := FindColumn(record, name).(*array.FixedSizeList)
	if !ok {
		return 0
	}
	return int(list.DataType().(*arrow.FixedSizeListType).Len())
}

// NewEmpty returns a record of no rows.
func NewEmpty(schema *arrow.Schema) arrow.Record {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		columns[i] = array.MakeArrayOfNull(memory.DefaultAllocator, schema.Field(i).Type, 0)
		defer columns[i].Release()
	}
	return array.NewRecord(schema, columns, 0)
}
