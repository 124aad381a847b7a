package csv

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"unsafe"
)

// A parsed number is 64 bits: those of a float64 if its traits are inexact, or else of an int64.

func toFloat(value uint64, traits trait) float64 {
	if traits&inexact != 0 {
		return math.Float64frombits(value)
	}
	return float64(int64(value))
}

const (
	maxDigits     = 19 // that always fit a uint64
	maxExactPower = 22 // of ten, in a float64
	maxFivePower  = 27 // in an int64
)

var powersOfFive = func() (powers [maxFivePower + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

var powersOfTen = func() (powers [maxExactPower + 1]float64) {
	for i := range powers {
		powers[i] = math.Pow10(i)
	}
	return powers
}()

// parsePlain reads a sign, digits, a decimal point or comma and an exponent,
// rounding correctly. Anything else gives no traits.
func parsePlain(s []byte) (uint64, trait) {
	if len(s) == 0 {
		return 0, 0
	}
	var traits trait
	var negative uint64
	if s[0] == '-' {
		negative = 1
	}
	start := int(negative)
	if s[0] == '+' {
		start, traits = 1, decorated
	}
	var mantissa uint64
	i := start
	for ; i < len(s) && isDigit(s[i]); i++ {
		mantissa = mantissa*10 + uint64(s[i]-'0')
	}
	leading := i - start
	if leading > 1 && s[start] == '0' {
		traits |= padded
	}
	if i == len(s) {
		switch {
		case leading == 0:
			return 0, 0
		case leading >= maxDigits:
			return parseLongWhole(s, traits)
		case mantissa == 0 && negative == 1:
			traits |= decorated
		}
		return (mantissa ^ -negative) + negative, traits | whole
	}
	decimals, mark := 0, s[i]
	if mark == '.' || mark == ',' {
		i++
		first := i
		for ; i+8 <= len(s); i += 8 {
			value, ok := eightDigits(binary.LittleEndian.Uint64(s[i:]))
			if !ok {
				break
			}
			mantissa = mantissa*1e8 + value
		}
		for ; i < len(s) && isDigit(s[i]); i++ {
			mantissa = mantissa*10 + uint64(s[i]-'0')
		}
		if decimals = i - first; mark == ',' && (decimals == 0 || leading == 0) {
			return 0, 0
		}
		traits |= markTraits(mark, decimals == 3 && i == len(s) && leading >= 1 && leading <= 3 && s[start] != '0')
	} else {
		traits |= fraction
	}
	exponent := -decimals
	if leading+decimals == 0 {
		return 0, 0
	} else if i < len(s) {
		written, ok := parseExponent(s[i:])
		if !ok {
			return 0, 0
		}
		exponent += written
	}
	var value float64
	switch {
	case leading+decimals > maxDigits && significantDigits(s[start:i]) > maxDigits:
		value = parseSlowly(s[start:])
	case mantissa < 1<<53 && exponent <= 0 && exponent >= -maxExactPower:
		value = float64(int64(mantissa)) / powersOfTen[-exponent] // Clinger: exact operands round once
	case mantissa < 1<<53 && exponent > 0 && exponent <= maxExactPower:
		value = float64(int64(mantissa)) * powersOfTen[exponent]
	case mantissa > 0 && exponent <= 0 && exponent >= -maxFivePower:
		value = divideByTens(mantissa, -exponent)
	default:
		value = parseSlowly(s[start:])
	}
	return math.Float64bits(value) | negative<<63, traits
}

func markTraits(mark byte, mayGroup bool) trait {
	switch {
	case mark == '.' && !mayGroup:
		return fraction | pointDecimal
	case mark == '.':
		return pointOrGroup
	case mayGroup:
		return commaOrGroup
	}
	return fraction | commaDecimal
}

// eightDigits reads eight ASCII digits, the first in the low byte, by joining
// neighbours into pairs, fours and then the whole.
func eightDigits(text uint64) (uint64, bool) {
	v := text ^ '0'*eachByte
	if (v|(v+(0x80-10)*eachByte))&highBits != 0 {
		return 0, false
	}
	v = (v*10 + v>>8) & 0x00ff00ff00ff00ff
	v = (v*100 + v>>16) & 0x0000ffff0000ffff
	return (v*10000 + v>>32) & 0xffffffff, true
}

// divideByTens returns mantissa / 10^n, correctly rounded. It serves the 17 digits
// that float64 values are usually written with. Integer division by 5^n gives 62
// bits or more, the last of which records any remainder, so only one rounding happens.
func divideByTens(mantissa uint64, n int) float64 {
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(powersOfFive[n])
	mantissa <<= up
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, powersOfFive[n]<<down)
	if remainder != 0 {
		quotient |= 1
	}
	const bias = 1023
	return float64(int64(quotient)) * math.Float64frombits(uint64(bias-62-up+down-n)<<52)
}

func parseExponent(s []byte) (exponent int, ok bool) {
	if len(s) < 2 || s[0]|0x20 != 'e' {
		return 0, false
	}
	digits := s[1:]
	if s[1] == '-' || s[1] == '+' {
		digits = s[2:]
	}
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		exponent = min(exponent*10+int(c-'0'), 2*MaxRowBytes) // beyond what any digits could cancel
	}
	if s[1] == '-' {
		exponent = -exponent
	}
	return exponent, len(digits) > 0
}

// significantDigits may count the decimal mark too.
func significantDigits(s []byte) int {
	for len(s) > 0 && s[0] <= '0' {
		s = s[1:]
	}
	return len(s)
}

func parseLongWhole(s []byte, traits trait) (uint64, trait) {
	if value, err := strconv.ParseInt(asString(s), 10, 64); err == nil {
		return uint64(value), traits | whole
	}
	return math.Float64bits(parseSlowly(s)), traits | vast
}

// parseSlowly takes a well-formed number. One that is out of range gives an infinity.
func parseSlowly(s []byte) float64 {
	if comma := bytes.IndexByte(s, ','); comma >= 0 {
		s = bytes.Clone(s)
		s[comma] = '.'
	}
	value, _ := strconv.ParseFloat(asString(s), 64)
	return value
}

func asString(s []byte) string { return unsafe.String(unsafe.SliceData(s), len(s)) }
