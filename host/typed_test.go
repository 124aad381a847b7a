package host_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
)

var typedPlan = learner.Plan{Typed: true, Ranks: true, Folds: true}

func newTypedJob(numberCount int) learner.Job {
	job := newJob(3)
	job.Columns = []learner.Column{
		{Name: "color", Kind: learner.CategoryKind, Cardinality: 4},
		{Name: "city", Kind: learner.CategoryKind, Cardinality: 9, Offset: 1},
		{Name: "title", Kind: learner.TextKind, Cardinality: 10},
		{Name: "body", Kind: learner.TextKind, Cardinality: 100, Offset: 1},
	}
	for i := range numberCount {
		job.Columns = append(job.Columns, learner.Column{Name: fmt.Sprint("x", i), Kind: learner.NumberKind, Offset: i})
	}
	return job
}

func newTypedBatch(numberCount int) learner.Batch {
	batch := newBatch(3, numberCount)
	for i := range batch.Features {
		batch.Ranks = append(batch.Ranks, []float32{0.25, learner.MissingRank, learner.FutureRank}[i%3])
	}
	batch.Categories = []int32{3, 8, learner.UnknownCategory, learner.MissingCategory, 2, 2}
	batch.TokenOffsets = []int32{0, 1, 3, 3, 4, 4, 4}
	batch.Tokens = []int32{9, 99, 5, 50}
	batch.TokenWeights = []float32{1, 0.6, 0.8, 1}
	batch.Folds = []int32{0, learner.FoldCount - 1, 7}
	return batch
}

// formatBatch gives the same text for batches that have the same rows.
func formatBatch(batch learner.Batch) string {
	var compact learner.Batch
	compact.Append(batch)
	return fmt.Sprint(compact)
}

// typedLearner ignores its rows. Its outcome's note shows the last batch, and
// its second Train call returns ErrDone.
type typedLearner struct {
	*probe
	plan       learner.Plan
	outcome    learner.Outcome
	trainCount int
}

func (l *typedLearner) Start(context.Context, learner.Job) (learner.Plan, error) {
	l.trainCount = 0
	return l.plan, nil
}

func (l *typedLearner) Train(_ context.Context, batch learner.Batch) (float64, error) {
	l.outcome.Note = formatBatch(batch)
	l.trainCount++
	if l.trainCount == 2 {
		return 0.5, fmt.Errorf("validation loss stopped falling: %w", learner.ErrDone)
	}
	return 1, nil
}

func (l *typedLearner) EndPass(context.Context) (learner.Outcome, error) { return l.outcome, nil }

func serveTyped(plan learner.Plan, outcome learner.Outcome) func(*probe) {
	return func(l *probe) {
		learner.Serve(&typedLearner{probe: l, plan: plan, outcome: outcome})
		os.Exit(0)
	}
}

var typedPlugins = map[string]func(*probe){
	"typed":         serveTyped(typedPlan, learner.Outcome{}),
	"revising":      serveTyped(learner.Plan{Survey: true}, learner.Outcome{Plan: &typedPlan}),
	"bad revision":  serveTyped(learner.Plan{Survey: true}, learner.Outcome{Plan: &learner.Plan{Epochs: -1}}),
	"few scores":    withOutcome(learner.Outcome{HeldOut: &learner.HeldOut{Scores: []float32{1}, Classes: []int32{0}}}),
	"unknown class": withOutcome(learner.Outcome{HeldOut: &learner.HeldOut{Scores: []float32{1, 2}, Classes: []int32{2}}}),
	"wrong task":    withOutcome(learner.Outcome{HeldOut: &learner.HeldOut{Scores: []float32{1, 2}, Targets: []float32{1}}}),
	"NaN score":     withOutcome(learner.Outcome{HeldOut: &learner.HeldOut{Scores: []float32{1, float32(math.NaN())}, Classes: []int32{0}}}),
	"zero weight":   withOutcome(learner.Outcome{HeldOut: &learner.HeldOut{Scores: []float32{1, 2}, Classes: []int32{0}, Weights: []float32{0}}}),
}

