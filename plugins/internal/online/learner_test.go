package online_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/bcmvn"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
	"github.com/arrowfit/arrowfit/plugins/mvn"
	"github.com/arrowfit/arrowfit/plugins/perceptron"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

type testLearner struct {
	name   string
	create func() learner.Learner
}

var testLearners = []testLearner{{"perceptron", perceptron.New}, {"snp", snp.NewNeuron}, {"mvn", mvn.NewNeuron}, {"bcmvn", bcmvn.NewNeuron}}

func (s testLearner) newNoisyTable(classes, rows int) onlinetest.Table {
	return onlinetest.NewNoisyTable(learner.Inputs{Real: 3, Complex: 1, Bicomplex: 1}, classes, rows, s.name == "snp")
}

func forEachLearner(t *testing.T, test func(*testing.T, testLearner)) {
	for _, s := range testLearners {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func startJob(t *testing.T, l learner.Learner, job learner.Job) learner.Learner {
	t.Helper()
	_, err := l.Start(t.Context(), job)
	reference.Must(t, err)
	return l
}

func trainBatch(t *testing.T, l learner.Learner, batch learner.Batch) {
	t.Helper()
	_, err := l.Train(t.Context(), batch)
	reference.Must(t, err)
}

// trainWithCheckpoints trains in small batches, and after each one predicts and then
// resumes in a new learner, from a checkpoint.
func trainWithCheckpoints(t *testing.T, s testLearner, table onlinetest.Table, job learner.Job) (l learner.Learner, outcome learner.Outcome) {
	l = startJob(t, s.create(), job)
	for epoch := 0; epoch < job.Epochs && !outcome.Done; epoch++ {
		rows := table.ShuffleRows(job.Seed, epoch)
		for from := 0; from < rows.Rows; from += 7 {
			trainBatch(t, l, rows.Slice(from, min(from+7, rows.Rows)))
			table.Head(2).PredictScores(t, l)
			job.Mode = learner.Resume
			job.State = onlinetest.GetCheckpoint(t, l)
			l = startJob(t, s.create(), job)
		}
		var err error
		outcome, err = l.EndPass(t.Context())
		reference.Must(t, err)
	}
	return l, outcome
}

func TestBatchesAndResumingChangeNothing(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		// The rules converge on the smaller table, and not on the larger.
		for _, table := range []onlinetest.Table{s.newNoisyTable(2, 8), s.newNoisyTable(3, 60)} {
			job := table.NewJob(t, s.create(), nil)
			job.Epochs = 70
			for range []learner.Mode{learner.Fresh, learner.Extend} {
				uninterrupted := s.create()
				expected := table.RunJob(t, uninterrupted, job)
				resumed, actual := trainWithCheckpoints(t, s, table, job)
				if !reflect.DeepEqual(actual, expected) ||
					!reflect.DeepEqual(onlinetest.GetCheckpoint(t, resumed), onlinetest.GetCheckpoint(t, uninterrupted)) {
					t.Errorf("mode %s, %d rows: resumed outcome = %+v, expected %+v", job.Mode, table.Rows, actual, expected)
				}
				job.Mode = learner.Extend
				job.State = onlinetest.GetModelState(t, uninterrupted)
				job.PriorRows = 100
			}
		}
	})
}

func TestModelSavedMidEpochGivesEqualScores(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		table := s.newNoisyTable(3, 60)
		job := table.NewJob(t, s.create(), nil)
		job.Epochs = 4
		l := startJob(t, s.create(), job)
		for from := 0; from < 4*table.Rows; from += 20 {
			trainBatch(t, l, table.Slice(from%table.Rows, from%table.Rows+20))
			job.Mode = learner.Apply
			job.State = onlinetest.GetModelState(t, l)
			if !slices.Equal(table.PredictScores(t, l), table.PredictScores(t, startJob(t, s.create(), job))) {
				t.Fatalf("scores differ after %d rows", from+20)
			}
		}
	})
}

