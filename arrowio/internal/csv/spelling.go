package csv

import (
	"bytes"
	"math"
	"unicode/utf8"
)

// maxSpelled is the longest decorated number, in bytes.
const maxSpelled = 64

// parseNumber reads a number in any spelling. groups says which of pointOrGroup
// and commaOrGroup mark thousands. Anything else gives no traits.
func parseNumber(cell []byte, groups trait) (uint64, trait) {
	if value, traits := parsePlain(cell); traits != 0 && traits&groups == 0 {
		return value, traits
	}
	if len(cell) == 0 || len(cell) > maxSpelled || isLetter(cell[0]) && cell[0]|0x20 != 'i' {
		return 0, 0
	}
	var lowered [maxKeyword]byte
	switch string(lower(&lowered, cell)) {
	case "inf", "+inf", "infinity", "+infinity", "∞", "1.#inf":
		return math.Float64bits(math.Inf(1)), vast
	case "-inf", "-infinity", "-∞", "-1.#inf":
		return math.Float64bits(math.Inf(-1)), vast
	}
	var folded, plain [maxSpelled + 8]byte
	text, traits := fold(folded[:0], cell)
	text, negative, percent := undress(text)
	digits := plain[:0]
	if negative {
		digits = append(digits, '-')
	}
	digits, marks := ungroup(digits, text, groups)
	if marks == 0 {
		return 0, 0
	}
	if percent {
		digits, marks = append(digits, "e-2"...), marks|fraction
	}
	value, found := parsePlain(digits)
	if found == 0 {
		return 0, 0
	}
	return value, traits | marks | found&(whole|fraction|vast|padded)
}

// fold appends cell in ASCII, with its currency sign as $. It returns nothing if
// the cell has a character that no number has.
func fold(to, cell []byte) ([]byte, trait) {
	var currency trait
	for _, r := range asString(cell) {
		if sign := currencyOf(r); sign != 0 {
			if currency != 0 {
				return nil, 0
			}
			r, currency = '$', sign
		}
		switch {
		case r >= '！' && r <= '～':
			r -= '！' - '!'
		case r == '−' || r == '–':
			r = '-'
		case r == '’':
			r = '\''
		case r == '\u00a0' || r == '\u202f' || r == '\u2009':
			r = ' '
		case r >= utf8.RuneSelf:
			return nil, 0
		}
		to = append(to, byte(r))
	}
	return to, currency
}

func currencyOf(r rune) trait {
	switch r {
	case '$':
		return dollar
	case '€':
		return euro
	case '£':
		return pound
	case '¥', '￥':
		return yen
	case '₹':
		return rupee
	}
	return 0
}

// undress removes, in any order, one sign (before, after or as brackets) and one $ or %.
func undress(text []byte) (_ []byte, negative, percent bool) {
	for signed, marked := false, false; len(text) > 1; text = bytes.Trim(text, " ") {
		first, last := text[0], text[len(text)-1]
		switch {
		case !signed && first == '(' && last == ')':
			text, signed, negative = text[1:len(text)-1], true, true
		case !signed && (first == '-' || first == '+'):
			text, signed, negative = text[1:], true, first == '-'
		case !signed && last == '-':
			text, signed, negative = text[:len(text)-1], true, true
		case !marked && first == '$':
			text, marked = text[1:], true
		case !marked && (last == '$' || last == '%'):
			text, marked, percent = text[:len(text)-1], true, last == '%'
		default:
			return text, negative, percent
		}
	}
	return text, negative, percent
}

// ungroup appends an unsigned number without its thousands separators, and returns
// what its marks show, or 0 if they are misplaced.
func ungroup(to, text []byte, groups trait) ([]byte, trait) {
	if len(text) == 0 || text[0] == '-' || text[0] == '+' {
		return nil, 0
	}
	if _, traits := parsePlain(text); traits != 0 && traits&groups == 0 {
		return append(to, text...), decorated | traits&(markOrGroup|pointDecimal|commaDecimal)
	}
	size := digitRun(text)
	if size == 0 || size > 3 || size == len(text) || text[0] == '0' {
		return nil, 0
	}
	separator := text[size]
	var marks trait
	switch separator {
	case ',':
		marks = pointDecimal
	case '.':
		marks = commaDecimal
	case ' ', '\'':
	default:
		return nil, 0
	}
	to, text = append(to, text[:size]...), text[size:]
	for len(text) > 0 && text[0] == separator {
		// Indian numbers have pairs before the last group: 12,34,567.
		if size = digitRun(text[1:]); size != 3 && (size != 2 || separator != ',') {
			return nil, 0
		}
		to, text = append(to, text[1:1+size]...), text[1+size:]
	}
	if size != 3 {
		return nil, 0
	}
	if len(text) > 0 {
		if text[0] != '.' && text[0] != ',' || digitRun(text[1:]) != len(text)-1 {
			return nil, 0
		}
		marks |= markTraits(text[0], false)
	}
	return append(to, text...), marks | decorated
}

func digitRun(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// maxUnit is the longest unit, in bytes.
const maxUnit = 6

// measureTraits recognises a number followed by a unit, such as 5 kg or 2.5cm.
func measureTraits(cell []byte) trait {
	end := len(cell)
	for end > 0 && (isLetter(cell[end-1]) || cell[end-1] == '/' || cell[end-1] >= utf8.RuneSelf) {
		end--
	}
	if end == 0 || end == len(cell) || len(cell)-end > maxUnit {
		return 0
	}
	amount := bytes.TrimSuffix(cell[:end], []byte(" "))
	switch _, traits := parseNumber(amount, 0); {
	case traits&inexact != 0:
		return measure | measuredFraction
	case traits != 0 && len(amount) < end:
		return measure
	}
	return 0
}
