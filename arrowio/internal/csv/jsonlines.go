package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/pool"
)

const (
	// jsonSeparator stands for JSON Lines wherever a part's separator is recorded.
	jsonSeparator = '{'
	// maxJSONChunkCells bounds a chunk's grid, since short lines can have many keys between them.
	maxJSONChunkCells = 1 << 20
)

var (
	getJSONStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`) })
	getJSONName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.(gz|zst|bz2|zip))?$`) })

	errKeyNotSampled = errors.New("is new, or changes between a list and a single value (a pipe's columns come from its first lines, a file's from all of them)")
)

func isJSONLines(name string, head []byte) bool {
	return bytes.ContainsAny(head, "{[") && (getJSONStart().Match(head) || getJSONName().MatchString(name))
}

// shape is a set of structural kinds of JSON value. null, "" and [] have none.
type shape uint8

const (
	scalarShape shape = 1 << iota // includes a list of anything but numbers, which stays JSON text
	listShape                     // a list of numbers
	objectShape
)

func getShape(value []byte) shape {
	switch {
	case value[0] == '{':
		return objectShape
	case value[0] == 'n' || string(value) == `""` || value[0] == '[' && len(bytes.TrimSpace(value[1:])) == 1:
		return 0
	case value[0] == '[' && !bytes.ContainsAny(value[1:], "{[tf") && bytes.Count(value, []byte(`"`)) == 2*bytes.Count(value, []byte(`""`)):
		return listShape
	}
	return scalarShape
}

type jsonKey struct {
	path         string
	shape        shape
	conflictLine int64 // the first line at which shape had both scalarShape and listShape
	column       int   // among the header's names, or -1 for a key that only holds objects
}

// jsonKeys are the keys of some lines, in order of first appearance.
type jsonKeys struct {
	list    []*jsonKey
	byPath  map[string]*jsonKey
	hasRows bool
}

func (k *jsonKeys) addChunk(name string, c chunk) error {
	if k.byPath == nil {
		k.byPath = map[string]*jsonKey{}
	}
	var w jsonWalker
	w.visit = func(path []byte, value span) error {
		key := k.byPath[string(path)]
		if key == nil {
			if len(k.list) == MaxColumns {
				return fmt.Errorf("there are more than the limit of %d columns", MaxColumns)
			}
			key = &jsonKey{path: string(path)}
			k.list = append(k.list, key)
			k.byPath[key.path] = key
		}
		key.shape |= getShape(value.of(c.text))
		if key.conflictLine == 0 && key.shape&^objectShape == scalarShape|listShape {
			key.conflictLine = w.line
		}
		return nil
	}
	return w.walkLines(name, c, func() { k.hasRows = true })
}

// sampleJSONHeader takes the columns from the first lines, without consuming them. In
// a pipe, it waits for lines until all the needed columns have appeared.
func (t *Table) sampleJSONHeader(in *input) error {
	var keys jsonKeys
	sampledSize := 0
	line := in.line
	for {
		text := wholeLines(in.pending)[sampledSize:]
		if err := keys.addChunk(in.name, chunk{text: text, line: line}); err != nil {
			return err
		}
		sampledSize += len(text)
		line += int64(countLines(text))
		if err := t.setJSONHeader(in, &keys); err != nil {
			return err
		}
		isAbsent := func(name string) bool { _, found := in.header.shapes[name]; return !found }
		if in.ended || keys.hasRows && (in.live == nil || len(in.pending) >= maxChunkBytes || !slices.ContainsFunc(t.options.Only, isAbsent)) {
			return nil
		}
		if err := in.grow(readBytes); err != nil {
			return err
		}
	}
}

// findAllJSONKeys reads a whole part, so that later reads of it know every key.
func (t *Table) findAllJSONKeys(part int) error {
	in, err := t.open(part)
	if err != nil {
		return err
	}
	defer in.close()
	keys := new(jsonKeys)
	for {
		c, err := in.next()
		if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			t.parts[part].jsonKeys = keys
			return nil
		}
		if err == nil {
			err = keys.addChunk(in.name, c)
		}
		if err != nil {
			return err
		}
		pool.Put(c.text)
	}
}

