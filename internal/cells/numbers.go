package cells

import (
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/x448/float16"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// Float is a precision in which numbers are read.
type Float interface{ float32 | float64 }

// Numbers fills dst with the values of a number, boolean or time column from
// row from on. Nulls become NaN, and times seconds since 1970. It reports false,
// leaving dst unfinished, if a value needs more precision than T has.
func Numbers[T Float](dst []T, column arrow.Array, from int) bool {
	column = storage(column)
	switch dst := any(dst).(type) {
	case []float32:
		if !narrowNumbers(dst, column, from) {
			return false
		}
	case []float64:
		wideNumbers(dst, column, from)
	}
	blankNulls(dst, 1, column, from)
	return true
}

// View returns n values of a column without copying, if they are stored as T with no nulls.
func View[T Float](column arrow.Array, from, n int) ([]T, bool) {
	if column.NullN() > 0 {
		return nil, false
	}
	var zero T
	_, narrow := any(zero).(float32)
	if id := column.DataType().ID(); narrow && id == arrow.FLOAT32 || !narrow && id == arrow.FLOAT64 {
		return values[T](column, from, n), true
	}
	return nil, false
}

// values views a fixed-width column's storage.
func values[T pool.Number](column arrow.Array, from, n int) []T {
	if n == 0 {
		return nil
	}
	return pool.View[T](column.Data().Buffers()[1].Bytes())[column.Data().Offset()+from:][:n]
}

func convert[S, D pool.Number](dst []D, column arrow.Array, from int) {
	for i, v := range values[S](column, from, len(dst)) {
		dst[i] = D(v)
	}
}

// integers converts a column of any integer type, and reports false for another.
func integers[D pool.Number](dst []D, column arrow.Array, from int) bool {
	switch column.DataType().ID() {
	case arrow.INT8:
		convert[int8](dst, column, from)
	case arrow.INT16:
		convert[int16](dst, column, from)
	case arrow.INT32:
		convert[int32](dst, column, from)
	case arrow.INT64:
		convert[int64](dst, column, from)
	case arrow.UINT8:
		convert[uint8](dst, column, from)
	case arrow.UINT16:
		convert[uint16](dst, column, from)
	case arrow.UINT32:
		convert[uint32](dst, column, from)
	case arrow.UINT64:
		convert[uint64](dst, column, from)
	default:
		return false
	}
	return true
}

func narrowNumbers(dst []float32, column arrow.Array, from int) bool {
	switch column.DataType().ID() {
	case arrow.FLOAT32:
		copy(dst, values[float32](column, from, len(dst)))
		return true
	case arrow.FLOAT64:
		return kernel.Narrow(dst, values[float64](column, from, len(dst)))
	case arrow.INT32:
		return kernel.NarrowInt32(dst, values[int32](column, from, len(dst)))
	case arrow.UINT8:
		kernel.WidenBytes(dst, values[uint8](column, from, len(dst)))
		return true
	case arrow.INT8, arrow.INT16, arrow.UINT16:
		return integers(dst, column, from)
	}
	buffer := pool.Get(8 * len(dst))
	defer pool.Put(buffer)
	wide := pool.View[float64](buffer)
	wideNumbers(wide, column, from)
	return kernel.Narrow(dst, wide)
}

func wideNumbers(dst []float64, column arrow.Array, from int) {
	if integers(dst, column, from) {
		return
	}
	each := func(value func(row int) float64) {
		for i := range dst {
			dst[i] = value(from + i)
		}
	}
	switch column := column.(type) {
	case *array.Float32:
		convert[float32](dst, column, from)
	case *array.Float64:
		copy(dst, values[float64](column, from, len(dst)))
	case *array.Float16:
		each(func(row int) float64 { return convertFloat16(column.Value(row).Uint16()) })
	case *array.Boolean:
		for i := range dst {
			dst[i] = 0
			if column.Value(from + i) {
				dst[i] = 1
			}
		}
	case *array.Decimal128:
		scale := column.DataType().(*arrow.Decimal128Type).Scale
		each(func(row int) float64 { return decimal(column.Value(row), scale) })
	case *array.Decimal256:
		scale := column.DataType().(*arrow.Decimal256Type).Scale
		each(func(row int) float64 { return scaled(column.Value(row).BigInt().String(), scale) })
	case *array.Date32:
		each(func(row int) float64 { return float64(column.Value(row)) * 86400 })
	case *array.Date64:
		each(func(row int) float64 { return seconds(int64(column.Value(row)), arrow.Millisecond) })
	case *array.Time32:
		unit := column.DataType().(arrow.TemporalWithUnit).TimeUnit()
		each(func(row int) float64 { return seconds(int64(column.Value(row)), unit) })
	case *array.Timestamp, *array.Time64, *array.Duration:
		unit := column.DataType().(arrow.TemporalWithUnit).TimeUnit()
		for i, ticks := range values[int64](column, from, len(dst)) {
			dst[i] = seconds(ticks, unit)
		}
	case *array.Dictionary:
		lookUp(dst, column, from, math.NaN(), func(dst []float64, words arrow.Array, from int) { Numbers(dst, words, from) })
	default:
		fill(dst, math.NaN())
	}
}

// seconds gives the same number for the same instant in any unit.
func seconds(ticks int64, unit arrow.TimeUnit) float64 {
	perSecond := int64(time.Second / unit.Multiplier())
	return float64(ticks/perSecond) + float64(ticks%perSecond)/float64(perSecond)
}

// convertFloat16 returns NaN for an infinity, which counts as missing. Arrow v17's own
// conversion is incorrect for subnormal values.
func convertFloat16(bits uint16) float64 {
	value := float16.Frombits(bits)
	if !value.IsFinite() {
		return math.NaN()
	}
	return float64(value.Float32())
}

// decimal rounds correctly, so that a decimal equals the same digits read as a float.
func decimal(v decimal128.Num, scale int32) float64 {
	size := v.Abs()
	high, low, places := uint64(size.HighBits()), size.LowBits(), scale
	for rest := uint64(0); rest == 0 && places >= 0; places-- {
		if high == 0 && low < 1<<53 && places <= 22 {
			return float64(v.Sign()) * float64(low) / math.Pow10(int(places))
		}
		low, rest = bits.Div64(high%10, low, 10)
		high /= 10
	}
	return scaled(v.BigInt().String(), scale)
}

func scaled(digits string, scale int32) float64 {
	v, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(-int(scale)), 64) // an overflow gives Inf, which is missing
	return v
}

