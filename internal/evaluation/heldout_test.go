package evaluation

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// generateBinary returns rows whose true logit is normal with mean -4, and whose predicted logit is distort of that.
func generateBinary(seed uint64, rowCount int, distort func(float64) float64) *pipeline.Predictions {
	random := rand.New(rand.NewPCG(seed, 1))
	rows := &pipeline.Predictions{Probabilities: make([][]float32, 2), Predicted: make([]int32, rowCount), Classes: make([]int32, rowCount)}
	for i := range rowCount {
		logit := 1.5*random.NormFloat64() - 4
		if random.Float64() < computeSigmoid(logit) {
			rows.Classes[i] = 1
		}
		rows.Probabilities[0] = append(rows.Probabilities[0], float32(computeSigmoid(-distort(logit))))
		rows.Probabilities[1] = append(rows.Probabilities[1], float32(computeSigmoid(distort(logit))))
	}
	return rows
}

func newBinaryTarget(metric model.Metric) model.Target {
	return model.Target{Task: api.Classify, Classes: model.Labels{"no", "yes"}, Decision: model.Decision{Metric: metric, Positive: new(1)}}
}

func TestTuneDecision_ThresholdIsNearOptimal(t *testing.T) {
	distortions := map[string]func(float64) float64{
		"calibrated":    func(logit float64) float64 { return logit },
		"balanced":      func(logit float64) float64 { return logit + 3.2 },
		"overconfident": func(logit float64) float64 { return 3 * logit },
	}
	for name, distort := range distortions {
		test := generateBinary(0, 60_000, distort)
		for _, metric := range []model.Metric{model.F1, model.BalancedAccuracy} {
			target := newBinaryTarget(metric)
			getTestValue := func(threshold float64) float64 {
				target.Decision.Threshold = threshold
				return evaluatePredictions(target, test, AccuracyOnly).GetValues()[metric]
			}
			var optimum, mean float64
			for logit := -4.0; logit < 0; logit += 0.25 {
				optimum = max(optimum, getTestValue(computeSigmoid(distort(logit))))
			}
			const trialCount = 10
			for seed := range uint64(trialCount) {
				mean += getTestValue(TuneDecision(target, generateBinary(seed+1, 2500, distort)).Threshold) / trialCount
			}
			if mean < optimum-0.006 {
				t.Errorf("%s, %s: mean = %.4f from about 100 positives, expected near the optimum %.4f", name, metric, mean, optimum)
			}
		}
	}
}

func TestTuneDecision_DegenerateRows(t *testing.T) {
	target := newBinaryTarget(model.F1)
	constant := generateBinary(1, 500, func(float64) float64 { return -3 })
	if threshold := TuneDecision(target, constant).Threshold; !(threshold > 0 && threshold <= computeSigmoid(-3)) {
		t.Errorf("constant scores: threshold = %g, expected one that predicts every row positive", threshold)
	}
	separable := &pipeline.Predictions{Classes: []int32{0, 0, 1}, Predicted: make([]int32, 3), Probabilities: [][]float32{{1, 1, 0}, {0, 0, 1}}}
	target.Decision = TuneDecision(target, separable)
	if f1 := evaluatePredictions(target, separable, AccuracyOnly).F1; f1 != 1 || !target.Decision.HasRule() {
		t.Errorf("saturated scores: F1 = %g at threshold %g, expected 1", f1, target.Decision.Threshold)
	}
	clear(separable.Classes)
	if decision := TuneDecision(target, separable); decision.HasRule() {
		t.Errorf("one class: decision = %+v, expected no rule", decision)
	}
}

// generateAmounts returns rows whose residuals are skewed, and grow with the prediction.
func generateAmounts(seed uint64, rowCount int) *pipeline.Predictions {
	random := rand.New(rand.NewPCG(seed, 2))
	rows := &pipeline.Predictions{}
	for range rowCount {
		prediction := math.Exp(random.NormFloat64())
		rows.Values = append(rows.Values, prediction)
		rows.Targets = append(rows.Targets, prediction*random.ExpFloat64())
	}
	return rows
}

func TestFitIntervals_CoversEveryLevelAndRange(t *testing.T) {
	intervals := FitIntervals(generateAmounts(1, 8000))
	test := generateAmounts(2, 50_000)
	for _, level := range []float64{0.5, 0.9, 0.99} {
		// The ranges are the bottom fifth of the predictions, the middle, and the top fifth.
		var covered, total [3]float64
		for i, prediction := range test.Values {
			index := int(math.Floor(min(max(math.Log(prediction)/(2*0.84)+1.5, 0), 2)))
			below, above := intervals.GetScales(prediction)
			residual := (test.Targets[i] - prediction) / intervals.GetFactor(level)
			total[index]++
			if -below <= residual && residual <= above {
				covered[index]++
			}
		}
		for index := range total {
			if coverage := covered[index] / total[index]; math.Abs(coverage-level) > 0.07*math.Sqrt(level*(1-level)) {
				t.Errorf("level %g, range %d: coverage = %.4f", level, index, coverage)
			}
		}
	}
	if len(intervals.Levels) > 250 || math.Abs(intervals.GetMaxLevel()-8000.0/8001) > 1e-9 {
		t.Errorf("%d levels up to %g, expected at most 250 up to 8000/8001", len(intervals.Levels), intervals.GetMaxLevel())
	}
}

func TestFitIntervals_ExactAndConstantPredictions(t *testing.T) {
	exact := generateAmounts(1, 1000)
	exact.Targets = exact.Values
	if factor := FitIntervals(exact).GetFactor(0.9); factor != 0 {
		t.Errorf("exact predictions: factor = %g, expected 0", factor)
	}
	constant := generateAmounts(1, 1000)
	clear(constant.Values)
	intervals := FitIntervals(constant)
	if below, above := intervals.GetScales(5); len(intervals.Predictions) != 1 || !(0 < below && below < above) {
		t.Errorf("constant predictions: scales = %g and %g at %v", below, above, intervals.Predictions)
	}
}

func TestFindClass_AcceptsOtherSpellings(t *testing.T) {
	cases := []struct {
		classes  model.Labels
		name     string
		expected int
	}{
		{model.Labels{"no", "yes"}, " YES", 1},
		{model.Labels{"0", "1"}, "1.0", 1},
		{model.Labels{"false", "true"}, "0", 0},
		{model.Labels{"01", "1"}, "1", 1},
		{model.Labels{"Yes", "yes"}, "YES", -1},
		{model.Labels{"no", "yes"}, "maybe", -1},
	}
	for _, c := range cases {
		if actual := findClass(c.classes, c.name); actual != c.expected {
			t.Errorf("findClass(%q, %q) = %d, expected %d", c.classes, c.name, actual, c.expected)
		}
	}
}
