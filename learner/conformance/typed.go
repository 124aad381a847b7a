package conformance

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/learner"
)

var errNotTyped = skipError{errors.New("the learner does not ask for typed inputs")}

// minSignalAccuracy is the accuracy that shows that a signal was learned. Chance is 0.5.
const minSignalAccuracy = 0.8

func (k *kit) checkTypedLearning() (string, error) {
	var details []string
	for _, task := range k.tasks {
		t := newMixedTable(task, trainRowCount+testRowCount, false)
		job := k.newDefaultJob(t.table)
		run, err := k.startRun(k.first, job, t.table)
		if err != nil {
			return "", err
		}
		// A learner with a survey pass may ask for typed inputs after it.
		if !run.plan.Typed && !run.plan.Survey {
			return "", errNotTyped
		}
		trained, err := k.trainToCompletion(k.first, job, t.table)
		if err != nil {
			return "", fmt.Errorf("%s: %w", task, err)
		}
		k.isTyped = k.isTyped || trained.run.plan.Typed
		if !k.isTyped {
			return "", errNotTyped
		}
		required := []signal{categorySignal, missingCategorySignal}
		if trained.run.plan.Ranks {
			required = append(required, missingNumberSignal)
		}
		if err := checkSignals(t, trained.scores, required...); err != nil {
			return "", fmt.Errorf("%s: %w", task, err)
		}
		if k.typedModel == nil {
			k.typedModel = &trained
			for _, rowSignal := range baseSignals {
				details = append(details, fmt.Sprintf("%s %.2f", rowSignal, t.computeAccuracy(trained.scores, trainRowCount, rowSignal)))
			}
		}
	}
	return "accuracy from " + strings.Join(details, ", "), nil
}

// checkSignals returns an error unless scores are accurate on the test rows of each signal.
func checkSignals(t mixedTable, scores []float32, signals ...signal) error {
	for _, rowSignal := range signals {
		if accuracy := t.computeAccuracy(scores, trainRowCount, rowSignal); accuracy < minSignalAccuracy {
			return fmt.Errorf("accuracy on the rows whose class depends on %s is %.2f, expected at least %.2f",
				rowSignal, accuracy, minSignalAccuracy)
		}
	}
	return nil
}

// checkUnseenValues predicts and trains on the reserved values. The contract checks that the replies are finite.
func (k *kit) checkUnseenValues() (string, error) {
	if !k.isTyped {
		return "", errNotTyped
	}
	t := newMixedTable(k.tasks[0], smallRowCount, false).table
	job := k.newShortJob(t)
	trained, err := k.train(k.first, job, t, nil)
	if err != nil {
		return "", err
	}
	batch := cloneBatch(trained.run.data)
	for i := range batch.Categories {
		batch.Categories[i] = learner.UnknownCategory
	}
	if _, err := trained.run.predict(batch); err != nil {
		return "", fmt.Errorf("predicting unknown categories: %w", err)
	}
	if trained.run.plan.Ranks {
		offset := job.ColumnsOf(learner.TimeKind)[0].Offset
		for row := range batch.Rows {
			batch.RowRanks(row)[offset] = learner.FutureRank
		}
		if _, err := trained.run.predict(batch); err != nil {
			return "", fmt.Errorf("predicting future times: %w", err)
		}
	}
	for _, source := range t.columns {
		for _, values := range source.numbers {
			copy(values, slices.Repeat([]float64{math.NaN()}, len(values)))
		}
		clear(source.categories)
		clear(source.texts)
	}
	if _, err := k.train(k.first, k.newShortJob(t), t, nil); err != nil {
		return "", fmt.Errorf("training on only missing numbers, unknown categories and empty texts: %w", err)
	}
	return "", nil
}

func (k *kit) checkGrownColumns() (string, error) {
	if !k.isTyped {
		return "", errNotTyped
	}
	if k.typedModel == nil {
		return "", skipError{errors.New("the learner did not learn from typed inputs")}
	}
	if !k.typedModel.run.plan.Growable {
		return "", skipError{errors.New("the plan is not growable")}
	}
	t := newMixedTable(k.typedModel.run.job.Task, trainRowCount+testRowCount, true)
	job := k.newDefaultJob(t.table)
	job.Mode = learner.Extend
	job.State = k.typedModel.getModelState()
	job.PriorRows = trainRowCount
	run, err := k.startRun(k.first, job, t.table)
	if err != nil {
		return "", err
	}
	scores, err := run.predict(run.data)
	if err != nil {
		return "", err
	}
	if err := checkSignals(t, scores, categorySignal); err != nil {
		return "", fmt.Errorf("the known categories lost their meaning: %w", err)
	}
	extended, err := k.trainToCompletion(k.first, job, t.table)
	if err != nil {
		return "", err
	}
	if err := checkSignals(t, extended.scores, categorySignal, newCategorySignal, newColumnSignal); err != nil {
		return "", err
	}
	return "", k.checkRestoredScores(newApplyJob(extended), extended)
}
