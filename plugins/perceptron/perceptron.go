// Package perceptron is the classical perceptron with a step schedule, as in
// Theorem 1.1 of D. Alpay, K. Diki and M. Vajiac, "A note on the complex and
// bicomplex valued neural networks".
package perceptron

import (
	"math"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// New returns the learner.
func New() learner.Learner {
	return online.New(learner.Info{
		Name:    "perceptron",
		Summary: "The classical linear perceptron: the fastest baseline, with a proof of convergence on separable rows.",
		Tasks:   []learner.Task{learner.Classify},
		Options: []learner.Option{
			online.NewRateOption(1, "The size of the first step."),
			learner.Float("power", 0, "How fast steps shrink: a unit's update number m has the size rate / m^power.").AtLeast(0).AtMost(1),
		},
	}, newSetup)
}

func newSetup(job learner.Job) (online.Setup, error) {
	r := newRule[float32](job.Inputs.Width(), len(job.Classes), job.Options.Float("rate"), job.Options.Float("power"))
	return online.Setup{
		Rule:       r,
		BuildGraph: r.buildGraph,
		Plan:       learner.Plan{Scaling: learner.Standard, Epochs: online.ChooseEpochLimit(job)},
	}, nil
}

// MistakeBound returns the most updates that one unit can make from zero, in any
// order, on rows that some weights a separate with the margin
// min y(a·x)/(‖a‖‖x‖) > 0. For a constant step, power 0, it is 1/margin².
// It is +Inf if it overflows.
func MistakeBound(margin, power float64) float64 {
	// The theorem gives margin·Σe ≤ √(Σe²). No step exceeds the first, so
	// Σ m^-power ≤ 1/margin², and that sum is at least its integral from 1 to M+1.
	limit := 1 / (margin * margin)
	if power == 1 {
		return math.Expm1(limit)
	}
	return math.Expm1(math.Log1p((1-power)*limit) / (1 - power))
}
