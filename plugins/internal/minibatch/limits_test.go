package minibatch_test

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

func TestBadUseIsAnError(t *testing.T) {
	d := tableSpec{inputs: learner.Inputs{Real: 3}, cardinalities: []int{4}, classCount: 2, getLabel: getXORLabel}.generate(1, 64)
	model := deepSNP.start(t, deepSNP.newJob(t, d)).fit(d)
	train := func(corrupt func(*learner.Batch)) error {
		s := wideSNP.start(t, wideSNP.newJob(t, d)).survey(d)
		rows := d.shuffle(s.plan, 1)
		corrupt(&rows)
		_, err := s.Train(t.Context(), rows)
		return err
	}
	configure := func(corrupt func(*learner.Job)) error {
		job := wideSNP.newJob(t, d)
		corrupt(&job)
		l := wideSNP.newLearner()
		if _, err := l.Start(t.Context(), job); err != nil {
			return err
		}
		_, err := l.EndPass(t.Context())
		return err
	}
	restore := func(name string, corrupt func(learner.Array)) error {
		job := deepSNP.newJob(t, d)
		job.Mode, job.State = learner.Apply, model.getModel()
		array, _ := job.State.Find(name)
		corrupt(array)
		_, err := deepSNP.newLearner().Start(t.Context(), job)
		return err
	}
	_, unstarted := wideSNP.newLearner().State(t.Context())
	for _, c := range []struct {
		err      error
		expected string
	}{
		{unstarted, learner.ErrNotStarted.Error()},
		{configure(func(j *learner.Job) { j.Columns = nil }), "upgrade arrowfit"},
		{configure(func(j *learner.Job) { j.Columns[2].Length, j.Options["units"] = 1<<16, "8192" }), "fewer units"},
		{configure(func(j *learner.Job) { j.Columns[2].Length, j.Options["batch"] = 1<<14, "65536" }), "smaller batch"},
		{restore("ensemble1.setting.units", func(a learner.Array) { a.Float64[0] = -1 }), "units=-1"},
		{restore("ensemble1.setting.layers", func(a learner.Array) { a.Float64[0]++ }), "hidden"},
		{restore("ensemble1.setting.segments", func(a learner.Array) { a.Float64[0] = 1e9 }), "segments"},
		{restore("ensemble1.ranked", func(a learner.Array) { a.Int64[0] = 3 }), "feature index 3"},
		{restore("columns", func(a learner.Array) { a.Int64[0]++ }), "not among the job's columns"},
		{restore("columns", func(a learner.Array) { a.Int64[4] = 7 }), "offsets"},
		{train(func(b *learner.Batch) { b.Categories[3] = 4 }), "category"},
		{train(func(b *learner.Batch) { b.Features[0], b.Features[1] = math.MaxFloat32, float32(math.Inf(1)) }), "diverged"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.expected) {
			t.Errorf("error = %v, expected one about %q", c.err, c.expected)
		}
	}
}

func TestScratchStaysSmallOnExtremeShapes(t *testing.T) {
	specs := []tableSpec{
		{inputs: learner.Inputs{Real: 10_000}, classCount: 2},
		{inputs: learner.Inputs{Complex: 5000}, classCount: 2},
		{inputs: learner.Inputs{Real: 20}, classCount: 1000},
	}
	forEachVariant(t, func(t *testing.T, v variant) {
		for _, spec := range specs {
			job := v.newJob(t, spec.generate(1, 0), "members", "1")
			job.Rows, job.Threads = 10_000_000, 16
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			v.start(t, job).endPass()
			runtime.ReadMemStats(&after)
			if size := (after.TotalAlloc - before.TotalAlloc) >> 20; size > 80 {
				t.Errorf("%+v and %d classes take %d MiB, expected at most 80", spec.inputs, spec.classCount, size)
			}
		}
	})
}
