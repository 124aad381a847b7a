package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// maxSchemaDepth counts a list as two levels, below the root and the column itself.
const maxSchemaDepth = 2*scan.MaxDepth + 1

// levels describes a node in terms of definition and repetition levels. A pair of
// levels starts one of its slots if it reaches slotDefinition and does not exceed
// repetition. The slot is not null if the pair reaches definition.
type levels struct{ definition, slotDefinition, repetition byte }

// getElementLevels returns the levels of the elements of a list that has levels l.
func (l levels) getElementLevels() levels {
	return levels{l.definition + 1, l.definition + 1, l.repetition + 1}
}

// node is a column, or a field nested in one, as Arrow sees it.
type node struct {
	levels
	arrowType arrow.DataType
	children  []*node
	leaf      *leaf // nil for a list, map or struct
}

// leaf is a column as Parquet stores it.
type leaf struct {
	*format.SchemaElement
	levels
	arrowType arrow.DataType
	index     int // among the chunks of a row group
	// Bytes for each value before and after conversion to arrowType. A boolean takes
	// one byte, and a byte array a four-byte dictionary index.
	physicalWidth, arrowWidth int
}

// column is a top-level node.
type column struct {
	*node
	name      string
	leaves    []*leaf
	batchType arrow.DataType
	err       error // why the column cannot be read
}

// element is a schema element with its children.
type element struct {
	*format.SchemaElement
	children []element
}

// parseElement rebuilds the tree at the start of a depth-first list, and returns the rest of the list.
func parseElement(list []format.SchemaElement, depth int) (element, []format.SchemaElement) {
	if depth > maxSchemaDepth {
		panic(scan.ErrTooDeep)
	}
	scan.Check(len(list) > 0, "the schema lacks elements")
	e := element{SchemaElement: &list[0]}
	scan.Check(e.RepetitionType.V >= format.Required && e.RepetitionType.V <= format.Repeated, "a column has an unknown repetition")
	list = list[1:]
	for range e.NumChildren.V {
		var child element
		child, list = parseElement(list, depth+1)
		e.children = append(e.children, child)
	}
	return e, list
}

// visitLeafPaths calls visit with the path of each leaf below e, in the order of the chunks.
func (e element) visitLeafPaths(path []string, visit func(path []string)) {
	if e.isLeaf() {
		visit(path)
	}
	for _, child := range e.children {
		child.visitLeafPaths(append(slices.Clip(path), child.Name), visit)
	}
}

func (e element) isLeaf() bool     { return e.Type.Valid && len(e.children) == 0 }
func (e element) isRepeated() bool { return e.RepetitionType.V == format.Repeated }

// schemaBuilder converts elements to nodes.
type schemaBuilder struct {
	int96Type arrow.DataType
	leafCount int
	column    *column
}

// buildColumns returns the columns of a schema and their total number of leaves.
func buildColumns(schema []format.SchemaElement, int96Type arrow.DataType) ([]column, int) {
	root, unused := parseElement(schema, 0)
	scan.Check(len(unused) == 0, "the schema has elements outside its root")
	if len(root.children) > scan.MaxColumns || len(schema) > scan.MaxFields {
		panic(scan.ErrTooWide)
	}
	b := schemaBuilder{int96Type: int96Type}
	columns := make([]column, len(root.children))
	for i, e := range root.children {
		b.column = &columns[i]
		b.column.name = e.Name
		b.column.node = b.buildField(e, levels{})
	}
	return columns, b.leafCount
}

func (b *schemaBuilder) buildField(e element, at levels) *node {
	if e.isRepeated() {
		return newListNode(at, b.buildValue(e, at.getElementLevels()))
	}
	if e.RepetitionType.V == format.Optional {
		at.definition++
	}
	return b.buildValue(e, at)
}

// buildValue builds the node for e, whose own repetition is already counted in at.
func (b *schemaBuilder) buildValue(e element, at levels) *node {
	if e.isLeaf() {
		return b.buildLeaf(e.SchemaElement, at)
	}
	isMap := hasLogicalType[*format.MapType](e.SchemaElement)
	isList := hasLogicalType[*format.ListType](e.SchemaElement)
	if !isList && !isMap || len(e.children) != 1 || !e.children[0].isRepeated() {
		return b.buildStruct(e, at)
	}
	inner := e.children[0]
	if isMap && len(inner.children) == 2 {
		pair := b.buildStruct(inner, at.getElementLevels())
		mapType := arrow.MapOf(pair.children[0].arrowType, pair.children[1].arrowType)
		pair.arrowType = mapType.Elem()
		return &node{levels: at, arrowType: mapType, children: []*node{pair}}
	}
	// Old writers repeat the element itself, with no group in between.
	if len(inner.children) != 1 || inner.children[0].isRepeated() || inner.Name == "array" || inner.Name == e.Name+"_tuple" {
		return newListNode(at, b.buildValue(inner, at.getElementLevels()))
	}
	return newListNode(at, b.buildField(inner.children[0], at.getElementLevels()))
}

func newListNode(at levels, child *node) *node {
	return &node{levels: at, arrowType: arrow.ListOf(child.arrowType), children: []*node{child}}
}

func (b *schemaBuilder) buildStruct(e element, at levels) *node {
	if len(e.children) == 0 {
		b.column.err = errors.New("it holds a struct with no fields")
	}
	n := &node{levels: at}
	fields := make([]arrow.Field, len(e.children))
	for i, child := range e.children {
		n.children = append(n.children, b.buildField(child, at))
		fields[i] = arrays.Field(child.Name, n.children[i].arrowType)
	}
	n.arrowType = arrow.StructOf(fields...)
	return n
}

func (b *schemaBuilder) buildLeaf(e *format.SchemaElement, at levels) *node {
	l := &leaf{SchemaElement: e, levels: at, arrowType: getArrowType(e, b.int96Type), index: b.leafCount}
	b.leafCount++
	b.column.leaves = append(b.column.leaves, l)
	if l.arrowType == nil {
		l.arrowType = arrow.BinaryTypes.Binary
		b.column.err = fmt.Errorf("its Parquet type (physical %d, logical %v) is not valid", e.Type.V, getLogicalType(e))
	} else {
		l.physicalWidth = [...]int{
			format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8,
			format.ByteArray: 4, format.FixedLenByteArray: int(e.TypeLength.V),
		}[e.Type.V]
	}
	l.arrowWidth = l.physicalWidth
	if fixed, ok := l.arrowType.(arrow.FixedWidthDataType); ok {
		l.arrowWidth = max(fixed.BitWidth()/8, 1)
	}
	return &node{levels: at, arrowType: l.arrowType, leaf: l}
}
