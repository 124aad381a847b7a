package training

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// WorkerUpdate is one worker's result of one round. Its file is a line of JSON,
// followed by the file of its model.
type WorkerUpdate struct {
	Turn
	// Parent is the SHA-256 of the model that the round began with.
	Parent string `json:"parent"`
	// Rows is the number trained on. If it is 0, Model is nil.
	Rows int64 `json:"trained_rows"`
	// OutlierRows were left out for a target outside the range of the model.
	OutlierRows int64        `json:"outlier_rows,omitempty"`
	Model       *model.Model `json:"-"`
}

// WriteTo writes the update's file to w.
func (u *WorkerUpdate) WriteTo(w io.Writer) (int64, error) {
	header, err := json.Marshal(u)
	if err != nil {
		return 0, err
	}
	headerSize, err := w.Write(append(header, '\n'))
	if err != nil || u.Model == nil {
		return int64(headerSize), err
	}
	modelSize, err := u.Model.WriteTo(w)
	return int64(headerSize) + modelSize, err
}

// LoadUpdate reads an update from a file or an s3:// URL.
func LoadUpdate(ctx context.Context, path string) (*WorkerUpdate, error) {
	data, err := storage.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	header, body, _ := bytes.Cut(data, []byte("\n"))
	update := &WorkerUpdate{}
	if json.Unmarshal(header, update) != nil || update.Parent == "" {
		return nil, fmt.Errorf("%s is not a part: give the files that 'arrowfit shard train' wrote", path)
	}
	if update.Rows == 0 && len(body) == 0 {
		return update, nil
	}
	if update.Model, err = model.Decode(body); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if update.Model.Training.Rows != update.Rows {
		return nil, fmt.Errorf("%s: %w: its two row counts differ", path, model.ErrDamaged)
	}
	return update, nil
}

// MergeUpdates implements arrowfit.MergeShards.
func MergeUpdates(base *model.Model, updates []*WorkerUpdate) (*model.Model, error) {
	updates = slices.SortedFunc(slices.Values(updates), func(a, b *WorkerUpdate) int { return cmp.Compare(a.Worker, b.Worker) })
	if err := checkUpdates(base, updates); err != nil {
		return nil, err
	}
	trainedRows, err := countTrainedRows(base, updates)
	if err != nil {
		return nil, err
	}
	updates = slices.DeleteFunc(updates, func(u *WorkerUpdate) bool { return u.Rows == 0 })
	merged := *base
	if updates[0].Pass <= 1 {
		merged.Profiles = mergeWorkerProfiles(base, updates)
	}
	merged.Training.Rows = trainedRows
	merged.Training.TotalRows = trainedRows
	if len(updates) == 0 {
		return &merged, nil
	}
	merged.Training.Weights = updates[0].Model.Training.Weights
	merged.Training.EffectiveWeights = updates[0].Model.Training.EffectiveWeights
	merged.Training.Outcome = learner.Outcome{}
	merged.Training.HeldOutMetrics = nil
	merged.Sharpness = computeWeightedMean(updates, func(m *model.Model) []float64 { return []float64{m.Sharpness} })[0]
	merged.State.Arrays = slices.Clone(updates[0].Model.State.Arrays)
	for _, update := range updates {
		if !slices.EqualFunc(update.Model.State.Arrays, merged.State.Arrays, haveSameLayout) {
			return nil, fmt.Errorf("workers %d and %d have weights of different shapes, which cannot be averaged: use one version of the learner",
				updates[0].Worker, update.Worker)
		}
	}
	for i := range merged.State.Arrays {
		if array := &merged.State.Arrays[i]; array.Role == learner.Weights {
			array.Float32 = computeWeightedMean(updates, func(m *model.Model) []float32 { return m.State.Arrays[i].Float32 })
			array.Float64 = computeWeightedMean(updates, func(m *model.Model) []float64 { return m.State.Arrays[i].Float64 })
			array.Int64 = computeWeightedMean(updates, func(m *model.Model) []int64 { return m.State.Arrays[i].Int64 })
		}
	}
	return &merged, nil
}

// countTrainedRows returns the distinct rows that the merged model has seen. Only the first pass adds any.
func countTrainedRows(base *model.Model, updates []*WorkerUpdate) (int64, error) {
	position := updates[0].Turn
	trainedRows := base.Training.TotalRows
	if position.Pass > 1 {
		return trainedRows, nil
	}
	for _, update := range updates {
		trainedRows += update.Rows + update.OutlierRows
	}
	if trainedRows > position.TotalRows || trainedRows < position.TotalRows && position.Round == position.Rounds {
		return 0, fmt.Errorf("after round %d of %d the model would have been trained on %d rows, but the data has %d: "+
			"give each row to one worker in one round, and merge every part", position.Round, position.Rounds, trainedRows, position.TotalRows)
	}
	return trainedRows, nil
}

// checkUpdates returns an error unless updates, which are sorted by worker, come
// from different workers of one round that began with base.
func checkUpdates(base *model.Model, updates []*WorkerUpdate) error {
	if len(updates) == 0 {
		return errors.New("there are no parts to merge")
	}
	parent, err := hashModel(base)
	if err != nil {
		return err
	}
	for i, update := range updates {
		expected := updates[0].Turn
		expected.Worker = update.Worker
		switch {
		case update.Parent != parent:
			return fmt.Errorf("the part of worker %d was trained from another model: merge it with the model that its round began with", update.Worker)
		case update.Turn != expected:
			return option.Hintf("workers %d and %d were given different values of %s, %s, %s, %s, %s or %s",
				updates[0].Worker, update.Worker, option.Round, option.Rounds, option.Pass, option.Passes, option.Workers, option.TotalRows)
		case i > 0 && update.Worker == updates[i-1].Worker:
			return fmt.Errorf("two parts come from worker %d: give each worker's part once", update.Worker)
		}
	}
	return nil
}

func haveSameLayout(a, b learner.Array) bool {
	if a.Name != b.Name || a.Role != b.Role {
		return false
	}
	return a.Role != learner.Weights ||
		slices.Equal(a.Shape, b.Shape) && len(a.Float32) == len(b.Float32) && len(a.Float64) == len(b.Float64) && len(a.Int64) == len(b.Int64)
}

// computeWeightedMean averages one array of each update's model. It sums differences
// from the first, so values on which all updates agree stay exact.
func computeWeightedMean[T float32 | float64 | int64](updates []*WorkerUpdate, getValues func(*model.Model) []T) []T {
	mean := slices.Clone(getValues(updates[0].Model))
	sums := make([]float64, len(mean))
	totalRows := 0.0
	for _, update := range updates {
		totalRows += float64(update.Rows)
		for i, value := range getValues(update.Model) {
			sums[i] += float64(float64(update.Rows) * (float64(value) - float64(mean[i]))) // the conversion prevents a fused multiply-add
		}
	}
	_, isInteger := any(mean).([]int64)
	for i, sum := range sums {
		if isInteger {
			mean[i] += T(math.Round(sum / totalRows))
		} else {
			mean[i] = T(float64(mean[i]) + sum/totalRows)
		}
	}
	return mean
}
