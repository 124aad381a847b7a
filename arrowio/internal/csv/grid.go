package csv

import (
	"bytes"
	"fmt"
	"slices"
)

// grid holds the places of a chunk's wanted cells, column by column.
type grid struct {
	chunk
	cells    []span
	stride   int
	rowLines []int64 // the line on which each row starts
	totals   int     // how many rows start with a word such as "Total"
	endsWith bool    // the last row is one of those
}

func (g *grid) rows() int { return len(g.rowLines) }

func (g *grid) column(slot int) []span { return g.cells[slot*g.stride:][:g.rows()] }

// split finds the cells of c, unescaping them in place and skipping blank rows.
// slots gives each of the file's columns its place among the wanted ones, or -1.
func (g *grid) split(in *input, c chunk, slots []int, wanted int) error {
	text, separator := c.text, in.header.separator
	stride := min(c.lines, len(text)/len(slots)) + 1
	cells := slices.Grow(g.cells[:0], stride*wanted)[:stride*wanted]
	*g = grid{chunk: c, cells: cells, stride: stride, rowLines: g.rowLines[:0]}
	for i, line := 0, c.line; i < len(text); line++ {
		row, rowLine := g.rows(), line
		count, used := 0, 0 // cells, and cells up to the last that holds something
		var first span      // the first cell that holds something
		for ; ; i++ {
			var cell span
			if c := text[i]; c > '"' && c <= '~' {
				cell.start = int32(i)
				i = cellEnd(text, i, separator)
				if cell.end = int32(i); cell.end > cell.start && !isVisible(text[i-1]) {
					cell = trim(text, cell)
				}
			} else {
				var q quoting
				if cell, i, q = scanCell(text, i, separator); q >= unclosed {
					return quoteError(in.name, line)
				} else if q != bare {
					line += int64(innerLines(cell.of(text)))
					cell.end = cell.start + int32(len(unescape(cell.of(text), q)))
					used = max(used, 1) // "" is how a row of nulls is written
				}
				cell = trim(text, cell)
			}
			if count < len(slots) && slots[count] >= 0 {
				cells[slots[count]*stride+row] = cell
			}
			if count++; cell.end > cell.start {
				if used = count; first.end == 0 {
					first = cell
				}
			}
			if text[i] != separator {
				break
			}
		}
		if i = afterLineEnd(text, i); used == 0 {
			continue
		}
		if count < len(slots) || used > len(slots) || count > in.header.maxCells {
			return raggedError(in.name, rowLine, count, len(slots))
		}
		g.rowLines = append(g.rowLines, rowLine)
		if g.endsWith = isTotal(first.of(text)); g.endsWith {
			g.totals++
		}
	}
	return nil
}

// clearCells empties the cells of a column that equal one of values.
func (g *grid) clearCells(slot int, values []string) {
	cells := g.column(slot)
	for _, value := range values {
		for row, cell := range cells {
			if string(cell.of(g.text)) == value {
				cells[row] = span{}
			}
		}
	}
}

// innerLines is countLines made quick for the usual cell, which has none.
func innerLines(cell []byte) int {
	if slices.ContainsFunc(cell, isLineEnd) {
		return countLines(cell)
	}
	return 0
}

func isTotal(cell []byte) bool {
	if len(cell) == 0 || cell[0] < 'G' {
		return false
	}
	var buffer [maxKeyword]byte
	switch string(lower(&buffer, bytes.TrimSuffix(cell, []byte(":")))) {
	case "total", "totals", "grand total", "sum":
		return true
	}
	return false
}

func raggedError(name string, line int64, cells, columns int) error {
	fix := "put quotes around any cell that holds the separator, and give every column a name"
	if cells < columns {
		fix = "the file may be cut short; complete the row, or delete it if it is a note"
	}
	return fmt.Errorf("%s, line %d: the header has %d columns but this row has %d; %s", name, line, columns, cells, fix)
}
