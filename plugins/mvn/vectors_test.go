package mvn

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func toComplex(parts []float64) complex128 { return complex(parts[0], parts[1]) }

func splitIdempotent(z1, z2 complex128) (complex128, complex128) {
	return bicomplex.Number{Z1: z1, Z2: z2}.Idempotent()
}

// splitComponents returns the components of a complex or a bicomplex number of the vectors.
func splitComponents(parts []float64) []complex128 {
	if len(parts) == 2 {
		return []complex128{toComplex(parts)}
	}
	first, second := splitIdempotent(toComplex(parts), toComplex(parts[2:]))
	return []complex128{first, second}
}

// flattenWeights lays out complex or bicomplex weights, bias first, as a correctionRule does.
func flattenWeights(numbers [][]float64) []float64 {
	var weights []float64
	for component := range splitComponents(numbers[0]) {
		var re, im []float64
		for _, number := range numbers[1:] {
			re = append(re, real(splitComponents(number)[component]))
			im = append(im, imag(splitComponents(number)[component]))
		}
		weights = slices.Concat(weights, re, im)
	}
	return append(weights, reference.FlattenComplex(splitComponents(numbers[0])...)...)
}

func newComplexConfig(k, n int) neuronConfig {
	config := neuronConfig{Architecture: Architecture{SectorCount: k}, inputs: learner.Inputs{Complex: n}, rate: 1}
	for sector := range k {
		config.ClassSectors = append(config.ClassSectors, []int{sector})
	}
	return config
}

func newBicomplexConfig(k, n int, classSectors [][]int) neuronConfig {
	architecture := Architecture{SectorCount: k, ClassSectors: classSectors, PairCount: n, SplitPair: splitIdempotent}
	return neuronConfig{Architecture: architecture, inputs: learner.Inputs{Bicomplex: n}, rate: 1}
}

type trace[Q any] struct {
	Name, Target                      string
	K                                 int
	MaxEpochs                         int `json:"max_epochs"`
	Rows                              [][][]float64
	Q                                 []Q
	W0                                [][]float64
	Converged                         bool
	Rate, Updates, Steps, D, R, Bound float64
	ComponentSteps                    []float64 `json:"component_steps"`
	ComponentUpdates                  []float64 `json:"component_updates"`
	Trace                             []struct {
		Row, Sector int
		Sectors     []int
		Updates     int64
		Z           []float64
		W           [][]float64
	}
}

// replayTrace checks every step of a trace in which row i has class i.
func replayTrace[T online.Real, Q any](t *testing.T, testCase trace[Q], config neuronConfig) (*online.TrainingState, map[string]float64) {
	config.rate = testCase.Rate
	config.useEdgeTargets = testCase.Target == edgeTargets
	rule := newCorrectionRule[T](config)
	state := online.NewTrainingState(rule.Layout())
	copy(state.Weights, flattenWeights(testCase.W0))
	stepCount := onlinetest.RunEpochs(state, len(testCase.Rows), testCase.MaxEpochs, func(step int) {
		expected := testCase.Trace[step]
		if expected.Sectors == nil {
			expected.Sectors = []int{expected.Sector}
		}
		row := onlinetest.Convert[T](slices.Concat(testCase.Rows[expected.Row]...))
		sums := rule.computeSums(state.Weights, row)
		reference.AssertNear(t, testCase.Name+": sums", onlinetest.GetTolerance[T](), reference.FlattenComplex(sums...),
			reference.FlattenComplex(splitComponents(expected.Z)...)...)
		sectorsMatch := slices.EqualFunc(sums, expected.Sectors, func(z complex128, sector int) bool {
			return rule.geometry.findSector(z, 0) == sector
		})
		online.TrainRow(rule, state, row, online.Label{Class: expected.Row, Weight: 1})
		reference.AssertNear(t, testCase.Name+": weights", onlinetest.GetTolerance[T](), state.Weights, flattenWeights(expected.W)...)
		if !sectorsMatch || state.MistakeCount != expected.Updates {
			t.Errorf("%s, visit %d: sums %v and %d updates, expected %+v", testCase.Name, step, sums, state.MistakeCount, expected)
		}
	})
	figures := rule.ComputeFigures(state, state.HasConverged())
	if stepCount != len(testCase.Trace) || state.HasConverged() != testCase.Converged ||
		figures["updates"] != testCase.Updates || figures["steps"] != testCase.Steps {
		t.Errorf("%s: %d visits, converged %v, figures %v", testCase.Name, stepCount, state.HasConverged(), figures)
	}
	return state, figures
}

func TestTraces(t *testing.T) {
	t.Run("float64", replayTraces[float64])
	t.Run("float32", replayTraces[float32])
}

