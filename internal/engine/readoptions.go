package engine

import (
	"cmp"
	"slices"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// GetRecipeReadOptions returns how to read the columns of recipe, and others whose
// values must stay as typed. CSV columns get the types that they had in training.
func GetRecipeReadOptions(recipe model.Recipe, others ...string) arrowio.Options {
	options := arrowio.Options{Only: GetDistinctNames(append(recipe.Sources(), others...)), Kinds: map[string]arrowio.Kind{}}
	options.NAValues = recipe.NAValues
	options.TimeZones = recipe.TimeZones
	setKind(options, arrowio.AsTyped, others...)
	for _, c := range recipe.Columns {
		for _, name := range c.Sources() {
			options.Kinds[name] = getColumnReadKind(c)
		}
	}
	return options
}

// GetLabelledReadOptions is GetRecipeReadOptions with the target, and the weight if there is one.
func GetLabelledReadOptions(recipe model.Recipe, weight string) arrowio.Options {
	target := recipe.Target
	options := GetRecipeReadOptions(recipe, target.Name, weight)
	if kind := target.Kind(); kind != cells.Number || target.Task == learner.Regress {
		options.Kinds[target.Name] = getReadKind(kind)
	}
	setKind(options, arrowio.Number, weight)
	return options
}

// GetSelectionReadOptions checks selection, and returns how to read data that has no recipe yet.
func GetSelectionReadOptions(selection encoding.Selection) (arrowio.Options, error) {
	if task := selection.Task; task != "" && task != learner.Classify && task != learner.Regress {
		return arrowio.Options{}, option.Errorf("%s %q: it must be %s or %s", option.Task, task, learner.Classify, learner.Regress)
	}
	groups, err := selection.ParseComplex()
	if err != nil {
		return arrowio.Options{}, err
	}
	parts := slices.Concat(groups...)
	options := arrowio.Options{Kinds: map[string]arrowio.Kind{}}
	setKind(options, arrowio.Number, parts...)
	setKind(options, arrowio.Number, selection.Weight)
	setKind(options, arrowio.AsTyped, selection.Target)
	if selection.Task == learner.Regress {
		setKind(options, arrowio.Number, selection.Target)
	}
	setKind(options, arrowio.AsTyped, selection.Categorical...)
	setKind(options, arrowio.Text, selection.Text...)
	// An ignored column may hold anything, unless another option needs it.
	options.Ignore = slices.DeleteFunc(slices.Clone(selection.Ignore), func(name string) bool {
		return options.Kinds[name] != arrowio.Infer || slices.Contains(selection.Features, name) || name == selection.GetSplitColumn().Name
	})
	if len(selection.Features) > 0 {
		options.Only = GetDistinctNames(slices.Concat(selection.Features, parts, []string{selection.Target, selection.Weight, selection.GetSplitColumn().Name}))
	}
	return options, nil
}

func setKind(options arrowio.Options, kind arrowio.Kind, names ...string) {
	for _, name := range GetDistinctNames(names) {
		options.Kinds[name] = kind
	}
}

func getColumnReadKind(c model.Column) arrowio.Kind {
	if c.StoredAs == cells.Number {
		return arrowio.AsTyped // which, unlike float64, keeps long integers exact
	}
	if c.Kind == cells.Complex && len(c.Parts) == 0 {
		if c.Length > 0 {
			return arrowio.ComplexList
		}
		return arrowio.Complex
	}
	return getReadKind(cmp.Or(c.StoredAs, c.Kind))
}

func getReadKind(kind model.Kind) arrowio.Kind {
	switch kind {
	case cells.Text:
		return arrowio.Text
	case cells.Boolean:
		return arrowio.Boolean
	case cells.Time:
		return arrowio.Time
	}
	return arrowio.Number
}
