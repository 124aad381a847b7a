package csv

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
)

// ParseStrings reads values as the cells of one column of JSON Lines, whose kind is
// Number, Boolean or Time. Of options, it uses NAValues and OnTimestamps.
func ParseStrings(column string, kind Kind, values []string, options Options) (arrow.ArrayData, error) {
	p := &parser{tallies: make([]tally, 1), batch: batch{len(values), make([]piece, 1)}}
	defer p.batch.release()
	p.cells = make([]span, len(values))
	p.rowLines = make([]int64, len(values))
	for row, value := range values {
		start := len(p.text)
		p.text = append(p.text, value...)
		p.cells[row] = trim(p.text, span{int32(start), int32(len(p.text))})
		p.rowLines[row] = int64(row + 1)
	}
	p.clearCells(0, options.NAValues)
	if err := p.parseColumn("the input", 0, request{name: column, kind: kind, tally: true}); err != nil {
		return nil, err
	}
	columns := []*census{{column: column, kind: kind}}
	p.count(columns, "", 0)
	plans, err := planFirm(columns, surround(jsonSeparator, slices.Values(columns), true))
	if err != nil {
		return nil, err
	}
	options.reportTimestamps(columns[0])
	return p.batch.pieces[0].array(len(values), kind.dataType(), plans[0])
}
