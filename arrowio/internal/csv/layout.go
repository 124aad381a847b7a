package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowfit/arrowfit/internal/cells"
)

// sampleRows is how many rows at the top of a part decide its layout.
const sampleRows = 100

// separators are in order of preference: a comma is the likeliest to be part of a cell.
const separators = "\t;|,"

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([\t!#-~])"?[,;\t ]*[\r\n]`)

// sampleRow is a row that is not blank.
type sampleRow struct {
	cells      []string
	used       int // cells up to the last that holds something
	start, end int
	quoted     bool // its first cell is
	afterBlank bool
}

// layout is the top of a part, as read with one separator.
type layout struct {
	separator byte
	rows      []sampleRow
	end       int // where the sample stopped
	badQuote  bool
	tooWide   bool
	width     int  // the cells that a usual row uses
	header    int  // which row names the columns
	rowNames  bool // R's layout: the header has no cell above the row names
	matches   int  // names in the header that the caller expects
	misfits   int  // a measure of the rows that do not fit
}

// findLayout tries each separator, and returns the layout that fits text best.
func findLayout(text []byte, expects func(string) bool) layout {
	candidates, start := []byte(separators), 0
	if found := separatorLine.FindSubmatch(text[:min(len(text), readBytes)]); found != nil {
		candidates, start = found[1], len(found[0])
	}
	var best layout
	for i, separator := range candidates {
		l := layout{separator: separator, end: start}
		l.sample(text)
		l.findHeader(expects)
		if i == 0 || l.beats(&best) {
			best = l
		}
	}
	return best
}

// beats compares l with the layout of an earlier separator.
func (l *layout) beats(other *layout) bool {
	switch {
	case l.tooWide || other.tooWide:
		return l.tooWide
	case l.matches != other.matches:
		return l.matches > other.matches
	case l.width <= 1 || other.width <= 1:
		// Among layouts of one column the last wins, so that a comma outside quotes is an error.
		return other.width <= 1
	case l.misfits != other.misfits:
		return l.misfits < other.misfits
	}
	return l.dataBytes() > other.dataBytes()
}

// dataBytes is how much of the sample is numbers, dates and booleans. A wrong separator leaves few whole.
func (l *layout) dataBytes() (size int) {
	for _, row := range l.rows {
		for _, cell := range row.cells {
			if isData(cell) {
				size += len(cell)
			}
		}
	}
	return size
}

func (l *layout) sample(text []byte) {
	for afterBlank := false; l.end < len(text) && len(l.rows) < sampleRows; {
		row := sampleRow{start: l.end, afterBlank: afterBlank}
		i := l.end
		for ; ; i++ {
			content, next, q := scanCell(text, i, l.separator)
			l.badQuote, l.tooWide = q >= unclosed, len(row.cells) > MaxColumns
			if l.badQuote || l.tooWide {
				return
			}
			cell := content.of(text)
			if q > quoted {
				cell = unescape(bytes.Clone(cell), q)
			}
			cell = bytes.TrimFunc(cell, cells.IsPadding)
			row.quoted = row.quoted || len(row.cells) == 0 && q != bare
			if row.cells = append(row.cells, string(cell)); len(cell) > 0 {
				row.used = len(row.cells)
			} else if q != bare {
				row.used = max(row.used, 1)
			}
			if i = next; text[i] != l.separator {
				break
			}
		}
		if l.tooWide = row.used > MaxColumns; l.tooWide {
			return
		}
		l.end = afterLineEnd(text, i)
		row.end = l.end
		if afterBlank = row.used == 0; !afterBlank {
			l.rows = append(l.rows, row)
		}
	}
}

// findHeader skips titles, comments and rows of group names.
func (l *layout) findHeader(expects func(string) bool) {
	if len(l.rows) == 0 {
		return
	}
	body := l.rows[len(l.rows)/2:]
	l.width = median(body, func(r sampleRow) int { return r.used })
	cells := median(body, func(r sampleRow) int { return len(r.cells) })
	expected := func(r sampleRow) int { return count(r.cells, expects) }
	// A title is narrower than the table, though a spreadsheet pads it with separators.
	l.header = slices.IndexFunc(l.rows, func(r sampleRow) bool { return r.used >= l.width })
	if row := l.rows[l.header]; l.header > 0 && expected(row) == 0 && !row.afterBlank {
		// So is a header that leaves a column unnamed, or that is above ragged rows.
		above := l.rows[l.header-1]
		l.rowNames = l.header == 1 && above.used == cells-1 && above.quoted && row.quoted && row.holdsData()
		padded := len(above.cells) == cells && 2*above.used > l.width && row.holdsData() && !above.holdsData()
		if l.rowNames || padded || expected(above) > 0 && above.used > 1 {
			l.header--
		}
	}
	for i := l.header + 1; i < len(l.rows)-1 && !l.rowNames; i++ {
		current, next := l.rows[l.header], l.rows[i]
		if next.used < l.width || next.holdsData() {
			continue
		}
		groups := i == l.header+1 && count(current.cells[1:], isFilled) < count(next.cells[1:], isFilled)
		comments := current.isComment() && l.rows[i-1].isComment()
		if (groups || comments) && expected(next) >= expected(current) && (l.rows[i+1].holdsData() || next.isComment()) ||
			expected(current) == 0 && expected(next) > 0 && (next.afterBlank || comments) {
			l.header = i
		}
	}
	l.matches = expected(l.rows[l.header])
	l.misfits = l.header + count(l.rows[l.header:], func(r sampleRow) bool { return len(r.cells) != cells })
	if l.badQuote {
		l.misfits++
	}
	if l.misfits > 0 && !slices.ContainsFunc(l.rows, sampleRow.holdsData) {
		l.misfits += len(l.rows)
	}
}

func (r sampleRow) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

func isFilled(cell string) bool { return cell != "" }

// isData reports whether a cell is a value that a column would hardly be named.
func isData(cell string) bool {
	return classify([]byte(cell))&(number|date|boolean|complexNumber|complexList) != 0
}

func (r sampleRow) holdsData() bool { return slices.ContainsFunc(r.cells, isData) }

// isRule reports whether the row is only dashes: an underline, or the units of columns that have none.
func (r sampleRow) isRule() bool {
	text := strings.Join(r.cells, "")
	return len(r.cells) > 1 && text != "" && strings.Trim(text, "-") == ""
}

// headerIsData reports whether the part seems to have no header.
func (l *layout) headerIsData() bool {
	header, below := l.rows[l.header], l.rows[l.header+1:]
	if !header.holdsData() || l.matches > 0 {
		return false
	}
	var values []string
	for i, name := range header.cells {
		if isData(name) {
			values = append(values, name)
			continue
		}
		// A word above a column of numbers is a name.
		data := count(below, func(r sampleRow) bool { return i < len(r.cells) && isData(r.cells[i]) })
		if classify([]byte(name))&word != 0 && 2*data > len(below) {
			return false
		}
	}
	// Columns are often named by position, from 0, or by year.
	first, err := strconv.Atoi(values[0])
	for i, value := range values {
		if err != nil || value != strconv.Itoa(first+i) {
			return true
		}
	}
	return len(values) < 2 || first != 0 && (first < 1800 || first > 2200)
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

// median returns the upper median of the rows' sizes, or 0 for no rows.
func median(rows []sampleRow, size func(sampleRow) int) int {
	sizes := make([]int, max(len(rows), 1))
	for i, row := range rows {
		sizes[i] = size(row)
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}
