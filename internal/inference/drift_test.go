package inference_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

// generateLoans has routine missing values and a long-tailed identifier. edit, if set, changes each row.
func generateLoans(seed uint64, rowCount int, edit func(row testkit.Row, random *rand.Rand)) testkit.Table {
	table := testkit.Generate(seed, rowCount, "income,age,gain,flag,city,customer,day,pair,label", func(_ int, random *rand.Rand) testkit.Row {
		row := testkit.Row{
			"income":   math.Exp(10 + random.NormFloat64()),
			"age":      18 + random.IntN(60),
			"gain":     0.0,
			"flag":     random.IntN(50) == 0,
			"city":     []string{"Oslo", "Lima", "Pune"}[random.IntN(3)],
			"customer": fmt.Sprint("c", int(1500*random.ExpFloat64())),
			"day":      19000 + random.IntN(365),
			"pair":     []float64{random.Float64(), 5 + random.Float64()},
			"label":    random.IntN(2) == 0,
		}
		if random.IntN(10) == 0 {
			row["age"] = nil
		}
		if random.IntN(12) == 0 {
			row["gain"] = 1000 * random.Float64()
		}
		if random.IntN(50) == 0 {
			row["city"] = "Graz"
		}
		if edit != nil {
			edit(row, random)
		}
		return row
	})
	table = table.As("day", arrow.FixedWidthTypes.Date32).As("pair", arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float64))
	return table.As("age", arrow.PrimitiveTypes.Int64)
}

func newLoanOptions(t *testing.T) arrowfit.TrainOptions {
	return arrowfit.TrainOptions{Config: newConfig(t), Target: "label", Epochs: 1, Preset: "fast"}
}

func measureDrift(t *testing.T, m *arrowfit.Model, data arrowfit.Data, threadCount int) []arrowfit.Drift {
	t.Helper()
	options := arrowfit.PredictOptions{Config: newConfig(t)}
	options.Threads = threadCount
	rows := must(arrowfit.Predict(t.Context(), m, data, options))
	defer rows.Release()
	for rows.Next() {
	}
	return must(rows.Drift(), rows.Err())
}

// describeDrifted returns the names and reasons of the drifted columns, and checks that no other has a notable PSI.
func describeDrifted(t *testing.T, columns []arrowfit.Drift) string {
	t.Helper()
	var lines []string
	for _, c := range columns {
		if c.Drifted {
			lines = append(lines, c.Column+": "+c.Reason)
		} else if c.PSI > 0.1 {
			t.Errorf("PSI of %s = %g, expected at most 0.1", c.Column, c.PSI)
		}
	}
	return strings.Join(lines, "\n")
}

func scaleIncome(row testkit.Row, _ *rand.Rand) { row["income"] = 100 * row["income"].(float64) }

func TestDrift_WarnsOfRealChangesOnly(t *testing.T) {
	m := must(arrowfit.Train(t.Context(), toData(generateLoans(1, 10_000, nil)), newLoanOptions(t))).Model
	for name, test := range map[string]struct {
		rowCount       int
		edit           func(testkit.Row, *rand.Rand)
		column, reason string
	}{
		"same distribution": {rowCount: 3000},
		"later dates":       {rowCount: 1000, edit: func(row testkit.Row, _ *rand.Rand) { row["day"] = 19500 }},
		"more new customers": {rowCount: 1000, edit: func(row testkit.Row, random *rand.Rand) {
			if random.IntN(2) == 0 {
				row["customer"] = fmt.Sprint("new", random.Int())
			}
		}},
		"changed unit":         {1000, scaleIncome, "income", "stability index"},
		"changed unit in few":  {30, scaleIncome, "income", "outside the training range"},
		"smaller unit":         {1000, func(row testkit.Row, _ *rand.Rand) { row["gain"] = row["gain"].(float64) / 100 }, "gain", "stability index"},
		"sparse changed unit":  {1000, func(row testkit.Row, _ *rand.Rand) { row["gain"] = row["gain"].(float64) * 100 }, "gain", "outside"},
		"all null":             {200, func(row testkit.Row, _ *rand.Rand) { row["age"] = nil }, "age", "100.0% of its values are missing"},
		"null dates":           {200, func(row testkit.Row, _ *rand.Rand) { row["day"] = nil }, "day", "missing"},
		"dates in another era": {200, func(row testkit.Row, _ *rand.Rand) { row["day"] = 19 }, "day", "stability index"},
		"inverted flag":        {200, func(row testkit.Row, _ *rand.Rand) { row["flag"] = !row["flag"].(bool) }, "flag", "stability index"},
		"shifted vector":       {200, func(row testkit.Row, _ *rand.Rand) { row["pair"] = []float64{9, 9} }, "pair", "outside"},
		"renamed rare category": {3000, func(row testkit.Row, _ *rand.Rand) {
			row["city"] = strings.Replace(row["city"].(string), "Graz", "GRAZ", 1)
		}, "city", "unknown categories"},
	} {
		actual := describeDrifted(t, measureDrift(t, m, toData(generateLoans(2, test.rowCount, test.edit)), 0))
		isExpected := actual == ""
		if test.column != "" {
			isExpected = strings.HasPrefix(actual, test.column+":") && strings.Contains(actual, test.reason) && !strings.Contains(actual, "\n")
		}
		if !isExpected {
			t.Errorf("%s: drift = %q, expected column %q and reason %q", name, actual, test.column, test.reason)
		}
	}
}

