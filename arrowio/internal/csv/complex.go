package csv

import (
	"bytes"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/internal/pool"
)

// parseComplex reads 1+2j, (1+2j), 1 + 2i and 2j. Anything else gives no traits. A
// bare 2j could be a code, such as a seat number, so it lacks the trait complexNumber.
func parseComplex(cell []byte) (complex128, trait) {
	if len(cell) == 0 || !bytes.ContainsAny(cell[len(cell)-1:], "ijIJ)") {
		return 0, 0
	}
	var folded [maxSpelled]byte
	text, _ := fold(folded[:0], cell)
	isParenthesized := len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')'
	if isParenthesized {
		text = bytes.TrimSpace(text[1 : len(text)-1])
	}
	if !bytes.ContainsAny(text[max(len(text)-1, 0):], "ijIJ") {
		return 0, 0
	}
	text = text[:len(text)-1]
	signIndex := bytes.LastIndexAny(text, "+-")
	if signIndex > 0 && text[signIndex-1]|0x20 == 'e' { // That is the sign of an exponent.
		signIndex = bytes.LastIndexAny(text[:signIndex], "+-")
	}
	imaginary, imaginaryTraits := 1.0, whole
	if digits := bytes.TrimSpace(text[signIndex+1:]); len(digits) > 0 {
		imaginary, imaginaryTraits = parseComplexPart(digits)
	}
	if signIndex >= 0 && text[signIndex] == '-' {
		imaginary = -imaginary
	}
	realPart, realTraits := 0.0, whole
	if signIndex > 0 { // Old versions of NumPy write 1+-2j.
		realPart, realTraits = parseComplexPart(bytes.TrimSpace(bytes.TrimSuffix(text[:signIndex], []byte("+"))))
	}
	if realTraits == 0 || imaginaryTraits == 0 {
		return 0, 0
	}
	isCertain := signIndex > 0 || isParenthesized || imaginaryTraits&inexact != 0
	marks := (realTraits | imaginaryTraits) & (pointDecimal | commaDecimal)
	return complex(realPart, imaginary), word | marks | when(isCertain, complexNumber)
}

func parseComplexPart(text []byte) (float64, trait) {
	if value, traits := parsePlain(text); traits != 0 {
		return toFloat(value, traits), traits
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return value, when(err == nil && (math.IsNaN(value) || math.IsInf(value, 0)), vast)
}

// parseComplexList passes visit the elements of a list as JSON, Python or NumPy writes
// it: ["1+2j", 3], [(1+2j), 3j] or [1.+2.j 0.+3.j]. It reports whether cell is such a list.
func parseComplexList(cell []byte, visit func(complex128)) bool {
	if len(cell) < 2 || cell[0] != '[' || cell[len(cell)-1] != ']' {
		return false
	}
	content := bytes.TrimSpace(cell[1 : len(cell)-1])
	elements := bytes.SplitSeq(content, []byte(","))
	if bytes.IndexByte(content, ',') < 0 && bytes.HasSuffix(content, []byte("j")) {
		elements = bytes.SplitAfterSeq(content, []byte("j"))
	}
	var seen trait
	for element := range elements {
		if len(element) == 0 {
			continue
		}
		element = bytes.Trim(element, "\"' \t\r\n")
		value, traits := parseComplex(element)
		if traits == 0 {
			var realPart float64
			realPart, traits = parseComplexPart(element)
			value = complex(realPart, 0)
		}
		if traits == 0 {
			return false
		}
		seen |= traits
		visit(value)
	}
	return seen&word != 0
}

// classifyComplex returns the traits of a cell that is not a real number, a date or a keyword.
func classifyComplex(cell []byte) trait {
	if parseComplexList(cell, func(complex128) {}) {
		return complexList
	}
	_, traits := parseComplex(cell)
	if traits == 0 {
		return word | notComplex | measureTraits(cell)
	}
	return traits
}

// convertComplex parses a piece of text as complexType or complexListType.
func (p *piece) convertComplex(rowCount int, dataType arrow.DataType, how plan) (arrow.ArrayData, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	defer builder.Release()
	lists, isList := builder.(*array.ListBuilder)
	values, _ := builder.(*array.StructBuilder)
	if isList {
		values = lists.ValueBuilder().(*array.StructBuilder)
	}
	appendValue := func(value complex128) {
		values.Append(true)
		values.FieldBuilder(0).(*array.Float64Builder).Append(real(value))
		values.FieldBuilder(1).(*array.Float64Builder).Append(imag(value))
	}
	offsets := pool.View[int32](p.buffers[1].Bytes())
	for row := range rowCount {
		cell := p.buffers[2].Bytes()[offsets[row]:offsets[row+1]]
		if len(cell) == 0 || keyword(cell) == missing {
			builder.AppendNull()
		} else if isList {
			lists.Append(true)
			if !parseComplexList(cell, appendValue) {
				return nil, errChanged
			}
		} else if value, traits := parseComplex(cell); traits != 0 {
			appendValue(value)
		} else if value, traits := parseNumber(cell, how.groups); traits != 0 {
			appendValue(complex(toFloat(value, traits), 0))
		} else {
			return nil, errChanged
		}
	}
	result := builder.NewArray()
	defer result.Release()
	return arrays.Retained(result.Data()), nil
}
