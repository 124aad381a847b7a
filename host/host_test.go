package host_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tryLaunch(t testing.TB, fault string, config host.Config) (*host.Plugin, error) {
	config.Env = append(config.Env, plugintest.Fault+"="+fault, "GORACE=atexit_sleep_ms=0")
	p, err := host.Launch(t.Context(), plugintest.Install(t), config)
	if err == nil {
		t.Cleanup(func() {
			if err := p.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	return p, err
}

// started returns a plugin that has begun newJob(3).
func started(t testing.TB, fault string, config host.Config) *host.Plugin {
	p := must(tryLaunch(t, fault, config))
	must(p.Start(t.Context(), newJob(3)))
	return p
}

func newJob(width int) learner.Job {
	return learner.Job{
		Task: learner.Classify, Classes: []string{"a", "b\xff"}, Inputs: learner.Inputs{Real: width},
		Seed: 7, Rows: 10, Options: learner.Values{"rate": "0.1"},
	}
}

func newBatch(rows, width int) learner.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	b := learner.Batch{Rows: rows, Width: width, Features: make([]float32, rows*width)}
	for i := range b.Features {
		b.Features[i] = random.Float32()
	}
	for range rows {
		b.Classes, b.Weights = append(b.Classes, random.Int32N(2)), append(b.Weights, 0.5+random.Float32())
	}
	return b
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	for _, noise := range []string{"rpc error", "goroutine 1", ".go:", "\x1b"} {
		if strings.Contains(err.Error(), noise) {
			t.Errorf("the error has %q: %q", noise, err)
		}
	}
}

func eachTransport(t *testing.T, test func(*testing.T, host.Config)) {
	t.Run("shared", func(t *testing.T) { test(t, host.Config{}) })
	t.Run("plain", func(t *testing.T) { test(t, host.Config{Plain: true}) })
}

func TestPluginEqualsLearnerInProcess(t *testing.T) {
	run := func(l learner.Learner, task learner.Task, rows, width int) []any {
		job, batch := newJob(width), newBatch(rows, width)
		if job.Task = task; task == learner.Regress {
			batch.Classes, batch.Targets, batch.Weights = nil, batch.Weights, nil
		}
		must(l.Start(t.Context(), job))
		loss, scores := must(l.Train(t.Context(), batch)), make([]float32, rows*job.Outputs())
		job.Mode, job.State = learner.Resume, must(l.State(t.Context()))
		must(l.Start(t.Context(), job))
		must(0, l.Predict(t.Context(), batch, scores))
		return []any{loss, scores, job.State.Arrays}
	}
	eachTransport(t, func(t *testing.T, config host.Config) {
		for _, fault := range []string{"", "own address"} {
			p := must(tryLaunch(t, fault, config))
			for _, task := range p.Describe().Tasks {
				shapes := [][2]int{{0, 3}, {1, 1}, {37, 5}}
				if task == learner.Classify && fault == "" {
					shapes = append(shapes, [2]int{4, 270_000}) // a batch and a state of over 4 MiB
				}
				for _, shape := range shapes {
					if !reflect.DeepEqual(run(p, task, shape[0], shape[1]), run(plugintest.New(), task, shape[0], shape[1])) {
						t.Errorf("%q, %s, shape %v: results differ", fault, task, shape)
					}
				}
			}
		}
	})
}

func TestEveryFieldCrosses(t *testing.T) {
	eachTransport(t, func(t *testing.T, config host.Config) {
		p := must(tryLaunch(t, "full", config))
		if got := p.Describe(); !reflect.DeepEqual(got, fullInfo) {
			t.Errorf("info is %+v", got)
		}
		if got := must(p.Start(t.Context(), fullJob)); !reflect.DeepEqual(got, fullPlan) {
			t.Errorf("plan is %+v", got)
		}
		batch := newBatch(2, fullJob.Inputs.Width()+1)
		batch.Measuring = true
		batch.Ranks = make([]float32, 6)
		batch.Folds = []int32{0, 1}
		if loss := must(p.Train(t.Context(), batch)); loss != 0 {
			t.Errorf("a measuring batch was learned from, with loss %v", loss)
		}
		if got := must(p.EndPass(t.Context())); !reflect.DeepEqual(got, fullOutcome) {
			t.Errorf("outcome is %+v", got)
		}
		want := learner.Sums{Sectors: 2, Components: 1, Values: []complex64{
			complex(batch.Row(0)[0], batch.Row(0)[1]), complex(batch.Row(1)[0], batch.Row(1)[1]),
		}}
		if got := must(p.Sums(t.Context(), batch)); !reflect.DeepEqual(got, want) {
			t.Errorf("sums are %+v", got)
		}
	})
}

func TestStart(t *testing.T) {
	p, job := must(tryLaunch(t, "", host.Config{})), newJob(3)
	_, err := p.Train(t.Context(), newBatch(1, 3))
	wantError(t, err, "probe", "before a successful Start")

	job.Epochs = 9
	if got, want := must(p.Start(t.Context(), job)), (learner.Plan{Scaling: learner.Standard, Epochs: 9, StepRows: 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("plan is %+v", got)
	}
	job.State = must(p.State(t.Context()))
	if job.State.Version != 2 {
		t.Errorf("state version is %d", job.State.Version)
	}
	job.State.Version = 1
	must(p.Start(t.Context(), job))
	job.State.Version = 3
	_, err = p.Start(t.Context(), job)
	wantError(t, err, "probe", "version 3", "version 2", "upgrade the learner")

	job.Options = learner.Values{"rote": "1"}
	_, err = p.Start(t.Context(), job)
	wantError(t, err, "probe", `"rote"`, "rate")
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	p := started(t, "", host.Config{})
	for want, spoil := range map[string]func(*learner.Batch){
		"of width 4":     func(b *learner.Batch) { *b = newBatch(2, 4) },
		"5 features":     func(b *learner.Batch) { b.Features = b.Features[1:] },
		"0 classes":      func(b *learner.Batch) { b.Classes = nil },
		"1 weights":      func(b *learner.Batch) { b.Weights = b.Weights[1:] },
		"class number 2": func(b *learner.Batch) { b.Classes[1] = 2 },
	} {
		batch := newBatch(2, 3)
		spoil(&batch)
		_, err := p.Train(t.Context(), batch)
		wantError(t, err, "probe", want)
	}
	wantError(t, p.Predict(t.Context(), newBatch(2, 3), make([]float32, 3)), "room for 3 scores")
}

func TestOptionalMethods(t *testing.T) {
	p := started(t, "", host.Config{})
	_, exportErr := p.Export(t.Context())
	_, sumsErr := p.Sums(t.Context(), newBatch(1, 3))
	if !errors.Is(exportErr, errors.ErrUnsupported) || !errors.Is(sumsErr, errors.ErrUnsupported) {
		t.Errorf("errors are %v and %v", exportErr, sumsErr)
	}
	wantError(t, sumsErr, "probe", "no sectors")
	if graph := must(started(t, "exporter", host.Config{}).Export(t.Context())); string(graph) != "graph" {
		t.Errorf("graph is %q", graph)
	}
}

func TestBuffers(t *testing.T) {
	eachTransport(t, func(t *testing.T, config host.Config) {
		p := started(t, "", config)
		var all [][]byte
		for _, size := range []int{1, 100, 63 << 20, 2 << 20, 5} {
			buffer := p.Buffer(size)
			if len(buffer) != size || uintptr(unsafe.Pointer(&buffer[0]))%64 != 0 {
				t.Fatalf("Buffer(%d) has %d bytes at %p", size, len(buffer), buffer)
			}
			buffer[0], buffer[size-1] = byte(len(all)), byte(len(all))
			all = append(all, buffer)
		}
		for i, buffer := range all {
			if buffer[0] != byte(i) || buffer[len(buffer)-1] != byte(i) {
				t.Errorf("buffer %d overlaps another", i)
			}
		}
	})
}

func TestBuffersAreFilledDuringCalls(t *testing.T) {
	p, batch := started(t, "", host.Config{}), newBatch(500, 3)
	want := make([]float32, 1000)
	must(0, p.Predict(t.Context(), batch, want))
	filled := make(chan []float32)
	var fillers sync.WaitGroup
	for range 20 {
		fillers.Go(func() {
			features := pool.View[float32](p.Buffer(4 * len(batch.Features)))
			copy(features, batch.Features)
			filled <- features
		})
	}
	for range 20 {
		inPlace, scores := batch, pool.View[float32](p.Buffer(4000))
		inPlace.Features = <-filled
		must(0, p.Predict(t.Context(), inPlace, scores))
		if !slices.Equal(scores, want) {
			t.Error("scores differ")
		}
	}
	fillers.Wait()
}

func TestBatchLargerThanSharedMemory(t *testing.T) {
	const rows, width = 17, 1 << 20
	p := must(tryLaunch(t, "last feature", host.Config{}))
	must(p.Start(t.Context(), newJob(width)))
	batch, scores := learner.Batch{Rows: rows, Width: width, Features: make([]float32, rows*width)}, make([]float32, 2*rows)
	batch.Features[rows*width-1] = 42
	must(0, p.Predict(t.Context(), batch, scores))
	if scores[0] != 42 {
		t.Errorf("the plugin saw %v", scores[0])
	}
}

func TestContextCancelledBeforeACallLeavesThePluginRunning(t *testing.T) {
	p := started(t, "", host.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.EndPass(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	must(p.EndPass(t.Context()))
	must(0, p.Close())
	_, err := p.EndPass(t.Context())
	wantError(t, err, "probe", "closed")
}

func BenchmarkLaunch(b *testing.B) {
	path := plugintest.Install(b)
	for b.Loop() {
		must(0, must(host.Launch(b.Context(), path, host.Config{})).Close())
	}
}

// BenchmarkCall sends 1 MiB that the learner ignores.
func BenchmarkCall(b *testing.B) {
	for _, transport := range []string{"in place", "staged", "plain"} {
		b.Run(transport, func(b *testing.B) {
			p, batch := started(b, "", host.Config{Plain: transport == "plain"}), newBatch(1<<20/20, 3)
			if batch.Measuring = true; transport == "in place" {
				batch.Features = pool.View[float32](p.Buffer(4 * len(batch.Features)))
			}
			for b.Loop() {
				must(p.Train(b.Context(), batch))
			}
		})
	}
}
