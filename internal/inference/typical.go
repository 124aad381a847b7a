package inference

import (
	"context"
	"math"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Substitution is another value for a scalar column: Key if it holds strings, and otherwise Number.
type Substitution struct {
	ColumnIndex int
	Number      float64
	Key         uint64
}

// EncodeTypicalRows returns the learner's inputs for the typical row, followed by a copy
// of it for each of substitutions.
//
// The typical row has the typical value of each profile, the mean of each element of
// a vector or complex column, and empty texts. In a model without profiles it has the
// mean of each number, and no strings.
func (s *Session) EncodeTypicalRows(ctx context.Context, substitutions ...Substitution) (api.Batch, error) {
	recipe := s.Model.Recipe
	layout := model.NewLayout(recipe.Columns)
	rowCount := 1 + len(substitutions)
	var builder records.Builder
	defer builder.Release()
	numbers := records.AddMatrix[float64](&builder, encoding.NumbersColumn, rowCount, layout.NumberCount())
	keys := records.AddMatrix[uint64](&builder, encoding.KeysColumn, rowCount, layout.KeyCount)
	for text := range layout.TextCount {
		builder.Add(encoding.GetTextColumnName(text), array.NewNull(rowCount))
	}
	setTypicalValues(numbers, keys, s.Model, &layout)
	for i, substitution := range substitutions {
		rowNumbers := numbers[(i+1)*layout.NumberCount():]
		rowKeys := keys[(i+1)*layout.KeyCount:]
		copy(rowNumbers, numbers[:layout.NumberCount()])
		copy(rowKeys, keys[:layout.KeyCount])
		if offset := layout.Offsets[substitution.ColumnIndex].Raw; recipe.Columns[substitution.ColumnIndex].Kind == cells.Text {
			rowKeys[offset] = substitution.Key
		} else {
			rowNumbers[offset] = substitution.Number
		}
	}
	raw := builder.Build(rowCount)
	defer raw.Release()
	inputs := encoding.AllocateInputs(nil, recipe.BatchLayout(), rowCount)
	err := s.getUncountedChain().ApplyInto(ctx, &inputs, raw, 0)
	return inputs, err
}

// setTypicalValues fills the first raw row of numbers and keys.
func setTypicalValues(numbers []float64, keys []uint64, m *model.Model, layout *model.Layout) {
	for i := range m.Recipe.Columns {
		c := &m.Recipe.Columns[i]
		offset := layout.Offsets[i].Raw
		hasProfile := len(m.Profiles) > 0
		switch {
		case c.Kind == cells.Text && hasProfile:
			keys[offset] = m.Profiles[i].TypicalKey
		case c.Kind == cells.Text:
			keys[offset] = cells.NoKey
		case c.Numbers() > 1 || !hasProfile:
			copy(numbers[offset:], c.Mean)
		case m.Profiles[i].TypicalValue != nil:
			numbers[offset] = *m.Profiles[i].TypicalValue
		default:
			numbers[offset] = math.NaN()
		}
	}
}
