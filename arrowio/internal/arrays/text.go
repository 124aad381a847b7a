package arrays

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// Sizes in the layout of string and binary views.
const (
	ViewSize   = 16 // bytes of one view
	viewInline = 12 // the longest value that lies in the view itself
)

var errTooLarge = errors.New("one batch of it holds more than 2 GiB of text or 2^31 list elements")

// IsText reports whether t is a string or binary type of any layout.
func IsText(t arrow.DataType) bool {
	_, ok := t.(arrow.BinaryDataType)
	return ok
}

// TextOf returns a function that gives the bytes of a row of text that is not null.
func TextOf(data arrow.ArrayData) func(row int) []byte {
	if _, ok := data.DataType().(arrow.BinaryViewDataType); ok {
		return func(row int) []byte {
			view := ViewAt(data.Buffers()[1].Bytes(), data.Offset()+row)
			if view.Inline != nil {
				return view.Inline
			}
			return data.Buffers()[2+view.Buffer].Bytes()[view.Start:view.End]
		}
	}
	span, bytes := Spans(data), contents(data.Buffers()[2])
	return func(row int) []byte {
		start, end := span(row)
		return bytes[start:end]
	}
}

// View is a short value itself, or else the place of a long one.
type View struct {
	Inline             []byte
	Buffer, Start, End int
}

// ViewAt decodes view i of a buffer of views.
func ViewAt(views []byte, i int) View {
	view := views[i*ViewSize:][:ViewSize]
	size := int(binary.LittleEndian.Uint32(view))
	if size <= viewInline {
		return View{Inline: view[4 : 4+size]}
	}
	start := int(binary.LittleEndian.Uint32(view[12:]))
	return View{Buffer: int(binary.LittleEndian.Uint32(view[8:])), Start: start, End: start + size}
}

// Texts collects the values of a string or binary array. Its zero value is empty.
type Texts struct {
	offsets, bytes []byte
}

// Len returns the number of values.
func (t *Texts) Len() int { return max(len(t.offsets)/4-1, 0) }

// Size returns the total length of the values.
func (t *Texts) Size() int { return len(t.bytes) }

// Add appends a copy of value. It panics with an error past 2 GiB.
func (t *Texts) Add(value []byte) {
	if t.offsets == nil {
		t.start()
	}
	if len(t.bytes)+len(value) > math.MaxInt32 {
		panic(errTooLarge)
	}
	t.bytes = append(Reserve(t.bytes, len(value)), value...)
	t.offsets = binary.LittleEndian.AppendUint32(Reserve(t.offsets, 4), uint32(len(t.bytes)))
}

// AddAll appends the values that consecutive offsets delimit in data.
func (t *Texts) AddAll(data []byte, offsets []uint32) {
	if len(offsets) < 2 {
		return
	}
	shift := uint32(len(t.bytes)) - offsets[0]
	t.Add(data[offsets[0]:offsets[len(offsets)-1]])
	var added []byte
	t.offsets, added = Extend(t.offsets[:len(t.offsets)-4], 4*(len(offsets)-1))
	ends := pool.View[uint32](added)
	for i := range ends {
		ends[i] = offsets[i+1] + shift
	}
}

// Finish returns the values as an array of type as, and leaves t empty.
func (t *Texts) Finish(as arrow.DataType, mask Mask) arrow.ArrayData {
	if t.offsets == nil {
		t.start()
	}
	defer func() { *t = Texts{} }()
	return Flat(as, t.Len(), mask, OffsetsFor(as, Own(t.offsets)), Own(t.bytes))
}

func (t *Texts) start() {
	t.offsets, t.bytes = append(pool.Get(0), 0, 0, 0, 0), pool.Get(0)
}

// Reserve returns b, which is nil or from the pool, with room for n more bytes.
func Reserve(b []byte, n int) []byte {
	if len(b)+n <= cap(b) {
		return b
	}
	return pool.Allocator.Reallocate(len(b)+n, b)[:len(b)]
}

// Extend returns b, which is nil or from the pool, with n more bytes of arbitrary
// content, and those bytes.
func Extend(b []byte, n int) (extended, added []byte) {
	extended = Reserve(b, n)[:len(b)+n]
	return extended, extended[len(b):]
}

// Own wraps bytes from the pool in a buffer that gives them back on release.
func Own(b []byte) *memory.Buffer { return memory.NewBufferWithAllocator(b, pool.Allocator) }

// Interner merges dictionaries. It holds their distinct entries, in order of first appearance.
type Interner struct {
	Texts
	codes map[string]int32

	last      arrow.ArrayData // the previous dictionary, which often comes again
	lastCodes []int32
}

// Recode sets out to the codes, among the merged entries, of the rows of coded text.
func (in *Interner) Recode(out []int32, data arrow.ArrayData) {
	if dictionary := data.Dictionary(); dictionary != in.last {
		Release([]arrow.ArrayData{in.last})
		in.last, in.lastCodes = Retained(dictionary), in.lastCodes[:0]
		text := TextOf(dictionary)
		for i := range dictionary.Len() {
			in.lastCodes = append(in.lastCodes, in.code(text(i)))
		}
	}
	table := in.lastCodes
	for row, code := range Values[uint32](data) {
		if out[row] = 0; int(code) < len(table) { // The code of a null may be anything.
			out[row] = table[code]
		}
	}
}

// Finish returns the merged entries as an array of type as, and resets the interner.
func (in *Interner) Finish(as arrow.DataType, mask Mask) arrow.ArrayData {
	Release([]arrow.ArrayData{in.last})
	entries := in.Texts.Finish(as, mask)
	*in = Interner{}
	return entries
}

func (in *Interner) code(value []byte) int32 {
	code, ok := in.codes[string(value)]
	if !ok {
		if in.codes == nil {
			in.codes = map[string]int32{}
		}
		code = int32(in.Len())
		in.codes[string(value)] = code
		in.Add(value)
	}
	return code
}
