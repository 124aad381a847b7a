package minibatch_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

func TestThreadsAndBatchesDoNotChangeTraining(t *testing.T) {
	forEachVariant(t, func(t *testing.T, v variant) {
		spec := v.getMixedSpec()
		spec.inputs.Real = 50
		d := spec.generate(1, 403)
		job := v.newJob(t, d, "units", "40", "batch", "200", "skip", "1", "decay", "1")
		job.Epochs = 2
		expected := v.start(t, job).fit(d).getCheckpoint()
		for _, job.Threads = range []int{3, 16} {
			s := v.start(t, job).survey(d)
			rows := d.shuffle(s.plan, job.Epochs)
			for from := 0; from < rows.Rows; from += 400 {
				s.train(rows.Slice(from, min(from+400, rows.Rows)))
				s.predict(rows.Slice(0, 5))
			}
			s.endPass()
			if !reflect.DeepEqual(s.getCheckpoint(), expected) {
				t.Errorf("the state on %d threads differs from that on one", job.Threads)
			}
		}
	}, convolutionalVariants...)
}

func TestPredictionsDoNotDependOnTheBatch(t *testing.T) {
	d := mixedSpec.generate(1, 1501)
	forEachVariant(t, func(t *testing.T, v variant) {
		job := v.newJob(t, d, "units", "100", "decay", "1")
		job.Epochs, job.Threads = 1, 4
		trained := v.start(t, job).fit(d)
		rows := d.shuffle(trained.plan, 1)
		expected := trained.predict(rows)

		job.Mode, job.Options, job.Rows, job.State = learner.Apply, nil, 0, trained.getModel()
		s := v.start(t, job)
		var actual []float32
		for from, size := 0, 1; from < rows.Rows; from, size = from+size, size*3 {
			actual = append(actual, s.predict(rows.Slice(from, min(from+size, rows.Rows)))...)
		}
		if !slices.Equal(actual, expected) {
			t.Error("the saved model, given batches of growing size, scores differently")
		}
	})
}

// The learner is restarted from its checkpoint after every few steps, so the test
// covers the search, the annealing, and the blend of both architectures.
func TestResumeEqualsAnUnbrokenRun(t *testing.T) {
	for _, v := range []variant{autoSNP, variants[2], convolutionalVariants[1]} {
		d := v.getMixedSpec().generate(1, 400)
		job := v.newJob(t, d, "units", "16")
		unbroken := v.start(t, job).fit(d)

		s := v.start(t, job)
		job.Mode, job.State, job.Threads = learner.Resume, s.getCheckpoint(), 3
		s = v.start(t, job).survey(d)
		plan := s.plan
		rows := d.shuffle(plan, plan.Epochs)
		for from, isDone := 0, false; !isDone && from < rows.Rows; from += 13 * plan.StepRows {
			s.train(rows.Slice(from, min(from+13*plan.StepRows, rows.Rows)))
			isDone = s.isDone
			job.State = s.getCheckpoint()
			s = v.start(t, job)
			if !reflect.DeepEqual(s.plan, plan) {
				t.Fatalf("%s: the resumed plan is %+v, expected %+v", v.name, s.plan, plan)
			}
		}
		if !reflect.DeepEqual(s.endPass(), unbroken.outcome) || !reflect.DeepEqual(s.getModel(), unbroken.getModel()) {
			t.Errorf("%s: the resumed run ends with another outcome or model", v.name)
		}
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	d := mixedSpec.generate(1, 640)
	forEachVariant(t, func(t *testing.T, v variant) {
		job := v.newJob(t, d, "batch", "32", "decay", "1")
		job.Epochs = 1000
		s := v.start(t, job).survey(d)
		rows := d.shuffle(s.plan, 1)
		forOneStep := testing.AllocsPerRun(5, func() { s.train(rows.Slice(0, 32)) })
		if forTwenty := testing.AllocsPerRun(5, func() { s.train(rows) }); forTwenty > forOneStep {
			t.Errorf("20 steps allocate %v times, expected the %v of one step", forTwenty, forOneStep)
		}
	})
}
