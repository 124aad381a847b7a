package report

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"

	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/model"
)

// The most widths of a Latin letter that users' text takes in each place.
const (
	cellWidth   = 200
	titleWidth  = 60
	legendWidth = 32
	axisWidth   = 24
)

// legible is the form in which any text goes on the page, before it is escaped.
func legible(text string) string { return shorten(text, cellWidth) }

// shorten fits text to a width by cutting out its middle, since names often differ
// only at the end. It spells out the characters that do not print, which XML
// forbids or which would reorder the text around them.
func shorten(text string, room int) string {
	var spelled strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			spelled.WriteRune(r)
		} else {
			spelled.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	runes := []rune(spelled.String())
	if fitting(slices.All(runes), room) == len(runes) {
		return spelled.String()
	}
	head, tail := fitting(slices.All(runes), room/2), fitting(slices.Backward(runes), (room-1)/2)
	return string(runes[:head]) + "…" + string(runes[len(runes)-tail:])
}

// fitting returns how many of the first runes fit a width.
func fitting(runes iter.Seq2[int, rune], room int) (count int) {
	for _, r := range runes {
		if isWide(r) {
			room--
		}
		if room--; room < 0 {
			break
		}
		count++
	}
	return count
}

func isWide(r rune) bool {
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

// axisLabel shortens a name for an axis. The plot's font lacks wide letters, and
// measures each about a space narrower than a browser draws it.
func axisLabel(name string) string {
	label := shorten(name, axisWidth)
	for _, r := range label {
		if isWide(r) {
			label += " "
		}
	}
	return label
}

func whole[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// amount keeps four digits, or all those before the point.
func amount(v float64) string {
	if size := math.Abs(v); size >= 1000 && size < 1e15 {
		return whole(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

func share(v float64) string { return strconv.FormatFloat(100*v, 'f', 2, 64) + "%" }

func formatMetric(metric model.Metric, value float64) string {
	if metric == model.RMSE || metric == model.MAE {
		return amount(value)
	}
	return evaluation.FormatValue(metric, value)
}

// capitalize makes the first letter of text upper case. text must not be empty.
func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
