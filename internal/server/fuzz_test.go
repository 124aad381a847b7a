package server

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/nonfinite"
	"github.com/arrowfit/arrowfit/internal/rowbuilder"
	"github.com/arrowfit/arrowfit/model"
)

// FuzzDecodeRequest checks that only valid JSON is accepted, that the encoder can read
// the result, and that a recycled builder gives what a new one does.
func FuzzDecodeRequest(f *testing.F) {
	recipe := model.Recipe{Columns: []model.Column{
		{Name: "n", Kind: cells.Number}, {Name: "b", Kind: cells.Boolean}, {Name: "t", Kind: cells.Time}, {Name: "v", Kind: cells.Number, Length: 2},
		{Name: "o.s", Kind: cells.Text}, {Name: "c", Kind: cells.Text, StoredAs: cells.Number, Declared: model.DeclaredCategorical},
	}}
	f.Add([]byte(`{"dataframe_records":[{"n":1.5,"b":true,"t":"2024-01-31","v":[1,null],"o":{"s":"a\n"},"c":12.0,"id":[7]},{"N":NaN}]}`))
	f.Add([]byte(`{"instances":[{"n":"1,5","b":"yes","t":"1/31/24 1:45 PM","v":null,"o":null,"c":"x","id":{}}],"params":{}}`))
	f.Add([]byte(`{"dataframe_split":{"data":[[-Infinity,0,null,[true,2e3],"é",9007199254740993,"a"]],"columns":["n","b","t","v","o.s","c","id"]}}`))
	newTable := func() *rowbuilder.Table {
		table, err := rowbuilder.NewTable(recipe, engine.GetRecipeReadOptions(recipe, "id"), "id")
		if err != nil {
			panic(err)
		}
		return table
	}
	recycled := newTable()
	f.Fuzz(func(t *testing.T, body []byte) {
		actual, err := decodeAsText(t, recycled, recipe, body)
		if expected, _ := decodeAsText(t, newTable(), recipe, body); actual != expected {
			t.Fatalf("a recycled builder gave %s, expected %s", actual, expected)
		}
		body = bytes.Clone(bytes.TrimPrefix(body, []byte("\ufeff")))
		nonfinite.Replace(body)
		if err == nil && !json.Valid(body) {
			t.Fatal("invalid JSON was accepted")
		}
	})
}

func decodeAsText(t *testing.T, table *rowbuilder.Table, recipe model.Recipe, body []byte) (string, error) {
	builder := table.Acquire()
	defer builder.Release()
	if err := new(requestDecoder).decode(bytes.Clone(body), builder, 100); err != nil {
		return "", err
	}
	record, err := builder.Build()
	if err != nil {
		return "", err
	}
	encoder, err := encoding.NewRowEncoder(record.Schema(), recipe.Columns)
	if err != nil {
		t.Fatal(err)
	}
	if rows, err := encoder.EncodeRows(record, 0, builder.RowCount()); err == nil { // A vector may have another length.
		rows.Release()
	}
	keys := [][]byte{encodeKey("id")}
	columns := []appendFunc{func(to []byte, row int) []byte { return builder.AppendEcho(to, "id", row) }}
	for i, column := range record.Columns() {
		keys = append(keys, encodeKey(record.ColumnName(i)))
		columns = append(columns, arrowio.NewJSONAppender(column))
	}
	var r response
	r.start()
	r.addRows(builder.RowCount(), keys, columns)
	r.finish()
	if !json.Valid(r.text) {
		t.Fatalf("the response %s is not valid JSON", r.text)
	}
	return string(r.text), nil
}
