package minibatch

import (
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/learner"
)

// format1Hidden is an array that every state of version 1 has, and no later one.
const format1Hidden = "hidden"

// migrateFormat1 converts a state of version 1 into one wide ensemble over dense
// inputs, which gives the same scores. Version 1 stored a single network, with no
// padding, and the complex weights of each component as their two parts.
func (r *run) migrateFormat1(old learner.State) (learner.State, error) {
	if r.job.Mode == learner.Resume {
		return learner.State{}, errors.New("the checkpoint was made by arrowfit 0.1: finish it with that version, or delete it to train from the start")
	}
	saved := Settings{Format1: 1}
	names := map[string]string{UnitCount: UnitCount, "score_gain": scoreWeight}
	for _, option := range r.family.Options {
		names[option.Name] = option.Name
	}
	for oldName, name := range names {
		array := learner.Array{Name: oldName, Float64: make([]float64, 1)}
		if err := old.Restore(array); err != nil {
			return learner.State{}, err
		}
		saved[name] = array.Float64[0]
	}
	r.schema = newSchema(nil, r.job.Inputs, r.family.Plan)
	settings := r.completeWide(saved, r.getSize(max(r.job.PriorRows, 1)))
	if factor, found := old.Find("decay_factor"); found && len(factor.Float64) == 1 {
		settings[decay] *= factor.Float64[0]
	}
	if err := r.checkArchitecture(settings); err != nil {
		return learner.State{}, err
	}
	e, err := r.newEnsemble(r.schema, settings, nil)
	if err != nil {
		return learner.State{}, err
	}
	if err := e.readFormat1(e.members[0].weights, old); err != nil {
		return learner.State{}, err
	}
	prior := learner.Array{Name: priorArray, Float32: make([]float32, e.outputCount)}
	return learner.State{Arrays: append(e.listModelArrays(getEnsemblePrefix(0), 0), prior)}, nil
}

func (n *network) readFormat1(p *parameters, old learner.State) error {
	s := n.shape
	var err error
	// read returns a function that gives consecutive runs of an array.
	read := func(name string, size int) func(count int) []float32 {
		values := make([]float32, size)
		err = errors.Join(err, old.Restore(learner.Array{Name: name, Float32: values}))
		return func(count int) (run []float32) {
			run, values = values[:count], values[count:]
			return run
		}
	}
	copyPlanes := func(row []float32, next func(int) []float32) {
		for plane := range s.PlaneCount {
			copy(row[plane*s.planeWidth():], next(s.UnitCount))
		}
	}
	hidden := read(format1Hidden, (s.PlainCount+1)*s.PlaneCount*s.UnitCount)
	for i := range s.PlainCount {
		copyPlanes(p.hidden[0].Row(i), hidden)
	}
	copyPlanes(p.hidden[0].Row(n.biasIndex), hidden)
	readout := read("readout", n.outputCount*s.PlaneCount*s.UnitCount)
	direct := read("direct", n.outputCount*(s.PlainCount+1))
	for output := range n.outputCount {
		copyPlanes(p.readout.Row(output), readout)
		copy(p.direct.Row(output), direct(s.PlainCount))
		p.direct.Row(output)[n.biasIndex] = direct(1)[0]
	}

	liftedCount, componentCount := len(s.LiftedFeatures), s.PlaneCount/2
	for component := 0; component < componentCount && liftedCount > 0; component++ {
		reals := read(fmt.Sprintf("complex%d.re", component+1), liftedCount*s.UnitCount)
		imaginaries := read(fmt.Sprintf("complex%d.im", component+1), liftedCount*s.UnitCount)
		realPlane, imaginaryPlane := component, componentCount+component
		for i := range liftedCount {
			realRow := p.hidden[0].Row(n.liftedStart + realPlane*liftedCount + i)
			imaginaryRow := p.hidden[0].Row(n.liftedStart + imaginaryPlane*liftedCount + i)
			re, im := reals(s.UnitCount), imaginaries(s.UnitCount)
			for unit := range s.UnitCount {
				realRow[realPlane*s.planeWidth()+unit] = re[unit]
				realRow[imaginaryPlane*s.planeWidth()+unit] = im[unit]
				imaginaryRow[realPlane*s.planeWidth()+unit] = -im[unit]
				imaginaryRow[imaginaryPlane*s.planeWidth()+unit] = re[unit]
			}
		}
	}
	return err
}
