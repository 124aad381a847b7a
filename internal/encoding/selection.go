package encoding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Selection gives the role of each input column. It has the fields of
// arrowfit.Columns, which documents them.
type Selection struct {
	Target                    string
	Task                      api.Task
	Features, Ignore          []string
	Complex                   []string
	Text                      []string
	Categorical               []string
	Weight                    string
	SplitByTime, SplitByGroup string
}

// ParseComplex returns the column names in each entry of Complex.
func (s Selection) ParseComplex() ([][]string, error) {
	var groups [][]string
	isUsed := map[string]bool{s.Target: true, s.Weight: true}
	for _, entry := range s.Complex {
		parts := strings.Split(entry, ":")
		if len(parts) != 2 && len(parts) != 4 || slices.Contains(parts, "") {
			return nil, option.Errorf("%s %q: give two column names as RE:IM, or four as X1:X2:X3:X4", option.Complex, entry)
		}
		for _, part := range parts {
			if isUsed[part] || slices.Contains(s.Ignore, part) {
				return nil, option.Errorf("%s %q: column %q is already used or ignored", option.Complex, entry, part)
			}
			isUsed[part] = true
		}
		groups = append(groups, parts)
	}
	return groups, nil
}

// FindCandidates returns the columns of schema that could be features, and those
// that cannot. isIndex, if set, recognises the row index of a saved data frame.
func (s Selection) FindCandidates(schema *arrow.Schema, isIndex func(arrow.Field) bool) ([]model.Column, []model.Ignored, error) {
	groups, err := s.ParseComplex()
	if err != nil {
		return nil, nil, err
	}
	if err := s.checkNames(schema, groups); err != nil {
		return nil, nil, err
	}
	groupByPart := map[string][]string{}
	for _, parts := range groups {
		for _, part := range parts {
			groupByPart[part] = parts
		}
	}
	isFeature := newSet(s.Features)
	isIgnored := newSet(s.Ignore)
	var columns []model.Column
	var ignored []model.Ignored
	for _, field := range schema.Fields() {
		name := field.Name
		column := newColumn(field)
		parts := groupByPart[name]
		reason := ""
		switch {
		case name != "" && (name == s.Target || name == s.Weight), parts != nil && parts[0] != name:
			continue
		case parts != nil:
			if column, err = joinColumns(schema, parts); err != nil {
				return nil, nil, err
			}
		case isIgnored[name]:
			reason = "named in --ignore"
		case len(isFeature) > 0 && !isFeature[name]:
			reason = "not named in --features"
		case name != "" && name == s.SplitByGroup && !isFeature[name]:
			reason = "named in --split-by-group"
		case column.Kind == cells.Unusable && isFeature[name]:
			return nil, nil, fmt.Errorf("column %q cannot be a feature: its type is %s", name, field.Type)
		case column.Kind == cells.Unusable:
			reason = fmt.Sprintf("its type, %s, cannot be a feature", field.Type)
		case column.Kind == cells.Empty:
			reason = reasonEmpty
		case !isFeature[name] && isIndex != nil && isIndex(field):
			reason = "a row index"
		}
		if reason != "" {
			ignored = append(ignored, model.Ignored{Name: name, Reason: reason})
			continue
		}
		if err := s.applyDeclaration(&column, field); err != nil {
			return nil, nil, err
		}
		columns = append(columns, column)
	}
	return columns, ignored, nil
}

// applyDeclaration makes c a string column if Text or Categorical names it.
func (s Selection) applyDeclaration(c *model.Column, field arrow.Field) error {
	declaringField := option.Categorical
	switch {
	case slices.Contains(s.Categorical, field.Name):
		c.Declared = model.DeclaredCategorical
	case slices.Contains(s.Text, field.Name):
		c.Declared = model.DeclaredText
		declaringField = option.Text
	default:
		return nil
	}
	if c.Length != 0 || c.Kind.Parts() > 1 {
		return option.Hintf("%s %q: the column must hold one real number, time or string in each row, but its type is %s", declaringField, field.Name, field.Type)
	}
	if c.Kind != cells.Text {
		c.StoredAs = c.Kind
		c.Kind = cells.Text
		c.TimeZone = ""
	}
	return nil
}

func (s Selection) checkNames(schema *arrow.Schema, groups [][]string) error {
	var labels []string
	for _, name := range []string{s.Target, s.Weight} {
		if name == "" {
			continue
		}
		if slices.Contains(s.Features, name) || slices.Contains(labels, name) {
			return fmt.Errorf("column %q cannot be two of target, weight and feature", name)
		}
		labels = append(labels, name)
	}
	for _, name := range s.Ignore {
		if slices.Contains(s.Features, name) {
			return option.Hintf("column %q is named in both %s and %s", name, option.Features, option.Ignore)
		}
	}
	if err := s.GetSplitColumn().CheckSchema(schema); err != nil {
		return err
	}
	_, err := records.FindIndices(schema, slices.Concat(s.Text, s.Categorical, labels, s.Features, s.Ignore, slices.Concat(groups...)))
	return err
}

// unknownLength marks a vector column whose length only its rows can tell.
const unknownLength = -1

func newColumn(field arrow.Field) model.Column {
	kind, isVector := cells.KindOf(field.Type)
	column := model.Column{Name: field.Name, Kind: kind, TimeZone: getTimeZone(field.Type)}
	if fixed, ok := field.Type.(*arrow.FixedSizeListType); ok && isVector {
		column.Length = int(fixed.Len())
	} else if isVector {
		column.Length = unknownLength
	}
	return column
}

func joinColumns(schema *arrow.Schema, parts []string) (model.Column, error) {
	joined := model.Column{Name: strings.Join(parts, ":"), Kind: cells.Complex, Parts: parts}
	if len(parts) == 4 {
		joined.Kind = cells.Bicomplex
	}
	for i, name := range parts {
		field := schema.Field(schema.FieldIndices(name)[0])
		part := newColumn(field)
		if part.Kind != cells.Number || i > 0 && (part.Length == 0) != (joined.Length == 0) {
			return model.Column{}, option.Hintf("%s %q: column %q has type %s; the parts must all be numbers, or all be lists of numbers",
				option.Complex, joined.Name, name, field.Type)
		}
		joined.Length = part.Length
	}
	return joined, nil
}

func newSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
