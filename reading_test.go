package arrowfit_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestNAValues_ModelAppliesThemToRecords(t *testing.T) {
	generateTable := func(missing any) testkit.Table {
		return testkit.Generate(1, 200, "x,label", func(index int, random *rand.Rand) testkit.Row {
			x := random.NormFloat64()
			if index%10 == 0 {
				return testkit.Row{"x": missing, "label": x > 1}
			}
			return testkit.Row{"x": x, "label": x > 0}
		})
	}
	withMarker := generateTable(-999.0)
	withNulls := generateTable(nil)
	m := train(t, records(withMarker), quick, func(o *arrowfit.TrainOptions) { o.NAValues = []string{"-999"} })
	expected := predict(t, train(t, records(withNulls), quick), records(withNulls))["probability_true"]
	if actual := predict(t, m, records(withMarker))["probability_true"]; len(actual) != 200 || !slices.Equal(actual, expected) {
		t.Errorf("Predict: probabilities = %v, expected %v", actual, expected)
	}
	predictor, err := arrowfit.NewPredictor(t.Context(), m, arrowfit.PredictOptions{Config: config(t), Probabilities: true})
	if err != nil {
		t.Fatal(err)
	}
	defer predictor.Close()
	output, err := predictor.Predict(t.Context(), withMarker.Record())
	if err != nil {
		t.Fatal(err)
	}
	defer output.Release()
	if actual := output.Column(output.Schema().FieldIndices("probability_true")[0]).ValueStr(0); actual != expected[0] {
		t.Errorf("Predictor: probability = %s, expected %s", actual, expected[0])
	}
}
