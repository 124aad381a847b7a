package arrays

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// Cast returns data's values as a canonical type, or an error if one would change.
func Cast(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	from := data.DataType()
	if extension, ok := from.(arrow.ExtensionType); ok {
		storage := array.NewData(extension.StorageType(), data.Len(), data.Buffers(), data.Children(), data.NullN(), data.Offset())
		defer storage.Release()
		return Cast(storage, to)
	}
	switch {
	case Same(from, to) && (from.ID() != arrow.DICTIONARY || Nulls(data.Dictionary()) == 0):
		return Retained(data), nil
	case Nulls(data) == data.Len():
		return AllNull(to, data.Len()), nil
	case from.ID() == arrow.DICTIONARY:
		return castCoded(data, to)
	case Same(from, UUIDStorage) && IsString(Plain(to)):
		texts := formatUUIDs(data)
		defer texts.Release()
		return Cast(texts, to)
	case IsString(from) && Same(to, UUIDStorage):
		return parseUUIDs(data)
	case to.ID() == arrow.DICTIONARY && IsText(from):
		codes, _ := Sequence(data.Len())
		return Coded(to, data.Len(), MaskOf(data), codes, castText(data, CodedText.ValueType, Mask{})), nil
	case IsText(from) && IsText(to):
		return castText(data, to, MaskOf(data)), nil
	case IsList(from) && IsList(to), from.ID() == arrow.MAP && to.ID() == arrow.MAP:
		return castList(data, to.(arrow.ListLikeType))
	case from.ID() == arrow.STRUCT && to.ID() == arrow.STRUCT:
		return castStruct(data, to.(*arrow.StructType))
	case arrow.IsDecimal(from.ID()) && arrow.IsDecimal(to.ID()):
		return castDecimal(data, to.(arrow.DecimalType))
	case (isNumber(from) || tick(from) != 0) && (isNumber(to) || tick(to) != 0):
		return castNumbers(data, to)
	}
	return nil, cannotCast(from, to)
}

func cannotCast(from, to arrow.DataType) error {
	return fmt.Errorf("its values are %s, which cannot become %s", from, to)
}

func castText(data arrow.ArrayData, to arrow.DataType, mask Mask) arrow.ArrayData {
	var texts Texts
	text, present := TextOf(data), MaskOf(data)
	defer present.Release()
	for row := range data.Len() {
		if present.Has(row) {
			texts.Add(text(row))
		} else {
			texts.Add(nil)
		}
	}
	return texts.Finish(to, mask)
}

// castCoded converts a dictionary array. A null entry becomes a null row.
func castCoded(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	n, values := data.Len(), data.Dictionary()
	buffer, codes := pool.Buffer[int32](n)
	defer buffer.Release()
	convert(codes, data, data.DataType().(*arrow.DictionaryType).IndexType)
	present, entries := MaskOf(data), MaskOf(values)
	defer present.Release()
	defer entries.Release()
	if present.Nulls+entries.Nulls > 0 {
		for row, code := range codes {
			if !present.Has(row) || !entries.Has(int(code)) {
				codes[row] = -1
			}
		}
	}
	if to.ID() != arrow.DICTIONARY {
		plain := Gather(values, codes)
		defer plain.Release()
		return Cast(plain, to)
	}
	if !IsText(values.DataType()) {
		return nil, cannotCast(data.DataType(), to)
	}
	bits := Bitmap(n)
	for row, code := range codes {
		bitutil.SetBitTo(bits.Bytes(), row, code >= 0)
		codes[row] = max(code, 0)
	}
	if entries.Nulls == 0 && values.DataType().ID() == arrow.STRING {
		values.Retain()
	} else {
		values = castText(values, CodedText.ValueType, Mask{})
	}
	buffer.Retain()
	return Coded(to, n, NewMask(bits, n), buffer, values), nil
}

func castList(data arrow.ArrayData, to arrow.ListLikeType) (arrow.ArrayData, error) {
	n, span, mask := data.Len(), Spans(data), MaskOf(data)
	if fixed, ok := to.(*arrow.FixedSizeListType); ok {
		padded := false
		for row := range n {
			if start, end := span(row); end-start != int(fixed.Len()) {
				if mask.Has(row) {
					return nil, fmt.Errorf("a list has %d values where its type says %d", end-start, fixed.Len())
				}
				padded = true
			}
		}
		if padded { // A null list of fixed size still takes up its elements.
			buffer, rows := Sequence(n)
			defer buffer.Release()
			full := gatherList(data, rows, mask, ListLike(to, data.Children()[0].DataType()))
			defer full.Release()
			return Cast(full, to)
		}
	}
	first, _ := span(0)
	_, last := span(n - 1)
	if last-first > math.MaxInt32 {
		return nil, errTooLarge
	}
	used := array.NewSliceData(data.Children()[0], int64(first), int64(last))
	defer used.Release()
	elements, err := Cast(used, to.Elem())
	if err != nil {
		return nil, err
	}
	buffer, offsets := pool.Buffer[int32](n + 1)
	offsets[0] = 0
	for row := range n {
		_, end := span(row)
		offsets[row+1] = int32(end - first)
	}
	return List(to, mask, buffer, elements), nil
}

func castStruct(data arrow.ArrayData, to *arrow.StructType) (arrow.ArrayData, error) {
	from := data.DataType().(*arrow.StructType)
	if from.NumFields() != to.NumFields() {
		return nil, cannotCast(from, to)
	}
	children := make([]arrow.ArrayData, to.NumFields())
	for i, field := range to.Fields() {
		at, found := i, from.Field(i).Name == field.Name
		if !found {
			if at, found = from.FieldIdx(field.Name); !found {
				return nil, cannotCast(from, to)
			}
		}
		child := Child(data, at)
		var err error
		children[i], err = Cast(child, field.Type)
		child.Release()
		if err != nil {
			return nil, err
		}
	}
	return Nested(to, data.Len(), MaskOf(data), children), nil
}
