// Package csv reads separated text as people and spreadsheets save it, and writes it.
// It also reads JSON Lines, whose values go through the same type inference.
//
// An input is cut into chunks of whole rows. Workers split each chunk into cells
// and turn each column into a piece, of numbers or of raw text, while tallying the
// traits of its cells. The tallies decide each column's plan: its type, decimal
// mark and date order. A piece and a plan give an Arrow array.
package csv

import (
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"golang.org/x/text/encoding"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// Limits of a file's shape.
const (
	MaxColumns  = 100_000
	MaxRowBytes = 32 << 20
)

// IndexKey is the field metadata, with the value "true", of a first column that has no name.
const IndexKey = "arrowfit.index"

// Kind says how a column gets its type.
type Kind int

// All but Infer and AsTyped are firm: a cell that does not fit is an error.
const (
	Infer       Kind = iota // whichever type all the cells fit
	Number                  // float64
	Text                    // string
	Boolean                 // bool
	Time                    // timestamp[us]
	AsTyped                 // int64, float64 or bool if that keeps different cells apart, or else string
	Complex                 // struct<re, im> of float64
	ComplexList             // a list of those
)

func (k Kind) firm() bool { return k != Infer && k != AsTyped }

// Source is one part of a table. Open may be called more than once.
type Source struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// Options control reading. The zero value infers every column, on all cores.
type Options struct {
	Threads int
	// Memory is how many bytes of parsed rows Scan may hold for Read. If a column
	// is inferred, the rest go to a temporary file; otherwise they are parsed again.
	Memory int64
	Kinds  map[string]Kind
	// Only names the needed columns; nil means all. The others stay in the schema
	// as strings, and are not looked at unless they are read.
	Only []string
	// Ignore names columns that are not needed, whatever Only says.
	Ignore []string
	// Encoding is the character set of text without a byte-order mark. nil means UTF-8.
	Encoding encoding.Encoding
	// NAValues are cells that are missing in every column.
	NAValues []string
	// OnTimestamps, if set, is told whether the times in a column of kind Time have a zone.
	OnTimestamps func(column string, hasZone bool)

	chunkBytes int // lets tests put chunk boundaries everywhere
}

// Table is one schema over one or more parts. Different parts may be read at once.
type Table struct {
	options Options
	only    map[string]bool
	ignored map[string]bool
	lists   map[string]bool // the columns of JSON lists of numbers
	wanted  names.Wanted    // which also help to find the header
	parts   []part
	columns []string
	index   string // the name given to an unnamed first column
	schema  *arrow.Schema
	plans   map[byte]map[string]plan // by separator and column; nil without a survey
	cache   batchCache
	// lateSurvey reads all the parts when a table with no survey meets a cell that needs one.
	lateSurvey sync.Mutex
	lateCensus censuses
}

type part struct {
	Source
	header   header
	rows     int64
	kept     *cachedPart // what the survey parsed, until it is read
	jsonKeys *jsonKeys   // of the whole part; nil while its first lines have had them all
	stream   *input      // the open input of a Stream, until it is read
}

func newTable(sources []Source, options Options) *Table {
	if options.Threads < 1 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	t := &Table{options: options, parts: make([]part, len(sources)), wanted: names.Want(slices.Values(options.Only), maps.Keys(options.Kinds), slices.Values(options.Ignore))}
	t.cache.spill = storage.NewPooledSpillBuffer(0)
	t.ignored = map[string]bool{}
	for _, name := range options.Ignore {
		t.ignored[name] = true
	}
	if options.Only != nil {
		t.only = map[string]bool{}
		for _, name := range options.Only {
			t.only[name] = true
		}
	}
	for i, source := range sources {
		t.parts[i].Source = source
	}
	return t
}

// Stream reads the header of r, which is read only once, and leaves its rows for
// Read to yield as they arrive. Columns without a firm Kind are text. Ending
// ctx ends the reading too.
func Stream(ctx context.Context, name string, r io.Reader, options Options) (*Table, error) {
	t := newTable([]Source{{Name: name}}, options)
	in := newLiveInput(ctx, name, r, &t.options)
	err := t.readHeader(in)
	if err == nil {
		t.parts[0].header, t.parts[0].stream = in.header, in
		err = t.joinHeaders()
	}
	if err != nil {
		in.close()
		return nil, err
	}
	t.setSchema(t.firmType)
	return t, nil
}

// Schema returns the columns, in the order in which the parts first name them.
func (t *Table) Schema() *arrow.Schema { return t.schema }

// Rows returns the number of rows in all the parts, if a scan counted them.
func (t *Table) Rows() (int64, bool) {
	var rows int64
	for i := range t.parts {
		rows += t.parts[i].rows
	}
	return rows, t.plans != nil
}

// Close frees what the table holds for parts that were not read. Release all readers first.
func (t *Table) Close() error {
	for i := range t.parts {
		if p := &t.parts[i]; p.stream != nil {
			p.stream.close()
			p.stream = nil
		}
		t.parts[i].kept.drop()
		t.parts[i].kept = nil
	}
	return t.cache.spill.Close()
}

func (t *Table) needs(column string) bool {
	return (t.only == nil || t.only[column]) && !t.ignored[column]
}

func (t *Table) kind(column string) Kind {
	if !t.needs(column) {
		return Text
	}
	return t.options.Kinds[column]
}

func (o *Options) reportTimestamps(c *census) {
	if c.kind == Time && c.has(clock) && o.OnTimestamps != nil {
		o.OnTimestamps(c.column, c.has(zoned))
	}
}

func (t *Table) needed(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !t.needs(name) })
}

