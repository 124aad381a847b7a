package training_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// generateMixed returns rows with every kind of column. The feature n is the row's index.
func generateMixed(rowCount int) testkit.Table {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	return testkit.Generate(1, rowCount, "n,amount,shop,city,email,title,review,at,label", func(i int, r *rand.Rand) testkit.Row {
		shop := r.IntN(100)
		row := testkit.Row{
			"n":      i,
			"amount": r.ExpFloat64(),
			"shop":   shop,
			"city":   []string{"Oslo", "Oslo", "Lima", ""}[r.IntN(4)],
			"email":  fmt.Sprintf("user%d@example.com", r.IntN(rowCount/3)),
			"title":  fmt.Sprintf("level%d clerk%d", r.IntN(30), r.IntN(rowCount/100)),
			"review": fmt.Sprintf("w%d w%d w%d w%d", r.IntN(50), r.IntN(50), r.IntN(50), r.IntN(500)),
			"at":     start.Add(time.Duration(r.IntN(1e5)) * time.Minute).Format(time.RFC3339),
			"label":  shop*shop%7 < 2,
		}
		if i%10 == 0 {
			row["amount"] = nil
			row["review"] = nil
		}
		return row
	}).As("at", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"})
}

func encodeModel(t *testing.T, m *arrowfit.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if _, err := m.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func reopenModel(t *testing.T, m *arrowfit.Model) *arrowfit.Model {
	t.Helper()
	reopened, err := model.Decode(encodeModel(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return reopened
}

func listColumns(job learner.Job) (names []string) {
	for _, column := range job.Columns {
		names = append(names, strings.TrimSuffix(column.Name+"."+column.Part, ".")+":"+string(column.Kind))
	}
	return names
}

// formatRow returns all the inputs of one row.
func formatRow(batch learner.Batch, row int) string {
	text := fmt.Sprint(batch.Row(row), batch.RowRanks(row), batch.RowCategories(row))
	for k := range batch.TextCount() {
		text += fmt.Sprint(batch.RowTokens(row, k))
	}
	return text
}

func TestTypedPlan_DescribesEveryEncoding(t *testing.T) {
	r := &recorder{plan: typedPlan}
	r.trainModel(t, readWhole(generateMixed(3000)), arrowfit.TrainOptions{Preset: learner.FastPreset})
	expected := []string{
		"n:number", "amount:number", "shop:number", "shop.code:category", "city:category", "email:category",
		"title:category", "title.tokens:text", "title.length:number", "review:text", "review.length:number",
		"at:time", "at.hour:number", "at.weekday:number", "at.day:number", "at.yearday:number",
	}
	if actual := listColumns(r.job); !slices.Equal(actual, expected) {
		t.Errorf("columns = %q, expected %q", actual, expected)
	}
	for _, c := range []struct {
		name, part  string
		cardinality int
	}{{"city", "", 4}, {"shop", "code", 102}, {"shop", "", 100}, {"at", "weekday", 7}} {
		if actual := r.getColumn(t, c.name, c.part).Cardinality; actual != c.cardinality {
			t.Errorf("cardinality of %s %s = %d, expected %d", c.name, c.part, actual, c.cardinality)
		}
	}
	if r.job.Preset != learner.FastPreset || r.job.Split != learner.RandomSplit || r.job.Memory <= 0 {
		t.Errorf("preset %q, split %q, memory %d", r.job.Preset, r.job.Split, r.job.Memory)
	}
}

// Without texts, the first of separate passes is not cached and the others are.
func TestTypedPlan_TrainingAndPredictionGetSameInputs(t *testing.T) {
	const rowCount, epochCount = 3000, 3
	data := generateMixed(rowCount)
	for _, ignored := range [][]string{nil, {"title", "review"}} {
		r := &recorder{plan: typedPlan}
		r.plan.ExtendMax = true
		m := r.trainModel(t, arrowfit.Records(data.Reader(700)), arrowfit.TrainOptions{Epochs: epochCount, Ignore: ignored})
		predicted := r.recordPrediction(t, reopenModel(t, m), readWhole(data))
		rowByInputs := map[string]int{}
		for i := range rowCount {
			rowByInputs[formatRow(predicted, i)] = i
		}
		foldsByRow := make([][]int32, rowCount)
		for i := range r.trained.Rows {
			row, ok := rowByInputs[formatRow(r.trained, i)]
			if !ok || (r.trained.Classes[i] == 1) != data.Rows[row]["label"] {
				t.Fatalf("ignoring %q: training row %d matches no predicted row and label: %s", ignored, i, formatRow(r.trained, i))
			}
			foldsByRow[row] = append(foldsByRow[row], r.trained.Folds[i])
		}
		for row, folds := range foldsByRow {
			if len(folds) != epochCount || slices.Min(folds) != slices.Max(folds) {
				t.Fatalf("row %d has the folds %v, expected one fold %d times", row, folds, epochCount)
			}
		}
	}
}

func TestTypedPlan_BatchesIgnoreFormatMemoryAndThreads(t *testing.T) {
	data := generateMixed(70_000) // more rows than the samples hold, and more keys than the first count does
	expected := &recorder{plan: typedPlan}
	expectedModel := encodeModel(t, expected.trainModel(t, readWhole(data), arrowfit.TrainOptions{Threads: 1}))
	for name, variant := range map[string]struct {
		data   arrowfit.Data
		config arrowfit.Config
	}{
		"spilled": {arrowfit.Records(data.Reader(997)), arrowfit.Config{Memory: 1 << 20, Threads: 5}},
		"parquet": {arrowfit.Files(data.Write(t, "d.parquet")), arrowfit.Config{}},
		"csv":     {arrowfit.Files(data.Write(t, "d.csv")), arrowfit.Config{}},
	} {
		actual := &recorder{plan: typedPlan}
		m := actual.trainModel(t, variant.data, arrowfit.TrainOptions{Config: variant.config})
		if !reflect.DeepEqual(actual.trained, expected.trained) || !bytes.Equal(encodeModel(t, m), expectedModel) {
			t.Errorf("%s: the batches or the model differ", name)
		}
	}
}

func TestVocabulary_HoldsRecurringValuesByFrequency(t *testing.T) {
	const rowCount = 100_000
	// Value 0 fills half of the rows, 20,000 values occur twice, and the others once.
	data := testkit.Generate(1, rowCount, "sku,label", func(i int, _ *rand.Rand) testkit.Row {
		value := i / 2 % 25_000
		if i%2 == 0 {
			value = 0
		} else if value >= 20_000 {
			value = rowCount + i
		} else {
			value++
		}
		return testkit.Row{"sku": "s" + strconv.Itoa(value), "label": i%3 == 0}
	})
	r := &recorder{plan: typedPlan}
	m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{})
	if actual := r.getColumn(t, "sku", "").Cardinality; actual != learner.FirstCategory+20_001 {
		t.Errorf("cardinality = %d, expected %d", actual, learner.FirstCategory+20_001)
	}
	probe := testkit.Table{Fields: data.Fields, Rows: []testkit.Row{{"sku": "s0"}, data.Rows[rowCount-1], {"sku": ""}, {}}}
	expected := []int32{learner.FirstCategory, learner.UnknownCategory, learner.MissingCategory, learner.MissingCategory}
	if actual := r.recordPrediction(t, m, readWhole(probe)).Categories; !slices.Equal(actual, expected) {
		t.Errorf("indices = %v, expected %v", actual, expected)
	}
}

func TestModelFile_HoldsNoPersonalValues(t *testing.T) {
	data := generateMixed(3000)
	for i, row := range data.Rows {
		row["title"] = strings.Repeat("confidential", 9) + strconv.Itoa(i%2)
	}
	for _, plan := range []learner.Plan{typedPlan, {}} {
		r := &recorder{plan: plan}
		m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{})
		file := encodeModel(t, m)
		for _, value := range []string{"@example.com", "confidential", "w12 "} {
			if bytes.Contains(file, []byte(value)) {
				t.Errorf("typed %v: the model holds %q", plan.Typed, value)
			}
		}
		if sources := m.Recipe.Sources(); !bytes.Contains(file, []byte("Oslo")) || !slices.Contains(sources, "email") || !slices.Contains(sources, "title") {
			t.Errorf("typed %v: features = %q, expected email, title and a readable city", plan.Typed, sources)
		}
	}
}

func TestSurvey_SendsOnlyItsFoldsAndCanRevisePlan(t *testing.T) {
	const foldLimit = learner.FoldCount / 10
	r := &recorder{plan: typedPlan, revisedPlan: &learner.Plan{Typed: true, Folds: true, Epochs: 2}}
	r.plan.Survey = true
	r.plan.SurveyFolds = foldLimit
	data := generateMixed(5000)
	m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{Features: []string{"n", "city"}})
	getSelected := func(batch learner.Batch) map[float32]int32 {
		foldByFeature := map[float32]int32{}
		for i, fold := range batch.Folds {
			if fold < foldLimit {
				foldByFeature[batch.Features[i]] = fold
			}
		}
		return foldByFeature
	}
	expected := getSelected(r.trained)
	if r.surveyed.Rows != len(expected) || !reflect.DeepEqual(getSelected(r.surveyed), expected) || len(expected) < 400 || len(expected) > 600 {
		t.Errorf("surveyed %d rows, expected the %d of the first folds, about 500", r.surveyed.Rows, len(expected))
	}
	if len(r.surveyed.Ranks) == 0 || len(r.trained.Ranks) > 0 || r.trained.Rows != 10_000 || m.Recipe.Columns[0].Knots != nil {
		t.Errorf("trained on %d rows with %d ranks, expected 10000 with none, and no saved knots", r.trained.Rows, len(r.trained.Ranks))
	}
	r.recordPrediction(t, reopenModel(t, m), readWhole(data))
}

func TestErrDone_EndsTrainingAfterGrowingBatches(t *testing.T) {
	const stepRows = 96
	r := &recorder{plan: learner.Plan{Typed: true, OnePass: true, Epochs: 1000, StepRows: stepRows}, rowLimit: 25_000}
	m := r.trainModel(t, readWhole(testkit.Rings(1, 10_000)), arrowfit.TrainOptions{})
	if m.Training.Epochs != (r.trained.Rows+9999)/10_000 || r.trained.Rows > 32_000 {
		t.Errorf("recorded %d epochs for %d rows, expected at most 32000 rows", m.Training.Epochs, r.trained.Rows)
	}
	sizes := r.batchSizes
	if !slices.IsSorted(sizes) || sizes[0] >= sizes[len(sizes)-1] || slices.ContainsFunc(sizes, func(size int) bool { return size%stepRows != 0 }) {
		t.Errorf("batch sizes = %v, expected growing multiples of %d", sizes, stepRows)
	}
}

func TestStringColumn_IsParsedOnlyIfItHoldsAnotherKind(t *testing.T) {
	for name, c := range map[string]struct {
		format   func(i int) string
		expected model.Kind
	}{
		"amounts":          {func(i int) string { return fmt.Sprintf(" %.2f", float64(i)/7) }, "number"},
		"with placeholder": {func(i int) string { return []string{strconv.Itoa(i), "n/a"}[i%2] }, "number"},
		"few integers":     {func(i int) string { return strconv.Itoa(i % 3) }, "number"},
		"dates":            {func(i int) string { return fmt.Sprintf("2024-03-%02d", 1+i%28) }, "time"},
		"booleans":         {func(i int) string { return []string{"true", "False", ""}[i%3] }, "boolean"},
		"zero-padded":      {func(i int) string { return fmt.Sprintf("%03d", i%200) }, "text"},
		"long digits":      {func(i int) string { return fmt.Sprintf("4%018d", i%200) }, "text"},
		"grades":           {func(i int) string { return []string{"1", "2", "3+"}[i%3] }, "text"},
		"infinity":         {func(i int) string { return []string{"inf", "nan", "0x10"}[i%3] }, "text"},
	} {
		data := testkit.Generate(1, 600, "before,x,after,label", func(i int, r *rand.Rand) testkit.Row {
			return testkit.Row{"before": r.Float64(), "x": c.format(i), "after": []string{"a", "b"}[r.IntN(2)], "label": r.IntN(2)}
		})
		r := &recorder{plan: typedPlan}
		m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{})
		if actual := m.Recipe.Columns[1].Kind; actual != c.expected {
			t.Errorf("%s: kind = %s, expected %s", name, actual, c.expected)
		}
		predicted := r.recordPrediction(t, reopenModel(t, m), arrowfit.Files(data.Write(t, "d.csv")))
		var trainedRows, predictedRows []string
		for i := range predicted.Rows {
			trainedRows = append(trainedRows, formatRow(r.trained, i))
			predictedRows = append(predictedRows, formatRow(predicted, i))
		}
		if !slices.Equal(slices.Sorted(slices.Values(trainedRows)), slices.Sorted(slices.Values(predictedRows))) {
			t.Errorf("%s: training and prediction got different inputs", name)
		}
	}
}

