// Package rowbuilder turns rows of Go or JSON values into the record that a model reads.
//
// A string in a column of numbers, booleans or times is parsed as in JSON Lines. A
// string in a column of strings is not changed, as in Parquet.
package rowbuilder

import (
	"fmt"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/model"
)

// Table describes the input columns of a model, and recycles their builders. It is safe for concurrent use.
type Table struct {
	options arrowio.Options
	columns []column
	schema  *arrow.Schema
	// keys finds a key by its exact spelling, and foldedKeys by names.Fold of it.
	keys, foldedKeys map[string]key
	idleBuilders     sync.Pool
}

type column struct {
	name string
	// kind is Number, Boolean, Time, Text, or AsTyped for categories that were stored as numbers.
	kind arrowio.Kind
	// isList is set for a vector of numbers. isEchoed is set for a column that is copied to the output.
	isList, isEchoed bool
}

// key is what a name in a row refers to.
type key struct {
	// index is that of the column, if isColumn is set.
	index    int
	isColumn bool
	// isPrefix is set if the name of a column starts with this one and a dot.
	isPrefix bool
	// isExact is set for a column's own spelling, and isAmbiguous for a folded name that two columns share.
	isExact, isAmbiguous bool
}

// NewTable returns the table of recipe's columns, which options gives their kinds.
// The JSON values of the echoed columns are available from Builder.AppendEcho.
func NewTable(recipe model.Recipe, options arrowio.Options, echoed ...string) (*Table, error) {
	t := &Table{options: options, keys: map[string]key{}, foldedKeys: map[string]key{}}
	// These never stand for a feature whose name differs only in case.
	t.keys[recipe.Target.Name] = key{}
	for _, ignored := range recipe.Ignored {
		t.keys[ignored.Name] = key{}
	}
	for _, c := range recipe.Columns {
		if c.Kind.Parts() > 1 && len(c.Parts) == 0 {
			return nil, fmt.Errorf("column %q holds %s numbers, which only Arrow data can give", c.Name, c.Kind)
		}
		for _, name := range c.Sources() {
			t.addColumn(column{name: name, kind: options.Kinds[name], isList: c.Length > 0})
		}
	}
	fields := make([]arrow.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.getType(options.TimeZones[c.name]), Nullable: true}
	}
	t.schema = arrow.NewSchema(fields, nil)
	for _, name := range echoed {
		index := t.addColumn(column{name: name})
		t.columns[index].isEchoed = true
	}
	return t, nil
}

// Schema is that of every record from the table's builders.
func (t *Table) Schema() *arrow.Schema { return t.schema }

// addColumn returns the index of c, which it adds unless its name is taken.
func (t *Table) addColumn(c column) int {
	existing := t.keys[c.name]
	if existing.isColumn {
		return existing.index
	}
	index := len(t.columns)
	t.columns = append(t.columns, c)
	t.keys[c.name] = key{index: index, isColumn: true, isPrefix: existing.isPrefix, isExact: true}
	folded := t.foldedKeys[names.Fold(c.name)]
	folded.isAmbiguous = folded.isAmbiguous || folded.isColumn
	folded.isColumn = !folded.isAmbiguous
	folded.index = index
	t.foldedKeys[names.Fold(c.name)] = folded
	for i := range len(c.name) {
		if c.name[i] == '.' {
			markPrefix(t.keys, c.name[:i])
			markPrefix(t.foldedKeys, names.Fold(c.name[:i]))
		}
	}
	return index
}

func markPrefix(keys map[string]key, name string) {
	prefix := keys[name]
	prefix.isPrefix = true
	keys[name] = prefix
}

func (c column) getType(timeZone string) arrow.DataType {
	switch {
	case c.isList:
		return arrow.ListOf(arrow.PrimitiveTypes.Float64)
	case c.kind == arrowio.Number:
		return arrow.PrimitiveTypes.Float64
	case c.kind == arrowio.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case c.kind == arrowio.Time:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: timeZone}
	}
	return arrow.BinaryTypes.String
}

// Acquire returns a builder of no rows. The caller releases it.
func (t *Table) Acquire() *Builder {
	if b, ok := t.idleBuilders.Get().(*Builder); ok {
		return b
	}
	return &Builder{
		table:       t,
		isPresent:   make([]bool, len(t.columns)),
		aliases:     map[string]key{},
		arrayStores: make([]arrayStore, t.schema.NumFields()),
		arrays:      make([]arrow.Array, t.schema.NumFields()),
	}
}
