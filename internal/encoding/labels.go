package encoding

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// LabelCodec says how the values of a target column are held as 64-bit keys.
// Classes are stored as strings, so the integer 1, the float 1.0 and the string
// "1" are the same class.
type LabelCodec int

const (
	stringLabels LabelCodec = iota
	signedLabels
	unsignedLabels
	floatLabels
	booleanLabels // the keys of the floats 0 and 1
)

func newLabelCodec(field arrow.Field) (LabelCodec, error) {
	kind, isVector := cells.KindOf(field.Type)
	switch {
	case arrow.IsSignedInteger(field.Type.ID()):
		return signedLabels, nil
	case arrow.IsUnsignedInteger(field.Type.ID()):
		return unsignedLabels, nil
	case isVector:
	case kind == cells.Text:
		return stringLabels, nil
	case kind == cells.Boolean:
		return booleanLabels, nil
	case kind == cells.Number || kind == cells.Empty:
		return floatLabels, nil
	}
	return 0, fmt.Errorf("the target %q has type %s: it must hold text, booleans or numbers", field.Name, field.Type)
}

// CheckTask returns an error if such labels cannot be compared with the predictions of target.
func (c LabelCodec) CheckTask(target model.Target) error {
	if c == stringLabels && target.Task == api.Regress {
		return fmt.Errorf("the target %q holds text, and regression needs numbers", target.Name)
	}
	return nil
}

// encodeLabels fills keys from the rows of column that start at from, and calls
// markMissing with the index of each missing label.
func (c LabelCodec) encodeLabels(keys []uint64, column arrow.Array, from int, markMissing func(index int)) {
	switch c {
	case signedLabels, unsignedLabels:
		cells.Integers(keys, column, from, markMissing)
	case stringLabels:
		cells.Keys(keys, column, from)
		for i, key := range keys {
			if key == cells.NoKey {
				markMissing(i)
			}
		}
	default:
		values := pool.View[float64](pool.Bytes(keys))
		cells.Numbers(values, column, from)
		for i, value := range values {
			keys[i] = getFloatKey(value)
			if !isFinite(value) {
				markMissing(i)
			}
		}
	}
}

func getFloatKey(value float64) uint64 {
	if value == 0 {
		return 0 // for -0 too
	}
	return math.Float64bits(value)
}

// parseLabel returns the key of a class, or false if this kind of column cannot hold it.
func (c LabelCodec) parseLabel(label string) (uint64, bool) {
	if c == stringLabels {
		return cells.Key(label), true
	}
	switch label {
	case "false":
		label = "0"
	case "true":
		label = "1"
	}
	var key uint64
	switch c {
	case signedLabels:
		value, _ := strconv.ParseInt(label, 10, 64)
		key = uint64(value)
	case unsignedLabels:
		key, _ = strconv.ParseUint(label, 10, 64)
	default:
		value, _ := strconv.ParseFloat(label, 64)
		key = getFloatKey(value)
		c = floatLabels
	}
	return key, c.formatLabel(key) == label // the class "01" is not the number 1
}

// formatLabel is the inverse of parseLabel, for all but strings.
func (c LabelCodec) formatLabel(key uint64) string {
	switch c {
	case signedLabels:
		return strconv.FormatInt(int64(key), 10)
	case unsignedLabels:
		return strconv.FormatUint(key, 10)
	case booleanLabels:
		return strconv.FormatBool(key != 0)
	}
	return strconv.FormatFloat(math.Float64frombits(key), 'f', -1, 64)
}

// GetNumber returns the value of a numeric label's key.
func (c LabelCodec) GetNumber(key uint64) float64 {
	switch c {
	case signedLabels:
		return float64(int64(key))
	case unsignedLabels:
		return float64(key)
	}
	return math.Float64frombits(key)
}

// compareKeys orders the keys of numbers by value.
func (c LabelCodec) compareKeys(a, b uint64) int {
	switch c {
	case signedLabels:
		return cmp.Compare(int64(a), int64(b))
	case unsignedLabels:
		return cmp.Compare(a, b)
	}
	return cmp.Compare(c.GetNumber(a), c.GetNumber(b))
}

