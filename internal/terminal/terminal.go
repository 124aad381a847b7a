// Package terminal escapes the characters by which untrusted text could control a
// terminal, or reorder what it displays.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape writes control and bidirectional characters as Go escapes, such as \x1b,
// and replaces invalid UTF-8.
func Escape(text string) string { return escape(text, "", formatGoEscape) }

// EscapeLines is Escape, except that it keeps line feeds and tabs.
func EscapeLines(text string) string { return escape(text, "\n\t", formatGoEscape) }

// EscapeJSON escapes the unsafe characters that JSON allows in strings. The value is unchanged.
func EscapeJSON(encoded string) string {
	return escape(encoded, "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func formatGoEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escape(text, allowed string, format func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text {
		if isUnsafe(r) && !strings.ContainsRune(allowed, r) {
			escaped.WriteString(format(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Protect returns file itself or, if it is a terminal, a writer that applies EscapeLines.
func Protect(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return &escapingWriter{destination: file}
}

type escapingWriter struct {
	destination io.Writer
	pending     string // the start of a character that the next write completes
}

func (w *escapingWriter) Write(data []byte) (int, error) {
	text := w.pending + string(data)
	end := 0
	for end < len(text) && utf8.FullRuneInString(text[end:]) {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	w.pending = text[end:]
	if _, err := io.WriteString(w.destination, EscapeLines(text[:end])); err != nil {
		return 0, err
	}
	return len(data), nil
}
