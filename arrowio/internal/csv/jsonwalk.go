package csv

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit/internal/nonfinite"
)

// maxKeyPathSize bounds the nesting of objects, and the memory of their column names.
const maxKeyPathSize = 2048

// jsonWalker visits the members of the object on each line of a chunk. It flattens
// nested objects to paths such as "address.city".
type jsonWalker struct {
	decoder jsontext.Decoder
	source  bytes.Buffer
	path    []byte
	line    int64
	// visit receives each value as a span of the chunk. For an object, the span is its "{".
	visit func(path []byte, value span) error
}

var errNotOneObject = errors.New(`it is not one JSON object; write one object on each line, as jq -c '.[]' and pandas' to_json(orient="records", lines=True) do`)

// walkLines calls endRow after each line that is not blank.
func (w *jsonWalker) walkLines(name string, c chunk, endRow func()) error {
	nonfinite.Replace(c.text)
	w.line = c.line
	for start := 0; start < len(c.text); w.line++ {
		end := cellEnd(c.text, start, '\n')
		if line := trim(c.text, span{int32(start), int32(end)}); line.start < line.end {
			if err := w.walkLine(c.text, line); err != nil {
				return fmt.Errorf("%s, line %d: %w", name, w.line, err)
			}
			endRow()
		}
		start = afterLineEnd(c.text, end)
	}
	return nil
}

func (w *jsonWalker) walkLine(text []byte, line span) error {
	w.source = *bytes.NewBuffer(line.of(text))
	w.decoder.Reset(&w.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	w.path = w.path[:0]
	if text[line.start] != '{' {
		return errNotOneObject
	}
	err := w.walkObject(line.start, false)
	if _, isSyntaxError := errors.AsType[*jsontext.SyntacticError](err); isSyntaxError {
		return fmt.Errorf("%w (%w)", errNotOneObject, err)
	}
	if err == nil && line.start+int32(w.decoder.InputOffset()) < line.end {
		return errNotOneObject
	}
	return err
}

func (w *jsonWalker) walkObject(lineStart int32, isNested bool) error {
	if _, err := w.decoder.ReadToken(); err != nil {
		return err
	}
	if isNested {
		end := lineStart + int32(w.decoder.InputOffset())
		if err := w.visit(w.path, span{end - 1, end}); err != nil {
			return err
		}
		w.path = append(w.path, '.')
	}
	prefixLength := len(w.path)
	for w.decoder.PeekKind() == '"' {
		key, err := w.decoder.ReadValue()
		if err != nil {
			return err
		}
		w.path = appendUnquoted(w.path[:prefixLength], key)
		if len(w.path) > maxKeyPathSize {
			return fmt.Errorf("key %s is longer than the limit of %d bytes, counting the keys around it", show(string(w.path)), maxKeyPathSize)
		}
		if w.decoder.PeekKind() == '{' {
			err = w.walkObject(lineStart, true)
		} else if value, readErr := w.decoder.ReadValue(); readErr != nil {
			err = readErr
		} else {
			end := lineStart + int32(w.decoder.InputOffset())
			err = w.visit(w.path, span{end - int32(len(value)), end})
		}
		if err != nil {
			return err
		}
	}
	_, err := w.decoder.ReadToken()
	return err
}

// appendUnquoted appends the content of a JSON string. It keeps invalid UTF-8, so
// that the column's own check reports it.
func appendUnquoted(out, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 || !utf8.Valid(quoted) {
		return append(out, quoted[1:len(quoted)-1]...)
	}
	out, _ = jsontext.AppendUnquote(out, quoted) // A lone surrogate becomes U+FFFD.
	return out
}
