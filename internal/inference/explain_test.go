package inference_test

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
)

func TestMain(m *testing.M) {
	// A plugin does not inherit the variable, so each process sets it.
	if err := os.Setenv(plugintest.Fault, "polynomial"); err != nil {
		panic(err)
	}
	plugintest.Main(m, map[string]func(*plugintest.Learner){
		// The score is z0 + 2·z1·z2 + 3·z0·z1·zLast, for the standardized features z.
		"polynomial": func(l *plugintest.Learner) {
			l.OnPredict = func(batch learner.Batch, scores []float32) {
				for i := range scores {
					z := batch.Row(i)
					scores[i] = z[0] + 2*z[1]*z[2] + 3*z[0]*z[1]*z[len(z)-1]
				}
			}
		},
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newConfig(t *testing.T) arrowfit.Config {
	return arrowfit.Config{PluginDirs: []string{testkit.Bin(t)}}
}

func toData(table testkit.Table) arrowfit.Data { return arrowfit.Records(table.Reader(4096)) }

func parseNumber(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

func predictColumns(t *testing.T, m *arrowfit.Model, data arrowfit.Data, o arrowfit.PredictOptions) (map[string][]string, *arrowfit.Explanation) {
	t.Helper()
	o.PluginDirs = newConfig(t).PluginDirs
	rows := must(arrowfit.Predict(t.Context(), m, data, o))
	explanation := rows.Explanation()
	return testkit.Columns(t, rows), explanation
}

// getContributions returns the contributions of one row by column name, and checks their order.
func getContributions(t *testing.T, columns map[string][]string, row int) map[string]float64 {
	t.Helper()
	contributions := map[string]float64{}
	previous := math.Inf(1)
	for rank := 1; columns[fmt.Sprint("reason_", rank)] != nil; rank++ {
		value := parseNumber(columns[fmt.Sprint("contribution_", rank)][row])
		if math.Abs(value) > previous {
			t.Errorf("row %d: contribution_%d = %g is larger than the one before, %g", row, rank, value, previous)
		}
		previous = math.Abs(value)
		contributions[columns[fmt.Sprint("reason_", rank)][row]] = value
	}
	return contributions
}

// trainPolynomial returns a model of columnCount columns whose mean and median are 0, and its plugin.
func trainPolynomial(t *testing.T, columnCount int) (m *arrowfit.Model, pluginPath, columnNames string) {
	pluginPath = plugintest.Install(t)
	var names []string
	for j := range columnCount {
		names = append(names, fmt.Sprint("x", j))
	}
	columnNames = strings.Join(names, ",")
	table := testkit.Generate(1, 9, columnNames+",label", func(i int, random *rand.Rand) testkit.Row {
		row := testkit.Row{"label": random.NormFloat64()}
		for j, name := range names {
			row[name] = float64((i+j)%3 - 1)
		}
		return row
	})
	trained := must(arrowfit.Train(t.Context(), toData(table), arrowfit.TrainOptions{Target: "label", Task: learner.Regress, Learner: pluginPath}))
	return trained.Model, pluginPath, columnNames
}

func TestExplain_MatchesKnownFunction(t *testing.T) {
	// One pair of permutations gives each member of a three-way product 0 or a half, not a third.
	for columnCount, productTolerance := range map[int]float64{4: 0, 8: 0, 12: 0.15, 700: 1.0 / 3} {
		m, pluginPath, names := trainPolynomial(t, columnCount)
		table := testkit.Generate(2, 5, names, func(_ int, random *rand.Rand) testkit.Row {
			row := testkit.Row{}
			for name := range strings.SplitSeq(names, ",") {
				row[name] = 0.5 + random.Float64()
			}
			return row
		})
		columns, explanation := predictColumns(t, m, toData(table), arrowfit.PredictOptions{Learner: pluginPath, Explain: 1000})
		last := fmt.Sprint("x", columnCount-1)
		scale := m.Recipe.Target.Deviation
		for i, row := range table.Rows {
			z := func(name string) float64 { return row[name].(float64) / m.Recipe.Columns[0].Deviation[0] }
			product := 3 * z("x0") * z("x1") * z(last)
			expected := map[string]float64{
				"x0": z("x0") + product/3,
				"x1": z("x1")*z("x2") + product/3,
				"x2": z("x1") * z("x2"),
				last: product / 3,
			}
			actual := getContributions(t, columns, i)
			if len(actual) != columnCount {
				t.Fatalf("%d reasons, expected %d", len(actual), columnCount)
			}
			sum := *explanation.Baseline
			for name, value := range actual {
				sum += value
				if math.Abs(value/scale-expected[name]) > 1e-4+productTolerance*product {
					t.Errorf("%d columns, row %d: contribution of %s = %g, expected %g", columnCount, i, name, value, scale*expected[name])
				}
			}
			if prediction := parseNumber(columns["prediction"][i]); math.Abs(sum-prediction) > 1e-9 {
				t.Errorf("%d columns, row %d: baseline and contributions sum to %g, expected %g", columnCount, i, sum, prediction)
			}
		}
	}
}

var words = strings.Fields("refund late broken thanks great parcel order help price quick slow again")

// generateMixedTable has a column of each kind, and a label of classCount classes.
func generateMixedTable(seed uint64, rowCount, classCount int) testkit.Table {
	table := testkit.Generate(seed, rowCount, "x,city,note,day,pair,label", func(_ int, random *rand.Rand) testkit.Row {
		var note []string
		for range 4 {
			note = append(note, words[random.IntN(len(words))])
		}
		city := []string{"Oslo", "Oslo", "Lima", "Pune"}[random.IntN(4)]
		x := random.NormFloat64()
		row := testkit.Row{"x": x, "city": city, "note": strings.Join(note, " "), "day": 19000 + random.IntN(300), "pair": []float64{random.Float64(), x}}
		if random.IntN(10) == 0 {
			row["x"] = nil
		}
		class := 0
		for _, isTrue := range []bool{x > 0.5, city == "Lima", note[0] == "refund"} {
			if isTrue {
				class++
			}
		}
		row["label"] = fmt.Sprint("class", min(class, classCount-1))
		return row
	})
	return table.As("day", arrow.FixedWidthTypes.Date32).As("pair", arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float64))
}

// computeExactShapley enumerates coalitions, whose scores are indexed by their bit masks.
func computeExactShapley(scores []float64, playerCount, player int) (value float64) {
	for coalition := range scores {
		if size := float64(bits.OnesCount(uint(coalition))); coalition>>player&1 == 0 {
			weight := math.Gamma(size+1) * math.Gamma(float64(playerCount)-size) / math.Gamma(float64(playerCount+1))
			value += weight * (scores[coalition|1<<player] - scores[coalition])
		}
	}
	return value
}

func TestExplain_MatchesPredictionsOfHybridRows(t *testing.T) {
	for _, test := range []struct {
		learnerName, form string
		classCount        int
	}{{"snp", "network", 2}, {"snp", "neuron", 3}, {testkit.Build(t, "./examples/bayes"), "", 3}} {
		options := arrowfit.TrainOptions{Config: newConfig(t), Target: "label", Learner: test.learnerName, Epochs: 2, Preset: "fast"}
		if test.form != "" {
			options.Options = map[string]string{"form": test.form}
		}
		m := must(arrowfit.Train(t.Context(), toData(generateMixedTable(1, 600, test.classCount)), options)).Model
		typical := testkit.Row{"city": "Oslo", "note": nil}
		for i, c := range m.Recipe.Columns {
			switch c.Name {
			case "x":
				typical["x"] = *m.Profiles[i].TypicalValue
			case "day":
				typical["day"] = *m.Profiles[i].TypicalValue
			case "pair":
				typical["pair"] = c.Mean
			}
		}
		// A timestamp can hold the typical time, which may fall between two dates.
		table := generateMixedTable(2, 6, test.classCount).As("day", &arrow.TimestampType{Unit: arrow.Second})
		typical["day"] = int(typical["day"].(float64))
		for _, row := range table.Rows {
			row["day"] = 86400 * row["day"].(int)
		}
		predictOptions := arrowfit.PredictOptions{Learner: test.learnerName, Probabilities: true, Explain: 9}
		explained, explanation := predictColumns(t, m, toData(table), predictOptions)
		playerCount := len(m.Recipe.Columns)
		for i, row := range table.Rows {
			hybrids := testkit.Table{Fields: table.Fields}
			for coalition := range 1 << playerCount {
				hybrid := maps.Clone(row)
				for player, c := range m.Recipe.Columns {
					if coalition>>player&1 == 0 {
						hybrid[c.Name] = typical[c.Name]
					}
				}
				hybrids.Rows = append(hybrids.Rows, hybrid)
			}
			class := explanation.Class
			if test.classCount > 2 {
				class = explained["prediction"][i]
			}
			predictOptions.Explain = 0
			predicted, _ := predictColumns(t, m, toData(hybrids), predictOptions)
			logOdds := make([]float64, len(hybrids.Rows))
			for k := range logOdds {
				others := 0.0
				for _, other := range m.Recipe.Target.Classes {
					if other != class {
						others += parseNumber(predicted["probability_"+other][k])
					}
				}
				logOdds[k] = math.Log(parseNumber(predicted["probability_"+class][k]) / others)
			}
			actual := getContributions(t, explained, i)
			for player, c := range m.Recipe.Columns {
				if expected := computeExactShapley(logOdds, playerCount, player); !(math.Abs(actual[c.Name]-expected) < 1e-3) {
					t.Errorf("%s %s, row %d: contribution of %s = %g, expected %g", test.learnerName, test.form, i, c.Name, actual[c.Name], expected)
				}
			}
		}
	}
}

func TestExplain_IndependentOfOtherRowsAndThreads(t *testing.T) {
	const names = "a,b,c,d,e,f,g,h,i,j,k"
	table := testkit.Generate(1, 1500, names+",label", func(_ int, random *rand.Rand) testkit.Row {
		row := testkit.Row{}
		for name := range strings.SplitSeq(names, ",") {
			row[name] = random.IntN(7)
		}
		row["label"] = row["a"].(int)*row["b"].(int) > 2*row["c"].(int)
		return row
	})
	m := must(arrowfit.Train(t.Context(), toData(table), arrowfit.TrainOptions{Config: newConfig(t), Target: "label", Epochs: 1, Preset: "fast"})).Model
	all, _ := predictColumns(t, m, toData(table), arrowfit.PredictOptions{Threads: 3, Explain: 3})
	const first = 1400
	subset, _ := predictColumns(t, m, arrowfit.Records(table.Slice(first, 1500).Reader(7)), arrowfit.PredictOptions{Threads: 1, Explain: 3})
	predictor := must(arrowfit.NewPredictor(t.Context(), m, arrowfit.PredictOptions{Config: newConfig(t), Explain: 3}))
	defer predictor.Close()
	record := must(predictor.Predict(t.Context(), table.Record()))
	defer record.Release()
	if len(all) != 7 || record.NumCols() != 7 {
		t.Fatalf("%d and %d columns, expected 7", len(all), record.NumCols())
	}
	for j, column := range record.Columns() {
		name := record.ColumnName(j)
		if !reflect.DeepEqual(all[name][first:], subset[name]) || column.ValueStr(first) != subset[name][0] {
			t.Errorf("%s depends on the other rows, the batches or the threads", name)
		}
	}
}
