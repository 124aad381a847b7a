package onlinetest

import (
	"testing"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

// Conform runs the conformance kit, in process, on every form of a learner.
func Conform(t *testing.T, newLearner func() learner.Learner) {
	open := func() (learner.Learner, error) { return newLearner(), nil }
	for _, option := range newLearner().Describe().Options {
		if option.Name != learner.FormOption {
			continue
		}
		for _, form := range option.Choices {
			t.Run(form, func(t *testing.T) { conformance.Test(t, open, Options{option.Name: form}) })
		}
		return
	}
	conformance.Test(t, open, nil)
}
