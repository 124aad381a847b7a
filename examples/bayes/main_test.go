package main

import (
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

func TestPluginPassesEveryCheck(t *testing.T) {
	directory := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", directory, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, config := range []host.Config{{}, {Plain: true}} {
		launch := func() (learner.Learner, error) {
			return host.Launch(t.Context(), filepath.Join(directory, "bayes"), config)
		}
		for _, result := range conformance.Check(t.Context(), launch, nil) {
			if !result.Passed {
				t.Errorf("with %+v: %+v", config, result)
			}
		}
	}
}

func TestPosteriorOdds(t *testing.T) {
	const red, blue = learner.FirstCategory, learner.FirstCategory + 1
	job := learner.Job{
		Task:    learner.Classify,
		Classes: []string{"no", "yes"},
		Options: learner.Values{"smoothing": "1"},
		Columns: []learner.Column{
			{Name: "color", Kind: learner.CategoryKind, Cardinality: 4},
			{Name: "date", Kind: learner.TimeKind},
		},
	}
	training := learner.Batch{
		Rows:       3,
		Classes:    []int32{0, 1, 1},
		Categories: []int32{red, blue, blue},
		Ranks:      []float32{1, learner.MissingRank, learner.MissingRank},
	}
	queries := learner.Batch{
		Rows:       3,
		Categories: []int32{blue, learner.UnknownCategory, learner.UnknownCategory},
		Ranks:      []float32{learner.MissingRank, 0.5, learner.FutureRank},
	}
	const priorOdds = 3.0 / 2
	expectedOdds := []float64{
		priorOdds * (3.0 / 6) / (1.0 / 5) * (3.0 / 19) / (1.0 / 18),
		priorOdds,
		priorOdds * (1.0 / 19) / (2.0 / 18),
	}

	model := &naiveBayes{}
	scores := make([]float32, 6)
	_, startErr := model.Start(t.Context(), job)
	_, trainErr := model.Train(t.Context(), training)
	if err := errors.Join(startErr, trainErr, model.Predict(t.Context(), queries, scores)); err != nil {
		t.Fatal(err)
	}
	for row, expected := range expectedOdds {
		actual := math.Exp(float64(scores[2*row+1] - scores[2*row]))
		if math.Abs(actual-expected) > 1e-4 {
			t.Errorf("odds of row %d = %v, expected %v", row, actual, expected)
		}
	}
}
