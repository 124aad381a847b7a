// Package mvn is the complex multi-valued neuron, which classifies a row by the
// sector of the plane in which its weighted sum falls, and a network of such units.
//
// Theorem numbers are those of D. Alpay, K. Diki and M. Vajiac, "A note on the
// complex and bicomplex valued neural networks".
package mvn

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/forms"
)

const learnerName = "mvn"

// New returns the learner with both of its forms, chosen by the option "form".
func New() learner.Learner {
	return forms.Join(learnerName, "Complex multi-valued neurons, for complex columns and phase data.", NewNetwork(), NewNeuron())
}
