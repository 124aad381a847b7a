package storage

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Wildcards are the characters that make a path a glob.
const Wildcards = "*?["

// Glob matches paths below a directory, one name at a time. Its elements are the
// suffixes of the pattern that may still match, each a list of names. An empty
// suffix matches everything below it that is not hidden.
type Glob [][]string

// MatchAll returns the glob of a whole directory.
func MatchAll() Glob { return Glob{nil} }

// ParseGlob splits a slash-separated pattern, which must have a wildcard, after the
// last slash of its literal prefix.
func ParseGlob(pattern string) (base string, glob Glob, err error) {
	literalPrefix := pattern[:strings.IndexAny(pattern, Wildcards)]
	base, _ = path.Split(literalPrefix)
	names := strings.FieldsFunc(pattern[len(base):], func(r rune) bool { return r == '/' })
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, "[!", "[^")
		if _, err := path.Match(names[i], ""); err != nil {
			return "", nil, fmt.Errorf("%s: no such file, and as a glob it has a %w", pattern, err)
		}
	}
	return base, Glob{}.addSuffix(names), nil
}

// addSuffix adds a suffix of the pattern, and those in which ** matches no name.
func (g Glob) addSuffix(names []string) Glob {
	if slices.ContainsFunc(g, func(suffix []string) bool { return len(suffix) == len(names) }) {
		return g
	}
	g = append(g, names)
	if len(names) > 0 && names[0] == "**" {
		return g.addSuffix(names[1:])
	}
	return g
}

// isHidden follows Spark: a leading underscore does not hide a partition such as _day=1.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// Descend returns the glob that applies below a slash-separated relative path. It
// is empty if nothing there can match.
func (g Glob) Descend(relativePath string) Glob {
	for name := range strings.FieldsFuncSeq(relativePath, func(r rune) bool { return r == '/' }) {
		g = g.matchName(name)
	}
	return g
}

func (g Glob) matchName(name string) Glob {
	hidden := isHidden(name)
	var next Glob
	for _, names := range g {
		if len(names) == 0 || names[0] == "**" {
			if !hidden {
				next = next.addSuffix(names)
			}
			continue
		}
		matched, _ := path.Match(names[0], name)
		if matched && (!hidden || names[0][0] == name[0]) {
			next = next.addSuffix(names[1:])
		}
	}
	return next
}

// IsMatch reports whether the path that was descended is selected.
func (g Glob) IsMatch() bool {
	return slices.ContainsFunc(g, func(names []string) bool { return len(names) == 0 })
}
