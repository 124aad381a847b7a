package arrowfit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

// scoreHoldout trains the default learner on the first 80% of data, and returns its
// accuracy, or R², on the rest.
func scoreHoldout(t *testing.T, data table) float64 {
	t.Helper()
	trainingRows := len(data.Rows) * 4 / 5
	m := train(t, records(data.Slice(0, trainingRows)))
	result := evaluate(t, m, records(data.Slice(trainingRows, len(data.Rows))))
	if result.Regression != nil {
		return result.R2
	}
	return result.Accuracy
}

// generateCodeEffects returns rows whose label depends on which of codeCount unordered codes they have.
func generateCodeEffects(rowCount, codeCount int, format func(code int) any) table {
	random := rand.New(rand.NewPCG(7, 0))
	effects := make([]float64, codeCount)
	for i := range effects {
		effects[i] = random.NormFloat64()
	}
	return testkit.Generate(1, rowCount, "code,x,label", func(_ int, r *rand.Rand) row {
		code := r.IntN(codeCount)
		return row{"code": format(5000 + 3*code), "x": r.NormFloat64(), "label": effects[code] + 0.2*r.NormFloat64()}
	})
}

// generateReviews returns texts of random words, of which one tells the label.
func generateReviews(separator string, getWord func(index int) string) table {
	return testkit.Generate(1, 2500, "review,label", func(_ int, r *rand.Rand) row {
		label := r.IntN(2)
		words := make([]string, 9)
		for i := range words {
			words[i] = getWord(6 + r.IntN(300))
		}
		words[r.IntN(len(words))] = getWord(3*label + r.IntN(3))
		return row{"review": strings.Join(words, separator), "label": label}
	})
}

func TestDefaultModel_LearnsEveryKindOfColumn(t *testing.T) {
	start := time.Date(2023, 1, 2, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		data     table
		minScore float64
	}{
		"sentinel value": {testkit.Generate(1, 8000, "x,other,label", func(i int, r *rand.Rand) row {
			x := r.NormFloat64()
			isPositive := x > 0
			if i%50 == 0 {
				x = -9999
			}
			return row{"x": x, "other": r.NormFloat64(), "label": isPositive}
		}), 0.975},
		"informative missing value": {testkit.Generate(1, 6000, "rating,other,label", func(_ int, r *rand.Rand) row {
			// The mean rating is 3, so imputing it would hide the missing ones among the others.
			if r.IntN(4) == 0 {
				return row{"other": r.NormFloat64(), "label": true}
			}
			return row{"rating": 1 + r.IntN(5), "other": r.NormFloat64(), "label": false}
		}), 0.99},
		"integer codes":    {generateCodeEffects(10_000, 300, func(code int) any { return code }), 0.92},
		"high cardinality": {generateCodeEffects(60_000, 3000, func(code int) any { return fmt.Sprint("sku", code) }), 0.9},
		"numbers as strings": {testkit.Generate(1, 3000, "amount,label", func(_ int, r *rand.Rand) row {
			amount := 100 * r.Float64()
			return row{"amount": fmt.Sprintf("%.2f", amount), "label": amount}
		}), 0.99},
		"hour and weekday": {testkit.Generate(1, 9000, "at,label", func(i int, r *rand.Rand) row {
			at := start.Add(time.Duration(i) * time.Hour)
			level := 20*math.Sin(float64(at.Hour())/2) + 3*r.NormFloat64()
			if at.Weekday() == time.Sunday {
				level += 40
			}
			return row{"at": at.Format(time.RFC3339), "label": level}
		}), 0.93},
		"irrelevant time a year later": {testkit.Generate(1, 6000, "at,x,y,label", func(i int, r *rand.Rand) row {
			at := start.AddDate(i/4800, 0, 0).Add(time.Duration(r.IntN(40_000)) * time.Minute)
			x := r.NormFloat64()
			y := r.NormFloat64()
			return row{"at": at.Format(time.RFC3339), "x": x, "y": y, "label": 3*x + 2*x*y + 0.7*r.NormFloat64()}
		}), 0.92},
		"free text":           {generateReviews(" ", func(index int) string { return fmt.Sprint("word", index) }), 0.97},
		"text without spaces": {generateReviews("", func(index int) string { return string(rune(0x4e00+index)) + "的" }), 0.97},
	} {
		t.Run(name, func(t *testing.T) {
			if score := scoreHoldout(t, c.data); score < c.minScore {
				t.Errorf("score = %.4f, expected at least %g", score, c.minScore)
			}
		})
	}
}

func TestWarmStart_LearnsNewCategoriesAndFormerlyConstantColumn(t *testing.T) {
	generateDay := func(day int) table {
		return testkit.Generate(uint64(day), 6000, "product,discounted,x,label", func(_ int, r *rand.Rand) row {
			product := 20*day + r.IntN(20)
			isDiscounted := day > 0 && r.IntN(4) == 0
			return row{"product": fmt.Sprint("p", product), "discounted": isDiscounted, "x": r.NormFloat64(), "label": product%3 == 0 || isDiscounted}
		})
	}
	first := train(t, records(generateDay(0)))
	second := train(t, records(generateDay(1)), func(o *arrowfit.TrainOptions) { o.From = first })
	if accuracy := evaluate(t, second, records(generateDay(1))).Accuracy; accuracy < 0.97 {
		t.Errorf("accuracy = %.4f, expected at least 0.97", accuracy)
	}
}

func TestPredict_VariantOfCategoryMatchesIt(t *testing.T) {
	generate := func(spellings ...string) table {
		return testkit.Generate(1, 400, "city,label", func(i int, _ *rand.Rand) row {
			return row{"city": spellings[i%len(spellings)], "label": fmt.Sprint("class ", i%len(spellings))}
		})
	}
	for _, form := range []string{"network", "neuron"} {
		m := train(t, records(generate("Bern ", "Z\u00fcrich", "Gene\u0300ve", "Sion", " Sion")), quick, func(o *arrowfit.TrainOptions) {
			o.Epochs = 20
			o.Options = map[string]string{"form": form}
		})
		wantAccuracy(t, m, generate("Bern", "Zu\u0308rich", "Gen\u00e8ve", "Sion", " Sion"), 1)
	}
}
