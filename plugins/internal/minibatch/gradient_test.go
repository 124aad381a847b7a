package minibatch_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

// trainBriefly returns a job that takes one step on all of d from slightly
// trained weights, whose scores are not calibrated, and the session that trained them.
func trainBriefly(t *testing.T, v variant, d *table, options ...string) (learner.Job, *session) {
	options = append([]string{"units", "5", "members", "1", "batch", "70", "skip", "0", "smoothing", "0.1", "decay", "0"}, options...)
	job := v.newJob(t, d, options...)
	job.Epochs = 5
	s := v.start(t, job).survey(d)
	s.train(d.shuffle(s.plan, job.Epochs))
	job.Mode, job.State, job.Epochs = learner.Extend, s.getModel(), 1
	return job, s
}

// computeGradients returns the gradient of a job's first step, a tenth of which is then the first moment.
func computeGradients(s *session, rows learner.Batch) map[string][]float32 {
	s.train(rows)
	gradients := map[string][]float32{}
	for _, array := range s.getCheckpoint().Arrays {
		if strings.Contains(array.Name, ".mean.") {
			for i := range array.Float32 {
				array.Float32[i] *= 10
			}
			gradients[strings.Replace(array.Name, ".mean.", ".", 1)] = array.Float32
		}
	}
	return gradients
}

func computeDot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// measureSlope returns the derivative of the loss along a direction in one array, by central differences.
func measureSlope(t *testing.T, v variant, job learner.Job, rows learner.Batch, name string, direction []float32) float64 {
	array, _ := job.State.Find(name)
	original := slices.Clone(array.Float32)
	defer copy(array.Float32, original)
	job.Mode = learner.Apply
	stepSize := 2e-3 / math.Sqrt(computeDot(direction, direction))
	computeLossAt := func(distance float64) float64 {
		for i := range original {
			array.Float32[i] = original[i] + float32(distance)*direction[i]
		}
		return v.start(t, job).computeLoss(rows, 0.1)
	}
	return (computeLossAt(stepSize) - computeLossAt(-stepSize)) / (2 * stepSize)
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	forEachVariant(t, func(t *testing.T, v variant) {
		for _, classCount := range []int{0, 3} {
			spec := v.getMixedSpec().withClassCount(classCount)
			d := spec.generate(1, 70).setWeights(func(row int) float32 { return 0.5 + float32(row%3)/2 })
			job, _ := trainBriefly(t, v, d)
			s := v.start(t, job)
			rows := d.shuffle(s.plan, 1)
			gradients := computeGradients(s, rows)
			// The gradient of other rows is a direction that respects tied weights.
			otherGradients := computeGradients(v.start(t, job), spec.generate(2, 70).shuffle(s.plan, 1))
			if len(gradients) < 3 {
				t.Fatalf("found the gradients of %d arrays, expected at least 3", len(gradients))
			}
			for name, gradient := range gradients {
				for _, direction := range [][]float32{gradient, otherGradients[name]} {
					expected := measureSlope(t, v, job, rows, name, direction)
					tolerance := 0.03 * math.Sqrt(computeDot(gradient, gradient)*computeDot(direction, direction))
					if actual := computeDot(gradient, direction); !(math.Abs(actual-expected) < tolerance) {
						t.Errorf("%d classes: slope in %s = %g, expected %g", classCount, name, actual, expected)
					}
				}
			}
		}
	}, convolutionalVariants...)
}

