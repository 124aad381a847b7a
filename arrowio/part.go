package arrowio

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync/atomic"

	"github.com/arrowfit/arrowfit/arrowio/internal/csv"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/numpy"
	"github.com/arrowfit/arrowfit/arrowio/internal/parquet"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

const (
	stdinName = "standard input"
	magicSize = 8 // enough to tell Parquet and Arrow from text
)

// part is one file or pipe of a dataset.
type part struct {
	storage.Object
	stdin   bool
	memory  storage.File // the content of a part that is in memory
	format  format
	decoder *decoder // nil for CSV, and when there was no room to keep it
	isZip   bool
	// mayExpand marks text whose compression ratio can be far above that of gzip.
	mayExpand bool
	textIndex int // among the CSV parts
	constants constantColumns

	// A pipe is either read live, or copied to spool.
	live  *bufio.Reader
	used  atomic.Bool
	stop  func() // ends any wait for the pipe
	spill *storage.SpillBuffer
	spool *storage.SpillStream
}

// decoder is a Parquet, Arrow or NumPy file whose header or footer has been read.
type decoder struct {
	layout *scan.Layout
	read   func(context.Context, scan.Source, []int, scan.Budget, scan.Emit) error
}

func (p *part) remote() bool { return strings.HasPrefix(p.Path, "s3://") }

// locatedError is an error whose message names its file.
type locatedError struct{ error }

func (e locatedError) Unwrap() error { return e.error }

// markLocated returns err, which may be nil, as one that wrapWithPath leaves unchanged.
func markLocated(err error) error {
	if err == nil {
		return nil
	}
	return locatedError{err}
}

// wrapWithPath names the part in err, unless err is a locatedError.
func (p *part) wrapWithPath(err error) error {
	if _, isLocated := errors.AsType[locatedError](err); err == nil || isLocated || errors.Is(err, context.Canceled) {
		return err
	}
	return locatedError{fmt.Errorf("%s: %w", p.Path, err)}
}

// describe finds the part's format and, unless that is CSV, its columns.
func (p *part) describe(ctx context.Context, d *Dataset) (err error) {
	defer func() { err = p.wrapWithPath(err) }()
	defer scan.Recover(&err)
	if p.Size < 0 {
		if err := p.receive(ctx, d); err != nil || p.live != nil {
			return err
		}
	}
	file, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	head := make([]byte, min(csv.SignatureSize, file.Size()))
	scan.Fill(file, head, 0)
	p.isZip = bytes.HasPrefix(head, []byte(zipMagic))
	p.mayExpand = scan.IsBinary(head) && !bytes.HasPrefix(head, []byte("\x1f\x8b"))
	if p.format, err = sniff(head, p.Path); err == nil && p.format != formatCSV {
		p.decoder, err = d.openDecoder(p, file)
	}
	return err
}

// sniff tells a format by the first bytes. All else is text, unless its name says otherwise.
func sniff(head []byte, path string) (format, error) {
	switch named := formatNamed(path); {
	case parquet.Is(head[:min(len(head), magicSize)]):
		return formatParquet, nil
	case ipc.IsFile(head):
		return formatArrowFile, nil
	case ipc.IsStream(head):
		return formatArrowStream, nil
	case numpy.Is(head), named == formatNumPy && bytes.HasPrefix(head, []byte(zipMagic)):
		return formatNumPy, nil
	case named == formatUnknown || named == formatCSV:
		return formatCSV, nil
	case len(head) == 0:
		return 0, errors.New("the file is empty (0 bytes), so its writer failed")
	default:
		mismatch := fmt.Errorf("it is named as %s but lacks that format's magic bytes: it is damaged, or needs another extension", named)
		return 0, cmp.Or(markLocated(csv.CheckSignature(path, head)), mismatch)
	}
}

