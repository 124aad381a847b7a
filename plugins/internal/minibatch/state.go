package minibatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/learner"
)

// stateVersion is the version of the arrays, which docs/networks.md describes.
const stateVersion = 2

// The names of the arrays that belong to no ensemble.
const (
	priorArray   = "prior"
	columnsArray = "columns"
)

// The names of an ensemble's arrays, after its prefix.
const (
	settingPrefix = "setting."
	rankedArray   = "ranked"
)

func getEnsemblePrefix(index int) string { return fmt.Sprintf("ensemble%d.", index+1) }

func getMemberPrefix(ensemblePrefix string, index int) string {
	return fmt.Sprintf("%smember%d.", ensemblePrefix, index+1)
}

// State implements learner.Learner.
func (l *Learner) State(context.Context) (learner.State, error) {
	r := l.run
	if r == nil {
		return learner.State{}, learner.ErrNotStarted
	}
	arrays := []learner.Array{{Name: priorArray, Role: learner.Weights, Float32: r.prior}}
	if r.schema.columns != nil {
		fields := encodeColumns(r.schema.columns)
		arrays = append(arrays, learner.Array{Name: columnsArray, Role: learner.Counter, Shape: []int{len(r.schema.columns), columnFieldCount}, Int64: fields})
	}
	for i, e := range r.ensembles {
		arrays = append(arrays, e.listModelArrays(getEnsemblePrefix(i), r.job.Rows)...)
	}
	if slices.ContainsFunc(arrays, func(a learner.Array) bool { return !isFinite(a.Float32) }) {
		return learner.State{}, errDiverged
	}
	return learner.State{Version: stateVersion, Arrays: append(arrays, r.listCheckpointArrays()...)}, nil
}

// trainedEpochs is the setting that records how many epochs suited the data, for later jobs.
const trainedEpochs = "trained_epochs"

// listModelArrays returns all that is needed to predict with an ensemble, or to extend it.
func (e *ensemble) listModelArrays(prefix string, rowCount int64) (arrays []learner.Array) {
	settings := e.settings
	if e.progress != nil && settings.Bool(stopAfter) && e.bestStep > 0 {
		stepCount := e.bestStep + countAnnealSteps(e.bestStep)
		settings = settings.with(Settings{trainedEpochs: float64(stepCount) * float64(e.getBatchSize()) / float64(rowCount)})
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		arrays = append(arrays, learner.Array{Name: prefix + settingPrefix + name, Role: learner.Counter, Float64: []float64{settings[name]}})
	}
	if len(e.ranked) > 0 {
		ranked := learner.Array{Name: prefix + rankedArray, Role: learner.Counter}
		for _, feature := range e.ranked {
			ranked.Int64 = append(ranked.Int64, int64(feature))
		}
		arrays = append(arrays, ranked)
	}
	for i, m := range e.members {
		arrays = append(arrays, e.getWeights(m).listArrays(getMemberPrefix(prefix, i), learner.Weights)...)
	}
	return arrays
}

// restore loads a saved state, if there is one, and prepares to train from it.
func (r *run) restore(state learner.State) (err error) {
	if _, isFormat1 := state.Find(format1Hidden); isFormat1 {
		if state, err = r.migrateFormat1(state); err != nil {
			return err
		}
	}
	if len(state.Arrays) == 0 {
		return r.checkColumns()
	}
	if err := state.Restore(learner.Array{Name: priorArray, Float32: r.prior}); err != nil {
		return err
	}
	saved, err := r.restoreSchema(state)
	if err != nil {
		return err
	}
	var ensembles []*ensemble
	for i := 0; ; i++ {
		settings := readSettings(state, getEnsemblePrefix(i))
		if len(settings) == 0 {
			break
		}
		e, err := r.restoreEnsemble(state, getEnsemblePrefix(i), saved, settings)
		if err != nil {
			return err
		}
		ensembles = append(ensembles, e)
	}
	switch {
	case len(ensembles) == 0: // The state was saved before the survey ended.
		return r.checkColumns()
	case r.job.Mode == learner.Resume:
		err = r.resumeTraining(ensembles, state)
	case r.job.Mode != learner.Apply || !slices.Equal(saved.columns, r.schema.columns):
		foldGain(ensembles)
		ensembles, err = r.extendEnsembles(ensembles)
	}
	if err == nil {
		r.setEnsembles(ensembles)
	}
	return err
}

