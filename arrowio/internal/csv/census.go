package csv

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/arrowfit/arrowfit/internal/option"
)

// manyValues is the most distinct numbers that can be codes rather than amounts.
const manyValues = 100

// counts is what cells have shown so far.
type counts struct {
	seen                             trait
	filled, numbers, dates, measures int64 // filled leaves out missing cells
	complexNumbers, complexLists     int64
	// distinct holds up to manyValues+1 hashes: of measures, and of numbers in AsTyped columns.
	distinct map[uint64]struct{}
}

func (c *counts) remember(hash uint64) {
	if c.distinct == nil {
		c.distinct = map[uint64]struct{}{}
	}
	if len(c.distinct) <= manyValues {
		c.distinct[hash] = struct{}{}
	}
}

func (c *counts) add(other *counts) {
	c.seen |= other.seen
	c.filled += other.filled
	c.numbers += other.numbers
	c.dates += other.dates
	c.measures += other.measures
	c.complexNumbers += other.complexNumbers
	c.complexLists += other.complexLists
	for hash := range other.distinct {
		c.remember(hash)
	}
}

// tally counts one column of one chunk.
type tally struct {
	counts
	firstRow [traitCount]int32
}

func (t *tally) note(traits trait, row int) {
	for fresh := traits &^ t.seen; fresh != 0; fresh &= fresh - 1 {
		t.firstRow[bits.TrailingZeros32(uint32(fresh))] = int32(row)
	}
	t.seen |= traits
}

// survey classifies every cell of a column.
func (t *tally) survey(text []byte, cells []span, kind Kind) {
	for row, s := range cells {
		cell := s.of(text)
		traits := classify(cell)
		if traits&(empty|missing) == 0 {
			t.filled++
			if kind == Boolean {
				_, ok := parseBoolean(cell)
				traits = when(!ok, notBoolean)
			}
		}
		switch {
		case traits&number != 0:
			if t.numbers++; kind == AsTyped {
				t.remember(xxh3.Hash(cell))
			}
		case traits&date != 0:
			t.dates++
		case traits&complexList != 0:
			t.complexLists++
		case traits&(word|notComplex) == word:
			t.complexNumbers++
		case traits&measure != 0:
			if t.measures++; kind == Infer {
				t.remember(xxh3.Hash(cell))
			}
		}
		t.note(traits, row)
	}
}

// example is the first cell with some traits.
type example struct {
	traits trait
	source string
	part   int
	line   int64
	value  string
}

// formatLocation names the file and line, or the row if the cell is from no file.
func (e example) formatLocation() string {
	if e.source == "" {
		return fmt.Sprintf("row %d", e.line)
	}
	return fmt.Sprintf("%s, line %d", e.source, e.line)
}

// census counts one column over many chunks.
type census struct {
	counts
	column   string
	kind     Kind
	examples []example
}

// addChunk takes in the tally of the grid's column in slot.
func (c *census) addChunk(t *tally, g *grid, slot int, source string, part int) {
	for fresh := t.seen &^ c.seen; fresh != 0; fresh &= fresh - 1 {
		row := t.firstRow[bits.TrailingZeros32(uint32(fresh))]
		cell := g.column(slot)[row].of(g.text)
		c.examples = append(c.examples, example{fresh & -fresh, source, part, g.rowLines[row], string(cell[:min(len(cell), maxShown+1)])})
	}
	c.add(&t.counts)
}

func (c *census) merge(other *census) {
	for _, e := range other.examples {
		if e.traits&c.seen == 0 {
			c.examples = append(c.examples, e)
		}
	}
	c.add(&other.counts)
}

func (c *census) has(traits trait) bool { return c.seen&traits != 0 }

// first returns the earliest cell with any of the traits. There must be one.
func (c *census) first(traits trait) example {
	matching := slices.DeleteFunc(slices.Clone(c.examples), func(e example) bool { return e.traits&traits == 0 })
	return slices.MinFunc(matching, func(a, b example) int { return cmp.Or(a.part-b.part, cmp.Compare(a.line, b.line)) })
}

// fault describes the earliest cell with any of the traits.
func (c *census) fault(traits trait, problem, fix string) error {
	e := c.first(traits)
	err := fmt.Errorf("%s, column %s: %s %s; %s", e.formatLocation(), show(c.column), show(e.value), problem, fix)
	if e.traits&(word|notBoolean|notComplex) != 0 {
		err = option.Hintf("%w, or pass %s %s if it marks a missing value", err, option.NAValues, show(e.value))
	}
	if !c.kind.firm() {
		err = option.Hintf("%w, or when training pass %s %s to read the column as text", err, option.Text, show(c.column))
	}
	return err
}

// clash describes two cells that cannot both be right.
func (c *census) clash(a, b trait, about string) error {
	earlier := c.first(a | b)
	if earlier.traits&a == 0 {
		b = a
	}
	problem := fmt.Sprintf("differs in %s from %s (%s)", about, show(earlier.value), earlier.formatLocation())
	return c.fault(b, problem, "write the whole column one way")
}

// censuses holds a census for each separator and column: parts with different
// separators come from different programs, which may spell numbers differently.
type censuses map[byte]map[string]*census

func (all censuses) merge(separator byte, columns []*census) {
	if all[separator] == nil {
		all[separator] = map[string]*census{}
	}
	for _, c := range columns {
		if total := all[separator][c.column]; total != nil {
			total.merge(c)
		} else {
			all[separator][c.column] = c
		}
	}
}