// lookUp reads a dictionary column by value.
func lookUp[T pool.Number](dst []T, column *array.Dictionary, from int, null T, read func(dst []T, words arrow.Array, from int)) {
	words := column.Dictionary()
	buffer := pool.Get(8 * len(dst))
	defer pool.Put(buffer)
	codes := pool.View[uint64](buffer)
	integers(codes, column.Indices(), from)
	var table []T
	if words.Len() <= len(dst) {
		table = make([]T, words.Len())
		read(table, words, 0)
	}
	for i, code := range codes {
		switch {
		case code < uint64(len(table)):
			dst[i] = table[code]
		case code < uint64(words.Len()):
			read(dst[i:i+1], words, int(code))
		default: // only a null row may hold a code that is out of range
			dst[i] = null
		}
	}
}

// blankNulls sets the width values of each null row to NaN.
func blankNulls[T Float](dst []T, width int, column arrow.Array, from int) {
	forNulls(column, from, len(dst)/width, func(i int) { fill(dst[i*width:][:width], T(math.NaN())) })
}

// forNulls calls visit with the place, counted from row from, of each null among n rows.
func forNulls(column arrow.Array, from, n int, visit func(i int)) {
	valid := column.NullBitmapBytes()
	if len(valid) == 0 || column.NullN() == 0 {
		return
	}
	first := column.Data().Offset() + from
	for i := 0; i < n; {
		if at := first + i; at%8 == 0 && n-i >= 8 {
			for nulls := ^valid[at/8]; nulls != 0; nulls &= nulls - 1 {
				visit(i + bits.TrailingZeros8(nulls))
			}
			i += 8
			continue
		} else if bitutil.BitIsNotSet(valid, at) {
			visit(i)
		}
		i++
	}
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}
