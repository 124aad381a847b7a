package arrowfit_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

func TestEveryNetworkLearnsRings(t *testing.T) {
	for _, name := range []string{"snp", "mvn", "bcmvn"} {
		t.Run(name, func(t *testing.T) {
			m := train(t, records(testkit.Rings(1, 3000)), func(o *arrowfit.TrainOptions) { o.Learner = name })
			wantAccuracy(t, m, testkit.Rings(2, 2000), 0.97)
		})
	}
}

func TestTheSingleNeuronLearnsXOR(t *testing.T) {
	xor := testkit.Generate(0, 4, "a,b,label", func(i int, _ *rand.Rand) row { return row{"a": i & 1, "b": i >> 1, "label": i&1 ^ i>>1} })
	for seed := range uint64(3) {
		wantAccuracy(t, train(t, records(xor), func(o *arrowfit.TrainOptions) { o.Seed, o.Options = seed, map[string]string{"form": "neuron"} }), xor, 1)
	}
}

func TestLayoutMemoryAndThreadsNeverChangeTheModel(t *testing.T) {
	data := testkit.Rings(1, 150_000) // enough for blocks of several rows
	for _, r := range data.Rows[:70_000] {
		for _, name := range []string{"x", "y", "noise"} {
			r[name] = float64(float32(r[name].(float64))) // these rows are stored more narrowly
		}
	}
	onePass := func(o *arrowfit.TrainOptions) { o.Epochs = 1 }
	want := fileBytes(t, train(t, records(data), quick, onePass))
	for name, variant := range map[string]struct {
		data   arrowfit.Data
		change change
	}{
		"odd batches":  {arrowfit.Records(data.Reader(997)), func(o *arrowfit.TrainOptions) { o.Threads = 5 }},
		"one batch":    {arrowfit.Records(data.Reader(1 << 30)), func(o *arrowfit.TrainOptions) { o.Threads = 1 }},
		"spilled":      {records(data), func(o *arrowfit.TrainOptions) { o.Memory = 1 << 20 }},
		"parquet file": {arrowfit.Files(data.Write(t, "d.parquet")), onePass},
		"csv file":     {arrowfit.Files(data.Write(t, "d.csv")), onePass},
	} {
		trained, err := tryTrain(t, variant.data, quick, onePass, variant.change)
		if err != nil {
			t.Fatal(name, err)
		}
		if !bytes.Equal(fileBytes(t, trained.Model), want) {
			t.Errorf("%s: another model", name)
		}
		if (trained.Spilled > 0) != (name == "spilled") {
			t.Errorf("%s: %d bytes spilled", name, trained.Spilled)
		}
	}
	if bytes.Equal(fileBytes(t, train(t, records(data), quick, onePass, func(o *arrowfit.TrainOptions) { o.Seed = 1 })), want) {
		t.Error("the seed has no effect")
	}
}

func TestRowsSortedByLabelTrainAsWell(t *testing.T) {
	data, test := testkit.Rings(1, 200_000), testkit.Rings(2, 5000)
	onePass := func(o *arrowfit.TrainOptions) { o.Epochs = 1 }
	shuffled := evaluate(t, train(t, records(data), onePass), records(test)).Accuracy
	slices.SortStableFunc(data.Rows, func(a, b row) int { return cmp.Compare(a["label"].(string), b["label"].(string)) })
	wantAccuracy(t, train(t, records(data), onePass), test, shuffled-0.005)
}

func TestTheTaskIsInferredFromTheTarget(t *testing.T) {
	for name, c := range map[string]struct {
		label   func(i int) any
		task    learner.Task
		classes []string
		problem string
	}{
		"text by bytes":     {label: func(i int) any { return []string{"b", "NA", "B"}[i%3] }, task: learner.Classify, classes: []string{"B", "NA", "b"}},
		"numbers by value":  {label: func(i int) any { return []int{10, -1, 2}[i%3] }, task: learner.Classify, classes: []string{"-1", "2", "10"}},
		"whole floats":      {label: func(i int) any { return float64(i % 2) }, task: learner.Classify, classes: []string{"0", "1"}},
		"booleans":          {label: func(i int) any { return i%2 == 0 }, task: learner.Classify, classes: []string{"false", "true"}},
		"one late fraction": {label: func(i int) any { return float64(i%3) + 0.5*float64(i/299) }, task: learner.Regress},
		"many whole":        {label: func(i int) any { return i % 101 }, problem: "Task classify"},
		"one class":         {label: func(int) any { return "only" }, problem: `only one class, "only"`},
		"no labels":         {label: func(int) any { return nil }, problem: "missing in all 300"},
	} {
		t.Run(name, func(t *testing.T) {
			data := testkit.Generate(1, 300, "x,label", func(i int, r *rand.Rand) row { return row{"x": r.Float64(), "label": c.label(i)} })
			trained, err := tryTrain(t, records(data), quick)
			if c.problem != "" {
				wantError(t, err, c.problem)
			} else if err != nil {
				t.Fatal(err)
			} else if got := trained.Recipe.Target; got.Task != c.task || !slices.Equal(got.Classes, c.classes) {
				t.Errorf("got %s %q", got.Task, got.Classes)
			}
		})
	}
}

