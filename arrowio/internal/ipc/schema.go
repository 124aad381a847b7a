package ipc

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// The members of the Type union in Schema.fbs.
const (
	typeNull = iota + 1
	typeInt
	typeFloat
	typeBinary
	typeString
	typeBool
	typeDecimal
	typeDate
	typeTime
	typeTimestamp
	typeInterval
	typeList
	typeStruct
	typeUnion
	typeFixedBinary
	typeFixedList
	typeMap
	typeDuration
	typeLargeBinary
	typeLargeString
	typeLargeList
	typeRunEnds
	typeBinaryView
	typeStringView
	typeListView
	typeLargeListView
)

// node is a column, or a field nested in one.
type node struct {
	name     string
	kind     byte
	result   arrow.DataType // the type that load gives
	buffers  int            // how many it has in a batch, apart from the data of views
	width    int            // bytes of a stored value or offset
	children []*node

	// For a dictionary, the node itself describes the codes.
	entries *node
	id      int64
	codes   arrow.DataType
}

type schema struct {
	fields       []arrow.Field
	metadata     arrow.Metadata
	columns      []*node
	dictionaries map[int64]*node
	nodes        int
	textLeft     int // tables may share strings, which must not multiply the header's size
}

func readSchema(t table) *schema {
	if t.short(0, 0) != 0 {
		panic(errors.New("it is big-endian Arrow data: rewrite it on a little-endian machine"))
	}
	if len(t.vector(1, 4))/4 > scan.MaxColumns {
		panic(scan.ErrTooWide)
	}
	s := &schema{dictionaries: map[int64]*node{}, textLeft: 16*len(t.buffer) + 1<<20}
	s.metadata = s.readMetadata(t, 2)
	for field := range t.tables(1) {
		column := s.readField(field, 0)
		s.columns = append(s.columns, column)
		s.fields = append(s.fields, arrow.Field{Name: column.name, Type: column.result, Nullable: true, Metadata: s.readMetadata(field, 6)})
	}
	return s
}

func (s *schema) text(t table, field int) string {
	text := t.vector(field, 1)
	s.textLeft -= len(text) + 1
	scan.Check(s.textLeft >= 0, "the schema repeats itself")
	return string(text)
}

func (s *schema) readMetadata(t table, field int) arrow.Metadata {
	var keys, values []string
	for pair := range t.tables(field) {
		keys, values = append(keys, s.text(pair, 0)), append(values, s.text(pair, 1))
	}
	return arrow.NewMetadata(keys, values)
}

func (s *schema) readField(t table, depth int) *node {
	if depth > scan.MaxDepth {
		panic(scan.ErrTooDeep)
	}
	if s.nodes++; s.nodes > scan.MaxFields {
		panic(scan.ErrTooWide)
	}
	n := &node{name: s.text(t, 0), kind: t.byte(2), buffers: 2}
	for child := range t.tables(5) {
		n.children = append(n.children, s.readField(child, depth+1))
	}
	if len(n.children) > 0 || n.kind == typeStruct {
		n.result = n.nestedType(t)
	} else {
		n.result = s.flatType(n, t)
	}
	if !t.has(4) {
		return n
	}
	encoding := t.child(4)
	coded := &node{name: n.name, kind: typeInt, buffers: 2, entries: n, id: encoding.long(0), codes: arrow.PrimitiveTypes.Int32}
	if encoding.has(1) {
		coded.codes = integerType(encoding.child(1))
	}
	coded.width = arrays.Width(coded.codes)
	coded.result = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: n.result, Ordered: encoding.flag(2)}
	other, shared := s.dictionaries[coded.id]
	scan.Check(!shared || arrays.Same(other.result, n.result), "one dictionary has two types")
	s.dictionaries[coded.id] = n
	return coded
}