func TestNumberColumn_RefusesUnparsableStringByRow(t *testing.T) {
	data := testkit.Rings(1, 100)
	m := (&recorder{plan: typedPlan}).trainModel(t, readWhole(data), arrowfit.TrainOptions{Features: []string{"x"}})
	texts := testkit.Generate(1, 3, "x,label", func(i int, _ *rand.Rand) testkit.Row {
		return testkit.Row{"x": []string{"1.5", "", "tall"}[i], "label": "inner"}
	})
	_, err := arrowfit.Evaluate(t.Context(), m, readWhole(texts), arrowfit.EvaluateOptions{})
	if expected := `column "x", row 3: the text "tall" is not a number`; err == nil || err.Error() != expected {
		t.Errorf("error = %v, expected %s", err, expected)
	}
}

func TestDeclaredColumn_IsCategoryInEveryFormatAndType(t *testing.T) {
	integers := testkit.Generate(1, 300, "code,label", func(i int, _ *rand.Rand) testkit.Row { return testkit.Row{"code": i % 5 * (i % 3), "label": i%2 == 0} })
	texts := testkit.Generate(1, 300, "code,label", func(i int, _ *rand.Rand) testkit.Row {
		return testkit.Row{"code": strconv.Itoa(integers.Rows[i]["code"].(int)), "label": i%2 == 0}
	})
	sources := []string{
		integers.Write(t, "d.parquet"), integers.Write(t, "d.csv"), texts.Write(t, "d.arrow"), integers.As("code", arrow.PrimitiveTypes.Float32).Write(t, "d.parquet"),
	}
	for _, columns := range []arrowfit.Columns{{Categorical: []string{"code"}}, {Text: []string{"code"}}} {
		var expected []int32
		for _, trainingPath := range sources {
			r := &recorder{plan: typedPlan}
			m := reopenModel(t, r.trainModel(t, arrowfit.Files(trainingPath), arrowfit.TrainOptions{Columns: columns}))
			for _, path := range sources {
				actual := r.recordPrediction(t, m, arrowfit.Files(path)).Categories
				if expected == nil {
					expected = actual
				}
				if len(actual) != 300 || slices.Min(actual) != learner.FirstCategory || !slices.Equal(actual, expected) {
					t.Fatalf("%+v: training on %s and predicting %s gave the indices %v", columns, trainingPath, path, actual)
				}
			}
		}
	}
}

