package encoding

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

// parsedKinds are the kinds that a string column may hold.
var parsedKinds = []model.Kind{cells.Number, cells.Boolean, cells.Time}

// A string column holds such a kind if all its sampled values parse. If it has
// over minParsedValues distinct ones, it may also have placeholders such as "n/a":
// up to maxPlaceholders distinct ones, or any in maxPlaceholderShare of its rows.
const (
	minParsedValues     = 32
	maxPlaceholders     = 3
	maxPlaceholderShare = 0.02
)

// maxExactDigits is the most digits of an integer that float64 always holds exactly.
const maxExactDigits = 15

func parseNumber(text string) (float64, bool) {
	// ParseFloat also accepts hexadecimal numbers and the names of infinity.
	for i := range len(text) {
		if b := text[i]; (b < '0' || b > '9') && b != '.' && b != '-' && b != '+' && b != 'e' && b != 'E' {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil
}

func parseBoolean(text string) (float64, bool) {
	if strings.EqualFold(text, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(text, "false")
}

// isDigitCode reports whether text is digits that a number would not preserve, as in "007".
func isDigitCode(text string) bool {
	return len(text) > 1 && (text[0] == '0' || len(text) > maxExactDigits) && strings.Trim(text, "0123456789") == ""
}

// ParseString returns text as a value of kind, which is one of parsedKinds. It
// returns NaN for a blank string, and also reports false for an invalid one.
func ParseString(kind model.Kind, text string) (float64, bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return math.NaN(), true
	}
	parse := parseNumber
	switch kind {
	case cells.Boolean:
		parse = parseBoolean
	case cells.Time:
		parse = parseTime
	}
	if value, ok := parse(text); ok {
		return value, true
	}
	return math.NaN(), false
}

// parseStats counts the sampled strings of a column that parse as one kind.
type parseStats struct {
	kind                      model.Kind
	parsedCount, invalidCount int
	parsed, invalid           *KeyCounter
	hasCodes                  bool
}

func (s *parseStats) add(text string) {
	if _, ok := ParseString(s.kind, text); ok {
		s.parsedCount++
		if s.parsed.size <= minParsedValues {
			s.parsed.Add(cells.Key(text), 1)
		}
		s.hasCodes = s.hasCodes || isDigitCode(text)
	} else {
		s.invalidCount++
		if s.invalid.size <= maxPlaceholders {
			s.invalid.Add(cells.Key(text), 1)
		}
	}
}

func (s *parseStats) matchesKind() bool {
	if s.hasCodes || s.parsedCount == 0 {
		return false
	}
	hasFewInvalid := s.invalid.size <= maxPlaceholders || float64(s.invalidCount) <= maxPlaceholderShare*float64(s.parsedCount+s.invalidCount)
	return s.invalidCount == 0 || s.parsed.size > minParsedValues && hasFewInvalid
}

// InferParsedColumns returns the columns of rows with Kind and StoredAs set for the
// string columns that hold one of parsedKinds. It returns nil if there are none.
func InferParsedColumns(rows Rows) ([]model.Column, error) {
	schema := rows.Schema()
	var indices, slots []int
	var stats [][]parseStats
	for i := range schema.Columns {
		if c := &schema.Columns[i]; c.Kind == cells.Text && c.Declared == "" {
			indices = append(indices, i)
			slots = append(slots, schema.Layout.Offsets[i].Raw)
			var candidates []parseStats
			for _, kind := range parsedKinds {
				candidates = append(candidates, parseStats{kind: kind, parsed: NewKeyCounter(), invalid: NewKeyCounter()})
			}
			stats = append(stats, candidates)
		}
	}
	if len(slots) == 0 {
		return nil, nil
	}
	err := scanStringSample(rows, slots, inferenceSampleRows, inferenceRunCount, func(k int, text string) {
		text = strings.TrimSpace(text)
		for i := 0; i < len(stats[k]) && text != ""; i++ {
			stats[k][i].add(text)
		}
	})
	if err != nil {
		return nil, err
	}
	var columns []model.Column
	for k, index := range indices {
		for _, candidate := range stats[k] {
			if !candidate.matchesKind() {
				continue
			}
			if columns == nil {
				columns = slices.Clone(schema.Columns)
			}
			columns[index].Kind = candidate.kind
			columns[index].StoredAs = cells.Text
		}
	}
	return columns, nil
}

// parseStrings is cells.Numbers for a string column. An invalid string is missing if
// c was parsed in training too, and is otherwise an error.
func parseStrings[T cells.Float](dst []T, c *model.Column, column arrow.Array, from int) (isExact bool, err error) {
	getString := cells.Texts(column)
	for i := range dst {
		value := math.NaN()
		if column.IsValid(from + i) {
			var ok bool
			text := getString(from + i)
			if value, ok = ParseString(c.Kind, text); !ok && c.StoredAs != cells.Text {
				return false, &records.CellError{Column: c.Name, Row: int64(from + i + 1), Cause: fmt.Sprintf("the text %.40q is not a %s", text, c.Kind)}
			}
		}
		dst[i] = T(value)
		if float64(dst[i]) != value && !math.IsNaN(value) {
			return false, nil
		}
	}
	return true, nil
}

// numberPattern matches what parseNumber accepts, within bounds that keep a runtime's
// conversion from failing on an overflow.
const numberPattern = `[+-]?(?:\d{1,100}(?:\.\d{0,100})?|\.\d{1,100})(?:[eE][+-]?0*1?\d?\d)?`

// addNumberParsingNodes is ParseString for numbers in ONNX.
func (g *Graph) addNumberParsingNodes(texts string) string {
	return g.Cast(g.addFullMatchNodes(texts, numberPattern, "0", "NaN"), onnx.Double)
}

// addBooleanParsingNodes is ParseString for booleans in ONNX.
func (g *Graph) addBooleanParsingNodes(texts string) string {
	const noMatch = "-"
	replaceMatches := func(word string, value float64, otherwise string) string {
		matched := g.addFullMatchNodes(texts, "(?i:"+word+")", word, noMatch)
		return g.Op("Where", g.addMembershipNodes(matched, noMatch), otherwise, g.AddDouble(value))
	}
	return replaceMatches("true", 1, replaceMatches("false", 0, g.AddDouble(math.NaN())))
}

// addFullMatchNodes returns each string of texts without its outer white space if the
// rest matches pattern, and otherwise fallback. Neither example nor fallback is blank.
func (g *Graph) addFullMatchNodes(texts, pattern, example, fallback string) string {
	const space = `\s\v\x{85}\pZ`
	matched := g.addMatchNodes(texts, `^[`+space+`]*(?:`+pattern+`)[`+space+`]*$`, example, fallback, 1)
	return g.addMatchNodes(matched, `[^`+space+`](?:.*[^`+space+`])?`, example, fallback, 1)
}

// addMatchNodes returns the first matchCount matches of pattern in each row of texts,
// padded with fallback. example is a string that has that many.
func (g *Graph) addMatchNodes(texts, pattern, example, fallback string, matchCount int) string {
	// The operator's width is the most matches in any row, so an added row sets a minimum.
	padded := g.Node("Concat", []string{texts, g.Constant(onnx.Strings([]string{example}, 1, 1))}, onnx.IntAttr("axis", 0))
	matches := g.DomainNode(onnx.Microsoft, "Tokenizer", []string{g.Op("Reshape", padded, g.Ints(-1))},
		onnx.StringAttr("tokenexp", pattern), onnx.StringAttr("pad_value", fallback), onnx.IntAttr("mark", 0), onnx.IntAttr("mincharnum", 1))
	return g.Op("Slice", g.DeclareMatrix(matches, onnx.String), g.Ints(0, 0), g.Ints(-1, int64(matchCount)))
}
