package arrowio

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/delta"
	"github.com/arrowfit/arrowfit/internal/pool"
)

const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// partitionColumn has one value for each file, from a directory named name=value or from a Delta log.
type partitionColumn struct {
	name     string
	dataType arrow.DataType // nil if it is to be inferred
	texts    []string       // the distinct values
	paths    []string       // a file with each value
	indexes  map[string]int32
	values   arrow.ArrayData // the parsed texts
}

type partitionColumns []*partitionColumn

// partitionValue is an index in its column's values, or -1 for null.
type partitionValue struct {
	column *partitionColumn
	index  int32
}

// constantColumns are the columns of a part that its file does not store.
type constantColumns struct {
	partitionValues []partitionValue
	// tableColumns is the schema of the part's Delta table, or nil.
	tableColumns []delta.Column
}

// parsePartitions reads the parts' directory names, and gives each partition column one type.
func parsePartitions(parts []*part, options Options) error {
	var directoryColumns partitionColumns
	for _, p := range parts {
		if p.constants.tableColumns != nil {
			continue
		}
		for directory := range strings.SplitSeq(path.Dir(p.RelativePath), "/") {
			name, text, found := strings.Cut(directory, "=")
			if text == nullPartition {
				text = ""
			}
			if found && name != "" {
				directoryColumns.addValue(p, unescapePartition(name), unescapePartition(text))
			}
		}
	}
	for _, p := range parts {
		for _, value := range p.constants.partitionValues {
			if value.column.values == nil {
				if err := value.column.parse(options); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// unescapePartition undoes percent-encoding. Text that is not valid in it, such as 50%, is unchanged.
func unescapePartition(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// addValue sets a part's value in the named column, which it returns. Empty text is null.
func (columns *partitionColumns) addValue(p *part, name, text string) *partitionColumn {
	position := slices.IndexFunc(*columns, func(column *partitionColumn) bool { return column.name == name })
	if position < 0 {
		position = len(*columns)
		*columns = append(*columns, &partitionColumn{name: name, indexes: map[string]int32{"": -1}})
	}
	column := (*columns)[position]
	if _, exists := column.indexes[text]; !exists {
		column.indexes[text] = int32(len(column.texts))
		column.texts = append(column.texts, text)
		column.paths = append(column.paths, p.Path)
	}
	// If two directories name one column, the inner one applies.
	values := slices.DeleteFunc(p.constants.partitionValues, func(value partitionValue) bool { return value.column == column })
	p.constants.partitionValues = append(values, partitionValue{column, column.indexes[text]})
	return column
}

// extend returns all of a part's columns, given those of its file, which take
// precedence. A Delta table's schema selects and orders them.
func (c *constantColumns) extend(offers []offer) []offer {
	for _, value := range c.partitionValues {
		column := value.column
		if !slices.ContainsFunc(offers, func(o offer) bool { return o.name == column.name }) {
			offers = append(offers, offer{name: column.name, declared: arrays.Plain(column.values.DataType()), coded: true})
		}
	}
	if c.tableColumns == nil {
		return offers
	}
	offersByName := make(map[string]offer, len(offers))
	for _, o := range offers {
		offersByName[strings.ToLower(o.name)] = o
	}
	tableOffers := make([]offer, len(c.tableColumns))
	for i, column := range c.tableColumns {
		o, exists := offersByName[strings.ToLower(column.Name)]
		if !exists {
			o = offer{name: column.Name, declared: column.Type, blank: true}
		}
		tableOffers[i] = o
	}
	return tableOffers
}

// buildColumn returns rowCount values of a column that the part's file does not store.
func (c *constantColumns) buildColumn(field *arrow.Field, rowCount int) (arrow.ArrayData, error) {
	for _, value := range c.partitionValues {
		if value.column.name == field.Name && field.Type.ID() != arrow.NULL {
			return value.repeat(rowCount)
		}
	}
	if c.tableColumns == nil && field.Type.ID() != arrow.NULL {
		return nil, errors.New("the file changed while it was being read")
	}
	return arrays.AllNull(field.Type, rowCount), nil
}

func (v partitionValue) repeat(rowCount int) (arrow.ArrayData, error) {
	single := arrays.Gather(v.column.values, []int32{v.index})
	defer single.Release()
	if arrays.IsString(single.DataType()) {
		dictionary, err := arrays.Cast(single, arrays.CodedText)
		if err != nil {
			return nil, err
		}
		defer dictionary.Release()
		single = dictionary
	}
	buffer, indexes := pool.Buffer[int32](rowCount)
	defer buffer.Release()
	clear(indexes)
	return arrays.Gather(single, indexes), nil
}

var (
	integerPattern = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	numberPattern  = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?$`)
	booleanPattern = regexp.MustCompile(`^(?i:true|false)$`)
)

// parse converts the values to the column's declared type or to that of its Kind.
// With neither, it takes the first type that fits them all and keeps them distinct.
func (c *partitionColumn) parse(options Options) error {
	kind := options.Kinds[c.name]
	switch {
	case c.dataType != nil:
		return c.parseAs(c.dataType)
	case kind == Text || !options.needs(c.name):
		return c.parseAs(arrow.BinaryTypes.String)
	case kind == Number:
		return c.parseAs(arrow.PrimitiveTypes.Float64)
	case kind == Boolean:
		return c.parseAs(arrow.FixedWidthTypes.Boolean)
	case kind == Time:
		return c.parseAs(&arrow.TimestampType{Unit: arrow.Microsecond})
	}
	seen := map[any]bool{}
	isDistinct := func(value any) bool {
		wasSeen := seen[value]
		seen[value] = true
		return !wasSeen
	}
	for _, candidate := range []struct {
		dataType arrow.DataType
		accepts  func(text string) bool
	}{
		{arrow.PrimitiveTypes.Int64, integerPattern.MatchString},
		{arrow.PrimitiveTypes.Float64, func(text string) bool {
			value, _ := strconv.ParseFloat(text, 64)
			return numberPattern.MatchString(text) && isDistinct(value)
		}},
		{arrow.FixedWidthTypes.Boolean, func(text string) bool {
			return booleanPattern.MatchString(text) && isDistinct(strings.ToLower(text))
		}},
		{arrow.PrimitiveTypes.Date32, func(text string) bool {
			_, err := time.Parse(time.DateOnly, text)
			return err == nil && kind == Infer
		}},
	} {
		isRejected := slices.ContainsFunc(c.texts, func(text string) bool { return !candidate.accepts(text) })
		if !isRejected && c.parseAs(candidate.dataType) == nil {
			return nil
		}
	}
	return c.parseAs(arrow.BinaryTypes.String)
}

func (c *partitionColumn) parseAs(dataType arrow.DataType) error {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	for i, text := range c.texts {
		if stringBuilder, ok := builder.(*array.StringBuilder); ok {
			stringBuilder.Append(text)
		} else if err := builder.AppendValueFromString(text); err != nil {
			return fmt.Errorf("%s: the partition column %q has the value %q, which is not a valid %s", c.paths[i], c.name, text, dataType)
		}
	}
	c.values = builder.NewArray().Data()
	return nil
}
