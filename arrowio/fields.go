package arrowio

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/csv"
)

// Keys of field metadata.
const (
	indexKey        = csv.IndexKey
	plainKey        = "arrowfit.plain" // on coded text, the name of the type to write it as
	uuidKey         = "arrowfit.uuid"  // on strings that are the text form of a UUID column
	extensionPrefix = "ARROW:extension:"
)

// IsIndex reports whether a field of a dataset is a pandas index rather than data.
func IsIndex(field arrow.Field) bool { return field.Metadata.FindKey(indexKey) >= 0 }

// PlainText returns a field whose arrays are dictionaries of strings with int32
// codes, and which a Writer stores as ordinary strings.
func PlainText(name string) arrow.Field {
	return markPlain(arrays.Field(name, arrow.BinaryTypes.String))
}

// markPlain turns a field of strings into one of coded text that remembers its type.
func markPlain(field arrow.Field) arrow.Field {
	field.Type, field.Metadata = arrays.CodedText, with(field.Metadata, plainKey, field.Type.Name())
	return field
}

// storedField returns a field as an output file declares it.
func storedField(field arrow.Field) arrow.Field {
	if field.Metadata.FindKey(uuidKey) >= 0 {
		return arrow.Field{Name: field.Name, Type: arrays.UUIDStorage, Nullable: true, Metadata: arrays.NewUUIDMetadata()}
	}
	stored := arrays.Field(field.Name, arrays.Canonical(field.Type))
	stored.Metadata = only(field.Metadata, func(key string) bool { return key != indexKey && key != plainKey })
	if name, marked := field.Metadata.GetValue(plainKey); marked && stored.Type.ID() == arrow.DICTIONARY {
		if stored.Type = arrow.BinaryTypes.String; name == arrow.BinaryTypes.LargeString.Name() {
			stored.Type = arrow.BinaryTypes.LargeString
		}
	}
	return stored
}

// carried returns the metadata of a file's field that still holds once it is read.
func carried(metadata arrow.Metadata) arrow.Metadata {
	return only(metadata, func(key string) bool { return key == uuidKey || strings.HasPrefix(key, extensionPrefix) })
}

func with(metadata arrow.Metadata, key, value string) arrow.Metadata {
	return arrow.NewMetadata(append(slices.Clone(metadata.Keys()), key), append(slices.Clone(metadata.Values()), value))
}

func only(metadata arrow.Metadata, keep func(key string) bool) arrow.Metadata {
	var keys, values []string
	for i, key := range metadata.Keys() {
		if keep(key) {
			keys, values = append(keys, key), append(values, metadata.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}

// pandasIndexes returns a test of whether pandas stored a column as an index.
func pandasIndexes(file arrow.Metadata) func(column string) bool {
	var pandas struct {
		Indexes []any `json:"index_columns"` // names, and objects for ranges that are not stored
	}
	if description, found := file.GetValue("pandas"); found {
		_ = json.Unmarshal([]byte(description), &pandas) // A broken note only fails to mark the index.
	}
	return func(column string) bool {
		return strings.HasPrefix(column, "__index_level_") && strings.HasSuffix(column, "__") ||
			slices.ContainsFunc(pandas.Indexes, func(index any) bool { return index == column })
	}
}
