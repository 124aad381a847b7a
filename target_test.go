package arrowfit_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

// generateTargets returns rows with normal features x and z, and the label that getLabel gives.
func generateTargets(seed uint64, rowCount int, getLabel func(x, z float64, random *rand.Rand) any) table {
	return testkit.Generate(seed, rowCount, "x,z,label", func(_ int, random *rand.Rand) row {
		x := random.NormFloat64()
		z := random.NormFloat64()
		return row{"x": x, "z": z, "label": getLabel(x, z, random)}
	})
}

func getLinearLabel(x, _ float64, _ *rand.Rand) any { return 20 + 3*x }

func captureWarnings(log *bytes.Buffer) change {
	return func(o *arrowfit.TrainOptions) {
		o.Logger = zerolog.New(zerolog.SyncWriter(log)).Level(zerolog.WarnLevel)
	}
}

func assertR2(t *testing.T, m *arrowfit.Model, data table, minimum float64) {
	t.Helper()
	if r2 := evaluate(t, m, records(data)).R2; r2 < minimum {
		t.Errorf("R2 = %.4f, expected at least %g", r2, minimum)
	}
}

func getMinPrediction(t *testing.T, m *arrowfit.Model, data table) float64 {
	t.Helper()
	minimum := math.Inf(1)
	for _, text := range predict(t, m, records(data))["prediction"] {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		minimum = min(minimum, value)
	}
	return minimum
}

func TestTarget_RecurringLargeValuesAreLearned(t *testing.T) {
	generate := func(seed uint64) table {
		return testkit.Generate(seed, 20_000, "x,plan,label", func(i int, random *rand.Rand) row {
			x := random.NormFloat64()
			if i%200 == 0 {
				return row{"x": x, "plan": "enterprise", "label": 5000 + 2*x}
			}
			return row{"x": x, "plan": "personal", "label": 20 + 2*x}
		})
	}
	assertR2(t, train(t, records(generate(1))), generate(2), 0.97)
}

func TestTarget_CorruptValueIsLeftOutAndReported(t *testing.T) {
	for _, rowCount := range []int{250, 15_000} {
		for _, corrupt := range []float64{1e9, -9999, math.MaxFloat64} {
			t.Run(fmt.Sprint(rowCount, " rows, ", corrupt), func(t *testing.T) {
				data := generateTargets(1, rowCount, getLinearLabel)
				data.Rows[5]["label"] = corrupt
				var log bytes.Buffer
				m := train(t, records(data), quick, captureWarnings(&log))
				expected := train(t, records(table{Fields: data.Fields, Rows: slices.Delete(data.Rows, 5, 6)}), quick)
				if m.Recipe.Target.OutlierCount != 1 || m.Training.Rows != int64(rowCount-1) || !m.Recipe.Target.NonNegative {
					t.Errorf("trained on %d rows, with the target %+v", m.Training.Rows, m.Recipe.Target)
				}
				if !strings.Contains(log.String(), fmt.Sprintf("is [%g]", corrupt)) {
					t.Errorf("the log does not name the value: %s", &log)
				}
				test := generateTargets(2, 1000, getLinearLabel)
				assertR2(t, m, test, evaluate(t, expected, records(test)).R2-0.01)
			})
		}
	}
}

func TestTarget_CorruptValueIsLeftOutOfWarmStartAndValidation(t *testing.T) {
	first := train(t, records(generateTargets(1, 2000, getLinearLabel)))
	more := generateTargets(2, 2000, getLinearLabel)
	more.Rows[9]["label"] = 1e9
	second := train(t, records(more), func(o *arrowfit.TrainOptions) {
		o.From = first
		o.Validation.Data = records(more)
	})
	if second.Training.Rows != 1999 || second.Training.Validation.Rows != 1999 {
		t.Errorf("trained on %d rows and validated on %d, expected 1999", second.Training.Rows, second.Training.Validation.Rows)
	}
	assertR2(t, second, generateTargets(3, 1000, getLinearLabel), 0.97)
}

func TestTarget_NonNegativeValuesGiveNoNegativePrediction(t *testing.T) {
	getLabel := func(x, z float64, random *rand.Rand) any { return math.Exp(x + z + random.NormFloat64()/2) }
	data := generateTargets(1, 4000, getLabel)
	m := reopen(t, train(t, records(data), quick))
	if minimum := getMinPrediction(t, m, data); minimum != 0 {
		t.Errorf("lowest prediction = %g, expected 0", minimum)
	}
	refunds := generateTargets(2, 4000, func(x, _ float64, _ *rand.Rand) any { return 5 * x })
	extended := train(t, records(refunds), func(o *arrowfit.TrainOptions) { o.From = m })
	if minimum := getMinPrediction(t, extended, refunds); minimum >= 0 {
		t.Errorf("lowest prediction after a warm start on negative targets = %g", minimum)
	}
}

func inspectTarget(t *testing.T, data table) string {
	t.Helper()
	summary, err := arrowfit.Inspect(t.Context(), records(data), arrowfit.InspectOptions{Target: "label"})
	if err != nil {
		t.Fatal(err)
	}
	return summary.Columns[len(summary.Columns)-1].Detail
}

