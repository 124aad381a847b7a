package mvn

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

// predictClass returns the class that the host would read from a neuron whose sum is z.
func predictClass(z complex128, k int) int {
	scores := make([]float64, k)
	newCorrectionRule[float64](newComplexConfig(k, 1)).Score([]float64{0, 0, real(z), imag(z)}, make([]float64, 2), scores)
	rounded := onlinetest.Convert[float32](scores)
	return slices.Index(rounded, slices.Max(rounded))
}

func TestSectorsOffTheEdges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.IntRange(2, 40).Draw(t, "k")
		expected := rapid.IntRange(0, k-1).Draw(t, "sector")
		z := cmplx.Rect(1, 2*math.Pi*(float64(expected)+rapid.Float64Range(0.001, 0.999).Draw(t, "within"))/float64(k))
		scale := complex(rapid.Float64Range(1e-100, 1e100).Draw(t, "scale"), 0)
		actual := []int{computeSector(z, k), computeSector(z*scale, k), predictClass(z, k),
			(computeSector(z*unitPhasor(1/float64(k)), k) + k - 1) % k}
		if slices.Min(actual) != expected || slices.Max(actual) != expected {
			t.Fatalf("%v: sectors = %v, expected %d", z, actual, expected)
		}
	})
}

func TestEveryPointHasOneSector(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.IntRange(2, 40).Draw(t, "k")
		z := complex(rapid.Float64().Draw(t, "re"), rapid.Float64().Draw(t, "im"))
		hint := rapid.IntRange(0, k-1).Draw(t, "guess")
		if sector := computeSector(z, k); sector < 0 || sector >= k || newSectorGeometry(k).findSector(z, hint) != sector {
			t.Fatalf("%v: sector %d, but %d by comparisons", z, sector, newSectorGeometry(k).findSector(z, hint))
		}
	})
}

func TestPredictionOnAnEdgeIsTheSector(t *testing.T) {
	for k := 2; k < 20; k++ {
		for _, z := range append(newSectorGeometry(k).edges, 0) {
			actual := predictClass(3*z, k)
			expected := computeSector(3*z, k)
			if actual != expected {
				t.Errorf("%v with k = %d: class %d, sector %d", z, k, actual, expected)
			}
		}
	}
}

func TestBisectorConvergesWithinTheBound(t *testing.T) {
	for _, k := range []int{2, 3, 4, 5, 8, 16} {
		t.Run(fmt.Sprint(k), rapid.MakeCheck(func(t *rapid.T) {
			random := drawRandom(t)
			n := rapid.IntRange(1, 5).Draw(t, "inputs")
			table, trueMargin, maxNorm := onlinetest.NewSectorTable(random, k, n, 40)
			rule := newCorrectionRule[float32](newComplexConfig(k, n))
			state := online.NewTrainingState(rule.Layout())
			if rapid.Bool().Draw(t, "random start") {
				copy(state.Weights, reference.FlattenComplex(onlinetest.SampleGaussian(random, n+1)...))
			}
			initialNorm := math.Sqrt(online.SumSquares(state.Weights)) * float64(n+1)
			onlinetest.RunEpochs(state, table.Rows, 1e6, func(step int) {
				i := step % table.Rows
				online.TrainRow(rule, state, table.Row(i), online.Label{Class: int(table.Classes[i]), Weight: 1})
			})
			for _, margin := range []float64{trueMargin, rule.ComputeFigures(state, true)["margin"]} {
				if bound := computeMistakeBound(k, margin, maxNorm, initialNorm); !state.HasConverged() || float64(state.MistakeCount) > bound {
					t.Fatalf("converged %v after %d updates, with the bound %v", state.HasConverged(), state.MistakeCount, bound)
				}
			}
		}))
	}
}

func TestEdgeTargetsNeverMoveImaginaryParts(t *testing.T) {
	table := onlinetest.NewTruthTable(2, 0b1000, false)
	config := newComplexConfig(2, 0)
	config.inputs = table.Inputs
	config.arc = 0.5
	config.useEdgeTargets = true
	rule := newCorrectionRule[float32](config)
	state := online.NewTrainingState(rule.Layout())
	copy(state.Weights, []float64{0.3, -0.2, 0.7, 0.1, 0.4, 0.5})
	onlinetest.RunEpochs(state, 4, 50, func(step int) {
		online.TrainRow(rule, state, table.Row(step%4), online.Label{Class: int(table.Classes[step%4]), Weight: 1})
		reference.AssertNear(t, "imaginary parts", 0,
			slices.Concat(rule.weights.Row(state.Weights, 1), rule.bias.Row(state.Weights, 1)), 0.7, 0.1, 0.5)
	})
	if state.MistakeCount < 50 {
		t.Errorf("only %d updates: the rule should never converge", state.MistakeCount)
	}
}

