package encoding

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// Graph is an ONNX graph whose inputs are the source columns of a recipe.
type Graph struct {
	*onnx.Graph
	recipe model.Recipe
	// inputs holds the input of each source column that has been declared.
	inputs map[string]string
	// usedNames holds every name that an input or output has or will have.
	usedNames map[string]bool
}

// NewGraph returns a graph with no nodes.
func NewGraph(recipe model.Recipe) *Graph {
	sources := recipe.Sources()
	// The graph's name prefixes its intermediate values, which must not collide with a column.
	name := "arrowfit"
	for slices.ContainsFunc(sources, func(source string) bool { return strings.HasPrefix(source, name+"/") }) {
		name += "_"
	}
	g := &Graph{Graph: onnx.NewGraph(name), recipe: recipe, inputs: map[string]string{}, usedNames: map[string]bool{"": true}}
	for _, source := range sources {
		g.usedNames[source] = true
	}
	return g
}

// ReserveName appends underscores to name until it is unused, and returns it.
func (g *Graph) ReserveName(name string) string {
	for g.usedNames[name] {
		name += "_"
	}
	g.usedNames[name] = true
	return name
}

// CheckExportable returns an error if a column of recipe has no ONNX form.
func CheckExportable(recipe model.Recipe) error {
	for i := range recipe.Columns {
		if c := &recipe.Columns[i]; c.Tokens != nil {
			return option.Hintf("column %q is free text, which has no ONNX export (%w): apply this model with predict, "+
				"or train one with the column in %s or %s", c.Name, errors.ErrUnsupported, option.Categorical, option.Ignore)
		}
	}
	return nil
}

// AddInputs returns the learner's inputs by name: Normalizer.Normalize and the maximum in ONNX.
func (g *Graph) AddInputs() map[string]string {
	for i := range g.recipe.Columns { // declares the inputs in column order
		g.getSourceInputs(&g.recipe.Columns[i])
	}
	normalizer := NewNormalizer(g.recipe, nil)
	var reals, others, ranks, derived, categories []string
	addReals := func(group *numberGroup, numbers string) {
		reals = append(reals, g.addScalingNodes(&group.scaler, g.addClampNodes(group, numbers)))
		if g.recipe.Ranks {
			ranks = append(ranks, g.addRankNodes(group.rankers, numbers))
		}
	}
	for _, group := range normalizer.groups {
		numbers := g.addGroupNumbers(&group)
		switch {
		case group.partCount == 1:
			addReals(&group, numbers)
		case group.keepsPhase:
			others = append(others, g.addModulusNodes(group.scale, group.partCount, numbers))
		default:
			others = append(others, g.addScalingNodes(&group.scaler, numbers))
		}
	}
	for i := range g.recipe.Columns {
		c := &g.recipe.Columns[i]
		switch {
		case c.Vocabulary != nil:
			categories = append(categories, g.addCategoryNodes(c))
		case c.Kind == cells.Text:
			reals = append(reals, g.addOneHotNodes(c))
		}
		if len(c.Derived) > 0 {
			derived = append(derived, g.addCalendarNodes(c)...)
		}
	}
	if len(derived) > 0 {
		addReals(&normalizer.derived, g.Join(derived...))
	}
	inputs := map[string]string{}
	joinInput := func(name string, matrices []string) {
		if len(matrices) > 0 {
			inputs[name] = g.Join(matrices...)
		}
	}
	joinInput("features", append(reals, others...))
	joinInput("ranks", ranks)
	joinInput("categories", categories)
	if features, ok := inputs["features"]; ok && g.recipe.ExtendMax {
		inputs["features"] = g.Join(features, g.Node("ReduceMax", []string{features}, onnx.IntsAttr("axes", 1)))
	} else if g.recipe.ExtendMax { // the maximum of no features is 0
		inputs["features"] = g.Op("Mul", g.Cast(g.Columns(inputs["categories"], 0, 1, 1), onnx.Float), g.Scalar(0))
	}
	return inputs
}

// addGroupNumbers returns the raw numbers of group.
func (g *Graph) addGroupNumbers(group *numberGroup) string {
	var inputs []string
	var order []int64 // the index of each number in the concatenated inputs
	for _, index := range slices.Compact(slices.Clone(group.columnIndices)) {
		c := &g.recipe.Columns[index]
		sources := g.getSourceInputs(c)
		first := len(order)
		for k := range c.Numbers() {
			order = append(order, int64(first+k%len(sources)*(c.Numbers()/len(sources))+k/len(sources)))
		}
		inputs = append(inputs, sources...)
	}
	if slices.IsSorted(order) {
		return g.Join(inputs...)
	}
	return g.Gather(g.Join(inputs...), g.Ints(order...), 1)
}

