package ipc

import (
	"encoding/binary"
	"iter"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// table reads the fields of a FlatBuffers table by their number in Arrow's
// Schema.fbs, Message.fbs and File.fbs. The Go FlatBuffers runtime has no
// verifier, so this type checks every offset itself.
type table struct {
	buffer   []byte
	position int
}

func rootTable(buffer []byte) table { return table{buffer: buffer}.follow(0) }

func (t table) slice(position, size int) []byte {
	scan.Check(position >= 0 && size <= len(t.buffer)-position, "a FlatBuffers offset is out of bounds")
	return t.buffer[position : position+size]
}

// readUnsigned reads a little-endian integer of size bytes.
func (t table) readUnsigned(position, size int) int {
	var word [8]byte
	copy(word[:], t.slice(position, size))
	return int(binary.LittleEndian.Uint64(word[:]))
}

// follow returns the table or vector that the offset at position refers to.
func (t table) follow(position int) table {
	return table{t.buffer, position + t.readUnsigned(position, 4)}
}

// offset returns a field's offset from the table's position, or 0 if it is absent.
func (t table) offset(field int) int {
	vtable := t.position - int(int32(t.readUnsigned(t.position, 4)))
	entry := 4 + 2*field
	if entry >= t.readUnsigned(vtable, 2) {
		return 0
	}
	return t.readUnsigned(vtable+entry, 2)
}

func (t table) readScalar(field, size, defaultValue int) int {
	if offset := t.offset(field); offset != 0 {
		return t.readUnsigned(t.position+offset, size)
	}
	return defaultValue
}

func (t table) has(field int) bool                { return t.offset(field) != 0 }
func (t table) flag(field int) bool               { return t.byte(field) != 0 }
func (t table) byte(field int) byte               { return byte(t.readScalar(field, 1, 0)) }
func (t table) short(field, defaultValue int) int { return t.readScalar(field, 2, defaultValue) }
func (t table) int(field, defaultValue int) int32 { return int32(t.readScalar(field, 4, defaultValue)) }
func (t table) long(field int) int64              { return int64(t.readScalar(field, 8, 0)) }

func (t table) child(field int) table {
	scan.Check(t.has(field), "a required FlatBuffers field is absent")
	return t.follow(t.position + t.offset(field))
}

// vector returns the bytes of a vector whose elements have elementSize bytes.
func (t table) vector(field, elementSize int) []byte {
	if !t.has(field) {
		return nil
	}
	start := t.child(field).position
	return t.slice(start+4, t.readUnsigned(start, 4)*elementSize)
}

func (t table) tables(field int) iter.Seq[table] {
	return func(yield func(table) bool) {
		for i := range len(t.vector(field, 4)) / 4 {
			if !yield(t.follow(t.child(field).position + 4 + 4*i)) {
				return
			}
		}
	}
}

// longAt returns the i-th int64 of b.
func longAt(b []byte, i int) int64 {
	scan.Check(len(b) >= 8*(i+1), "a batch does not match the schema")
	return int64(binary.LittleEndian.Uint64(b[8*i:]))
}

// selectEnum returns the member of an enumeration that has the given index.
func selectEnum[T any](index int, members ...T) T {
	scan.Check(index < len(members), "an enumeration value is out of range")
	return members[index]
}
