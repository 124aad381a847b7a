package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/klauspost/compress/s2"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	targetPageSize    = 240 << 10
	maxDictionarySize = 1 << 20 // Past this size, the rest of a chunk is plain.
)

// outputChunkMetadata adds the fields that a writer must store and our reader skips.
type outputChunkMetadata struct {
	Type      format.Type       `thrift:"1,required"`
	Encodings []format.Encoding `thrift:"2,required"`
	Path      []string          `thrift:"3,required"`
	chunkMetadata
}

// chunkWriter buffers the pages of one column chunk. All its byte slices are pooled.
type chunkWriter struct {
	*leaf
	path       []string
	metadata   chunkMetadata
	pages      [][]byte
	dictionary arrays.Interner

	// The open page. Its values are plain, or int32 indices, or one byte for each boolean.
	definitionLevels, repetitionLevels, values []byte
	hasIndices                                 bool
}

// addValues takes whole rows: their levels, and their values without the nulls.
func (w *chunkWriter) addValues(definitions, repetitions []byte, values arrow.ArrayData) {
	if values.Len() > 0 {
		useIndices := values.DataType().ID() == arrow.DICTIONARY && w.dictionary.Size()+4*w.dictionary.Len() < maxDictionarySize
		if useIndices != w.hasIndices && len(w.values) > 0 {
			w.flushPage()
		}
		w.hasIndices = useIndices
		if useIndices {
			w.dictionary.Recode(pool.View[int32](w.extendValues(4*values.Len())), values)
		} else {
			w.addPlain(values)
		}
	}
	w.definitionLevels = appendLevels(w.definitionLevels, definitions, 0, len(definitions))
	if w.repetition > 0 {
		w.repetitionLevels = appendLevels(w.repetitionLevels, repetitions, 0, len(repetitions))
	}
	w.metadata.Statistics.NullCount += int64(len(definitions) - values.Len())
	if max(len(w.values), len(w.definitionLevels)) >= targetPageSize {
		w.flushPage()
	}
}

func (w *chunkWriter) extendValues(size int) (added []byte) {
	w.values, added = arrays.Extend(w.values, size)
	return added
}

func (w *chunkWriter) addPlain(values arrow.ArrayData) {
	storedType := w.arrowType
	if w.Type.V == format.Int32 && w.arrowWidth < 4 {
		storedType = arrow.PrimitiveTypes.Int32
	}
	data := mustCast(values, storedType)
	defer data.Release()
	switch w.Type.V {
	case format.ByteArray:
		getValue := arrays.TextOf(data)
		for i := range data.Len() {
			value := getValue(i)
			w.values = plain.AppendByteArray(arrays.Reserve(w.values, 4+len(value)), value)
		}
	case format.Boolean:
		out := w.extendValues(data.Len())
		clear(out)
		for i := range out {
			if bitutil.BitIsSet(data.Buffers()[1].Bytes(), data.Offset()+i) {
				out[i] = 1
			}
		}
	default:
		out := w.extendValues(data.Len() * w.physicalWidth)
		copy(out, arrays.Raw(data))
		if arrow.IsDecimal(w.arrowType.ID()) { // Decimals are big-endian.
			for value := range slices.Chunk(out, w.physicalWidth) {
				slices.Reverse(value)
			}
		}
	}
}

func (w *chunkWriter) flushPage() {
	if len(w.definitionLevels) == 0 {
		return
	}
	header := format.DataPageHeader{NumValues: int32(len(w.definitionLevels)), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	scratch := pool.Get(len(w.definitionLevels) + len(w.values) + 256)
	defer pool.Put(scratch)
	body := pool.Get(len(w.repetitionLevels) + len(scratch))[:0]
	defer pool.Put(body)
	body = appendEncodedLevels(body, w.repetitionLevels, w.repetition, scratch)
	body = appendEncodedLevels(body, w.definitionLevels, w.definition, scratch)
	values := w.values
	if w.hasIndices && len(values) > 0 {
		var err error
		header.Encoding = format.RLEDictionary
		values, err = parquetgo.RLEDictionary.EncodeInt32(scratch, pool.View[int32](values))
		scan.Must(err)
	} else if w.Type.V == format.Boolean {
		values = scratch[:(len(values)+7)/8]
		packBits(values, w.values)
	}
	w.metadata.ValueCount += int64(header.NumValues)
	page := w.encodePage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, append(body, values...))
	w.pages = append(w.pages, page)
	w.definitionLevels = w.definitionLevels[:0]
	w.repetitionLevels = w.repetitionLevels[:0]
	w.values = w.values[:0]
}

