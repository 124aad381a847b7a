// Package names matches a file's column names to those that a caller asks for.
package names

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// PositionalPrefix, followed by a number from 1, names a column of a file without a header.
const PositionalPrefix = "column_"

// Wanted is the names that a caller uses, by their folded form. The zero value has none.
type Wanted map[string][]string

// Fold removes differences of letter case and of Unicode normalization.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// Want returns the names in the lists, which may overlap.
func Want(lists ...iter.Seq[string]) Wanted {
	wanted := Wanted{}
	for _, list := range lists {
		for name := range list {
			if key := Fold(name); !slices.Contains(wanted[key], name) {
				wanted[key] = append(wanted[key], name)
			}
		}
	}
	return wanted
}

// Has reports whether name is wanted, in any letter case or normalization form.
func (w Wanted) Has(name string) bool { return len(w[Fold(name)]) > 0 }

// HasPositional reports whether a name such as column_3 is wanted.
func (w Wanted) HasPositional() bool {
	for key := range w {
		number, found := strings.CutPrefix(key, PositionalPrefix)
		if position, _ := strconv.Atoi(number); found && position > 0 {
			return true
		}
	}
	return false
}

// Respell gives a file's names the caller's spelling, wherever only one name on each
// side could be meant. The other names become NFC, so that they match between files.
func (w Wanted) Respell(names []string) {
	keys := make([]string, len(names))
	useCounts := map[string]int{}
	for i, name := range names {
		keys[i] = Fold(name)
		if len(w[keys[i]]) == 1 {
			useCounts[keys[i]]++
		}
	}
	for i, key := range keys {
		names[i] = norm.NFC.String(names[i])
		for _, candidate := range w[key] {
			if useCounts[key] == 1 || norm.NFC.String(candidate) == names[i] {
				names[i] = candidate
			}
		}
	}
}
