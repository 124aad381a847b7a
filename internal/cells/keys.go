package cells

import (
	"math"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/twmb/murmur3"
)

// NoKey is the key of missing text: a null or an empty string.
const NoKey = 0

// Key is the 64-bit hash that represents a string, in memory and in model files. Its
// high and low halves are MurmurHash3 (x86, 32 bits) with the seeds 0 and 1, which
// ONNX Runtime can compute.
func Key(text string) uint64 {
	if text == "" {
		return NoKey
	}
	return max(uint64(murmur3.SeedStringSum32(0, text))<<32|uint64(murmur3.SeedStringSum32(1, text)), 1)
}

// Keys fills dst with the keys of a text column from row from on.
func Keys(dst []uint64, column arrow.Array, from int) {
	dictionary, isDictionary := storage(column).(*array.Dictionary)
	if isDictionary && (dictionary.Dictionary().Len() <= len(dst) || dictionary.Dictionary().NullN() > 0) {
		lookUp(dst, dictionary, from, NoKey, Keys)
	} else if plain, ok := column.(*array.String); ok { // which needs no closure
		for i := range dst {
			dst[i] = Key(plain.Value(from + i))
		}
	} else {
		getString := Texts(column)
		for i := range dst {
			// The dictionary index of a null row may be out of range.
			if !isDictionary || dictionary.IsValid(from+i) {
				dst[i] = Key(getString(from + i))
			}
		}
	}
	forNulls(column, from, len(dst), func(i int) { dst[i] = NoKey })
}

// Texts returns a reader of a scalar column's rows as strings, for one goroutine. Its
// results may share the column's memory, and mean nothing for a null row.
func Texts(column arrow.Array) func(row int) string {
	switch column := storage(column).(type) {
	case *array.Dictionary:
		word := Texts(column.Dictionary())
		return func(row int) string { return word(column.GetValueIndex(row)) }
	case interface{ Value(int) string }:
		return column.Value
	case interface{ Value(int) []byte }:
		return func(row int) string {
			b := column.Value(row)
			return unsafe.String(unsafe.SliceData(b), len(b))
		}
	}
	return newFormatter(storage(column))
}

// newFormatter is Texts for a column that does not hold strings. Equal values give
// equal strings, whatever their type.
func newFormatter(column arrow.Array) func(row int) string {
	kind, _ := KindOf(column.DataType())
	if kind == Boolean || arrow.IsInteger(column.DataType().ID()) {
		return column.ValueStr
	}
	bitSize := 64
	if column.DataType().ID() == arrow.FLOAT32 {
		bitSize = 32
	}
	number := make([]float64, 1)
	return func(row int) string {
		Numbers(number, column, row)
		value := number[0] + 0 // adding 0 turns -0 into 0
		switch {
		case math.IsNaN(value) || math.IsInf(value, 0):
			return ""
		case kind == Time:
			return time.UnixMicro(int64(math.Round(value * 1e6))).UTC().Format(time.RFC3339Nano)
		}
		return strconv.FormatFloat(value, 'f', -1, bitSize)
	}
}

// Integers fills dst with the bits of an integer column from row from on, and
// calls null with the place of each null. Unlike Numbers, it is exact at any size.
func Integers(dst []uint64, column arrow.Array, from int, null func(i int)) {
	integers(dst, column, from)
	forNulls(column, from, len(dst), null)
}

// IsPadding reports whether r is invisible: a space, a control character or a stray byte-order mark.
func IsPadding(r rune) bool {
	return r <= ' ' && r != '\x1b' || r >= utf8.RuneSelf && (unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff')
}
