package parquet

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
)

// maxFixedLength is the largest fixed size of a binary value or a list.
const maxFixedLength = 1 << 24

var timeUnits = [...]format.TimeUnit{
	arrow.Second:      {Value: &format.MilliSeconds{}}, // Parquet has no unit of seconds.
	arrow.Millisecond: {Value: &format.MilliSeconds{}},
	arrow.Microsecond: {Value: &format.MicroSeconds{}},
	arrow.Nanosecond:  {Value: &format.NanoSeconds{}},
}

// convertedTypes gives the logical type for each converted type, the older form of annotation.
var convertedTypes = [...]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Map:             &format.MapType{},
	deprecated.MapKeyValue:     &format.MapType{},
	deprecated.List:            &format.ListType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: timeUnits[arrow.Millisecond]},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: timeUnits[arrow.Microsecond]},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: timeUnits[arrow.Millisecond]},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: timeUnits[arrow.Microsecond]},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
	deprecated.Json:            &format.JsonType{},
}

var physicalTypes = [...]arrow.DataType{
	format.Boolean:   arrow.FixedWidthTypes.Boolean,
	format.Int32:     arrow.PrimitiveTypes.Int32,
	format.Int64:     arrow.PrimitiveTypes.Int64,
	format.Float:     arrow.PrimitiveTypes.Float32,
	format.Double:    arrow.PrimitiveTypes.Float64,
	format.ByteArray: arrow.BinaryTypes.Binary,
}

// getLogicalType falls back on the converted type if the logical type is absent or
// unknown. It returns nil if e has neither.
func getLogicalType(e *format.SchemaElement) format.LogicalTypeValue {
	converted := e.ConvertedType.V
	switch {
	case e.LogicalType.Value != nil:
		return e.LogicalType.Value
	case !e.ConvertedType.Valid || converted < 0 || int(converted) >= len(convertedTypes):
		return nil
	case converted == deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return convertedTypes[converted]
}

func hasLogicalType[T format.LogicalTypeValue](e *format.SchemaElement) bool {
	_, ok := getLogicalType(e).(T)
	return ok
}

// setLogicalType also sets the converted type, if one corresponds.
func setLogicalType(e *format.SchemaElement, logical format.LogicalTypeValue) {
	e.LogicalType.Value = logical
	switch t := logical.(type) {
	case nil:
		return
	case *format.DecimalType:
		e.ConvertedType = thrift.New(deprecated.Decimal)
		e.Precision = thrift.New(t.Precision)
		e.Scale = thrift.New(t.Scale)
	case *format.TimeType: // The specification requires the converted type for local times too.
		logical = &format.TimeType{IsAdjustedToUTC: true, Unit: t.Unit}
	case *format.TimestampType:
		logical = &format.TimestampType{IsAdjustedToUTC: true, Unit: t.Unit}
	}
	index := slices.IndexFunc(convertedTypes[:], func(t format.LogicalTypeValue) bool { return reflect.DeepEqual(t, logical) })
	if index >= 0 {
		e.ConvertedType = thrift.New(deprecated.ConvertedType(index))
	}
}

func getArrowUnit(unit format.TimeUnit) (arrow.TimeUnit, bool) {
	for _, candidate := range []arrow.TimeUnit{arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond} {
		if unit.Value != nil && unit.Value.Duration() == candidate.Multiplier() {
			return candidate, true
		}
	}
	return 0, false
}

// getArrowType returns the type of a leaf's values, or nil if the leaf is invalid.
// An annotation that does not apply to the physical type is ignored.
func getArrowType(e *format.SchemaElement, int96Type arrow.DataType) arrow.DataType {
	physical := e.Type.V
	isFixedLength := physical == format.FixedLenByteArray
	if physical < 0 || physical > format.FixedLenByteArray || isFixedLength && (e.TypeLength.V < 1 || e.TypeLength.V > maxFixedLength) {
		return nil
	}
	switch logical := getLogicalType(e).(type) {
	case *format.NullType:
		return arrow.Null
	case *format.DecimalType:
		if physical == format.Int32 || physical == format.Int64 || physical == format.ByteArray || isFixedLength {
			return arrays.Decimal(logical.Precision, logical.Scale)
		}
	case *format.IntType:
		if physical == format.Int32 && logical.BitWidth <= 32 || physical == format.Int64 && logical.BitWidth == 64 {
			return arrays.Integer(int(logical.BitWidth), logical.IsSigned)
		}
	case *format.DateType:
		if physical == format.Int32 {
			return arrow.PrimitiveTypes.Date32
		}
	case *format.TimeType:
		switch unit, ok := getArrowUnit(logical.Unit); {
		case !ok:
			return nil
		case physical == format.Int32 && unit == arrow.Millisecond:
			return &arrow.Time32Type{Unit: unit}
		case physical == format.Int64 && unit != arrow.Millisecond:
			return &arrow.Time64Type{Unit: unit}
		}
	case *format.TimestampType:
		switch unit, ok := getArrowUnit(logical.Unit); {
		case !ok:
			return nil
		case physical == format.Int64 && logical.IsAdjustedToUTC:
			return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
		case physical == format.Int64:
			return &arrow.TimestampType{Unit: unit}
		}
	case *format.StringType, *format.EnumType, *format.JsonType:
		if physical == format.ByteArray {
			return arrow.BinaryTypes.String
		}
	case *format.Float16Type:
		if isFixedLength && e.TypeLength.V == 2 {
			return arrow.FixedWidthTypes.Float16
		}
	}
	switch physical {
	case format.Int96:
		return int96Type
	case format.FixedLenByteArray:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(e.TypeLength.V)}
	}
	return physicalTypes[physical]
}

