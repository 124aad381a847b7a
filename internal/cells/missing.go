package cells

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
)

// CountMissing counts a column's nulls, empty texts and numbers that are not finite.
func CountMissing(column arrow.Array) (missing int) {
	switch kind, vector := KindOf(column.DataType()); {
	case kind == Text:
		keys := make([]uint64, column.Len())
		Keys(keys, column, 0)
		for _, key := range keys {
			if key == NoKey {
				missing++
			}
		}
	case kind == Number && !vector && !arrow.IsInteger(column.DataType().ID()):
		var block [1024]float64
		for from := 0; from < column.Len(); from += len(block) {
			numbers := block[:min(len(block), column.Len()-from)]
			Numbers(numbers, column, from)
			for _, v := range numbers {
				if !(math.Abs(v) <= math.MaxFloat64) {
					missing++
				}
			}
		}
	default:
		return column.NullN()
	}
	return missing
}
