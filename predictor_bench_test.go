package arrowfit_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/model"
)

// censusRow has the columns of the UCI Adult table.
type censusRow struct {
	Age           int    `json:"age"`
	Workclass     string `json:"workclass"`
	Weight        int    `json:"fnlwgt"`
	Education     string `json:"education"`
	EducationNum  int    `json:"education_num"`
	MaritalStatus string `json:"marital"`
	Occupation    string `json:"occupation"`
	Relationship  string `json:"relationship"`
	Race          string `json:"race"`
	Sex           string `json:"sex"`
	CapitalGain   int    `json:"capital_gain"`
	CapitalLoss   int    `json:"capital_loss"`
	HoursPerWeek  int    `json:"hours"`
	NativeCountry string `json:"country"`
}

var (
	censusStruct = censusRow{39, "State-gov", 77516, "Bachelors", 13, "Never-married", "Adm-clerical", "Not-in-family", "White", "Male", 2174, 0, 40, "United-States"}
	censusMap    = map[string]any{
		"age": 39, "workclass": "State-gov", "fnlwgt": 77516, "education": "Bachelors", "education_num": 13,
		"marital": "Never-married", "occupation": "Adm-clerical", "relationship": "Not-in-family", "race": "White",
		"sex": "Male", "capital_gain": 2174, "capital_loss": 0, "hours": 40, "country": "United-States",
	}
)

// getCensusModel loads the model that ARROWFIT_BENCH_MODEL names, or trains one on random rows of the same columns.
func getCensusModel(b *testing.B) *arrowfit.Model {
	if path := os.Getenv("ARROWFIT_BENCH_MODEL"); path != "" {
		m, err := model.Load(b.Context(), path)
		if err != nil {
			b.Fatal(err)
		}
		return m
	}
	const columns = "age,workclass,fnlwgt,education,education_num,marital,occupation,relationship,race,sex," +
		"capital_gain,capital_loss,hours,country,label"
	data := testkit.Generate(1, 30_000, columns, func(_ int, random *rand.Rand) row {
		generated := row{}
		for _, name := range slices.Sorted(maps.Keys(censusMap)) {
			example := censusMap[name]
			if text, isString := example.(string); isString {
				generated[name] = fmt.Sprint(text, []string{"", "a", "b", "c", "d", "e", "f", "g"}[random.IntN(8)])
			} else {
				generated[name] = random.IntN(2*cmp.Or(example.(int), 100) + 1)
			}
		}
		generated["label"] = fmt.Sprint(generated["age"].(int)+random.IntN(40) > generated["hours"].(int)+30)
		return generated
	})
	return train(b, records(data))
}

// BenchmarkPredictRow scores one row of 14 columns, with probabilities.
func BenchmarkPredictRow(b *testing.B) {
	m := getCensusModel(b)
	for _, mode := range []string{"in process", "plugin"} {
		b.Run(mode, func(b *testing.B) {
			if mode == "in process" {
				registerSNP(b)
			}
			predictor := openPredictor(b, m, arrowfit.PredictOptions{Probabilities: true})
			predictRow := func(b *testing.B, input any) {
				if _, err := predictor.PredictRow(b.Context(), input); err != nil {
					b.Error(err)
				}
			}
			for name, input := range map[string]any{"struct": &censusStruct, "map": censusMap} {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						predictRow(b, input)
					}
				})
			}
			b.Run("parallel", func(b *testing.B) {
				b.SetParallelism(16)
				b.RunParallel(func(iterations *testing.PB) {
					for iterations.Next() {
						predictRow(b, &censusStruct)
					}
				})
			})
		})
	}
}