// IndexLabels maps the key of each label to its index plus 1.
func (c LabelCodec) IndexLabels(labels []string) *KeyCounter {
	indices := NewKeyCounter()
	for i, label := range labels {
		if key, ok := c.parseLabel(label); ok {
			indices.Add(key, int64(i)+1)
		}
	}
	return indices
}

// LabelReader reads the target and the weight of input records. It is safe for concurrent use.
type LabelReader struct {
	Codec LabelCodec
	// Target has only its name and type.
	Target model.Target
	// targetIndex and weightIndex are field indices, or -1.
	targetIndex, weightIndex int
}

// NewLabelReader returns the reader for records of the given schema. Either name may be empty.
func NewLabelReader(schema *arrow.Schema, targetName, weightName string) (*LabelReader, error) {
	r := &LabelReader{Target: model.Target{Name: targetName}, targetIndex: -1, weightIndex: -1}
	if targetName != "" {
		indices, err := records.FindIndices(schema, []string{targetName})
		if err != nil {
			return nil, err
		}
		r.targetIndex = indices[0]
		r.Target.Type = model.GetTargetType(schema.Field(r.targetIndex).Type)
		if r.Codec, err = newLabelCodec(schema.Field(r.targetIndex)); err != nil {
			return nil, err
		}
	}
	if weightName == "" {
		return r, nil
	}
	indices, err := records.FindIndices(schema, []string{weightName})
	if err != nil {
		return nil, err
	}
	r.weightIndex = indices[0]
	return r, checkField(&model.Column{Kind: cells.Number}, schema.Field(r.weightIndex))
}

// GetStringColumn returns the target column of record if it holds strings, or nil.
func (r *LabelReader) GetStringColumn(record arrow.Record) arrow.Array {
	if r.targetIndex < 0 || r.Codec != stringLabels {
		return nil
	}
	return record.Column(r.targetIndex)
}

// Labels holds the target and weight of some rows.
type Labels struct {
	// Keys is empty if there is no target, and Weights if there is no weight.
	Keys    []uint64
	Weights []float64
	// IsUnlabelled is empty if every row has a label.
	IsUnlabelled []bool
}

// Read sets dst to the labels of the rows from..to-1 of record, reusing its memory.
func (r *LabelReader) Read(dst *Labels, record arrow.Record, from, to int) error {
	rowCount := to - from
	dst.IsUnlabelled = dst.IsUnlabelled[:0]
	if r.targetIndex >= 0 {
		dst.Keys = append(dst.Keys[:0], make([]uint64, rowCount)...)
		r.Codec.encodeLabels(dst.Keys, record.Column(r.targetIndex), from, func(index int) {
			if len(dst.IsUnlabelled) == 0 {
				dst.IsUnlabelled = append(dst.IsUnlabelled, make([]bool, rowCount)...)
			}
			dst.IsUnlabelled[index] = true
		})
	}
	if r.weightIndex < 0 {
		return nil
	}
	dst.Weights = append(dst.Weights[:0], make([]float64, rowCount)...)
	cells.Numbers(dst.Weights, record.Column(r.weightIndex), from)
	for i, weight := range dst.Weights {
		if weight >= 0 && isFinite(weight) {
			continue
		}
		cause := "the weight is missing or infinite: give 0 to leave the row out"
		if weight < 0 {
			cause = fmt.Sprintf("the weight %g is negative", weight)
		}
		return &records.CellError{Column: record.ColumnName(r.weightIndex), Row: int64(from + i + 1), Cause: cause}
	}
	return nil
}

// HasLabel reports whether a row has a label.
func (l *Labels) HasLabel(row int) bool { return len(l.IsUnlabelled) == 0 || !l.IsUnlabelled[row] }

// IsUsable reports whether a row has a label and a positive weight.
func (l *Labels) IsUsable(row int) bool {
	return l.HasLabel(row) && (len(l.Weights) == 0 || l.Weights[row] > 0)
}

// CountRows returns the counts of the rowCount rows that l holds.
func (l *Labels) CountRows(rowCount int) RowCounts {
	counts := RowCounts{Rows: int64(rowCount)}
	for row := range max(len(l.IsUnlabelled), len(l.Weights)) {
		if !l.HasLabel(row) {
			counts.Unlabelled++
		} else if !l.IsUsable(row) {
			counts.Weightless++
		}
	}
	return counts
}
