package minibatch_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
)

func TestLearnsEachKindOfInput(t *testing.T) {
	specs := map[string]tableSpec{
		"xor": {inputs: learner.Inputs{Real: 3}, getLabel: getXORLabel},
		"phase difference": {inputs: learner.Inputs{Complex: 2}, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
			return toFloat(row.Features[0]*row.Features[2]+row.Features[1]*row.Features[3] > 0)
		}},
		"larger idempotent part": {inputs: learner.Inputs{Bicomplex: 1}, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
			return toFloat(row.Features[0]*row.Features[3] > row.Features[1]*row.Features[2])
		}},
		"category": {inputs: learner.Inputs{Real: 1}, cardinalities: []int{50}, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
			return toFloat(row.Categories[0]%3 == 0)
		}},
		"keyword": {inputs: learner.Inputs{Real: 1}, hasText: true, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
			return toFloat(slices.Min(row.Tokens) < 5)
		}},
	}
	forEachVariant(t, func(t *testing.T, v variant) {
		for name, spec := range specs {
			d := spec.withClassCount(2).generate(1, 1000)
			s := v.start(t, v.newJob(t, d, "units", "16")).fit(d)
			if accuracy := s.computeAccuracy(d.generate(2, 1000)); accuracy < 0.92 {
				t.Errorf("%s: accuracy = %.3f, expected at least 0.92", name, accuracy)
			}
		}
	})
}

func TestRegression(t *testing.T) {
	spec := tableSpec{inputs: learner.Inputs{Real: 3}, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
		return float32(math.Sin(2*float64(row.Features[0]))) + row.Features[1]*row.Features[2]/2
	}}
	forEachVariant(t, func(t *testing.T, v variant) {
		d := spec.generate(1, 1000)
		s := v.start(t, v.newJob(t, d, "units", "32")).fit(d)
		if meanSquare := 2 * s.computeLoss(spec.generate(2, 1000).shuffle(s.plan, 1), 0); meanSquare > 0.1 {
			t.Errorf("mean squared error = %.3f, expected at most 0.1 of a variance of 0.75", meanSquare)
		}
	})
}

var noiseSpec = tableSpec{inputs: learner.Inputs{Real: 20}, classCount: 2, getLabel: func(_ learner.Batch, random *rand.Rand) float32 {
	return float32(random.IntN(2))
}}

func TestWeightsSetTheOdds(t *testing.T) {
	spec := noiseSpec
	spec.inputs.Real = 1
	d := spec.generate(1, 2000)
	d.setWeights(func(row int) float32 { return 0.4 + 1.2*float32(d.rows.Classes[row]) })
	forEachVariant(t, func(t *testing.T, v variant) {
		s := v.start(t, v.newJob(t, d, "units", "16")).fit(d)
		var mean float64
		for scores := range slices.Chunk(s.predict(d.shuffle(s.plan, 1)), 2) {
			mean += 1 / (1 + math.Exp(float64(scores[0]-scores[1]))) / float64(d.rows.Rows)
		}
		if math.Abs(mean-0.8) > 0.03 {
			t.Errorf("a class with four times the weight has mean probability %.3f, expected 0.8", mean)
		}
	})
}

func TestNoiseStopsTrainingEarly(t *testing.T) {
	d := noiseSpec.generate(1, 3000)
	s := deepSNP.start(t, deepSNP.newJob(t, d)).survey(d)
	if s.train(d.shuffle(s.plan, s.plan.Epochs/3)); !s.isDone {
		t.Fatalf("training goes on after a third of %d epochs", s.plan.Epochs)
	}
	s.endPass()
	if loss := s.computeLoss(noiseSpec.generate(2, 5000).shuffle(s.plan, 1), 0); loss > 1.01*math.Ln2 {
		t.Errorf("log loss = %.3f, expected at most 1%% over a constant's %.3f", loss, math.Ln2)
	}
}