// nestedType returns the type of a node with children, and sets its layout.
func (n *node) nestedType(field table) arrow.DataType {
	fields := make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = arrays.Field(child.name, child.result)
	}
	switch n.kind {
	case typeStruct:
		n.buffers = 1
		return arrow.StructOf(fields...)
	case typeUnion:
		n.buffers = 1 + field.child(3).short(0, 0)&1
		scan.Check(len(fields) <= int(arrow.MaxUnionTypeCode)+1, "a union has too many members")
		codes := make([]arrow.UnionTypeCode, len(fields))
		for i := range codes {
			codes[i] = arrow.UnionTypeCode(i)
		}
		return arrow.UnionOf([]arrow.UnionMode{arrow.SparseMode, arrow.DenseMode}[n.buffers-1], fields, codes)
	case typeRunEnds:
		scan.Check(len(fields) == 2, "a run-end-encoded type does not have two children")
		n.buffers = 0
		return arrow.RunEndEncodedOf(fields[0].Type, fields[1].Type)
	}
	scan.Check(len(fields) == 1, "a list has several element types")
	element := fields[0].Type
	switch n.kind {
	case typeList:
		n.width = 4
		return arrow.ListOf(element)
	case typeLargeList:
		n.width = 8
		return arrow.LargeListOf(element)
	case typeFixedList:
		n.buffers = 1
		length := field.child(3).int(0, 0)
		scan.Check(length > 0, "a fixed-size list's length is not positive")
		return arrow.FixedSizeListOf(length, element)
	case typeMap:
		pair := n.children[0]
		scan.Check(pair.kind == typeStruct && len(pair.children) == 2, "a map does not hold pairs")
		t := arrow.MapOf(pair.children[0].result, pair.children[1].result)
		n.width, pair.result = 4, t.Elem()
		return t
	case typeListView, typeLargeListView:
		n.buffers = 3
		return arrow.ListViewOf(element)
	}
	panic(unknownType(n))
}

// flatType returns the type of a node without children, and sets its layout.
func (s *schema) flatType(n *node, field table) arrow.DataType {
	switch n.kind {
	case typeNull:
		n.buffers = 0
		return arrow.Null
	case typeBinary:
		n.buffers, n.width = 3, 4
		return arrow.BinaryTypes.Binary
	case typeString:
		n.buffers, n.width = 3, 4
		return arrow.BinaryTypes.String
	case typeLargeBinary:
		n.buffers, n.width = 3, 8
		return arrow.BinaryTypes.LargeBinary
	case typeLargeString:
		n.buffers, n.width = 3, 8
		return arrow.BinaryTypes.LargeString
	case typeBinaryView:
		return arrow.BinaryTypes.Binary
	case typeStringView:
		return arrow.BinaryTypes.String
	case typeBool:
		return arrow.FixedWidthTypes.Boolean
	case typeDecimal:
		details := field.child(3)
		n.width = int(details.int(2, 128)) / 8
		t := arrays.Decimal(details.int(0, 0), details.int(1, 0))
		scan.Check(t != nil && (n.width == 4 || n.width == 8 || n.width == 16 || n.width == 32), "a decimal type is impossible")
		if n.width == 32 {
			return &arrow.Decimal256Type{Precision: details.int(0, 0), Scale: details.int(1, 0)}
		}
		return t
	}
	t := s.fixedType(n, field.child(3))
	n.width = arrays.Width(t)
	scan.Check(n.width >= 0, "a type has a negative width")
	return t
}

func (s *schema) fixedType(n *node, details table) arrow.DataType {
	unit := func(defaultUnit int) arrow.TimeUnit {
		return selectEnum(details.short(0, defaultUnit), arrow.Second, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond)
	}
	primitive, fixed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	switch n.kind {
	case typeInt:
		return integerType(details)
	case typeFloat:
		return selectEnum[arrow.DataType](details.short(0, 0), fixed.Float16, primitive.Float32, primitive.Float64)
	case typeDate:
		return selectEnum(details.short(0, 1), primitive.Date32, primitive.Date64)
	case typeTime:
		if unit(1) <= arrow.Millisecond {
			return &arrow.Time32Type{Unit: unit(1)}
		}
		return &arrow.Time64Type{Unit: unit(1)}
	case typeTimestamp:
		return &arrow.TimestampType{Unit: unit(0), TimeZone: s.text(details, 1)}
	case typeDuration:
		return &arrow.DurationType{Unit: unit(1)}
	case typeInterval:
		return selectEnum(details.short(0, 0), fixed.MonthInterval, fixed.DayTimeInterval, fixed.MonthDayNanoInterval)
	case typeFixedBinary:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(details.int(0, 0))}
	}
	panic(unknownType(n))
}

func integerType(details table) arrow.DataType {
	t := arrays.Integer(int(details.int(0, 0)), details.flag(1))
	scan.Check(t != nil, "an integer type has an impossible width")
	return t
}

func unknownType(n *node) error {
	return fmt.Errorf("field %q has Arrow type number %d, which is unknown: the file is damaged or too new", n.name, n.kind)
}
