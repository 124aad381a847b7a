package arrowfit_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

// recordedJob is what a recorder saw in one job. A row is identified by its scaled first feature.
type recordedJob struct {
	split     learner.Split
	folds     map[float32]int32
	predicted []float32
}

// recorder is a learner that only records its rows.
type recorder struct {
	learner.Base
	job    *recordedJob
	addJob func(*recordedJob)
}

func (*recorder) Describe() learner.Info {
	return learner.Info{Name: "recorder", Version: "1", Summary: "Records its rows.", StateVersion: 1, Tasks: []learner.Task{learner.Classify}}
}

func (r *recorder) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	r.job = &recordedJob{split: job.Split, folds: map[float32]int32{}}
	r.addJob(r.job)
	return learner.Plan{Folds: true}, nil
}

func (r *recorder) Train(_ context.Context, batch learner.Batch) (float64, error) {
	for i, fold := range batch.Folds {
		r.job.folds[batch.Features[i*batch.Width]] = fold
	}
	return 1, nil
}

func (r *recorder) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	for i := range batch.Rows {
		r.job.predicted = append(r.job.predicted, batch.Features[i*batch.Width])
	}
	clear(scores)
	return nil
}

func (*recorder) State(context.Context) (learner.State, error) {
	return learner.State{Version: 1, Arrays: []learner.Array{{Name: "unused", Role: learner.Weights, Float32: []float32{0}}}}, nil
}

// recordJobs returns the jobs that the learner "recorder" gets during run.
func recordJobs(t *testing.T, run func()) (jobs []*recordedJob) {
	var lock sync.Mutex
	addJob := func(job *recordedJob) {
		lock.Lock()
		defer lock.Unlock()
		jobs = append(jobs, job)
	}
	if err := host.Register("recorder", func() learner.Learner { return &recorder{addJob: addJob} }); err != nil {
		t.Fatal(err)
	}
	defer host.Unregister("recorder")
	run()
	return jobs
}

// generateVisits returns rows of 40 days in random order. The columns day, date and patient all follow from x.
func generateVisits() table {
	return testkit.Generate(1, 1200, "x,day,date,patient,label", func(_ int, random *rand.Rand) row {
		day := random.IntN(40)
		date := time.Date(2025, time.March, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		return row{"x": float64(day) + 0.5, "day": day, "date": date, "patient": fmt.Sprint("p", day), "label": random.IntN(3) == 0}
	})
}

func TestSplitColumn_GovernsEverySplit(t *testing.T) {
	data := generateVisits()
	for _, columns := range []arrowfit.Columns{{SplitByTime: "date"}, {SplitByTime: "day"}, {SplitByGroup: "patient"}, {SplitByGroup: "day"}} {
		columns.Target = "label"
		columns.Features = []string{"x"}
		jobs := recordJobs(t, func() {
			for _, o := range []arrowfit.TrainOptions{{}, {Metric: "f1"}, {Validation: arrowfit.Validation{Fraction: 0.25}}} {
				o.Learner = "recorder"
				o.Columns = columns
				if _, err := arrowfit.Train(t.Context(), records(data), o); err != nil {
					t.Fatal(err)
				}
			}
			for _, o := range []arrowfit.CompareOptions{{Runs: 3}, {Folds: 4}} {
				o.Learners = []string{"recorder"}
				o.Columns = columns
				compare(t, data, o)
			}
		})
		scoredJobCount := 0
		for i, job := range jobs {
			checkRecordedJob(t, fmt.Sprintf("%s%s, job %d", columns.SplitByTime, columns.SplitByGroup, i), job, columns.SplitByTime != "")
			scoredJobCount += min(len(job.predicted), 1)
		}
		if scoredJobCount < 10 {
			t.Errorf("%+v: %d jobs scored held-out rows, expected at least 10", columns, scoredJobCount)
		}
	}
}

func checkRecordedJob(t *testing.T, name string, job *recordedJob, isByTime bool) {
	t.Helper()
	if (job.split == learner.TimeSplit) != isByTime || job.split == learner.RandomSplit {
		t.Errorf("%s: Job.Split = %s", name, job.split)
	}
	for value, fold := range job.folds {
		if slices.Contains(job.predicted, value) || isByTime && len(job.predicted) > 0 && value > slices.Min(job.predicted) {
			t.Fatalf("%s: training has the value %g, which is not separate from the held-out ones", name, value)
		}
		for other, otherFold := range job.folds {
			if isByTime && other > value && otherFold >= fold {
				t.Fatalf("%s: the later value %g has fold %d, and %g has %d", name, other, otherFold, value, fold)
			}
		}
	}
}

func TestSplitColumn_OnlyATimeIsAFeature(t *testing.T) {
	data := generateVisits()
	byGroup := train(t, records(data), useNeuron, func(o *arrowfit.TrainOptions) { o.SplitByGroup = "patient" })
	byTime := train(t, records(data), useNeuron, func(o *arrowfit.TrainOptions) { o.SplitByTime = "day" })
	if !slices.Contains(ignoredNames(byGroup), "patient") || !slices.Contains(byTime.Recipe.Sources(), "day") {
		t.Errorf("ignored = %q by group and %q by time", ignoredNames(byGroup), ignoredNames(byTime))
	}
}

func TestSplitColumn_ResultIsIndependentOfFormatAndMemory(t *testing.T) {
	data := generateVisits()
	sources := []string{data.Write(t, "a.csv"), data.Write(t, "b.parquet"), data.As("day", arrow.PrimitiveTypes.Float32).Write(t, "c.arrow")}
	for _, columns := range []arrowfit.Columns{{SplitByTime: "date"}, {SplitByGroup: "day"}} {
		columns.Target = "label"
		columns.Ignore = []string{"day", "date", "patient"}
		var expected []byte
		for i, path := range sources {
			actual := fileBytes(t, train(t, arrowfit.Files(path), useNeuron, useMetric("f1"), func(o *arrowfit.TrainOptions) {
				o.Columns = columns
				o.Threads = 1 + i
				o.Memory = 1 << (10 * (i + 1))
			}))
			if expected != nil && !bytes.Equal(actual, expected) {
				t.Errorf("%+v: %s gives another model than %s", columns, path, sources[0])
			}
			expected = actual
		}
	}
}
