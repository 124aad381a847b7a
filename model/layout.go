package model

import (
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
)

// Layout gives the offsets of columns in a raw row and in a learner's inputs.
//
// A raw row has the real numbers, then the parts of complex and of bicomplex
// numbers, each in column order, and apart from those one key for each string
// column. Between the real and the complex numbers, dense features have the one-hot
// inputs, and typed features the derived numbers.
type Layout struct {
	// Offsets has an entry for each column.
	Offsets []Offsets
	// RealCount, ComplexCount and BicomplexCount count floats.
	RealCount, ComplexCount, BicomplexCount int
	KeyCount, OneHotCount                   int
	DerivedCount, CategoryCount, TextCount  int
}

// Offsets locates one column. An offset is valid only if the column has such an input.
type Offsets struct {
	// Raw is the offset among the numbers of a raw row, or among its keys.
	Raw int
	// Dense is the offset among dense features. Typed and Derived are those of the
	// column's own and derived numbers among typed features, and among the ranks.
	Dense, Typed, Derived int
	// Category and Text are the offsets among a row's categories and texts.
	Category, Text int
}

// GetFeatureOffset returns Typed or Dense.
func (o Offsets) GetFeatureOffset(isTyped bool) int {
	if isTyped {
		return o.Typed
	}
	return o.Dense
}

// NumberCount is the number of floats in a raw row.
func (l *Layout) NumberCount() int { return l.RealCount + l.ComplexCount + l.BicomplexCount }

// NewLayout returns the layout of columns.
func NewLayout(columns []Column) Layout {
	l := Layout{Offsets: make([]Offsets, len(columns))}
	assignNumbers := func(partCount int, count *int) {
		for i := range columns {
			if c := &columns[i]; c.Kind.Parts() == partCount {
				offsets := &l.Offsets[i]
				offsets.Raw = l.NumberCount()
				offsets.Dense = offsets.Raw + l.OneHotCount
				offsets.Typed = offsets.Raw + l.DerivedCount
				*count += c.Numbers()
			}
		}
	}
	assignNumbers(1, &l.RealCount)
	for i := range columns {
		c := &columns[i]
		offsets := &l.Offsets[i]
		if c.Kind == cells.Text {
			offsets.Raw = l.KeyCount
			offsets.Dense = l.RealCount + l.OneHotCount
			l.KeyCount++
			l.OneHotCount += c.OneHotCount()
		}
		offsets.Derived = l.RealCount + l.DerivedCount
		l.DerivedCount += len(c.Derived)
		if c.Vocabulary != nil {
			offsets.Category = l.CategoryCount
			l.CategoryCount++
		}
		if c.Tokens != nil {
			offsets.Text = l.TextCount
			l.TextCount++
		}
	}
	assignNumbers(2, &l.ComplexCount)
	assignNumbers(4, &l.BicomplexCount)
	return l
}

// DenseInputs counts the inputs of a plan that is not typed, as Job.Inputs does.
func (r Recipe) DenseInputs() api.Inputs {
	l := NewLayout(r.Columns)
	return api.Inputs{Real: l.RealCount + l.OneHotCount, Complex: l.ComplexCount / 2, Bicomplex: l.BicomplexCount / 4}
}

// TypedColumns describes the typed inputs, as Job.Columns does.
func (r Recipe) TypedColumns() []api.Column {
	columns := r.Columns
	if r.Scaling != "" && !r.Typed {
		// A dense recipe has no vocabularies, so its one-hot inputs describe its categories.
		columns = slices.Clone(columns)
		for i := range columns {
			if c := &columns[i]; c.Kind == cells.Text {
				c.Vocabulary = &Vocabulary{Size: c.OneHotCount()}
			}
		}
	}
	var described []api.Column
	for i, offsets := range NewLayout(columns).Offsets {
		described = columns[i].appendTypedColumns(described, offsets)
	}
	return described
}