func TestDeclaredColumn_TreatsNegativeZeroAsZeroAndNaNAsMissing(t *testing.T) {
	data := testkit.Generate(1, 40, "code,label", func(i int, _ *rand.Rand) testkit.Row {
		return testkit.Row{"code": []float64{0, math.Copysign(0, -1), 0.5, math.NaN()}[i%4], "label": i%2 == 0}
	})
	r := &recorder{plan: typedPlan}
	m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{Categorical: []string{"code"}})
	if c := m.Recipe.Columns[0]; !slices.Equal(c.Vocabulary.Values, model.Labels{"0", "0.5"}) || c.Missing != 10 {
		t.Errorf("values = %q with %d missing, expected 0 and 0.5 with 10", c.Vocabulary.Values, c.Missing)
	}
}

func TestWarmStart_GrowsRecipeOnlyIfPlanIsGrowable(t *testing.T) {
	generateDay := func(products []string, promotionCount int) testkit.Table {
		return testkit.Generate(1, 200, "promotion,product,label", func(i int, r *rand.Rand) testkit.Row {
			return testkit.Row{"promotion": i % promotionCount, "product": products[i%len(products)], "label": r.IntN(2)}
		})
	}
	firstDay := generateDay([]string{"a", "a", "b"}, 1)
	secondDay := generateDay([]string{"c"}, 2)
	for isGrowable, expected := range map[bool][]int32{true: {2, 3, 4}, false: {2, 3, learner.UnknownCategory}} {
		r := &recorder{plan: learner.Plan{Typed: true, Ranks: true, Growable: isGrowable}}
		first := reopenModel(t, r.trainModel(t, readWhole(firstDay), arrowfit.TrainOptions{Preset: learner.BestPreset}))
		firstFile := encodeModel(t, first)
		second := reopenModel(t, r.trainModel(t, arrowfit.Files(secondDay.Write(t, "d.csv")), arrowfit.TrainOptions{From: first}))
		if actual := r.recordPrediction(t, second, readWhole(generateDay([]string{"a", "b", "c"}, 2))).Categories[:3]; !slices.Equal(actual, expected) {
			t.Errorf("growable %v: indices = %v, expected %v", isGrowable, actual, expected)
		}
		if slices.Contains(second.Recipe.Sources(), "promotion") != isGrowable || (len(second.Recipe.Ignored) == 0) != isGrowable {
			t.Errorf("growable %v: features %q, ignored %v", isGrowable, second.Recipe.Sources(), second.Recipe.Ignored)
		}
		if second.Training.Preset != learner.BestPreset || !bytes.Equal(encodeModel(t, first), firstFile) {
			t.Errorf("preset = %q, expected best, and the first model unchanged", second.Training.Preset)
		}
		// The new data need not have a column that the model ignores.
		r.trainModel(t, arrowfit.Files(testkit.Table{Fields: secondDay.Fields[1:], Rows: secondDay.Rows}.Write(t, "d.csv")), arrowfit.TrainOptions{From: first})
	}
}

