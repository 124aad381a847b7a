package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/arrowfit/arrowfit/internal/terminal"
	"github.com/arrowfit/arrowfit/pipeline"
)

// page is text for a person, with aligned columns.
type page struct{ *tabwriter.Writer }

// print writes result to out as JSON, or else what describe puts on a page.
func (a *app) print(out io.Writer, result any, describe func(page)) error {
	a.progress.clear()
	if a.json {
		encoder := json.NewEncoder(jsonEscaper{out})
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	p := page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	describe(p)
	return p.Flush()
}

// line writes one line whose cells line up with those of its neighbours.
func (p page) line(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = terminal.Escape(fmt.Sprint(cell))
	}
	fmt.Fprintln(p, strings.Join(texts, "\t"))
}

func (p page) linef(format string, args ...any) { p.line(fmt.Sprintf(format, args...)) }

// item writes an indented name and its text.
func (p page) item(name, format string, args ...any) { p.line("  "+name, fmt.Sprintf(format, args...)) }

// count writes a number with its noun, such as "1 row" or "1,200 rows".
func count[T int | int64](n T, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "s") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// list joins a few names, and counts the rest.
func list(names []string) string {
	const most = 8
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func number(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.FormatInt(int64(v), 10)
	}
	return strconv.FormatFloat(v, 'g', 5, 64)
}

func percent(v float64) string { return fmt.Sprintf("%.2f%%", 100*v) }

func figures(values map[string]float64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name+"="+number(values[name]))
	}
	return strings.Join(parts, ", ")
}

// mostWarnings is how many columns' gaps are warned of one by one.
const mostWarnings = 20

// warnOfGaps logs what had to be stood in for.
func (a *app) warnOfGaps(gaps []pipeline.Gap) {
	log := a.config.Logger
	var incomplete []pipeline.Gap
	for _, gap := range gaps {
		if gap.Unknown > 0 {
			log.Warn().Msgf("column %q has %s not among the model's categories, scored as unknown", gap.Column, count(gap.Unknown, "value"))
		}
		if gap.Missing > 0 {
			incomplete = append(incomplete, gap)
		}
	}
	for _, gap := range incomplete[:min(len(incomplete), mostWarnings)] {
		log.Warn().Msgf("column %q has %s", gap.Column, count(gap.Missing, "missing value"))
	}
	if len(incomplete) > mostWarnings {
		log.Warn().Msgf("%d more columns have missing values: --json lists all", len(incomplete)-mostWarnings)
	}
}
