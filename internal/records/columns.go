package records

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/hbollon/go-edlib"
)

// FindIndices returns the index in schema of each named column. Its error names
// those that are absent, and lists those that are present.
func FindIndices(schema *arrow.Schema, names []string) ([]int, error) {
	indices := make([]int, len(names))
	var absent []string
	for i, name := range names {
		switch found := schema.FieldIndices(name); len(found) {
		case 0:
			absent = append(absent, name)
		case 1:
			indices[i] = found[0]
		default:
			return nil, fmt.Errorf("the data has %d columns named %q: rename all but one", len(found), name)
		}
	}
	if len(absent) == 0 {
		return indices, nil
	}
	message := "the data has no column " + QuoteList(absent)
	present := make([]string, schema.NumFields())
	for i := range present {
		present[i] = schema.Field(i).Name
	}
	if nearest := findNearestName(absent[0], present, names); nearest != "" {
		message += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return nil, errors.New(message + "; its columns are " + QuoteList(present))
}

// findNearestName returns the one of candidates, other than those in use, that name
// most likely misspells. It returns "" if none is near.
func findNearestName(name string, candidates, inUse []string) (nearest string) {
	const maxLength = 200 // the distance takes quadratic time
	normalize := func(text string) string { return strings.ToLower(strings.TrimSpace(text[:min(len(text), maxLength)])) }
	name = normalize(name)
	maxDistance := (utf8.RuneCountInString(name) + 1) / 3
	for _, candidate := range candidates {
		distance := edlib.OSADamerauLevenshteinDistance(name, normalize(candidate))
		if distance <= maxDistance && !slices.Contains(inUse, candidate) {
			nearest = candidate
			maxDistance = distance - 1
		}
	}
	return nearest
}

// QuoteList quotes names for a message, and truncates a long list.
func QuoteList(names []string) string {
	const maxCount = 40
	quoted := make([]string, min(len(names), maxCount))
	for i := range quoted {
		quoted[i] = strconv.Quote(names[i])
	}
	if len(names) > maxCount {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxCount)
	}
	return strings.Join(quoted, ", ")
}

// CellError is a value that cannot be used.
type CellError struct {
	Column string
	// Row counts the input's data rows from 1.
	Row   int64
	Cause string
}

func (e *CellError) Error() string {
	return fmt.Sprintf("column %q, row %d: %s", e.Column, e.Row, e.Cause)
}

// OffsetErrorRow converts the row number of a CellError from a batch's to the input's.
func OffsetErrorRow(err error, precedingRows int64) error {
	if cell, ok := errors.AsType[*CellError](err); ok {
		cell.Row += precedingRows
	}
	return err
}
