package arrowfit_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/model"
)

// generateLoans returns rows of which about 6% are "bad", and hardly any is more likely bad than good.
func generateLoans(seed uint64, rowCount int) table {
	return testkit.Generate(seed, rowCount, "x,label", func(_ int, random *rand.Rand) row {
		x := 2*random.Float64() - 1
		label := "good"
		if random.Float64() < 1/(1+math.Exp(3.5-2.4*x)) {
			label = "bad"
		}
		return row{"x": x, "label": label}
	})
}

// generatePrices returns a positive target whose noise grows with x.
func generatePrices(seed uint64, rowCount int) table {
	return testkit.Generate(seed, rowCount, "x,label", func(_ int, random *rand.Rand) row {
		x := random.Float64()
		return row{"x": x, "label": (0.2 + 10*x) * 2 * random.Float64()}
	})
}

func useMetric(metric arrowfit.Metric) change {
	return func(o *arrowfit.TrainOptions) { o.Metric = metric }
}

// useNeuron selects a learner that returns no held-out scores.
func useNeuron(o *arrowfit.TrainOptions) { o.Options = map[string]string{"form": "neuron"} }

func useFastPreset(o *arrowfit.TrainOptions) { o.Preset = "fast" }

func predictWith(t *testing.T, m *arrowfit.Model, data table, o arrowfit.PredictOptions) map[string][]string {
	t.Helper()
	o.Config = config(t)
	rows, err := arrowfit.Predict(t.Context(), m, records(data), o)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Columns(t, rows)
}

