package encoding

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
)

// listVariants returns the other spellings of a column's values, each with the index of
// its value: without outer spaces, as CSV is read, and in both canonical Unicode forms.
// They are derived from values alone, so that an ONNX graph can list them.
func listVariants(values []string) (variants []string, valueIndices []int) {
	isListed := map[string]bool{"": true}
	for _, value := range values {
		isListed[value] = true
	}
	for index, value := range values {
		for _, text := range []string{value, strings.TrimFunc(value, cells.IsPadding)} {
			for _, variant := range []string{text, norm.NFC.String(text), norm.NFD.String(text)} {
				if !isListed[variant] {
					isListed[variant] = true
					variants = append(variants, variant)
					valueIndices = append(valueIndices, index)
				}
			}
		}
	}
	return variants, valueIndices
}

// variantTable replaces the keys of variants with those of their values.
type variantTable struct {
	index     keyIndex
	valueKeys []uint64
}

// AcceptVariants makes e read each variant of a category as that category. Columns
// that are stored as hashes have no variants. Call it before any other method.
func (e *RowEncoder) AcceptVariants() {
	e.variantTables = map[int]*variantTable{}
	for i := range e.columns {
		c := &e.columns[i]
		values := c.Categories
		if c.Vocabulary != nil {
			values = c.Vocabulary.Values
		}
		variants, valueIndices := listVariants(values)
		if len(variants) == 0 {
			continue
		}
		table := &variantTable{index: newKeyIndex(hashValues(variants))}
		for _, index := range valueIndices {
			table.valueKeys = append(table.valueKeys, cells.Key(values[index]))
		}
		e.variantTables[e.layout.Offsets[i].Raw] = table
	}
}

func (t *variantTable) replaceKeys(keys []uint64) {
	for i, key := range keys {
		if index := t.index.find(key); index != api.UnknownCategory {
			keys[i] = t.valueKeys[index-api.FirstCategory]
		}
	}
}
