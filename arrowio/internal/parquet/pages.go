package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"sync"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	maxPageValueCount = 1 << 28
	maxPageHeaderSize = 16 << 20 // Statistics in a header can hold long values.
	// chunkOverhead is roughly the memory of an open chunk apart from its page data.
	chunkOverhead = 4 << 10
)

// chunkType is everything that decoding a chunk's pages depends on.
type chunkType struct {
	physicalType                 format.Type
	typeLength                   int32
	maxDefinition, maxRepetition byte
	codec                        format.CompressionCodec
	hasEmptyPage                 bool
}

var chunkTemplates sync.Map // chunkType to *parquetgo.FileColumnChunk

// getChunkTemplate returns the chunk of a one-column file that starts at offset 0, so
// its PagesFrom decodes any chunk of type t. Opening the real file with parquet-go
// is not possible beyond 65,535 columns, and would keep its whole footer in memory.
func getChunkTemplate(t chunkType) *parquetgo.FileColumnChunk {
	if template, ok := chunkTemplates.Load(t); ok {
		return template.(*parquetgo.FileColumnChunk)
	}
	schema := []format.SchemaElement{{NumChildren: thrift.New[int32](1)}}
	for level := range t.maxDefinition {
		repetition := format.Optional
		if level < t.maxRepetition {
			repetition = format.Repeated
		}
		schema = append(schema, format.SchemaElement{RepetitionType: thrift.New(repetition), NumChildren: thrift.New[int32](1)})
	}
	schema = append(schema, format.SchemaElement{Type: thrift.New(t.physicalType), TypeLength: thrift.New(t.typeLength)})
	chunk := format.ColumnChunk{MetaData: format.ColumnMetaData{Type: t.physicalType, Codec: t.codec, TotalCompressedSize: math.MaxInt64}}
	group := format.RowGroup{NumRows: 1, Columns: []format.ColumnChunk{chunk}}
	content := append([]byte(magic), encodeFooter(&format.FileMetaData{Schema: schema, RowGroups: []format.RowGroup{group}})...)
	options := []parquetgo.FileOption{parquetgo.SkipBloomFilters(true), parquetgo.SkipPageIndex(true), parquetgo.ReadBufferSize(512)}
	if t.hasEmptyPage {
		options = append(options, parquetgo.FileCompressionCodecs(emptyInputCodec{parquetgo.LookupCompressionCodec(t.codec)}))
	}
	file, err := parquetgo.OpenFile(bytes.NewReader(content), int64(len(content)), options...)
	scan.Must(err)
	template := file.RowGroups()[0].ColumnChunks()[0].(*parquetgo.FileColumnChunk)
	chunkTemplates.Store(t, template)
	return template
}

// emptyInputCodec accepts the zero bytes that parquet-mr writes for the values of a
// version 2 page with only nulls.
type emptyInputCodec struct{ compress.Codec }

func (c emptyInputCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

// openPages validates a chunk's page headers and returns its pages. With
// prefetch, a goroutine decodes one page ahead.
func openPages(l *leaf, source io.ReaderAt, chunk *chunkMetadata, prefetch bool) parquetgo.Pages {
	if chunk.Codec == format.LZO {
		panic(errors.New("it is compressed with LZO, which is not supported: rewrite it with Snappy or Zstandard"))
	}
	scan.Check(chunk.Codec >= 0 && chunk.Codec <= format.Lz4Raw, "the compression codec is unknown")
	_, hasEmptyPage := inspectPages(l, source, chunk)
	template := getChunkTemplate(chunkType{l.Type.V, l.TypeLength.V, l.definition, l.repetition, chunk.Codec, hasEmptyPage})
	pages := guardedPages{template.PagesFrom(io.NewSectionReader(source, chunk.getRange().Start, chunk.CompressedSize))}
	if prefetch {
		return parquetgo.AsyncPages(pages)
	}
	return pages
}

// guardedPages reports parquet-go's errors and panics as damaged data.
type guardedPages struct{ parquetgo.Pages }

func (p guardedPages) ReadPage() (page parquetgo.Page, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: parquet-go cannot decode a page: %v", scan.ErrDamaged, cause)
		}
	}()
	page, err = p.Pages.ReadPage()
	if errors.Is(err, parquetgo.ErrCorrupted) || errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: %s", scan.ErrDamaged, removeTemplatePath(err))
	} else if err != nil {
		return nil, fmt.Errorf("a page is damaged, unreadable or in an unsupported encoding: %s", removeTemplatePath(err))
	}
	return page, nil
}

// templatePath matches the column path of a template in parquet-go's error messages.
var templatePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` of column "\.*"`) })

func removeTemplatePath(err error) string { return templatePath().ReplaceAllString(err.Error(), "") }

// inspectPages checks the sizes in a chunk's page headers, which parquet-go allocates
// without a check. It returns the peak memory that reading the chunk takes, and
// whether a version 2 page has no value bytes.
func inspectPages(l *leaf, source io.ReaderAt, chunk *chunkMetadata) (peakSize int64, hasEmptyPage bool) {
	const maxCompressionRatio = 1 << 16 // twice what Zstandard can reach
	var dictionarySize int64
	remainder := chunk.getRange()
	for remainingCount := chunk.ValueCount; remainingCount > 0; {
		header := readPageHeader(source, &remainder)
		size := int64(header.UncompressedPageSize)
		maxSize := max(min(chunk.UncompressedSize, int64(header.CompressedPageSize)*maxCompressionRatio), maxPageHeaderSize)
		scan.Check(size >= 0 && size <= maxSize, "a page's uncompressed size is invalid")
		valueCount := int64(header.DataPageHeader.V.NumValues)
		switch header.Type {
		case format.DictionaryPage:
			scan.Check(int64(header.DictionaryPageHeader.V.NumValues) <= 8*size, "a dictionary's value count is invalid")
			dictionarySize = size
			if l.Type.V == format.ByteArray {
				dictionarySize *= 2 // stringBatch has a copy.
			}
			continue
		case format.DataPageV2:
			v2 := &header.DataPageHeaderV2.V
			valueCount = int64(v2.NumValues)
			hasEmptyPage = hasEmptyPage || header.CompressedPageSize == v2.DefinitionLevelsByteLength+v2.RepetitionLevelsByteLength
		}
		scan.Check(valueCount >= 0 && valueCount <= min(remainingCount, maxPageValueCount), "the pages hold more values than the footer says")
		remainingCount -= valueCount
		// Levels take up to two bytes for each value, and values or indices their width.
		peakSize = max(peakSize, max(size, valueCount*int64(max(l.physicalWidth, 4)))+2*valueCount)
	}
	// parquet-go rounds its buffers up to size classes.
	return (peakSize+dictionarySize)*3/2 + chunkOverhead, hasEmptyPage
}

// readPageHeader decodes the header at the start of remainder, and advances that past the page.
func readPageHeader(source io.ReaderAt, remainder *scan.Range) *format.PageHeader {
	available := remainder.End - remainder.Start
	scan.Check(available > 0, "the pages hold fewer values than the footer says")
	for readSize := int64(256); ; readSize *= 16 {
		data := pool.Get(int(min(readSize, available)))
		scan.Fill(source, data, remainder.Start)
		header := new(format.PageHeader)
		headerSize, err := decodeThrift(data, header)
		pool.Put(data)
		if err != nil && readSize < min(available, maxPageHeaderSize) {
			continue
		}
		remainder.Start += int64(headerSize) + int64(header.CompressedPageSize)
		scan.Check(err == nil && header.CompressedPageSize >= 0 && remainder.Start <= remainder.End, "a page header is invalid")
		return header
	}
}
