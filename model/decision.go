package model

import "slices"

// Decision says what a model is judged by, and how a classifier's probabilities
// become a class. With neither Threshold nor ClassWeights, that is the most probable one.
type Decision struct {
	// Metric is the one that training was asked for, if any.
	Metric Metric `json:"metric,omitempty"`
	// Balanced says that training gave every class the same weight.
	Balanced bool `json:"balanced,omitempty"`
	// Positive is the index of the class of interest, if there is one.
	Positive *int `json:"positive_index,omitempty"`
	// Threshold, if not 0, is the least probability at which the positive one of two classes is predicted.
	Threshold float64 `json:"threshold,omitempty"`
	// ClassWeights, if set, multiply the probabilities of more than two classes before they are compared.
	ClassWeights []float32 `json:"class_weights,omitempty"`
	// TuningRows is the number of held-out rows on which either of those was chosen.
	TuningRows int64 `json:"tuning_rows,omitempty"`
}

// HasRule reports whether the predicted class can differ from the most probable one.
func (d Decision) HasRule() bool { return d.Threshold > 0 || len(d.ClassWeights) > 0 }

// ApplyRule sets predicted, for the rows from..to-1, from a column of probabilities for
// each class. It does nothing unless HasRule is true.
func (d Decision) ApplyRule(predicted []int32, probabilities [][]float32, from, to int) {
	if d.Threshold > 0 {
		positive := int32(*d.Positive)
		for row := from; row < to; row++ {
			predicted[row] = 1 - positive
			if probabilities[positive][row] >= float32(d.Threshold) {
				predicted[row] = positive
			}
		}
	}
	for row := from; row < to && len(d.ClassWeights) > 0; row++ {
		best := 0
		for class, weight := range d.ClassWeights {
			if weight*probabilities[class][row] > d.ClassWeights[best]*probabilities[best][row] {
				best = class
			}
		}
		predicted[row] = int32(best)
	}
}

func (d Decision) isConsistent(classCount int) bool {
	switch {
	case d.Positive != nil && (*d.Positive < 0 || *d.Positive >= classCount):
		return false
	case d.Threshold != 0 && (d.Positive == nil || classCount != 2 || d.Threshold < 0 || d.Threshold > 1):
		return false
	}
	return len(d.ClassWeights) == 0 || len(d.ClassWeights) == classCount && slices.Min(d.ClassWeights) > 0
}