func TestBicomplexIsTwoComplexNeurons(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := drawRandom(t)
		k := rapid.IntRange(2, 5).Draw(t, "k")
		n := rapid.IntRange(1, 4).Draw(t, "inputs")
		var classSectors [][]int
		for class := range k * k {
			classSectors = append(classSectors, []int{class / k, class % k})
		}
		bicomplexRule := newCorrectionRule[float64](newBicomplexConfig(k, n, classSectors))
		complexRule := newCorrectionRule[float64](newComplexConfig(k, n))
		state := online.NewTrainingState(bicomplexRule.Layout())
		componentStates := []*online.TrainingState{online.NewTrainingState(complexRule.Layout()), online.NewTrainingState(complexRule.Layout())}
		cartesian := make([]bicomplex.Number, n+1)
		for range 20 {
			row := reference.FlattenComplex(onlinetest.SampleGaussian(random, 2*n)...)
			class := random.IntN(k * k)
			x := []bicomplex.Number{{Z1: 1}}
			var componentRows [2][]float64
			for parts := range slices.Chunk(row, 4) {
				x = append(x, bicomplex.New(parts[0], parts[1], parts[2], parts[3]))
				componentRows[0] = append(componentRows[0], reference.FlattenComplex(splitComponents(parts)[0])...)
				componentRows[1] = append(componentRows[1], reference.FlattenComplex(splitComponents(parts)[1])...)
			}
			var deltas [2]complex128
			for component, z := range bicomplexRule.computeSums(state.Weights, row) {
				deltas[component] = Bisector(classSectors[class][component], k) - Bisector(computeSector(z, k), k)
			}
			online.TrainRow(bicomplexRule, state, row, online.Label{Class: class, Weight: 1})

			for component := range componentStates {
				online.TrainRow(complexRule, componentStates[component], componentRows[component], online.Label{
					Class:  classSectors[class][component],
					Weight: 1,
				})
				w, bias := bicomplexRule.getComponentWeights(state.Weights, component)
				reference.AssertNear(t, "component", 0, slices.Concat(w, reference.FlattenComplex(bias)), componentStates[component].Weights...)
			}
			var numbers [][]float64
			for l := range cartesian {
				cartesian[l] = cartesian[l].Add(computeCartesianDelta(1/float64(n+1), deltas[0], deltas[1], x[l]))
				numbers = append(numbers, reference.FlattenComplex(cartesian[l].Z1, cartesian[l].Z2))
			}
			reference.AssertNear(t, "Cartesian form", reference.Float64Tolerance, state.Weights, flattenWeights(numbers)...)
		}
		figures := bicomplexRule.ComputeFigures(state, false)
		m1 := componentStates[0].MistakeCount
		m2 := componentStates[1].MistakeCount
		if figures["steps"] != float64(max(componentStates[0].LastUpdateSteps[0], componentStates[1].LastUpdateSteps[0])) ||
			state.MistakeCount < max(m1, m2) || state.MistakeCount > m1+m2 {
			t.Fatalf("figures %v, but the components took %v and %v steps", figures, componentStates[0].LastUpdateSteps,
				componentStates[1].LastUpdateSteps)
		}
	})
}

func TestClassOrder(t *testing.T) {
	classes := []string{"a", "b,c", "d"}
	for order, expected := range map[string]string{
		"":             "[0 1 2] <nil>",
		`d, a,"b,c"`:   "[1 2 0] <nil>",
		"a,d":          `omits the class "b,c"`,
		"a,a,d":        `the class "a" twice`,
		"a,b,c,d":      `"b", which is not a class: the classes are ["a" "b,c" "d"]`,
		`a,"b,c,d`:     "in double quotes",
		`a,"b,c",d,,,`: `"", which is not a class`,
	} {
		if actual := fmt.Sprint(parseClassOrder(order, classes)); !strings.Contains(actual, expected) {
			t.Errorf("order %s: result = %s, expected %s", order, actual, expected)
		}
	}
}