// appendEncodedLevels appends levels with their size, unless the column has none.
func appendEncodedLevels(body, levels []byte, maxLevel byte, scratch []byte) []byte {
	if maxLevel == 0 {
		return body
	}
	if bytes.Equal(levels[1:], levels[:len(levels)-1]) { // One run, as in every page without nulls.
		return plain.AppendByteArray(body, append(binary.AppendUvarint(scratch[:0], uint64(len(levels))<<1), levels[0]))
	}
	encoded, err := (&rle.Encoding{BitWidth: bits.Len8(maxLevel)}).EncodeLevels(scratch, levels)
	scan.Must(err)
	return plain.AppendByteArray(body, encoded)
}

// getCodec leaves floats uncompressed: they hardly shrink, and trying costs more than all the rest.
func (w *chunkWriter) getCodec() format.CompressionCodec {
	if w.Type.V == format.Float || w.Type.V == format.Double {
		return format.Uncompressed
	}
	return format.Snappy
}

// encodePage returns a compressed page with its header, and counts it in the chunk's sizes.
func (w *chunkWriter) encodePage(header format.PageHeader, body []byte) []byte {
	if len(body) > math.MaxInt32/2 {
		panic(errors.New("a few thousand of its rows take more than 1 GiB, which is the limit for a Parquet page"))
	}
	header.UncompressedPageSize = int32(len(body))
	if w.getCodec() == format.Snappy {
		scratch := pool.Get(s2.MaxEncodedLen(len(body)))
		defer pool.Put(scratch)
		body = s2.EncodeSnappy(scratch, body) // parquet-go's codec uses the slower "better" mode.
	}
	header.CompressedPageSize = int32(len(body))
	header.CRC = int32(crc32.ChecksumIEEE(body))
	encodedHeader := encodeThrift(&header)
	page := append(append(pool.Get(len(encodedHeader) + len(body))[:0], encodedHeader...), body...)
	w.metadata.CompressedSize += int64(len(page))
	w.metadata.UncompressedSize += int64(len(encodedHeader)) + int64(header.UncompressedPageSize)
	return page
}

func (w *chunkWriter) getBufferedSize() int64 {
	openPageSize := len(w.definitionLevels) + len(w.repetitionLevels) + len(w.values)
	return w.metadata.CompressedSize + int64(openPageSize+2*w.dictionary.Size()+32*w.dictionary.Len())
}

// flushChunk writes the chunk to output, and resets the writer for the next row group.
func (w *chunkWriter) flushChunk(output *ipc.Counter) outputChunkMetadata {
	w.flushPage()
	encodings := []format.Encoding{format.Plain, format.RLE}
	w.metadata.Codec = w.getCodec()
	w.metadata.DataOffset = output.Written
	entries := w.dictionary.Finish(arrow.BinaryTypes.String, arrays.Mask{})
	defer entries.Release()
	if entries.Len() > 0 {
		w.addPlain(entries)
		header := format.DictionaryPageHeader{NumValues: int32(entries.Len())}
		page := w.encodePage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, w.values)
		w.pages = slices.Insert(w.pages, 0, page)
		w.metadata.DictionaryOffset = output.Written
		w.metadata.DataOffset += int64(len(page))
		encodings = append(encodings, format.RLEDictionary)
	}
	for _, page := range w.pages {
		_, err := output.Write(page)
		scan.Must(err)
	}
	for _, buffer := range append(w.pages, w.definitionLevels, w.repetitionLevels, w.values) {
		pool.Put(buffer)
	}
	metadata := outputChunkMetadata{Type: w.Type.V, Encodings: encodings, Path: w.path, chunkMetadata: w.metadata}
	*w = chunkWriter{leaf: w.leaf, path: w.path}
	return metadata
}
