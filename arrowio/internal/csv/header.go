package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit/internal/names"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// header is what the top of a part says. An empty part has no names.
type header struct {
	separator byte
	names     []string
	maxCells  int  // cells in a row, counting the empty ones after trailing separators
	indexed   bool // the first column has no name in the file
	hasRows   bool

	// Only for JSON Lines.
	keys     map[string]jsonKey // by path
	shapes   map[string]shape   // by column name
	needsKey func(path string) bool
}

// readHeader finds the separator and the names, and leaves in at the first row.
func (t *Table) readHeader(in *input) error {
	var top layout
	for settled := false; !settled; {
		if err := in.grow(readBytes); err != nil {
			return err
		}
		if err := CheckSignature(in.name, in.pending); err != nil {
			return err
		}
		if start := bytes.TrimRight(in.pending[:min(len(in.pending), 16)], "\x00"); bytes.Count(start, []byte{0}) > 1 {
			return option.Hintf("%s starts with zero bytes, so it is not UTF-8 text or any other format that arrowfit reads; if it is UTF-16 text, pass %s utf-16le", in.name, option.Encoding)
		}
		if isJSONLines(in.name, in.pending[:min(len(in.pending), SignatureSize)]) {
			return t.sampleJSONHeader(in)
		}
		top = findLayout(wholeLines(in.pending), t.wanted.Has)
		below := len(top.rows) - top.header - 1
		named := top.matches > 0 || t.wanted.HasPositional() || len(t.wanted) == 0 && top.width > 1
		settled = in.ended || top.tooWide || len(top.rows) >= sampleRows ||
			below > 0 && (in.live != nil && named || len(in.pending) >= maxChunkBytes)
	}
	if top.tooWide {
		return fmt.Errorf("%s has more than the limit of %d columns", in.name, MaxColumns)
	}
	if len(top.rows) == 0 {
		if top.badQuote {
			return quoteError(in.name, 1+int64(countLines(in.pending[:top.end])))
		}
		return nil
	}
	dataStart, err := t.nameColumns(in, &top)
	if err != nil {
		return err
	}
	in.chunkBytes = cmp.Or(t.options.chunkBytes, min(max(len(in.header.names)*bytesPerColumn, minChunkBytes), maxChunkBytes))
	if dataStart > 0 {
		pool.Put(in.take(dataStart).text)
	}
	return nil
}

// nameColumns sets in.header, and returns where the rows start.
func (t *Table) nameColumns(in *input, top *layout) (dataStart int, err error) {
	// A caller that refers to column_N, which no row names, says that there is no header.
	isHeaderless := top.matches == 0 && t.wanted.HasPositional()
	if isHeaderless {
		cellCount := median(top.rows, func(r sampleRow) int { return len(r.cells) })
		top.header = slices.IndexFunc(top.rows, func(r sampleRow) bool { return len(r.cells) >= cellCount || r.used >= top.width })
		top.rowNames = false
	}
	row, below := top.rows[top.header], top.rows[top.header+1:]
	line := 1 + int64(countLines(in.pending[:row.start]))
	h := header{separator: top.separator, hasRows: len(below) > 0 || top.badQuote}
	h.names, dataStart = slices.Clone(row.cells), row.end
	if top.rowNames {
		h.names = slices.Insert(h.names, 0, "")
	}
	switch {
	case isHeaderless:
		for i := range h.names {
			h.names[i] = names.PositionalPrefix + strconv.Itoa(i+1)
		}
		h.hasRows = true
		dataStart = row.start
	case top.headerIsData():
		if top.header > 0 && top.rows[top.header-1].used > 1 {
			return 0, raggedError(in.name, line, len(row.cells), top.rows[top.header-1].used)
		}
		return 0, fmt.Errorf("%s, line %d: the first row holds data (%s), not column names; add a header row, or refer to the columns as column_1 to column_%d",
			in.name, line, show(strings.Join(row.cells, string(top.separator))), len(h.names))
	case len(below) > 0 && below[0].isRule():
		dataStart = below[0].end
	}
	h.maxCells = max(len(h.names), median(below, func(r sampleRow) int { return len(r.cells) }))
	// Unnamed columns at the end are trailing separators, unless rows have something in them.
	for last := len(h.names) - 1; last > 0 && h.names[last] == ""; last-- {
		if slices.ContainsFunc(below, func(r sampleRow) bool { return r.used > last && len(r.cells) <= h.maxCells }) {
			break
		}
		h.names = h.names[:last]
	}
	h.indexed = h.names[0] == ""
	in.header = h
	return dataStart, t.normalizeNames(in, line, h.names)
}

// normalizeNames gives the columns the caller's spelling, and checks the needed ones.
func (t *Table) normalizeNames(in *input, line int64, columns []string) error {
	t.wanted.Respell(columns)
	seen := map[string]bool{}
	invalidIndex := slices.IndexFunc(columns, func(name string) bool { return !utf8.ValidString(name) })
	var invalidName string
	if invalidIndex >= 0 {
		invalidName = columns[invalidIndex]
	}
	for i, name := range columns {
		if name == "" {
			name = "unnamed_" + strconv.Itoa(i+1)
		}
		if seen[name] && t.needs(name) {
			return fmt.Errorf("%s, line %d: two columns are named %s; rename one and keep the header to a single row, or leave that column out", in.name, line, show(name))
		}
		columns[i] = strings.ToValidUTF8(name, "\ufffd")
		seen[name] = true
	}
	// A name in another character set may be the one that the caller is looking for.
	if invalidName != "" && (t.only == nil || slices.ContainsFunc(t.options.Only, func(name string) bool { return !seen[name] })) {
		return encodingError(in.name, line, invalidName)
	}
	return nil
}

// slots gives each of the part's columns its place in wanted, or -1.
func (h *header) slots(part string, wanted []string) ([]int, error) {
	places := make(map[string]int, len(h.names))
	for i, name := range slices.Backward(h.names) {
		places[name] = i
	}
	slots := slices.Repeat([]int{-1}, len(h.names))
	for slot, name := range wanted {
		place, found := places[name]
		if !found && h.separator == jsonSeparator { // Writers omit keys whose values are null.
			continue
		}
		if !found {
			return nil, fmt.Errorf("%s has no column %s, which other parts have; add it, or leave that column out", part, show(name))
		}
		if slots[place] >= 0 {
			return nil, fmt.Errorf("%s: column %s is asked for twice", part, show(name))
		}
		slots[place] = slot
	}
	return slots, nil
}

func encodingError(name string, line int64, value string) error {
	return option.Hintf("%s, line %d: %s is not UTF-8 text; name its character set with %s, such as windows-1252, or save the file as UTF-8", name, line, show(value), option.Encoding)
}

// maxShown is the most bytes of a user's text that a message repeats.
const maxShown = 60

func show(text string) string {
	if len(text) > maxShown {
		return strconv.Quote(strings.ToValidUTF8(text[:maxShown], "") + "...")
	}
	return strconv.Quote(text)
}
