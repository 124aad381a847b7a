package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// columnReader assembles one top-level column of one row group from its leaves.
type columnReader struct {
	*column
	leafReaders []leafReader
}

// readRows returns the next rowCount rows. If isLast, no values may remain after them.
func (c *columnReader) readRows(rowCount int, isLast bool, resultType arrow.DataType) (data arrow.ArrayData, err error) {
	err = scan.InColumn(c.name, func() {
		for i := range c.leafReaders {
			r := &c.leafReaders[i]
			r.readRows(rowCount, c.leaf != nil)
			scan.Check(!isLast || !r.loadPage(), "a column has too many rows")
		}
		stored := c.assembleNode(c.node)
		defer stored.Release()
		scan.Check(stored.Len() == rowCount, "levels and rows disagree")
		data = mustCast(stored, resultType)
	})
	if isLast {
		c.close()
	}
	return data, err
}

func mustCast(data arrow.ArrayData, resultType arrow.DataType) arrow.ArrayData {
	result, err := arrays.Cast(data, resultType)
	scan.Must(err)
	return result
}

func (c *columnReader) close() {
	for i := range c.leafReaders {
		c.leafReaders[i].close()
	}
	c.leafReaders = nil
}

// assembleNode builds a node's array from the levels of its first leaf.
func (c *columnReader) assembleNode(n *node) arrow.ArrayData {
	first := n
	for first.leaf == nil {
		first = first.children[0]
	}
	r := &c.leafReaders[first.leaf.index-c.leaves[0].index]
	if n.leaf != nil {
		values := r.buildArray()
		if n == c.node { // Top-level strings stay dictionary-encoded.
			return values
		}
		defer values.Release()
		return mustCast(values, n.arrowType)
	}
	slotCount, mask, offsets := n.findSlots(r.definitionLevels, r.repetitionLevels)
	children := make([]arrow.ArrayData, len(n.children))
	for i, child := range n.children {
		children[i] = c.assembleNode(child)
	}
	if n.arrowType.ID() != arrow.STRUCT {
		scan.Check(children[0].Len() == int(pool.View[int32](offsets)[slotCount]), "levels and lists disagree")
		return arrays.List(n.arrowType, mask, arrays.Own(offsets), children[0])
	}
	pool.Put(offsets)
	for _, child := range children {
		scan.Check(child.Len() == slotCount, "the fields of a struct disagree")
	}
	return arrays.Nested(n.arrowType, slotCount, mask, children)
}

// findSlots counts the slots of a struct or list, and finds its nulls and its int32 offsets.
func (l levels) findSlots(definitions, repetitions []byte) (slotCount int, mask arrays.Mask, offsets []byte) {
	maxCount := 0
	for repetition := range l.repetition + 1 {
		maxCount += bytes.Count(repetitions, []byte{repetition})
	}
	offsets = pool.Get(4 * (maxCount + 1))
	starts := pool.View[int32](offsets)
	validity := arrays.Bitmap(maxCount)
	bits := validity.Bytes()
	var elementCount int32
	for i, repetition := range repetitions[:len(definitions)] {
		definition := definitions[i]
		if repetition <= l.repetition && definition >= l.slotDefinition {
			if definition >= l.definition {
				bits[slotCount>>3] |= 1 << (slotCount & 7)
			}
			starts[slotCount] = elementCount
			slotCount++
		}
		if repetition <= l.repetition+1 && definition > l.definition {
			elementCount++
		}
	}
	starts[slotCount] = elementCount
	return slotCount, arrays.NewMask(validity, slotCount), offsets[:4*(slotCount+1)]
}

// findLeafSlots counts the slots of a leaf that has nulls, and finds those.
func (l levels) findLeafSlots(definitions []byte) (slotCount int, mask arrays.Mask) {
	validity := arrays.Bitmap(len(definitions))
	bits := validity.Bytes()
	if l.definition == 1 && l.slotDefinition == 0 {
		packBits(bits, definitions)
		return len(definitions), arrays.NewMask(validity, len(definitions))
	}
	for _, definition := range definitions {
		if definition == l.definition {
			bits[slotCount>>3] |= 1 << (slotCount & 7)
		}
		if definition >= l.slotDefinition {
			slotCount++
		}
	}
	return slotCount, arrays.NewMask(validity, slotCount)
}

// packBits stores the lowest bit of each of values in bits.
func packBits(bits, values []byte) {
	pack := func(eight []byte) byte { // The product moves the low bit of byte i to bit 56+i.
		return byte(binary.LittleEndian.Uint64(eight) & 0x0101010101010101 * 0x0102040810204080 >> 56)
	}
	for i := range len(values) / 8 {
		bits[i] = pack(values[8*i:])
	}
	var tail [8]byte
	if copy(tail[:], values[len(values)&^7:]) > 0 {
		bits[len(values)/8] = pack(tail[:])
	}
}
