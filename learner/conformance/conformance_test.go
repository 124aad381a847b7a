package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

type probe = plugintest.Learner

func inTrain(corrupt func(l *probe, batch learner.Batch, loss *float64)) func(*probe) {
	return func(l *probe) {
		l.OnTrain = func(_ context.Context, b learner.Batch, loss *float64) error { corrupt(l, b, loss); return nil }
	}
}

func inStart(corrupt func(l *probe, job learner.Job) error) func(*probe) {
	return func(l *probe) { l.OnStart = func(job learner.Job, _ *learner.Plan) error { return corrupt(l, job) } }
}

// faults maps checks to plugins that must fail them.
var faults = map[string]func(*probe){
	"declared options":          func(l *probe) { l.Info.Options[0].Help = "" },
	"empty and one-row batches": inTrain(func(_ *probe, b learner.Batch, _ *float64) { _ = b.Features[0] }),
	"learns an easy task":       inTrain(func(l *probe, _ learner.Batch, _ *float64) { clear(l.Weights) }),
	"finite output": inTrain(func(_ *probe, b learner.Batch, loss *float64) {
		if b.Rows > 0 {
			*loss += 1 / math.Abs(float64(b.Features[0]))
		}
	}),
	"batches are read-only": inTrain(func(_ *probe, b learner.Batch, _ *float64) { clear(b.Features) }),
	"same seed, same result": inStart(func(l *probe, job learner.Job) error {
		if job.Mode == learner.Fresh {
			l.Weights[0] = rand.Float32() / 10
		}
		return nil
	}),
	"independent of threads": inStart(func(l *probe, job learner.Job) error {
		l.Weights[0] /= float32(job.Threads)
		return nil
	}),
	"predictions independent of batch size": func(l *probe) {
		l.OnPredict = func(b learner.Batch, scores []float32) {
			for i := range scores {
				scores[i] += 0.01 / float32(b.Rows)
			}
		}
	},
	"Predict and State leave training alone": func(l *probe) { l.OnState = func(*learner.State) { clear(l.Velocity) } },
	"save and restore":                       func(l *probe) { l.OnState = func(s *learner.State) { s.Arrays[0].Role = learner.Optimizer } },
	"resume equals an unbroken run":          func(l *probe) { l.OnState = func(s *learner.State) { s.Arrays = s.Arrays[:1] } },
	"batches over 4 MiB": inTrain(func(_ *probe, b learner.Batch, _ *float64) {
		if b.Rows > 5000 {
			panic("too many rows")
		}
	}),
	"state over 4 MiB": inStart(func(l *probe, job learner.Job) error {
		if job.Mode != learner.Fresh && 8*len(l.Weights) > 4<<20 {
			return errors.New("the message is too large")
		}
		return nil
	}),
}

// dependentFailures lists the other checks that a fault necessarily fails too.
var dependentFailures = map[string][]string{
	"same seed, same result":                 {"independent of threads", "independent of memory", "Predict and State leave training alone"},
	"Predict and State leave training alone": {"resume equals an unbroken run"},
}

func TestMain(m *testing.M) { plugintest.Main(m, faults) }

func newLauncher(t *testing.T, fault string, plain bool) func() (learner.Learner, error) {
	path := plugintest.Install(t)
	return func() (learner.Learner, error) {
		return host.Launch(t.Context(), path, host.Config{Plain: plain, Env: []string{plugintest.Fault + "=" + fault, "GORACE=atexit_sleep_ms=0"}})
	}
}

func inProcess(change func(*probe)) func() (learner.Learner, error) {
	return func() (learner.Learner, error) {
		l := plugintest.New()
		change(l)
		return l, nil
	}
}

func listFailures(results []conformance.Result) (names []string) {
	for _, result := range results {
		if result.Failed() {
			names = append(names, result.Name)
		}
	}
	return names
}

func TestSoundLearnerPassesEveryCheck(t *testing.T) {
	for name, open := range map[string]func() (learner.Learner, error){
		"value": inProcess(func(*probe) {}), "shared memory": newLauncher(t, "", false), "plain": newLauncher(t, "", true),
	} {
		for _, result := range conformance.Check(t.Context(), open, map[string]string{"rate": "0.05"}) {
			isTypedCheck := result.Skipped && strings.Contains(result.Detail, "does not ask for typed inputs")
			if !result.Passed && !isTypedCheck {
				t.Errorf("%s: result = %+v, expected a pass", name, result)
			}
		}
	}
}

func TestBrokenPluginsFailTheRightCheck(t *testing.T) {
	for check := range faults {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			results := conformance.Check(t.Context(), newLauncher(t, check, false), nil)
			if expected := append([]string{check}, dependentFailures[check]...); !slices.Equal(listFailures(results), expected) {
				t.Errorf("failed %q, expected %q: %+v", listFailures(results), expected, results)
			}
		})
	}
}

func TestPlanIsHonoured(t *testing.T) {
	conformance.Test(t, inProcess(func(l *probe) {
		var rows, passes int
		l.OnStart = func(_ learner.Job, plan *learner.Plan) error {
			*plan = learner.Plan{Scaling: learner.MinMax, ExtendMax: true, Epochs: 20, OnePass: true, Survey: true, StepRows: 7}
			rows, passes = 0, 0
			return nil
		}
		l.OnTrain = func(_ context.Context, b learner.Batch, _ *float64) error {
			if b.Rows == 0 || l.Job.Mode == learner.Resume {
				return nil
			}
			row := b.Row(0)
			if slices.Min(b.Features) < 0 || slices.Max(b.Features) > 1 || row[b.Width-1] != slices.Max(row[:b.Width-1]) {
				return errors.New("the rows are not scaled and extended")
			}
			if b.Measuring != (passes == 0) || passes > 1 || rows%7 != 0 {
				return fmt.Errorf("pass %d, after %d rows: measuring is %v", passes, rows, b.Measuring)
			}
			rows += b.Rows
			return nil
		}
		l.OnEndPass = func(*learner.Outcome) { rows, passes = 0, passes+1 }
	}), map[string]string{"rate": "0.1"})
}

type recorder struct {
	*testing.T
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestHelperReportsAPanicAsAFailure(t *testing.T) {
	r := &recorder{T: t}
	conformance.Test(r, inProcess(faults["batches over 4 MiB"]), nil)
	if expected := []string{`check "batches over 4 MiB" failed: panic: too many rows`}; !slices.Equal(r.errors, expected) {
		t.Errorf("errors are %q", r.errors)
	}
}

func TestLearnerThatCannotStart(t *testing.T) {
	results := conformance.Check(t.Context(), inProcess(func(*probe) {}), map[string]string{"rote": "1"})
	if len(listFailures(results)) != 1 || !strings.Contains(results[0].Detail, "rote") || !results[1].Skipped {
		t.Errorf("results are %+v", results)
	}
}

func TestCancelledCheckPassesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if results := conformance.Check(ctx, inProcess(func(*probe) {}), nil); len(listFailures(results)) != len(results) {
		t.Errorf("results are %+v", results)
	}
}
