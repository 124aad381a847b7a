package arrowfit_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

func TestALoadedModelGivesEachRowWhatABatchDoes(t *testing.T) {
	data := testkit.Rings(1, 200)
	m := train(t, records(data), quick)
	want, record := predict(t, m, records(data))["probability_outer"], data.Record()
	p, err := arrowfit.NewPredictor(t.Context(), m, arrowfit.PredictOptions{Config: config(t), Probabilities: true})
	if err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	for i := range want {
		one := record.NewSlice(int64(i), int64(i+1))
		callers.Go(func() {
			if out, err := p.Predict(t.Context(), one); err != nil {
				t.Error(err)
			} else if got := out.Column(2).ValueStr(0); got != want[i] {
				t.Errorf("row %d: %s, want %s", i, got, want[i])
			}
		})
	}
	callers.Wait()
	p.Close()
	_, err = p.Predict(t.Context(), record)
	wantError(t, err, "closed")
}

func TestPredict_RowsComeOutInOrder(t *testing.T) {
	data := testkit.Rings(1, 20_000)
	m, o := train(t, records(data), quick), arrowfit.PredictOptions{Config: config(t), Keep: []string{"noise"}}
	rows, err := arrowfit.Predict(t.Context(), m, arrowfit.Records(data.Reader(37)), o)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(testkit.Columns(t, rows)["noise"], testkit.Columns(t, data.Reader(1000))["noise"]) {
		t.Error("the kept column changed")
	}
}

// inputRecorder is a learner that keeps the inputs of Predict.
type inputRecorder struct {
	learner.Learner
	inputs *learner.Batch
}

func (r inputRecorder) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	r.inputs.Append(batch)
	return r.Learner.Predict(ctx, batch, scores)
}

func TestTransformShowsWhatTheLearnerSees(t *testing.T) {
	data := testkit.Rings(1, 300)
	for _, options := range []map[string]string{{"architecture": "deep"}, {"form": "neuron"}} {
		m := train(t, records(data), func(o *arrowfit.TrainOptions) {
			o.Epochs = 1
			o.Options = options
		})
		fresh := testkit.Rings(2, 100)
		fresh.Rows[0] = row{"x": 1e6, "city": "Rome"}
		var seen learner.Batch
		if err := host.Register("snp", func() learner.Learner { return inputRecorder{snp.New(), &seen} }); err != nil {
			t.Fatal(err)
		}
		err := drainRows(arrowfit.Predict(t.Context(), m, records(fresh), arrowfit.PredictOptions{}))
		host.Unregister("snp")
		rows, transformErr := arrowfit.Transform(t.Context(), m, records(fresh), arrowfit.PredictOptions{})
		if err := errors.Join(err, transformErr); err != nil || seen.Rows != len(fresh.Rows) {
			t.Fatalf("the learner saw %d rows, with error %v", seen.Rows, err)
		}
		columns := testkit.Columns(t, rows)
		for i := range seen.Rows {
			expected := slices.Concat(seen.Row(i), seen.RowRanks(i))
			for _, index := range seen.RowCategories(i) {
				expected = append(expected, float32(index))
			}
			var actual []float32
			for _, name := range m.Recipe.AllInputNames() {
				value, _ := strconv.ParseFloat(columns[name][i], 32)
				actual = append(actual, float32(value))
			}
			if !slices.Equal(actual, expected) {
				t.Fatalf("%v, row %d: Transform gave %v, and the learner saw %v", options, i, actual, expected)
			}
		}
	}
}

func TestAModelCannotNameAProgramToRun(t *testing.T) {
	data := testkit.Rings(1, 100)
	m := train(t, records(data), quick)
	m.Learner.Name = testkit.Bin(t) + "/arrowfit-learner-snp"
	_, err := arrowfit.Predict(t.Context(), m, records(data), arrowfit.PredictOptions{Config: config(t)})
	wantError(t, err, "name")
}
