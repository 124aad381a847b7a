package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func computeInputs(t *testing.T, recipe Recipe, record arrow.Record) api.Batch {
	chain := must(NewChain(recipe, nil).WithEncoder(recipe, record.Schema()))
	return must(viewInputs(must(chain.Apply(t.Context(), record))))
}

func TestNormalize_MinMaxMatchesReferenceVectors(t *testing.T) {
	var vectors struct {
		Scaling []struct{ X, Min, Max, U float64 }
	}
	if err := json.Unmarshal(must(os.ReadFile("../testdata/vectors.json")), &vectors); err != nil || len(vectors.Scaling) == 0 {
		t.Fatal(err)
	}
	for _, v := range vectors.Scaling {
		recipe := Recipe{Scaling: api.MinMax, Columns: []model.Column{{
			Name: "x", Kind: "number", Mean: []float64{v.Min}, Deviation: []float64{v.Max - v.Min}, Min: []float64{v.Min}, Max: []float64{v.Max},
		}}}
		record := testkit.Generate(0, 1, "x", func(int, *rand.Rand) testkit.Row { return testkit.Row{"x": v.X} }).Record()
		if actual := computeInputs(t, recipe, record).Features[0]; actual != float32(v.U) {
			t.Errorf("%+v: feature = %g", v, actual)
		}
	}
}

func TestNormalize_ComplexOutlierKeepsPhase(t *testing.T) {
	recipe := Recipe{KeepPhase: true, Columns: []model.Column{{
		Name: "a:b", Kind: "complex", Parts: []string{"a", "b"}, Mean: []float64{3, 0}, Deviation: []float64{0, 4}, Min: []float64{0, 0}, Max: []float64{0, 0},
	}}}
	record := testkit.Generate(0, 3, "a,b", func(i int, _ *rand.Rand) testkit.Row {
		return []testkit.Row{{"a": 10.0, "b": -5.0}, {"a": 1.2e308, "b": -1.6e308}, {"a": 1.0}}[i]
	}).Record()
	expected := []float32{2, -1, 12, -16, 0, 0}
	if actual := computeInputs(t, recipe, record).Features; !slices.Equal(actual, expected) {
		t.Errorf("features = %v, expected %v", actual, expected)
	}
}

func TestRun_ReportsStageErrorOrPanic(t *testing.T) {
	data := testkit.Generate(1, 1000, "n", func(i int, _ *rand.Rand) testkit.Row { return testkit.Row{"n": i} })
	failures := map[string]func() error{
		"stage error": func() error { return errors.New("stage error") },
		"stage panic": func() error { panic("stage panic") },
	}
	for expected, fail := range failures {
		reader := must(Run(t.Context(), data.Reader(10), 4, StageFunc(func(_ context.Context, record arrow.Record) (arrow.Record, error) {
			if record.NumRows() > 0 && record.Column(0).ValueStr(0) == "500" {
				return nil, fail()
			}
			record.Retain()
			return record, nil
		})))
		var rowCount int64
		for reader.Next() {
			rowCount += reader.Record().NumRows()
		}
		if err := reader.Err(); rowCount > 500 || err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("read %d rows and then %v, expected at most 500 and %q", rowCount, err, expected)
		}
		reader.Release()
	}
}
