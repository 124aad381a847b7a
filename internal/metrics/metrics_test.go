package metrics

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func near(tolerance float64) func(a, b float64) bool {
	return func(a, b float64) bool { return math.Abs(a-b) <= tolerance }
}

func newTarget(classCount int, positive *int) model.Target {
	return model.Target{Classes: model.Labels{"a", "b", "c", "d"}[:classCount], Decision: model.Decision{Positive: positive}}
}

func classify(target model.Target, predictions *pipeline.Predictions) *Classification {
	classifier := NewClassifier(target, true)
	classifier.Add(predictions)
	return classifier.Result()
}

func TestMetricsEqualScikitLearn(t *testing.T) {
	var cases []struct {
		Predictions pipeline.Predictions
		Figures     map[string][]float64
	}
	readJSON(t, "testdata/expected.json", &cases)
	for i, c := range cases {
		classCount := len(c.Predictions.Probabilities)
		classes := classify(newTarget(classCount, new(1)), &c.Predictions)
		regressor := Regressor{WithMedian: true}
		regressor.Add(&c.Predictions)
		actual := map[string][]float64{"confusion": slices.Concat(classes.Confusion...)}
		addValues := func(task api.Task, getValues func() (values, baseline model.MetricValues)) {
			values, baseline := getValues()
			for _, metric := range model.ListMetrics(task) {
				actual[string(metric)] = []float64{values[metric]}
				actual["baseline"] = append(actual["baseline"], baseline[metric])
			}
		}
		addValues(api.Classify, classes.GetValues)
		addValues(api.Regress, regressor.Result().GetValues)
		if classes.F1 != classes.PerClass[1].F1 {
			t.Errorf("case %d: F1 = %v, expected that of the positive class", i, classes.F1)
		}
		actual["f1"] = nil
		for _, class := range classes.PerClass {
			actual["precision"] = append(actual["precision"], class.Precision)
			actual["recall"] = append(actual["recall"], class.Recall)
			actual["f1"] = append(actual["f1"], class.F1)
		}
		if classCount > 2 {
			actual["macro_f1"] = []float64{classify(newTarget(classCount, nil), &c.Predictions).F1}
		} else {
			delete(c.Figures, "macro_f1")
		}
		for name, expected := range c.Figures {
			if !slices.EqualFunc(actual[name], expected, near(1e-6)) {
				t.Errorf("case %d: %s = %v, expected %v", i, name, actual[name], expected)
			}
		}
	}
}

func TestRanking_ManyScoresUseBoundedMemory(t *testing.T) {
	// With P(positive | p) = p for a uniform p, ROC AUC is 5/6 and so is the average precision.
	random := rand.New(rand.NewPCG(1, 1))
	var probabilities histogram
	for range 1_000_000 {
		p := random.Float32()
		probabilities.add(getProbabilityKey(p), newBin(p, random.Float32() < p, 1))
	}
	c := Classification{baseline: model.MetricValues{}}
	c.setRankingMetrics(&probabilities)
	if !near(1e-3)(*c.ROCAUC, 5.0/6) || !near(2e-3)(*c.PRAUC, 5.0/6) {
		t.Errorf("ROC AUC = %.5f and PR AUC = %.5f, expected 5/6", *c.ROCAUC, *c.PRAUC)
	}
	if len(probabilities.bins) > maxBinCount || len(c.ROC) > 600 || len(c.PR) > 600 {
		t.Errorf("%d bins, %d ROC points and %d PR points", len(probabilities.bins), len(c.ROC), len(c.PR))
	}
	for i, point := range c.Calibration {
		if expected := 0.05 + 0.1*float64(i); !near(5e-3)(point.X, expected) || !near(5e-3)(point.Y, expected) {
			t.Errorf("calibration point %d = %v, expected %.2f on both axes", i, point, expected)
		}
	}
}

func TestDeciles_DivideTiesAndDefaultToRarerClass(t *testing.T) {
	// The first quarter of the rows is tied at 0.8, and holds all the positives.
	c := classify(newTarget(2, nil), &pipeline.Predictions{
		Classes:       []int32{0, 1, 1, 1},
		Predicted:     []int32{0, 1, 1, 1},
		Probabilities: [][]float32{{0.8, 0.1, 0.1, 0.1}, {0.2, 0.9, 0.9, 0.9}},
	})
	var lifts []float64
	for _, decile := range c.Deciles {
		lifts = append(lifts, decile.Lift)
	}
	expected := []float64{4, 4, 2, 0, 0, 0, 0, 0, 0, 0}
	if c.Positive != "a" || !slices.EqualFunc(lifts, expected, near(1e-9)) || !near(1e-9)(c.Deciles[1].Recall, 0.8) {
		t.Errorf("positive = %q and deciles = %v, expected \"a\" and lifts %v", c.Positive, c.Deciles, expected)
	}
}

func TestTheProtocolsVectors(t *testing.T) {
	var vectors struct {
		Evaluation struct {
			Interval struct {
				Accuracies []float64
				Mean       float64
				HalfWidth  float64 `json:"half_width"`
			}
			Weights []struct {
				N, Units, Hidden  int
				Stored, Effective float64
				RwStored          float64 `json:"rw_stored"`
				RwEffective       float64 `json:"rw_effective"`
			}
		}
	}
	readJSON(t, "../../testdata/vectors.json", &vectors)
	want, same := vectors.Evaluation.Interval, near(1e-12)
	if mean, halfWidth := Interval(want.Accuracies); !same(mean, want.Mean) || !same(halfWidth, want.HalfWidth) {
		t.Errorf("%v ± %v", mean, halfWidth)
	}
	for _, w := range vectors.Evaluation.Weights {
		if !same(WeightReduction(w.Stored, w.N, w.Hidden, w.Units), w.RwStored) || !same(WeightReduction(w.Effective, w.N, w.Hidden, w.Units), w.RwEffective) {
			t.Errorf("%+v", w)
		}
	}
}

func TestOverlappingSplitsWidenTheNoise(t *testing.T) {
	gaps := []float64{0.02, 0, 0.01, 0.03, -0.01, 0.02, 0.01, 0.02, 0, 0.01}
	if WithinNoise(gaps, 0) || !WithinNoise(gaps, 15.0/70) || !WithinNoise([]float64{0, 0}, 1) {
		t.Error("wrong verdict")
	}
}
