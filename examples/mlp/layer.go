package main

import (
	"math"
	"math/rand/v2"
)

// layer is a row of tanh units.
type layer struct {
	inputs int
	// weights holds each unit's in turn, with its bias last.
	weights []float64
	// steps is where each row's step is added: weights itself, or a sum that waits
	// for the end of the epoch.
	steps []float64
	// values and deltas are the current row's. A delta is minus the loss's
	// derivative by the unit's sum.
	values, deltas []float64
}

// newLayer draws weights uniformly from [−½, ½).
func newLayer(inputs, units int, perEpoch bool, random *rand.Rand) layer {
	l := layer{inputs: inputs, weights: make([]float64, units*(inputs+1)), values: make([]float64, units), deltas: make([]float64, units)}
	for i := range l.weights {
		l.weights[i] = random.Float64() - 0.5
	}
	if l.steps = l.weights; perEpoch {
		l.steps = make([]float64, len(l.weights))
	}
	return l
}

func (l *layer) shape() []int { return []int{len(l.values), l.inputs + 1} }

func (l *layer) sum(input []float64) {
	for unit := range l.values {
		weights := l.weights[unit*(len(input)+1):][:len(input)+1]
		sum := weights[len(input)]
		for j, x := range input {
			sum += weights[j] * x
		}
		l.values[unit] = sum
	}
}

func (l *layer) activate() {
	for unit, sum := range l.values {
		l.values[unit] = math.Tanh(sum)
	}
}

// backpropagate sets the deltas of the layer below. It must come before learn.
func (l *layer) backpropagate(below *layer) {
	for j, value := range below.values {
		var sum float64
		for unit, delta := range l.deltas {
			sum += delta * l.weights[unit*(l.inputs+1)+j]
		}
		below.deltas[j] = sum * (1 - value*value)
	}
}

func (l *layer) learn(input []float64, rate float64) {
	for unit, delta := range l.deltas {
		steps, step := l.steps[unit*(len(input)+1):][:len(input)+1], rate*delta
		for j, x := range input {
			steps[j] += step * x
		}
		steps[len(input)] += step
	}
}

func (l *layer) takeMeanStep(rows int64) {
	for i, step := range l.steps {
		l.weights[i] += step / float64(rows)
	}
	clear(l.steps)
}