func TestTransform_WritesTypedInputs(t *testing.T) {
	data := generateMixed(3000)
	r := &recorder{plan: typedPlan}
	r.plan.ExtendMax = true
	m := r.trainModel(t, readWhole(data), arrowfit.TrainOptions{})
	expected := r.recordPrediction(t, m, readWhole(data))
	path := filepath.Join(t.TempDir(), "inputs.parquet")
	if _, err := arrowfit.TransformTo(t.Context(), m, arrowfit.Records(data.Reader(999)), arrowfit.Destination{Path: path}, arrowfit.PredictOptions{}); err != nil {
		t.Fatal(err)
	}
	columns := testkit.ReadFile(t, path)
	for _, row := range []int{0, 1, 2999} {
		hour := r.getColumn(t, "at", "hour").Offset
		tokens, _ := expected.RowTokens(row, r.getColumn(t, "review", "").Offset)
		for name, value := range map[string]any{
			"at.hour":       expected.Row(row)[hour],
			"at.hour.rank":  expected.RowRanks(row)[hour],
			"max":           slices.Max(expected.Row(row)),
			"city.category": expected.RowCategories(row)[r.getColumn(t, "city", "").Offset],
			"review.tokens": strings.ReplaceAll(fmt.Sprint(tokens), " ", ","),
		} {
			if actual := columns[name][row]; actual != fmt.Sprint(value) {
				t.Errorf("%s of row %d = %s, expected %v", name, row, actual, value)
			}
		}
	}
}

