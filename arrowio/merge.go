package arrowio

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/parquet"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// offer is a column as one file has it.
type offer struct {
	name     string
	declared arrow.DataType
	metadata arrow.Metadata
	blank    bool // all null, so its type says little
	coded    bool // its strings arrive as dictionary arrays
	index    bool
}

func offersOf(layout *scan.Layout) []offer {
	offers, isIndex := make([]offer, len(layout.Fields)), pandasIndexes(layout.Metadata)
	for i, field := range layout.Fields {
		offers[i] = offer{
			name: field.Name, declared: arrays.Canonical(field.Type), metadata: field.Metadata,
			blank: layout.Blank != nil && layout.Blank[i],
			coded: layout.Coded != nil && layout.Coded[i] || field.Type.ID() == arrow.DICTIONARY,
			index: IsIndex(field) || isIndex(field.Name),
		}
		if arrays.IsUUID(field) {
			offers[i].declared = arrow.BinaryTypes.String
			offers[i].metadata = arrow.NewMetadata([]string{uuidKey}, []string{"true"})
		}
	}
	return offers
}

// adoptTimeZone gives INT96 timestamps of unknown zone the zone that another file states.
func (o *offer) adoptTimeZone(other *offer) {
	timestamps, ok := other.declared.(*arrow.TimestampType)
	if ok && o.metadata.FindKey(parquet.UnknownZoneKey) >= 0 && other.metadata.FindKey(parquet.UnknownZoneKey) < 0 {
		o.declared = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: timestamps.TimeZone}
		o.metadata = arrow.Metadata{}
	}
}

// mergedColumn is a column as the files so far have it.
type mergedColumn struct {
	offer
	file    string // one that has the column with its present type
	seenIn  int    // the number of the last file that had it
	problem error  // why it cannot be read
}

// merger matches the columns of files by name.
type merger struct {
	list    []*mergedColumn
	byName  map[string]*mergedColumn
	files   int
	first   string
	hasRows bool
}

// add takes in a file's columns. Files without rows count only until one has some.
func (m *merger) add(file string, empty bool, offers []offer) {
	if empty && len(m.list) > 0 {
		return
	}
	if !m.hasRows {
		*m = merger{byName: map[string]*mergedColumn{}, first: file, hasRows: !empty}
	}
	m.files++
	for _, o := range offers {
		column := m.byName[o.name]
		switch {
		case column == nil:
			column = &mergedColumn{offer: o, file: file}
			m.list, m.byName[o.name] = append(m.list, column), column
			if m.files > 1 {
				column.problem = missingColumn(o.name, file, m.first)
			}
		case column.problem != nil:
		case column.seenIn == m.files:
			column.problem = fmt.Errorf("%s has two columns named %q: rename one", file, o.name)
		default:
			column.unify(o, file)
		}
		column.seenIn = m.files
	}
	for _, column := range m.list {
		if column.seenIn < m.files && column.problem == nil {
			column.problem = missingColumn(column.name, column.file, file)
		}
	}
}

func missingColumn(name, has, lacks string) error {
	if formatNamed(has) == formatNumPy && formatNamed(lacks) == formatNumPy {
		return fmt.Errorf("column %q is in %s but not in %s: each file adds rows, so save the columns of the same rows in one file with np.savez", name, has, lacks)
	}
	return fmt.Errorf("column %q is in %s but not in %s: give all the files the same columns, or leave one out", name, has, lacks)
}

func (c *mergedColumn) unify(o offer, file string) {
	c.index, c.coded = c.index || o.index, c.coded || o.coded
	switch {
	case o.blank && c.declared.ID() != arrow.NULL:
	case c.blank:
		c.declared, c.metadata, c.blank, c.file = o.declared, o.metadata, o.blank, file
	default:
		c.adoptTimeZone(&o)
		o.adoptTimeZone(&c.offer)
		if o.metadata.FindKey(uuidKey) < 0 {
			c.metadata = only(c.metadata, func(key string) bool { return key != uuidKey })
		}
		common := arrays.Unify(c.declared, o.declared)
		if common == nil {
			c.problem = fmt.Errorf("column %q is %s in %s but %s in %s: give it one type in all the files",
				c.name, arrays.Plain(c.declared), c.file, arrays.Plain(o.declared), file)
		} else if !arrays.Same(common, c.declared) {
			c.declared, c.metadata = common, arrow.Metadata{}
			if arrays.Same(common, o.declared) {
				c.file = file
			}
		}
	}
}

func (m *merger) schema() *arrow.Schema {
	fields := make([]arrow.Field, len(m.list))
	for i, column := range m.list {
		field := arrays.Field(column.name, column.declared)
		if field.Metadata = carried(column.metadata); column.index {
			field.Metadata = with(field.Metadata, indexKey, "true")
		}
		if column.coded && arrays.IsString(field.Type) {
			field = markPlain(field)
		}
		fields[i] = field
	}
	return arrow.NewSchema(fields, nil)
}
