package mvn

import (
	"context"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// The values of the option "target".
const (
	bisectorTargets = "bisector"
	edgeTargets     = "edge"
)

// NewNeuron returns the neuron form alone: one complex neuron with a sector for
// each class, trained by the error-correction rule. It is a [learner.Planar].
func NewNeuron() learner.Learner {
	return NewCustomNeuron(learnerName, "One complex neuron with a sector for each class.", buildComplexArchitecture)
}

func buildComplexArchitecture(_ learner.Job, classPositions []int) Architecture {
	architecture := Architecture{SectorCount: len(classPositions)}
	for _, position := range classPositions {
		architecture.ClassSectors = append(architecture.ClassSectors, []int{position})
	}
	return architecture
}

// ArchitectureFunc returns the architecture for job. classPositions holds each
// class's position in the option "order".
type ArchitectureFunc func(job learner.Job, classPositions []int) Architecture

// NewCustomNeuron returns a multi-valued neuron of any [Architecture]. It is a
// [learner.Exporter] and a [learner.Planar], with the options of [NewNeuron] and extraOptions.
func NewCustomNeuron(name, summary string, buildArchitecture ArchitectureFunc, extraOptions ...learner.Option) learner.Learner {
	options := []learner.Option{
		learner.Choice("target", "Where a correction aims: the middle of the sector, which converges on separable rows, "+
			"or its lower edge, as the paper prints it.", bisectorTargets, edgeTargets),
		learner.Float("arc", 0.25, "The fraction of the unit circle over which each real column is spread.").Above(0).Below(1),
		learner.Text("order", "", "Every class label, separated by commas, in the order in which the classes take sectors. "+
			"Numbers otherwise go by value, and text by bytes."),
		online.NewRateOption(1, "The step size. From a fresh start it only scales the weights."),
	}
	info := learner.Info{
		Name:    name,
		Summary: summary,
		Tasks:   []learner.Task{learner.Classify},
		Options: append(options, extraOptions...),
	}
	neuron := &neuronLearner{buildArchitecture: buildArchitecture}
	neuron.Learner = online.New(info, neuron.newSetup)
	return neuron
}

type neuronLearner struct {
	*online.Learner
	buildArchitecture ArchitectureFunc
	rule              *correctionRule[float32]
}

func (l *neuronLearner) newSetup(job learner.Job) (online.Setup, error) {
	classPositions, err := parseClassOrder(job.Options["order"], job.Classes)
	if err != nil {
		return online.Setup{}, err
	}
	config := neuronConfig{
		Architecture:   l.buildArchitecture(job, classPositions),
		inputs:         job.Inputs,
		arc:            job.Options.Float("arc"),
		rate:           job.Options.Float("rate"),
		useEdgeTargets: job.Options["target"] == edgeTargets,
	}
	l.rule = newCorrectionRule[float32](config)
	return online.Setup{
		Rule:          l.rule,
		FixedSettings: config.listFixedSettings(),
		BuildGraph:    l.rule.buildGraph,
		Plan: learner.Plan{
			Scaling:   learner.MinMax,
			KeepPhase: true,
			Epochs:    online.ChooseEpochLimit(job),
			Settings:  map[string]float64{"sectors": float64(config.SectorCount)},
		},
	}, nil
}

// Sums implements [learner.Planar].
func (l *neuronLearner) Sums(_ context.Context, batch learner.Batch) (learner.Sums, error) {
	weights, err := l.GetPredictionWeights(batch)
	if err != nil {
		return learner.Sums{}, err
	}
	sums := learner.Sums{Sectors: l.rule.SectorCount, Components: l.rule.componentCount()}
	sums.Values = make([]complex64, 0, batch.Rows*sums.Components)
	for i := range batch.Rows {
		for _, z := range l.rule.computeSums(weights, batch.Row(i)) {
			sums.Values = append(sums.Values, complex64(z))
		}
	}
	return sums, nil
}