func TestPredictionsHaveTheTargetsType(t *testing.T) {
	for _, c := range []struct {
		labelType arrow.DataType
		labels    [2]any
	}{
		{arrow.PrimitiveTypes.Int8, [2]any{-3, 7}},
		{arrow.PrimitiveTypes.Uint64, [2]any{"18446744073709551614", "18446744073709551615"}},
		{arrow.PrimitiveTypes.Float32, [2]any{1, 2}},
		{arrow.FixedWidthTypes.Boolean, [2]any{true, false}},
		{arrow.BinaryTypes.String, [2]any{"(null)", "01"}},
		{arrow.BinaryTypes.LargeString, [2]any{"a", "long label"}},
		{arrow.BinaryTypes.Binary, [2]any{[]byte{0xff, 0}, []byte{0xfe}}},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, [2]any{"1.00", "20.00"}},
	} {
		t.Run(c.labelType.String(), func(t *testing.T) {
			data := testkit.Generate(1, 200, "x,label", func(i int, _ *rand.Rand) row { return row{"x": i % 2, "label": c.labels[i%2]} }).As("label", c.labelType)
			m := reopen(t, train(t, records(data), quick, func(o *arrowfit.TrainOptions) { o.Epochs = 20 }))
			rows, err := arrowfit.Predict(t.Context(), m, records(data), arrowfit.PredictOptions{Config: config(t), Keep: []string{"label"}})
			if err != nil {
				t.Fatal(err)
			}
			if got := rows.Schema().Field(1).Type; !arrow.TypeEqual(got, c.labelType) {
				t.Errorf("the prediction has type %s", got)
			}
			if columns := testkit.Columns(t, rows); !slices.Equal(columns["prediction"], columns["label"]) || len(columns["label"]) != 200 {
				t.Errorf("predicted %q for %q", columns["prediction"][:2], columns["label"][:2])
			}
		})
	}
}

func TestRegressionFollowsALongTail(t *testing.T) {
	doubled := func(seed uint64) table {
		return testkit.Generate(seed, 5000, "x,label", func(_ int, r *rand.Rand) row {
			x := math.Exp(r.NormFloat64())
			return row{"x": x, "label": 2 * x}
		})
	}
	if r2 := evaluate(t, train(t, records(doubled(1))), records(doubled(2))).R2; r2 < 0.96 {
		t.Errorf("R² %.3f", r2)
	}
}

func weighted(data table, weight func(i int, r row) any) table {
	data.Fields = append(slices.Clone(data.Fields), arrow.Field{Name: "w", Type: arrow.PrimitiveTypes.Float64, Nullable: true})
	for i, r := range data.Rows {
		r["w"] = weight(i, r)
	}
	return data
}

func byWeight(o *arrowfit.TrainOptions) { o.Weight = "w" }

func TestRowsWithNoLabelOrNoWeightHaveNoEffect(t *testing.T) {
	clean := weighted(testkit.Rings(1, 500), func(int, row) any { return 2.0 })
	mixed := table{Fields: clean.Fields}
	for i, r := range clean.Rows {
		mixed.Rows = append(mixed.Rows, r, row{"x": 1e6, "city": "Rome", "label": []any{"other", nil}[i%2], "w": float64(i % 2)})
	}
	want, got := train(t, records(clean), quick, byWeight), train(t, records(mixed), quick, byWeight)
	if got.Training.Unlabelled != 250 || got.Training.Weightless != 250 || got.Training.Rows != 500 {
		t.Errorf("counted %+v", got.Training)
	}
	if !reflect.DeepEqual(got.State, want.State) || !reflect.DeepEqual(got.Recipe, want.Recipe) {
		t.Error("the rows that were left out changed the model")
	}
	for _, bad := range []any{-1.0, nil} {
		mixed.Rows[600]["w"] = bad
		_, err := tryTrain(t, arrowfit.Records(mixed.Reader(64)), quick, byWeight)
		wantError(t, err, `column "w", row 601`)
	}
}