// getParquetType returns how a flat Arrow type is stored, or panics if it cannot be.
func getParquetType(t arrow.DataType) (physical format.Type, length int, logical format.LogicalTypeValue) {
	switch t := t.(type) {
	case arrow.BinaryDataType:
		if t.IsUtf8() {
			return format.ByteArray, 0, &format.StringType{}
		}
		return format.ByteArray, 0, nil
	case *arrow.FixedSizeBinaryType:
		return format.FixedLenByteArray, t.ByteWidth, nil
	case *arrow.Float16Type:
		return format.FixedLenByteArray, 2, &format.Float16Type{}
	case arrow.DecimalType:
		if t.GetScale() >= 0 && t.GetScale() <= t.GetPrecision() {
			length = arrays.Width(arrays.Decimal(t.GetPrecision(), t.GetScale()))
			return format.FixedLenByteArray, length, &format.DecimalType{Precision: t.GetPrecision(), Scale: t.GetScale()}
		}
	case *arrow.NullType:
		return format.Int32, 0, &format.NullType{}
	case *arrow.Date32Type, *arrow.Date64Type:
		return format.Int32, 0, &format.DateType{}
	case *arrow.Time32Type:
		return format.Int32, 0, &format.TimeType{Unit: timeUnits[t.Unit]}
	case *arrow.Time64Type:
		return format.Int64, 0, &format.TimeType{Unit: timeUnits[t.Unit]}
	case *arrow.TimestampType:
		return format.Int64, 0, &format.TimestampType{Unit: timeUnits[t.Unit], IsAdjustedToUTC: t.TimeZone != ""}
	case *arrow.DurationType:
		return format.Int64, 0, nil
	case *arrow.Uint64Type:
		return format.Int64, 0, &format.IntType{BitWidth: 64}
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type:
		return format.Int32, 0, &format.IntType{BitWidth: int8(8 * arrays.Width(t)), IsSigned: arrow.IsSignedInteger(t.ID())}
	}
	index := slices.IndexFunc(physicalTypes[:], func(p arrow.DataType) bool { return p != nil && p.ID() == t.ID() })
	if index < 0 {
		panic(fmt.Errorf("type %s has no form in Parquet: write an Arrow file instead", t))
	}
	return format.Type(index), 0, nil
}

// restoreType adds to a stored type what Parquet cannot express, from the Arrow type that was written.
func restoreType(stored, written arrow.DataType) arrow.DataType {
	switch stored := stored.(type) {
	case *arrow.ListType:
		if fixed, ok := written.(*arrow.FixedSizeListType); arrays.IsList(written) && (!ok || fixed.Len() <= maxFixedLength) {
			return arrays.ListLike(written, restoreType(stored.Elem(), written.(arrow.ListLikeType).Elem()))
		}
	case *arrow.MapType:
		if written, ok := written.(*arrow.MapType); ok {
			return arrow.MapOf(restoreType(stored.KeyType(), written.KeyType()), restoreType(stored.ItemType(), written.ItemType()))
		}
	case *arrow.StructType:
		if written, ok := written.(*arrow.StructType); ok && written.NumFields() == stored.NumFields() {
			fields := stored.Fields()
			for i := range fields {
				fields[i].Type = restoreType(fields[i].Type, written.Field(i).Type)
			}
			return arrow.StructOf(fields...)
		}
	case *arrow.TimestampType:
		if written, ok := written.(*arrow.TimestampType); ok && written.TimeZone != "" {
			return &arrow.TimestampType{Unit: stored.Unit, TimeZone: written.TimeZone}
		}
	case *arrow.Int64Type:
		if written.ID() == arrow.DURATION {
			return written
		}
	case arrow.BinaryDataType:
		if text, ok := arrays.Plain(written).(arrow.BinaryDataType); ok && text.IsUtf8() == stored.IsUtf8() {
			return text
		}
	}
	return stored
}
