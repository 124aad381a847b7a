package encoding

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// SplitColumn is the column that governs how rows are split. The zero value splits them at random.
//
// A stored row keeps a key for it. Rows of one group have the same key, a later
// time has a greater key, and a missing value has cells.NoKey.
type SplitColumn struct {
	Name string
	Kind api.Split
}

// GetSplitColumn returns the column that SplitByTime or SplitByGroup names.
func (s Selection) GetSplitColumn() SplitColumn {
	switch {
	case s.SplitByTime != "":
		return SplitColumn{s.SplitByTime, api.TimeSplit}
	case s.SplitByGroup != "":
		return SplitColumn{s.SplitByGroup, api.GroupSplit}
	}
	return SplitColumn{}
}

// IsSet reports whether c names a column.
func (c SplitColumn) IsSet() bool { return c.Name != "" }

// GetOption returns the option that names c.
func (c SplitColumn) GetOption() option.Field {
	if c.Kind == api.TimeSplit {
		return option.SplitByTime
	}
	return option.SplitByGroup
}

// CheckSchema returns an error if c is set, and schema has no such column of a suitable type.
func (c SplitColumn) CheckSchema(schema *arrow.Schema) error {
	if !c.IsSet() {
		return nil
	}
	indices, err := records.FindIndices(schema, []string{c.Name})
	if err != nil {
		return option.Hintf("%s: %w", c.GetOption(), err)
	}
	dataType := schema.Field(indices[0]).Type
	if kind, isVector := cells.KindOf(dataType); isVector || kind == cells.Unusable || kind.Parts() > 1 {
		return option.Hintf("%s %q: the column must hold one number, time or string in each row, but its type is %s", c.GetOption(), c.Name, dataType)
	}
	return nil
}

// ReadKeys fills keys from the rows of record that start at from.
func (c SplitColumn) ReadKeys(keys []uint64, record arrow.Record, from int) error {
	column := records.FindColumn(record, c.Name)
	kind, _ := cells.KindOf(column.DataType())
	values := pool.View[float64](pool.Bytes(keys))
	switch {
	case kind == cells.Text && c.Kind == api.GroupSplit:
		cells.Keys(keys, column, from)
		return nil
	case arrow.IsInteger(column.DataType().ID()) && c.Kind == api.GroupSplit:
		readIntegerKeys(keys, column, from)
		return nil
	case kind == cells.Text:
		if err := c.parseTimes(values, column, from); err != nil {
			return err
		}
	default:
		cells.Numbers(values, column, from)
	}
	for i, value := range values {
		keys[i] = c.getNumberKey(value)
	}
	return nil
}

func getIntegerKey(bits uint64) uint64 { return max(MixBits(bits), 1) }

// readIntegerKeys keeps apart the long identifiers that float64 would round to one value.
func readIntegerKeys(keys []uint64, column arrow.Array, from int) {
	cells.Integers(keys, column, from, func(int) {})
	for i, bits := range keys {
		keys[i] = cells.NoKey
		if column.IsValid(from + i) {
			keys[i] = getIntegerKey(bits)
		}
	}
}

func (c SplitColumn) getNumberKey(value float64) uint64 {
	const signBit = 1 << 63
	switch {
	case !isFinite(value):
		return cells.NoKey
	case c.Kind == api.GroupSplit && !hasFraction(value) && math.Abs(value) < signBit:
		return getIntegerKey(uint64(int64(value)))
	case value < 0:
		return ^math.Float64bits(value)
	}
	return math.Float64bits(value) | signBit
}

func (c SplitColumn) parseTimes(dst []float64, column arrow.Array, from int) error {
	getString := cells.Texts(column)
	for i := range dst {
		dst[i] = math.NaN()
		if column.IsNull(from + i) {
			continue
		}
		var ok bool
		text := getString(from + i)
		if dst[i], ok = parseTimeOrNumber(text); !ok {
			cause := fmt.Sprintf("rows cannot be ordered by %.40q, which is neither a number nor a time such as 2024-03-31", text)
			return &records.CellError{Column: c.Name, Row: int64(from + i + 1), Cause: cause}
		}
	}
	return nil
}

func parseTimeOrNumber(text string) (float64, bool) {
	for _, kind := range []model.Kind{cells.Time, cells.Number} {
		if value, ok := ParseString(kind, text); ok {
			return value, true
		}
	}
	month, err := time.Parse("2006-01", strings.TrimSpace(text))
	return float64(month.Unix()), err == nil
}

// SumClassWeights returns a multiple of the total weight of each class of target in rows.
func SumClassWeights(ctx context.Context, rows Rows, target model.Target) ([]float64, error) {
	encoder, err := NewTargetEncoder(ctx, rows, target, false)
	if err != nil {
		return nil, err
	}
	totals, err := encoder.sumClassWeights(ctx, rows)
	return totals[1:], err
}