// joinHeaders lists the columns of all the parts, and checks that each has the needed ones.
func (t *Table) joinHeaders() error {
	seen := map[string]bool{}
	t.lists = map[string]bool{}
	for i := range t.parts {
		h := &t.parts[i].header
		for _, name := range h.names {
			if h.shapes[name] == listShape {
				t.lists[name] = true
			}
			if !seen[name] {
				seen[name] = true
				t.columns = append(t.columns, name)
			}
		}
		if h.indexed {
			t.index = h.names[0]
		}
	}
	if len(t.columns) == 0 {
		return fmt.Errorf("%s is empty: it has no header and no rows", t.parts[0].Name)
	}
	needed := t.needed(t.columns)
	for i := range t.parts {
		if p := &t.parts[i]; p.header.hasRows {
			if _, err := p.header.slots(p.Name, needed); err != nil {
				return err
			}
			for name := range t.lists {
				if p.header.separator != jsonSeparator || p.header.shapes[name] == scalarShape {
					return newListConflictError(p.Name, name)
				}
			}
		}
	}
	return nil
}

func (t *Table) setSchema(typeOf func(column string) arrow.DataType) {
	fields := make([]arrow.Field, len(t.columns))
	for i, name := range t.columns {
		fields[i] = arrow.Field{Name: name, Type: typeOf(name), Nullable: true}
		if t.lists[name] {
			fields[i].Type = listType
		}
		if name == t.index {
			fields[i].Metadata = arrow.NewMetadata([]string{IndexKey}, []string{"true"})
		}
	}
	t.schema = arrow.NewSchema(fields, nil)
}

// The types that columns come out as.
var (
	wholeType = arrow.PrimitiveTypes.Int64
	floatType = arrow.PrimitiveTypes.Float64
	boolType  = arrow.FixedWidthTypes.Boolean
	dateType  = arrow.FixedWidthTypes.Date32
	timeType  = arrow.DataType(&arrow.TimestampType{Unit: arrow.Microsecond})
	utcType   = arrow.FixedWidthTypes.Timestamp_us
	listType  = arrow.DataType(arrow.ListOf(floatType))
	textType  = arrow.DataType(arrow.BinaryTypes.String)

	complexType     = arrow.DataType(arrow.StructOf(arrays.Field("re", floatType), arrays.Field("im", floatType)))
	complexListType = arrow.DataType(arrow.ListOf(complexType))
)

// firmType is a column's type when its cells have no say.
func (t *Table) firmType(column string) arrow.DataType { return t.kind(column).dataType() }

func (k Kind) dataType() arrow.DataType {
	switch k {
	case Number:
		return floatType
	case Boolean:
		return boolType
	case Time:
		return timeType
	case Complex:
		return complexType
	case ComplexList:
		return complexListType
	default:
		return textType
	}
}
