package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
)

// writeBytes is how much a Writer gathers before it writes.
const writeBytes = 256 << 10

// WriteOptions control writing. The zero value writes commas and guards against formulas.
type WriteOptions struct {
	Separator byte
	// Raw writes text exactly, even if a spreadsheet would run it as a formula.
	Raw bool
}

// Writer writes a header and then records. A null is an empty cell.
type Writer struct {
	to      io.Writer
	schema  *arrow.Schema
	options WriteOptions
	special [256]bool // bytes that need quotes
	buffer  []byte
	scratch []byte
	escaped int64
	err     error
}

// NewWriter returns a Writer whose output is complete only after Flush.
func NewWriter(to io.Writer, schema *arrow.Schema, options WriteOptions) *Writer {
	options.Separator = cmp.Or(options.Separator, ',')
	w := &Writer{to: to, schema: schema, options: options}
	// Every usual separator is quoted, since a reader may guess any of them.
	for _, c := range append([]byte("\"\r\n"+separators), options.Separator) {
		w.special[c] = true
	}
	for i, field := range schema.Fields() {
		if i > 0 {
			w.buffer = append(w.buffer, options.Separator)
		}
		w.appendText([]byte(field.Name))
	}
	w.buffer = append(w.buffer, '\n')
	return w
}

// Write appends the record's rows.
func (w *Writer) Write(record arrow.Record) error {
	if int(record.NumCols()) != w.schema.NumFields() {
		return fmt.Errorf("a record with %d columns cannot go into a CSV file with %d", record.NumCols(), w.schema.NumFields())
	}
	formats := make([]format, record.NumCols())
	for i, column := range record.Columns() {
		formats[i] = formatOf(column)
	}
	for row := 0; row < int(record.NumRows()) && w.err == nil; row++ {
		start := len(w.buffer)
		for i, f := range formats {
			if i > 0 {
				w.buffer = append(w.buffer, w.options.Separator)
			}
			switch {
			case f.isNull(row):
			case f.style == literal:
				w.buffer = f.append(w.buffer, row)
			default:
				w.scratch = f.append(w.scratch[:0], row)
				w.appendText(w.scratch)
			}
		}
		if len(w.buffer)-start < len(formats) { // readers would skip a row of nulls as blank
			w.buffer = append(w.buffer, `""`...)
		}
		if w.buffer = append(w.buffer, '\n'); len(w.buffer) >= writeBytes {
			_ = w.Flush()
		}
	}
	return w.err
}

// Flush writes out all that has been appended. It may be called after every record.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// Escaped returns how many cells and names got an apostrophe to keep them from running as formulas.
func (w *Writer) Escaped() int64 { return w.escaped }

func (w *Writer) appendText(text []byte) {
	quote := len(text) == 0 || text[0] == ' ' || text[len(text)-1] == ' '
	for _, c := range text {
		quote = quote || w.special[c]
	}
	if quote {
		w.buffer = append(w.buffer, '"')
	}
	if !w.options.Raw && isFormula(text) {
		w.buffer = append(w.buffer, '\'')
		w.escaped++
	}
	if !quote {
		w.buffer = append(w.buffer, text...)
		return
	}
	for _, c := range text {
		if w.buffer = append(w.buffer, c); c == '"' {
			w.buffer = append(w.buffer, c)
		}
	}
	w.buffer = append(w.buffer, '"')
}

// isFormula reports whether a spreadsheet might run the text.
func isFormula(text []byte) bool {
	if len(text) == 0 || isLetter(text[0]) || isDigit(text[0]) {
		return false
	}
	text = bytes.TrimFunc(text, cells.IsPadding)
	first, _ := utf8.DecodeRune(text)
	if !strings.ContainsRune("=+-@＝＋－＠", first) || string(text) == "+" || string(text) == "-" {
		return false
	}
	_, traits := parseNumber(text, 0)
	return traits == 0
}
