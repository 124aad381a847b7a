package mvn

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/internal/online/onlinetest"
)

func TestMain(m *testing.M) { reference.Main(m) }

func TestRadius(t *testing.T) {
	for _, testCase := range reference.LoadVectors[[]struct {
		K, N, T   int
		B, Radius float64
		Bias      []float64
	}](t, "radius") {
		radius, err := RobustnessRadius(testCase.K, testCase.N, testCase.B)
		reference.Must(t, err)
		reference.AssertNear(t, "bias and radius", reference.Float64Tolerance,
			append(reference.FlattenComplex(Bisector(testCase.T, testCase.K)), radius), append(testCase.Bias, testCase.Radius)...)
	}
}

func TestRadiusIsSafeAndTight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := rapid.IntRange(2, 16).Draw(t, "k")
		n := rapid.IntRange(1, 8).Draw(t, "n")
		bound := rapid.Float64Range(0.1, 10).Draw(t, "bound")
		expected := rapid.IntRange(0, k-1).Draw(t, "sector")
		radius, err := RobustnessRadius(k, n, bound)
		reference.Must(t, err)
		// The shortest path out of the sector is perpendicular to its lower edge.
		outwardPhase := 2*math.Pi*float64(expected)/float64(k) - math.Pi/2
		arbitrarySum := Bisector(expected, k)
		justInside := Bisector(expected, k)
		justOutside := Bisector(expected, k)
		for range n {
			phase := rapid.Float64Range(-math.Pi, math.Pi)
			x := cmplx.Rect(bound, phase.Draw(t, "input phase"))
			arbitrarySum += x * cmplx.Rect(radius*rapid.Float64Range(0, 0.999).Draw(t, "size"), phase.Draw(t, "weight phase"))
			justInside += x * cmplx.Rect(0.999*radius, outwardPhase-cmplx.Phase(x))
			justOutside += x * cmplx.Rect(1.001*radius, outwardPhase-cmplx.Phase(x))
		}
		for z, inside := range map[complex128]bool{arbitrarySum: true, justInside: true, justOutside: false} {
			if sector, err := Sector(z, k); err != nil || (sector == expected) != inside {
				t.Fatalf("%v is in sector %d, error %v", z, sector, err)
			}
		}
	})
}

func TestTheoremsRefuseBadArguments(t *testing.T) {
	getError := func(_ any, err error) error { return err }
	for i, err := range []error{
		getError(Sector(cmplx.NaN(), 4)), getError(Sector(cmplx.Inf(), 4)), getError(Sector(1, 1)),
		getError(RobustnessRadius(1, 1, 1)), getError(RobustnessRadius(2, 0, 1)), getError(RobustnessRadius(2, 1, 0)),
		getError(RobustnessRadius(2, 1, math.NaN())),
	} {
		if err == nil {
			t.Errorf("case %d gave no error", i)
		}
	}
}

func TestNeuronSeparatesByDefault(t *testing.T) {
	for _, k := range []int{2, 3, 4, 5, 8, 16} {
		for seed, rows := range []int{50, 500, 5000} {
			table, trueMargin, _ := onlinetest.NewSectorTable(rand.New(rand.NewPCG(uint64(seed), uint64(k))), k, 6, rows)
			l := NewNeuron()
			outcome := table.Fit(t, l, nil, 0)
			if figures := outcome.Figures; outcome.Convergence != learner.Converged || table.ComputeAccuracy(t, l) != 1 ||
				figures["updates"] > figures["mistake_bound"] {
				t.Errorf("k = %d, %d rows, margin %v: %+v, accuracy %v", k, rows, trueMargin, outcome, table.ComputeAccuracy(t, l))
			}
			sums, err := l.(learner.Planar).Sums(t.Context(), table.Slice(0, 50))
			reference.Must(t, err)
			isInClassSector := func(z complex64, class int32) bool {
				s, _ := Sector(complex128(z), k)
				return s == int(class)
			}
			if sums.Sectors != k || sums.Components != 1 || !slices.EqualFunc(sums.Values, table.Classes[:50], isInClassSector) {
				t.Errorf("k = %d: sums %+v", k, sums)
			}
		}
	}
}

func TestBooleanFunctions(t *testing.T) {
	const and, or, xor = 0b1000, 0b1110, 0b0110
	for _, arc := range []string{"0.25", "0.5"} {
		for function, learnable := range map[int]bool{and: true, or: true, xor: false} {
			for seed := range uint64(10) {
				table := onlinetest.NewTruthTable(2, function, false)
				l := NewNeuron()
				job := table.NewJob(t, l, onlinetest.Options{"arc": arc})
				job.Seed = seed
				converged := table.RunJob(t, l, job).Convergence == learner.Converged
				if accuracy := table.ComputeAccuracy(t, l); converged != learnable || (accuracy == 1) != learnable {
					t.Errorf("%04b at arc %s, seed %d: converged %v, accuracy %v", function, arc, seed, converged, accuracy)
				}
			}
		}
	}
}

func TestNeuronTakesSectorsInTheGivenOrder(t *testing.T) {
	table := onlinetest.Table{Inputs: learner.Inputs{Complex: 1}, OutputCount: 4}
	for class, z := range []complex128{1 + 1i, -1 - 1i, -1 + 1i, 1 - 1i} {
		table.AddRow(class, reference.FlattenComplex(z)...)
	}
	for order, separable := range map[string]bool{"": false, "0,2,1,3": true, "1,3,0,2": true, "3,1,2,0": false} {
		l := NewNeuron()
		if outcome := table.Fit(t, l, onlinetest.Options{"order": order}, 0); outcome.Done != separable ||
			(table.ComputeAccuracy(t, l) == 1) != separable {
			t.Errorf("order %q: %+v", order, outcome)
		}
	}
}

// newEqualizerTable sends 8-PSK symbols through a noisy channel. A row is nine
// samples, labelled with the symbol in their middle.
func newEqualizerTable(random *rand.Rand, rows int) onlinetest.Table {
	taps := []complex128{0.4i, 1, 0.5, -0.3i}
	symbols := make([]int, rows+11)
	received := onlinetest.SampleGaussian(random, rows+11)
	table := onlinetest.Table{Inputs: learner.Inputs{Complex: 9}, OutputCount: 8}
	for now := range symbols {
		symbols[now] = random.IntN(8)
		received[now] *= 0.1
		for delay, tap := range taps[:min(now+1, len(taps))] {
			received[now] += tap * cmplx.Rect(1, 2*math.Pi*float64(symbols[now-delay])/8)
		}
		if now >= 11 {
			table.AddRow(symbols[now-4], reference.FlattenComplex(received[now-8:now+1]...)...)
		}
	}
	return table
}

func TestEqualisation(t *testing.T) {
	mean := 0.0
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 14))
		l := NewNeuron()
		newEqualizerTable(random, 50).Fit(t, l, nil, 100)
		mean += newEqualizerTable(random, 2000).ComputeAccuracy(t, l) / 10
	}
	if mean < 0.85 {
		t.Errorf("mean accuracy = %.3f, expected at least 0.85", mean)
	}
}

func TestNeuronExport(t *testing.T) {
	for _, inputs := range []learner.Inputs{{Real: 3}, {Real: 2, Complex: 2, Bicomplex: 1}} {
		table := onlinetest.NewNoisyTable(inputs, 3, 50, false)
		l := NewNeuron()
		table.Fit(t, l, onlinetest.Options{"arc": "0.6", "order": "2,0,1"}, 5)
		table.CheckExport(t, l)
	}
}