func TestDrift_AllowsForSamplingNoise(t *testing.T) {
	for _, trainingRows := range []int{40, 400, 4000} {
		m := must(arrowfit.Train(t.Context(), toData(generateLoans(1, trainingRows, nil)), newLoanOptions(t))).Model
		for seed, rowCount := range []int{1, 2, 5, 10, 20, 50, 100, 300, 2000} {
			if actual := describeDrifted(t, measureDrift(t, m, toData(generateLoans(uint64(2+seed), rowCount, nil)), 0)); actual != "" {
				t.Errorf("%d rows against %d: drift = %q, expected none", rowCount, trainingRows, actual)
			}
		}
	}
}

func TestDrift_CountsExactlyWhateverTheBatches(t *testing.T) {
	training := generateLoans(1, 2000, nil)
	m := must(arrowfit.Train(t.Context(), toData(training), newLoanOptions(t))).Model
	var incomes []float64
	for _, row := range training.Rows {
		incomes = append(incomes, row["income"].(float64))
	}
	table := generateLoans(2, 20_000, nil)
	var outOfRangeCount, missingCount int64
	for i, row := range table.Rows {
		if i >= 15_000 {
			scaleIncome(row, nil)
		}
		if income := row["income"].(float64); income < slices.Min(incomes) || income > slices.Max(incomes) {
			outOfRangeCount++
		}
		if row["age"] == nil {
			missingCount++
		}
	}
	actual := measureDrift(t, m, arrowfit.Records(table.Reader(20_000)), 1)
	if actual[0].OutOfRange != outOfRangeCount || actual[1].MissingRate != float64(missingCount)/20_000 || !actual[0].Drifted {
		t.Errorf("drift = %+v, expected %d incomes out of range and %d missing ages", actual[:2], outOfRangeCount, missingCount)
	}
	if other := measureDrift(t, m, arrowfit.Records(table.Reader(333)), 4); !reflect.DeepEqual(other, actual) {
		t.Errorf("drift in small batches = %+v, expected %+v", other, actual)
	}
	predictor := must(arrowfit.NewPredictor(t.Context(), m, arrowfit.PredictOptions{Config: newConfig(t)}))
	defer predictor.Close()
	if columns := predictor.Drift(); columns != nil {
		t.Errorf("drift before any row = %+v, expected nil", columns)
	}
	for reader := table.Reader(7001); reader.Next(); {
		must(predictor.Predict(t.Context(), reader.Record())).Release()
	}
	if running := predictor.Drift(); !reflect.DeepEqual(running, actual) {
		t.Errorf("drift of a predictor = %+v, expected %+v", running, actual)
	}
}

