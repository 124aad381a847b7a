// Package numpy reads the arrays of NumPy's .npy and .npz files as columns.
//
// npyio parses the headers. It decodes only whole arrays, so this package copies the
// values itself, one batch of rows at a time.
package numpy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/storage"
)

const (
	zipMagic = "PK\x03\x04"
	// maxArrayCount bounds the memory of the decompressors, which are all open together.
	maxArrayCount = 2048
)

// Is reports whether head is the start of a .npy file, or of a zip archive that starts with one.
func Is(head []byte) bool {
	const (
		nameLengthOffset = 26
		nameOffset       = 30
	)
	if len(head) < nameOffset || !bytes.HasPrefix(head, []byte(zipMagic)) {
		return bytes.HasPrefix(head, []byte("\x93NUM"))
	}
	nameEnd := nameOffset + int(binary.LittleEndian.Uint16(head[nameLengthOffset:]))
	return bytes.HasSuffix(head[:min(nameEnd, len(head))], []byte(".npy"))
}

// Options name and select the columns.
type Options struct {
	// Name is that of the column of a .npy file with a simple dtype.
	Name string
	// IsTable reads a two-dimensional .npy file as the columns column_1, column_2 and so on.
	IsTable bool
	// Needs reports whether a column will be read. Any other may be invalid, and then has only nulls.
	Needs func(column string) bool
}

// File describes a .npy or .npz file.
type File struct {
	scan.Layout
	columns []column
}

// Open reads the header of every array.
func Open(source scan.Source, options Options) (_ *File, err error) {
	defer scan.Recover(&err)
	f := new(File)
	var firstName string // of the needed array that sets the row count
	for i, m := range listMembers(source, source.Size()) {
		memberName := strings.TrimSuffix(m.name, ".npy")
		name := cmp.Or(memberName, options.Name)
		fieldCount := len(f.Fields)
		err := scan.InColumn(name, func() {
			a := describeArray(m, i)
			if !f.addColumns(a, memberName, options) {
				return
			}
			if firstName == "" {
				firstName = name
				f.Rows = a.rowCount
			}
			if a.rowCount != f.Rows {
				panic(fmt.Errorf("it has %d rows, but %q has %d: the first axis of every array must count the same rows", a.rowCount, firstName, f.Rows))
			}
			f.Bytes += m.size
		})
		switch {
		case err == nil:
		case memberName == "" || len(f.Fields) > fieldCount && f.Fields[fieldCount].Name != name:
			return nil, err
		case options.Needs(name):
			return nil, option.Hintf("%w (when training, %s %q skips the array)", err, option.Ignore, name)
		default:
			f.addColumn(name, column{})
		}
	}
	// An array that is not needed is readable only if it lines up with the others.
	for i, c := range f.columns {
		if c.array != nil && c.array.rowCount != f.Rows {
			f.columns[i] = column{}
			f.Fields[i].Type = arrow.Null
		}
	}
	f.Weight = 512 * int64(len(f.columns))
	return f, nil
}

// addColumns adds the columns of a, and reports whether any is needed.
func (f *File) addColumns(a *array, memberName string, options Options) (isNeeded bool) {
	add := func(name string, c column) {
		f.addColumn(name, c)
		isNeeded = isNeeded || memberName == "" || options.Needs(name)
	}
	for _, field := range a.fields {
		c := newColumn(a, field)
		switch {
		case memberName != "" && field.name != "":
			add(memberName+"."+field.name, c)
		case memberName == "" && field.name == "" && options.IsTable && len(a.rowShape) == 1:
			for i := range a.rowShape[0] {
				element := column{dtype: c.dtype, array: a, sequence: axis{1, c.size}}
				for _, offset := range c.partOffsets {
					element.partOffsets = append(element.partOffsets, offset+i*c.size)
				}
				add(names.PositionalPrefix+strconv.Itoa(i+1), element)
			}
		default:
			add(cmp.Or(field.name, memberName, options.Name), c)
		}
	}
	return isNeeded
}

func (f *File) addColumn(name string, c column) {
	if len(f.columns) == scan.MaxColumns {
		panic(scan.ErrTooWide)
	}
	f.columns = append(f.columns, c)
	f.Fields = append(f.Fields, arrays.Field(name, c.getType()))
}

// Read emits the columns with the given indices. source is the file that was opened.
func (f *File) Read(ctx context.Context, source scan.Source, indices []int, budget scan.Budget, emit scan.Emit) (err error) {
	defer scan.Recover(&err)
	content := io.ReaderAt(source)
	if source.Remote() {
		fetched, err := scan.Fetch(ctx, source, []scan.Range{{End: source.Size()}}, budget.Small())
		if err != nil {
			return err
		}
		defer fetched.Close()
		content = fetched
	}
	members := listMembers(content, source.Size())
	spill := storage.NewPooledSpillBuffer(0)
	defer spill.Close()
	var readers []*arrayReader
	readerByArray := map[*array]*arrayReader{}
	rowSize := 0
	for _, index := range indices {
		if a := f.columns[index].array; a != nil && readerByArray[a] == nil {
			scan.Check(a.memberIndex < len(members), "the file changed while it was being read")
			reader := &arrayReader{array: a}
			defer reader.close()
			reader.open(members[a.memberIndex], spill)
			readers = append(readers, reader)
			readerByArray[a] = reader
			rowSize += a.rowSize
		}
	}
	batchRowCount := int64(budget.BatchRows(1, 2*int64(rowSize))) // Rows are held both raw and decoded.
	for start := int64(0); start < f.Rows; start += batchRowCount {
		rowCount := int(min(batchRowCount, f.Rows-start))
		scan.Must(scan.Each(ctx, budget.Threads, len(readers), func(i int) error {
			readers[i].readRows(start, rowCount)
			return nil
		}))
		batch, err := scan.Columns(ctx, budget.Threads, rowCount, len(indices), func(i int) (data arrow.ArrayData, err error) {
			c := &f.columns[indices[i]]
			if c.array == nil {
				return arrays.AllNull(arrow.Null, rowCount), nil
			}
			err = scan.InColumn(f.Fields[indices[i]].Name, func() { data = c.decodeRows(readerByArray[c.array].rows) })
			return data, err
		})
		scan.Must(err)
		scan.Must(emit(batch))
	}
	return nil
}
