// Package plugintest lets a test binary act as a learner plugin, sound or with a
// chosen fault, so that tests of the host and the conformance kit use real processes.
package plugintest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

// Fault is the environment variable that names the plugin's fault.
const Fault = "PLUGINTEST_FAULT"

// Main is a TestMain. Started by a host, the test binary serves the learner that
// faults makes for the name in Fault, or a sound one if there is none.
func Main(m *testing.M, faults map[string]func(*Learner)) {
	if os.Getenv("ARROWFIT_PLUGIN") == "" {
		os.Exit(m.Run())
	}
	l := New()
	if name := os.Getenv(Fault); name != "" {
		faults[name](l)
	}
	learner.Serve(l)
}

// Install returns the path of the test binary as the plugin arrowfit-learner-probe.
func Install(t testing.TB) string {
	t.Helper()
	self, err := os.Executable()
	path := filepath.Join(t.TempDir(), "arrowfit-learner-probe")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := errors.Join(err, os.Symlink(self, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

// Learner is a linear least-squares learner with momentum. Each hook that is set
// runs after the sound method, and may spoil its result.
type Learner struct {
	Info      learner.Info
	OnStart   func(learner.Job, *learner.Plan) error
	OnTrain   func(context.Context, learner.Batch, *float64) error
	OnEndPass func(*learner.Outcome)
	OnPredict func(learner.Batch, []float32)
	OnState   func(*learner.State)
	OnSums    func(*learner.Sums)

	Job               learner.Job
	Weights, Velocity []float32
}

// New returns a sound learner.
func New() *Learner {
	return &Learner{Info: learner.Info{
		Name: "probe", Version: "1.0", Summary: "A linear learner for tests.", StateVersion: 2,
		Tasks:   []learner.Task{learner.Classify, learner.Regress},
		Options: []learner.Option{learner.Float("rate", 0.02, "The step size.").Above(0).AtMost(1)},
	}}
}

// Describe returns l.Info.
func (l *Learner) Describe() learner.Info { return l.Info }

// Start implements learner.Learner.
func (l *Learner) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	size := job.Outputs() * (job.Inputs.Width() + 1)
	l.Job, l.Weights, l.Velocity = job, make([]float32, size), make([]float32, size)
	random := rand.New(rand.NewPCG(job.Seed, 0))
	for i := range l.Weights {
		l.Weights[i] = random.Float32() / float32(size)
	}
	plan := learner.Plan{Epochs: 5}
	err := job.State.Restore(l.arrays()...)
	if l.OnStart != nil {
		err = errors.Join(err, l.OnStart(job, &plan))
	}
	return plan, err
}

// Train implements learner.Learner.
func (l *Learner) Train(ctx context.Context, batch learner.Batch) (loss float64, err error) {
	n, rate := l.Job.Inputs.Width(), float32(l.Job.Options.Float("rate"))
	for i := 0; i < batch.Rows && !batch.Measuring; i++ {
		row, size := batch.Row(i)[:n], float32(1)
		for _, x := range row {
			size += x * x
		}
		for k := range l.Job.Outputs() {
			miss := -l.score(k, row)
			if l.Job.Task == learner.Regress {
				miss += batch.Targets[i]
			} else if int(batch.Classes[i]) == k {
				miss++
			}
			loss += float64(batch.Weight(i)*miss*miss) / float64(batch.Rows)
			descend(l.Weights[k*(n+1):], l.Velocity[k*(n+1):], row, rate*batch.Weight(i)*miss/size)
		}
	}
	if l.OnTrain != nil {
		err = l.OnTrain(ctx, batch, &loss)
	}
	return loss, err
}

// descend moves one output's weights, and then its bias. Like score, it is too
// slow on large batches with the race detector watching.
//
//go:norace
func descend(weights, velocity, row []float32, step float32) {
	for j := range len(row) + 1 {
		move := step
		if j < len(row) {
			move *= row[j]
		}
		velocity[j] = velocity[j]/2 + move
		weights[j] += velocity[j]
	}
}

//go:norace
func (l *Learner) score(output int, row []float32) float32 {
	n := l.Job.Inputs.Width()
	weights := l.Weights[output*(n+1):]
	sum := weights[n]
	for j, x := range row[:n] {
		sum += weights[j] * x
	}
	return sum
}

// EndPass implements learner.Learner.
func (l *Learner) EndPass(context.Context) (outcome learner.Outcome, _ error) {
	if l.OnEndPass != nil {
		l.OnEndPass(&outcome)
	}
	return outcome, nil
}

// Predict implements learner.Learner. OnPredict sees scores as they arrived if Weights is nil.
func (l *Learner) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	for i := 0; i < len(scores) && l.Weights != nil; i++ {
		scores[i] = l.score(i%l.Job.Outputs(), batch.Row(i/l.Job.Outputs()))
	}
	if l.OnPredict != nil {
		l.OnPredict(batch, scores)
	}
	return nil
}

// State implements learner.Learner.
func (l *Learner) State(context.Context) (learner.State, error) {
	state := learner.State{Arrays: l.arrays()}
	if l.OnState != nil {
		l.OnState(&state)
	}
	return state, nil
}

func (l *Learner) arrays() []learner.Array {
	return []learner.Array{
		{Name: "weights", Role: learner.Weights, Shape: []int{l.Job.Outputs(), l.Job.Inputs.Width() + 1}, Float32: l.Weights},
		{Name: "velocity", Role: learner.Optimizer, Float32: l.Velocity},
	}
}

// Sums gives each row's first two features, and is unsupported unless OnSums is set.
func (l *Learner) Sums(_ context.Context, batch learner.Batch) (learner.Sums, error) {
	if l.OnSums == nil {
		return learner.Sums{}, fmt.Errorf("it has no sectors: %w", errors.ErrUnsupported)
	}
	sums := learner.Sums{Sectors: l.Job.Outputs(), Components: 1}
	for i := range batch.Rows {
		sums.Values = append(sums.Values, complex(batch.Row(i)[0], batch.Row(i)[1]))
	}
	l.OnSums(&sums)
	return sums, nil
}
