package snp

import (
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// The values of the option "rule".
const (
	signedRule    = "signed"
	rectifiedRule = "rectified"
)

// NewNeuron returns the neuron form alone: one max-extended unit for each
// output, trained by the excitatory and inhibitory online rules.
func NewNeuron() learner.Learner {
	return online.New(learner.Info{
		Name:    learnerName,
		Summary: "One max-extended neuron for each output, with excitatory and inhibitory online rules.",
		Tasks:   []learner.Task{learner.Classify, learner.Regress},
		Options: []learner.Option{
			learner.Choice("rule", "Whether excitatory weights follow the error both ways, or only ever rise.", signedRule, rectifiedRule),
			online.NewRateOption(0, "The step size. It is 0.01, raised to at most 0.1 on tables of under 40 rows.").Auto(),
		},
	}, newNeuronSetup)
}

func newNeuronSetup(job learner.Job) (online.Setup, error) {
	// The limit on epochs gives a very small table too few steps for the default rate.
	rate := min(max(0.4/float64(max(job.Rows+job.PriorRows, 1)), 0.01), 0.1)
	if job.Options.Has("rate") {
		rate = job.Options.Float("rate")
	}
	inputCount := job.Inputs.Width()
	rule := newOnlineRule[float32](inputCount, job.Outputs(), rate, job.Options["rule"] == rectifiedRule)

	initial := make([]float64, rule.layout.Size())
	random := rand.New(rand.NewPCG(job.Seed, 0))
	for i := range initial {
		initial[i] = random.Float64()
	}
	return online.Setup{
		Rule:           rule,
		InitialWeights: initial,
		BuildGraph:     rule.buildGraph,
		Plan: learner.Plan{
			Scaling:          learner.MinMax,
			ExtendMax:        true,
			Epochs:           online.ChooseEpochs(job, 500_000, 2),
			OnePass:          true,
			Weights:          int64(rule.layout.Size()),
			EffectiveWeights: int64(rule.layout.UnitCount * (inputCount + 2)),
			Settings:         map[string]float64{"rate": rate},
		},
	}, nil
}