func (c *Column) appendTypedColumns(described []api.Column, offsets Offsets) []api.Column {
	if c.Kind != cells.Text {
		kind := api.Kind(c.Kind)
		if c.Kind == cells.Boolean {
			kind = api.NumberKind
		}
		described = append(described, api.Column{
			Name: c.Name, Kind: kind, Length: c.Length, Cardinality: c.getMaxKnotCount(), Offset: offsets.Typed, DenseOffset: offsets.Dense,
		})
	}
	category := api.Column{Name: c.Name, Kind: api.CategoryKind, Offset: offsets.Category, DenseOffset: -1}
	if c.OneHotCount() > 0 {
		category.DenseOffset = offsets.Dense
	}
	if c.Vocabulary != nil {
		category.Cardinality = api.FirstCategory + c.Vocabulary.Size
		if c.Kind != cells.Text {
			category.Part = CodePart
		}
		described = append(described, category)
	}
	if c.Tokens != nil {
		text := api.Column{Name: c.Name, Kind: api.TextKind, Cardinality: api.FirstCategory + len(c.Tokens.Hashes), Offset: offsets.Text, DenseOffset: -1}
		if c.Vocabulary != nil {
			text.Part = TokensPart
		} else {
			text.DenseOffset = category.DenseOffset
		}
		described = append(described, text)
	}
	for k := range c.Derived {
		part := &c.Derived[k]
		described = append(described, api.Column{
			Name: c.Name, Part: part.Name, Kind: api.NumberKind, Cardinality: part.getMaxKnotCount(), Offset: offsets.Derived + k, DenseOffset: -1,
		})
	}
	return described
}

func (c *Column) getMaxKnotCount() int {
	if len(c.KnotCounts) == 0 {
		return 0
	}
	return slices.Max(c.KnotCounts)
}

// BatchLayout returns the size of the rows that the learner gets.
func (r Recipe) BatchLayout() api.Layout {
	job := api.Job{Inputs: r.DenseInputs()}
	if r.Typed {
		job.Columns = r.TypedColumns()
	}
	return job.Layout(api.Plan{ExtendMax: r.ExtendMax, Typed: r.Typed, Ranks: r.Ranks})
}

// Inputs counts the scaled values that the learner gets for each row.
func (r Recipe) Inputs() api.Inputs { return r.BatchLayout().Inputs }

// Width is the number of features in each row, with the maximum if there is one.
func (r Recipe) Width() int { return r.BatchLayout().Width }

// InputCount is the number of scaled values, categories and texts in each row.
func (r Recipe) InputCount() int {
	layout := r.BatchLayout()
	return layout.Inputs.Width() + layout.CategoryCount + layout.TextCount
}

// InputNames returns a distinct name for each of the learner's features, such as
// "age", "city=Oslo", "pixels[3]", "iq.re", "time.hour" or "max".
func (r Recipe) InputNames() []string { return r.AllInputNames()[:r.Width()] }

// AllInputNames is InputNames followed by names for the ranks, the categories, and
// the tokens and weights of each text.
func (r Recipe) AllInputNames() []string {
	layout := r.BatchLayout()
	features := make([]string, layout.Width)
	categories := make([]string, layout.CategoryCount)
	var texts []string
	for i, offsets := range NewLayout(r.Columns).Offsets {
		c := &r.Columns[i]
		if c.Kind != cells.Text {
			copy(features[offsets.GetFeatureOffset(r.Typed):], c.getNumberNames())
		}
		if !r.Typed {
			copy(features[offsets.Dense:], c.getOneHotNames())
			continue
		}
		for k := range c.Derived {
			features[offsets.Derived+k] = c.Name + "." + c.Derived[k].Name
		}
		if c.Vocabulary != nil {
			categories[offsets.Category] = c.Name + ".category"
		}
		if c.Tokens != nil {
			texts = append(texts, c.Name+".tokens", c.Name+".weights")
		}
	}
	if r.ExtendMax {
		features[len(features)-1] = "max"
	}
	ranks := make([]string, layout.RankCount)
	for i := range ranks {
		ranks[i] = features[i] + ".rank"
	}
	names := slices.Concat(features, ranks, categories, texts)
	isUsed := map[string]bool{}
	for i := range names {
		for isUsed[names[i]] {
			names[i] += "_"
		}
		isUsed[names[i]] = true
	}
	return names
}

func (c *Column) getOneHotNames() (names []string) {
	for _, category := range c.Categories {
		names = append(names, c.Name+"="+category)
	}
	for _, hash := range c.CategoryHashes {
		names = append(names, fmt.Sprintf("%s=#%016x", c.Name, hash))
	}
	return names
}

var partSuffixes = [...][]string{1: {""}, 2: {".re", ".im"}, 4: {".x1", ".x2", ".x3", ".x4"}}

func (c *Column) getNumberNames() (names []string) {
	for element := range max(c.Length, 1) {
		for _, suffix := range partSuffixes[c.Kind.Parts()] {
			if c.Length > 0 {
				suffix = fmt.Sprintf("[%d]%s", element, suffix)
			}
			names = append(names, c.Name+suffix)
		}
	}
	return names
}
