package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

// typedProbe uses every feature of typed inputs: it surveys some folds with dense inputs,
// revises its plan, stops with ErrDone and returns held-out scores. Its model is the
// linear probe, on indicators of the categories, of missing numbers and of quantile bins.
type typedProbe struct {
	*probe
	// fault names a deliberate violation of the contract, or is empty.
	fault     string
	job       learner.Job
	surveying bool
	// trainedRowCount has one element, so that it can be a state array.
	trainedRowCount []int64
}

const (
	surveyFolds       = learner.FoldCount / 4
	earlyStopRowCount = 4000
	indicatorCount    = 16
)

// encodedColumns gives each column that the model uses a position that is the same in every job.
var encodedColumns = []string{"product", "origin", "destination", "channel", "price", "quantity", "x0", "x1", "x2"}

func newTypedProbe(fault string) learner.Learner {
	inner := plugintest.New()
	inner.Info.Tasks = []learner.Task{learner.Classify}
	inner.Info.Options[0].Default = "0.2"
	return &typedProbe{probe: inner, fault: fault}
}

func (l *typedProbe) getFinalPlan() learner.Plan {
	return learner.Plan{Typed: true, Ranks: true, Growable: true, Folds: true, OnePass: true, Epochs: 1_000_000}
}

func (l *typedProbe) getCounterArray() learner.Array {
	return learner.Array{Name: "trained_rows", Role: learner.Optimizer, Int64: l.trainedRowCount}
}

func (l *typedProbe) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	if len(job.Columns) > 200 {
		return learner.Plan{}, errors.New("too many columns")
	}
	l.job = job
	l.surveying = job.Mode == learner.Fresh || l.fault == "forgets its revised plan" && job.Mode == learner.Apply
	l.trainedRowCount = []int64{0}
	job.Inputs = learner.Inputs{Real: indicatorCount * len(encodedColumns)}
	_, err := l.probe.Start(ctx, job)
	if l.fault != "forgets its progress" {
		err = errors.Join(err, job.State.Restore(l.getCounterArray()))
	}
	if l.fault == "resets on growth" && job.Mode == learner.Extend {
		clear(l.Weights)
	}
	if l.surveying {
		return learner.Plan{Survey: true, SurveyFolds: surveyFolds, Folds: true}, err
	}
	return l.getFinalPlan(), err
}

func (l *typedProbe) encodeBatch(batch learner.Batch) learner.Batch {
	encoded := learner.Batch{Rows: batch.Rows, Width: l.Job.Inputs.Real, Classes: batch.Classes}
	encoded.Features = make([]float32, encoded.Rows*encoded.Width)
	for _, column := range l.job.Columns {
		position := slices.Index(encodedColumns, column.Name)
		isIgnored := l.fault == "ignores missing numbers" && (column.Name == "price" || column.Name == "quantity")
		if l.surveying || position < 0 || isIgnored || column.Kind == learner.ComplexKind {
			continue
		}
		for row := range batch.Rows {
			indicators := encoded.Row(row)[position*indicatorCount:]
			if column.Kind == learner.CategoryKind {
				indicators[batch.RowCategories(row)[column.Offset]] = 1
			} else if rank := batch.RowRanks(row)[column.Offset]; rank != learner.MissingRank {
				indicators[1+int(rank*6)] = 1
			} else {
				indicators[0] = 1
			}
		}
	}
	return encoded
}

func (l *typedProbe) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	if l.surveying {
		if slices.ContainsFunc(batch.Folds, func(fold int32) bool { return fold >= surveyFolds }) {
			return 0, fmt.Errorf("the survey pass has the folds %v", batch.Folds)
		}
		return 0, nil
	}
	if l.job.Epochs == 0 && l.trainedRowCount[0] >= earlyStopRowCount {
		return 0, errors.New("Train was called after ErrDone")
	}
	loss, err := l.probe.Train(ctx, l.encodeBatch(batch))
	if l.fault == "modifies categories" {
		clear(batch.Categories)
	}
	l.trainedRowCount[0] += int64(batch.Rows)
	if l.job.Epochs == 0 && l.trainedRowCount[0] >= earlyStopRowCount {
		return loss, learner.ErrDone
	}
	return loss, err
}

func (l *typedProbe) EndPass(context.Context) (learner.Outcome, error) {
	if l.surveying {
		l.surveying = false
		return learner.Outcome{Plan: new(l.getFinalPlan())}, nil
	}
	heldOut := &learner.HeldOut{Scores: l.Weights[:l.job.Outputs()], Classes: []int32{0}}
	if l.fault == "held-out scores depend on memory" && l.job.Memory > 0 {
		heldOut.Classes[0] = 1
	}
	return learner.Outcome{HeldOut: heldOut}, nil
}

func (l *typedProbe) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	if l.fault == "fails on future times" && slices.Contains(batch.Ranks, learner.FutureRank) {
		return errors.New("rank above 1")
	}
	return l.probe.Predict(ctx, l.encodeBatch(batch), scores)
}

func (l *typedProbe) State(ctx context.Context) (learner.State, error) {
	state, err := l.probe.State(ctx)
	state.Arrays = append(state.Arrays, l.getCounterArray())
	return state, err
}

// typedFaults holds the checks that each fault of typedProbe must fail, and a part of the first one's detail.
var typedFaults = map[string]struct {
	checks []string
	detail string
}{
	"ignores missing numbers":          {[]string{"learns from typed inputs"}, "depends on missing numbers"},
	"fails on future times":            {[]string{"unknown categories and future times"}, "predicting future times"},
	"resets on growth":                 {[]string{"new columns and categories"}, "lost their meaning"},
	"modifies categories":              {[]string{"batches are read-only"}, "Train changed its batch"},
	"held-out scores depend on memory": {[]string{"independent of memory"}, "held-out scores are different"},
	"forgets its progress":             {[]string{"resume equals an unbroken run"}, "with early stopping"},
	"forgets its revised plan":         {[]string{"new columns and categories", "save and restore"}, "another input encoding"},
}

func checkTypedProbe(t *testing.T, fault string) []conformance.Result {
	return conformance.Check(t.Context(), func() (learner.Learner, error) { return newTypedProbe(fault), nil }, nil)
}

func TestTypedLearnerPassesEveryCheck(t *testing.T) {
	for _, result := range checkTypedProbe(t, "") {
		if !result.Passed && result.Name != "state over 4 MiB" {
			t.Errorf("result = %+v, expected a pass", result)
		}
		isTested := faults[result.Name] != nil
		for _, fault := range typedFaults {
			isTested = isTested || fault.checks[0] == result.Name
		}
		if !isTested {
			t.Errorf("no test makes the check %q fail", result.Name)
		}
	}
}

func TestTypedFaultsFailTheRightChecks(t *testing.T) {
	for fault, expected := range typedFaults {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			results := checkTypedProbe(t, fault)
			if actual := listFailures(results); !slices.Equal(actual, expected.checks) {
				t.Fatalf("failed checks = %q, expected %q: %+v", actual, expected.checks, results)
			}
			first := results[slices.IndexFunc(results, conformance.Result.Failed)]
			if !strings.Contains(first.Detail, expected.detail) {
				t.Errorf("detail = %q, expected %q", first.Detail, expected.detail)
			}
		})
	}
}