func TestExplicitEpochsAllRun(t *testing.T) {
	d := noiseSpec.generate(1, 640)
	job := deepSNP.newJob(t, d, "batch", "64")
	job.Epochs = 30
	s := deepSNP.start(t, job).survey(d)
	s.train(d.shuffle(s.plan, job.Epochs))
	progress, _ := s.getCheckpoint().Find("ensemble1.progress")
	if stepCount := progress.Float64[0]; s.isDone || s.plan.Epochs != 30 || stepCount != 300 {
		t.Errorf("took %v steps of %d epochs, done early %v; expected 300 steps of 30", stepCount, s.plan.Epochs, s.isDone)
	}
}

func TestHeldOutScoresEstimateTheTestLoss(t *testing.T) {
	spec := noiseSpec
	spec.getLabel = func(row learner.Batch, random *rand.Rand) float32 {
		return toFloat(float64(row.Features[0]) > random.NormFloat64())
	}
	d := spec.generate(1, 3000)
	for _, v := range []variant{autoSNP, wideSNP, deepSNP} {
		s := v.start(t, v.newJob(t, d)).fit(d)
		heldOut := s.outcome.HeldOut
		var heldOutLoss float64
		for i, class := range heldOut.Classes {
			margin := heldOut.Scores[2*i+int(class)] - heldOut.Scores[2*i+1-int(class)]
			heldOutLoss += math.Log1p(math.Exp(float64(-margin))) / float64(heldOut.RowCount())
		}
		testLoss := s.computeLoss(spec.generate(2, 5000).shuffle(s.plan, 1), 0)
		if heldOut.RowCount() < 200 || math.Abs(heldOutLoss-testLoss) > 0.06 {
			t.Errorf("%s: loss on %d held-out rows = %.3f, expected about the test loss %.3f", v.name, heldOut.RowCount(), heldOutLoss, testLoss)
		}
	}
}

func TestHeldOutRowsAreNotLearnedDuringTheSearch(t *testing.T) {
	d := noiseSpec.generate(1, 1000)
	job := deepSNP.newJob(t, d, "members", "1")
	trainOneEpoch := func(flipHeldOut bool) learner.State {
		s := deepSNP.start(t, job).survey(d)
		rows := d.shuffle(s.plan, 1)
		for i, fold := range rows.Folds {
			if flipHeldOut && fold < learner.FoldCount/20 {
				rows.Classes[i] = 1 - rows.Classes[i]
			}
		}
		s.train(rows)
		return s.getModel()
	}
	expected, _ := trainOneEpoch(false).Find("ensemble1.member1.readout")
	actual, _ := trainOneEpoch(true).Find("ensemble1.member1.readout")
	if computeDot(expected.Float32, expected.Float32) == 0 || !slices.Equal(actual.Float32, expected.Float32) {
		t.Error("the labels of held-out rows changed the weights, or nothing was learned")
	}
}

func TestDataChoosesTheArchitecture(t *testing.T) {
	for expected, getLabel := range map[string]func(learner.Batch, *rand.Rand) float32{
		"deep": func(row learner.Batch, _ *rand.Rand) float32 { return float32(int(row.Ranks[0]*16) % 2) },
		"wide": func(row learner.Batch, _ *rand.Rand) float32 {
			var first, second float32
			for i, value := range row.Features {
				first += value
				second += value * float32(1-i%2*2)
			}
			return toFloat(first*first > second*second)
		},
	} {
		d := tableSpec{inputs: learner.Inputs{Real: 24}, classCount: 2, getLabel: getLabel}.generate(1, 20_000)
		s := autoSNP.start(t, autoSNP.newJob(t, d)).survey(d)
		if isDeep := s.getSetting("deep") == 1; isDeep != (expected == "deep") || s.plan.Ranks != isDeep {
			t.Errorf("deep = %v and Ranks = %v, expected the %s architecture", isDeep, s.plan.Ranks, expected)
		}
	}
}

