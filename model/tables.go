package model

import (
	"bytes"
	"fmt"

	"github.com/arrowfit/arrowfit/internal/pool"
)

// tableHeader describes a slice of a column that is stored as binary values.
type tableHeader struct {
	// Column is an index in Recipe.Columns.
	Column int    `json:"column"`
	Name   string `json:"name"`
	Length int    `json:"length"`
}

// table gives access to such a slice, whatever its element type.
type table struct {
	name   string
	length int
	data   []byte
	read   func(from *bytes.Buffer, length int) bool
}

func newTable[T pool.Number](name string, values *[]T) table {
	read := func(from *bytes.Buffer, length int) (ok bool) {
		*values, ok = readValues[T](from, length)
		return ok
	}
	return table{name: name, length: len(*values), data: pool.Bytes(*values), read: read}
}

func (c *Column) listTables() []table {
	tables := []table{newTable("knots", &c.Knots), newTable("category_hashes", &c.CategoryHashes)}
	for i := range c.Derived {
		tables = append(tables, newTable(c.Derived[i].Name+".knots", &c.Derived[i].Knots))
	}
	if c.Vocabulary != nil {
		tables = append(tables, newTable("vocabulary.hashes", &c.Vocabulary.Hashes))
	}
	if c.Tokens != nil {
		tables = append(tables, newTable("tokens.hashes", &c.Tokens.Hashes), newTable("tokens.weights", &c.Tokens.Weights))
	}
	return tables
}

// encodeTables returns the header and the bytes of each table of columns that is not empty.
func encodeTables(columns []Column) (headers []tableHeader, data [][]byte) {
	for i := range columns {
		for _, t := range columns[i].listTables() {
			if t.length > 0 {
				headers = append(headers, tableHeader{Column: i, Name: t.name, Length: t.length})
				data = append(data, t.data)
			}
		}
	}
	return headers, data
}

// decodeTables is the inverse of encodeTables.
func decodeTables(columns []Column, headers []tableHeader, from *bytes.Buffer) error {
	for i := range columns {
		for _, t := range columns[i].listTables() {
			if len(headers) == 0 || headers[0].Column != i || headers[0].Name != t.name {
				continue
			}
			if !t.read(from, headers[0].Length) {
				return fmt.Errorf("the table %q of column %q has the invalid length %d", t.name, columns[i].Name, headers[0].Length)
			}
			headers = headers[1:]
		}
	}
	if len(headers) > 0 {
		return fmt.Errorf("the table %q of column %d is unknown or out of order", headers[0].Name, headers[0].Column)
	}
	return nil
}
