package encoding

import (
	"maps"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// ListColumns returns the name and type of each surveyed column.
func (s *Survey) ListColumns() (columns []model.Column) {
	for i := range s.Columns {
		columns = append(columns, getUnfittedColumn(&s.Columns[i].Column))
	}
	return columns
}

// RestoreUntyped moves from ignored to candidates the columns of known that are ignored for having no type.
func RestoreUntyped(candidates []model.Column, ignored []model.Ignored, known []model.Column) ([]model.Column, []model.Ignored) {
	ignored = slices.DeleteFunc(ignored, func(column model.Ignored) bool {
		if column.Reason != reasonEmpty {
			return false
		}
		index := slices.IndexFunc(known, func(c model.Column) bool { return c.Name == column.Name })
		if index >= 0 {
			candidates = append(candidates, known[index])
		}
		return index >= 0
	})
	return candidates, ignored
}

// CompleteRecipe returns a recipe that was fitted to a sample, with the categories,
// tokens and ranges that only the other rows have. It also restores the ignored
// columns that vary in those rows and that the sample stores. It may overwrite the
// statistics of the given recipe.
func (s *Survey) CompleteRecipe(recipe model.Recipe, sample *RowSchema) model.Recipe {
	indices := s.indexColumns()
	availableCategories := countAvailableCategories(recipe)
	recipe.Columns = slices.Clone(recipe.Columns)
	for i := range recipe.Columns {
		c := &recipe.Columns[i]
		if index, ok := indices[c.Name]; ok && haveSameType(c, &s.Columns[index].Column) {
			s.Columns[index].completeColumn(c, &availableCategories)
		}
	}
	isRestorable := newSet(GetConstantNames(recipe))
	isRestored := map[string]bool{}
	for i := range s.Columns {
		surveyed := &s.Columns[i]
		if !isRestorable[surveyed.Sources()[0]] || !sample.hasColumn(&surveyed.Column) {
			continue
		}
		if c, varies := surveyed.newColumn(s.Usable(), &availableCategories); varies {
			recipe.Columns = append(recipe.Columns, c)
			maps.Copy(isRestored, newSet(c.Sources()))
		}
	}
	recipe.Ignored = slices.DeleteFunc(slices.Clone(recipe.Ignored), func(ignored model.Ignored) bool { return isRestored[ignored.Name] })
	return recipe
}

// newColumn fits a column to the survey alone, and reports whether it has any information.
func (c *ColumnSurvey) newColumn(rowCount int64, availableCategories *int) (column model.Column, varies bool) {
	column = getUnfittedColumn(&c.Column)
	if c.Kind == cells.Text {
		column.Missing = c.Missing
		column.Vocabulary = &model.Vocabulary{}
		if len(c.Keys) > minTextValues && len(c.TokenRows) > 0 {
			column.Tokens = &model.Tokens{}
		}
		column.UnusedReason = reasonConstant
		c.completeColumn(&column, availableCategories)
		return column, len(c.Keys)+convertBool(c.Missing > 0) > 1
	}
	allMoments := make([]moments, c.Numbers())
	for k := range allMoments {
		allMoments[k] = c.getRangeMoments(k)
		if c.Kind.Parts() == 1 {
			knots := slices.Compact([]float64{allMoments[k].minimum, allMoments[k].maximum})
			column.Knots = append(column.Knots, knots...)
			column.KnotCounts = append(column.KnotCounts, len(knots))
		}
	}
	allMoments[0].missingCount = c.Missing
	return column, setMoments(&column, allMoments, rowCount) == ""
}

// getRangeMoments returns moments that scale the range of a number to -1..1.
func (c *ColumnSurvey) getRangeMoments(index int) moments {
	low := c.Min[index]
	high := c.Max[index]
	if low > high {
		return moments{}
	}
	return moments{mean: low/2 + high/2, stdDev: high/2 - low/2, minimum: low, maximum: high}
}

func (c *ColumnSurvey) completeColumn(column *model.Column, availableCategories *int) {
	if column.Vocabulary != nil {
		column.Vocabulary = growVocabulary(column.Vocabulary, c.getVocabulary(), availableCategories)
	}
	if len(c.Values) > 0 && len(column.CategoryHashes) == 0 && !column.Partial {
		column.Categories = slices.Compact(slices.Sorted(slices.Values(slices.Concat(column.Categories, c.Values))))
	}
	column.Tokens = growTokens(column.Tokens, c.getTokens())
	if c.Kind != cells.Text {
		c.completeRanges(column)
	}
}

// getVocabulary returns the values that recur.
func (c *ColumnSurvey) getVocabulary() *model.Vocabulary {
	values := map[uint64]string{}
	for _, value := range c.Values {
		values[cells.Key(value)] = value
	}
	vocabulary := &model.Vocabulary{}
	for _, entry := range c.Keys {
		if entry.Count < 2 {
			break
		}
		vocabulary.Size++
		if len(values) > 0 {
			vocabulary.Values = append(vocabulary.Values, values[entry.Key])
		} else {
			vocabulary.Hashes = append(vocabulary.Hashes, entry.Key)
		}
	}
	return vocabulary
}

// getTokens returns the tokens that recur.
func (c *ColumnSurvey) getTokens() *model.Tokens {
	tokens := &model.Tokens{MeanBytes: int(c.TextBytes / max(c.TextRows, 1))}
	for _, entry := range c.TokenRows[:min(len(c.TokenRows), MaxTokens)] {
		if entry.Count >= 2 {
			tokens.Hashes = append(tokens.Hashes, entry.Key)
			tokens.Weights = append(tokens.Weights, getTokenWeight(entry.Count, max(c.TextRows, entry.Count)))
		}
	}
	return tokens
}

// completeRanges scales the numbers of column that were constant, and extends its knots to the whole range.
func (c *ColumnSurvey) completeRanges(column *model.Column) {
	for k := range column.Deviation {
		if m := c.getRangeMoments(k); column.Deviation[k] == 0 && m.stdDev > 0 {
			column.Mean[k] = m.mean
			column.Deviation[k] = m.stdDev
			column.Min[k] = m.minimum
			column.Max[k] = m.maximum
		}
	}
	remaining := column.Knots
	if len(remaining) == 0 {
		return
	}
	column.Knots = nil
	for k, count := range column.KnotCounts {
		knots := remaining[:count]
		remaining = remaining[count:]
		if c.Min[k] <= c.Max[k] {
			low := min(c.Min[k], knots[0])
			high := max(c.Max[k], knots[count-1])
			if count+2 > api.MaxKnots {
				knots = knots[1 : count-1]
			}
			knots = slices.Compact(slices.Concat([]float64{low}, knots, []float64{high}))
		}
		column.Knots = append(column.Knots, knots...)
		column.KnotCounts[k] = len(knots)
	}
}