func TestDrift_MatchesTextbookPSI(t *testing.T) {
	generateCities := func(osloPercent int) testkit.Table {
		return testkit.Generate(1, 2000, "city,label", func(i int, _ *rand.Rand) testkit.Row {
			if i%100 < osloPercent {
				return testkit.Row{"city": "Oslo", "label": i%2 == 0}
			}
			return testkit.Row{"city": "Lima", "label": i%2 == 0}
		})
	}
	m := must(arrowfit.Train(t.Context(), toData(generateCities(50)), newLoanOptions(t))).Model
	actual := measureDrift(t, m, toData(generateCities(80)), 0)[0]
	expected := 0.3*math.Log(0.8/0.5) - 0.3*math.Log(0.2/0.5)
	if math.Abs(actual.RawPSI-expected) > 1e-9 || actual.PSI >= expected || actual.PSI < expected-0.02 {
		t.Errorf("PSI = %g, raw %g; expected just under and exactly %g", actual.PSI, actual.RawPSI, expected)
	}
	rows := must(arrowfit.Predict(t.Context(), m, toData(generateCities(80)), arrowfit.PredictOptions{Config: newConfig(t), MaxDrift: 0.25}))
	defer rows.Release()
	for rows.Next() {
	}
	if driftErr, ok := errors.AsType[*arrowfit.DriftError](rows.Err()); !ok || driftErr.Columns[0] != actual {
		t.Errorf("error = %v, expected a DriftError for the column city", rows.Err())
	}
}

// checkMixtureProfile checks that m was trained on one part of ordinary incomes and three of scaled ones.
func checkMixtureProfile(t *testing.T, m *arrowfit.Model) {
	t.Helper()
	mixture := generateLoans(5, 1000, nil)
	mixture.Rows = append(mixture.Rows, generateLoans(6, 3000, scaleIncome).Rows...)
	if actual := describeDrifted(t, measureDrift(t, m, toData(mixture), 0)); actual != "" || m.Profiles[0].Rows != 4000 {
		t.Errorf("drift of the mixture = %q with a profile of %d rows, expected none and 4000", actual, m.Profiles[0].Rows)
	}
	if actual := describeDrifted(t, measureDrift(t, m, toData(generateLoans(7, 1000, nil)), 0)); !strings.HasPrefix(actual, "income:") {
		t.Errorf("drift of the first part alone = %q, expected income", actual)
	}
}

func TestProfiles_CoverContinuedTraining(t *testing.T) {
	options := newLoanOptions(t)
	options.From = must(arrowfit.Train(t.Context(), toData(generateLoans(1, 1000, nil)), options)).Model
	countsBefore := slices.Clone(options.From.Profiles[0].Counts)
	checkMixtureProfile(t, must(arrowfit.Train(t.Context(), toData(generateLoans(2, 3000, scaleIncome)), options)).Model)
	if !slices.Equal(options.From.Profiles[0].Counts, countsBefore) {
		t.Error("training changed the profile of From")
	}
}

func TestProfiles_CoverEveryShard(t *testing.T) {
	options := newLoanOptions(t)
	shards := []testkit.Table{generateLoans(1, 1000, nil), generateLoans(2, 1000, scaleIncome), generateLoans(3, 2000, scaleIncome)}
	all := testkit.Table{Fields: shards[0].Fields, Rows: slices.Concat(shards[0].Rows, shards[1].Rows, shards[2].Rows)}
	census := must(arrowfit.SurveyShard(t.Context(), toData(all), options.Config, options.Columns))
	base, _, err := arrowfit.StartShards(t.Context(), toData(shards[0]), census, options)
	options.From = must(base, err)
	var updates []*arrowfit.Part
	for worker := 1; worker <= 2; worker++ {
		position := arrowfit.Turn{Worker: worker, Workers: 2, Round: 1, Rounds: 1, TotalRows: 4000}
		update, _, err := arrowfit.TrainShard(t.Context(), toData(shards[worker]), position, options)
		updates = append(updates, must(update, err))
	}
	checkMixtureProfile(t, must(arrowfit.MergeShards(base, updates)))
}

func TestProfiles_HoldNoSingleRowsValue(t *testing.T) {
	table := generateLoans(1, 501, nil)
	m := must(arrowfit.Train(t.Context(), toData(table), newLoanOptions(t))).Model
	stored := append(slices.Clone(m.Profiles[0].Values), *m.Profiles[0].TypicalValue)
	belowCount := 0
	for _, row := range table.Rows {
		if slices.Contains(stored, row["income"].(float64)) {
			t.Errorf("the profile holds the income %g of a training row", row["income"])
		}
		if row["income"].(float64) < *m.Profiles[0].TypicalValue {
			belowCount++
		}
	}
	if belowCount != 251 {
		t.Errorf("%d incomes are below the typical one, expected 251", belowCount)
	}
}
