package snp

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func TestMain(m *testing.M) { reference.Main(m) }

const xorFunction, xnorFunction, parityFunction = 0b0110, 0b1001, 0b10010110

type referenceUnit struct {
	V, W []float64
	B    float64
}

func flattenUnits(units ...referenceUnit) []float64 {
	var v, w, b []float64
	for _, unit := range units {
		v = append(v, unit.V...)
		w = append(w, unit.W...)
		b = append(b, unit.B)
	}
	return slices.Concat(v, w, b)
}

func extendRow[T online.Real](row []float64) []T {
	return onlinetest.Convert[T](append(slices.Clone(row), slices.Max(row)))
}

func TestTraces(t *testing.T) {
	t.Run("float64", replayTraces[float64])
	t.Run("float32", replayTraces[float32])
}

func replayTraces[T online.Real](t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		Name, Rule string
		Alpha      float64
		Rows       [][]float64
		Labels     []int
		Units0     []referenceUnit
		Trace      []struct {
			Row, Predicted int
			Outputs        []float64
			Units          []referenceUnit
		}
	}](t, "snp") {
		scores := make([]float64, max(2, len(testCase.Units0)))
		rule := newOnlineRule[T](len(testCase.Rows[0]), len(scores), testCase.Alpha, testCase.Rule == rectifiedRule)
		state := online.NewTrainingState(rule.Layout())
		copy(state.Weights, flattenUnits(testCase.Units0...))
		for step, expected := range testCase.Trace {
			row := extendRow[T](testCase.Rows[expected.Row])
			rule.Score(state.Weights, row, scores)
			if predicted := slices.Index(scores, slices.Max(scores)); predicted != expected.Predicted {
				t.Errorf("%s, visit %d: predicted %d, expected %d", testCase.Name, step, predicted, expected.Predicted)
			}
			for unit, net := range rule.nets {
				reference.AssertNear(t, testCase.Name+": output", onlinetest.GetTolerance[T](), []float64{math.Tanh(net)}, expected.Outputs[unit])
			}
			online.TrainRow(rule, state, row, online.Label{Class: testCase.Labels[expected.Row], Weight: 1})
			reference.AssertNear(t, testCase.Name+": weights", onlinetest.GetTolerance[T](), state.Weights, flattenUnits(expected.Units...)...)
		}
	}
}

func TestKnownXORWeights(t *testing.T) {
	testCase := reference.LoadVectors[struct {
		Unit        referenceUnit
		Rows        [][]float64
		Net, Tansig []float64
		Hardlim     []int
	}](t, "snp_xor")
	rule := newOnlineRule[float64](2, 2, 1, false)
	scores := make([]float64, 2)
	for i, row := range testCase.Rows {
		rule.Score(flattenUnits(testCase.Unit), extendRow[float64](row), scores)
		reference.AssertNear(t, "net and output", reference.Float64Tolerance, []float64{rule.nets[0], math.Tanh(rule.nets[0])},
			testCase.Net[i], testCase.Tansig[i])
		if (scores[1] > scores[0]) != (testCase.Hardlim[i] == 1) {
			t.Errorf("row %v has the scores %v", row, scores)
		}
	}
}

func fitTruthTable(t *testing.T, inputs, function int, seed uint64, options onlinetest.Options, epochs int) float64 {
	table := onlinetest.NewTruthTable(inputs, function, true)
	l := NewNeuron()
	job := table.NewJob(t, l, options)
	job.Seed = seed
	job.Epochs = epochs
	table.RunJob(t, l, job)
	return table.ComputeAccuracy(t, l)
}

func TestBooleanFunctions(t *testing.T) {
	for seed := range uint64(5) {
		learns := func(rule string, function int) bool {
			return fitTruthTable(t, 2, function, seed, onlinetest.Options{"rule": rule, "rate": "0.1", "keep": "last"}, 500) == 1
		}
		for function := range 16 {
			if !learns(signedRule, function) || fitTruthTable(t, 2, function, seed, nil, 0) != 1 {
				t.Errorf("seed %d: the signed rule or the defaults did not learn %04b", seed, function)
			}
		}
		if !learns(rectifiedRule, xorFunction) || learns(rectifiedRule, xnorFunction) {
			t.Errorf("seed %d: the rectified rule should learn XOR and not XNOR", seed)
		}
	}
}

