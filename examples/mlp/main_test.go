package main

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

// TestMain lets the test binary stand in for the plugin.
func TestMain(m *testing.M) {
	if os.Getenv("ARROWFIT_PLUGIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestConformance(t *testing.T) {
	launch := func() (learner.Learner, error) { return host.Launch(t.Context(), must(os.Executable()), host.Config{}) }
	conformance.Test(t, launch, nil)
	// A hundred steps in all need a larger rate to learn anything.
	conformance.Test(t, launch, map[string]string{"update": "epoch", "rate": "0.5", "hidden": "4"})
}

func start(t *testing.T, classes int, options map[string]string) (*mlp, learner.Plan) {
	m := &mlp{}
	job := learner.Job{Task: learner.Classify, Classes: make([]string, classes), Inputs: learner.Inputs{Real: 3}, Options: must(m.Describe().Resolve(options))}
	return m, must(m.Start(t.Context(), job))
}

// loss is the mean of ½ Σ (t − E)², computed from the weights alone.
func loss(hidden, output []float64, b learner.Batch) (mean float64) {
	h := len(hidden) / (b.Width + 1)
	units := len(output) / (h + 1)
	for i := range b.Rows {
		for u := range units {
			net := output[u*(h+1)+h]
			for k := range h {
				sum := hidden[k*(b.Width+1)+b.Width]
				for j, x := range b.Row(i) {
					sum += hidden[k*(b.Width+1)+j] * float64(x)
				}
				net += output[u*(h+1)+k] * math.Tanh(sum)
			}
			target := 0.0
			if units == 1 && b.Classes[i] == 1 || units > 1 && int(b.Classes[i]) == u {
				target = 1
			}
			mean += float64(b.Weight(i)) * math.Pow(target-math.Tanh(net), 2) / 2 / float64(b.Rows)
		}
	}
	return mean
}

func TestStepIsMinusRateTimesGradient(t *testing.T) {
	rows := learner.Batch{Rows: 2, Width: 3, Features: []float32{0.1, 0.9, 0.4, 1, 0, 0.3}, Classes: []int32{1, 0}, Weights: []float32{1.5, 0.5}}
	for update, batch := range map[string]learner.Batch{"row": rows.Slice(0, 1), "epoch": rows} {
		for _, classes := range []int{2, 4} {
			m, _ := start(t, classes, map[string]string{"update": update})
			weights, split := slices.Concat(m.hidden.weights, m.output.weights), len(m.hidden.weights)
			lossAt := func(i int, shift float64) float64 {
				moved := slices.Clone(weights)
				moved[i] += shift
				return loss(moved[:split], moved[split:], batch)
			}
			if got := must(m.Train(t.Context(), batch)); math.Abs(got-lossAt(0, 0)) > 1e-12 {
				t.Errorf("%s, %d classes: loss is %v, want %v", update, classes, got, lossAt(0, 0))
			}
			must(m.EndPass(t.Context()))
			for i, got := range slices.Concat(m.hidden.weights, m.output.weights) {
				const rate, shift = 0.01, 1e-6
				if want := weights[i] - rate*(lossAt(i, shift)-lossAt(i, -shift))/(2*shift); math.Abs(got-want) > 1e-10 {
					t.Errorf("%s, %d classes: weight %d is %v, want %v", update, classes, i, got, want)
				}
			}
		}
	}
}

func TestPlanCountsWeights(t *testing.T) {
	for classes, want := range map[int]int64{2: 2*4 + 3, 5: 2*4 + 5*3} {
		if _, plan := start(t, classes, nil); plan.Weights != want || plan.Epochs != 100 {
			t.Errorf("%d classes: plan is %+v", classes, plan)
		}
	}
}

func TestOneHalfIsClassOne(t *testing.T) {
	m, _ := start(t, 2, nil)
	for _, c := range []struct {
		output float64
		class  int
	}{{0.499, 0}, {0.5, 1}, {0.501, 1}} {
		m.output.weights = []float64{0, 0, math.Atanh(c.output)}
		scores := make([]float32, 2)
		must(0, m.Predict(t.Context(), learner.Batch{Rows: 1, Width: 3, Features: make([]float32, 3)}, scores))
		if got := slices.Index(scores, slices.Max(scores)); got != c.class {
			t.Errorf("an output of %v gives class %d", c.output, got)
		}
	}
}
