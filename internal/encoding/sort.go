package encoding

import (
	"math"
	"math/bits"
	"slices"

	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	maxDigitBits    = 12
	minRadixSortLen = 512
)

// sortKeys sorts keys by a radix sort over only the bits that vary. Those are few
// for the keys of integers and of float32 values.
func sortKeys(keys []uint64) {
	if len(keys) < minRadixSortLen {
		slices.Sort(keys)
		return
	}
	var varying uint64
	for _, key := range keys {
		varying |= key ^ keys[0]
	}
	if varying == 0 {
		return
	}
	lowestBit := bits.TrailingZeros64(varying)
	bitCount := bits.Len64(varying) - lowestBit
	passCount := (bitCount + maxDigitBits - 1) / maxDigitBits
	digitBits := (bitCount + passCount - 1) / passCount
	mask := uint64(1)<<digitBits - 1
	buffer := pool.Get(8 * len(keys))
	defer pool.Put(buffer)
	src := keys
	dst := pool.View[uint64](buffer)
	var positions [1 << maxDigitBits]uint32
	for pass := range passCount {
		shift := uint(lowestBit+pass*digitBits) & 63
		clear(positions[:mask+1])
		for _, key := range src {
			positions[key>>shift&mask%(1<<maxDigitBits)]++
		}
		var total uint32
		for digit, count := range positions[:mask+1] {
			positions[digit] = total
			total += count
		}
		for _, key := range src {
			position := &positions[key>>shift&mask%(1<<maxDigitBits)]
			dst[*position] = key
			*position++
		}
		src, dst = dst, src
	}
	if passCount%2 == 1 {
		copy(keys, src)
	}
}

// sortFloats sorts values, which must be finite. It turns -0 into 0.
func sortFloats(values []float64) {
	const signBit = 1 << 63
	// A key is signBit plus or minus the magnitude's bits, which keeps trailing zero bits zero.
	keys := pool.View[uint64](pool.Bytes(values))
	for i, value := range keys {
		sign := uint64(int64(value) >> 63)
		keys[i] = signBit + (value&^signBit ^ sign - sign)
	}
	sortKeys(keys)
	for i, key := range keys {
		signed := int64(key - signBit)
		sign := signed >> 63
		values[i] = math.Float64frombits(uint64(signed^sign-sign) | uint64(sign)&signBit)
	}
}