func drawNumbers(t *rapid.T, n int, low, high float64) []float64 {
	return rapid.SliceOfN(rapid.Float64Range(low, high), n, n).Draw(t, "numbers")
}

func TestRectifiedNeverLowersExcitation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := newOnlineRule[float64](4, 3, 0.1, true)
		state := online.NewTrainingState(rule.Layout())
		copy(state.Weights, drawNumbers(t, len(state.Weights), -2, 2))
		before := slices.Clone(rule.excitatory.Slice(state.Weights))
		online.TrainRow(rule, state, extendRow[float64](drawNumbers(t, 4, 0, 1)), online.Label{
			Class:  rapid.IntRange(0, 2).Draw(t, "class"),
			Weight: 1,
		})
		for i, v := range rule.excitatory.Slice(state.Weights) {
			if v < before[i] {
				t.Fatalf("weight %d fell from %v to %v", i, before[i], v)
			}
		}
	})
}

func TestParityIsNotLearnable(t *testing.T) {
	for seed := range uint64(10) {
		for _, rule := range []string{signedRule, rectifiedRule} {
			if fitTruthTable(t, 3, parityFunction, seed, onlinetest.Options{"rule": rule}, 0) == 1 {
				t.Errorf("seed %d: the %s rule learned parity", seed, rule)
			}
		}
	}
}

func TestOnlyDifferencesMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := referenceUnit{V: drawNumbers(t, 5, -3, 3), W: drawNumbers(t, 4, -3, 3), B: 0.5}
		rule := newOnlineRule[float64](4, 2, 1, false)
		row := extendRow[float64](drawNumbers(t, 4, 0, 1))
		before := make([]float64, 2)
		after := make([]float64, 2)
		rule.Score(flattenUnits(unit), row, before)
		for l, shift := range drawNumbers(t, 4, -10, 10) {
			unit.V[l] = unit.V[l] + shift
			unit.W[l] = unit.W[l] + shift
		}
		rule.Score(flattenUnits(unit), row, after)
		reference.AssertNear(t, "scores", reference.Float64Tolerance, after, before...)
	})
}

func TestNeuronCountsItsWeights(t *testing.T) {
	for _, testCase := range reference.LoadVectors[struct {
		Weights []struct{ N, Units, Stored, Effective int }
	}](t, "evaluation").Weights {
		table := onlinetest.NewNoisyTable(learner.Inputs{Real: testCase.N}, max(2, testCase.Units), 100, true)
		l := NewNeuron()
		plan, err := l.Start(t.Context(), table.NewJob(t, l, nil))
		if err != nil || plan.Weights != int64(testCase.Stored) || plan.EffectiveWeights != int64(testCase.Effective) ||
			plan.Settings["rate"] != 0.01 {
			t.Errorf("%+v: plan %+v, error %v", testCase, plan, err)
		}
	}
}

func newLinearTable(inputs, rows int) onlinetest.Table {
	table := onlinetest.NewNoisyTable(learner.Inputs{Real: inputs}, 1, rows, true)
	table.Classes = nil
	for i := range rows {
		row := table.Row(i)
		table.Targets = append(table.Targets, 3*row[0]-2*row[1]+row[inputs]-1)
	}
	return table
}

func TestNeuronRegresses(t *testing.T) {
	// The wide table and the large rate would make plain least mean squares diverge.
	for inputs, options := range map[int]onlinetest.Options{3: nil, 5: {"rate": "100"}, 400: nil} {
		table := newLinearTable(inputs, 2000)
		l := NewNeuron()
		table.Fit(t, l, options, 60)
		reference.AssertNear(t, "predictions", 0.05, onlinetest.Convert[float64](table.Head(20).PredictScores(t, l)),
			onlinetest.Convert[float64](table.Targets[:20])...)
	}
}

func TestNeuronExport(t *testing.T) {
	for _, table := range []onlinetest.Table{newLinearTable(3, 50), onlinetest.NewTruthTable(2, xorFunction, true),
		onlinetest.NewNoisyTable(learner.Inputs{Real: 4}, 3, 50, true)} {
		l := NewNeuron()
		table.Fit(t, l, nil, 20)
		table.CheckExport(t, l)
	}
}
