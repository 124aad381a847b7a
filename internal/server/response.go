package server

import (
	"encoding/json/jsontext"
)

// appendFunc appends the JSON value of one row of a column.
type appendFunc = func(to []byte, row int) []byte

// response is the text of {"predictions": [...]}.
type response struct {
	text     []byte
	rowCount int
}

func (r *response) start() {
	r.text = append(r.text[:0], `{"predictions":[`...)
	r.rowCount = 0
}

// addRows appends an object for each row. keys are from encodeKey, one for each column.
func (r *response) addRows(rowCount int, keys [][]byte, columns []appendFunc) {
	for row := range rowCount {
		if r.rowCount > 0 {
			r.text = append(r.text, ',')
		}
		r.rowCount++
		separator := byte('{')
		for i, appendValue := range columns {
			r.text = append(r.text, separator)
			r.text = append(r.text, keys[i]...)
			r.text = appendValue(r.text, row)
			separator = ','
		}
		r.text = append(r.text, '}')
	}
}

func (r *response) finish() { r.text = append(r.text, "]}\n"...) }

// encodeKey returns name as a JSON string and a colon.
func encodeKey(name string) []byte {
	key, _ := jsontext.AppendQuote(nil, name) // Invalid UTF-8 becomes U+FFFD.
	return append(key, ':')
}
