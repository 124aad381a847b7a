package snp

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/plugins/internal/minibatch"
)

// NewNetwork returns the network form: the max-extended neuron, plus layers of
// max units over the same inputs.
func NewNetwork() learner.Learner {
	return minibatch.New(minibatch.Family{
		Name:              learnerName,
		Summary:           "The max-extended neuron with layers of max units.",
		Plan:              learner.Plan{Scaling: learner.Standard, ExtendMax: true},
		SetWideDefaults:   setWideDefaults,
		PlaneCount:        1,
		DecayPerDimension: 80,
		NewUnits:          newUnits,
	})
}

// wideBudget is the multiply-adds that the forward passes of a default wide network aim to stay under.
const wideBudget = 4e9

func setWideDefaults(s minibatch.Settings, size minibatch.Size) {
	// A job over the budget gives up units first, and then epochs.
	epochs := size.CountEpochs(300_000)
	epochProducts := size.RowCount * (size.Width() + float64(size.OutputCount))
	unitCount := minibatch.LimitUnits(256, 64, epochs*epochProducts, wideBudget)
	if unitCount*epochs*epochProducts > wideBudget {
		epochs = size.LimitEpochs(max(size.CountEpochs(150_000), min(epochs, 3)), unitCount*epochProducts, 2*wideBudget)
	}
	s.SetDefault(minibatch.UnitCount, unitCount)
	s.SetDefault(minibatch.Epochs, epochs)
	// The few steps of a small table need a higher limit on the rate.
	maxRate := max(0.01*s.BatchRateFactor(), min(0.03, 100/size.RowCount))
	rate := s.SetDefault(minibatch.Rate, min(maxRate, 0.08*s.BatchRateFactor()/math.Sqrt(size.Width())))
	s.SetDefault(minibatch.ReadoutRate, rate)
	s.SetDefault(minibatch.DirectRate, rate)
}

func newUnits(s minibatch.Settings, layout learner.Layout, _ []learner.Column) minibatch.Units {
	shape := minibatch.Shape{UnitCount: s.Int(minibatch.UnitCount), PlaneCount: 1, PlainCount: layout.Width, BiasMeans: []float32{0}}
	if s.Bool(minibatch.Deep) {
		shape.WeightGain = 1
		shape.BiasStdDev = 0.1
		return rectifiedUnits{realUnits{shape}}
	}
	shape.WeightGain = 0.5
	shape.ReadoutGain = 0.5
	shape.BiasStdDev = 0.5
	return absoluteUnits{realUnits{shape}}
}

// realUnits has the methods that real units share. They lift and tie nothing.
type realUnits struct{ shape minibatch.Shape }

func (u realUnits) Shape() minibatch.Shape              { return u.shape }
func (realUnits) Lift(_, _, _ kernel.Mat)               {}
func (realUnits) Tie(kernel.Mat)                        {}
func (realUnits) ExportLift(*onnx.Graph, string) string { return "" }

// absoluteUnits are max(z, −z).
type absoluteUnits struct{ realUnits }

func (absoluteUnits) Activate(h, z kernel.Mat)                      { kernel.Abs(h, z) }
func (absoluteUnits) Backward(z, dh kernel.Mat)                     { kernel.AbsBackward(z, dh) }
func (absoluteUnits) ExportActivate(g *onnx.Graph, z string) string { return g.Op("Abs", z) }

// rectifiedUnits are max(z, 0).
type rectifiedUnits struct{ realUnits }

func (rectifiedUnits) Activate(h, z kernel.Mat)                      { kernel.Rectify(h, z) }
func (rectifiedUnits) Backward(z, dh kernel.Mat)                     { kernel.RectifyBackward(z, dh) }
func (rectifiedUnits) ExportActivate(g *onnx.Graph, z string) string { return g.Op("Relu", z) }