// getSourceInputs returns the matrices that c is read from, and declares their inputs on first use.
func (g *Graph) getSourceInputs(c *model.Column) (inputs []string) {
	for _, source := range c.Sources() {
		if _, isDeclared := g.inputs[source]; !isDeclared {
			g.inputs[source] = g.declareInput(c, source)
		}
		inputs = append(inputs, g.inputs[source])
	}
	return inputs
}

// declareInput returns the values of one source of c, as RowEncoder reads them.
func (g *Graph) declareInput(c *model.Column, name string) string {
	if name == "" { // ONNX reads an empty name as an omitted input
		name = g.ReserveName(name)
	}
	if c.Kind != cells.Text && c.StoredAs != cells.Text {
		numbers := g.Input(name, onnx.Double, onnx.Rows, c.Numbers()/len(c.Sources()))
		if c.Length == 0 && (c.Kind == cells.Number || len(c.Parts) > 0) {
			return g.replaceNANumbers(numbers)
		}
		return numbers
	}
	texts := g.Input(name, onnx.String, onnx.Rows, 1)
	if len(g.recipe.NAValues) > 0 {
		texts = g.Op("Where", g.addMembershipNodes(texts, g.recipe.NAValues...), g.addString(""), texts)
	}
	switch c.Kind {
	case cells.Text:
		return texts
	case cells.Boolean:
		return g.addBooleanParsingNodes(texts)
	case cells.Time:
		return g.addTimeParsingNodes(texts)
	}
	return g.addNumberParsingNodes(texts)
}

// replaceNANumbers returns numbers with NaN for each of the recipe's NAValues, at either precision.
func (g *Graph) replaceNANumbers(numbers string) string {
	for _, text := range g.recipe.NAValues {
		marker, err := strconv.ParseFloat(text, 64)
		if err != nil {
			continue
		}
		for _, value := range slices.Compact([]float64{marker, float64(float32(marker))}) {
			numbers = g.Op("Where", g.addScalarOp("Equal", numbers, value), g.AddDouble(math.NaN()), numbers)
		}
	}
	return numbers
}

// addMembershipNodes is true where texts has one of values.
func (g *Graph) addMembershipNodes(texts string, values ...string) string {
	keys := slices.Compact(slices.Sorted(slices.Values(values)))
	return g.Op("Greater", g.addLookupNodes(texts, onnx.StringsAttr("keys_strings", keys...), makeSequence(1, len(keys))), g.Ints(0))
}

// addLookupNodes maps each input from keys to values, and to 0 if it is not among keys.
func (g *Graph) addLookupNodes(input string, keys onnx.Attribute, values []int64) string {
	return g.DomainNode(onnx.ML, "LabelEncoder", []string{input}, keys, onnx.IntsAttr("values_int64s", values...), onnx.IntAttr("default_int64", 0))
}

func makeSequence(first, count int) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = int64(first + i)
	}
	return values
}

// addSearchNodes returns, for each value in column j of values, the last index from
// firsts[j] to lasts[j] at which the ascending table is not above it, or else firsts[j].
func (g *Graph) addSearchNodes(values, table string, firsts, lasts []int64) string {
	var maxSpan int64
	for j := range firsts {
		maxSpan = max(maxSpan, lasts[j]-firsts[j])
	}
	last := g.Ints(lasts...)
	index := g.Op("Expand", g.Ints(firsts...), g.Op("Shape", values))
	for step := int64(1) << bits.Len64(uint64(maxSpan)) >> 1; step > 0; step >>= 1 {
		candidate := g.Op("Min", g.Op("Add", index, g.Ints(step)), last)
		index = g.Op("Where", g.Op("Less", values, g.Gather(table, candidate, 0)), index, candidate)
	}
	return index
}

// addScalarOp adds an operator on doubles whose second input is a constant.
func (g *Graph) addScalarOp(op, input string, constant float64) string {
	return g.Op(op, input, g.AddDouble(constant))
}

// addDivisionNodes divides integers that are held as doubles. The remainder is not negative.
func (g *Graph) addDivisionNodes(dividend string, divisor float64) (quotient, remainder string) {
	quotient = g.Op("Floor", g.addScalarOp("Div", dividend, divisor))
	return quotient, g.Op("Sub", dividend, g.addScalarOp("Mul", quotient, divisor))
}

func (g *Graph) addString(value string) string { return g.Constant(onnx.Strings([]string{value})) }

// AddDouble adds a scalar constant.
func (g *Graph) AddDouble(value float64) string { return g.Constant(onnx.Doubles([]float64{value})) }

// AddDoubles adds a vector constant.
func (g *Graph) AddDoubles(values []float64) string {
	return g.Constant(onnx.Doubles(values, len(values)))
}
