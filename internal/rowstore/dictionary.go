package rowstore

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// stringDictionary holds the string of every key in one input batch, as entries of
// key, length and bytes. An entry may recur. It is in the store, so a column with
// millions of distinct values takes bounded memory.
type stringDictionary struct{ extent *storage.Extent }

// visitEntries passes visit the key of each entry of data, and the offset of its string.
func visitEntries(data []byte, visit func(key uint64, offset int)) {
	for offset := 0; offset < len(data); {
		visit(binary.LittleEndian.Uint64(data[offset:]), offset+8)
		length, size := binary.Uvarint(data[offset+8:])
		offset += 8 + size + int(length)
	}
}

// viewString returns the string at an offset from visitEntries, in the memory of data.
func viewString(data []byte, offset int) string {
	length, size := binary.Uvarint(data[offset:])
	return unsafe.String(&data[offset+size], length)
}

// dictionaryIndex looks up strings in one dictionary at a time.
type dictionaryIndex struct {
	dictionary   *stringDictionary
	data, buffer []byte
	offsets      *encoding.KeyCounter
}

// load indexes dictionary, which may be nil, unless it is the current one.
func (x *dictionaryIndex) load(dictionary *stringDictionary) (err error) {
	if x.offsets == nil {
		x.offsets = encoding.NewKeyCounter()
	}
	if dictionary == x.dictionary {
		return nil
	}
	x.offsets.Reset()
	x.dictionary = nil
	if dictionary == nil {
		return nil
	}
	if x.data, err = readExtent(dictionary.extent, 0, int(dictionary.extent.Size()), &x.buffer); err != nil {
		return err
	}
	x.dictionary = dictionary
	visitEntries(x.data, func(key uint64, offset int) {
		if x.offsets.Get(key) == 0 {
			x.offsets.Add(key, int64(offset))
		}
	})
	return nil
}

// getString returns the string of key, or "". It is valid until the next load.
func (x *dictionaryIndex) getString(key uint64) string {
	if offset := x.offsets.Get(key); offset > 0 {
		return viewString(x.data, int(offset))
	}
	return ""
}

func (s *scanner) ScanStrings(from, to int64, visit func(encoding.Block, func(key uint64) string)) error {
	for i := s.table.findSegment(from); from < to; i++ {
		source := &s.table.segments[i]
		block, err := s.viewRows(source, from, to)
		if err != nil {
			return err
		}
		if err := s.strings.load(source.dictionary); err != nil {
			return err
		}
		visit(block, s.strings.getString)
		from += int64(block.RowCount)
	}
	return nil
}

// recentKeyCount is the size of the cache that keeps most repeats out of a dictionary.
const recentKeyCount = 1 << 13

const minEntryBytes = 4 << 10

// dictionaryBuilder collects the entries of a stringDictionary.
type dictionaryBuilder struct {
	recentKeys []uint64
	entries    []byte
}

// addColumn adds the strings of column from the given row on. Their keys are every stride-th of keys.
func (b *dictionaryBuilder) addColumn(column arrow.Array, row int, keys []uint64, stride int) {
	if b.recentKeys == nil {
		b.recentKeys = pool.View[uint64](pool.Get(8 * recentKeyCount))
		clear(b.recentKeys)
	}
	getString := cells.Texts(column)
	for i := 0; i < len(keys); i, row = i+stride, row+1 {
		// The cache is two-way associative, so that two common strings do not evict each other.
		key := keys[i]
		set := b.recentKeys[key%recentKeyCount&^1:][:2]
		if key == set[0] || key == set[1] || key == cells.NoKey {
			continue
		}
		set[1] = set[0]
		set[0] = key
		value := getString(row)
		if size := len(b.entries) + 8 + binary.MaxVarintLen64 + len(value); size > cap(b.entries) {
			b.entries = pool.Allocator.Reallocate(max(size, minEntryBytes), b.entries)[:len(b.entries)]
		}
		b.entries = binary.LittleEndian.AppendUint64(b.entries, key)
		b.entries = binary.AppendUvarint(b.entries, uint64(len(value)))
		b.entries = append(b.entries, value...)
	}
}

// build stores the dictionary. It returns nil if there are no entries.
func (b *dictionaryBuilder) build(store *Store) (*stringDictionary, error) {
	pool.Put(pool.Bytes(b.recentKeys))
	defer pool.Put(b.entries)
	if len(b.entries) == 0 {
		return nil, nil
	}
	extent, err := store.putCopy(b.entries)
	return &stringDictionary{extent}, err
}

// LookUpStrings implements encoding.Rows.
func (t *Table) LookUpStrings(keys []encoding.KeyCount) (map[uint64]string, error) {
	requested := encoding.NewKeyCounter()
	distinctCount := 0
	for _, entry := range keys {
		if requested.Get(entry.Key) == 0 {
			requested.Add(entry.Key, 1)
			distinctCount++
		}
	}
	found := make(map[uint64]string, distinctCount)
	var buffer []byte
	var previous *stringDictionary
	for i := 0; i < len(t.segments) && len(found) < distinctCount; i++ {
		dictionary := t.segments[i].dictionary
		if dictionary == nil || dictionary == previous {
			continue
		}
		previous = dictionary
		data, err := readExtent(dictionary.extent, 0, int(dictionary.extent.Size()), &buffer)
		if err != nil {
			return nil, err
		}
		visitEntries(data, func(key uint64, offset int) {
			if requested.Get(key) == 1 {
				requested.Add(key, 1)
				found[key] = strings.Clone(viewString(data, offset))
			}
		})
	}
	return found, nil
}
