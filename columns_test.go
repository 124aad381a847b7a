package arrowfit_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

func reopen(t *testing.T, m *arrowfit.Model) *arrowfit.Model {
	t.Helper()
	reopened, err := model.Decode(fileBytes(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return reopened
}

// signs is rows whose label is the sign of a normal draw, which x holds as value makes it.
func signs(seed uint64, n int, value func(z float64) any) table {
	return testkit.Generate(seed, n, "x,other,label", func(_ int, r *rand.Rand) row {
		z := r.NormFloat64()
		return row{"x": value(z), "other": r.Float64(), "label": z > 0}
	})
}

func TestAColumnIsLearnedAtAnyScale(t *testing.T) {
	for name, value := range map[string]func(float64) any{
		"tiny":            func(z float64) any { return z * 1e-12 },
		"beyond float32":  func(z float64) any { return z * 1e-200 },
		"huge":            func(z float64) any { return z * 1e300 },
		"large offset":    func(z float64) any { return 1e9 + z/100 },
		"one or missing":  func(z float64) any { return map[bool]any{true: 1.0}[z > 0] },
		"zero or missing": func(z float64) any { return map[bool]any{true: 0.0}[z > 0] },
		"text or missing": func(z float64) any { return map[bool]any{true: "yes"}[z > 0] },
	} {
		t.Run(name, func(t *testing.T) {
			wantAccuracy(t, reopen(t, train(t, records(signs(1, 3000, value)), quick)), signs(2, 1000, value), 0.97)
		})
	}
}

func TestOneWildCellDoesNotSpoilItsColumn(t *testing.T) {
	same := func(z float64) any { return z }
	for _, rows := range []int{40, 5000} {
		for _, wild := range []float64{1e9, 5e19, -1e308, math.NaN(), math.Inf(1)} {
			for _, name := range []string{"snp", "perceptron"} {
				data := signs(1, rows, same)
				data.Rows[11]["x"] = wild
				m := reopen(t, train(t, records(data), func(o *arrowfit.TrainOptions) { o.Learner, o.Epochs = name, 200_000/rows/20 }))
				if x := m.Recipe.Columns[0]; x.Wild+x.Missing != 1 || x.Deviation[0] > 1.5 {
					t.Errorf("%d rows, %g: %+v", rows, wild, x)
				}
				if rows > 1000 {
					wantAccuracy(t, m, signs(2, 1000, same), 0.97)
				}
			}
		}
	}
}

func TestARareClassInALongTailIsFound(t *testing.T) {
	tail := func(seed uint64) table {
		return testkit.Generate(seed, 40_000, "x,other,label", func(_ int, r *rand.Rand) row {
			z := r.NormFloat64()
			return row{"x": math.Exp(z), "other": r.NormFloat64(), "label": z > 2.5758}
		})
	}
	if recall := evaluate(t, train(t, records(tail(1))), records(tail(2))).PerClass[1].Recall; recall < 0.85 {
		t.Errorf("recall %.3f", recall)
	}
}

func TestColumnsThatCannotHelpAreLeftOut(t *testing.T) {
	data := testkit.Generate(1, 400, "id,customerId,year,dose,shop_id,note,constant,empty,tags,x,label", func(i int, r *rand.Rand) row {
		x := r.NormFloat64()
		return row{
			"id": i, "customerId": 7 * i, "year": 1600 + i, "dose": i, "shop_id": i % 9, "note": fmt.Sprint("note ", i),
			"constant": 14.62, "tags": make([]int, 1+i%3), "x": x, "label": x > 0,
		}
	}).As("tags", arrow.ListOf(arrow.PrimitiveTypes.Int64))
	m := train(t, records(data), quick)
	if got, want := slices.Sorted(slices.Values(ignoredNames(m))), []string{"constant", "customerId", "empty", "id", "note", "tags"}; !slices.Equal(got, want) {
		t.Errorf("ignored %q", got)
	}
	without := train(t, records(data), quick, func(o *arrowfit.TrainOptions) { o.Ignore = ignoredNames(m) })
	if !reflect.DeepEqual(without.State, m.State) {
		t.Error("a column that was left out had an effect")
	}
	named := train(t, records(data), quick, func(o *arrowfit.TrainOptions) { o.Features = []string{"id", "note"} })
	if got := named.Recipe.Sources(); !slices.Equal(got, []string{"id", "note"}) {
		t.Errorf("features %q", got)
	}
	_, err := tryTrain(t, records(data), func(o *arrowfit.TrainOptions) { o.Features = []string{"tags"} })
	wantError(t, err, `"tags"`, "differ in length")
	_, err = tryTrain(t, records(data), func(o *arrowfit.TrainOptions) { o.Features = []string{"constant"} })
	wantError(t, err, "no column to learn from")
}

func TestManyDistinctTextsGiveABoundedWidth(t *testing.T) {
	words := func(seed uint64, n int) table {
		return testkit.Generate(seed, n, "word,label", func(i int, r *rand.Rand) row {
			if i < n/2 { // the frequent words come only after a great many rare ones
				return row{"word": fmt.Sprint("rare", seed, i), "label": false}
			}
			word := r.IntN(20)
			return row{"word": fmt.Sprint("common", word), "label": word%2 == 0}
		})
	}
	m := train(t, records(words(1, 200_000)), quick, func(o *arrowfit.TrainOptions) { o.Memory = 1 << 20 })
	if word := m.Recipe.Columns[0]; !word.Partial || word.OneHotCount() != 20 {
		t.Errorf("%d categories, partial %v", word.OneHotCount(), word.Partial)
	}
	wantAccuracy(t, m, words(2, 1000), 1)
}

func TestPredictMatchesColumnsByName(t *testing.T) {
	data := testkit.Rings(1, 500)
	m := train(t, records(data), quick)
	want := predict(t, m, records(data))
	reordered := table{Fields: slices.Clone(data.Fields), Rows: data.Rows}
	slices.Reverse(reordered.Fields)
	reordered.Fields[0] = arrow.Field{Name: "extra", Type: arrow.BinaryTypes.String, Nullable: true}
	coded := data.As("city", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String})
	for name, variant := range map[string]arrowfit.Data{
		"reordered": records(reordered), "dictionary": arrowfit.Records(coded.Reader(2)), "csv": arrowfit.Files(data.Write(t, "d.csv")),
	} {
		if !reflect.DeepEqual(predict(t, m, variant), want) {
			t.Errorf("%s: other predictions", name)
		}
	}
	o := arrowfit.PredictOptions{Config: config(t)}
	_, err := arrowfit.Predict(t.Context(), m, records(table{Fields: data.Fields[2:], Rows: data.Rows}), o)
	wantError(t, err, `no column "x", "y"`)
	numbered := testkit.Generate(1, 5, "x,y,noise,city", func(i int, _ *rand.Rand) row { return row{"city": i} })
	_, err = arrowfit.Predict(t.Context(), m, records(numbered), o)
	wantError(t, err, `column "city" has type int64`, "text")
}

func TestGapsAndUnseenLabelsAreCounted(t *testing.T) {
	m, data := train(t, records(testkit.Rings(1, 500)), quick), testkit.Rings(2, 100)
	data.Rows[0]["city"], data.Rows[1]["city"], data.Rows[2]["city"] = "Rome", "Rome", nil
	data.Rows[3]["y"], data.Rows[4]["y"] = nil, math.Inf(-1)
	data.Rows[5]["label"], data.Rows[6]["label"] = "middle", nil
	for _, explain := range []bool{false, true} {
		e, err := arrowfit.Evaluate(t.Context(), m, records(data), arrowfit.EvaluateOptions{Config: config(t), Explain: explain})
		if err != nil {
			t.Fatal(err)
		}
		want := []pipeline.Gap{{Column: "y", Missing: 2}, {Column: "city", Missing: 1, Unknown: 2}}
		if !slices.Equal(e.Gaps, want) || e.Rows != 99 || e.Unlabelled != 1 || e.UnseenLabels != 1 {
			t.Errorf("gaps %+v, %d rows, %d unlabelled, %d unseen", e.Gaps, e.Rows, e.Unlabelled, e.UnseenLabels)
		}
		if right := e.Confusion[0][0] + e.Confusion[1][1]; e.Accuracy != right/99 {
			t.Errorf("accuracy %g with %g right", e.Accuracy, right)
		}
	}
}

func TestImportanceFindsTheColumnsThatMatter(t *testing.T) {
	trained, err := tryTrain(t, records(testkit.Rings(1, 2000)), func(o *arrowfit.TrainOptions) { o.Explain = true })
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range trained.Insight.Importance {
		if matters := column.Column == "x" || column.Column == "y"; matters != (column.LossIncrease > 0.2) {
			t.Errorf("%+v", column)
		}
	}
}

func complexType(re, im string) arrow.DataType {
	return arrow.StructOf(arrow.Field{Name: im, Type: arrow.PrimitiveTypes.Float64, Nullable: true}, arrow.Field{Name: re, Type: arrow.PrimitiveTypes.Float64, Nullable: true})
}

// sectors is complex rows that k sectors of a linear sum separate with a margin.
// Each holds its two values in every way that a table can.
func sectors(seed uint64, n, k int) table {
	return testkit.Generate(seed, n, "ar,ai,br,bi,a,b,list,res,ims,label", func(_ int, r *rand.Rand) row {
		class := r.IntN(k)
		sum := cmplx.Rect(1+r.Float64(), 2*math.Pi*(float64(class)+0.2+0.6*r.Float64())/float64(k))
		b := complex(r.NormFloat64(), r.NormFloat64())
		a := (sum - (0.3-0.5i)*b) / (0.6 + 0.8i)
		return row{
			"ar": real(a), "ai": imag(a), "br": real(b), "bi": imag(b), "label": 5 * class,
			"a": row{"re": real(a), "im": imag(a)}, "b": row{"real": real(b), "imag": imag(b)},
			"list": []row{{"re": real(a), "im": imag(a)}, {"re": real(b), "im": imag(b)}},
			"res":  []float64{real(a), real(b)}, "ims": []float64{imag(a), imag(b)},
		}
	}).As("a", complexType("re", "im")).As("b", complexType("real", "imag")).As("list", arrow.ListOf(complexType("re", "im"))).
		As("res", arrow.ListOf(arrow.PrimitiveTypes.Float64)).As("ims", arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float64))
}

