package forms_test

import (
	"errors"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/forms"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

func TestOptionsAndTasksBelongToTheirForm(t *testing.T) {
	info := mvn.New().Describe()
	if _, err := info.Resolve(onlinetest.Options{"arc": "0.5"}); err == nil {
		t.Error("Resolve accepted the neuron option arc with form=network")
	}
	for form, regresses := range map[string]bool{forms.Network: true, forms.Neuron: false} {
		if err := info.CheckTask(learner.Regress, learner.Values{"form": form}); (err == nil) != regresses {
			t.Errorf("regression with form=%s: %v", form, err)
		}
	}
}

func TestOptionalInterfacesFollowTheActiveForm(t *testing.T) {
	table := onlinetest.NewTruthTable(2, 0b1000, false)
	l := mvn.New()
	if _, err := l.Train(t.Context(), table.Batch); err == nil {
		t.Error("Train succeeded before Start")
	}
	for form, expected := range map[string]error{forms.Network: errors.ErrUnsupported, forms.Neuron: nil} {
		job := table.NewJob(t, l, onlinetest.Options{"form": form})
		job.Columns = []learner.Column{{Name: "x", Kind: learner.NumberKind, Length: job.Inputs.Real, Cardinality: 2}}
		_, startErr := l.Start(t.Context(), job)
		if _, err := l.EndPass(t.Context()); startErr != nil || err != nil {
			t.Fatal(startErr, err)
		}
		if _, err := l.(learner.Planar).Sums(t.Context(), table.Batch); !errors.Is(err, expected) {
			t.Errorf("sums with form=%s: error = %v, expected %v", form, err, expected)
		}
		if graph, err := l.(learner.Exporter).Export(t.Context()); err != nil || len(graph) == 0 {
			t.Errorf("export with form=%s: %d bytes, error %v", form, len(graph), err)
		}
	}
}