func TestTypedBatchesArriveUnchanged(t *testing.T) {
	eachTransport(t, func(t *testing.T, config host.Config) {
		plugin := must(tryLaunch(t, "typed", config))
		for _, numberCount := range []int{0, 2} {
			for _, rows := range [][2]int{{0, 3}, {1, 3}, {2, 3}, {1, 1}} {
				batch := newTypedBatch(numberCount).Slice(rows[0], rows[1])
				must(plugin.Start(t.Context(), newTypedJob(numberCount)))
				must(plugin.Train(t.Context(), batch))
				actual := must(plugin.EndPass(t.Context())).Note
				if expected := formatBatch(batch); actual != expected {
					t.Errorf("rows %v with %d numbers = %s, expected %s", rows, numberCount, actual, expected)
				}
			}
		}
	})
}

func TestMalformedTypedBatchesAreRefused(t *testing.T) {
	plugin := must(tryLaunch(t, "typed", host.Config{}))
	must(plugin.Start(t.Context(), newTypedJob(2)))
	for expected, corrupt := range map[string]func(*learner.Batch){
		`category index 4 in column "color"`: func(b *learner.Batch) { b.Categories[4] = 4 },
		`category index -1 in column "city"`: func(b *learner.Batch) { b.Categories[1] = -1 },
		`token index 10 in column "title"`:   func(b *learner.Batch) { b.Tokens[0] = 10 },
		"token offsets 3 to 2":               func(b *learner.Batch) { b.TokenOffsets[3] = 2 },
		"token offsets 4 to 5":               func(b *learner.Batch) { b.TokenOffsets[6] = 5 },
		"3 token weights":                    func(b *learner.Batch) { b.TokenWeights = b.TokenWeights[1:] },
		"0 texts":                            func(b *learner.Batch) { b.TokenOffsets = nil },
		"0 ranks":                            func(b *learner.Batch) { b.Ranks = nil },
		"5 categories":                       func(b *learner.Batch) { b.Categories = b.Categories[1:] },
		"0 folds":                            func(b *learner.Batch) { b.Folds = nil },
		"fold 1048576":                       func(b *learner.Batch) { b.Folds[0] = learner.FoldCount },
	} {
		batch := newTypedBatch(2)
		corrupt(&batch)
		_, err := plugin.Train(t.Context(), batch)
		wantError(t, err, "probe", expected)
	}
	_, err := plugin.Start(t.Context(), newJob(3))
	wantError(t, err, "probe", "no column descriptions")
}

func TestErrDoneKeepsItsLossAndEndsTraining(t *testing.T) {
	plugin := must(tryLaunch(t, "typed", host.Config{}))
	must(plugin.Start(t.Context(), newTypedJob(2)))
	must(plugin.Train(t.Context(), newTypedBatch(2)))
	loss, err := plugin.Train(t.Context(), newTypedBatch(2))
	if loss != 0.5 || !errors.Is(err, learner.ErrDone) {
		t.Errorf("Train = %v, %v, expected 0.5 and ErrDone", loss, err)
	}
	if !must(plugin.EndPass(t.Context())).Done {
		t.Error("Outcome.Done is false after ErrDone")
	}
}

func TestRevisedPlanChangesTheLayout(t *testing.T) {
	plugin := must(tryLaunch(t, "revising", host.Config{}))
	job := newTypedJob(2)
	job.Epochs = 4
	must(plugin.Start(t.Context(), job))
	surveyBatch := newBatch(2, 3)
	surveyBatch.Measuring = true
	must(plugin.Train(t.Context(), surveyBatch))

	actual := must(plugin.EndPass(t.Context())).Plan
	expected := &learner.Plan{Scaling: learner.Standard, Typed: true, Ranks: true, Folds: true, Epochs: 4, StepRows: 1}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("revised plan = %+v, expected %+v", actual, expected)
	}
	_, err := plugin.Train(t.Context(), newBatch(2, 3))
	wantError(t, err, "expected width 2")
	if _, err := plugin.Train(t.Context(), newTypedBatch(2)); !errors.Is(err, learner.ErrDone) {
		t.Errorf("a typed batch gave %v, expected ErrDone", err)
	}
	_, err = plugin.EndPass(t.Context())
	wantError(t, err, "only at the end of the survey pass")
}

func TestInvalidOutcomesAreRefused(t *testing.T) {
	for fault, expected := range map[string]string{
		"bad revision":  "bad revised plan: the number of epochs is -1",
		"few scores":    "1 scores, expected 1 rows x 2",
		"unknown class": "class number 2",
		"wrong task":    "0 classes",
		"NaN score":     "NaN or infinity",
		"zero weight":   "weights above 0",
	} {
		_, err := started(t, fault, host.Config{}).EndPass(t.Context())
		wantError(t, err, "learner probe returned a bad", expected)
	}
}