func TestComplexColumnsKeepTheirPhaseInEveryForm(t *testing.T) {
	for _, k := range []int{2, 12} {
		data := sectors(1, 400, k)
		var want *arrowfit.Model
		for _, columns := range []arrowfit.Columns{
			{Features: []string{"a", "b"}},
			{Features: []string{"list"}},
			{Features: []string{"ar"}, Complex: []string{"ar:ai", "br:bi"}},
			{Features: []string{"res"}, Complex: []string{"res:ims"}},
		} {
			m := train(t, records(data), func(o *arrowfit.TrainOptions) {
				o.Features, o.Complex, o.Learner, o.Options = columns.Features, columns.Complex, "mvn", map[string]string{"form": "neuron"}
			})
			if wantAccuracy(t, reopen(t, m), data, 1); m.Training.Convergence != "converged" || m.Recipe.Inputs().Complex != 2 {
				t.Errorf("k = %d, %+v: %s with inputs %+v", k, columns, m.Training.Convergence, m.Recipe.Inputs())
			}
			if want == nil {
				want = m
			} else if !reflect.DeepEqual(m.State, want.State) {
				t.Errorf("k = %d, %+v: other weights", k, columns)
			}
		}
	}
}

func TestEveryLearnerTakesComplexAndBicomplexColumns(t *testing.T) {
	for _, name := range []string{"snp", "mvn", "bcmvn", "perceptron"} {
		for _, joined := range [][]string{{"ar:ai", "br:bi"}, {"ar:ai:br:bi"}} {
			m := train(t, records(sectors(1, 1000, 2)), func(o *arrowfit.TrainOptions) { o.Learner, o.Features, o.Complex = name, []string{"ar"}, joined })
			wantAccuracy(t, m, sectors(2, 500, 2), 0.97)
		}
	}
}

