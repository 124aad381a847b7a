package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

// footer is the subset of format.FileMetaData that arrowfit uses. A complete
// format.ColumnChunk takes over 500 bytes, which is too much for a wide file with
// many row groups. M is chunkMetadata for reading and outputChunkMetadata for writing.
type footer[M any] struct {
	Version   int32                  `thrift:"1,required"`
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowCount  int64                  `thrift:"3,required"`
	RowGroups []rowGroup[M]          `thrift:"4,required"`
	Metadata  []format.KeyValue      `thrift:"5,optional"`
	CreatedBy string                 `thrift:"6,optional"`
}

type rowGroup[M any] struct {
	Chunks           []columnChunk[M] `thrift:"1,required"`
	UncompressedSize int64            `thrift:"2,required"`
	RowCount         int64            `thrift:"3,required"`
}

type columnChunk[M any] struct {
	FilePath   string    `thrift:"1,optional"`
	FileOffset int64     `thrift:"2,required"`
	Metadata   M         `thrift:"3,optional"`
	Encryption *struct{} `thrift:"8,optional"`
}

type chunkMetadata struct {
	Codec            format.CompressionCodec `thrift:"4,required"`
	ValueCount       int64                   `thrift:"5,required"`
	UncompressedSize int64                   `thrift:"6,required"`
	CompressedSize   int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       struct {
		NullCount int64 `thrift:"3,writezero"`
	} `thrift:"12,optional,writezero"`
}

type inputRowGroup = rowGroup[chunkMetadata]

// getRange returns the chunk's bytes in the file. Some writers store 0 for an absent offset.
func (c *chunkMetadata) getRange() scan.Range {
	start := c.DictionaryOffset
	if start <= 0 || c.DataOffset > 0 && c.DataOffset < start {
		start = c.DataOffset
	}
	return scan.Range{Start: start, End: start + c.CompressedSize}
}

// readFooter returns the decoded footer and its encoded size.
func readFooter(source scan.Source) (*footer[chunkMetadata], int64) {
	const firstReadSize = 64 << 10 // Most footers need no second request.
	fileSize := source.Size()
	scan.Check(fileSize >= 12, "the Parquet file has no footer")
	tail := make([]byte, min(fileSize, firstReadSize))
	scan.Fill(source, tail, fileSize-int64(len(tail)))
	tail, trailer := tail[:len(tail)-8], tail[len(tail)-8:]
	if string(trailer[4:]) == encryptedMagic {
		panic(errors.New("it is an encrypted Parquet file: decrypt it first"))
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	scan.Check(string(trailer[4:]) == magic && size <= fileSize-12, "the Parquet file has no footer")
	if size > scan.MaxMetadata {
		panic(errors.New("its footer is larger than 256 MiB, which is the limit: write fewer row groups to each file"))
	}
	if size > int64(len(tail)) {
		tail = make([]byte, size)
		scan.Fill(source, tail, fileSize-8-size)
	}
	result := new(footer[chunkMetadata])
	if _, err := decodeThrift(tail[int64(len(tail))-size:], result); err != nil {
		panic(fmt.Errorf("%w: invalid Parquet footer: %w", scan.ErrDamaged, err))
	}
	return result, size
}

// encodeFooter returns the bytes that end a file: the footer, its size and the magic bytes.
func encodeFooter(metadata any) []byte {
	encoded := encodeThrift(metadata)
	return append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...)
}

func encodeThrift(value any) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	scan.Must(err)
	return encoded
}

// decodeThrift decodes the struct at the start of data, and returns its encoded size.
func decodeThrift(data []byte, value any) (int, error) {
	reader := &depthLimiter{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data).(thriftReader)}
	err := thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
}

// thriftReader includes Discard, without which the decoder cannot skip a string.
type thriftReader interface {
	thrift.Reader
	Discard(size int) (int, error)
}

// depthLimiter fails on a long sequence of containers that open while none closes.
// The decoder recurses without a limit, so a region of a file that was overwritten
// with a byte such as 0xCC would overflow the stack, which cannot be recovered.
type depthLimiter struct {
	thriftReader
	openedCount int
}

func (d *depthLimiter) ReadField() (thrift.Field, error) {
	field, err := d.thriftReader.ReadField()
	if field.Type == thrift.STOP {
		d.openedCount = 0
	}
	return field, d.countContainer(field.Type, err)
}

func (d *depthLimiter) ReadList() (thrift.List, error) {
	list, err := d.thriftReader.ReadList()
	return list, d.countContainer(list.Type, err)
}

func (d *depthLimiter) countContainer(kind thrift.Type, err error) error {
	const maxDepth = 64
	if kind == thrift.STRUCT || kind == thrift.LIST {
		d.openedCount++
	}
	if d.openedCount > maxDepth || kind == thrift.MAP || kind == thrift.SET { // Parquet has no maps or sets.
		return errors.New("unexpected Thrift nesting")
	}
	return err
}