func (t *Table) setJSONHeader(in *input, keys *jsonKeys) error {
	h := header{separator: jsonSeparator, hasRows: keys.hasRows, keys: map[string]jsonKey{}, shapes: map[string]shape{}}
	h.needsKey = func(path string) bool { return t.only == nil || t.wanted.Has(path) }
	for _, key := range keys.list {
		if key.shape != objectShape {
			h.names = append(h.names, key.path)
		}
	}
	if err := t.normalizeNames(in, in.line, h.names); err != nil {
		return err
	}
	columnCount := 0
	for _, found := range keys.list {
		key := *found
		key.column = -1
		if key.shape != objectShape {
			key.column = columnCount
			columnCount++
			name := h.names[key.column]
			h.shapes[name] = key.shape &^ objectShape
			switch {
			case t.kind(name) == Text:
				h.shapes[name] = scalarShape
				key.shape |= scalarShape | listShape
			case key.conflictLine > 0:
				return newListConflictError(fmt.Sprintf("%s, line %d", in.name, key.conflictLine), name)
			case key.shape&listShape == 0:
				key.shape |= scalarShape
			}
		}
		h.keys[key.path] = key
	}
	in.header = h
	return nil
}

func newListConflictError(location, name string) error {
	return fmt.Errorf("%s: column %s holds both lists of numbers and other values; write null for a missing list, or leave the column out", location, show(name))
}

// findJSONRowsEnd returns the length of the lines at the start of text that make one chunk.
func findJSONRowsEnd(text []byte, columnCount int) (end int) {
	text = wholeLines(text)
	for rowsLeft := 1 + maxJSONChunkCells/(columnCount+1); rowsLeft > 0 && end < len(text); rowsLeft-- {
		end = afterLineEnd(text, cellEnd(text, end, '\n'))
	}
	return end
}

// splitJSON is split for JSON Lines. An absent key is an empty cell.
func (g *grid) splitJSON(in *input, c chunk, slots []int, wanted int) error {
	stride := c.lines + 1
	*g = grid{chunk: c, cells: slices.Grow(g.cells[:0], stride*wanted)[:stride*wanted], stride: stride, rowLines: g.rowLines[:0]}
	clear(g.cells)
	var w jsonWalker
	var unquoted []byte
	w.visit = func(path []byte, value span) error {
		text := value.of(c.text)
		key, found := in.header.keys[string(path)]
		if (!found || getShape(text)&^key.shape != 0) && in.header.needsKey(string(path)) {
			return fmt.Errorf("key %s %w", show(string(path)), errKeyNotSampled)
		}
		if !found || key.column < 0 || slots[key.column] < 0 || text[0] == 'n' || text[0] == '{' {
			return nil
		}
		if text[0] == '"' {
			unquoted = appendUnquoted(unquoted[:0], text)
			value.end = value.start + int32(copy(text, unquoted))
			value = trim(c.text, value)
		}
		cell := &g.cells[slots[key.column]*stride+g.rows()]
		if cell.end != 0 {
			return fmt.Errorf("key %s appears twice; remove one", show(string(path)))
		}
		*cell = value
		return nil
	}
	return w.walkLines(in.name, c, func() { g.rowLines = append(g.rowLines, w.line) })
}

// convertLists parses a piece of text whose cells are JSON lists of numbers.
func (p *piece) convertLists(rowCount int) arrow.ArrayData {
	lists := array.NewListBuilder(memory.DefaultAllocator, floatType)
	defer lists.Release()
	values := lists.ValueBuilder().(*array.Float64Builder)
	offsets := pool.View[int32](p.buffers[1].Bytes())
	for row := range rowCount {
		cell := p.buffers[2].Bytes()[offsets[row]:offsets[row+1]]
		lists.Append(len(cell) > 0)
		elements := bytes.Trim(cell, "[] \t")
		if len(elements) == 0 {
			continue
		}
		for element := range bytes.SplitSeq(elements, []byte(",")) {
			if value, traits := parsePlain(bytes.TrimSpace(element)); traits != 0 {
				values.Append(toFloat(value, traits))
			} else {
				values.AppendNull()
			}
		}
	}
	result := lists.NewArray()
	defer result.Release()
	return arrays.Retained(result.Data())
}