func TestEmbeddingsMoveAgainstTheirGradient(t *testing.T) {
	d := mixedSpec.generate(1, 70)
	job, _ := trainBriefly(t, deepSNP, d)
	decay, _ := job.State.Find("ensemble1.setting.embedding_decay")
	decay.Float64[0] = 0
	s := deepSNP.start(t, job)
	rows := d.shuffle(s.plan, 1)
	s.train(rows)
	// A rank table's step is smoothed over its knots, so it is only roughly parallel to the gradient.
	for name, minCosine := range map[string]float64{"table1": 0.99, "table2": 0.99, "table3": 0.99, "ranks": 0.2} {
		name = "ensemble1.member1." + name
		before, _ := job.State.Find(name)
		after, _ := s.getModel().Find(name)
		var step, gradient []float32
		for i := 0; i < before.Len(); i += 1 + before.Len()/150 {
			direction := make([]float32, before.Len())
			direction[i] = 1
			step = append(step, after.Float32[i]-before.Float32[i])
			gradient = append(gradient, float32(measureSlope(t, deepSNP, job, rows, name, direction)))
		}
		cosine := -computeDot(step, gradient) / math.Sqrt(computeDot(step, step)*computeDot(gradient, gradient))
		if !(cosine > minCosine) {
			t.Errorf("cosine between the step and the negative gradient of %s = %.3f, expected over %g", name, cosine, minCosine)
		}
	}
}

func TestSkippingRowsLeavesTheGradientUnbiased(t *testing.T) {
	const name, drawCount = "ensemble1.member1.direct", 1000
	getLabel := func(row learner.Batch, _ *rand.Rand) float32 { return row.Features[0] / 4 }
	d := tableSpec{inputs: learner.Inputs{Real: 3}, getLabel: getLabel}.generate(1, 70)
	job, _ := trainBriefly(t, wideSNP, d)
	s := wideSNP.start(t, job)
	rows := d.shuffle(s.plan, 1)
	expected := computeGradients(s, rows)[name]

	job.Options["skip"] = "1"
	mean := make([]float32, len(expected))
	var maxDistance float64
	for job.Seed = range uint64(drawCount) {
		for i, value := range computeGradients(wideSNP.start(t, job), rows)[name] {
			mean[i] += value / drawCount
			maxDistance = max(maxDistance, math.Abs(float64(value-expected[i])))
		}
	}
	if maxDistance < 0.05 {
		t.Errorf("no draw was further than %g from the full gradient, so no rows were skipped", maxDistance)
	}
	for i := range expected {
		if math.Abs(float64(mean[i]-expected[i])) > 0.01 {
			t.Fatalf("mean gradient = %v, expected %v", mean, expected)
		}
	}
}

func TestTrainReportsTheLoss(t *testing.T) {
	for _, classCount := range []int{0, 3} {
		for _, isWeighted := range []bool{false, true} {
			d := mixedSpec.withClassCount(classCount).generate(1, 70)
			if isWeighted {
				d.setWeights(func(row int) float32 { return 0.5 + float32(row%2) })
			}
			job, _ := trainBriefly(t, deepSNP, d)
			s := deepSNP.start(t, job)
			rows := d.shuffle(s.plan, 1)
			expected := s.computeLoss(rows, 0)
			if actual := s.train(rows); math.Abs(actual-expected) > 1e-5 {
				t.Errorf("%d classes, weighted %v: loss = %g, expected %g", classCount, isWeighted, actual, expected)
			}
		}
	}
}

func TestComplexLayersStayComplex(t *testing.T) {
	const unitCount = 16
	for componentCount, v := range map[int]variant{1: variants[3], 2: variants[6]} {
		d := mixedSpec.generate(1, 200)
		array, _ := v.start(t, v.newJob(t, d, "units", "16")).fit(d).getModel().Find("ensemble1.member1.hidden2")
		width := 2 * componentCount * unitCount
		half := width / 2
		getWeight := func(input, output int) float32 { return array.Float32[input*width+output] }
		for input := range half {
			for output := range half {
				re, im := getWeight(input, output), getWeight(input, half+output)
				isTied := getWeight(half+input, half+output) == re && getWeight(half+input, output) == -im
				isSameComponent := input/unitCount == output/unitCount
				if !isTied || isSameComponent == (re == 0 && im == 0) {
					t.Fatalf("%s: the weights from unit %d to unit %d are not those of a product: %g%+gi", v.name, input, output, re, im)
				}
			}
		}
	}
}
