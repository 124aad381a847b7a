package numpy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// array is a .npy file, or one member of a .npz file. Its first axis counts rows.
type array struct {
	memberIndex       int
	headerSize        int64
	rowCount          int64
	rowShape          []int
	itemSize, rowSize int
	isFortran         bool
	fields            []field
}

// member is the bytes of one array.
type member struct {
	name string
	size int64
	open func() (io.ReadCloser, error)
}

// listMembers returns the members of a .npz file, or a .npy file as one member with no name.
func listMembers(source io.ReaderAt, size int64) []member {
	head := make([]byte, len(zipMagic))
	scan.Fill(source, head, 0)
	if string(head) != zipMagic {
		return []member{{size: size, open: func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(source, 0, size)), nil }}}
	}
	archive, err := zip.NewReader(source, size)
	checkRead(err)
	if len(archive.File) > maxArrayCount {
		panic(fmt.Errorf("it has %d arrays, but the limit is %d: stack them into fewer", len(archive.File), maxArrayCount))
	}
	const maxDeflateRatio = 1032
	remainingSize := uint64(size) * maxDeflateRatio
	var members []member
	for _, file := range archive.File {
		scan.Check(file.UncompressedSize64 <= remainingSize, "a member of the archive has an impossible size")
		remainingSize -= file.UncompressedSize64
		members = append(members, member{file.Name, int64(file.UncompressedSize64), file.Open})
	}
	return members
}

func checkRead(err error) {
	if err != nil {
		panic(fmt.Errorf("the NumPy file is damaged or unreadable: %w", err))
	}
}

func describeArray(m member, memberIndex int) *array {
	content, err := m.open()
	checkRead(err)
	defer content.Close()
	header, headerSize := readHeader(content)
	a := &array{memberIndex: memberIndex, headerSize: headerSize}
	a.fields, a.itemSize = parseFields(header.Descr.Type)
	shape := header.Descr.Shape
	if len(shape) == 0 {
		panic(errors.New("it is a single value, not an array with a value for each row"))
	}
	a.rowCount = int64(shape[0])
	a.rowShape = shape[1:]
	a.rowSize = multiplySize(a.itemSize, a.rowShape)
	a.isFortran = header.Descr.Fortran && a.rowSize > a.itemSize
	dataSize := m.size - headerSize
	if dataSize%int64(a.rowSize) != 0 || dataSize/int64(a.rowSize) != a.rowCount {
		panic(fmt.Errorf("%w: %d bytes follow the header, which states %d rows of %d bytes", scan.ErrDamaged, dataSize, a.rowCount, a.rowSize))
	}
	return a
}

// arrayReader reads an array's rows in order.
type arrayReader struct {
	*array
	content io.ReadCloser
	// transposed holds a copy of an array in Fortran order, whose rows need random access.
	transposed *storage.SpillStream
	rows       []byte // the current batch, pooled
}

func (r *arrayReader) open(m member, spill *storage.SpillBuffer) {
	content, err := m.open()
	checkRead(err)
	r.content = content
	_, err = io.CopyN(io.Discard, content, r.headerSize)
	checkRead(err)
	if r.isFortran {
		r.transposed = spill.NewStream()
		_, err = io.CopyBuffer(r.transposed, content, make([]byte, 1<<20))
		checkRead(err)
	}
}

// readRows sets r.rows to count rows, of which the first has the index start.
func (r *arrayReader) readRows(start int64, count int) {
	pool.Put(r.rows)
	r.rows = pool.Get(count * r.rowSize)
	if r.isFortran {
		items := pool.Get(count * r.itemSize)
		defer pool.Put(items)
		for offset := 0; offset < r.rowSize; offset += r.itemSize {
			scan.Fill(r.transposed, items, int64(offset)*r.rowCount+start*int64(r.itemSize))
			copyStrided(r.rows[offset:], r.rowSize, items, r.itemSize, r.itemSize, count)
		}
		return
	}
	_, err := io.ReadFull(r.content, r.rows)
	checkRead(err)
	if start+int64(count) == r.rowCount {
		_, err = io.Copy(io.Discard, r.content) // The checksum is verified at the end of a member.
		checkRead(err)
	}
}

func (r *arrayReader) close() {
	pool.Put(r.rows)
	if r.content != nil {
		_ = r.content.Close() // It only recycles the decompressor.
	}
}
