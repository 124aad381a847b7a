package delta

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// Column is a top-level column of a table. A data file that lacks it has nulls in it.
type Column struct {
	Name string
	// Type is arrow.Null for a nested column, whose type the data files give.
	Type        arrow.DataType
	IsPartition bool
	// Err, unless nil, says why the column cannot be read.
	Err error
}

func parseSchema(text string, partitionColumns []string) ([]Column, error) {
	var schema struct {
		Fields []struct {
			Name string `json:"name"`
			Type any    `json:"type"`
		} `json:"fields"`
	}
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("invalid Delta schema: %w", err)
	}
	columns := make([]Column, len(schema.Fields))
	for i, field := range schema.Fields {
		typeName, _ := field.Type.(string)
		column := Column{Name: field.Name, Type: parseType(typeName)}
		column.IsPartition = slices.ContainsFunc(partitionColumns, func(name string) bool { return strings.EqualFold(name, field.Name) })
		if containsVariant(field.Type) {
			column.Err = &UnsupportedError{fmt.Sprintf("the variant type in column %q", field.Name)}
		}
		// Writers disagree on how to serialize a binary value.
		if column.IsPartition && (column.Type.ID() == arrow.NULL || column.Type.ID() == arrow.BINARY) {
			column.Err = &UnsupportedError{fmt.Sprintf("the type %q for the partition column %q", typeName, field.Name)}
		}
		columns[i] = column
	}
	return columns, nil
}

func parseType(name string) arrow.DataType {
	switch name {
	case "string":
		return arrow.BinaryTypes.String
	case "binary":
		return arrow.BinaryTypes.Binary
	case "boolean":
		return arrow.FixedWidthTypes.Boolean
	case "byte":
		return arrow.PrimitiveTypes.Int8
	case "short":
		return arrow.PrimitiveTypes.Int16
	case "integer":
		return arrow.PrimitiveTypes.Int32
	case "long":
		return arrow.PrimitiveTypes.Int64
	case "float":
		return arrow.PrimitiveTypes.Float32
	case "double":
		return arrow.PrimitiveTypes.Float64
	case "date":
		return arrow.PrimitiveTypes.Date32
	case "timestamp":
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case "timestamp_ntz":
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	const maxPrecision = 38
	var precision, scale uint8
	_, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale)
	if err != nil || precision == 0 || precision > maxPrecision || scale > precision {
		return arrow.Null
	}
	return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
}

// containsVariant searches a type in the schema's JSON form.
func containsVariant(node any) bool {
	switch node := node.(type) {
	case string:
		return node == "variant"
	case []any:
		return slices.ContainsFunc(node, containsVariant)
	case map[string]any:
		return containsVariant([]any{node["type"], node["fields"], node["elementType"], node["valueType"]})
	}
	return false
}

// GetPartitionValue returns a partition column's serialized value. Column names are not case-sensitive.
func (f *File) GetPartitionValue(column string) (value string, exists bool) {
	for name, value := range f.PartitionValues {
		if strings.EqualFold(name, column) {
			return value, true
		}
	}
	return "", false
}
