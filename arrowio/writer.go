package arrowio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/klauspost/compress/gzip"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/csv"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/parquet"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// WriteOptions control writing. The zero value is ready to use.
type WriteOptions struct {
	// Format is "parquet", "arrow" or "csv". By default the path's extension decides.
	Format string
	// Stdout is where the path "-" goes. The default is os.Stdout.
	Stdout io.Writer
	// Threads is how many cores encode. The default is all of them.
	Threads int
	// RawCSV writes text exactly, even if a spreadsheet would run it as a formula.
	RawCSV bool
	// Deferred holds back all bytes until Commit, even those for standard output or a pipe.
	Deferred bool
}

// Writer writes records to a file that appears whole, on Commit, or not at all.
// On standard output, Arrow and CSV records go out as they are written.
type Writer struct {
	ctx     context.Context
	name    string
	format  format
	live    bool
	output  storage.Output
	sent    ipc.Counter
	buffer  *bufio.Writer
	encoder encoder
	takes   *arrow.Schema // what the encoder takes, or nil if it converts for itself
	columns int
	err     error // the first failure, or errClosed
}

type encoder interface {
	Write(arrow.Record) error
	Close() error
}

var errClosed = errors.New("the output is already closed")

// CheckOutput reports whether path and format, which may be empty, choose a format.
func CheckOutput(path, format string) error {
	_, err := outputFormat(path, format)
	return err
}

func outputFormat(path, asked string) (format, error) {
	named := formatNamed(path)
	if path == "-" {
		named = formatArrowStream
	}
	switch {
	case path == "":
		return 0, errors.New("no output was given: name a file, or - for standard output")
	case asked == "parquet":
		return formatParquet, nil
	case asked == "csv":
		return formatCSV, nil
	case asked == "arrow" && named != formatArrowStream:
		return formatArrowFile, nil
	case asked != "" && asked != "arrow":
		return 0, fmt.Errorf("unknown output format %q: use parquet, arrow or csv", asked)
	case named == formatUnknown || named == formatNumPy:
		return 0, fmt.Errorf("cannot tell a format from the name %s: end it in .parquet, .arrow, .feather, .arrows, .csv, .tsv or .csv.gz, or give a format", path)
	}
	return named, nil
}

// Create starts an output: a file, an s3:// URL, or "-" for standard output, which
// by default gets an Arrow stream. The caller ends it with Commit or Abort.
func Create(ctx context.Context, path string, schema *arrow.Schema, options WriteOptions) (_ *Writer, err error) {
	w := &Writer{ctx: ctx, name: path, live: path == "-", columns: schema.NumFields()}
	if w.format, err = outputFormat(path, options.Format); err != nil {
		return nil, err
	}
	if options.Threads < 1 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	if options.Stdout == nil {
		options.Stdout = os.Stdout
	}
	if w.live {
		w.name, w.output = "standard output", stdout{options.Stdout}
	} else if w.output, err = storage.Create(ctx, path); err != nil {
		return nil, err
	}
	if options.Deferred {
		w.live = false
		w.output = storage.DeferWrites(w.output)
	}
	w.sent.To = w.output
	w.buffer = bufio.NewWriterSize(&w.sent, 64<<10)
	if err := w.do(func() error { return w.start(path, schema, options) }); err != nil {
		w.output.Abort()
		return nil, err
	}
	return w, nil
}

func (w *Writer) start(path string, schema *arrow.Schema, options WriteOptions) (err error) {
	fields, metadata := schema.Fields(), schema.Metadata()
	for i, field := range fields {
		if fields[i] = storedField(field); w.format == formatCSV {
			fields[i].Type = arrays.Canonical(field.Type) // Coded text is quoted once for each entry.
		}
	}
	stored := arrow.NewSchema(fields, &metadata)
	switch w.format {
	case formatParquet:
		w.encoder, err = parquet.NewWriter(w.buffer, stored, options.Threads)
		return err
	case formatArrowFile:
		w.encoder, err = ipc.NewFileWriter(w.buffer, stored)
	case formatArrowStream:
		w.encoder = ipc.NewStreamWriter(w.buffer, stored)
	default:
		w.encoder = newTextEncoder(w.buffer, path, stored, options.RawCSV)
	}
	w.takes = stored
	return err
}