func (d *Dataset) openDecoder(p *part, from scan.Source) (*decoder, error) {
	if p.format == formatNumPy {
		file, err := numpy.Open(from, d.getNumPyOptions(p))
		if err != nil {
			return nil, err
		}
		return d.respell(&decoder{&file.Layout, file.Read}), nil
	}
	if p.format == formatParquet {
		file, err := parquet.Open(from)
		if err != nil {
			return nil, err
		}
		return d.respell(&decoder{&file.Layout, file.Read}), nil
	}
	file, err := ipc.Open(from, d.options.AllowMissingEOS)
	if err != nil {
		return nil, err
	}
	return d.respell(&decoder{&file.Layout, file.Read}), nil
}

// getNumPyOptions names the array of a .npy file after the only needed column, or else after the file.
func (d *Dataset) getNumPyOptions(p *part) numpy.Options {
	_, fileName := splitObjectPath(p.Object)
	options := numpy.Options{Name: strings.TrimSuffix(fileName, path.Ext(fileName)), IsTable: d.wanted.HasPositional()}
	if len(d.options.Only) == 1 {
		options.Name = d.options.Only[0]
	}
	options.Needs = func(column string) bool {
		spelling := []string{column}
		d.wanted.Respell(spelling)
		return d.options.needs(spelling[0])
	}
	return options
}

// respell gives the decoder's columns the spelling that the options use.
func (d *Dataset) respell(opened *decoder) *decoder {
	fields := opened.layout.Fields
	columns := make([]string, len(fields))
	for i := range fields {
		columns[i] = fields[i].Name
	}
	d.wanted.Respell(columns)
	for i := range fields {
		fields[i].Name = columns[i]
	}
	return opened
}

// receive starts on a pipe. It leaves the part either live or spooled.
func (p *part) receive(ctx context.Context, d *Dataset) error {
	from, err := p.pump(ctx, d.options.Stdin)
	if err != nil {
		return err
	}
	// A live CSV may begin with very few bytes, so wait for no more than it takes to tell.
	head, err := from.Peek(4)
	if string(head) == "PAR1" || string(head) == "PARE" || string(head) == "ARRO" {
		head, err = from.Peek(magicSize)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if p.format, err = sniff(head, p.Path); err != nil {
		return err
	}
	switch live := d.options.Stream && len(d.parts) == 1; {
	case live && p.format == formatCSV && string(head) != zipMagic:
		p.live = from
	case live && p.format == formatArrowStream:
		file, err := ipc.OpenPipe(from, d.budget, d.options.AllowMissingEOS)
		if err != nil {
			return err
		}
		p.live, p.decoder = from, d.respell(&decoder{&file.Layout, file.Read})
	default:
		p.spill = storage.NewPooledSpillBuffer(0)
		p.spool = p.spill.NewStream()
		p.Size, err = from.WriteTo(p.spool)
	}
	return err
}

// pump reads the pipe in the background, since a read cannot itself be interrupted.
func (p *part) pump(ctx context.Context, stdin io.Reader) (*bufio.Reader, error) {
	from, done := stdin, func() error { return nil }
	if !p.stdin {
		file, err := storage.Open(ctx, p.Object)
		if err != nil {
			return nil, markLocated(err)
		}
		from, done = file.Local(), file.Close
	} else if stdin == nil {
		from = os.Stdin
	}
	reader, writer := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{from}, make([]byte, 1<<20))
		writer.CloseWithError(errors.Join(err, done()))
	}()
	forget := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	p.stop = func() {
		forget()
		writer.CloseWithError(context.Canceled)
	}
	return bufio.NewReaderSize(reader, 64<<10), nil
}

// open returns the bytes of a part that is not live.
func (p *part) open(ctx context.Context) (storage.File, error) {
	if p.memory != nil {
		return p.memory, nil
	}
	if p.spool != nil {
		return p.spool, nil
	}
	file, err := storage.Open(ctx, p.Object)
	return file, markLocated(err)
}

func (p *part) openText(ctx context.Context) (io.ReadCloser, error) {
	file, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	if !p.isZip {
		return storage.Reader(file), nil
	}
	member, err := openZipMember(p.Path, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return member, nil
}

func (p *part) close() error {
	if p.stop != nil {
		p.stop()
	}
	if p.spill != nil {
		return p.spill.Close()
	}
	return nil
}
