package mvn

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/minibatch"
)

const (
	scaleOption = "scale"
	// minScale is the scale under which the arc of a real column is taken as its straight limit.
	minScale = 1e-3
	// wideBudget is the multiply-adds that the forward passes of a default wide network aim to stay under.
	wideBudget = 6e9
)

// NewNetwork returns the network form: layers of continuous multi-valued
// neurons, and a linear read-out.
func NewNetwork() learner.Learner {
	return NewComponentNetwork(learnerName, "Layers of continuous multi-valued neurons.", 1)
}

// NewComponentNetwork returns a network over complex numbers if componentCount is
// 1, and over bicomplex ones, in idempotent form, if it is 2.
func NewComponentNetwork(name, summary string, componentCount int) learner.Learner {
	return minibatch.New(minibatch.Family{
		Name:    name,
		Summary: summary,
		Options: []learner.Option{
			learner.Float(scaleOption, 0, "Radians of phase for each standard deviation of a real column. 0 is the straight-line limit, which deep networks and large jobs get by default.").Auto().AtLeast(0).AtMost(3),
		},
		Plan:       learner.Plan{Scaling: learner.Standard, KeepPhase: true},
		PlaneCount: 2 * componentCount,
		SetWideDefaults: func(s minibatch.Settings, size minibatch.Size) {
			setWideDefaults(s, size, float64(componentCount))
		},
		NewUnits: func(s minibatch.Settings, layout learner.Layout, pooled []learner.Column) minibatch.Units {
			return newComplexUnits(s, layout.Inputs, pooled, componentCount)
		},
		NewSequenceLayer: func(_ minibatch.Settings, c learner.Column) minibatch.SequenceLayer {
			return newConvolution(c, componentCount)
		},
	})
}

func setWideDefaults(s minibatch.Settings, size minibatch.Size, componentCount float64) {
	epochs := size.CountEpochs(350_000)
	// A unit takes two multiply-adds for each float of a row, or four for a real column on the circle.
	straightProducts := epochs * size.RowCount * 2 * (size.Width() + float64(size.OutputCount))
	curvedProducts := straightProducts + epochs*size.RowCount*2*float64(size.Inputs.Real)
	scale := min(0.4, 32/math.Sqrt(size.RowCount))
	if scale < 0.1 || 64*curvedProducts > wideBudget {
		scale = 0
	}
	scale = s.SetDefault(scaleOption, scale)
	unitProducts := curvedProducts
	if scale < minScale {
		unitProducts = straightProducts
	}
	unitCount := minibatch.LimitUnits(128, 32, unitProducts, wideBudget)
	unitShare := 1 / componentCount
	if componentCount == 2 && scale < minScale && unitCount*unitProducts < 2*wideBudget {
		// Two components share one norm, so on straight inputs they curve less than two complex units do.
		unitShare = 0.75
	}
	s.SetDefault(minibatch.UnitCount, float64(kernel.Pad(int(unitCount*unitShare))))
	s.SetDefault(minibatch.Epochs, size.LimitEpochs(epochs, unitCount*unitProducts/epochs, 3.5*wideBudget))
	s.SetDefault(minibatch.Rate, min(0.01, 0.25*s.BatchRateFactor()/size.Width()))
	readoutRate := s.SetDefault(minibatch.ReadoutRate, 0.01/max(scale, 0.1))
	s.SetDefault(minibatch.DirectRate, min(readoutRate, 20*s.BatchRateFactor()/math.Pow(size.Width(), 1.5)))
}