// do runs a step unless one has failed, and remembers its failure.
func (w *Writer) do(step func() error) error {
	if w.err != nil {
		return w.err
	}
	if w.err = context.Cause(w.ctx); w.err != nil {
		return w.err
	}
	if err := scan.Each(w.ctx, 1, 1, func(int) error { return step() }); err != nil {
		w.err = fmt.Errorf("cannot write %s: %w", w.name, err)
	}
	return w.err
}

// Write appends a record with the writer's schema. It keeps no reference to it.
func (w *Writer) Write(record arrow.Record) error {
	return w.do(func() error {
		if int(record.NumCols()) != w.columns {
			return fmt.Errorf("a record has %d columns where the schema has %d", record.NumCols(), w.columns)
		}
		if record.NumRows() == 0 {
			return nil
		}
		if w.takes != nil {
			converted, err := w.convert(record)
			if err != nil {
				return err
			}
			defer converted.Release()
			record = converted
		}
		if err := w.encoder.Write(record); err != nil || !w.live {
			return err
		}
		return w.buffer.Flush()
	})
}

func (w *Writer) convert(record arrow.Record) (arrow.Record, error) {
	batch, err := scan.Columns(w.ctx, 1, int(record.NumRows()), w.columns, func(i int) (arrow.ArrayData, error) {
		return castColumn(record.Column(i).Data(), w.takes.Field(i))
	})
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return arrays.Record(w.takes, batch.Columns, batch.Rows), nil
}

// Commit finishes the output and publishes it. After a failure it aborts instead.
func (w *Writer) Commit() error {
	defer w.Abort()
	for _, step := range []func() error{w.encoder.Close, w.buffer.Flush} {
		if err := w.do(step); err != nil {
			return err
		}
	}
	if w.err = w.output.Commit(); w.err != nil {
		return w.err
	}
	w.err, w.sent.Written = errClosed, 0
	return nil
}

// Abort discards the output. An Arrow stream that has begun to go out is ended so
// that its reader fails. After Commit, Abort does nothing.
func (w *Writer) Abort() {
	if file, ok := w.encoder.(*ipc.FileWriter); ok {
		file.Release()
	}
	if w.format == formatArrowStream && w.sent.Written > 0 {
		_, _ = w.buffer.WriteString(ipc.Unfinished) // If this fails, the reader is gone.
		_ = w.buffer.Flush()
	}
	w.output.Abort()
	if w.sent.Written = 0; w.err == nil {
		w.err = errClosed
	}
}

// Escaped returns how many CSV cells were marked as text so that a spreadsheet does not run them.
func (w *Writer) Escaped() int64 {
	if text, ok := w.encoder.(*textEncoder); ok {
		return text.table.Escaped()
	}
	return 0
}

type stdout struct{ io.Writer }

func (stdout) Commit() error { return nil }
func (stdout) Abort()        {}

// textEncoder writes CSV or TSV, gzipped if the name says so.
type textEncoder struct {
	table *csv.Writer
	gzip  *gzip.Writer
}

func newTextEncoder(to io.Writer, path string, schema *arrow.Schema, raw bool) *textEncoder {
	e, options := &textEncoder{}, csv.WriteOptions{Separator: ',', Raw: raw}
	ext, gzipped := extension(path)
	if ext == ".tsv" {
		options.Separator = '\t'
	}
	if gzipped {
		e.gzip = gzip.NewWriter(to)
		to = e.gzip
	}
	e.table = csv.NewWriter(to, schema, options)
	return e
}

func (e *textEncoder) Write(record arrow.Record) error {
	if err := e.table.Write(record); err != nil {
		return err
	}
	return e.table.Flush()
}

func (e *textEncoder) Close() error {
	if err := e.table.Flush(); err != nil || e.gzip == nil {
		return err
	}
	return e.gzip.Close()
}
