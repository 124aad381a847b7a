package minibatch_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/bcmvn"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

const frameLength = 32

var (
	autoMVN   = variant{"mvn", mvn.NewNetwork, nil}
	autoBCMVN = variant{"bcmvn", bcmvn.NewNetwork, nil}
)

func drawPhasor(random *rand.Rand, sectorCount int) complex128 {
	return cmplx.Rect(1, 2*math.Pi*float64(random.IntN(sectorCount))/float64(sectorCount))
}

// addSample adds a signal to a quarter of the noise that parts holds.
func addSample(parts []float32, signal complex128) {
	parts[0] = parts[0]/4 + float32(real(signal))
	parts[1] = parts[1]/4 + float32(imag(signal))
}

// pskSpec has frames of 2-PSK or 4-PSK symbols on a carrier of random phase.
var pskSpec = tableSpec{
	inputs: learner.Inputs{Complex: frameLength}, sequenceLength: frameLength, classCount: 2,
	getLabel: func(row learner.Batch, random *rand.Rand) float32 {
		class, carrier := random.IntN(2), drawPhasor(random, 1000)
		for parts := range slices.Chunk(row.Features, 2) {
			addSample(parts, carrier*drawPhasor(random, 2<<class))
		}
		return float32(class)
	},
}

func fitFast(t *testing.T, v variant, d *table) *session {
	job := v.newJob(t, d)
	job.Preset = learner.FastPreset
	return v.start(t, job).fit(d)
}

func TestConvolutionIsChosenWhenTheCarrierPhaseIsRandom(t *testing.T) {
	for _, v := range []variant{autoMVN, autoBCMVN} {
		s := fitFast(t, v, pskSpec.generate(1, 300))
		if accuracy := s.computeAccuracy(pskSpec.generate(2, 500)); accuracy < 0.97 || s.getSetting("convolutional") != 1 {
			t.Errorf("%s: accuracy = %.3f (%s), expected at least 0.97 from a convolutional network", v.name, accuracy, s.outcome.Note)
		}
	}
}

func TestDenseLayerIsChosenWhenAbsolutePhaseMatters(t *testing.T) {
	spec := pskSpec
	spec.getLabel = func(row learner.Batch, _ *rand.Rand) float32 { return toFloat(row.Features[10]+row.Features[13] > 0) }
	s := fitFast(t, autoMVN, spec.generate(1, 1000))
	if accuracy := s.computeAccuracy(spec.generate(2, 500)); accuracy < 0.9 {
		t.Errorf("accuracy = %.3f (%s), expected at least 0.9", accuracy, s.outcome.Note)
	}
}

func TestConvolutionIgnoresTheCarrierPhase(t *testing.T) {
	d := pskSpec.generate(1, 100)
	for _, v := range convolutionalVariants {
		s := fitFast(t, v, d)
		rows := d.shuffle(s.plan, 1)
		expected := s.predict(rows)
		for parts := range slices.Chunk(rows.Features, 2) {
			rotated := complex(parts[0], parts[1]) * complex64(cmplx.Rect(1, 1))
			parts[0], parts[1] = real(rotated), imag(rotated)
		}
		for i, actual := range s.predict(rows) {
			if math.Abs(float64(actual-expected[i])) > 1e-3 {
				t.Fatalf("%s: score %d = %g after a rotation, expected %g", v.name, i, actual, expected[i])
			}
		}
	}
}

func TestBicomplexConvolutionLearnsThePhaseBetweenChannels(t *testing.T) {
	spec := tableSpec{inputs: learner.Inputs{Bicomplex: frameLength}, sequenceLength: frameLength, classCount: 4}
	spec.getLabel = func(row learner.Batch, random *rand.Rand) float32 {
		class := random.IntN(4)
		for parts := range slices.Chunk(row.Features, 4) {
			sample := drawPhasor(random, 1000)
			addSample(parts[:2], sample)
			addSample(parts[2:], sample*cmplx.Rect(1, math.Pi/2*float64(class)))
		}
		return float32(class)
	}
	s := fitFast(t, autoBCMVN, spec.generate(1, 300))
	if accuracy := s.computeAccuracy(spec.generate(2, 500)); accuracy < 0.97 {
		t.Errorf("accuracy = %.3f (%s), expected at least 0.97", accuracy, s.outcome.Note)
	}
}

func TestConvolutionMixesWithOrdinaryColumns(t *testing.T) {
	spec := pskSpec
	spec.cardinalities = []int{4}
	spec.classCount = 4
	spec.getLabel = func(row learner.Batch, random *rand.Rand) float32 {
		return pskSpec.getLabel(row, random) + 2*float32(row.Categories[0]%2)
	}
	s := fitFast(t, autoMVN, spec.generate(1, 400))
	if accuracy := s.computeAccuracy(spec.generate(2, 500)); accuracy < 0.97 {
		t.Errorf("accuracy = %.3f (%s), expected at least 0.97", accuracy, s.outcome.Note)
	}
}
