package api_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

func TestResolve(t *testing.T) {
	units := learner.Int("units", 0, "").Auto().AtLeast(1)
	units.Form = "network"
	info := learner.Info{
		Name: "x",
		Options: []learner.Option{
			units, learner.Choice("form", "", "network", "neuron"), learner.Float("rate", 0.5, "").Above(0).Below(1), learner.Bool("bias", true, ""),
		},
	}
	actual, err := info.Resolve(map[string]string{"form": "Neuron", "rate": " 2.5e-1", "bias": "0"})
	if expected := (learner.Values{"form": "neuron", "rate": "0.25", "bias": "false"}); err != nil || !maps.Equal(actual, expected) {
		t.Errorf("values = %v with error %v, expected %v", actual, err, expected)
	}
	if actual, _ := info.Resolve(nil); actual.Has("units") || actual.Float("rate") != 0.5 || !actual.Bool("bias") {
		t.Errorf("the defaults are %v", actual)
	}
	for expected, given := range map[string]map[string]string{
		"above 0, below 1":                        {"rate": "1"},
		"rate=NaN":                                {"rate": "NaN"},
		"a whole number, at least 1":              {"units": "1.5"},
		"network or neuron":                       {"form": "deep"},
		"applies only with form=network":          {"form": "neuron", "units": "3"},
		"its options are units, form, rate, bias": {"unit": "3"},
	} {
		if _, err := info.Resolve(given); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v gave %v, expected %q", given, err, expected)
		}
	}
}
