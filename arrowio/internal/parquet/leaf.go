package parquet

import (
	"bytes"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// leafReader cuts the pages of one column chunk into batches.
type leafReader struct {
	*leaf
	source     io.ReaderAt
	chunk      *chunkMetadata
	sharePages bool // whether a batch may refer to a page's memory, which keeps the page alive
	prefetch   bool

	pages       parquetgo.Pages // nil until the first page is needed
	unreadCount int64           // of values in the pages that are not loaded yet
	page        parquetgo.Page
	levelIndex  int // the next level in page
	valueIndex  int // the next value in page, not counting nulls
	dictionary  []byte

	// The current batch. All slices are pooled.
	values                             []byte         // physical values, without gaps for nulls
	sharedValues                       *memory.Buffer // replaces values if one page holds them all
	valueCount                         int
	definitionLevels, repetitionLevels []byte
	strings                            stringBatch
}

// loadPage advances to a page with unread levels, and reports whether there is one.
func (r *leafReader) loadPage() bool {
	for r.page == nil || r.levelIndex == int(r.page.NumValues()) {
		parquetgo.Release(r.page)
		r.page = nil
		if r.unreadCount <= 0 {
			return false
		}
		if r.pages == nil {
			r.pages = openPages(r.leaf, r.source, r.chunk, r.prefetch)
		}
		page, err := r.pages.ReadPage()
		scan.Must(err)
		r.page = page
		r.unreadCount -= page.NumValues()
		r.levelIndex = 0
		r.valueIndex = 0
	}
	return true
}

func (r *leafReader) close() {
	parquetgo.Release(r.page)
	if r.pages != nil {
		_ = r.pages.Close() // It only recycles buffers.
	}
	pool.Put(r.definitionLevels)
	pool.Put(r.repetitionLevels)
	arrays.Release([]arrow.ArrayData{r.strings.dictionary})
}

// readRows collects the levels and values of the next rowCount rows. A flat
// column needs no repetition levels.
func (r *leafReader) readRows(rowCount int, isFlat bool) {
	r.definitionLevels = r.definitionLevels[:0]
	r.repetitionLevels = r.repetitionLevels[:0]
	r.valueCount = 0
	remainingRows := rowCount
	// A repeated row may continue in the next page.
	for (remainingRows > 0 || r.repetition > 0) && r.loadPage() {
		start := r.levelIndex
		r.levelIndex, remainingRows = r.findBatchEnd(remainingRows)
		count := r.levelIndex - start
		if !isFlat || r.definition > 0 {
			r.definitionLevels = appendLevels(r.definitionLevels, r.page.DefinitionLevels(), start, count)
		}
		if !isFlat {
			r.repetitionLevels = appendLevels(r.repetitionLevels, r.page.RepetitionLevels(), start, count)
		}
		if r.definition > 0 {
			count = bytes.Count(r.definitionLevels[len(r.definitionLevels)-count:], []byte{r.definition})
		}
		r.takeValues(count, rowCount, isFlat)
		if r.levelIndex < int(r.page.NumValues()) {
			break
		}
	}
	scan.Check(remainingRows == 0 && (isFlat || r.repetitionLevels[0] == 0), "a column has too few rows")
}

// findBatchEnd returns the index in the page at which rowCount more rows end, and
// how many of those rows start beyond the page.
func (r *leafReader) findBatchEnd(rowCount int) (end, remainingRows int) {
	if r.repetition == 0 {
		count := min(rowCount, int(r.page.NumValues())-r.levelIndex)
		return r.levelIndex + count, rowCount - count
	}
	repetitions := r.page.RepetitionLevels()
	for end = r.levelIndex; ; end++ {
		distance := bytes.IndexByte(repetitions[end:], 0)
		if distance < 0 {
			return len(repetitions), rowCount
		}
		end += distance
		if rowCount == 0 {
			return end, 0
		}
		rowCount--
	}
}

// appendLevels appends count levels of a page. A page omits levels that are always 0.
func appendLevels(levels, pageLevels []byte, start, count int) []byte {
	levels, added := arrays.Extend(levels, count)
	if len(pageLevels) == 0 {
		clear(added)
	} else {
		copy(added, pageLevels[start:])
	}
	return levels
}

// takeValues moves count values from the page to a batch of rowCount rows.
func (r *leafReader) takeValues(count, rowCount int, isFlat bool) {
	if count == 0 {
		return
	}
	start := r.valueIndex
	r.valueIndex += count
	r.valueCount += count
	pageValues := r.page.Data()
	data, offsets := pageValues.Data()
	dictionary := r.page.Dictionary()
	if isFlat && count == rowCount && dictionary == nil && r.sharePages && !r.needsConversion() {
		data = sliceValues(data, start, count, r.physicalWidth)
		if pool.IsAligned(data, min(r.physicalWidth, 8)) {
			parquetgo.Retain(r.page)
			r.sharedValues = memory.NewBufferWithAllocator(data, pageOwner{page: r.page})
			return
		}
		copy(r.extendValues(count, rowCount), data)
		return
	}
	out := r.extendValues(count, rowCount)
	switch isByteArray := r.Type.V == format.ByteArray; {
	case dictionary != nil && isByteArray:
		copy(out, sliceValues(data, start, count, 4))
		r.strings.addIndices(dictionary, pool.View[int32](out), r.arrowType)
	case dictionary != nil:
		if r.dictionary == nil {
			r.dictionary = r.getFixedWidthEntries(dictionary)
		}
		gatherValues(out, r.dictionary, pool.View[int32](sliceValues(data, start, count, 4)), r.physicalWidth)
	case isByteArray:
		scan.Check(start+count < len(offsets), "levels and values disagree")
		r.strings.addPlain(data, offsets[start:start+count+1], pool.View[int32](r.values[:len(r.values)-len(out)]))
	default:
		r.copyValues(out, data, start)
	}
}

// getFixedWidthEntries returns physicalWidth bytes for each entry. They are valid while the chunk is open.
func (l *leaf) getFixedWidthEntries(dictionary parquetgo.Dictionary) []byte {
	entries := dictionary.Page().Data()
	data, _ := entries.Data()
	if l.Type.V != format.Boolean {
		return sliceValues(data, 0, dictionary.Len(), l.physicalWidth)
	}
	unpacked := make([]byte, dictionary.Len())
	l.copyValues(unpacked, data, 0)
	return unpacked
}

// extendValues returns the memory for count more values, and reserves it for at least rowCount.
func (r *leafReader) extendValues(count, rowCount int) (added []byte) {
	r.values = arrays.Reserve(r.values, rowCount*r.physicalWidth-len(r.values))
	r.values, added = arrays.Extend(r.values, count*r.physicalWidth)
	return added
}

// copyValues fills out with fixed-width values, starting at index start of data.
func (l *leaf) copyValues(out, data []byte, start int) {
	if l.Type.V != format.Boolean {
		copy(out, sliceValues(data, start, len(out)/l.physicalWidth, l.physicalWidth))
		return
	}
	scan.Check(start+len(out) <= 8*len(data), "levels and values disagree")
	for i := range out {
		out[i] = data[(start+i)>>3] >> ((start + i) & 7) & 1
	}
}

func sliceValues(data []byte, start, count, width int) []byte {
	scan.Check((start+count)*width <= len(data), "levels and values disagree")
	return data[start*width:][: count*width : count*width]
}

// pageOwner releases a page when Arrow frees the buffer that refers to its memory.
type pageOwner struct {
	memory.Allocator
	page parquetgo.Page
}

func (o pageOwner) Free([]byte) { parquetgo.Release(o.page) }

// buildArray returns the values that readRows collected. Byte arrays are dictionary-encoded.
func (r *leafReader) buildArray() arrow.ArrayData {
	slotCount := r.valueCount
	var mask arrays.Mask
	if r.valueCount < len(r.definitionLevels) {
		slotCount, mask = r.findLeafSlots(r.definitionLevels)
		scan.Check(slotCount-mask.Nulls == r.valueCount, "levels and values disagree")
	}
	if shared := r.sharedValues; shared != nil {
		r.sharedValues = nil
		return arrays.Flat(r.arrowType, slotCount, mask, shared)
	}
	values := r.values
	if values == nil {
		values = pool.Get(0)
	}
	r.values = nil
	if r.arrowType.ID() == arrow.NULL {
		mask.Release()
		return arrays.Flat(arrow.Null, slotCount, arrays.Mask{Nulls: slotCount})
	}
	var entries arrow.ArrayData
	if r.Type.V == format.ByteArray {
		entries = r.strings.finish(pool.View[int32](values), slotCount, r.arrowType)
		defer entries.Release()
	}
	values = r.convertValues(values, entries)
	values, _ = arrays.Extend(values, mask.Nulls*r.arrowWidth)
	if mask.Nulls > 0 {
		insertNulls(values, r.arrowWidth, mask)
	}
	switch {
	case arrays.IsText(r.arrowType):
		codedType := arrays.CodedText
		if r.arrowType.ID() != arrow.STRING {
			codedType = &arrow.DictionaryType{IndexType: codedType.IndexType, ValueType: r.arrowType}
		}
		return arrays.Coded(codedType, slotCount, mask, arrays.Own(values), arrays.Retained(entries))
	case r.Type.V == format.Boolean:
		defer pool.Put(values)
		bits := arrays.Bitmap(slotCount)
		packBits(bits.Bytes(), values)
		return arrays.Flat(r.arrowType, slotCount, mask, bits)
	}
	return arrays.Flat(r.arrowType, slotCount, mask, arrays.Own(values))
}