func replayTraces[T online.Real](t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]trace[int]](t, "mvn") {
		config := neuronConfig{
			Architecture: Architecture{SectorCount: testCase.K},
			inputs:       learner.Inputs{Complex: len(testCase.Rows[0])},
		}
		for _, q := range testCase.Q {
			config.ClassSectors = append(config.ClassSectors, []int{q})
		}
		state, figures := replayTrace[T](t, testCase, config)
		if _, hasBound := figures["mistake_bound"]; hasBound != (testCase.Bound != 0) {
			t.Errorf("%s: figures %v", testCase.Name, figures)
		} else if hasBound {
			initialNorm := math.Sqrt(online.SumSquares(flattenWeights(testCase.W0))) / (testCase.Rate / float64(len(testCase.W0)))
			actual := []float64{figures["margin"], state.MaxNorms[0],
				computeMistakeBound(testCase.K, figures["margin"], state.MaxNorms[0], initialNorm)}
			reference.AssertNear(t, testCase.Name+": d, R and bound", onlinetest.GetTolerance[T](), actual, testCase.D, testCase.R, testCase.Bound)
		}
	}
	for _, testCase := range reference.LoadVectors[[]trace[[]int]](t, "bcmvn") {
		_, figures := replayTrace[T](t, testCase, newBicomplexConfig(testCase.K, len(testCase.Rows[0]), testCase.Q))
		reference.AssertNear(t, testCase.Name+": steps", 0, []float64{figures["steps_1"], figures["steps_2"]}, testCase.ComponentSteps...)
		reference.AssertNear(t, testCase.Name+": updates", 0, []float64{figures["updates_1"], figures["updates_2"]}, testCase.ComponentUpdates...)
	}
}

func TestSectors(t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		Z       []float64
		Sectors map[string]int `json:"sector_by_k"`
	}](t, "sector") {
		for name, expected := range testCase.Sectors {
			k, _ := strconv.Atoi(name)
			for hint := range k {
				exact := computeSector(toComplex(testCase.Z), k)
				fast := newSectorGeometry(k).findSector(toComplex(testCase.Z), hint)
				if exact != expected || fast != expected {
					t.Errorf("%v with k = %d: sectors %d and %d, expected %d", testCase.Z, k, exact, fast, expected)
				}
			}
		}
	}
}

func TestArc(t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		U, Arc  float64
		Encoded []float64
	}](t, "scaling") {
		reference.AssertNear(t, "turn", reference.Float64Tolerance,
			reference.FlattenComplex(unitPhasor(testCase.Arc*testCase.U)), testCase.Encoded...)
		tolerance := onlinetest.GetTolerance[float32]()
		if testCase.U == 0 || testCase.U == 1 {
			tolerance = 0
		}
		config := newComplexConfig(1, 0)
		config.inputs.Real = 1
		config.arc = testCase.Arc
		encoded := newEncoder[float32](config).encodeRow([]float32{float32(testCase.U)})[0].at(0)
		reference.AssertNear(t, "encoded", tolerance, reference.FlattenComplex(encoded), testCase.Encoded...)
	}
}

func TestPairScores(t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		K, Predicted int
		Pairs        [][]int
		Z            [][]float64 `json:"z_idempotent"`
		Scores       []float64
	}](t, "bcmvn_labels") {
		scores := make([]float64, len(testCase.Pairs))
		newCorrectionRule[float64](newBicomplexConfig(testCase.K, 1, testCase.Pairs)).Score(slices.Concat(make([]float64, 4),
			testCase.Z[0], testCase.Z[1]), make([]float64, 4), scores)
		reference.AssertNear(t, "scores", reference.Float64Tolerance, scores, testCase.Scores...)
		if predicted := slices.Index(scores, slices.Max(scores)); predicted != testCase.Predicted {
			t.Errorf("%+v: predicted %d", testCase, predicted)
		}
	}
}

// computeCartesianDelta is (c/2)((Δ1 + Δ2) + ij(Δ1 - Δ2))·X*.
func computeCartesianDelta(c float64, delta1, delta2 complex128, x bicomplex.Number) bicomplex.Number {
	ij := bicomplex.New(0, 0, 0, 1)
	return bicomplex.Number{Z1: delta1 + delta2}.Add(ij.Scale(delta1 - delta2)).Scale(complex(c/2, 0)).Mul(bicomplex.Star(x))
}

func TestCartesianForm(t *testing.T) {
	testCase := reference.LoadVectors[struct {
		Delta1, Delta2, X, Change []float64
		Misprinted                []float64 `json:"misprinted_change"`
		C                         float64
	}](t, "bcmvn_cartesian")
	x := bicomplex.New(testCase.X[0], testCase.X[1], testCase.X[2], testCase.X[3])
	delta1 := toComplex(testCase.Delta1)
	delta2 := toComplex(testCase.Delta2)
	change := computeCartesianDelta(testCase.C, delta1, delta2, x)
	reference.AssertNear(t, "change", reference.Float64Tolerance, reference.FlattenComplex(change.Z1, change.Z2), testCase.Change...)
	printed := bicomplex.New(testCase.C/2, 0, 0, testCase.C/2).Mul(bicomplex.Star(x).Scale(delta1).Add(bicomplex.Bar(x).Scale(delta2)))
	reference.AssertNear(t, "change as printed", reference.Float64Tolerance, reference.FlattenComplex(printed.Z1, printed.Z2),
		testCase.Misprinted...)
}
