package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// stringBatch holds the entries that the indices of a batch of byte arrays refer to.
// A batch from dictionary-encoded pages shares the chunk's dictionary. Once it has a
// plain value, it has its own entry for every value.
type stringBatch struct {
	dictionary arrow.ArrayData // of the chunk
	entries    arrays.Texts
}

// getEntryType returns the type of a leaf's dictionary. That of a decimal holds bytes.
func getEntryType(arrowType arrow.DataType) arrow.DataType {
	if arrays.IsText(arrowType) {
		return arrowType
	}
	return arrow.BinaryTypes.Binary
}

// addIndices adds values from a dictionary-encoded page.
func (b *stringBatch) addIndices(dictionary parquetgo.Dictionary, indices []int32, arrowType arrow.DataType) {
	if b.dictionary == nil {
		values := dictionary.Page().Data()
		var entries arrays.Texts
		entries.AddAll(values.Data())
		b.dictionary = entries.Finish(getEntryType(arrowType), arrays.Mask{})
	}
	if b.entries.Len() > 0 {
		b.copyEntries(indices)
	}
}

// addPlain adds values from a plain page. previousIndices are those of the batch so far.
func (b *stringBatch) addPlain(data []byte, offsets []uint32, previousIndices []int32) {
	if b.entries.Len() < len(previousIndices) {
		b.copyEntries(previousIndices)
	}
	b.entries.AddAll(data, offsets)
}

func (b *stringBatch) copyEntries(indices []int32) {
	getEntry := arrays.TextOf(b.dictionary)
	for _, index := range indices {
		b.entries.Add(getEntry(int(index)))
	}
}

// finish returns the batch's dictionary, and updates indices to match it.
func (b *stringBatch) finish(indices []int32, slotCount int, arrowType arrow.DataType) arrow.ArrayData {
	if b.dictionary != nil && b.entries.Len() == 0 {
		// Consumers visit every entry, so a batch should not have far more of them than rows.
		if b.dictionary.Len() <= 2*slotCount+1024 {
			return arrays.Retained(b.dictionary)
		}
		b.copyEntries(indices)
	}
	for i := range indices {
		indices[i] = int32(i)
	}
	return b.entries.Finish(getEntryType(arrowType), arrays.Mask{})
}

// gatherValues sets the i-th value of out to dictionary entry indices[i]. parquet-go has checked the indices.
func gatherValues(out, dictionary []byte, indices []int32, width int) {
	switch width {
	case 4:
		gatherNumbers(pool.View[uint32](out), pool.View[uint32](dictionary), indices)
	case 8:
		gatherNumbers(pool.View[uint64](out), pool.View[uint64](dictionary), indices)
	default:
		for i, index := range indices {
			copy(out[i*width:], dictionary[int(index)*width:][:width])
		}
	}
}

func gatherNumbers[T uint32 | uint64](out, dictionary []T, indices []int32) {
	out = out[:len(indices)]
	for i, index := range indices {
		out[i] = dictionary[index]
	}
}

// needsConversion reports whether a page's values differ from an Arrow buffer of them.
func (l *leaf) needsConversion() bool {
	isPlainWidth := l.Type.V != format.Boolean && l.Type.V != format.ByteArray && l.physicalWidth == l.arrowWidth
	return !isPlainWidth || arrow.IsDecimal(l.arrowType.ID()) || l.arrowType.ID() == arrow.NULL
}

// convertValues takes over pooled physical values and returns them with the width of
// the Arrow type. For a byte array, values are indices into entries.
func (l *leaf) convertValues(values []byte, entries arrow.ArrayData) []byte {
	isDecimal := arrow.IsDecimal(l.arrowType.ID())
	if !isDecimal && l.physicalWidth == l.arrowWidth {
		return values
	}
	defer pool.Put(values)
	count := len(values) / l.physicalWidth
	out := pool.Get(count * l.arrowWidth)
	getValue := func(i int) []byte { return values[i*l.physicalWidth:][:l.physicalWidth] }
	if entries != nil {
		getEntry := arrays.TextOf(entries)
		getValue = func(i int) []byte { return getEntry(int(pool.View[int32](values)[i])) }
	}
	switch {
	case isDecimal:
		isBigEndian := l.Type.V == format.ByteArray || l.Type.V == format.FixedLenByteArray
		for i := range count {
			convertDecimal(out[i*l.arrowWidth:][:l.arrowWidth], getValue(i), isBigEndian)
		}
	case l.Type.V == format.Int96:
		unit := l.arrowType.(*arrow.TimestampType).Unit
		for i := range count {
			pool.View[int64](out)[i] = convertInt96(getValue(i), unit)
		}
	case l.arrowWidth == 1:
		narrowIntegers(out, pool.View[uint32](values))
	default:
		narrowIntegers(pool.View[uint16](out), pool.View[uint32](values))
	}
	return out
}

func narrowIntegers[T uint8 | uint16](out []T, values []uint32) {
	for i, value := range values {
		out[i] = T(value)
	}
}

func convertDecimal(out, value []byte, isBigEndian bool) {
	size := copy(out, value[max(len(value)-len(out), 0):]) // Any further bytes repeat the sign.
	if isBigEndian {
		slices.Reverse(out[:size])
	}
	arrays.SignExtend(out, size)
}

// convertInt96 converts nanoseconds of the day followed by a Julian day.
func convertInt96(value []byte, unit arrow.TimeUnit) int64 {
	const unixEpochJulianDay = 2440588
	const nanosecondsPerDay = int64(86400e9)
	nanoseconds := int64(binary.LittleEndian.Uint64(value))
	days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - unixEpochJulianDay
	if unit == arrow.Nanosecond && max(days, -days) >= math.MaxInt64/nanosecondsPerDay {
		panic(errors.New("an INT96 timestamp lies outside the years 1678 to 2261: rewrite it as a TIMESTAMP in microseconds"))
	}
	tick := int64(unit.Multiplier())
	return days*(nanosecondsPerDay/tick) + nanoseconds/tick
}

// insertNulls moves the values at the front of out to their slots, and zeroes the null slots.
func insertNulls(out []byte, width int, mask arrays.Mask) {
	switch width {
	case 1:
		insertNullNumbers(out, mask)
	case 2:
		insertNullNumbers(pool.View[uint16](out), mask)
	case 4:
		insertNullNumbers(pool.View[uint32](out), mask)
	case 8:
		insertNullNumbers(pool.View[uint64](out), mask)
	default:
		end := len(out) - mask.Nulls*width
		for index := len(out)/width - 1; index >= 0; index-- {
			if slot := out[index*width:][:width]; mask.Has(index) {
				end -= copy(slot, out[end-width:end])
			} else {
				clear(slot)
			}
		}
	}
}

// insertNullNumbers does not branch on the mask, since nulls are unpredictable.
func insertNullNumbers[T uint8 | uint16 | uint32 | uint64](out []T, mask arrays.Mask) {
	validity := mask.Bits.Bytes()
	remaining := len(out) - mask.Nulls
	index := len(out) - 1
	for ; remaining > 0 && remaining <= index; index-- {
		bit := validity[index>>3] >> (index & 7) & 1
		out[index] = out[remaining-1] & -T(bit)
		remaining -= int(bit)
	}
	clear(out[remaining : index+1])
}
