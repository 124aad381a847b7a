package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio/internal/parquet"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// readCheckpoint passes the actions of a Parquet checkpoint to apply. It skips the
// remove actions, which are only tombstones for vacuum.
func readCheckpoint(ctx context.Context, object storage.Object, budget scan.Budget, apply func(action) error) error {
	source, err := storage.Open(ctx, object)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := parquet.Open(source)
	if err != nil {
		return err
	}
	var indexes []int
	for i, field := range file.Fields {
		if slices.Contains([]string{"add", "metaData", "protocol", "sidecar"}, field.Name) {
			indexes = append(indexes, i)
		}
	}
	return file.Read(ctx, source, indexes, budget, func(batch scan.Batch) error {
		defer batch.Release()
		for i, data := range batch.Columns {
			if err := applyColumn(file.Fields[indexes[i]].Name, data, apply); err != nil {
				return err
			}
		}
		return nil
	})
}

// applyColumn decodes each non-null row through JSON, so that commits and checkpoints share one definition of an action.
func applyColumn(name string, data arrow.ArrayData, apply func(action) error) error {
	column := array.MakeFromData(data)
	defer column.Release()
	for row := range column.Len() {
		if column.IsNull(row) {
			continue
		}
		var a action
		encoded, err := json.Marshal(map[string]any{name: convertValue(column, row)})
		if err == nil {
			err = json.Unmarshal(encoded, &a)
		}
		if err != nil {
			return fmt.Errorf("invalid %s action: %w", name, err)
		}
		if err := apply(a); err != nil {
			return err
		}
	}
	return nil
}

// convertValue returns a row in the form that a commit's JSON gives it, without statistics.
func convertValue(values arrow.Array, row int) any {
	if values.IsNull(row) {
		return nil
	}
	switch values := values.(type) {
	case *array.Struct:
		object := map[string]any{}
		for i, field := range values.DataType().(*arrow.StructType).Fields() {
			if field.Name != "stats" && !strings.HasSuffix(field.Name, "_parsed") {
				object[field.Name] = convertValue(values.Field(i), row)
			}
		}
		return object
	case *array.Map:
		object := map[string]any{}
		start, end := values.ValueOffsets(row)
		for i := int(start); i < int(end); i++ {
			object[fmt.Sprint(convertValue(values.Keys(), i))] = convertValue(values.Items(), i)
		}
		return object
	case array.ListLike:
		var list []any
		start, end := values.ValueOffsets(row)
		for i := int(start); i < int(end); i++ {
			list = append(list, convertValue(values.ListValues(), i))
		}
		return list
	}
	return values.GetOneForMarshal(row)
}
