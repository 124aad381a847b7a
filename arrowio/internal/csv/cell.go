package csv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/arrowfit/arrowfit/internal/cells"
)

// The functions here take text that ends in a line end and has slack after it.

// quoting is how a cell is written.
type quoting uint8

const (
	bare        quoting = iota
	quoted              // in quotes, with none inside
	doubled             // in quotes, with "" inside
	backslashed         // in quotes, with \" inside, as Spark writes
	unclosed            // the text ends inside the quotes
	broken              // quotes over several lines, with more text straight after them
)

// span is a cell's place in its chunk.
type span struct{ start, end int32 }

func (s span) of(text []byte) []byte { return text[s.start:s.end] }

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isGap(c, separator byte) bool { return c == ' ' || c == '\t' && separator != '\t' }

// cellEnd returns the place of the first separator or line end from i on.
func cellEnd(text []byte, i int, separator byte) int {
	for separators := uint64(separator) * eachByte; ; i += 8 {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		s, n, r := word^separators, word^'\n'*eachByte, word^'\r'*eachByte
		// Subtracting one sets the high bit of a zero byte; only later bytes can be marked wrongly.
		if found := ((s - eachByte) | (n - eachByte) | (r - eachByte)) &^ word & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
}

// scanCell returns the content of the cell at i, and the place of the separator or line end after it.
func scanCell(text []byte, i int, separator byte) (content span, next int, q quoting) {
	for isGap(text[i], separator) {
		i++
	}
	if text[i] != '"' {
		next = cellEnd(text, i, separator)
		return span{int32(i), int32(next)}, next, bare
	}
	last := i + 1
	for q = quoted; ; last += 2 {
		found := bytes.IndexByte(text[last:], '"')
		if found < 0 {
			return span{}, len(text), unclosed
		}
		if last += found; text[last+1] != '"' {
			break
		}
		q = doubled
	}
	if next, ok := endsCell(text, last+1, separator); ok {
		return span{int32(i + 1), int32(last)}, next, q
	}
	if text[last-1] == '\\' {
		if last := backslashedEnd(text, i+1); text[last] == '"' {
			if next, ok := endsCell(text, last+1, separator); ok {
				return span{int32(i + 1), int32(last)}, next, backslashed
			}
		}
	}
	next = cellEnd(text, last, separator)
	if bytes.ContainsAny(text[i:last], "\r\n") {
		return span{}, next, broken
	}
	return span{int32(i), int32(next)}, next, bare // such as: "Big" Joe
}

// endsCell reports whether only a gap lies between i and the cell's end.
func endsCell(text []byte, i int, separator byte) (next int, ok bool) {
	for isGap(text[i], separator) {
		i++
	}
	return i, text[i] == separator || isLineEnd(text[i])
}

// backslashedEnd finds the first line end, or quote with no backslash of its own.
func backslashedEnd(text []byte, i int) int {
	for ; text[i] != '"' && !isLineEnd(text[i]); i++ {
		if text[i] == '\\' && !isLineEnd(text[i+1]) {
			i++
		}
	}
	return i
}

// unescape removes the escapes from a quoted cell's content, in place.
func unescape(content []byte, q quoting) []byte {
	escape := byte('"')
	if q == backslashed {
		escape = '\\'
	} else if q != doubled {
		return content
	}
	kept := content[:0]
	for i := 0; i < len(content); i++ {
		if content[i] == escape && i+1 < len(content) && (content[i+1] == '"' || content[i+1] == escape) {
			i++
		}
		kept = append(kept, content[i])
	}
	return kept
}

// isVisible is a quick test that c is not part of any padding.
func isVisible(c byte) bool { return c-'!' <= '~'-'!' }

func trim(text []byte, s span) span {
	if s.start == s.end || isVisible(text[s.start]) && isVisible(text[s.end-1]) {
		return s
	}
	s.start = s.end - int32(len(bytes.TrimLeftFunc(s.of(text), cells.IsPadding)))
	s.end = s.start + int32(len(bytes.TrimRightFunc(s.of(text), cells.IsPadding)))
	return s
}

// wholeLines returns text up to its last line end.
func wholeLines(text []byte) []byte {
	end := len(text)
	for end > 0 && !isLineEnd(text[end-1]) {
		end--
	}
	return text[:end]
}

// rowsEnd returns the length of the whole rows that start text, which may end anywhere.
func rowsEnd(text []byte, separator byte) int {
	text = wholeLines(text)
	for i, rowStart := 0, 0; ; {
		found := bytes.IndexByte(text[i:], '"')
		if found < 0 {
			return len(text)
		}
		if lines := wholeLines(text[i : i+found]); len(lines) > 0 {
			rowStart = i + len(lines)
		}
		i += found
		before := i - 1
		for before >= 0 && isGap(text[before], separator) {
			before--
		}
		var q quoting
		if before >= 0 && text[before] != separator && !isLineEnd(text[before]) {
			i++ // a quote inside a bare cell, such as: 5" pipe
		} else if _, i, q = scanCell(text, i, separator); q == unclosed {
			return rowStart
		}
	}
}

// afterLineEnd steps over the line end at i.
func afterLineEnd(text []byte, i int) int {
	if text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

func quoteError(name string, line int64) error {
	return fmt.Errorf(`%s, line %d: a quote opens a cell and is not closed at the cell's end; close it, or write a quote inside a quoted cell as ""`, name, line)
}
