package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// newRecipe returns a recipe that scales x as (x - 10) / 2, and has a one-hot input for two cities.
func newRecipe(target model.Target) Recipe {
	return Recipe{Scaling: api.Standard, ExtendMax: true, Target: target, Columns: []model.Column{
		{Name: "x", Kind: "number", Mean: []float64{10}, Deviation: []float64{2}, Min: []float64{6}, Max: []float64{14}},
		{Name: "city", Kind: "text", Categories: model.Labels{"Lima", "Oslo"}},
	}}
}

// newRecord repeats three rows, whose features are {2, 0, 1, 2}, {-2, 1, 0, 1} and {0, 0, 0, 0}.
func newRecord(rowCount int) arrow.Record {
	rows := []testkit.Row{{"x": 14.0, "city": "Oslo"}, {"x": 6.0, "city": "Lima"}, {"city": "Rome"}}
	return testkit.Generate(0, rowCount, "x,city", func(i int, _ *rand.Rand) testkit.Row { return rows[i%3] }).Record()
}

func newFullChain(recipe Recipe) Chain {
	return must(NewChain(recipe, nil).WithEncoder(recipe, newRecord(3).Schema()))
}

// applyStage returns the values of each column of the stage's output for newRecord(3).
func applyStage(t *testing.T, stage Stage) (columns []string) {
	t.Helper()
	output := must(stage.Apply(t.Context(), newRecord(3)))
	defer output.Release()
	for i, column := range output.Columns() {
		columns = append(columns, fmt.Sprint(output.ColumnName(i), column))
	}
	return columns
}