func TestCrossValidationFitsTheDecayToTheTable(t *testing.T) {
	noisy := tableSpec{inputs: learner.Inputs{Real: 15}, classCount: 2, getLabel: func(row learner.Batch, random *rand.Rand) float32 {
		return toFloat(float64(row.Features[0]) > random.NormFloat64())
	}}.generate(1, 1000)
	intricate := tableSpec{inputs: learner.Inputs{Real: 2}, classCount: 2, getLabel: func(row learner.Batch, _ *rand.Rand) float32 {
		return toFloat(math.Sin(4*float64(row.Features[0])) > float64(row.Features[1]))
	}}.generate(1, 1000)
	getDecay := func(d *table, options ...string) float64 {
		return wideSNP.start(t, wideSNP.newJob(t, d, options...)).survey(d).plan.Settings["decay"]
	}
	const defaultDecay = 0.3
	if high, low := getDecay(noisy), getDecay(intricate); high <= defaultDecay || low >= defaultDecay {
		t.Errorf("decay = %v on noise and %v on fine detail, expected them on either side of %v", high, low, defaultDecay)
	}
	if actual := getDecay(noisy, "decay", "0.01"); actual != 0.01 {
		t.Errorf("decay = %v, expected the user's 0.01", actual)
	}
}

func TestOneGroupTrainsWithoutValidation(t *testing.T) {
	d := tableSpec{inputs: learner.Inputs{Real: 3}, classCount: 2, getLabel: getXORLabel}.generate(1, 1000)
	clear(d.rows.Folds)
	for _, v := range []variant{autoSNP, deepSNP} {
		job := v.newJob(t, d)
		job.Split = learner.GroupSplit
		s := v.start(t, job).fit(d)
		if accuracy := s.computeAccuracy(d.generate(2, 1000)); accuracy < 0.92 || s.outcome.HeldOut != nil {
			t.Errorf("%s: accuracy = %.3f with held-out scores %v, expected at least 0.92 with none", v.name, accuracy, s.outcome.HeldOut != nil)
		}
	}
}

func TestExtendKeepsWhatWasLearned(t *testing.T) {
	spec := tableSpec{inputs: learner.Inputs{Real: 6}, classCount: 3, getLabel: getThreeWayLabel}
	old, added, test := spec.generate(1, 4000), spec.generate(2, 60), spec.generate(3, 4000)
	forEachVariant(t, func(t *testing.T, v variant) {
		job := v.newJob(t, old, "units", "32", "decay", "0.1")
		job.Epochs = 10
		first := v.start(t, job).fit(old)
		job = v.newJob(t, added, "smoothing", "0")
		job.Mode, job.PriorRows, job.State = learner.Extend, int64(old.rows.Rows), first.getModel()
		second := v.start(t, job).fit(added)
		if before, after := first.computeAccuracy(test), second.computeAccuracy(test); after < before-0.005 {
			t.Errorf("accuracy fell from %.3f to %.3f", before, after)
		}
		rows := added.shuffle(first.plan, 1)
		if before, after := first.computeLoss(rows, 0), second.computeLoss(rows, 0); after >= before {
			t.Errorf("the loss on the new rows went from %g to %g, expected it to fall", before, after)
		}
		job.Options["units"] = "64"
		if _, err := second.Start(t.Context(), job); err == nil || !strings.Contains(err.Error(), "the saved model has 32") {
			t.Errorf("changing the units gives %v, expected a refusal", err)
		}
	})
}

func TestExtendRecoversFromATableOfNoise(t *testing.T) {
	spec := noiseSpec
	spec.inputs.Real = 3
	noise := spec.generate(1, 300)
	spec.getLabel = getXORLabel
	signal := spec.generate(2, 3000)
	job := wideSNP.newJob(t, signal)
	job.Mode, job.PriorRows = learner.Extend, int64(noise.rows.Rows)
	job.State = wideSNP.start(t, wideSNP.newJob(t, noise)).fit(noise).getModel()
	gain, _ := job.State.Find("ensemble1.setting.score_weight")
	gain.Float64[0] = 0.01
	s := wideSNP.start(t, job).fit(signal)
	if loss := s.computeLoss(spec.generate(3, 1000).shuffle(s.plan, 1), 0); loss > 0.2 {
		t.Errorf("log loss = %.3f, expected at most 0.2", loss)
	}
}

