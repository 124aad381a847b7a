package numpy

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// dtype is a simple NumPy data type, such as <c8.
type dtype struct {
	code        string // without the byte order
	isBigEndian bool
	size        int
	// partType and partSize are those of the value itself, or of each half of a complex value.
	partType arrow.DataType // nil if the dtype is not supported
	partSize int
}

var partTypes = map[string]arrow.DataType{
	"b1":     arrow.FixedWidthTypes.Boolean,
	"f2":     arrow.FixedWidthTypes.Float16,
	"f4":     arrow.PrimitiveTypes.Float32,
	"f8":     arrow.PrimitiveTypes.Float64,
	"c8":     arrow.PrimitiveTypes.Float32,
	"c16":    arrow.PrimitiveTypes.Float64,
	"M8[D]":  &arrow.TimestampType{Unit: arrow.Second},
	"M8[s]":  &arrow.TimestampType{Unit: arrow.Second},
	"M8[ms]": &arrow.TimestampType{Unit: arrow.Millisecond},
	"M8[us]": &arrow.TimestampType{Unit: arrow.Microsecond},
	"M8[ns]": &arrow.TimestampType{Unit: arrow.Nanosecond},
}

func parseDtype(text string) dtype {
	d := dtype{code: strings.TrimLeft(text, "<>|="), isBigEndian: strings.HasPrefix(text, ">")}
	scan.Check(d.code != "", "the NumPy header has no dtype")
	if d.code[0] == 'O' {
		panic(errPickled)
	}
	digits, _, _ := strings.Cut(d.code[1:], "[")
	size, err := strconv.ParseUint(digits, 10, 28)
	scan.Check(err == nil, "the NumPy header has an invalid dtype")
	d.size = int(size)
	d.partType = partTypes[d.code]
	switch d.code[0] {
	case 'i', 'u':
		d.partType = arrays.Integer(8*d.size, d.code[0] == 'i')
	case 'U':
		d.size *= 4
		d.partType = arrow.BinaryTypes.String
	case 'S':
		d.partType = arrow.BinaryTypes.String
	}
	d.partSize = d.size
	if d.code[0] == 'c' {
		d.partSize /= 2
	}
	return d
}

func (d dtype) isRealNumber() bool { return strings.ContainsRune("iuf", rune(d.code[0])) }

// buildArray takes over values, which are pooled consecutive parts in the file's byte order.
func (d dtype) buildArray(values []byte) arrow.ArrayData {
	count := len(values) / d.partSize
	if d.isBigEndian && d.code[0] != 'S' {
		wordSize := d.partSize
		if d.code[0] == 'U' {
			wordSize = 4
		}
		for word := range slices.Chunk(values, wordSize) {
			slices.Reverse(word)
		}
	}
	var mask arrays.Mask
	switch d.code[0] {
	case 'U', 'S':
		defer pool.Put(values)
		return d.buildStrings(values)
	case 'b':
		defer pool.Put(values)
		bits := arrays.Bitmap(count)
		for i, value := range values {
			bitutil.SetBitTo(bits.Bytes(), i, value != 0)
		}
		return arrays.Flat(d.partType, count, mask, bits)
	case 'M':
		const notATime = math.MinInt64
		validity := arrays.Bitmap(count)
		times := pool.View[int64](values)
		for i, value := range times {
			bitutil.SetBitTo(validity.Bytes(), i, value != notATime)
			if d.code == "M8[D]" {
				times[i] *= 24 * 60 * 60
			}
		}
		mask = arrays.NewMask(validity, count)
	}
	return arrays.Flat(d.partType, count, mask, arrays.Own(values))
}

// buildStrings decodes bytes or UTF-32, which NumPy pads with zeros.
func (d dtype) buildStrings(values []byte) arrow.ArrayData {
	var texts arrays.Texts
	var decoded []byte
	for value := range slices.Chunk(values, d.size) {
		if d.code[0] == 'U' {
			decoded = decoded[:0]
			for _, character := range pool.View[int32](value) {
				decoded = utf8.AppendRune(decoded, character)
			}
			value = decoded
		}
		value = bytes.TrimRight(value, "\x00")
		if !utf8.Valid(value) {
			panic(fmt.Errorf("the value %.60q is not UTF-8: decode the array with np.strings.decode", value))
		}
		texts.Add(value)
	}
	return texts.Finish(d.partType, arrays.Mask{})
}
