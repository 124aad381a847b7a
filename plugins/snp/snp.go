// Package snp is the single neuron perceptron of E. Lotfi and M.-R.
// Akbarzadeh-T (2014), whose inputs are extended with their maximum, and a
// network of max units built round it.
package snp

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/forms"
)

const learnerName = "snp"

// New returns the learner with both of its forms, chosen by the option "form".
func New() learner.Learner {
	return forms.Join(learnerName, "Max-extended perceptron: the general choice for tables of numbers and categories.", NewNetwork(), NewNeuron())
}
