package bcmvn

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

// NewNetwork returns the network form: layers of bicomplex units. The weights act
// on each idempotent component separately, and a unit divides both by their joint
// norm, so it passes on their relative size as well as their phases.
func NewNetwork() learner.Learner {
	return mvn.NewComponentNetwork(learnerName, "Layers of continuous bicomplex multi-valued neurons.", 2)
}
