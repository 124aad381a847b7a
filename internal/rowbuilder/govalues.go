package rowbuilder

import (
	"cmp"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// AddGoRow adds a row from a struct, a map with string keys, or a pointer to either.
func (b *Builder) AddGoRow(row reflect.Value) error {
	b.AddRow()
	b.path = b.path[:0]
	row = dereference(row)
	if !isObject(row) {
		return fmt.Errorf("row %d is %s: expected a struct or a map with string keys", b.rowCount, describeType(row))
	}
	return b.setMembers(row)
}

// dereference returns the zero Value for nil.
func dereference(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value
}

func isObject(value reflect.Value) bool {
	return value.Kind() == reflect.Struct || value.Kind() == reflect.Map && value.Type().Key().Kind() == reflect.String
}

func describeType(value reflect.Value) string {
	if !value.IsValid() {
		return "nil"
	}
	return "of type " + value.Type().String()
}

// setMembers sets the columns whose names are b.path followed by the name of a member of object.
func (b *Builder) setMembers(object reflect.Value) error {
	prefixLength := len(b.path)
	if object.Kind() == reflect.Struct {
		for _, field := range getStructFields(object.Type()) {
			value, _ := object.FieldByIndexErr(field.index) // a field of a nil embedded pointer is missing
			if err := b.setMember(prefixLength, field.name, value); err != nil {
				return err
			}
		}
		return nil
	}
	if members, ok := reflect.TypeAssert[map[string]any](object); ok { // which needs no allocation
		for name, value := range members {
			if err := b.setMember(prefixLength, name, reflect.ValueOf(value)); err != nil {
				return err
			}
		}
		return nil
	}
	for members := object.MapRange(); members.Next(); {
		if err := b.setMember(prefixLength, members.Key().String(), members.Value()); err != nil {
			return err
		}
	}
	return nil
}

type structField struct {
	name  string
	index []int
}

// structFields caches the result of getStructFields by type.
var structFields sync.Map

// getStructFields names each exported field by its arrowfit tag, its json tag or itself.
func getStructFields(structType reflect.Type) []structField {
	if cached, ok := structFields.Load(structType); ok {
		return cached.([]structField)
	}
	var fields []structField
	for _, field := range reflect.VisibleFields(structType) {
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		name := cmp.Or(field.Tag.Get("arrowfit"), jsonName, field.Name)
		if field.IsExported() && name != "-" {
			fields = append(fields, structField{name, field.Index})
		}
	}
	structFields.Store(structType, fields)
	return fields
}

// setMember sets the column, or those inside it, whose name follows prefixLength bytes of b.path.
func (b *Builder) setMember(prefixLength int, name string, value reflect.Value) error {
	b.path = append(b.path[:prefixLength], name...)
	k := b.findKey()
	value = dereference(value)
	if k.isPrefix && !value.IsValid() {
		b.markNestedPresent()
	}
	if k.isPrefix && !k.isColumn && isObject(value) {
		b.path = append(b.path, '.')
		return b.setMembers(value)
	}
	if !k.isColumn {
		return nil
	}
	c, err := b.convertGoValue(k.index, value)
	if err != nil {
		return b.newCellError(k.index, b.rowCount-1, "%v", err)
	}
	_, err = b.setCell(k, c)
	return err
}

// convertGoValue converts a dereferenced value for the column at index.
func (b *Builder) convertGoValue(index int, value reflect.Value) (cell, error) {
	if !value.IsValid() {
		return cell{kind: nullCell}, nil
	}
	if value.Type().PkgPath() == "" { // a predeclared or unnamed type, which has no methods
		return b.convertByKind(index, value)
	}
	if instant, ok := reflect.TypeAssert[time.Time](value); ok {
		return b.convertTime(index, instant), nil
	}
	receiver := reflect.New(value.Type()) // a pointer has the methods of both kinds of receiver
	receiver.Elem().Set(value)
	switch typed := receiver.Interface().(type) {
	case *time.Duration:
		return newFloatCell(typed.Seconds()), nil
	case *json.Number:
		return b.newTextCell(literalCell, string(*typed)), nil
	case driver.Valuer:
		inner, err := typed.Value()
		if err != nil || !driver.IsValue(inner) {
			return cell{}, cmp.Or(err, errors.New("its Value method returned no driver.Value"))
		}
		return b.convertGoValue(index, reflect.ValueOf(inner))
	case encoding.TextMarshaler:
		text, err := typed.MarshalText()
		return b.newTextCell(stringCell, text), err
	}
	return b.convertByKind(index, value)
}

// convertTime treats the zero time as missing.
func (b *Builder) convertTime(index int, instant time.Time) cell {
	if instant.IsZero() {
		return cell{kind: nullCell}
	}
	if _, offset := instant.Zone(); offset != 0 {
		name := b.table.columns[index].name
		if options := &b.table.options; options.TimeZones[name] == "" && options.OnTimeZoneChange != nil {
			options.OnTimeZoneChange(name, "")
		}
	}
	return cell{kind: timeCell, bits: uint64(instant.UnixMicro())}
}

func (b *Builder) convertByKind(index int, value reflect.Value) (cell, error) {
	switch kind := value.Kind(); {
	case kind == reflect.String:
		return b.newTextCell(stringCell, value.String()), nil
	case kind == reflect.Bool:
		return newBooleanCell(value.Bool()), nil
	case value.CanInt():
		return cell{kind: integerCell, bits: uint64(value.Int())}, nil
	case value.CanUint() && value.Uint() <= math.MaxInt64:
		return cell{kind: integerCell, bits: value.Uint()}, nil
	case value.CanUint():
		return b.newTextCell(literalCell, strconv.FormatUint(value.Uint(), 10)), nil
	case value.CanFloat():
		return newFloatCell(value.Float()), nil
	case kind == reflect.Slice && value.IsNil():
		return cell{kind: nullCell}, nil
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8 && !b.table.columns[index].isList:
		return b.newTextCell(stringCell, value.Bytes()), nil
	case kind == reflect.Slice || kind == reflect.Array:
		return b.convertList(index, value)
	}
	return cell{}, fmt.Errorf("a value %s is not a number, boolean, string, time or slice of numbers", describeType(value))
}

func (b *Builder) convertList(index int, list reflect.Value) (cell, error) {
	start := len(b.numbers)
	b.numbers = slices.Grow(b.numbers, list.Len())
	for i := range list.Len() {
		element := dereference(list.Index(i))
		var number float64
		isNumber := false
		if kind := element.Kind(); kind != reflect.Slice && kind != reflect.Array {
			c, err := b.convertGoValue(index, element)
			if err != nil {
				return cell{}, err
			}
			number, isNumber = b.getNumber(c)
		}
		if !isNumber {
			return cell{}, fmt.Errorf("element %d of the list is %s, not a number", i+1, describeType(element))
		}
		b.numbers = append(b.numbers, number)
	}
	return newRangeCell(listCell, start, len(b.numbers)), nil
}