func TestExtendLearnsNewColumnsAndCategories(t *testing.T) {
	oldSpec := tableSpec{inputs: learner.Inputs{Real: 2, Complex: 1}, cardinalities: []int{10}, classCount: 2}
	oldSpec.getLabel = func(row learner.Batch, _ *rand.Rand) float32 { return toFloat(row.Categories[0]%2 == 0) }
	grownSpec := tableSpec{inputs: learner.Inputs{Real: 3, Complex: 1}, cardinalities: []int{20, 6}, classCount: 2}
	grownSpec.getLabel = func(row learner.Batch, _ *rand.Rand) float32 {
		return toFloat(row.Categories[0]%2 == 0 && row.Categories[1] != 3 && row.Features[2] < 1)
	}
	forEachVariant(t, func(t *testing.T, v variant) {
		old, grown := oldSpec.generate(1, 500), grownSpec.generate(2, 2000)
		first := v.start(t, v.newJob(t, old, "units", "16")).fit(old)
		job := v.newJob(t, grown)
		job.Mode, job.PriorRows, job.State, job.Epochs = learner.Extend, int64(old.rows.Rows), first.getModel(), 10
		second := v.start(t, job)

		// Before training, the old columns score as they did.
		oldRows := old.shuffle(first.plan, 1).Slice(0, 1)
		row := learner.Batch{Rows: 1, Width: oldRows.Width + 1, Categories: append(slices.Clone(oldRows.Categories), 4)}
		row.Features = slices.Insert(slices.Clone(oldRows.Features), 2, -9)
		if second.plan.Ranks {
			row.Ranks = append(slices.Clone(oldRows.Ranks), 0.01)
		}
		if actual, expected := second.predict(row), first.predict(oldRows); math.Abs(float64(actual[0]-expected[0])) > 1e-4 {
			t.Errorf("the grown model scores %v, expected %v", actual, expected)
		}
		if accuracy := second.fit(grown).computeAccuracy(grownSpec.generate(3, 2000)); accuracy < 0.96 {
			t.Errorf("accuracy = %.3f, expected at least 0.96", accuracy)
		}
	})
}

func TestAveragedRoundsLearn(t *testing.T) {
	const workerCount, roundCount, rowCount = 4, 3, 1000
	spec := tableSpec{inputs: learner.Inputs{Real: 6}, classCount: 3, getLabel: getThreeWayLabel}
	forEachVariant(t, func(t *testing.T, v variant) {
		first := spec.generate(100, 200)
		job := v.newJob(t, first, "units", "16")
		job.Epochs = 5
		job.Share = &learner.Share{TotalRows: workerCount*roundCount*rowCount + 200, Workers: 1, To: 0.02}
		state := v.start(t, job).fit(first).getModel()
		for round := range roundCount {
			var mean learner.State
			for worker := range workerCount {
				d := spec.generate(uint64(round*workerCount+worker), rowCount)
				job.Mode, job.State, job.Rows = learner.Extend, state, rowCount
				job.Share = &learner.Share{TotalRows: job.Share.TotalRows, Workers: workerCount, From: float64(round) / roundCount, To: float64(round+1) / roundCount}
				s := v.start(t, job).fit(d)
				divisor := workerCount
				if v.options["architecture"] == "deep" {
					divisor = 2
				}
				if s.plan.StepRows*divisor != int(s.plan.Settings["batch"]) {
					t.Fatalf("a worker's step has %d rows of the batch's %v", s.plan.StepRows, s.plan.Settings["batch"])
				}
				mean = addToMean(mean, s.getModel(), worker)
			}
			state = mean
		}
		job.Mode, job.State = learner.Apply, state
		if accuracy := v.start(t, job).computeAccuracy(spec.generate(99, 2000)); accuracy < 0.85 {
			t.Errorf("accuracy = %.3f, expected at least 0.85", accuracy)
		}
	})
}

// addToMean returns the mean of next and the count states whose mean is given.
func addToMean(mean, next learner.State, count int) learner.State {
	for a, array := range mean.Arrays {
		for i, value := range array.Float32 {
			next.Arrays[a].Float32[i] += (value - next.Arrays[a].Float32[i]) * float32(count) / float32(count+1)
		}
	}
	return next
}