func parseFloats(t *testing.T, texts []string) (values []float64) {
	t.Helper()
	for _, text := range texts {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func TestThreshold_ChangesOnlyThePredictedClass(t *testing.T) {
	data := generateLoans(1, 3000)
	test := generateLoans(2, 3000)
	plain := train(t, records(data), useFastPreset)
	tuned, err := model.Decode(fileBytes(t, train(t, records(data), useFastPreset, useMetric(model.F1))))
	if err != nil {
		t.Fatal(err)
	}
	before := evaluate(t, plain, records(test))
	if before.Positive != "bad" || !strings.Contains(strings.Join(before.Warnings, ""), `finds no row of the positive class "bad"`) {
		t.Errorf("without a threshold: positive = %q, warnings = %q", before.Positive, before.Warnings)
	}
	after := evaluate(t, tuned, records(test))
	if after.F1 < 0.22 || after.LogLoss != before.LogLoss || after.Metric != model.F1 || len(after.Warnings) > 0 {
		t.Errorf("with a threshold: F1 = %.3f, log loss = %g (was %g), warnings = %q", after.F1, after.LogLoss, before.LogLoss, after.Warnings)
	}
	for override, threshold := range map[float64]float64{0: tuned.Recipe.Target.Decision.Threshold, 0.05: 0.05} {
		columns := predictWith(t, tuned, test, arrowfit.PredictOptions{Probabilities: true, Threshold: override})
		for i, probability := range parseFloats(t, columns["probability_bad"]) {
			if actual := columns["prediction"][i]; (actual == "bad") != (float32(probability) >= float32(threshold)) {
				t.Fatalf("probability %g at threshold %g: prediction = %s", probability, threshold, actual)
			}
		}
	}
	if columns := predictWith(t, tuned, test, arrowfit.PredictOptions{}); len(columns) != 1 {
		t.Errorf("%d output columns, expected only the prediction", len(columns))
	}
	other, err := arrowfit.Evaluate(t.Context(), tuned, records(test), arrowfit.EvaluateOptions{Config: config(t), Positive: "good"})
	if err != nil || other.Positive != "good" || !reflect.DeepEqual(other.Confusion, after.Confusion) {
		t.Errorf("with the other positive class: evaluation = %+v, error = %v, expected the same predictions", other, err)
	}
}

func TestThreshold_RarePositivesAreCrossValidated(t *testing.T) {
	data := generateLoans(1, 2000)
	plain := train(t, records(data), useNeuron)
	tuned := train(t, records(data), useNeuron, useMetric(model.BalancedAccuracy))
	if heldOut := plain.Training.HeldOutMetrics; heldOut.Source != model.AuxiliaryFits || heldOut.Rows < 300 || heldOut.Rows > 500 {
		t.Errorf("without a metric: held out = %+v, expected a fifth of the rows", heldOut)
	}
	if rowCount := tuned.Recipe.Target.Decision.TuningRows; rowCount != 2000 {
		t.Errorf("threshold chosen on %d rows, expected all 2000", rowCount)
	}
	if !reflect.DeepEqual(plain.State, tuned.State) || plain.Sharpness != tuned.Sharpness {
		t.Error("the auxiliary fits changed the final weights")
	}
}

func TestHeldOutMetrics_IgnoreBalancing(t *testing.T) {
	balanced := train(t, records(generateLoans(1, 3000)), useFastPreset, func(o *arrowfit.TrainOptions) { o.Balance = true })
	heldOut := balanced.Training.HeldOutMetrics
	if share := heldOut.Baseline[model.Accuracy]; share < 0.9 || len(heldOut.Warnings) > 0 {
		t.Errorf("baseline accuracy = %.3f and warnings = %q, expected about 0.94 and none", share, heldOut.Warnings)
	}
}

func TestClassWeights_RaiseBalancedAccuracyOfThreeClasses(t *testing.T) {
	generate := func(seed uint64) table {
		return testkit.Generate(seed, 3000, "x,label", func(i int, random *rand.Rand) row {
			class := map[int]int{0: -1, 1: 1}[i%20]
			return row{"x": float64(class) + random.NormFloat64(), "label": "class" + strconv.Itoa(class)}
		})
	}
	plain := evaluate(t, train(t, records(generate(1)), useFastPreset), records(generate(2)))
	tuned := evaluate(t, train(t, records(generate(1)), useFastPreset, useMetric(model.BalancedAccuracy)), records(generate(2)))
	if tuned.BalancedAccuracy < plain.BalancedAccuracy+0.15 || tuned.LogLoss != plain.LogLoss {
		t.Errorf("balanced accuracy = %.3f (was %.3f), log loss = %g (was %g)", tuned.BalancedAccuracy, plain.BalancedAccuracy, tuned.LogLoss, plain.LogLoss)
	}
}

func TestValidation_SelectsByMetric(t *testing.T) {
	m := train(t, records(generateLoans(1, 3000)), useNeuron, useMetric("PR-AUC"), func(o *arrowfit.TrainOptions) { o.Validation.Fraction = 0.3 })
	history := m.Training.Validation
	best := *history.Checks[history.Best].Score
	if slices.ContainsFunc(history.Checks, func(check model.Check) bool { return *check.Score > best }) {
		t.Errorf("the saved check has PR AUC %g, which is not the highest", best)
	}
	if heldOut := m.Training.HeldOutMetrics; heldOut.Source != model.ValidationRows || heldOut.Rows != 900 || math.Abs(heldOut.Metrics[model.PRAUC]-best) > 1e-3 {
		t.Errorf("held out = %+v, expected PR AUC %g on 900 validation rows", heldOut, best)
	}
}

func TestValidation_RecalibratesEarlyWeights(t *testing.T) {
	wine := arrowfit.Files(filepath.Join(testkit.Root(), "examples", "data", "wine.parquet"))
	m := train(t, wine, useFastPreset, useMetric(model.BalancedAccuracy), func(o *arrowfit.TrainOptions) { o.Validation.Fraction = 0.3 })
	if logLoss := m.Training.HeldOutMetrics.Metrics[model.LogLoss]; logLoss > 0.3 {
		t.Errorf("held-out log loss = %.3f, expected at most 0.3 whichever check was saved", logLoss)
	}
}

func TestInterval_CoversAndWidensWithTheNoise(t *testing.T) {
	test := generatePrices(2, 4000)
	for _, selectLearner := range []change{useFastPreset, useNeuron} {
		m := train(t, records(generatePrices(1, 6000).As("label", arrow.PrimitiveTypes.Float32)), selectLearner)
		columns := predictWith(t, m, test, arrowfit.PredictOptions{Interval: 0.9})
		lower := parseFloats(t, columns["prediction_lower"])
		upper := parseFloats(t, columns["prediction_upper"])
		var coverage float64
		widths := map[bool]float64{}
		for i, values := range test.Rows {
			if actual := values["label"].(float64); lower[i] <= actual && actual <= upper[i] {
				coverage += 1 / float64(len(test.Rows))
			}
			widths[values["x"].(float64) > 0.5] += upper[i] - lower[i]
		}
		if coverage < 0.87 || coverage > 0.93 || widths[true] < 2*widths[false] || slices.Min(lower) < 0 {
			t.Errorf("coverage = %.3f, total widths by x > 0.5 = %v, least bound = %g", coverage, widths, slices.Min(lower))
		}
	}
}

func TestWarmStart_KeepsTheThresholdUnlessItHasEnoughRows(t *testing.T) {
	base := train(t, records(generateLoans(1, 3000)), useNeuron, useMetric(model.F1))
	for rowCount, isKept := range map[int]bool{20: true, 200: true, 2000: false} {
		m := train(t, records(generateLoans(2, rowCount)), func(o *arrowfit.TrainOptions) { o.From = base })
		decision := m.Recipe.Target.Decision
		if decision.Metric != model.F1 || decision.Threshold == 0 || m.Training.KeptEarlierFit != isKept ||
			(decision.Threshold == base.Recipe.Target.Decision.Threshold) != isKept {
			t.Errorf("%d new rows: decision = %+v, expected kept = %v", rowCount, decision, isKept)
		}
	}
}

func TestCompare_RanksByMetric(t *testing.T) {
	for _, o := range []arrowfit.CompareOptions{{Folds: 2, Metric: model.F1}, {Runs: 2, Metric: model.F1}, {Runs: 2, Metric: model.LogLoss}} {
		o.Learners = []string{"perceptron", "snp:form=neuron"}
		c := compare(t, generateLoans(1, 2000), o)
		for _, r := range c.Results {
			mean, _ := r.Score()
			best := c.Results[slices.Index(o.Learners, c.Best)]
			if mean != r.Metrics[o.Metric] || o.Metric.ToLoss(mean) < o.Metric.ToLoss(best.Metrics[o.Metric]) {
				t.Errorf("%s: best = %s, but %s has the scores %v and the means %v", o.Metric, c.Best, r.Learner, r.Scores, r.Metrics)
			}
		}
		if f1 := max(c.Results[0].Metrics[model.F1], c.Results[1].Metrics[model.F1]); o.Metric == model.F1 && f1 < 1.5*c.Baseline[model.F1] {
			t.Errorf("best F1 = %.3f with the baseline %.3f, expected a tuned threshold", f1, c.Baseline[model.F1])
		}
	}
}

func TestExport_AppliesTheDecisionRule(t *testing.T) {
	directory := t.TempDir()
	runONNXCheck(t, "tables", directory)
	cases := []struct {
		target   string
		decision model.Decision
	}{
		{"truth", model.Decision{Positive: new(0), Threshold: 0.7}},
		{"truth", model.Decision{Positive: new(1), Threshold: 0.3}},
		{"text", model.Decision{ClassWeights: []float32{1, 4, 0.5}}},
	}
	for i, c := range cases {
		m := train(t, arrowfit.Files(filepath.Join(directory, "train.parquet")), func(o *arrowfit.TrainOptions) {
			o.Learner = "perceptron"
			o.Columns = arrowfit.Columns{Target: c.target, Features: []string{"x", "city", "w", "narrow"}}
		})
		fresh := arrowfit.Files(filepath.Join(directory, "fresh.parquet"))
		mostProbable := predict(t, m, fresh)["prediction"]
		m.Recipe.Target.Decision = c.decision
		if slices.Equal(predict(t, m, fresh)["prediction"], mostProbable) {
			t.Fatalf("the rule %+v changes no prediction", c.decision)
		}
		path := filepath.Join(directory, "rule"+strconv.Itoa(i))
		options := arrowfit.PredictOptions{Config: config(t), Probabilities: true}
		_, predictErr := arrowfit.PredictTo(t.Context(), m, fresh, arrowfit.Destination{Path: path + ".parquet"}, options)
		var graph bytes.Buffer
		exportErr := arrowfit.Export(t.Context(), m, &graph, arrowfit.ExportOptions{Config: config(t)})
		if err := errors.Join(predictErr, exportErr, os.WriteFile(path+".onnx", graph.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if output := runONNXCheck(t, "check", directory); strings.Count(output, "agrees") != len(cases) {
		t.Errorf("expected %d models to agree:\n%s", len(cases), output)
	}
}
