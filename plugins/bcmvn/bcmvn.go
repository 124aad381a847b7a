// Package bcmvn is the bicomplex multi-valued neuron, and a network of such
// units. In the idempotent form it is two complex neurons side by side, so a row
// is classified by a pair of sectors.
//
// Theorem numbers are those of D. Alpay, K. Diki and M. Vajiac, "A note on the
// complex and bicomplex valued neural networks".
package bcmvn

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/forms"
)

const learnerName = "bcmvn"

// New returns the learner with both of its forms, chosen by the option "form".
func New() learner.Learner {
	return forms.Join(learnerName, "Bicomplex multi-valued neurons, for columns of four components and pairs of signals.", NewNetwork(), NewNeuron())
}
