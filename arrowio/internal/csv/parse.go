package csv

import (
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// request is one column to parse.
type request struct {
	name    string
	kind    Kind
	numbers bool // try a piece of numbers before one of text
	tally   bool
}

// parser is one worker's chunk, and its scratch memory.
type parser struct {
	grid
	tallies []tally
	batch   batch
	err     error
}

// parse turns in's chunks into batches on several goroutines. It calls emit for
// each in order, which then owns the batch, and returns the number of rows.
func parse(ctx context.Context, in *input, workers int, columns []request, emit func(*parser) error) (rows int64, err error) {
	if !in.header.hasRows {
		return 0, nil
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.name
	}
	slots, err := in.header.slots(in.name, names)
	if err != nil {
		return 0, err
	}
	// Errors travel with the chunks, so that the earliest in the file is the one reported.
	type item struct {
		chunk
		err error
	}
	var failed bool
	next := func() (item, error) {
		if failed {
			return item{}, io.EOF
		}
		c, err := in.next()
		if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			return item{}, err
		}
		failed = err != nil
		return item{c, err}, nil
	}
	parsers := make([]parser, workers)
	work := func(worker int, it item) (*parser, error) {
		p := &parsers[worker]
		if p.err = it.err; p.err == nil {
			p.err = p.parse(in, it.chunk, slots, columns)
		}
		return p, nil
	}
	var totals int
	var totalLine int64 // of the last row, if it starts with "Total"
	err = parallel.Map(ctx, workers, next, work, func(p *parser) error {
		if p.err == nil && p.rows() > 0 {
			rows, totals, totalLine = rows+int64(p.rows()), totals+p.totals, 0
			if p.endsWith {
				totalLine = p.rowLines[p.rows()-1]
			}
			p.err = emit(p)
		}
		if p.err == nil {
			pool.Put(p.text)
		} else if in.live != nil {
			in.stop() // wakes a worker that is waiting for more input
		}
		return p.err
	})
	if err == nil && totalLine > 0 && totals == 1 && rows > 2 && len(slots) > 1 {
		err = fmt.Errorf("%s, line %d: the last row looks like a row of totals; delete it, or move it up if it is data", in.name, totalLine)
	}
	return rows, err
}

func (p *parser) parse(in *input, c chunk, slots []int, columns []request) error {
	split := p.split
	if in.header.separator == jsonSeparator {
		split = p.splitJSON
	}
	if err := split(in, c, slots, len(columns)); err != nil || p.rows() == 0 {
		return err
	}
	if p.tallies == nil {
		p.tallies = make([]tally, len(columns))
	}
	p.batch = batch{p.rows(), make([]piece, len(columns))}
	for slot, column := range columns {
		p.clearCells(slot, in.options.NAValues)
		if err := p.parseColumn(in.name, slot, column); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) parseColumn(source string, slot int, column request) error {
	cells, t, out := p.column(slot), &p.tallies[slot], &p.batch.pieces[slot]
	t.counts = counts{}
	if column.numbers {
		var ok bool
		if *out, ok = numberPiece(p.text, cells, t); ok {
			for row := 0; column.kind == AsTyped && column.tally && row < len(cells) && len(t.distinct) <= manyValues; row++ {
				if cell := cells[row].of(p.text); len(cell) > 0 && (out.nulls == 0 || keyword(cell) != missing) {
					t.remember(xxh3.Hash(cell))
				}
			}
			return nil
		}
		t.counts = counts{}
	}
	var invalid int
	if *out, invalid = textPiece(p.text, cells); invalid >= 0 {
		return encodingError(source, p.rowLines[invalid], string(cells[invalid].of(p.text)))
	}
	if column.tally {
		t.survey(p.text, cells, column.kind)
	}
	return nil
}

// firstReading returns the requests and empty censuses for columns that have no plan yet.
func firstReading(names []string, kindOf func(string) Kind) ([]request, []*census) {
	requests, counted := make([]request, len(names)), make([]*census, len(names))
	for i, name := range names {
		kind := kindOf(name)
		requests[i] = request{name: name, kind: kind, numbers: kind == Number || !kind.firm(), tally: kind != Text}
		counted[i] = &census{column: name, kind: kind}
	}
	return requests, counted
}

// count adds the chunk to its columns' censuses, and reports whether any showed a new trait.
func (p *parser) count(columns []*census, source string, part int) (news bool) {
	for slot, c := range columns {
		news = news || p.tallies[slot].seen&^c.seen != 0
		c.addChunk(&p.tallies[slot], &p.grid, slot, source, part)
	}
	return news
}
