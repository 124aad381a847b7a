package ipc

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// load returns n rows of s from row start on. It reads only the bytes of those
// rows, and checks every offset and code, so that later stages can trust them.
func (b *batch) load(s *stored, start int64, n int) arrow.ArrayData {
	scan.Check(start >= 0 && n >= 0 && n <= math.MaxInt32 && start+int64(n) <= s.rows, "a list points past its elements")
	switch s.kind {
	case typeNull:
		return arrays.Flat(arrow.Null, n, arrays.Mask{Nulls: n})
	case typeUnion, typeRunEnds, typeListView, typeLargeListView:
		panic(fmt.Errorf("its type, %s, is not supported: leave it out, or store it as plain values", s.result.Name()))
	}
	var mask arrays.Mask
	if s.nulls > 0 {
		mask = arrays.NewMask(loadBits(s.buffers[0], start, n), n)
	}
	switch s.kind {
	case typeBool:
		return arrays.Flat(s.result, n, mask, loadBits(s.buffers[1], start, n))
	case typeBinary, typeString, typeLargeBinary, typeLargeString:
		offsets, first, size := loadOffsets(s, start, n)
		return arrays.Flat(s.result, n, mask, arrays.OffsetsFor(s.result, offsets), s.buffers[2].part(first, int64(size)).load())
	case typeBinaryView, typeStringView:
		return loadViews(s, start, n, mask)
	case typeList, typeLargeList, typeMap:
		offsets, first, size := loadOffsets(s, start, n)
		return arrays.List(s.result, mask, offsets, b.load(&s.children[0], first, size))
	case typeFixedList, typeStruct:
		each := 1
		if list, ok := s.result.(*arrow.FixedSizeListType); ok {
			each = int(list.Len())
		}
		children := make([]arrow.ArrayData, len(s.children))
		for i := range children {
			children[i] = b.load(&s.children[i], start*int64(each), n*each)
		}
		return arrays.Nested(s.result, n, mask, children)
	}
	values := loadFixed(s.buffers[1], start, n, s.width)
	if s.entries != nil {
		return b.loadCoded(s, n, mask, values)
	}
	if width := arrays.Width(s.result); width != s.width { // a 32- or 64-bit decimal
		defer values.Release()
		wide, out := pool.Buffer[byte](n * width)
		for i := range n {
			value := out[i*width:][:width]
			arrays.SignExtend(value, copy(value, values.Bytes()[i*s.width:][:s.width]))
		}
		return arrays.Flat(s.result, n, mask, wide)
	}
	return arrays.Flat(s.result, n, mask, values)
}

func loadFixed(r region, start int64, n, width int) *memory.Buffer {
	return r.part(start*int64(width), int64(n)*int64(width)).load()
}

func loadBits(r region, start int64, n int) *memory.Buffer {
	skip := int(start % 8)
	bytes := loadFixed(r, start/8, (skip+n+7)/8, 1)
	defer bytes.Release()
	return arrays.CopyBits(bytes.Bytes(), skip, n)
}

// loadOffsets returns int32 offsets that begin at zero, and the span that they cover.
func loadOffsets(s *stored, start int64, n int) (offsets *memory.Buffer, first int64, size int) {
	if n == 0 { // An empty array need not store an offset.
		offsets, _ = arrays.Sequence(1)
		return offsets, 0, 0
	}
	raw := loadFixed(s.buffers[1], start, n+1, s.width)
	defer raw.Release()
	offsets, out := pool.Buffer[int32](n + 1)
	if s.width == 4 {
		first = rebase(out, pool.View[int32](raw.Bytes()))
	} else {
		first = rebase(out, pool.View[int64](raw.Bytes()))
	}
	return offsets, first, int(out[n])
}

func rebase[T int32 | int64](out []int32, offsets []T) int64 {
	first, previous := offsets[0], T(0)
	for i, offset := range offsets {
		scan.Check(offset >= previous && offset-first <= math.MaxInt32, "offsets are out of order")
		out[i], previous = int32(offset-first), offset
	}
	return int64(first)
}

// loadViews copies string or binary views into a plain array.
func loadViews(s *stored, start int64, n int, mask arrays.Mask) arrow.ArrayData {
	views := loadFixed(s.buffers[1], start, n, arrays.ViewSize)
	defer views.Release()
	// Values mostly follow each other, so one window on the data serves many rows.
	const windowSize = 64 << 10
	window, shown := pool.Get(windowSize), arrays.View{}
	defer func() { pool.Put(window) }()
	var texts arrays.Texts
	for i := range n {
		if !mask.Has(i) {
			texts.Add(nil)
			continue
		}
		view := arrays.ViewAt(views.Bytes(), i)
		if view.Inline != nil {
			texts.Add(view.Inline)
			continue
		}
		scan.Check(2+view.Buffer < len(s.buffers), "a view's buffer index is out of range")
		data := s.buffers[2+view.Buffer]
		value := data.part(int64(view.Start), int64(view.End-view.Start))
		if value.memory != nil {
			texts.Add(value.memory.Bytes()[value.offset:][:value.size])
			continue
		}
		if view.Buffer != shown.Buffer || view.Start < shown.Start || view.End > shown.End {
			ahead := 0
			if view.Buffer == shown.Buffer && view.Start >= shown.Start && view.Start <= shown.End {
				ahead = windowSize
			}
			shown = view
			shown.End = min(view.End+ahead, int(data.size))
			window = arrays.Reserve(window[:0], shown.End-shown.Start)[:shown.End-shown.Start]
			scan.Fill(value.file, window, value.offset)
		}
		texts.Add(window[view.Start-shown.Start : view.End-shown.Start])
	}
	return texts.Finish(s.result, mask)
}

func (b *batch) loadCoded(s *stored, n int, mask arrays.Mask, values *memory.Buffer) arrow.ArrayData {
	defer values.Release()
	entries := b.dictionaries[s.id]
	if entries == nil {
		scan.Check(mask.Nulls == n, "a dictionary is missing")
		return arrays.AllNull(s.result, n)
	}
	buffer, codes := pool.Buffer[int32](n)
	limit := uint64(entries.Len())
	if arrow.IsSignedInteger(s.codes.ID()) {
		limit = min(limit, 1<<(8*s.width-1))
	}
	switch s.width {
	case 1:
		checkCodes(codes, values.Bytes(), limit, mask)
	case 2:
		checkCodes(codes, pool.View[uint16](values.Bytes()), limit, mask)
	case 4:
		checkCodes(codes, pool.View[uint32](values.Bytes()), limit, mask)
	default:
		checkCodes(codes, pool.View[uint64](values.Bytes()), limit, mask)
	}
	return arrays.Coded(s.result, n, mask, buffer, arrays.Retained(entries))
}

func checkCodes[T uint8 | uint16 | uint32 | uint64](out []int32, codes []T, limit uint64, mask arrays.Mask) {
	for i, code := range codes {
		if uint64(code) >= limit {
			scan.Check(!mask.Has(i), "a code is not in its dictionary")
			code = 0
		}
		out[i] = int32(code)
	}
}