func TestAverageIsWeightedByStepNumber(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		table := s.newNoisyTable(3, 50)
		name := "weights"
		if s.name == "snp" {
			name = "excitatory"
		}
		last := startJob(t, s.create(), table.NewJob(t, s.create(), onlinetest.Options{"keep": "last"}))
		averaged := startJob(t, s.create(), table.NewJob(t, s.create(), onlinetest.Options{"keep": "averaged"}))
		trainBatch(t, averaged, table.Batch)
		expected := make([]float64, len(onlinetest.GetModelArray(t, last, name)))
		for i := range table.Rows {
			trainBatch(t, last, table.Slice(i, i+1))
			floats.AddScaled(expected, float64(i+1)/(50*51/2), onlinetest.GetModelArray(t, last, name))
		}
		reference.AssertNear(t, "average", reference.Float64Tolerance, onlinetest.GetModelArray(t, averaged, name), expected...)
	})
}

func TestSelectedWeightsOutperformLastWeights(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		table := s.newNoisyTable(3, 300)
		accuracy := map[string]float64{}
		for keep, note := range map[string]string{"auto": "Kept", "averaged": "averaged", "best": "best-seen", "last": "last"} {
			for seed := range uint64(4) {
				l := s.create()
				job := table.NewJob(t, l, onlinetest.Options{"keep": keep})
				job.Seed = seed
				job.Epochs = 100
				outcome := table.RunJob(t, l, job)
				if !strings.Contains(outcome.Note, note) || outcome.Done || (outcome.Convergence == learner.NotConverged) == (s.name == "snp") {
					t.Errorf("keep=%s: %+v", keep, outcome)
				}
				accuracy[keep] += table.ComputeAccuracy(t, l) / 4
			}
		}
		if accuracy["auto"] < max(accuracy["averaged"], accuracy["best"])-0.005 || accuracy["auto"] <= accuracy["last"] {
			t.Errorf("accuracies %v", accuracy)
		}
	})
}

func TestSampleWeightsDecideConflictingLabels(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		for favoredClass := range 2 {
			// Every row comes once with each class.
			rows := s.newNoisyTable(2, 20)
			l := s.create()
			table := onlinetest.Table{Inputs: rows.Inputs, OutputCount: 2}
			for i := range 2 * rows.Rows {
				table.AddRow(i%2, onlinetest.Convert[float64](rows.Row(i/2))...)
				table.Weights = append(table.Weights, []float32{1.9, 0.1}[(i+favoredClass)%2])
				rows.Classes[i/2] = int32(favoredClass)
			}
			table.Fit(t, l, nil, 50)
			if accuracy := rows.ComputeAccuracy(t, l); accuracy < 0.9 {
				t.Errorf("class %d won only %v of the rows", favoredClass, accuracy)
			}
		}
	})
}

func TestWeightedRowsGetAMarginButNoBound(t *testing.T) {
	table := onlinetest.NewTruthTable(2, 0b1000, false)
	table.Weights = []float32{0.5, 1.5, 1, 1}
	figures := table.Fit(t, perceptron.New(), nil, 0).Figures
	if _, has := figures["mistake_bound"]; has || !(figures["margin"] > 0) {
		t.Errorf("figures %v", figures)
	}
}

func TestWarmStartRetainsAndImprovesAccuracy(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		all := s.newNoisyTable(2, 8000)
		l := s.create()
		trainAndExtend := func(before, more onlinetest.Table, epochs int) (initialAccuracy, finalAccuracy float64) {
			before.Fit(t, l, nil, 10)
			initialAccuracy = all.ComputeAccuracy(t, l)
			job := more.NewJob(t, l, nil)
			job.Mode = learner.Extend
			job.State = onlinetest.GetModelState(t, l)
			job.PriorRows = int64(before.Rows)
			job.Epochs = epochs
			more.RunJob(t, l, job)
			return initialAccuracy, all.ComputeAccuracy(t, l)
		}
		if initialAccuracy, finalAccuracy := trainAndExtend(all.Tail(100), all.Head(100), 0); finalAccuracy < initialAccuracy-0.005 {
			t.Errorf("100 more rows took the accuracy from %v to %v", initialAccuracy, finalAccuracy)
		}
		if initialAccuracy, finalAccuracy := trainAndExtend(all.Head(10), all.Tail(10), 10); finalAccuracy < initialAccuracy+0.05 {
			t.Errorf("7990 more rows took the accuracy only from %v to %v", initialAccuracy, finalAccuracy)
		}
	})
}

