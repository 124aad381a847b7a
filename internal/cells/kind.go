// Package cells reads Arrow columns by value: as numbers, or as keys of text.
package cells

import (
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// Kind is what the values of a column are.
type Kind string

// The kinds. Unusable and Empty columns cannot be features.
const (
	Unusable  Kind = ""
	Empty     Kind = "empty"
	Number    Kind = "number"
	Boolean   Kind = "boolean"
	Time      Kind = "time"
	Text      Kind = "text"
	Complex   Kind = "complex"
	Bicomplex Kind = "bicomplex"
)

// Parts is how many numbers make one value.
func (k Kind) Parts() int {
	switch k {
	case Text:
		return 0
	case Complex:
		return 2
	case Bicomplex:
		return 4
	}
	return 1
}

// KindOf returns the kind of a type's values, and whether each row holds a vector of them.
func KindOf(t arrow.DataType) (kind Kind, vector bool) {
	switch t := ValueType(t).(type) {
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		kind, nested := KindOf(t.(arrow.ListLikeType).Elem())
		if nested || kind == Text || kind == Empty {
			return Unusable, false
		}
		return kind, true
	case *arrow.StructType:
		if isSparkVector(t) {
			return Number, true
		}
		switch len(partFields(t)) {
		case 2:
			return Complex, false
		case 4:
			return Bicomplex, false
		}
		return Unusable, false
	default:
		return scalarKind(t.ID()), false
	}
}

func scalarKind(id arrow.Type) Kind {
	switch id {
	case arrow.NULL:
		return Empty
	case arrow.BOOL:
		return Boolean
	case arrow.DATE32, arrow.DATE64, arrow.TIMESTAMP:
		return Time
	case arrow.TIME32, arrow.TIME64, arrow.DURATION:
		return Number
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return Text
	}
	if arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) || id == arrow.FLOAT16 {
		return Number
	}
	return Unusable
}

// ValueType is t without its dictionary or extension wrapping.
func ValueType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		if !arrow.IsNested(t.ValueType.ID()) {
			return ValueType(t.ValueType)
		}
	case arrow.ExtensionType:
		return ValueType(t.StorageType())
	}
	return t
}

func storage(column arrow.Array) arrow.Array {
	if extension, ok := column.(array.ExtensionArray); ok {
		return extension.Storage()
	}
	return column
}

var partNames = [][]string{{"re", "im"}, {"r", "i"}, {"real", "imag"}, {"real", "imaginary"}, {"x1", "x2", "x3", "x4"}}

// partFields returns where the parts of a complex or bicomplex struct lie, or nil.
func partFields(t *arrow.StructType) []int {
	for _, names := range partNames {
		if len(names) != t.NumFields() {
			continue
		}
		var found []int
		for _, name := range names {
			for i := range t.NumFields() {
				field := t.Field(i)
				if strings.EqualFold(field.Name, name) && scalarKind(ValueType(field.Type).ID()) == Number {
					found = append(found, i)
					break
				}
			}
		}
		if len(found) == len(names) {
			return found
		}
	}
	return nil
}