func (r *run) checkColumns() error {
	if len(r.job.Columns) == 0 {
		return errors.New("the network needs typed inputs, and the job has no column descriptions: upgrade arrowfit")
	}
	return nil
}

// restoreSchema returns the schema that a state was trained on. If that had dense inputs, the job keeps them.
func (r *run) restoreSchema(state learner.State) (*schema, error) {
	array, isTyped := state.Find(columnsArray)
	if !isTyped {
		r.schema = newSchema(nil, r.job.Inputs, r.family.Plan)
		return r.schema, nil
	}
	columns, err := decodeColumns(array.Int64, r.schema)
	if err != nil {
		return nil, err
	}
	if slices.Equal(columns, r.schema.columns) {
		return r.schema, nil
	}
	return newSchema(columns, learner.Inputs{}, r.family.Plan), nil
}

func readSettings(state learner.State, prefix string) Settings {
	settings := Settings{}
	for _, array := range state.Arrays {
		if name, found := strings.CutPrefix(array.Name, prefix+settingPrefix); found && len(array.Float64) == 1 {
			settings[name] = array.Float64[0]
		}
	}
	return settings
}

// checkArchitecture refuses saved settings that are out of range, or that the user wants changed.
func (r *run) checkArchitecture(settings Settings) error {
	for _, option := range r.family.listOptions() {
		isFixed := slices.Contains([]string{UnitCount, layerCount, memberCount}, option.Name) ||
			slices.ContainsFunc(r.family.Options, func(o learner.Option) bool { return o.Name == option.Name })
		if !isFixed {
			continue
		}
		saved := settings[option.Name]
		if !(option.Min.Value <= saved && saved <= option.Max.Value) {
			return fmt.Errorf("the saved state has %s=%v, expected %s", option.Name, saved, option.Allowed())
		}
		appliesOnlyToDeep := option.Name == layerCount || option.Name == memberCount
		if given, isGiven := r.given[option.Name]; isGiven && given != saved && (settings.Bool(Deep) || !appliesOnlyToDeep) {
			return fmt.Errorf("option %s=%v: the saved model has %v, which cannot change; leave the option out or train a new model", option.Name, given, saved)
		}
	}
	if settings.Bool(isConvolutional) && r.family.NewSequenceLayer == nil {
		return fmt.Errorf("the saved state is convolutional, which learner %s cannot be", r.family.Name)
	}
	if segments := settings[segmentCount]; settings.Bool(Deep) && !slices.Contains([]float64{16, 64, 256}, segments) || !settings.Bool(Deep) && segments != 0 {
		return fmt.Errorf("the saved state has %s=%v, which its architecture cannot have", segmentCount, segments)
	}
	return nil
}

func (r *run) restoreEnsemble(state learner.State, prefix string, saved *schema, settings Settings) (*ensemble, error) {
	if err := r.checkArchitecture(settings); err != nil {
		return nil, err
	}
	var ranked []int
	array, _ := state.Find(prefix + rankedArray)
	for _, feature := range array.Int64 {
		if feature < 0 || feature >= int64(len(saved.reals)) || saved.reals[feature] == nil || !settings.Bool(Deep) || !settings.Bool(receivesRanks) {
			return nil, fmt.Errorf("the saved array %q has the feature index %d, which the model cannot embed", array.Name, feature)
		}
		ranked = append(ranked, int(feature))
	}
	e, err := r.newEnsemble(saved, settings, ranked)
	if err != nil {
		return nil, err
	}
	for i, m := range e.members {
		if err := state.Restore(m.weights.listArrays(getMemberPrefix(prefix, i), learner.Weights)...); err != nil {
			return nil, err
		}
	}
	return e, nil
}