func TestAVectorOfAnotherLengthNamesItsRow(t *testing.T) {
	data := sectors(1, 300, 2)
	data.Rows[250]["res"] = []float64{1, 2, 3}
	_, err := tryTrain(t, arrowfit.Records(data.Reader(100)), func(o *arrowfit.TrainOptions) { o.Features = []string{"res"} })
	wantError(t, err, `column "res", row 251`, "3 values, not 2")
}

func TestInspectSaysHowEachColumnWouldBeUsed(t *testing.T) {
	data := testkit.Generate(1, 50, "id,x,word,label", func(i int, r *rand.Rand) row {
		return row{"id": i, "x": []any{nil, math.NaN(), r.Float64(), 1.0, 2.0}[i%5], "word": []string{"", "a"}[i%2], "label": []any{nil, 1, 2, 2, 1}[i%5]}
	})
	survey, err := arrowfit.Inspect(t.Context(), records(data), arrowfit.InspectOptions{Target: "label"})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(survey.Rows)
	for _, c := range survey.Columns {
		got += fmt.Sprint(", ", c.Name, " ", c.Type, " ", c.Missing, " ", c.Use)
	}
	if want := "50, id int64 0 ignored, x float64 20 feature, word utf8 25 feature, label int64 10 target"; got != want {
		t.Errorf("got %s", got)
	}
}