func TestBadJobsAndBatchesAreRefused(t *testing.T) {
	table := onlinetest.NewNoisyTable(learner.Inputs{Real: 2}, 3, 10, false)
	l := mvn.NewNeuron()
	table.Fit(t, l, nil, 1)
	model := onlinetest.GetModelState(t, l)
	for expected, corrupt := range map[string]func(*learner.Job, *learner.Batch){
		"cannot regress":    func(j *learner.Job, _ *learner.Batch) { j.Task = learner.Regress },
		"at least 2":        func(j *learner.Job, _ *learner.Batch) { j.Classes = j.Classes[:1] },
		"no inputs":         func(j *learner.Job, _ *learner.Batch) { j.Inputs.Real = 0 },
		"omits":             func(j *learner.Job, _ *learner.Batch) { j.Options["order"] = "0,1" },
		`"sectors" differs`: func(j *learner.Job, _ *learner.Batch) { j.Options["order"] = "0,2,1" },
		`"arc" differs`:     func(j *learner.Job, _ *learner.Batch) { j.Options["arc"] = "0.5" },
		"type or size":      func(j *learner.Job, _ *learner.Batch) { j.Inputs.Real = 3 },
		"not a checkpoint":  func(j *learner.Job, _ *learner.Batch) { j.Mode = learner.Resume },
		"a saved state":     func(j *learner.Job, _ *learner.Batch) { j.State = learner.State{} },
		"of width 1":        func(_ *learner.Job, b *learner.Batch) { b.Width = 1 },
		"0 classes":         func(_ *learner.Job, b *learner.Batch) { b.Classes = nil },
		"class number 3":    func(_ *learner.Job, b *learner.Batch) { b.Classes[0] = 3 },
		"no longer finite": func(_ *learner.Job, b *learner.Batch) {
			b.Features[0] = float32(math.NaN())
			b.Classes[0] = 1
		},
	} {
		job := table.NewJob(t, l, nil)
		batch := table.ShuffleRows(0, 0)
		job.Mode = learner.Extend
		job.State = model
		corrupt(&job, &batch)
		_, err := l.Start(t.Context(), job)
		if err == nil {
			_, err = l.Train(t.Context(), batch)
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}

func TestTrainDoesNotAllocatePerRow(t *testing.T) {
	forEachLearner(t, func(t *testing.T, s testLearner) {
		table := s.newNoisyTable(3, 100)
		l := startJob(t, s.create(), table.NewJob(t, s.create(), nil))
		if allocations := testing.AllocsPerRun(3, func() { trainBatch(t, l, table.Batch) }); allocations > 2 {
			t.Errorf("%v allocations for 100 rows", allocations)
		}
	})
}

func BenchmarkTrain(b *testing.B) {
	for _, s := range testLearners {
		for name, shape := range map[string][2]int{"32x2": {32, 2}, "64x10": {64, 10}} {
			b.Run(s.name+"/"+name, func(b *testing.B) {
				table := onlinetest.NewNoisyTable(learner.Inputs{Real: shape[0]}, shape[1], 8192, s.name == "snp")
				l := s.create()
				job := table.NewJob(b, l, nil)
				job.Rows = 2_000_000
				_, err := l.Start(b.Context(), job)
				for err == nil && b.Loop() {
					_, err = l.Train(b.Context(), table.Batch)
				}
				reference.Must(b, err)
				b.ReportMetric(float64(b.N*table.Rows)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
