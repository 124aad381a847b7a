package perceptron

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func TestMain(m *testing.M) { reference.Main(m) }

func TestTraces(t *testing.T) {
	t.Run("float64", replayTraces[float64])
	t.Run("float32", replayTraces[float32])
}

func replayTraces[T online.Real](t *testing.T) {
	tolerance := onlinetest.GetTolerance[T]()
	for _, testCase := range reference.LoadVectors[[]struct {
		Name                  string
		Rate, Power           float64
		MaxEpochs             int `json:"max_epochs"`
		Rows                  [][]float64
		Y                     []int
		A0                    []float64
		Converged             bool
		Updates, Delta, Bound float64
		Trace                 []struct {
			Row            int
			Score, Updates float64
			A              []float64
		}
	}](t, "perceptron") {
		n := len(testCase.Rows[0])
		r := newRule[T](n, 2, testCase.Rate, testCase.Power)
		state := online.NewTrainingState(r.Layout())
		scores := make([]float64, 2)
		copy(state.Weights, slices.Concat(testCase.A0[1:], testCase.A0[:1]))
		stepCount := onlinetest.RunEpochs(state, len(testCase.Rows), testCase.MaxEpochs, func(step int) {
			expected := testCase.Trace[step]
			row := onlinetest.Convert[T](testCase.Rows[expected.Row])
			r.Score(state.Weights, row, scores)
			online.TrainRow(r, state, row, online.Label{Class: (testCase.Y[expected.Row] + 1) / 2, Weight: 1})
			reference.AssertNear(t, testCase.Name+": score and updates", tolerance,
				[]float64{scores[1], float64(state.UpdateCounts[0])}, expected.Score, expected.Updates)
			reference.AssertNear(t, testCase.Name+": weights", tolerance, slices.Concat(state.Weights[n:], state.Weights[:n]), expected.A...)
		})
		figures := r.ComputeFigures(state, state.HasConverged())
		if stepCount != len(testCase.Trace) || state.HasConverged() != testCase.Converged || figures["updates"] != testCase.Updates {
			t.Errorf("%s: %d visits, converged %v, figures %v", testCase.Name, stepCount, state.HasConverged(), figures)
		}
		if testCase.Delta != 0 {
			reference.AssertNear(t, testCase.Name+": margin", tolerance, []float64{figures["margin"]}, testCase.Delta)
		}
		if testCase.Bound != 0 {
			reference.AssertNear(t, testCase.Name+": bound", tolerance, []float64{figures["mistake_bound"]}, testCase.Bound)
		}
	}
}

// newSeparableTable returns rows labelled by random weights, and their smallest margin.
func newSeparableTable(random *rand.Rand, n, rows int, marginThreshold float64) (table onlinetest.Table, minMargin float64) {
	draw := func() []float64 {
		values := make([]float64, n+1)
		for i := range values {
			values[i] = float64(float32(random.NormFloat64()))
		}
		return values
	}
	table = onlinetest.Table{Inputs: learner.Inputs{Real: n}, OutputCount: 2}
	minMargin = 1
	for trueWeights := draw(); table.Rows < rows; {
		x := draw()
		x[0] = 1
		if cosine := floats.Dot(trueWeights, x) / floats.Norm(trueWeights, 2) / floats.Norm(x, 2); math.Abs(cosine) > marginThreshold {
			table.AddRow(int(math.Ceil(cosine)), x[1:]...)
			minMargin = min(minMargin, math.Abs(cosine))
		}
	}
	return table, minMargin
}

func TestConvergesWithinTheBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		power := rapid.SampledFrom([]float64{0, 0.25, 0.5}).Draw(t, "power")
		table, trueMargin := newSeparableTable(random, rapid.IntRange(1, 20).Draw(t, "inputs"), 200, 0.05)
		l := New()
		outcome := table.Fit(t, l, onlinetest.Options{"power": strconv.FormatFloat(power, 'g', -1, 64)}, 0)
		if outcome.Convergence != learner.Converged || !outcome.Done || table.ComputeAccuracy(t, l) != 1 {
			t.Fatalf("outcome %+v, accuracy %v", outcome, table.ComputeAccuracy(t, l))
		}
		var sum, squares float64
		for m := 1.0; m <= outcome.Figures["updates"]; m++ {
			sum = sum + math.Pow(m, -power)
			squares = squares + math.Pow(m, -2*power)
		}
		for _, margin := range []float64{trueMargin, outcome.Figures["margin"]} {
			if !(margin > 0) || margin*sum > math.Sqrt(squares)+1e-9 || outcome.Figures["updates"] > MistakeBound(margin, power)+1e-9 {
				t.Fatalf("the margin %v does not allow %v", margin, outcome.Figures)
			}
		}
	})
}

func TestMistakeBound(t *testing.T) {
	actual := []float64{MistakeBound(0.5, 0), MistakeBound(0.5, 0.5), MistakeBound(0.5, 1)}
	reference.AssertNear(t, "bounds", reference.Float64Tolerance, actual, 4, 8, math.Exp(4)-1)
}

func TestEachClassIsAUnitAgainstTheRest(t *testing.T) {
	table := onlinetest.NewNoisyTable(learner.Inputs{Real: 5}, 3, 60, false)
	options := onlinetest.Options{"keep": "last", "power": "0.5"}
	multiclassLearner := New()
	updates := 0.0
	outcome := table.Fit(t, multiclassLearner, options, 3)
	for class := range int32(3) {
		binaryTable := table
		binaryLearner := New()
		binaryTable.OutputCount = 2
		binaryTable.Classes = make([]int32, table.Rows)
		for i, testCase := range table.Classes {
			if testCase == class {
				binaryTable.Classes[i] = 1
			}
		}
		updates += binaryTable.Fit(t, binaryLearner, options, 3).Figures["updates"]
		reference.AssertNear(t, "weights", 0, onlinetest.GetModelArray(t, multiclassLearner, "weights")[5*class:][:5],
			onlinetest.GetModelArray(t, binaryLearner, "weights")...)
	}
	if outcome.Figures["updates"] != updates {
		t.Errorf("%v updates, but the units alone made %v", outcome.Figures["updates"], updates)
	}
}

func TestExport(t *testing.T) {
	for _, classes := range []int{2, 4} {
		table := onlinetest.NewNoisyTable(learner.Inputs{Real: 3, Complex: 1}, classes, 50, false)
		l := New()
		table.Fit(t, l, nil, 3)
		table.CheckExport(t, l)
	}
}

func TestConforms(t *testing.T) { onlinetest.Conform(t, New) }
