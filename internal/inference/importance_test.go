package inference_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestImportance_FindsKnownColumnsAtAnyWidth(t *testing.T) {
	for _, columnCount := range []int{6, 1500} {
		m, pluginPath, names := trainPolynomial(t, columnCount)
		table := testkit.Generate(2, 100, names, func(_ int, random *rand.Rand) testkit.Row {
			row := testkit.Row{}
			for name := range strings.SplitSeq(names, ",") {
				row[name] = random.Float64()
			}
			return row
		})
		// With the model's own predictions as labels, only the columns that it uses can raise the loss.
		predicted, _ := predictColumns(t, m, toData(table), arrowfit.PredictOptions{Learner: pluginPath})
		table = testkit.Generate(0, len(table.Rows), names+",label", func(i int, _ *rand.Rand) testkit.Row {
			table.Rows[i]["label"] = parseNumber(predicted["prediction"][i])
			return table.Rows[i]
		})
		e := must(arrowfit.Evaluate(t.Context(), m, toData(table), arrowfit.EvaluateOptions{Learner: pluginPath, Explain: true}))
		var important []string
		for _, entry := range e.Importance {
			if entry.LossIncrease != 0 {
				important = append(important, entry.Column)
			}
		}
		slices.Sort(important)
		expected := []string{"x0", "x1", "x2", m.Recipe.Columns[columnCount-1].Name}
		slices.Sort(expected)
		if !slices.Equal(important, expected) || len(e.Importance) != columnCount {
			t.Errorf("%d entries, of which %v are not 0; expected %d and %v", len(e.Importance), important, columnCount, expected)
		}
		checkEffectOfX2(t, m, table, e.Insight.Effects)
	}
}

// checkEffectOfX2 compares the slope of the effect with that of the term 2·z1·z2.
func checkEffectOfX2(t *testing.T, m *arrowfit.Model, table testkit.Table, effects []arrowfit.Effect) {
	t.Helper()
	meanX1 := 0.0
	for _, row := range table.Rows {
		meanX1 += row["x1"].(float64) / float64(len(table.Rows))
	}
	stdDev := m.Recipe.Columns[1].Deviation[0]
	expected := 2 * meanX1 * m.Recipe.Target.Deviation / (stdDev * stdDev)
	effect := effects[slices.IndexFunc(effects, func(effect arrowfit.Effect) bool { return effect.Column == "x2" })]
	if slope := effect.Predictions[2] - effect.Predictions[1]; !slices.Equal(effect.Values, []float64{-1, 0, 1}) || math.Abs(slope-expected) > 1e-4 {
		t.Errorf("effect = %+v, expected a slope of %g at -1, 0 and 1", effect, expected)
	}
}

func TestImportance_SamplesWholeStreamWhateverTheBatches(t *testing.T) {
	table := generateMixedTable(1, 9000, 3)
	options := arrowfit.TrainOptions{Config: newConfig(t), Target: "label", Learner: testkit.Build(t, "./examples/bayes"), Importance: true}
	trained := must(arrowfit.Train(t.Context(), toData(table), options))
	for _, row := range table.Rows[:4500] {
		row["label"] = nil
	}
	evaluate := func(batchRows, threadCount int) []arrowfit.Importance {
		o := arrowfit.EvaluateOptions{Threads: threadCount, Learner: options.Learner}
		return must(arrowfit.Evaluate(t.Context(), trained.Model, arrowfit.Records(table.Reader(batchRows)), o)).Importance
	}
	streamed := evaluate(9000, 1)
	if other := evaluate(100, 4); !reflect.DeepEqual(other, streamed) {
		t.Errorf("importance in small batches = %v, expected %v", other, streamed)
	}
	for _, importance := range [][]arrowfit.Importance{streamed, trained.Importance} {
		if last := importance[4]; last.Column != "day" || math.Abs(last.LossIncrease) > 0.01 || importance[0].LossIncrease < 0.2 {
			t.Errorf("importance = %v, expected day to be last and near 0", importance)
		}
	}
}
