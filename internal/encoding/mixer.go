package encoding

import (
	"slices"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// RowMixer composes one row of a learner's inputs from the source columns of other
// rows, as Shapley sampling and permutation importance need. It serves one goroutine.
type RowMixer struct {
	columns []columnInputs
	// The current row. Its texts share the memory of the batches that they came from.
	features, ranks []float32
	categories      []int32
	texts           []tokenList
}

type tokenList struct {
	tokens  []int32
	weights []float32
}

// columnInputs locates all the inputs that derive from one source column.
type columnInputs struct {
	features, ranks []span
	// category and text are offsets, or -1.
	category, text int
}

type span struct{ from, to int }

// NewRowMixer returns a mixer for batches of recipe's inputs.
func NewRowMixer(recipe model.Recipe) *RowMixer {
	layout := recipe.BatchLayout()
	m := &RowMixer{
		features:   make([]float32, layout.Width),
		ranks:      make([]float32, layout.RankCount),
		categories: make([]int32, layout.CategoryCount),
		texts:      make([]tokenList, layout.TextCount),
	}
	for i, offsets := range model.NewLayout(recipe.Columns).Offsets {
		m.columns = append(m.columns, locateInputs(&recipe.Columns[i], offsets, recipe.InputFormat))
	}
	return m
}

func locateInputs(c *model.Column, offsets model.Offsets, format model.InputFormat) columnInputs {
	inputs := columnInputs{category: -1, text: -1}
	if !format.Typed {
		inputs.features = []span{{offsets.Dense, offsets.Dense + c.Numbers() + c.OneHotCount()}}
		return inputs
	}
	if c.Numbers() > 0 {
		inputs.features = append(inputs.features, span{offsets.Typed, offsets.Typed + c.Numbers()})
	}
	if len(c.Derived) > 0 {
		inputs.features = append(inputs.features, span{offsets.Derived, offsets.Derived + len(c.Derived)})
	}
	if format.Ranks && c.Kind.Parts() <= 1 {
		inputs.ranks = inputs.features
	}
	if c.Vocabulary != nil {
		inputs.category = offsets.Category
	}
	if c.Tokens != nil {
		inputs.text = offsets.Text
	}
	return inputs
}

// Clone returns a mixer for another goroutine.
func (m *RowMixer) Clone() *RowMixer {
	return &RowMixer{m.columns, slices.Clone(m.features), slices.Clone(m.ranks), slices.Clone(m.categories), slices.Clone(m.texts)}
}

// SetRow makes a row of src the current one.
func (m *RowMixer) SetRow(src *api.Batch, row int) {
	copy(m.features, src.Features[row*len(m.features):])
	copy(m.ranks, src.Ranks[row*len(m.ranks):])
	copy(m.categories, src.Categories[row*len(m.categories):])
	for text := range m.texts {
		m.texts[text].tokens, m.texts[text].weights = src.RowTokens(row, text)
	}
}

// SetColumn gives the current row the inputs that one column of the recipe has in a row of src.
func (m *RowMixer) SetColumn(columnIndex int, src *api.Batch, row int) {
	c := &m.columns[columnIndex]
	copySpans(m.features, src.Features[row*len(m.features):], c.features)
	copySpans(m.ranks, src.Ranks[row*len(m.ranks):], c.ranks)
	if c.category >= 0 {
		m.categories[c.category] = src.Categories[row*len(m.categories)+c.category]
	}
	if c.text >= 0 {
		m.texts[c.text].tokens, m.texts[c.text].weights = src.RowTokens(row, c.text)
	}
}

func copySpans(dst, src []float32, spans []span) {
	for _, s := range spans {
		copy(dst[s.from:s.to], src[s.from:])
	}
}

// HasColumn reports whether SetColumn with the same arguments would change nothing.
func (m *RowMixer) HasColumn(columnIndex int, src *api.Batch, row int) bool {
	c := &m.columns[columnIndex]
	if c.category >= 0 && m.categories[c.category] != src.Categories[row*len(m.categories)+c.category] {
		return false
	}
	if c.text >= 0 {
		// The tokens determine their weights.
		if tokens, _ := src.RowTokens(row, c.text); !slices.Equal(tokens, m.texts[c.text].tokens) {
			return false
		}
	}
	return areSpansEqual(m.features, src.Features[row*len(m.features):], c.features) &&
		areSpansEqual(m.ranks, src.Ranks[row*len(m.ranks):], c.ranks)
}

func areSpansEqual(a, b []float32, spans []span) bool {
	return !slices.ContainsFunc(spans, func(s span) bool { return !slices.Equal(a[s.from:s.to], b[s.from:s.to]) })
}

// WriteRow copies the current row to a row of dst, and appends its tokens to those of
// the rows before it. The maximum is out of date: see pipeline.ExtendMax.Update.
func (m *RowMixer) WriteRow(dst *api.Batch, row int) {
	copy(dst.Features[row*len(m.features):], m.features)
	copy(dst.Ranks[row*len(m.ranks):], m.ranks)
	copy(dst.Categories[row*len(m.categories):], m.categories)
	if row == 0 && len(m.texts) > 0 {
		dst.TokenOffsets = append(dst.TokenOffsets[:0], 0)
		dst.Tokens = dst.Tokens[:0]
		dst.TokenWeights = dst.TokenWeights[:0]
	}
	for _, text := range m.texts {
		dst.Tokens = append(dst.Tokens, text.tokens...)
		dst.TokenWeights = append(dst.TokenWeights, text.weights...)
		dst.TokenOffsets = append(dst.TokenOffsets, int32(len(dst.Tokens)))
	}
}
