package arrays

import (
	"cmp"

	"github.com/apache/arrow/go/v17/arrow"
)

// CodedText is the type of text that comes as codes and a dictionary.
var CodedText = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

// IsString reports whether t is UTF-8 text of any layout but a dictionary.
func IsString(t arrow.DataType) bool {
	text, ok := t.(arrow.BinaryDataType)
	return ok && text.IsUtf8()
}

// Plain returns t with no dictionary, view or extension at any depth, and with
// every nested field nullable.
func Plain(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return Plain(t.StorageType())
	case *arrow.DictionaryType:
		return Plain(t.ValueType)
	case *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.MapType:
		return arrow.MapOf(Plain(t.KeyType()), Plain(t.ItemType()))
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		return ListLike(t, Plain(t.(arrow.ListLikeType).Elem()))
	case *arrow.StructType:
		fields := t.Fields()
		for i, field := range fields {
			fields[i] = Field(field.Name, Plain(field.Type))
		}
		return arrow.StructOf(fields...)
	}
	return t
}

// Canonical is Plain, except that a dictionary of strings stays one, with int32 codes.
func Canonical(t arrow.DataType) arrow.DataType {
	if coded, ok := t.(*arrow.DictionaryType); ok && IsString(coded.ValueType) {
		return &arrow.DictionaryType{IndexType: CodedText.IndexType, ValueType: CodedText.ValueType, Ordered: coded.Ordered}
	}
	return Plain(t)
}

// Field returns a nullable field.
func Field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// ListLike returns a list of element with the layout of like.
func ListLike(like, element arrow.DataType) arrow.DataType {
	switch like := like.(type) {
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOf(like.Len(), element)
	case *arrow.LargeListType:
		return arrow.LargeListOf(element)
	}
	return arrow.ListOf(element)
}

// IsList reports whether t is a list, large list or fixed-size list.
func IsList(t arrow.DataType) bool {
	return t.ID() == arrow.LIST || t.ID() == arrow.LARGE_LIST || t.ID() == arrow.FIXED_SIZE_LIST
}

// Decimal returns the narrowest decimal type with the given digits, or nil if there is none.
func Decimal(precision, scale int32) arrow.DataType {
	switch {
	case precision < 1 || precision > 76 || scale < -76 || scale > 76:
		return nil
	case precision > 38:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// Same reports whether two types are equal, quickly if they are one value.
func Same(a, b arrow.DataType) bool { return a == b || arrow.TypeEqual(a, b) }

// Unify returns a type to which Cast converts both canonical types, or nil.
func Unify(a, b arrow.DataType) arrow.DataType {
	switch {
	case Same(a, b) || b.ID() == arrow.NULL:
		return a
	case a.ID() == arrow.NULL:
		return b
	case IsText(Plain(a)) && IsText(Plain(b)):
		return unifyText(a, b)
	case isNumber(a) && isNumber(b):
		return unifyNumbers(a, b)
	case arrow.IsDecimal(a.ID()) && arrow.IsDecimal(b.ID()):
		x, y := a.(arrow.DecimalType), b.(arrow.DecimalType)
		scale := max(x.GetScale(), y.GetScale())
		return Decimal(max(x.GetPrecision()-x.GetScale(), y.GetPrecision()-y.GetScale())+scale, scale)
	case IsList(a) && IsList(b):
		return unifyLists(a.(arrow.ListLikeType), b.(arrow.ListLikeType))
	case a.ID() == arrow.STRUCT && b.ID() == arrow.STRUCT:
		return unifyStructs(a.(*arrow.StructType), b.(*arrow.StructType))
	case a.ID() == arrow.MAP && b.ID() == arrow.MAP:
		x, y := a.(*arrow.MapType), b.(*arrow.MapType)
		if key, item := Unify(x.KeyType(), y.KeyType()), Unify(x.ItemType(), y.ItemType()); key != nil && item != nil {
			return arrow.MapOf(key, item)
		}
	case timeFamily(a) != "" && timeFamily(a) == timeFamily(b):
		if tick(b) < tick(a) {
			return b
		}
		return a
	}
	return nil
}

func unifyText(a, b arrow.DataType) arrow.DataType {
	switch {
	case !IsString(Plain(a)) || !IsString(Plain(b)):
		return arrow.BinaryTypes.Binary
	case a.ID() == arrow.DICTIONARY && b.ID() == arrow.DICTIONARY:
		return CodedText
	}
	return arrow.BinaryTypes.String
}

func isNumber(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || isFloat(t) }

func isFloat(t arrow.DataType) bool {
	return t.ID() == arrow.FLOAT16 || t.ID() == arrow.FLOAT32 || t.ID() == arrow.FLOAT64
}

func unifyNumbers(a, b arrow.DataType) arrow.DataType {
	if Width(a) < Width(b) {
		a, b = b, a
	}
	switch {
	case isFloat(a) != isFloat(b):
		return arrow.PrimitiveTypes.Float64
	case arrow.IsUnsignedInteger(a.ID()) != arrow.IsUnsignedInteger(b.ID()):
		return arrow.PrimitiveTypes.Int64
	}
	return a
}

func unifyLists(a, b arrow.ListLikeType) arrow.DataType {
	element := Unify(a.Elem(), b.Elem())
	switch {
	case element == nil:
		return nil
	case Same(ListLike(a, element), ListLike(b, element)):
		return ListLike(a, element)
	}
	return arrow.ListOf(element)
}

func unifyStructs(a, b *arrow.StructType) arrow.DataType {
	if a.NumFields() != b.NumFields() {
		return nil
	}
	fields := a.Fields()
	for i, field := range fields {
		other, ok := b.FieldByName(field.Name)
		if !ok {
			return nil
		}
		if fields[i].Type = Unify(field.Type, other.Type); fields[i].Type == nil {
			return nil
		}
	}
	return arrow.StructOf(fields...)
}

// timeFamily is equal for types that differ only in unit or in the name of the zone.
func timeFamily(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return "local time"
		}
		return "instant"
	case *arrow.Date32Type, *arrow.Date64Type:
		return "date"
	case *arrow.Time32Type, *arrow.Time64Type:
		return "time of day"
	case *arrow.DurationType:
		return "duration"
	}
	return ""
}

// tick returns the nanoseconds in one unit of a time type, or 0 for any other type.
func tick(t arrow.DataType) int64 {
	switch t := t.(type) {
	case arrow.TemporalWithUnit:
		return int64(t.TimeUnit().Multiplier())
	case *arrow.Date32Type:
		return 86400e9
	case *arrow.Date64Type:
		return 1e6
	}
	return 0
}

// ticks returns the units of two types, taking a plain integer to count in the other's.
func ticks(from, to arrow.DataType) (int64, int64) {
	return cmp.Or(tick(from), tick(to), 1), cmp.Or(tick(to), tick(from), 1)
}

// Integer returns the integer type with the given bits, or nil if there is none.
func Integer(bits int, signed bool) arrow.DataType {
	p := arrow.PrimitiveTypes
	for _, t := range []arrow.DataType{p.Int8, p.Uint8, p.Int16, p.Uint16, p.Int32, p.Uint32, p.Int64, p.Uint64} {
		if Width(t)*8 == bits && arrow.IsSignedInteger(t.ID()) == signed {
			return t
		}
	}
	return nil
}
