package bcmvn

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

func TestMain(m *testing.M) { reference.Main(m) }

func TestGridOfPairs(t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		Classes, K int
		Pairs      [][]int
		Z          [][]float64 `json:"z_idempotent"`
		Sectors    []int
	}](t, "bcmvn_labels") {
		classPositions := make([]int, testCase.Classes)
		for class := range classPositions {
			classPositions[class] = class
		}
		architecture := buildArchitecture(learner.Job{Options: learner.Values{"pairs": gridPairs}}, classPositions)
		first, second, err := Sectors(bicomplex.FromIdempotent(complex(testCase.Z[0][0], testCase.Z[0][1]),
			complex(testCase.Z[1][0], testCase.Z[1][1])), testCase.K)
		if err != nil || architecture.SectorCount != testCase.K ||
			!reflect.DeepEqual(architecture.ClassSectors, testCase.Pairs) || !slices.Equal([]int{first, second}, testCase.Sectors) {
			t.Errorf("%+v: design %+v, sectors %d and %d, error %v", testCase, architecture, first, second, err)
		}
	}
}

func TestRadiusIsSafeAndTight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.IntRange(2, 16).Draw(t, "k")
		n := rapid.IntRange(1, 8).Draw(t, "n")
		size := rapid.Float64Range(0.1, 10)
		sector := rapid.IntRange(0, k-1)
		phase := rapid.Float64Range(-math.Pi, math.Pi)
		bound := bicomplex.Hyperbolic{S: size.Draw(t, "B1"), T: size.Draw(t, "B2")}
		t1 := sector.Draw(t, "t1")
		t2 := sector.Draw(t, "t2")
		radius, err := RobustnessRadius(k, n, bound)
		reference.Must(t, err)
		preservesSectors := func(modulus, phase1, phase2 float64) bool {
			z := Bisector(t1, t2, k)
			weight := bicomplex.FromIdempotent(cmplx.Rect(modulus, phase1), cmplx.Rect(modulus, phase2))
			for range n {
				z = z.Add(weight.Mul(bound.Number()))
			}
			s1, s2, err := Sectors(z, k)
			reference.Must(t, err)
			return s1 == t1 && s2 == t2
		}
		outwardPhase := func(sector int) float64 { return 2*math.Pi*float64(sector)/float64(k) - math.Pi/2 }
		if !preservesSectors(0.999*radius, phase.Draw(t, "phase1"), phase.Draw(t, "phase2")) ||
			!preservesSectors(0.999*radius, outwardPhase(t1), outwardPhase(t2)) {
			t.Fatalf("weights inside the radius %v changed the output", radius)
		}
		if preservesSectors(1.001*radius, outwardPhase(t1), outwardPhase(t2)) {
			t.Fatalf("the radius %v is not the largest", radius)
		}
	})
}

func TestNeuronSeparatesBicomplexRows(t *testing.T) {
	const k, n = 3, 3
	random := rand.New(rand.NewPCG(4, 5))
	table := onlinetest.Table{Inputs: learner.Inputs{Bicomplex: n}, OutputCount: k * k}
	for w1, w2 := onlinetest.SampleGaussian(random, n+1), onlinetest.SampleGaussian(random, n+1); table.Rows < 1000; {
		x1 := onlinetest.SampleGaussian(random, n)
		x2 := onlinetest.SampleGaussian(random, n)
		q1, d1 := onlinetest.LocateSum(w1, x1, k)
		if q2, d2 := onlinetest.LocateSum(w2, x2, k); min(d1, d2) > 0.02 {
			var row []float64
			for l := range n {
				x := bicomplex.FromIdempotent(x1[l], x2[l])
				row = append(row, reference.FlattenComplex(x.Z1, x.Z2)...)
			}
			table.AddRow(q1*k+q2, row...)
		}
	}
	// Joining twice as many complex columns must come to the same.
	joined := table
	joined.Inputs = learner.Inputs{Complex: 2 * n}
	l := NewNeuron()
	joinedNeuron := NewNeuron()
	outcome := table.Fit(t, l, nil, 0)
	joined.Fit(t, joinedNeuron, onlinetest.Options{"join": "true"}, 0)
	figures := outcome.Figures
	if outcome.Convergence != learner.Converged || table.ComputeAccuracy(t, l) != 1 ||
		!slices.Equal(table.PredictScores(t, l), joined.PredictScores(t, joinedNeuron)) {
		t.Errorf("%+v, accuracy %v, and %v when joined", outcome, table.ComputeAccuracy(t, l), joined.ComputeAccuracy(t, joinedNeuron))
	}
	if figures["steps"] != max(figures["steps_1"], figures["steps_2"]) || figures["updates_1"] > figures["mistake_bound_1"] ||
		figures["updates_2"] > figures["mistake_bound_2"] || !(figures["margin_1"]*figures["margin_2"] > 0) {
		t.Errorf("figures %v", figures)
	}
}

func TestDiagonalRepeatsMVN(t *testing.T) {
	table := onlinetest.NewNoisyTable(learner.Inputs{Real: 3, Complex: 1}, 5, 80, false)
	bicomplexNeuron := NewNeuron()
	complexNeuron := mvn.NewNeuron()
	table.Fit(t, bicomplexNeuron, onlinetest.Options{"pairs": diagonalPairs}, 7)
	table.Fit(t, complexNeuron, nil, 7)
	expected := onlinetest.GetModelArray(t, complexNeuron, "weights")
	reference.AssertNear(t, "weights", 0, onlinetest.GetModelArray(t, bicomplexNeuron, "weights"), slices.Concat(expected, expected)...)
}

func TestPairsWithNoClassPredictARealOne(t *testing.T) {
	table := onlinetest.NewNoisyTable(learner.Inputs{Bicomplex: 1}, 3, 1, false)
	l := NewNeuron()
	table.Fit(t, l, nil, 1)
	job := table.NewJob(t, l, nil)
	job.Mode = learner.Apply
	job.State = onlinetest.GetModelState(t, l)
	weights, _ := job.State.Find("weights")
	bias, _ := job.State.Find("bias")
	clear(weights.Float64)
	// No class has the sectors (1, 1). Class 2 has (1, 0), which is the nearest.
	copy(bias.Float64, reference.FlattenComplex(1-2i, 1-1i))
	_, err := l.Start(t.Context(), job)
	reference.Must(t, err)
	reference.AssertNear(t, "scores", 0, onlinetest.Convert[float64](table.PredictScores(t, l)), -3, -1, 1)
}

func TestNeuronExport(t *testing.T) {
	for _, join := range []string{"false", "true"} {
		table := onlinetest.NewNoisyTable(learner.Inputs{Real: 3, Complex: 2, Bicomplex: 2}, 5, 50, false)
		l := NewNeuron()
		table.Fit(t, l, onlinetest.Options{"join": join}, 5)
		table.CheckExport(t, l)
	}
}