func assertEqual(t *testing.T, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestChain_EncodesScalesAndExtends(t *testing.T) {
	recipe := newRecipe(model.Target{})
	chain := append(newFullChain(recipe), NewUnstack(recipe.AllInputNames()))
	assertEqual(t, applyStage(t, chain), []string{"x[2 -2 0]", "city=Lima[0 1 0]", "city=Oslo[1 0 0]", "max[2 1 0]"})
}

func TestChain_FusedAndUnfusedStagesAgree(t *testing.T) {
	const rowCount, from = 30_000, 7 // several blocks
	recipe := newRecipe(model.Target{})
	record := newRecord(rowCount)
	expected := computeInputs(t, recipe, record).Slice(from, rowCount).Features
	passThrough := StageFunc(func(_ context.Context, record arrow.Record) (arrow.Record, error) {
		record.Retain()
		return record, nil
	})
	fused := newFullChain(recipe)
	for position := range len(fused) + 2 {
		chain := slices.Clone(fused)
		if position <= len(fused) {
			chain = slices.Insert(chain, position, Stage(passThrough))
		}
		batch := encoding.AllocateInputs(nil, recipe.BatchLayout(), rowCount-from)
		if err := chain.ApplyInto(t.Context(), &batch, record, from); err != nil || !slices.Equal(batch.Features, expected) {
			t.Errorf("with a custom stage at index %d: error %v, or different features", position, err)
		}
	}
}

func TestNormalize_RefusesRecordsThatWereNotEncoded(t *testing.T) {
	if _, err := NewChain(newRecipe(model.Target{}), nil).Apply(t.Context(), newRecord(3)); err == nil {
		t.Error("input columns were accepted as raw rows")
	}
}

func TestKeep_PrependsColumnsOnceAndRefusesCollisions(t *testing.T) {
	chain := append(newFullChain(newRecipe(model.Target{})), NewUnstack([]string{"x", "a", "b", "c"}))
	schema := newRecord(3).Schema()
	columns := applyStage(t, must(NewKeep(chain, schema, []string{"city", "city"})))
	assertEqual(t, columns[:2], []string{`city["Oslo" "Lima" "Rome"]`, "x[2 -2 0]"})
	if _, err := must(NewKeep(chain, schema, []string{"x"})).Apply(t.Context(), newRecord(3)); err == nil || !strings.Contains(err.Error(), `"x"`) {
		t.Errorf("error = %v, expected a collision of x", err)
	}
	if _, err := NewKeep(chain, schema, []string{"absent"}); err == nil {
		t.Error("an absent column was accepted")
	}
}

// stubLearner scores each row with its first feature, and records the batches of training.
type stubLearner struct {
	learner.Learner
	trainedRows, passCount int
	// doneAfter, if positive, is the number of rows after which Train returns ErrDone.
	doneAfter int
}

func (*stubLearner) Predict(_ context.Context, batch api.Batch, scores []float32) error {
	clear(scores)
	for i := range batch.Rows {
		scores[(i+1)*len(scores)/batch.Rows-1] = batch.Row(i)[0]
	}
	return nil
}

func (l *stubLearner) Train(_ context.Context, batch api.Batch) (float64, error) {
	l.trainedRows += batch.Rows
	if l.doneAfter > 0 && l.trainedRows >= l.doneAfter {
		return 0, api.ErrDone
	}
	return 0, nil
}

func (l *stubLearner) EndPass(context.Context) (api.Outcome, error) {
	l.passCount++
	return api.Outcome{}, nil
}

func newPredictStage(target model.Target, options PredictOptions) Stage {
	recipe := newRecipe(target)
	return must(NewPredictor(NewScorer(recipe, &stubLearner{}, nil), newFullChain(recipe), options))
}

func TestPredict_UnscalesAmounts(t *testing.T) {
	target := model.Target{Type: "float64", Task: api.Regress, Mean: 5, Deviation: 10}
	assertEqual(t, applyStage(t, newPredictStage(target, PredictOptions{})), []string{"prediction[25 -15 5]"})
	target.NonNegative = true
	assertEqual(t, applyStage(t, newPredictStage(target, PredictOptions{})), []string{"prediction[25 0 5]"})
}

func TestPredict_GivesClassesAndSoftmax(t *testing.T) {
	stage := newPredictStage(model.Target{Type: "utf8", Task: api.Classify, Classes: model.Labels{"no", "yes"}}, PredictOptions{Probabilities: true})
	columns := applyStage(t, stage)
	assertEqual(t, columns[0], `prediction["yes" "no" "no"]`)
	var actual [3]float64
	must(fmt.Sscanf(columns[2], "probability_yes[%g %g %g]", &actual[0], &actual[1], &actual[2]))
	for i, score := range []float64{2, -2, 0} {
		if expected := 1 / (1 + math.Exp(-score)); math.Abs(actual[i]-expected) > 1e-5 {
			t.Errorf("row %d: probability = %g, expected %g", i, actual[i], expected)
		}
	}
}

// countingSource sends 100 rows an epoch, in batches of up to 10 that have no inputs.
type countingSource struct{}

func (countingSource) RowCount() int64 { return 100 }

func (countingSource) Send(_ context.Context, pass Pass, consume func(api.Batch) error) error {
	for position := pass.From; position < pass.To; {
		end := min(position+10, pass.To, pass.GetBatchEnd(position))
		if err := consume(api.Batch{Rows: int(end - position)}); err != nil {
			return err
		}
		position = end
	}
	return nil
}

func TestTrainer_FollowsThePlan(t *testing.T) {
	for name, c := range map[string]struct {
		plan                         api.Plan
		resumedRows                  int64
		doneAfter                    int
		expectedRows, expectedPasses int
	}{
		"a pass for each epoch": {plan: api.Plan{Epochs: 3}, expectedRows: 300, expectedPasses: 3},
		"one pass":              {plan: api.Plan{Epochs: 3, OnePass: true}, expectedRows: 300, expectedPasses: 1},
		"resumed":               {plan: api.Plan{Epochs: 3}, resumedRows: 150, expectedRows: 150, expectedPasses: 2},
		"done early":            {plan: api.Plan{Epochs: 3}, doneAfter: 120, expectedRows: 120, expectedPasses: 2},
	} {
		l := &stubLearner{doneAfter: c.doneAfter}
		must((&Trainer{Learner: l, Plan: c.plan, Source: countingSource{}, TrainedRows: c.resumedRows}).Run(t.Context()))
		if l.trainedRows != c.expectedRows || l.passCount != c.expectedPasses {
			t.Errorf("%s: %d rows in %d passes, expected %d in %d", name, l.trainedRows, l.passCount, c.expectedRows, c.expectedPasses)
		}
	}
}

func TestTrainer_ChecksStopOrFailTheRun(t *testing.T) {
	errCheck := errors.New("check failed")
	for result, expected := range map[error]error{ErrStop: nil, errCheck: errCheck} {
		var checkedRows []int64
		trainer := &Trainer{Learner: &stubLearner{}, Plan: api.Plan{Epochs: 3}, Source: countingSource{}}
		trainer.GetNextCheck = func(trainedRows int64) int64 { return trainedRows + 65 }
		trainer.Check = func(trainedRows int64) error {
			checkedRows = append(checkedRows, trainedRows)
			if len(checkedRows) == 3 {
				return result
			}
			return nil
		}
		if _, err := trainer.Run(t.Context()); !errors.Is(err, expected) {
			t.Errorf("error = %v, expected %v", err, expected)
		}
		assertEqual(t, append(checkedRows, trainer.TrainedRows), []int64{65, 130, 195, 195})
	}
}
