package encoding

import (
	"errors"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Normalizer turns raw rows into a learner's inputs, apart from the maximum. It is
// safe for concurrent use.
type Normalizer struct {
	layout  model.Layout
	format  model.InputFormat
	counter *ImputationCounter
	groups  []numberGroup
	// oneHots serves a dense format, and the other fields a typed one.
	oneHots           []oneHotEncoder
	derived           numberGroup
	calendars         []calendarEncoder
	categories, codes []categoryEncoder
	texts             []textEncoder
}

// numberGroup is numbers that are adjacent both in their source and among the
// features, and whose values have the same number of parts. They are scaled together.
type numberGroup struct {
	scaler
	partCount  int
	keepsPhase bool
	// rawOffset and featureOffset locate the first number.
	rawOffset, featureOffset int
	// columnIndices holds the column of each number.
	columnIndices []int
	rankers       []ranker
}

// NewNormalizer returns the normalizer of recipe. counter may be nil.
func NewNormalizer(recipe model.Recipe, counter *ImputationCounter) *Normalizer {
	n := &Normalizer{layout: model.NewLayout(recipe.Columns), format: recipe.InputFormat, counter: counter}
	for _, partCount := range []int{1, 2, 4} {
		if group := n.newNumberGroup(recipe.Columns, partCount); len(group.columnIndices) > 0 {
			n.groups = append(n.groups, group)
		}
	}
	n.derived = numberGroup{scaling: recipe.Scaling, partCount: 1, featureOffset: n.layout.RealCount}
	for i := range recipe.Columns {
		c := &recipe.Columns[i]
		if recipe.Typed {
			n.addTypedEncoders(i, c)
		} else if c.Kind == cells.Text {
			n.oneHots = append(n.oneHots, newOneHotEncoder(i, c, n.layout.Offsets[i]))
		}
	}
	n.derived.computeFeatureBounds()
	return n
}

func (n *Normalizer) newNumberGroup(columns []model.Column, partCount int) numberGroup {
	group := numberGroup{scaling: n.format.Scaling, partCount: partCount, keepsPhase: n.format.KeepPhase && partCount > 1}
	for i := range columns {
		if columns[i].Kind.Parts() != partCount {
			continue
		}
		if len(group.columnIndices) == 0 {
			group.rawOffset = n.layout.Offsets[i].Raw
			group.featureOffset = n.layout.Offsets[i].GetFeatureOffset(n.format.Typed)
		}
		group.addNumbers(i, &columns[i], n.format)
	}
	group.computeFeatureBounds()
	return group
}

// addNumbers appends the numbers of c, which belongs to the recipe's column at columnIndex.
func (g *numberGroup) addNumbers(columnIndex int, c *model.Column, format model.InputFormat) {
	if g.keepsPhase {
		g.addModulusColumn(c)
	} else {
		g.addColumn(c)
	}
	if c.NeedsKnots(format) {
		knots := c.Knots
		for k, count := range c.KnotCounts {
			g.rankers = append(g.rankers, newRanker(len(g.columnIndices)+k, knots[:count], c.Kind == cells.Time))
			knots = knots[count:]
		}
	}
	for range c.Numbers() {
		g.columnIndices = append(g.columnIndices, columnIndex)
	}
}

// computeFeatureBounds scales the range of each ranker.
func (g *numberGroup) computeFeatureBounds() {
	if len(g.rankers) == 0 {
		return
	}
	width := len(g.columnIndices)
	bounds := kernel.Dense(make([]float64, 2*width), 2, width)
	for i := range g.rankers {
		r := &g.rankers[i]
		bounds.Row(0)[r.offset] = r.minimum
		bounds.Row(1)[r.offset] = r.maximum
	}
	scaled := kernel.Dense(make([]float32, 2*width), 2, width)
	scaleNumbers(&g.scaler, scaled, bounds)
	for i := range g.rankers {
		r := &g.rankers[i]
		r.minFeature = scaled.Row(0)[r.offset]
		r.maxFeature = scaled.Row(1)[r.offset]
	}
}

func (n *Normalizer) addTypedEncoders(index int, c *model.Column) {
	offsets := n.layout.Offsets[index]
	derivedOffset := -1
	if len(c.Derived) > 0 {
		derivedOffset = len(n.derived.columnIndices)
	}
	for k := range c.Derived {
		n.derived.addNumbers(index, &c.Derived[k], n.format)
	}
	if c.Kind == cells.Time && len(c.Derived) > 0 {
		n.calendars = append(n.calendars, newCalendarEncoder(c, offsets.Raw, derivedOffset))
	}
	if c.Tokens != nil {
		n.texts = append(n.texts, textEncoder{
			columnIndex: index, keyOffset: offsets.Raw, lengthOffset: derivedOffset, index: newKeyIndex(c.Tokens.Hashes), weights: c.Tokens.Weights,
		})
	}
	if c.Vocabulary == nil {
		return
	}
	encoder := categoryEncoder{columnIndex: index, offsets: offsets, index: newKeyIndex(getKeys(c.Vocabulary)), countsUnknown: c.Tokens == nil}
	if c.Kind == cells.Text {
		n.categories = append(n.categories, encoder)
	} else {
		n.codes = append(n.codes, encoder)
	}
}

// RawRows holds raw rows, row by row, for one goroutine.
type RawRows struct {
	RowCount int
	// Either Float32s or Float64s holds the numbers, unless there are none.
	Float32s []float32
	Float64s []float64
	Keys     []uint64
	texts    []func(row int) string
	// The pooled memory of the above, unless they view a record.
	numberBuffer, keyBuffer []byte
}

// Release recycles the memory of rows from EncodeRows.
func (r RawRows) Release() {
	pool.Put(r.numberBuffer)
	pool.Put(r.keyBuffer)
}

// keyMatrix holds Stride string keys for each row.
type keyMatrix struct {
	Data   []uint64
	Stride int
}

var errWrongRecipe = errors.New("the record was not encoded for this recipe")

// ViewRows returns a view of a record that a RowEncoder made for the same recipe.
func (n *Normalizer) ViewRows(record arrow.Record) (RawRows, error) {
	rows := RawRows{
		RowCount: int(record.NumRows()),
		Float32s: records.GetValues[float32](record, NumbersColumn),
		Float64s: records.GetValues[float64](record, NumbersColumn),
		Keys:     records.GetValues[uint64](record, KeysColumn),
	}
	if len(rows.Float32s)+len(rows.Float64s) != rows.RowCount*n.layout.NumberCount() || len(rows.Keys) != rows.RowCount*n.layout.KeyCount {
		return RawRows{}, errWrongRecipe
	}
	for k := range n.texts {
		column := records.FindColumn(record, GetTextColumnName(k))
		if column == nil {
			return RawRows{}, errWrongRecipe
		}
		rows.texts = append(rows.texts, cells.Texts(column))
	}
	return rows, nil
}

// Normalize fills dst from the rows of src that start at first, and appends their
// tokens. dst.Width may have room for more features, which it leaves unchanged.
func (n *Normalizer) Normalize(dst *api.Batch, src RawRows, first int) {
	var derived kernel.Matrix[float64]
	if width := len(n.derived.columnIndices); width > 0 {
		buffer := pool.Get(8 * dst.Rows * width)
		defer pool.Put(buffer)
		derived = kernel.Dense(pool.View[float64](buffer), dst.Rows, width)
	}
	numberCount := n.layout.NumberCount()
	if src.Float64s != nil {
		encodeNumberColumns(n, dst, derived, kernel.Dense(src.Float64s[first*numberCount:], dst.Rows, numberCount))
	} else if src.Float32s != nil {
		encodeNumberColumns(n, dst, derived, kernel.Dense(src.Float32s[first*numberCount:], dst.Rows, numberCount))
	}
	if src.Keys != nil {
		n.encodeStringColumns(dst, keyMatrix{src.Keys[first*n.layout.KeyCount:], n.layout.KeyCount})
	}
	if len(n.texts) > 0 {
		n.encodeTexts(dst, derived, src, first)
	}
	if derived.Cols > 0 {
		normalizeGroup(&n.derived, dst, derived)
	}
}

func (n *Normalizer) encodeStringColumns(dst *api.Batch, keys keyMatrix) {
	for i := range n.categories {
		n.categories[i].encodeStrings(dst.Categories, n.layout.CategoryCount, keys, n.counter)
	}
	if len(n.oneHots) == 0 {
		return
	}
	features := kernel.Dense(dst.Features, dst.Rows, dst.Width)
	for i := range features.Rows {
		clear(features.Row(i)[n.layout.RealCount:][:n.layout.OneHotCount])
	}
	for i := range n.oneHots {
		n.oneHots[i].encode(features, keys, n.counter)
	}
}

func encodeNumberColumns[T cells.Float](n *Normalizer, dst *api.Batch, derived kernel.Matrix[float64], numbers kernel.Matrix[T]) {
	for i := range n.groups {
		group := &n.groups[i]
		src := numbers.ColRange(group.rawOffset, group.rawOffset+len(group.columnIndices))
		if hasMissing := normalizeGroup(group, dst, src); hasMissing && n.counter != nil {
			sums := kernel.NewSums(src.Cols)
			kernel.Moments(sums, src)
			for j, finiteCount := range sums.Finite {
				n.counter.add(group.columnIndices[j], int64(src.Rows)-int64(finiteCount), 0)
			}
		}
	}
	for i := range n.calendars {
		deriveCalendarParts(&n.calendars[i], derived, numbers)
	}
	for i := range n.codes {
		encodeCodes(&n.codes[i], dst.Categories, n.layout.CategoryCount, numbers)
	}
}

// normalizeGroup writes the features and ranks of a group's numbers, which src holds.
func normalizeGroup[T cells.Float](group *numberGroup, dst *api.Batch, src kernel.Matrix[T]) (hasMissing bool) {
	from := group.featureOffset
	features := kernel.Dense(dst.Features, dst.Rows, dst.Width).ColRange(from, from+src.Cols)
	if group.keepsPhase {
		return scaleModulus(group.scale, group.partCount, features, src)
	}
	hasMissing = scaleNumbers(&group.scaler, features, src)
	var ranks kernel.Mat
	if len(dst.Ranks) > 0 && len(group.rankers) > 0 {
		ranks = kernel.Dense(dst.Ranks, dst.Rows, len(dst.Ranks)/dst.Rows).ColRange(from, from+src.Cols)
	}
	for i := range group.rankers {
		rankNumbers(&group.rankers[i], features, ranks, src)
	}
	return hasMissing
}
