package csv

import (
	"encoding/json/jsontext"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/x448/float16"
)

// style says what kind of text a format produces.
type style int

const (
	literal style = iota // a number or boolean, which needs no quotes
	prose
	nested // JSON
)

// format writes one array's values.
type format struct {
	style  style
	isNull func(row int) bool
	append func(to []byte, row int) []byte
}

func formatOf(column arrow.Array) format {
	switch a := column.(type) {
	case array.ExtensionArray:
		return formatOf(a.Storage())
	case *array.Dictionary:
		return indirect(a, a.Dictionary(), a.GetValueIndex)
	case *array.RunEndEncoded:
		return indirect(a, a.Values(), a.GetPhysicalIndex)
	case *array.Null:
		return format{isNull: func(int) bool { return true }}
	case array.Union:
		return unionFormat(a)
	case *array.Struct:
		return format{nested, a.IsNull, structAppender(a)}
	case array.ListLike:
		return format{nested, a.IsNull, listAppender(a)}
	}
	if appender := literalAppender(column); appender != nil {
		return format{literal, column.IsNull, appender}
	}
	return format{prose, column.IsNull, proseAppender(column)}
}

// indirect formats an array whose rows point into values.
func indirect(column, values arrow.Array, index func(int) int) format {
	f := formatOf(values)
	return format{
		style:  f.style,
		isNull: func(row int) bool { return column.IsNull(row) || f.isNull(index(row)) },
		append: func(to []byte, row int) []byte { return f.append(to, index(row)) },
	}
}

func unionFormat(a array.Union) format {
	fields := make([]format, a.NumFields())
	for i := range fields {
		fields[i] = formatOf(a.Field(i))
	}
	index := func(row int) int { return row }
	if dense, ok := a.(*array.DenseUnion); ok {
		index = func(row int) int { return int(dense.ValueOffset(row)) }
	}
	return format{
		style:  prose,
		isNull: func(row int) bool { return fields[a.ChildID(row)].isNull(index(row)) },
		append: func(to []byte, row int) []byte { return fields[a.ChildID(row)].append(to, index(row)) },
	}
}

type appender = func(to []byte, row int) []byte

func signed[T int8 | int16 | int32 | int64](values []T) appender {
	return func(to []byte, row int) []byte { return strconv.AppendInt(to, int64(values[row]), 10) }
}

func unsigned[T uint8 | uint16 | uint32 | uint64](values []T) appender {
	return func(to []byte, row int) []byte { return strconv.AppendUint(to, uint64(values[row]), 10) }
}

func literalAppender(column arrow.Array) appender {
	switch a := column.(type) {
	case *array.Boolean:
		return func(to []byte, row int) []byte { return strconv.AppendBool(to, a.Value(row)) }
	case *array.Int8:
		return signed(a.Int8Values())
	case *array.Int16:
		return signed(a.Int16Values())
	case *array.Int32:
		return signed(a.Int32Values())
	case *array.Int64:
		return signed(a.Int64Values())
	case *array.Uint8:
		return unsigned(a.Uint8Values())
	case *array.Uint16:
		return unsigned(a.Uint16Values())
	case *array.Uint32:
		return unsigned(a.Uint32Values())
	case *array.Uint64:
		return unsigned(a.Uint64Values())
	case *array.Float16:
		return func(to []byte, row int) []byte {
			return appendFloat(to, float64(float16.Frombits(a.Value(row).Uint16()).Float32()), 32)
		}
	case *array.Float32:
		return func(to []byte, row int) []byte { return appendFloat(to, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(to []byte, row int) []byte { return appendFloat(to, a.Value(row), 64) }
	case *array.Decimal128:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return func(to []byte, row int) []byte { return appendDecimal(to, a.Value(row).BigInt(), int(scale)) }
	case *array.Decimal256:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return func(to []byte, row int) []byte { return appendDecimal(to, a.Value(row).BigInt(), int(scale)) }
	}
	return nil
}

func proseAppender(column arrow.Array) appender {
	switch a := column.(type) {
	case *array.Timestamp:
		dataType, layout := a.DataType().(*arrow.TimestampType), "2006-01-02 15:04:05.999999999"
		if dataType.TimeZone != "" {
			layout += "Z07:00"
		}
		return func(to []byte, row int) []byte { return a.Value(row).ToTime(dataType.Unit).AppendFormat(to, layout) }
	case *array.Duration:
		unit := a.DataType().(*arrow.DurationType).Unit.String()
		return func(to []byte, row int) []byte {
			return append(strconv.AppendInt(to, int64(a.Value(row)), 10), unit...)
		}
	}
	// Text as it is, binary in base64, and dates and times of day in ISO form.
	return func(to []byte, row int) []byte { return append(to, column.ValueStr(row)...) }
}

// appendFloat writes the fewest digits that read back exactly, never as a whole number.
func appendFloat(to []byte, value float64, bitSize int) []byte {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(to, "inf"...)
	case math.IsInf(value, -1):
		return append(to, "-inf"...)
	case size >= 1e15 || size < 1e-5 && size > 0:
		return strconv.AppendFloat(to, value, 'e', -1, bitSize)
	case value == math.Trunc(value):
		return strconv.AppendFloat(to, value, 'f', 1, bitSize)
	}
	return strconv.AppendFloat(to, value, 'f', -1, bitSize)
}

func appendDecimal(to []byte, unscaled *big.Int, scale int) []byte {
	if scale <= 0 {
		if to = unscaled.Append(to, 10); unscaled.Sign() == 0 {
			return to
		}
		return append(to, strings.Repeat("0", -scale)...)
	}
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		to = append(to, '-')
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return append(to, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...)
}

// NewJSONAppender returns a function that appends the value of a row of column as JSON.
func NewJSONAppender(column arrow.Array) func(to []byte, row int) []byte {
	return formatOf(column).appendJSON
}

// appendJSON writes a value inside a list or struct. JSON has no NaN or infinity, so they become strings.
func (f format) appendJSON(to []byte, row int) []byte {
	if f.isNull(row) {
		return append(to, "null"...)
	}
	start := len(to)
	to = f.append(to, row)
	if value := to[start:]; f.style == prose || f.style == literal && (value[0] == 'N' || value[len(value)-1] == 'f') {
		return appendJSONString(to[:start], string(value))
	}
	return to
}

func appendJSONString(to []byte, text string) []byte {
	to, _ = jsontext.AppendQuote(to, text) // Invalid UTF-8 becomes U+FFFD.
	return to
}

func listAppender(a array.ListLike) appender {
	values := formatOf(a.ListValues())
	return func(to []byte, row int) []byte {
		to = append(to, '[')
		start, end := a.ValueOffsets(row)
		for i := start; i < end; i++ {
			if i > start {
				to = append(to, ',')
			}
			to = values.appendJSON(to, int(i))
		}
		return append(to, ']')
	}
}

func structAppender(a *array.Struct) appender {
	keys, fields := make([][]byte, a.NumField()), make([]format, a.NumField())
	for i, field := range a.DataType().(*arrow.StructType).Fields() {
		keys[i], fields[i] = append(appendJSONString(nil, field.Name), ':'), formatOf(a.Field(i))
	}
	return func(to []byte, row int) []byte {
		to = append(to, '{')
		for i, f := range fields {
			if i > 0 {
				to = append(to, ',')
			}
			to = f.appendJSON(append(to, keys[i]...), row)
		}
		return append(to, '}')
	}
}
