package rowbuilder

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"strconv"

	"github.com/arrowfit/arrowfit/arrowio"
)

// AddJSONRow adds a row from the next value of decoder, which must be an object.
func (b *Builder) AddJSONRow(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		if _, err := decoder.ReadToken(); err != nil {
			return err
		}
		return fmt.Errorf("row %d is not an object of column names and values", b.rowCount+1)
	}
	b.AddRow()
	b.path = b.path[:0]
	return b.readMembers(decoder)
}

// SetJSONValue sets the named column of the current row from the next value of decoder.
func (b *Builder) SetJSONValue(name string, decoder *jsontext.Decoder) error {
	b.path = append(b.path[:0], name...)
	return b.readValue(decoder)
}

// readMembers reads an object, whose members' names follow b.path.
func (b *Builder) readMembers(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	prefixLength := len(b.path)
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		b.path = appendUnquoted(b.path[:prefixLength], name)
		if err := b.readValue(decoder); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// appendUnquoted appends the content of a string that a decoder has validated.
func appendUnquoted(to, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(to, quoted[1:len(quoted)-1]...)
	}
	to, _ = jsontext.AppendUnquote(to, quoted)
	return to
}

// readValue sets the column that b.path names, or those inside it.
func (b *Builder) readValue(decoder *jsontext.Decoder) error {
	k := b.findKey()
	if k.isPrefix && decoder.PeekKind() == '{' {
		b.path = append(b.path, '.')
		return b.readMembers(decoder)
	}
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if k.isPrefix && value[0] == 'n' {
		b.markNestedPresent()
	}
	if !k.isColumn {
		return nil
	}
	c := cell{kind: nullCell}
	if k.index < len(b.arrays) { // and so is not only echoed
		if c, err = b.convertJSONValue(k.index, value); err != nil {
			return err
		}
	}
	isStored, err := b.setCell(k, c)
	if isStored && b.table.columns[k.index].isEchoed {
		b.echoes = append(b.echoes, make([][]byte, len(b.cells)-len(b.echoes))...)
		b.echoes[(b.rowCount-1)*len(b.table.columns)+k.index] = bytes.Clone(value)
	}
	return err
}

func isNull(value []byte) bool { return value[0] == 'n' || string(value) == `""` }

func (b *Builder) convertJSONValue(index int, value jsontext.Value) (cell, error) {
	switch {
	case isNull(value):
		return cell{kind: nullCell}, nil
	case value[0] == 't' || value[0] == 'f':
		return newBooleanCell(value[0] == 't'), nil
	case value[0] == '"':
		start := len(b.text)
		b.text = appendUnquoted(b.text, value)
		return newRangeCell(stringCell, start, len(b.text)), nil
	case value[0] == '{':
		return cell{}, b.newCellError(index, b.rowCount-1, "expected a single value, found an object")
	case value[0] != '[':
		return b.newTextCell(literalCell, []byte(value)), nil
	case b.table.columns[index].kind == arrowio.Text:
		return b.newTextCell(stringCell, []byte(value)), nil // as in JSON Lines
	}
	return b.convertJSONList(index, value)
}

func (b *Builder) convertJSONList(index int, list jsontext.Value) (cell, error) {
	start := len(b.numbers)
	for element := range bytes.SplitSeq(list[1:len(list)-1], []byte(",")) {
		element = bytes.TrimSpace(element)
		if len(element) == 0 { // the list is empty
			break
		}
		number := math.NaN()
		switch {
		case element[0] == '-' || '0' <= element[0] && element[0] <= '9':
			number, _ = strconv.ParseFloat(string(element), 64) // an overflow gives an infinity, which is missing
		case element[0] == 't':
			number = 1
		case element[0] == 'f':
			number = 0
		case !isNull(element):
			return cell{}, b.newCellError(index, b.rowCount-1, "element %d of the list is not a number", len(b.numbers)-start+1)
		}
		b.numbers = append(b.numbers, number)
	}
	return newRangeCell(listCell, start, len(b.numbers)), nil
}

// AppendEcho appends the JSON value that a row had for one of the table's echoed columns.
func (b *Builder) AppendEcho(to []byte, name string, row int) []byte {
	index := row*len(b.table.columns) + b.table.keys[name].index
	if index >= len(b.echoes) || b.echoes[index] == nil || isNull(b.echoes[index]) {
		return append(to, "null"...)
	}
	return append(to, b.echoes[index]...)
}
