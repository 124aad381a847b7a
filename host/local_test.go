package host_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/mvn"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

var builtInLearners = map[string]func() learner.Learner{"snp": snp.New, "mvn": mvn.New}

func serveBuiltIn(name string) func(*probe) {
	return func(*probe) {
		learner.Serve(builtInLearners[name]())
		os.Exit(0)
	}
}

func registerLearner(t *testing.T, name string, newLearner func() learner.Learner) {
	t.Helper()
	must(0, host.Register(name, newLearner))
	t.Cleanup(func() { host.Unregister(name) })
}

// startLocalProbe returns an in-process probe, with the named fault, that has begun newJob(3).
func startLocalProbe(t *testing.T, fault string, config host.Config) *host.Plugin {
	t.Helper()
	registerLearner(t, "probe", func() learner.Learner {
		l := plugintest.New()
		if fault != "" {
			plugins[fault](l)
		}
		return l
	})
	plugin := must(host.Launch(t.Context(), "probe", config))
	t.Cleanup(func() { must(0, plugin.Close()) })
	must(plugin.Start(t.Context(), newJob(3)))
	return plugin
}

// recordReplies trains on numbers and returns every reply, a state from the middle of training included.
func recordReplies(t *testing.T, plugin *host.Plugin, form string) []any {
	const rowCount = 256
	job := newJob(3)
	job.Options = learner.Values{"form": form}
	job.Rows = rowCount
	job.Epochs = 4
	job.Threads = 2
	for i, name := range []string{"x", "y", "z"} {
		job.Columns = append(job.Columns, learner.Column{
			Name:        name,
			Kind:        learner.NumberKind,
			Cardinality: rowCount,
			Offset:      i,
			DenseOffset: i,
		})
	}
	encodeRows := func(plan learner.Plan) learner.Batch {
		layout := job.Layout(plan)
		batch := newBatch(rowCount, layout.Width)
		batch.Ranks = batch.Features[:rowCount*layout.RankCount]
		for row := 0; row < rowCount && plan.Folds; row++ {
			batch.Folds = append(batch.Folds, int32(row*learner.FoldCount/rowCount))
		}
		return batch
	}
	plan := must(plugin.Start(t.Context(), job))
	replies := []any{plugin.Describe(), plan}
	if plan.Survey {
		batch := encodeRows(plan)
		batch.Measuring = true
		must(plugin.Train(t.Context(), batch))
		if revised := must(plugin.EndPass(t.Context())).Plan; revised != nil {
			plan = *revised
		}
	}
	batch := encodeRows(plan)
	for range job.Epochs {
		loss, err := plugin.Train(t.Context(), batch)
		if !errors.Is(err, learner.ErrDone) {
			must(0, err)
		}
		replies = append(replies, loss, must(plugin.State(t.Context())))
	}
	outcome := must(plugin.EndPass(t.Context()))
	scores := make([]float32, 2*rowCount)
	must(0, plugin.Predict(t.Context(), batch, scores))
	return append(replies, outcome, scores, must(plugin.Export(t.Context())))
}

// formatReply gives equal text for nil and empty slices, and distinct text for distinct floats.
func formatReply(reply any) string {
	if outcome, ok := reply.(learner.Outcome); ok {
		reply = []any{outcome, outcome.Done, outcome.DoneAfter, outcome.Measure, outcome.HeldOut}
	}
	return string(must(json.Marshal(reply, json.Deterministic(true))))
}

func TestBuiltInLearnersGiveIdenticalResultsInProcess(t *testing.T) {
	threadCount := runtime.GOMAXPROCS(0)
	for name, newLearner := range builtInLearners {
		registerLearner(t, name, newLearner)
		inProcess := must(host.Launch(t.Context(), name, host.Config{}))
		subprocess := must(tryLaunch(t, name, host.Config{}))
		for _, form := range []string{"network", "neuron"} {
			expected := recordReplies(t, subprocess, form)
			for i, actual := range recordReplies(t, inProcess, form) {
				if formatReply(actual) != formatReply(expected[i]) {
					t.Errorf("%s with form=%s: reply %d, of type %T, differs from the plugin's", name, form, i, actual)
				}
			}
		}
		must(inProcess.Start(t.Context(), learner.Job{
			Task:    learner.Classify,
			Classes: []string{"a", "b"},
			Inputs:  learner.Inputs{Real: 1},
			Options: learner.Values{"form": "neuron"},
			Threads: 1,
		}))
		if actual := runtime.GOMAXPROCS(0); actual != threadCount {
			t.Errorf("GOMAXPROCS = %d, expected %d", actual, threadCount)
		}
		must(0, inProcess.Close())
	}
}

