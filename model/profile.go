package model

import (
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
)

// ColumnProfile is the distribution of one column in the training rows, as a
// histogram of a sample. The elements of a vector or complex column share one.
type ColumnProfile struct {
	// Rows is the number of training rows that the profile describes.
	Rows int64 `json:"rows"`
	// Values holds the ascending centers of the bins of a column of numbers. A number
	// belongs to the nearest. Keys holds the hashes of a string column's most frequent values.
	Values []float64 `json:"values,omitempty"`
	Keys   []uint64  `json:"keys,omitempty"`
	// Counts holds the number of sampled rows for each of Values or Keys.
	Counts []float32 `json:"counts,omitempty"`
	// Missing, Unknown and Other count the remaining sampled rows: those with no value,
	// with a string that the recipe does not know, and with any other string.
	Missing float32 `json:"missing,omitempty"`
	Unknown float32 `json:"unknown,omitempty"`
	Other   float32 `json:"other,omitempty"`
	// Singletons counts the rows of Other whose string occurs once in the sample.
	Singletons float32 `json:"singletons,omitempty"`
	// Min and Max bound the numbers of all the rows, outliers included.
	Min float64 `json:"min,omitempty"`
	Max float64 `json:"max,omitempty"`
	// TypicalValue and TypicalKey are the column's value in the reference row of
	// explanations. If neither is set, that value is missing.
	TypicalValue *float64 `json:"typical_value,omitempty"`
	TypicalKey   uint64   `json:"typical_key,omitempty"`
}

// GetSampleSize returns the sum of all the counts.
func (p *ColumnProfile) GetSampleSize() float64 {
	size := float64(p.Missing) + float64(p.Unknown) + float64(p.Other)
	for _, count := range p.Counts {
		size += float64(count)
	}
	return size
}

func (p *ColumnProfile) isConsistent(c *Column) bool {
	counts := append([]float32{p.Missing, p.Unknown, p.Other, p.Singletons}, p.Counts...)
	if p.Rows < 1 || slices.Min(counts) < 0 || p.GetSampleSize() == 0 {
		return false
	}
	if c.Kind == cells.Text {
		return len(p.Values) == 0 && len(p.Keys) == len(p.Counts)
	}
	return len(p.Values) > 0 && len(p.Values) == len(p.Counts) && slices.IsSorted(p.Values) && p.Min <= p.Max
}

// checkProfiles returns an error if m has profiles that do not match its recipe.
func (m *Model) checkProfiles() error {
	if len(m.Profiles) != 0 && len(m.Profiles) != len(m.Recipe.Columns) {
		return fmt.Errorf("it has %d profiles for %d columns", len(m.Profiles), len(m.Recipe.Columns))
	}
	for i := range m.Profiles {
		if c := &m.Recipe.Columns[i]; !m.Profiles[i].isConsistent(c) {
			return fmt.Errorf("the profile of column %q is inconsistent", c.Name)
		}
	}
	return nil
}
