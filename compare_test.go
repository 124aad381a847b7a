package arrowfit_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func tryCompare(t *testing.T, data table, o arrowfit.CompareOptions) (*arrowfit.Comparison, error) {
	o.PluginDirs, o.Target = config(t).PluginDirs, "label"
	return arrowfit.Compare(t.Context(), records(data), o)
}

func compare(t *testing.T, data table, o arrowfit.CompareOptions) *arrowfit.Comparison {
	t.Helper()
	c, err := tryCompare(t, data, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCompareTellsARealGapFromNoise(t *testing.T) {
	o := arrowfit.CompareOptions{Learners: []string{"snp", "perceptron", "snp:form=network", "snp:form=neuron:rate=0.02"}, Runs: 4, Epochs: 30}
	c := compare(t, testkit.Rings(1, 1000), o)
	network, linear, twin, neuron := c.Results[0], c.Results[1], c.Results[2], c.Results[3]
	if c.Best != "snp" || network.Accuracy < 0.93 || linear.WithinNoise || !twin.WithinNoise || network.AccuracyCI95 <= 0 {
		t.Errorf("best %s of %+v", c.Best, c.Results)
	}
	if !slices.Equal(twin.Scores, network.Scores) {
		t.Error("the same learner scored differently, so the splits differ")
	}
	if network.Reached != 4 || network.Epochs >= 30 || linear.Reached != 0 || linear.Epochs != 30 {
		t.Errorf("epochs %g in %d runs, and %g in %d", network.Epochs, network.Reached, linear.Epochs, linear.Reached)
	}
	// Six inputs: 2n + 2 stored and n + 2 effective weights, against 2(n + 1) + 3.
	if neuron.Weights != 14 || neuron.EffectiveWeights != 8 || int(neuron.Rw) != 17 || int(neuron.RwEffective) != 52 {
		t.Errorf("%+v", neuron)
	}
	o.Threads = 1
	if again := compare(t, testkit.Rings(1, 1000), o); !slices.Equal(again.Results[0].Scores, network.Scores) {
		t.Error("threads changed the scores")
	}
}

func TestCompareFitsCategoriesOnTrainingRowsAlone(t *testing.T) {
	// Each word is on one row, so only a leak could do better than chance.
	data := testkit.Generate(1, 300, "word,label", func(i int, r *rand.Rand) row { return row{"word": string(rune(0x4e00 + i)), "label": r.IntN(2)} })
	o := arrowfit.CompareOptions{Learners: []string{"perceptron"}, Folds: 3}
	o.Features = []string{"word"}
	if r := compare(t, data, o).Results[0]; r.Weights != 201 || r.Accuracy > 0.62 {
		t.Errorf("%g weights, accuracy %.3f", r.Weights, r.Accuracy)
	}
}

func TestCompareLeavesOutLearnersThatCannotRegress(t *testing.T) {
	data := testkit.Generate(1, 200, "x,label", func(_ int, r *rand.Rand) row {
		x := r.Float64()
		return row{"x": x, "label": 3*x + 100}
	})
	c := compare(t, data, arrowfit.CompareOptions{Folds: 2, Epochs: 100})
	if slices.ContainsFunc(c.Results, func(r arrowfit.Result) bool { return r.Learner == "perceptron" }) || c.Results[0].R2 < 0.9 {
		t.Errorf("%+v", c.Results)
	}
	_, err := tryCompare(t, data, arrowfit.CompareOptions{Learners: []string{"snp", "perceptron"}})
	wantError(t, err, "perceptron cannot regress")
}
