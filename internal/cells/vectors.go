package cells

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// RowError is a fault in one row of a record.
type RowError struct {
	Row   int
	Cause string
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d: %s", e.Row+1, e.Cause) }

// Rows fills dst with consecutive rows of any column of numbers, from row from
// on. Each row gives length values (1 for a scalar) of parts numbers each. Like
// Numbers, it reports false if T is too narrow.
func Rows[T Float](dst []T, column arrow.Array, from, length, parts int) (bool, error) {
	width := length * parts
	column = storage(column)
	list, isList := column.(array.ListLike)
	spark, isSpark := asSparkVector(column)
	if !isList && !isSpark {
		return elements(dst, column, from, parts), nil
	}
	for i := range len(dst) / width {
		row, out := from+i, dst[i*width:][:width]
		found, present := vectorLength(column, spark, row)
		var exact bool
		var err error
		switch {
		case !present:
			fill(out, T(math.NaN()))
			continue
		case found != length:
			err = &RowError{row, fmt.Sprintf("the vector has %d values, not %d", found, length)}
		case isList:
			start, _ := list.ValueOffsets(row)
			exact = elements(out, list.ListValues(), int(start), parts)
		default:
			exact, err = sparkRow(out, spark, row)
		}
		if !exact {
			return false, err
		}
	}
	return true, nil
}

// elements reads consecutive real, complex or bicomplex values.
func elements[T Float](dst []T, column arrow.Array, from, parts int) bool {
	record, ok := storage(column).(*array.Struct)
	if !ok {
		return Numbers(dst, column, from)
	}
	buffer := pool.Get(8 * len(dst) / parts)
	defer pool.Put(buffer)
	part := pool.View[T](buffer)[:len(dst)/parts]
	for p, field := range partFields(record.DataType().(*arrow.StructType)) {
		if !Numbers(part, record.Field(field), from) {
			return false
		}
		for i, v := range part {
			dst[i*parts+p] = v
		}
	}
	blankNulls(dst, parts, record, from)
	return true
}

// Lengths returns the least and greatest length of a vector column's rows, and
// false if they are all null.
func Lengths(column arrow.Array) (least, greatest int, found bool) {
	column = storage(column)
	spark, _ := asSparkVector(column)
	least = math.MaxInt
	for row := range column.Len() {
		if length, present := vectorLength(column, spark, row); present {
			least, greatest, found = min(least, length), max(greatest, length), true
		}
	}
	return least, greatest, found
}

func vectorLength(column arrow.Array, spark sparkVector, row int) (int, bool) {
	if column.IsNull(row) {
		return 0, false
	}
	list, ok := column.(array.ListLike)
	if !ok {
		if spark.isSparse(row) {
			return integerAt(spark.size, row), true
		}
		list = spark.values
	}
	start, end := list.ValueOffsets(row)
	return int(end - start), true
}

// sparkVector is Spark ML's vector type: a struct that is sparse or dense row by row.
type sparkVector struct {
	kind, size      arrow.Array
	indices, values array.ListLike
}

func isSparkVector(t *arrow.StructType) bool {
	if t.NumFields() != 4 {
		return false
	}
	for i, name := range []string{"type", "size", "indices", "values"} {
		if kind, vector := KindOf(t.Field(i).Type); t.Field(i).Name != name || kind != Number || vector != (i >= 2) {
			return false
		}
	}
	return arrow.IsListLike(t.Field(2).Type.ID()) && arrow.IsListLike(t.Field(3).Type.ID())
}

func asSparkVector(column arrow.Array) (sparkVector, bool) {
	s, ok := column.(*array.Struct)
	if !ok || !isSparkVector(s.DataType().(*arrow.StructType)) {
		return sparkVector{}, false
	}
	return sparkVector{s.Field(0), s.Field(1), s.Field(2).(array.ListLike), s.Field(3).(array.ListLike)}, true
}

func (v sparkVector) isSparse(row int) bool { return integerAt(v.kind, row) == 0 }

func integerAt(column arrow.Array, row int) int {
	var value [1]int64
	integers(value[:], column, row)
	return int(value[0])
}

func sparkRow[T Float](dst []T, v sparkVector, row int) (bool, error) {
	start, end := v.values.ValueOffsets(row)
	if !v.isSparse(row) {
		return Numbers(dst, v.values.ListValues(), int(start)), nil
	}
	first, last := v.indices.ValueOffsets(row)
	if last-first != end-start {
		return false, &RowError{row, fmt.Sprintf("the sparse vector has %d indices but %d values", last-first, end-start)}
	}
	count := int(end - start)
	buffer := pool.Get(16 * count)
	defer pool.Put(buffer)
	places, stored := pool.View[uint64](buffer)[:count], pool.View[T](buffer[8*count:])[:count]
	integers(places, v.indices.ListValues(), int(first))
	if !Numbers(stored, v.values.ListValues(), int(start)) {
		return false, nil
	}
	clear(dst)
	for i, place := range places {
		if place >= uint64(len(dst)) {
			return false, &RowError{row, fmt.Sprintf("the sparse vector of size %d has the index %d", len(dst), int64(place))}
		}
		dst[place] = stored[i]
	}
	return true, nil
}