func TestWeightsAndBalanceMoveTheDecision(t *testing.T) {
	// x says nothing, so the probability of "rare" is its share of the weight.
	data := weighted(testkit.Generate(1, 6000, "x,label", func(i int, r *rand.Rand) row {
		return row{"x": r.Float64(), "label": map[bool]string{true: "rare", false: "usual"}[i%10 == 0]}
	}), func(_ int, r row) any { return map[any]float64{"rare": 36, "usual": 1}[r["label"]] })
	for name, c := range map[string]struct {
		change change
		want   float64
	}{
		"plain":    {func(*arrowfit.TrainOptions) {}, 0.1},
		"weighted": {byWeight, 0.8},
		"balanced": {func(o *arrowfit.TrainOptions) { o.Balance = true }, 0.5},
	} {
		m := train(t, records(data), c.change, func(o *arrowfit.TrainOptions) { o.Features = []string{"x"} })
		mean := 0.0
		for _, text := range predict(t, m, records(data.Slice(0, 100)))["probability_rare"] {
			var p float64
			if _, err := fmt.Sscan(text, &p); err != nil {
				t.Fatal(err)
			}
			mean += p / 100
		}
		if math.Abs(mean-c.want) > 0.06 {
			t.Errorf("%s: probability %.3f, want %.1f", name, mean, c.want)
		}
	}
}

func TestValidationSavesTheBestWeights(t *testing.T) {
	// The held-out labels are the reverse of the truth, so more training only makes them worse.
	reversed := testkit.Rings(2, 500)
	for _, r := range reversed.Rows {
		r["label"] = map[any]string{"inner": "outer", "outer": "inner"}[r["label"]]
	}
	m := train(t, records(testkit.Rings(1, 2000)), quick, func(o *arrowfit.TrainOptions) {
		o.Validation = arrowfit.Validation{Data: records(reversed), Patience: 4}
	})
	v := m.Training.Validation
	best, last := *v.Checks[v.Best].LogLoss, *v.Checks[len(v.Checks)-1].LogLoss
	if !v.StoppedEarly || len(v.Checks) >= arrowfit.ValidationChecks || best >= last {
		t.Errorf("stopped %v after %d checks, best %.3f, last %.3f", v.StoppedEarly, len(v.Checks), best, last)
	}
	if got := evaluate(t, m, records(reversed)).LogLoss; math.Abs(got-best) > 1e-9 {
		t.Errorf("the saved model scores %.4f, and the best check %.4f", got, best)
	}
}

func TestValidationHoldsOutAFractionAndLeavesTrainingAlone(t *testing.T) {
	data := testkit.Rings(1, 2000)
	m := train(t, records(data), func(o *arrowfit.TrainOptions) { o.Validation.Fraction = 0.25 })
	if m.Training.Rows != 1500 || m.Training.Validation.Rows != 500 {
		t.Errorf("trained on %d rows and held out %d", m.Training.Rows, m.Training.Validation.Rows)
	}
	test := testkit.Rings(2, 1000)
	plain := evaluate(t, train(t, records(data), quick), records(test)).Accuracy
	v := train(t, records(data), quick, func(o *arrowfit.TrainOptions) { o.Validation = arrowfit.Validation{Data: records(test), Patience: 99} }).Training.Validation
	if last := *v.Checks[len(v.Checks)-1].Accuracy; len(v.Checks) != arrowfit.ValidationChecks || last != plain {
		t.Errorf("%d checks, the last %.4f; without validation %.4f", len(v.Checks), last, plain)
	}
}

// interrupt trains until the n-th report of training progress.
func interrupt(t *testing.T, data table, n int, o arrowfit.TrainOptions) (*arrowfit.Trained, error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(p arrowfit.Progress) {
		if p.Phase == "training" {
			if n--; n == 0 {
				cancel()
			}
		}
	}
	return arrowfit.Train(ctx, records(data), o)
}

