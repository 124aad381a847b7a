// Command arrowfit-learner-mlp is the baseline that the single neuron perceptron
// is compared with: one hidden layer, trained by plain backpropagation.
//
// It is built as any third party's plugin would be, in a module of its own.
package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/learner"
)

func main() { learner.Serve(&mlp{}) }

const (
	defaultEpochs = 100
	maxWeights    = 1 << 26
)

// mlp has tanh units in both layers, and minimises ½ Σ (t − E)² for targets t of
// 0 and 1. There is one output unit for each class, or just one for two classes.
type mlp struct {
	hidden, output layer
	classes        int
	rate           float64
	perEpoch       bool
	// rows counts those seen in this epoch.
	rows [1]int64
	// row is the current row, widened.
	row []float64
}

func (*mlp) Describe() learner.Info {
	return learner.Info{
		Name: "mlp", Version: "1.0.0", StateVersion: 1,
		Summary: "A baseline: one tanh hidden layer, trained by plain backpropagation.",
		Tasks:   []learner.Task{learner.Classify},
		Options: []learner.Option{
			learner.Int("hidden", 2, "The number of hidden neurons.").AtLeast(1).AtMost(1 << 16),
			learner.Float("rate", 0.01, "The fixed learning rate.").Above(0),
			learner.Choice("update", "Step after each row, or once an epoch on the mean gradient.", "row", "epoch"),
		},
	}
}

func (m *mlp) Start(_ context.Context, job learner.Job) (learner.Plan, error) {
	inputs, hidden, outputs := job.Inputs.Width(), job.Options.Int("hidden"), job.Outputs()
	if outputs == 2 {
		outputs = 1
	}
	weights := int64(hidden)*int64(inputs+1) + int64(outputs)*int64(hidden+1)
	if weights > maxWeights {
		return learner.Plan{}, fmt.Errorf("the network would have %d weights, and the limit is %d: lower the option hidden", weights, maxWeights)
	}
	*m = mlp{classes: job.Outputs(), rate: job.Options.Float("rate"), perEpoch: job.Options["update"] == "epoch", row: make([]float64, inputs)}
	random := rand.New(rand.NewPCG(job.Seed, 0))
	m.hidden = newLayer(inputs, hidden, m.perEpoch, random)
	m.output = newLayer(hidden, outputs, m.perEpoch, random)
	plan := learner.Plan{Scaling: learner.MinMax, Epochs: defaultEpochs, RawScores: true, Weights: weights}
	return plan, job.State.Restore(m.arrays()...)
}

func (m *mlp) Train(_ context.Context, batch learner.Batch) (float64, error) {
	var loss float64
	for i, class := range batch.Classes {
		m.forward(batch.Row(i))
		m.output.activate()
		weight := float64(batch.Weight(i))
		for unit, e := range m.output.values {
			miss := m.target(unit, int(class)) - e
			loss += weight * miss * miss / 2
			m.output.deltas[unit] = weight * miss * (1 - e*e)
		}
		m.output.backpropagate(&m.hidden)
		m.output.learn(m.hidden.values, m.rate)
		m.hidden.learn(m.row, m.rate)
	}
	m.rows[0] += int64(batch.Rows)
	return loss / float64(max(batch.Rows, 1)), nil
}

func (m *mlp) target(unit, class int) float64 {
	if m.classes == 2 {
		return float64(class)
	} else if unit == class {
		return 1
	}
	return 0
}

// forward leaves the output layer's sums in its values.
func (m *mlp) forward(row []float32) {
	for j, x := range row {
		m.row[j] = float64(x)
	}
	m.hidden.sum(m.row)
	m.hidden.activate()
	m.output.sum(m.hidden.values)
}

func (m *mlp) EndPass(context.Context) (learner.Outcome, error) {
	if m.perEpoch && m.rows[0] > 0 {
		m.hidden.takeMeanStep(m.rows[0])
		m.output.takeMeanStep(m.rows[0])
	}
	m.rows[0] = 0
	return learner.Outcome{}, nil
}

// Predict scores by the output units' sums, since their tanh can saturate into ties.
func (m *mlp) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	threshold := math.Atanh(0.5)
	for i := range batch.Rows {
		m.forward(batch.Row(i))
		row := scores[i*m.classes:][:m.classes]
		if m.classes != 2 {
			for class, sum := range m.output.values {
				row[class] = float32(sum)
			}
			continue
		}
		// Class 1 wins if E ≥ ½, and the host gives a tie to the first score.
		row[0], row[1] = -math.SmallestNonzeroFloat32, float32(m.output.values[0]-threshold)
	}
	return nil
}

func (m *mlp) State(context.Context) (learner.State, error) {
	return learner.State{Arrays: m.arrays()}, nil
}

func (m *mlp) arrays() []learner.Array {
	arrays := []learner.Array{
		{Name: "hidden", Role: learner.Weights, Shape: m.hidden.shape(), Float64: m.hidden.weights},
		{Name: "output", Role: learner.Weights, Shape: m.output.shape(), Float64: m.output.weights},
	}
	if m.perEpoch {
		arrays = append(arrays,
			learner.Array{Name: "hidden_steps", Role: learner.Optimizer, Float64: m.hidden.steps},
			learner.Array{Name: "output_steps", Role: learner.Optimizer, Float64: m.output.steps},
			learner.Array{Name: "rows", Role: learner.Optimizer, Int64: m.rows[:]})
	}
	return arrays
}
