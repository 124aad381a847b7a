package encoding

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// GetConstantNames returns the columns that recipe ignores only because they did
// not vary in its training rows.
func GetConstantNames(recipe model.Recipe) (names []string) {
	for _, column := range recipe.Ignored {
		if column.Reason == reasonConstant || column.Reason == reasonEmpty {
			names = append(names, column.Name)
		}
	}
	return names
}

// FindGrowthCandidates returns the columns of schema among names that could be features.
func FindGrowthCandidates(schema *arrow.Schema, names []string) (columns []model.Column) {
	for _, name := range names {
		indices := schema.FieldIndices(name)
		if len(indices) != 1 {
			continue
		}
		if c := newColumn(schema.Field(indices[0])); c.Kind != cells.Unusable && c.Kind != cells.Empty && c.Length != unknownLength {
			columns = append(columns, c)
		}
	}
	return columns
}

// GrowRecipe returns a typed recipe with the categories, tokens, derived numbers and
// columns that rows add to it. rows holds the recipe's columns, followed by the
// candidates. Known indices and scalings do not change, and neither does recipe.
func GrowRecipe(ctx context.Context, rows Rows, recipe model.Recipe) (model.Recipe, error) {
	f, err := runFitter(ctx, rows, FitOptions{Target: recipe.Target}, recipe.Columns)
	if err != nil {
		return model.Recipe{}, err
	}
	availableCategories := countAvailableCategories(recipe)
	grown := recipe
	grown.Columns = nil
	grown.Ignored = slices.Clone(recipe.Ignored)
	for i := range f.columns {
		fitted := &f.columns[i]
		c := *fitted
		c.Vocabulary = nil
		if previous := f.getPrevious(i); previous != nil {
			c = *previous
			c.Tokens = growTokens(c.Tokens, fitted.Tokens)
			c.Derived = growDerived(c.Derived, fitted.Derived)
		} else if f.reasons[i] != "" || !fitted.HasInputs(true) {
			continue
		} else {
			grown.Ignored = slices.DeleteFunc(grown.Ignored, func(ignored model.Ignored) bool { return ignored.Name == c.Name })
		}
		if fitted.Vocabulary != nil {
			c.Vocabulary = growVocabulary(c.Vocabulary, fitted.Vocabulary, &availableCategories)
		}
		grown.Columns = append(grown.Columns, c)
	}
	return grown.WithFormat(recipe.InputFormat), nil
}

// countAvailableCategories returns how many categories recipe may still gain.
func countAvailableCategories(recipe model.Recipe) int {
	availableCategories := MaxCategories
	for i := range recipe.Columns {
		if vocabulary := recipe.Columns[i].Vocabulary; vocabulary != nil {
			availableCategories -= vocabulary.Size
		}
	}
	return availableCategories
}

// growVocabulary appends the new entries of fitted to a copy of known, which may be
// nil. It adds at most *available of them, and subtracts those that it adds.
func growVocabulary(known, fitted *model.Vocabulary, available *int) *model.Vocabulary {
	if known == nil {
		known = &model.Vocabulary{}
	}
	knownKeys := getKeys(known)
	index := newKeyIndex(knownKeys)
	grown := &model.Vocabulary{IsTruncated: known.IsTruncated || fitted.IsTruncated}
	keys := slices.Clone(knownKeys)
	values := slices.Clone(known.Values)
	for i, key := range getKeys(fitted) {
		if index.find(key) != api.UnknownCategory {
			continue
		}
		if *available <= 0 {
			grown.IsTruncated = true
			break
		}
		*available--
		keys = append(keys, key)
		if len(fitted.Values) > 0 {
			values = append(values, fitted.Values[i])
		}
	}
	grown.Size = len(keys)
	if len(values) == len(keys) && !needsHashing(len(values), values) {
		grown.Values = values
	} else {
		grown.Hashes = keys
	}
	return grown
}

// growTokens appends the new tokens of fitted to a copy of known, up to twice MaxTokens.
func growTokens(known, fitted *model.Tokens) *model.Tokens {
	if known == nil || fitted == nil {
		return known
	}
	index := newKeyIndex(known.Hashes)
	grown := &model.Tokens{MeanBytes: max(known.MeanBytes, fitted.MeanBytes), Hashes: slices.Clone(known.Hashes), Weights: slices.Clone(known.Weights)}
	for i, hash := range fitted.Hashes {
		if len(grown.Hashes) < 2*MaxTokens && index.find(hash) == api.UnknownCategory {
			grown.Hashes = append(grown.Hashes, hash)
			grown.Weights = append(grown.Weights, fitted.Weights[i])
		}
	}
	return grown
}

func growDerived(known, fitted []model.Column) []model.Column {
	grown := slices.Clone(known)
	for _, part := range fitted {
		if !slices.ContainsFunc(known, func(other model.Column) bool { return other.Name == part.Name }) {
			grown = append(grown, part)
		}
	}
	return grown
}
