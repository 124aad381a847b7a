package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/learner/api"
)

// Target is the column to predict.
type Target struct {
	Name string `json:"name"`
	// Type is the Arrow type of its values, such as "utf8" or "int64".
	Type string   `json:"type"`
	Task api.Task `json:"task"`
	// Classes are in numeric order for numbers, and byte order for strings.
	Classes  Labels   `json:"classes,omitempty"`
	Decision Decision `json:"decision,omitzero"`
	// Intervals is set for a regression that had held-out rows.
	Intervals *Intervals `json:"intervals,omitempty"`
	// A regression's learner gets (y - Mean) / Deviation.
	Mean      float64 `json:"mean,omitempty"`
	Deviation float64 `json:"deviation,omitempty"`
	// Low and High bound the values that were trained on. OutlierCount counts the rows
	// that the last run left out for an isolated value far outside those bounds.
	Low          float64 `json:"low,omitempty"`
	High         float64 `json:"high,omitempty"`
	OutlierCount int64   `json:"outlier_rows,omitempty"`
	// NonNegative raises negative predictions to 0.
	NonNegative bool `json:"non_negative,omitempty"`
}

// IsInRange reports whether value is from Low to High.
func (t Target) IsInRange(value float64) bool { return value >= t.Low && value <= t.High }

// GetMinPrediction returns the lower bound of a regression's predictions.
func (t Target) GetMinPrediction() float64 {
	if t.NonNegative {
		return 0
	}
	return -math.MaxFloat64
}

// Outputs is the number of scores for each row.
func (t Target) Outputs() int { return max(1, len(t.Classes)) }

// predictionTypes are the types that a prediction can have, besides decimals.
var predictionTypes = []arrow.DataType{
	arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary,
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
}

const decimalFormat = "decimal(%d, %d)"

// GetTargetType returns Target.Type for a target column of type dataType.
func GetTargetType(dataType arrow.DataType) string {
	dataType = cells.ValueType(dataType)
	if slices.ContainsFunc(predictionTypes, func(known arrow.DataType) bool { return known.ID() == dataType.ID() }) {
		return dataType.Name()
	}
	switch dataType := dataType.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf(decimalFormat, dataType.Precision, dataType.Scale)
	case *arrow.StringViewType:
		return arrow.BinaryTypes.String.Name()
	case *arrow.BinaryViewType, *arrow.FixedSizeBinaryType:
		return arrow.BinaryTypes.Binary.Name()
	}
	return arrow.PrimitiveTypes.Float64.Name()
}

// ArrowType is the type that Type names.
func (t Target) ArrowType() (arrow.DataType, error) {
	for _, known := range predictionTypes {
		if known.Name() == t.Type {
			return known, nil
		}
	}
	decimal := &arrow.Decimal128Type{}
	if _, err := fmt.Sscanf(t.Type, decimalFormat, &decimal.Precision, &decimal.Scale); err != nil {
		return nil, fmt.Errorf("the target has the unknown type %q", t.Type)
	}
	return decimal, nil
}

// Kind is the kind of the target's values.
func (t Target) Kind() Kind {
	valueType, err := t.ArrowType()
	if err != nil {
		return cells.Unusable
	}
	kind, _ := cells.KindOf(valueType)
	return kind
}
