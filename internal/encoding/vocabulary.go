package encoding

import (
	"context"
	"math/bits"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// MaxCategories is the most categories of typed inputs, in all columns together. The
// most frequent values get them. It does not depend on the memory budget.
const MaxCategories = 1 << 20

// bytesPerCategory covers a category's hash and index, a learner's embedding, and the
// copies of that in both processes while the state is transferred.
const bytesPerCategory = 256

// EstimateCategoryMemory returns the memory that the categories of recipe need, in host and learner.
func EstimateCategoryMemory(recipe model.Recipe) (size int64) {
	for i := range recipe.Columns {
		if vocabulary := recipe.Columns[i].Vocabulary; vocabulary != nil {
			size += bytesPerCategory * int64(vocabulary.Size)
		}
	}
	return size
}

// A column's values are stored as hashes if it has over maxPlainValues distinct ones,
// or one of over maxPlainBytes.
const (
	maxPlainValues = 256
	maxPlainBytes  = 100
)

func needsHashing(distinctCount int, values []string) bool {
	return distinctCount > maxPlainValues || slices.ContainsFunc(values, func(value string) bool { return len(value) > maxPlainBytes })
}

func hashValues(values []string) []uint64 {
	hashes := make([]uint64, len(values))
	for i, value := range values {
		hashes[i] = cells.Key(value)
	}
	return hashes
}

// getKeys returns the key of each entry of vocabulary.
func getKeys(vocabulary *model.Vocabulary) []uint64 {
	if len(vocabulary.Values) > 0 {
		return hashValues(vocabulary.Values)
	}
	return vocabulary.Hashes
}

// countCategories fills f.recurring for the columns whose keys are not yet counted
// exactly, and keeps all of it within MaxCategories.
func (f *fitter) countCategories(ctx context.Context) error {
	var sources []keySource
	var indices []int
	for i := range f.columns {
		isString := f.columns[i].Kind == cells.Text
		previous := f.getPrevious(i)
		isCode := !isString && (f.isCode[i] || previous != nil && previous.Vocabulary != nil)
		if isCode || isString && f.recurring[i] == nil {
			sources = append(sources, keySource{offset: f.layout.Offsets[i].Raw, isCode: isCode})
			indices = append(indices, i)
		}
	}
	err := countRecurringKeys(ctx, f.rows, sources, func(k int, keys *recurringKeys) { f.addRecurring(indices[k], keys) })
	f.pruner.prune(f.counted...)
	return err
}

func (f *fitter) addRecurring(index int, keys *recurringKeys) {
	f.recurring[index] = keys
	f.counted = append(f.counted, keys)
	f.countedTotal += len(keys.counts)
	// The margin keeps the cost of pruning linear in the number of columns.
	if f.countedTotal > MaxCategories*3/2 {
		f.pruner.prune(f.counted...)
		f.countedTotal = MaxCategories
	}
}

// fitVocabularies gives a vocabulary to each column whose values recur.
func (f *fitter) fitVocabularies(ctx context.Context) error {
	return parallel.Each(ctx, f.rows.ThreadCount(), len(f.columns), func(_, i int) error {
		keys := f.recurring[i]
		if keys == nil || !f.needsVocabulary(i) {
			return nil
		}
		sortByCount(keys.counts)
		vocabulary := &model.Vocabulary{Size: len(keys.counts), IsTruncated: len(keys.counts) < keys.recurringCount}
		if f.columns[i].Kind == cells.Text && keys.distinctCount <= maxPlainValues {
			// So few values all have a one-hot candidate, whose string is known.
			for _, entry := range keys.counts {
				vocabulary.Values = append(vocabulary.Values, f.strings[entry.Key])
			}
		}
		if vocabulary.Size > 0 && (vocabulary.Values == nil || needsHashing(0, vocabulary.Values)) {
			vocabulary.Values = nil
			vocabulary.Hashes = make([]uint64, len(keys.counts))
			for k, entry := range keys.counts {
				vocabulary.Hashes[k] = entry.Key
			}
		}
		keys.counts = nil
		f.columns[i].Vocabulary = vocabulary
		return nil
	})
}

func (f *fitter) needsVocabulary(index int) bool {
	if previous := f.getPrevious(index); previous != nil {
		return previous.Vocabulary != nil
	}
	c := &f.columns[index]
	keys := f.recurring[index]
	valueCount := f.rows.RowCount() - keys.missingRows
	switch {
	case f.reasons[index] != "":
		return false
	case c.Kind != cells.Text:
		return valueCount >= minRowsPerCode*int64(keys.distinctCount) || f.TotalRows > f.rows.RowCount()
	case c.Tokens != nil:
		return float64(keys.uniqueRows) < maxCategoryUniqueShare*float64(valueCount)
	}
	return len(keys.counts) > 0 || keys.missingRows > 0 || f.KeepIdentifiers
}

// keyIndex maps hashed keys to indices from api.FirstCategory. It takes 8 to 16
// bytes for each key, besides the keys themselves, which it shares with the recipe.
type keyIndex struct {
	keys  []uint64
	slots []int32 // an index, or 0 for an empty slot
	shift uint
}

func newKeyIndex(keys []uint64) keyIndex {
	// A small table is sparser, which avoids most collisions and their branch misses.
	slotBits := bits.Len(uint(max(2*len(keys)-1, min(8*len(keys), 1<<15), 1)))
	x := keyIndex{keys: keys, slots: make([]int32, 1<<slotBits), shift: uint(64 - slotBits)}
	for i, key := range keys {
		slot := getHomeSlot(key, x.shift)
		for x.slots[slot] != 0 {
			slot = (slot + 1) & (len(x.slots) - 1)
		}
		x.slots[slot] = int32(i + api.FirstCategory)
	}
	return x
}

// find returns the index of key, or api.UnknownCategory.
func (x *keyIndex) find(key uint64) int32 {
	for slot := getHomeSlot(key, x.shift); ; slot = (slot + 1) & (len(x.slots) - 1) {
		if index := x.slots[slot]; index == api.UnknownCategory || x.keys[index-api.FirstCategory] == key {
			return index
		}
	}
}

// categoryEncoder encodes one column as category indices.
type categoryEncoder struct {
	columnIndex int
	offsets     model.Offsets
	index       keyIndex
	// countsUnknown is false if the column's tokens still describe an unknown value.
	countsUnknown bool
}

// minPrefetchKeys is the size beyond which a keyIndex does not stay in cache.
const minPrefetchKeys = 1 << 14

// encodeStrings writes the indices of a string column to categories, which has stride values in each row.
func (e *categoryEncoder) encodeStrings(categories []int32, stride int, keys keyMatrix, counter *ImputationCounter) {
	rowCount := len(categories) / stride
	dst := categories[e.offsets.Category:]
	src := keys.Data[e.offsets.Raw:]
	x := &e.index
	isLarge := len(x.keys) >= minPrefetchKeys
	if isLarge {
		// These loops resolve the keys that are in their home slot. They have no
		// unpredictable branch, so the cache misses of many rows overlap.
		for i := range rowCount {
			dst[i*stride] = x.slots[getHomeSlot(src[i*keys.Stride], x.shift)]
		}
		for i := range rowCount {
			candidate := int(dst[i*stride])
			position := (candidate - api.FirstCategory) & -convertBool(candidate != 0)
			dst[i*stride] = int32(candidate & -convertBool(x.keys[position] == src[i*keys.Stride]))
		}
	}
	var missingCount, unknownCount int64
	for i := range rowCount {
		if isLarge && dst[i*stride] != api.UnknownCategory {
			continue
		}
		index := int32(api.MissingCategory)
		if key := src[i*keys.Stride]; key != cells.NoKey {
			index = x.find(key)
			unknownCount += int64(convertBool(index == api.UnknownCategory))
		} else {
			missingCount++
		}
		dst[i*stride] = index
	}
	if e.countsUnknown {
		counter.add(e.columnIndex, missingCount, unknownCount)
	}
}

// encodeCodes is encodeStrings for an integer column.
func encodeCodes[T cells.Float](e *categoryEncoder, categories []int32, stride int, numbers kernel.Matrix[T]) {
	for i := range numbers.Rows {
		index := int32(api.MissingCategory)
		if key := getCodeKey(float64(numbers.Data[i*numbers.Stride+e.offsets.Raw])); key != cells.NoKey {
			index = e.index.find(key)
		}
		categories[i*stride+e.offsets.Category] = index
	}
}

// addCategoryNodes is categoryEncoder in ONNX.
func (g *Graph) addCategoryNodes(c *model.Column) string {
	input := g.getSourceInputs(c)[0]
	if c.Kind == cells.Text {
		indices := g.addStringIndexNodes(input, c.Vocabulary.Values, c.Vocabulary.Hashes)
		return g.Op("Where", g.addMembershipNodes(input, ""), g.Ints(api.MissingCategory), indices)
	}
	indices := g.addHashIndexNodes(g.addCodeNodes(input), c.Vocabulary.Hashes)
	return g.Op("Where", g.addIsMissingNodes(input), g.Ints(api.MissingCategory), indices)
}

// addStringIndexNodes is keyIndex.find in ONNX, for strings that are listed by value or by hash.
func (g *Graph) addStringIndexNodes(texts string, values []string, hashes []uint64) string {
	if len(values) == 0 {
		return g.addHashIndexNodes(texts, hashes)
	}
	indices := makeSequence(api.FirstCategory, len(values))
	variants, valueIndices := listVariants(values)
	for _, index := range valueIndices {
		indices = append(indices, indices[index])
	}
	return g.addLookupNodes(texts, onnx.StringsAttr("keys_strings", slices.Concat(values, variants)...), indices)
}

func (g *Graph) addHashIndexNodes(input string, hashes []uint64) string {
	if len(hashes) == 0 {
		return g.Ints(api.UnknownCategory)
	}
	keys := onnx.IntsAttr("keys_int64s", pool.View[int64](pool.Bytes(hashes))...)
	return g.addLookupNodes(g.addKeyNodes(input), keys, makeSequence(api.FirstCategory, len(hashes)))
}
