// Package pool recycles large buffers, so that streaming costs no page faults
// and little garbage collection. Memory from it is not zeroed.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/memory"
)

// smallest is the exponent of the least size: 64 bytes, Arrow's alignment.
const smallest = 6

var classes [bits.UintSize]sync.Pool

// Allocator hands out recycled, unzeroed memory. Use it only for Arrow buffers
// that arrowfit fills completely: Arrow's builders and readers expect zeros.
var Allocator memory.Allocator = allocator{}

// Get returns size bytes of arbitrary content.
func Get(size int) []byte {
	class := max(smallest, bits.Len(uint(max(size, 1)-1)))
	if first, ok := classes[class].Get().(*byte); ok {
		return unsafe.Slice(first, 1<<class)[:size]
	}
	return make([]byte, size, 1<<class)
}

// Put takes back a slice from Get, which must not be used afterwards.
func Put(b []byte) {
	if cap(b) >= 1<<smallest {
		classes[bits.Len(uint(cap(b)))-1].Put(unsafe.SliceData(b))
	}
}

// Number is a type whose slices may view raw bytes.
type Number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Buffer returns an Arrow buffer of n values and a view of them. Releasing the
// buffer recycles it.
func Buffer[T Number](n int) (*memory.Buffer, []T) {
	var zero T
	buffer := memory.NewBufferWithAllocator(Get(n*int(unsafe.Sizeof(zero))), Allocator)
	return buffer, View[T](buffer.Bytes())
}

// View returns b's memory as values of type T.
func View[T Number](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

// IsAligned reports whether the address of b is a multiple of alignment.
func IsAligned(b []byte, alignment int) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(alignment) == 0
}

// Bytes returns the memory of values.
func Bytes[T Number](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

type allocator struct{}

func (allocator) Allocate(size int) []byte { return Get(size) }
func (allocator) Free(b []byte)            { Put(b) }

func (allocator) Reallocate(size int, b []byte) []byte {
	if size <= cap(b) {
		return b[:size]
	}
	grown := Get(size)
	copy(grown, b)
	Put(b)
	return grown
}