func TestCheckpoint_RefusesOtherPresetAndFormat1(t *testing.T) {
	data := testkit.Rings(1, 500)
	options := arrowfit.TrainOptions{Target: "label", Learner: "recorder", Epochs: 9, CheckpointEvery: time.Nanosecond}
	options.Checkpoint = filepath.Join(t.TempDir(), "run.ckpt")
	r := &recorder{plan: typedPlan}
	r.register(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := options
	interrupted.Progress = func(progress arrowfit.Progress) {
		if progress.Phase == "training" && progress.Done >= 1500 {
			cancel()
		}
	}
	if _, err := arrowfit.Train(ctx, readWhole(data), interrupted); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, expected a cancellation", err)
	}
	options.Preset = learner.FastPreset
	if _, err := r.tryTraining(t, readWhole(data), options); err == nil || !strings.Contains(err.Error(), "other options") {
		t.Errorf("error = %v, expected one about other options", err)
	}
	file, err := os.ReadFile(options.Checkpoint)
	if err != nil {
		t.Fatal(err)
	}
	file = file[:len(file)-sha256.Size]
	file[len(model.Magic)] = 1
	checksum := sha256.Sum256(file)
	if err := os.WriteFile(options.Checkpoint, append(file, checksum[:]...), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := r.tryTraining(t, readWhole(data), options); err == nil || !strings.Contains(err.Error(), "format 1") || !strings.Contains(err.Error(), "delete it") {
		t.Errorf("error = %v, expected one that names format 1 and the remedy", err)
	}
}

func TestPreset_UnknownValueNamesField(t *testing.T) {
	_, err := (&recorder{}).tryTraining(t, readWhole(testkit.Rings(1, 10)), arrowfit.TrainOptions{Preset: "quick"})
	if optionError, ok := errors.AsType[arrowfit.OptionError](err); !ok || optionError.Field != "Preset" {
		t.Errorf("error = %v, expected an OptionError for Preset", err)
	}
}