func TestTarget_IntegerAmountsAreRegressed(t *testing.T) {
	round := func(value float64) int { return int(math.Round(value)) }
	for name, getLabel := range map[string]func(x, z float64, random *rand.Rand) any{
		"price":  func(x, _ float64, r *rand.Rand) any { return round(40_000 * (5 + x + r.NormFloat64())) },
		"age":    func(x, _ float64, r *rand.Rand) any { return round(10 * (5 + x + r.NormFloat64())) },
		"count":  func(x, _ float64, r *rand.Rand) any { return int(math.Exp(x/2) * r.ExpFloat64()) },
		"rating": func(x, _ float64, r *rand.Rand) any { return min(max(round(3.5+x/2+r.NormFloat64()), 1), 5) },
		"even":   func(x, z float64, _ *rand.Rand) any { return round(5 * x * z * x * z) },
	} {
		for _, rowCount := range []int{600, 6000} {
			if detail := inspectTarget(t, generateTargets(1, rowCount, getLabel)); detail != "regress" {
				t.Errorf("%s, %d rows: %s", name, rowCount, detail)
			}
		}
	}
}

func TestTarget_IntegerCodesAreClassified(t *testing.T) {
	for _, classCount := range []int{2, 3, 7, 10, 40, 400} {
		// The rows are sorted by class and numbered, as published tables often are.
		data := testkit.Generate(1, 4000, "row,x,z,label", func(i int, random *rand.Rand) row {
			class := i * classCount / 4000
			center := rand.New(rand.NewPCG(uint64(class), 7))
			return row{"row": i, "x": 3*center.NormFloat64() + random.NormFloat64(), "z": 3*center.NormFloat64() + random.NormFloat64(), "label": class}
		})
		if detail, expected := inspectTarget(t, data), fmt.Sprintf("classify, %d classes", classCount); detail != expected {
			t.Errorf("detail = %q, expected %q", detail, expected)
		}
	}
}

func TestTarget_OptionsThatNeedClassesSelectClassification(t *testing.T) {
	ratings := generateTargets(1, 1000, func(x, _ float64, _ *rand.Rand) any { return min(max(int(3.5+x), 1), 5) })
	for name, apply := range map[string]change{
		"balance":    func(o *arrowfit.TrainOptions) { o.Balance = true },
		"perceptron": func(o *arrowfit.TrainOptions) { o.Learner = "perceptron" },
	} {
		m := train(t, records(ratings), apply, func(o *arrowfit.TrainOptions) { o.Epochs = 1 })
		if task := m.Recipe.Target.Task; task != learner.Classify {
			t.Errorf("%s: task = %s", name, task)
		}
	}
}

func TestTarget_LeakingColumnIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		getLabel func(x float64) any
		getLeak  func(x float64, random *rand.Rand) any
	}{
		"category": {func(x float64) any { return x > 1 }, func(x float64, _ *rand.Rand) any { return strconv.FormatBool(x > 1) }},
		"amount":   {func(x float64) any { return math.Exp(x) }, func(x float64, r *rand.Rand) any { return x + r.NormFloat64()/100 }},
		"missing": {func(x float64) any { return x > 2 }, func(x float64, r *rand.Rand) any {
			if x > 2 {
				return r.Float64()
			}
			return nil
		}},
	} {
		data := testkit.Generate(1, 5000, "strong,leak,label", func(_ int, random *rand.Rand) row {
			x := random.NormFloat64()
			return row{"strong": x + random.NormFloat64()/4, "leak": c.getLeak(x, random), "label": c.getLabel(x)}
		})
		var log bytes.Buffer
		train(t, records(data), quick, captureWarnings(&log))
		if !strings.Contains(log.String(), `\"leak\" by itself predicts`) || strings.Contains(log.String(), "strong") {
			t.Errorf("%s: warnings = %s", name, &log)
		}
	}
}

func TestValidation_SelectsByWeightedLoss(t *testing.T) {
	// Unweighted accuracy is highest for the first weights, which predict only the common class.
	generate := func(seed uint64) table {
		data := generateTargets(seed, 6000, func(x, z float64, r *rand.Rand) any { return x*z+r.NormFloat64()/2 > 1.8 })
		return weighted(data, func(_ int, r row) any { return map[any]float64{true: 20, false: 1}[r["label"]] })
	}
	for name, apply := range map[string]change{"balance": func(o *arrowfit.TrainOptions) { o.Balance = true }, "weight": byWeight} {
		m := train(t, records(generate(1)), apply, func(o *arrowfit.TrainOptions) {
			o.Features = []string{"x", "z"}
			o.Validation.Data = records(generate(2))
		})
		history := m.Training.Validation
		for i, check := range history.Checks {
			if best := history.Checks[history.Best]; *check.LogLoss < *best.LogLoss {
				t.Errorf("%s: check %d has loss %g, and the selected one %g", name, i, *check.LogLoss, *best.LogLoss)
			}
		}
		balanced := evaluate(t, m, records(generate(2))).BalancedAccuracy
		if balanced < 0.88 {
			t.Errorf("%s: balanced accuracy = %.3f, expected at least 0.88", name, balanced)
		}
		if reported := *history.Checks[history.Best].Accuracy; name == "balance" && math.Abs(reported-balanced) > 1e-6 {
			t.Errorf("the check's accuracy = %g, expected the balanced accuracy %g", reported, balanced)
		}
	}
}
