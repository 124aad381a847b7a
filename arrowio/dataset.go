// Package arrowio reads Parquet, Arrow, CSV, JSON Lines and NumPy files as one table of Arrow
// record batches, and writes batches to the first three. Both directions stream in bounded
// memory. It is the only package that knows file formats.
package arrowio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/arrowfit/arrowfit/arrowio/internal/csv"
	"github.com/arrowfit/arrowfit/arrowio/internal/parquet"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/parallel"
)

// Kind says how a CSV column, or the values in the names of partition folders, get a type.
type Kind = csv.Kind

// With any kind but Infer and AsTyped, a value that does not fit is an error.
const (
	Infer   = csv.Infer   // whichever type all the values fit
	Number  = csv.Number  // float64
	Text    = csv.Text    // string
	Boolean = csv.Boolean // bool
	Time    = csv.Time    // timestamp in microseconds
	AsTyped = csv.AsTyped // a number or boolean if that keeps different values apart, or else string

	Complex     = csv.Complex     // a struct of the float64 fields re and im
	ComplexList = csv.ComplexList // a list of those
)

const (
	leastMemory   = 32 << 20
	defaultMemory = 256 << 20
)

// Options control reading. The zero value is ready to use. A column that Kinds,
// Only or Ignore names in another letter case or Unicode form takes that name.
type Options struct {
	// Threads is how many cores decode. The default is all of them.
	Threads int
	// Memory is how many bytes readers may hold: at least 32 MiB, and 256 MiB by default.
	Memory int64
	// Stdin is what the path "-" reads. The default is os.Stdin.
	Stdin io.Reader
	// Kinds gives types to columns whose files have none.
	Kinds map[string]Kind
	// Only, unless nil, names all the columns that will be read. The others stay in
	// the schema, but files need not agree on them.
	Only []string
	// Ignore names columns that will not be read. Like those that Only leaves out, they
	// may be duplicated or malformed. One that is duplicated, or on which the files
	// disagree, has only nulls.
	Ignore []string
	// Encoding is the character set of text files, as the WHATWG Encoding Standard names
	// it: "windows-1252" or "shift_jis", for example. The default is UTF-8.
	Encoding string
	// NAValues are strings and numbers that are read as null, in every format.
	NAValues []string
	// AllowMissingEOS accepts an Arrow stream that ends after a whole message without
	// the end-of-stream marker. A writer that crashed may have left such a stream.
	AllowMissingEOS bool
	// TimeZones has the expected zone of timestamp columns, or "" for local times.
	// OnTimeZoneChange is called, perhaps repeatedly and concurrently, if such a column
	// has a zone where none is expected, or lacks an expected one.
	TimeZones        map[string]string
	OnTimeZoneChange func(column, expectedZone string)
	// Stream reads a lone pipe of text or of the Arrow stream format as it arrives, so
	// the dataset can be read only once. Any other pipe is copied to a temporary file.
	Stream bool
}

// Dataset is one table made of files. Its columns are all nullable. Strings may
// come as dictionary arrays with int32 codes, whose entries are never null but may
// recur or go unused. No other column, and nothing nested, is a dictionary or a view.
type Dataset struct {
	options Options
	wanted  names.Wanted
	budget  scan.Budget
	parts   []*part
	text    *csv.Table // all the CSV parts
	columns merger
	schema  *arrow.Schema
	rows    int64 // negative when unknown
	ahead   int   // how many parts to have open
}

// Open finds the files that paths name and decides their schema. A path is a
// file, folder, glob, s3:// URL or "-". The context also governs later reads of
// pipes and of remote CSV. The caller closes the dataset.
func Open(ctx context.Context, paths []string, options Options) (*Dataset, error) {
	return openDataset(ctx, options, func(d *Dataset) error { return d.list(ctx, paths) })
}

// openDataset opens the parts that listParts adds.
func openDataset(ctx context.Context, options Options, listParts func(*Dataset) error) (*Dataset, error) {
	if options.Threads < 1 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	if options.Memory <= 0 {
		options.Memory = defaultMemory
	}
	d := &Dataset{options: options, budget: scan.Budget{Threads: options.Threads, Memory: max(options.Memory, leastMemory)}}
	d.wanted = names.Want(slices.Values(options.Only), maps.Keys(options.Kinds), slices.Values(options.Ignore))
	if err := d.open(ctx, listParts); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dataset) open(ctx context.Context, listParts func(*Dataset) error) (err error) {
	charset, err := findCharset(d.options.Encoding)
	if err != nil {
		return err
	}
	if err := listParts(d); err != nil {
		return err
	}
	if err := parsePartitions(d.parts, d.options); err != nil {
		return err
	}
	if err := d.describeParts(ctx); err != nil {
		return err
	}
	if err := d.describeText(ctx, charset); err != nil {
		return err
	}
	for _, column := range d.columns.list {
		switch {
		case column.problem == nil:
		case d.options.needs(column.name):
			return column.problem
		case slices.Contains(d.options.Ignore, column.name):
			*column = mergedColumn{name: column.name, declared: arrow.Null}
		}
	}
	d.schema = d.columns.schema()
	return nil
}

func (o *Options) needs(column string) bool {
	return (o.Only == nil || slices.Contains(o.Only, column)) && !slices.Contains(o.Ignore, column)
}

