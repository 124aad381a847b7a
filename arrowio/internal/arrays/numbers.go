package arrays

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/decimal256"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/x448/float16"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// castNumbers converts among integers, floats and times.
func castNumbers(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	var buffer *memory.Buffer
	var fits func(row int) bool
	switch to.ID() {
	case arrow.FLOAT64:
		buffer, fits = converted[float64](data)
	case arrow.FLOAT32:
		buffer, fits = converted[float32](data)
	case arrow.UINT16:
		buffer, fits = converted[uint16](data)
	case arrow.UINT32:
		buffer, fits = converted[uint32](data)
	case arrow.UINT64:
		buffer, fits = converted[uint64](data)
	case arrow.INT16:
		buffer, fits = converted[int16](data)
	case arrow.INT32, arrow.DATE32, arrow.TIME32:
		buffer, fits = rescaled[int32](data, to)
	case arrow.INT64, arrow.DATE64, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION:
		buffer, fits = rescaled[int64](data, to)
	default:
		return nil, cannotCast(data.DataType(), to)
	}
	mask := MaskOf(data)
	for row := range data.Len() {
		if !fits(row) && mask.Has(row) {
			return nil, fmt.Errorf("one of its %s values has no exact form as %s", data.DataType(), to)
		}
	}
	return Flat(to, data.Len(), mask, buffer), nil
}

// ConvertToFloat64 returns the nearest float64 to each value, or nil if column does not hold numbers.
func ConvertToFloat64(column arrow.Array) (numbers []float64) {
	if t := column.DataType(); isNumber(t) {
		numbers = make([]float64, column.Len())
		convert(numbers, column.Data(), t)
	} else if arrow.IsDecimal(t.ID()) {
		numbers = make([]float64, column.Len())
		for row := range numbers {
			numbers[row], _ = strconv.ParseFloat(column.ValueStr(row), 64) // Only a null fails.
		}
	}
	return numbers
}

// converted returns data's values as T, and a test of whether a row kept its value.
func converted[T pool.Number](data arrow.ArrayData) (*memory.Buffer, func(row int) bool) {
	buffer, out := pool.Buffer[T](data.Len())
	return buffer, convert(out, data, data.DataType())
}

// rescaled is converted with a change of time unit.
func rescaled[T int32 | int64](data arrow.ArrayData, to arrow.DataType) (*memory.Buffer, func(row int) bool) {
	fromTick, toTick := ticks(data.DataType(), to)
	if fromTick == toTick {
		return converted[T](data)
	}
	times, per := max(fromTick/toTick, 1), max(toTick/fromTick, 1)
	wide := make([]int64, data.Len())
	convert(wide, data, data.DataType())
	buffer, out := pool.Buffer[T](data.Len())
	for row, value := range wide {
		out[row] = T(value * times / per)
	}
	return buffer, func(row int) bool { return int64(out[row])*per/times == wide[row] }
}

// convert fills out with data's values, which are laid out as type from.
func convert[T pool.Number](out []T, data arrow.ArrayData, from arrow.DataType) (fits func(row int) bool) {
	switch from.ID() {
	case arrow.INT8:
		return copyNumbers(out, Values[int8](data))
	case arrow.UINT8:
		return copyNumbers(out, Values[uint8](data))
	case arrow.INT16:
		return copyNumbers(out, Values[int16](data))
	case arrow.UINT16:
		return copyNumbers(out, Values[uint16](data))
	case arrow.INT32, arrow.DATE32, arrow.TIME32:
		return copyNumbers(out, Values[int32](data))
	case arrow.UINT32:
		return copyNumbers(out, Values[uint32](data))
	case arrow.UINT64:
		return copyNumbers(out, Values[uint64](data))
	case arrow.FLOAT16:
		wide := make([]float64, len(out))
		for row, bits := range Values[uint16](data) {
			wide[row] = float64(float16.Frombits(bits).Float32()) // Arrow v17 converts subnormals incorrectly.
		}
		return copyNumbers(out, wide)
	case arrow.FLOAT32:
		return copyNumbers(out, Values[float32](data))
	case arrow.FLOAT64:
		return copyNumbers(out, Values[float64](data))
	}
	return copyNumbers(out, Values[int64](data))
}

func copyNumbers[T, From pool.Number](out []T, values []From) (fits func(row int) bool) {
	for row, value := range values {
		out[row] = T(value)
	}
	return func(row int) bool {
		before, after := values[row], out[row]
		return From(after) == before && (after < 0) == (before < 0) || math.IsNaN(float64(after))
	}
}

// castDecimal converts to a decimal type with at least as many digits on each side of the point.
func castDecimal(data arrow.ArrayData, to arrow.DecimalType) (arrow.ArrayData, error) {
	from := data.DataType().(arrow.DecimalType)
	more := to.GetScale() - from.GetScale()
	if more < 0 || to.GetPrecision() < from.GetPrecision()+more {
		return nil, cannotCast(from, to)
	}
	factor := decimal256.FromBigInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(more)), nil))
	fromWords, toWords := Width(from)/8, Width(to)/8
	buffer, out := pool.Buffer[uint64](data.Len() * toWords)
	values := Values[uint64](data)
	for row := range data.Len() {
		words := values[row*fromWords:]
		value := decimal256.FromDecimal128(decimal128.New(int64(words[1]), words[0]))
		if fromWords == 4 {
			value = decimal256.New(words[3], words[2], words[1], words[0])
		}
		scaled := value.Mul(factor).Array()
		copy(out[row*toWords:], scaled[:toWords])
	}
	return Flat(to, data.Len(), MaskOf(data), buffer), nil
}

// SignExtend fills out, past a little-endian integer in its first n bytes, with the sign.
func SignExtend(out []byte, n int) {
	var sign byte
	if n > 0 {
		sign = byte(int8(out[n-1]) >> 7)
	}
	for i := n; i < len(out); i++ {
		out[i] = sign
	}
}
