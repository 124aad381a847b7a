package server

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/arrowfit/arrowfit/internal/nonfinite"
	"github.com/arrowfit/arrowfit/internal/rowbuilder"
)

const (
	recordsKey = "dataframe_records"
	splitKey   = "dataframe_split"
)

var (
	errNoRows = errors.New(`the body must be a JSON object with exactly one of the keys "` + recordsKey + `" and "` + splitKey +
		`", such as {"` + recordsKey + `": [{"age": 39, "city": "Oslo"}]}`)
	errInvalidSplit = errors.New(splitKey + ` must be an object with a list of names in "columns", and a list of values for each row in "data"`)
)

// requestDecoder reads the JSON bodies of MLflow's scoring protocol.
type requestDecoder struct {
	decoder jsontext.Decoder
	source  bytes.Buffer
	builder *rowbuilder.Builder
	maxRows int
}

// decode adds the rows of body, which it modifies, to builder.
func (d *requestDecoder) decode(body []byte, builder *rowbuilder.Builder, maxRows int) error {
	d.builder = builder
	d.maxRows = maxRows
	defer func() { d.builder = nil }()
	nonfinite.Replace(body)
	d.reset(bytes.TrimPrefix(body, []byte("\ufeff")))
	err := d.readRequest()
	if _, isSyntaxError := errors.AsType[*jsontext.SyntacticError](err); isSyntaxError {
		return fmt.Errorf("the body is not valid JSON in UTF-8: %w", err)
	}
	return err
}

func (d *requestDecoder) reset(text []byte) {
	d.source = *bytes.NewBuffer(text)
	d.decoder.Reset(&d.source, jsontext.AllowDuplicateNames(true)) // The builder detects those that matter, at less cost.
}

// readDelimiter returns mismatchErr if the next token is valid but not of the expected kind.
func (d *requestDecoder) readDelimiter(expected jsontext.Kind, mismatchErr error) error {
	token, err := d.decoder.ReadToken()
	if err == io.EOF || err == nil && token.Kind() != expected { //nolint:errorlint // a bare EOF means no value at all
		return mismatchErr
	}
	return err
}

// readObject calls readMember with the name of each member of an object.
func (d *requestDecoder) readObject(mismatchErr error, readMember func(name string) error) error {
	if err := d.readDelimiter('{', mismatchErr); err != nil {
		return err
	}
	for d.decoder.PeekKind() == '"' {
		name, err := d.decoder.ReadToken()
		if err != nil {
			return err
		}
		if err := readMember(name.String()); err != nil {
			return err
		}
	}
	return d.readDelimiter('}', mismatchErr)
}

// readArray calls readElement for each element of an array.
func (d *requestDecoder) readArray(mismatchErr error, readElement func() error) error {
	if err := d.readDelimiter('[', mismatchErr); err != nil {
		return err
	}
	for d.decoder.PeekKind() != ']' {
		if err := readElement(); err != nil {
			return err
		}
	}
	return d.readDelimiter(']', mismatchErr)
}

func (d *requestDecoder) readRequest() error {
	var split splitFrame
	frameCount := 0
	err := d.readObject(errNoRows, func(name string) error {
		switch name {
		case recordsKey, "instances", "inputs":
			frameCount++
			return d.readArray(errNoRows, d.readRecord)
		case splitKey:
			frameCount++
			return d.readSplit(&split)
		case "params":
			return d.readParameters()
		}
		return d.decoder.SkipValue()
	})
	if err != nil {
		return err
	}
	if _, err := d.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		return errors.New("the body has more text after its JSON object")
	}
	if frameCount != 1 {
		return errNoRows
	}
	if split.data != nil {
		return d.readSplitRows(split)
	}
	return nil
}

func newRowLimitError(maxRows int) error {
	return newStatusError(http.StatusRequestEntityTooLarge, "the request has over %d rows, the limit for this model: send fewer at a time, or raise %s",
		maxRows, maxBodyField)
}

func (d *requestDecoder) readRecord() error {
	if d.builder.RowCount() == d.maxRows {
		return newRowLimitError(d.maxRows)
	}
	return d.builder.AddJSONRow(&d.decoder)
}

// readParameters refuses any, since ignoring one could give another answer than the client expects.
func (d *requestDecoder) readParameters() error {
	if d.decoder.PeekKind() == 'n' {
		return d.decoder.SkipValue()
	}
	err := errors.New(`"params" is not supported: the flags of arrowfit serve choose the output`)
	return d.readObject(err, func(string) error { return err })
}

// splitFrame holds the data as text, since the columns may follow it.
type splitFrame struct {
	columns []string
	data    []byte
}

func (d *requestDecoder) readSplit(frame *splitFrame) error {
	err := d.readObject(errInvalidSplit, func(name string) error {
		switch {
		case name == "columns" && frame.columns == nil:
			frame.columns = []string{}
			return d.readArray(errInvalidSplit, func() error { return d.readColumnName(frame) })
		case name == "data" && frame.data == nil:
			data, err := d.decoder.ReadValue()
			frame.data = bytes.Clone(data)
			return err
		case name == "columns" || name == "data":
			return fmt.Errorf("%s has the key %q twice", splitKey, name)
		}
		return d.decoder.SkipValue()
	})
	if err == nil && (frame.columns == nil || frame.data == nil) {
		return errInvalidSplit
	}
	return err
}

// readColumnName also takes a number, which is how pandas writes the default names.
func (d *requestDecoder) readColumnName(frame *splitFrame) error {
	token, err := d.decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '"' && token.Kind() != '0' {
		return errInvalidSplit
	}
	frame.columns = append(frame.columns, token.String())
	return nil
}

func (d *requestDecoder) readSplitRows(frame splitFrame) error {
	d.reset(frame.data)
	return d.readArray(errInvalidSplit, func() error {
		if d.builder.RowCount() == d.maxRows {
			return newRowLimitError(d.maxRows)
		}
		d.builder.AddRow()
		valueCount := 0
		err := d.readArray(errInvalidSplit, func() error {
			valueCount++
			if valueCount > len(frame.columns) {
				return d.decoder.SkipValue()
			}
			return d.builder.SetJSONValue(frame.columns[valueCount-1], &d.decoder)
		})
		if err == nil && valueCount != len(frame.columns) {
			return fmt.Errorf("row %d has %d values, but there are %d columns", d.builder.RowCount(), valueCount, len(frame.columns))
		}
		return err
	})
}
