package arrays

import (
	"uuid"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit/internal/pool"
)

const uuidExtensionName = "arrow.uuid"

// UUIDStorage is the storage type of Arrow's UUID extension type.
var UUIDStorage = &arrow.FixedSizeBinaryType{ByteWidth: 16}

// NewUUIDMetadata returns the field metadata of Arrow's UUID extension type.
func NewUUIDMetadata() arrow.Metadata {
	return arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}, []string{uuidExtensionName, ""})
}

// IsUUID reports whether field has Arrow's UUID extension type.
func IsUUID(field arrow.Field) bool {
	name, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	return name == uuidExtensionName && Same(field.Type, UUIDStorage)
}

// formatUUIDs returns UUIDs as strings in the standard text form.
func formatUUIDs(data arrow.ArrayData) arrow.ArrayData {
	var texts Texts
	var text []byte
	values := Raw(data)
	for row := range data.Len() {
		text, _ = uuid.UUID(values[16*row:]).AppendText(text[:0]) // It never fails.
		texts.Add(text)
	}
	return texts.Finish(arrow.BinaryTypes.String, MaskOf(data))
}

// parseUUIDs is the inverse of formatUUIDs.
func parseUUIDs(data arrow.ArrayData) (arrow.ArrayData, error) {
	buffer, values := pool.Buffer[byte](16 * data.Len())
	clear(values)
	mask := MaskOf(data)
	getText := TextOf(data)
	for row := range data.Len() {
		if !mask.Has(row) {
			continue
		}
		if err := (*uuid.UUID)(values[16*row:]).UnmarshalText(getText(row)); err != nil {
			return nil, err
		}
	}
	return Flat(UUIDStorage, data.Len(), mask, buffer), nil
}