func TestResumingGivesTheSameModel(t *testing.T) {
	data := testkit.Rings(1, 6000)
	for _, name := range []string{"snp", "mvn", "perceptron"} {
		for _, fraction := range []float64{0, 0.1} {
			o := arrowfit.TrainOptions{Config: config(t), Target: "label", Learner: name, Epochs: 6}
			o.Validation = arrowfit.Validation{Fraction: fraction, Patience: 15}
			want, err := interrupt(t, data, 0, o)
			if err != nil {
				t.Fatal(err)
			}
			o.Checkpoint, o.CheckpointEvery = filepath.Join(t.TempDir(), "run.ckpt"), time.Nanosecond
			got, err := interrupt(t, data, 4, o)
			for breaks := 0; errors.Is(err, context.Canceled) && breaks < 50; breaks++ {
				got, err = interrupt(t, data, 6, o)
			}
			if err != nil || got.ResumedAt == 0 || !bytes.Equal(fileBytes(t, got.Model), fileBytes(t, want.Model)) {
				t.Fatalf("%s, validation %g: error %v, or not resumed, or another model", name, fraction, err)
			}
			if _, err := os.Stat(o.Checkpoint); err == nil {
				t.Error("the checkpoint outlived its run")
			}
		}
	}
}

func TestACheckpointOfAnotherRunIsRefused(t *testing.T) {
	data := testkit.Rings(1, 6000)
	o := arrowfit.TrainOptions{Config: config(t), Target: "label", Checkpoint: filepath.Join(t.TempDir(), "run.ckpt")}
	if _, err := interrupt(t, data, 5, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	other := o
	other.Seed = 9
	_, err := interrupt(t, data, 0, other)
	wantError(t, err, o.Checkpoint, "other options")
	data.Rows[3]["label"] = map[any]string{"inner": "outer", "outer": "inner"}[data.Rows[3]["label"]]
	_, err = interrupt(t, data, 0, o)
	wantError(t, err, o.Checkpoint, "other data")
}

func TestGoingOnFromAModel(t *testing.T) {
	first, test := train(t, records(testkit.Rings(1, 8000))), testkit.Rings(3, 4000)
	from := func(o *arrowfit.TrainOptions) { o.From, o.Target = first, "" }
	more := testkit.Rings(2, 200)
	more.Rows[0]["city"] = "Rome"
	second, err := tryTrain(t, records(more), from)
	if err != nil {
		t.Fatal(err)
	}
	if second.Training.TotalRows != 8200 || !reflect.DeepEqual(second.Recipe, first.Recipe) || reflect.DeepEqual(second.State, first.State) {
		t.Errorf("%d rows in all, or a new recipe, or the same weights", second.Training.TotalRows)
	}
	if len(second.Gaps) != 1 || second.Gaps[0].Unknown != 1 {
		t.Errorf("gaps %+v", second.Gaps)
	}
	wantAccuracy(t, second.Model, test, evaluate(t, first, records(test)).Accuracy-0.005)
	more.Rows[1]["label"] = "middle"
	_, err = tryTrain(t, records(more), from)
	wantError(t, err, `no class "middle"`)
}

func TestANeuronStopsAtItsFirstCleanEpochHoweverPassesAreCut(t *testing.T) {
	data := testkit.Generate(1, 200, "x,y,label", func(i int, r *rand.Rand) row {
		x := r.NormFloat64()
		return row{"x": x, "y": x + float64(2*(i%2)-1)*(0.002+r.Float64()/50), "label": i%2 == 0}
	})
	within := func(epochs int) *arrowfit.Model {
		return train(t, records(data), func(o *arrowfit.TrainOptions) { o.Learner, o.Epochs = "perceptron", epochs })
	}
	free := within(100_000)
	needed := free.Training.Epochs
	if exact := within(needed); needed < 10 || exact.Training.Convergence != learner.Converged || !reflect.DeepEqual(exact.Training.Figures, free.Training.Figures) {
		t.Errorf("it stopped after %d epochs with %v, but exactly that many give %v", needed, free.Training.Outcome, exact.Training.Outcome)
	}
	if within(needed-1).Training.Convergence != learner.NotConverged {
		t.Errorf("it had converged before epoch %d", needed)
	}
}