func TestRegisteredLearnerHidesAPluginFile(t *testing.T) {
	path := plugintest.Install(t)
	config := host.Config{Dirs: []string{filepath.Dir(path)}}
	listProbes := func() []host.Installed {
		return slices.DeleteFunc(host.List(config.Dirs), func(entry host.Installed) bool { return entry.Name != "probe" })
	}
	if actual := startLocalProbe(t, "", config).Path(); actual != "" {
		t.Errorf("Path = %q, expected none", actual)
	}
	if actual := listProbes(); !slices.Equal(actual, []host.Installed{{Name: "probe", InProcess: true}}) {
		t.Errorf("List = %+v, expected only the registered learner", actual)
	}
	host.Unregister("probe")
	if actual := listProbes(); !slices.Equal(actual, []host.Installed{{Name: "probe", Path: path}}) {
		t.Errorf("List after Unregister = %+v, expected only the file", actual)
	}
}

func TestInProcessPanicIsAnErrorAndCanBeRestarted(t *testing.T) {
	var log journal
	plugin := startLocalProbe(t, "panic", host.Config{Logger: zerolog.New(&log)})
	wantError(t, train(t.Context(), plugin), "learner probe", "died", "panic: out of cheese")
	if _, err := plugin.State(t.Context()); !errors.Is(err, host.ErrDied) {
		t.Errorf("error after a panic = %v, expected ErrDied", err)
	}
	for _, expected := range []string{`"learner":"probe","step":12`, "goroutine "} {
		if !strings.Contains(log.String(), expected) {
			t.Errorf("log = %s, expected %q", &log, expected)
		}
	}
	must(0, train(t.Context(), startLocalProbe(t, "", host.Config{})))
}

func TestInProcessRepliesAreChecked(t *testing.T) {
	wantError(t, train(t.Context(), startLocalProbe(t, "NaN loss", host.Config{})), "learner probe returned a bad loss")
	plugin := startLocalProbe(t, "scores unset the second time", host.Config{})
	scores := make([]float32, 2)
	must(0, plugin.Predict(t.Context(), newBatch(1, 3), scores))
	wantError(t, plugin.Predict(t.Context(), newBatch(1, 3), scores), "left unset")
	if _, err := plugin.Export(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Export error = %v, expected ErrUnsupported", err)
	}
}

// aliasingLearner keeps the arrays of Job.State, and modifies them in Train.
type aliasingLearner struct {
	*probe
	closeCount int
}

func (l *aliasingLearner) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	plan, err := l.probe.Start(ctx, job)
	if saved, found := job.State.Find("weights"); found {
		l.Weights = saved.Float32
	}
	return plan, err
}

func (l *aliasingLearner) Close() error {
	l.closeCount++
	return nil
}

func TestInProcessStateIsCopiedAndCloseIsForwarded(t *testing.T) {
	inner := &aliasingLearner{probe: plugintest.New()}
	registerLearner(t, "probe", func() learner.Learner { return inner })
	plugin := must(host.Launch(t.Context(), "probe", host.Config{}))
	job := newJob(3)
	must(plugin.Start(t.Context(), job))
	job.State = must(plugin.State(t.Context()))
	expected := job.State.Clone()
	must(0, train(t.Context(), plugin))
	must(plugin.Start(t.Context(), job))
	must(0, train(t.Context(), plugin))
	if !reflect.DeepEqual(job.State, expected) {
		t.Errorf("state after training = %v, expected %v", job.State, expected)
	}
	if size := len(plugin.Buffer(100)); size != 100 {
		t.Errorf("len(Buffer(100)) = %d", size)
	}
	plugin.ResetBuffers()

	must(0, errors.Join(plugin.Close(), plugin.Close()))
	if inner.closeCount != 1 {
		t.Errorf("closeCount = %d, expected 1", inner.closeCount)
	}
	wantError(t, train(t.Context(), plugin), "learner probe", "closed")
}

func TestInvalidRegistrationsAreRefused(t *testing.T) {
	newProbe := func() learner.Learner { return plugintest.New() }
	wantError(t, host.Register("../probe", newProbe), "not a valid name")
	wantError(t, host.Register("probe", nil), "newLearner is nil")
	for expected, newLearner := range map[string]func() learner.Learner{
		`its Info.Name is "probe"`: newProbe,
		"panic: no licence":        func() learner.Learner { panic("no licence") },
	} {
		registerLearner(t, "other", newLearner)
		_, err := host.Launch(t.Context(), "other", host.Config{})
		wantError(t, err, "learner other", expected)
	}
}