// CheckTimeZones compares fields with o.TimeZones.
func (o *Options) CheckTimeZones(fields []arrow.Field) {
	for _, field := range fields {
		if timestamps, ok := field.Type.(*arrow.TimestampType); ok && field.Metadata.FindKey(parquet.UnknownZoneKey) < 0 {
			o.checkTimeZone(field.Name, timestamps.TimeZone != "")
		}
	}
}

func (o *Options) checkTimeZone(column string, hasZone bool) {
	if zone, found := o.TimeZones[column]; found && hasZone != (zone != "") && o.OnTimeZoneChange != nil {
		o.OnTimeZoneChange(column, zone)
	}
}

// findCharset returns nil for UTF-8, whose decoder would hide invalid bytes.
func findCharset(name string) (encoding.Encoding, error) {
	charset, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, option.Errorf("%s %q is unknown: use a name such as windows-1252, latin1, shift_jis, gbk or utf-16le", option.Encoding, name)
	}
	if charset == unicode.UTF8 {
		return nil, nil
	}
	return charset, nil
}

// describeParts finds each part's format, and merges the columns of all but the CSV.
func (d *Dataset) describeParts(ctx context.Context) error {
	room := d.budget.Memory / 16 // for footers, which are otherwise read again
	return parallel.Map(ctx, d.ahead, scan.Items(d.parts), func(_ int, p *part) (*part, error) {
		return p, p.describe(ctx, d)
	}, func(p *part) error {
		if p.decoder != nil {
			d.options.CheckTimeZones(p.decoder.layout.Fields)
			d.merge(p, p.decoder.layout)
			d.addRows(p.decoder.layout.Rows)
			if room -= p.decoder.layout.Weight; room < 0 && len(d.parts) > 1 {
				p.decoder = nil
			}
		}
		return nil
	})
}

func (d *Dataset) describeText(ctx context.Context, charset encoding.Encoding) (err error) {
	var texts []*part
	var sources []csv.Source
	for _, p := range d.parts {
		if p.format == formatCSV {
			p.textIndex, texts = len(texts), append(texts, p)
			sources = append(sources, csv.Source{Name: p.Path, Open: func() (io.ReadCloser, error) { return p.openText(ctx) }})
		}
	}
	options := csv.Options{
		Threads: d.budget.Threads, Memory: d.budget.Working(), Kinds: d.options.Kinds, Only: d.options.Only,
		Ignore: d.options.Ignore, Encoding: charset, NAValues: d.options.NAValues, OnTimestamps: d.options.checkTimeZone,
	}
	switch {
	case texts == nil:
		return nil
	case texts[0].live != nil:
		d.text, err = csv.Stream(ctx, texts[0].Path, texts[0].live, options)
	default:
		d.text, err = csv.Scan(ctx, sources, options)
	}
	if err != nil {
		return err
	}
	layout := &scan.Layout{Fields: d.text.Schema().Fields(), Rows: -1}
	if rows, known := d.text.Rows(); known {
		layout.Rows = rows
	}
	d.addRows(layout.Rows)
	for _, p := range texts {
		d.merge(p, layout)
	}
	return nil
}

func (d *Dataset) merge(p *part, layout *scan.Layout) {
	d.columns.add(p.Path, layout.Rows == 0, p.constants.extend(offersOf(layout)))
}

func (d *Dataset) addRows(rows int64) {
	if rows < 0 || d.rows < 0 {
		d.rows = -1
	} else {
		d.rows += rows
	}
}

// Schema returns the columns, in the order of the first file that has rows.
func (d *Dataset) Schema() *arrow.Schema { return d.schema }

// Rows returns the number of rows, if it is known without reading them.
func (d *Dataset) Rows() (n int64, known bool) { return max(d.rows, 0), d.rows >= 0 }

// Files returns the names of the files in the order in which they are read.
func (d *Dataset) Files() []string {
	names := make([]string, len(d.parts))
	for i, p := range d.parts {
		names[i] = p.Path
	}
	return names
}

// Read returns the named columns in that order, or all of them for nil. With an
// empty list the records still count the rows. A record that is retained stays
// valid, and any goroutine may release it. The caller releases the reader.
func (d *Dataset) Read(ctx context.Context, columns []string) (array.RecordReader, error) {
	fields := d.schema.Fields()
	if columns != nil {
		fields = fields[:0]
		for _, name := range columns {
			found := d.schema.FieldIndices(name)
			if len(found) == 0 {
				return nil, fmt.Errorf("%s has no column %q", d.parts[0].Path, name)
			}
			fields = append(fields, d.schema.Field(found[0]))
		}
	}
	for _, field := range fields {
		if problem := d.columns.byName[field.Name].problem; problem != nil {
			return nil, problem
		}
	}
	if p := d.parts[0]; p.live != nil && p.used.Swap(true) {
		return nil, fmt.Errorf("%s is a stream, and has been read already", p.Path)
	}
	return newReader(ctx, d, arrow.NewSchema(fields, nil)), nil
}

// Close frees the dataset's temporary files. Release its readers first.
func (d *Dataset) Close() error {
	var err error
	for _, p := range d.parts {
		err = errors.Join(err, p.close())
	}
	if d.text != nil {
		err = errors.Join(err, d.text.Close())
	}
	return err
}
