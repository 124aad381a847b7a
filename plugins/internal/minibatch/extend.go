package minibatch

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// extendEnsembles adapts saved ensembles to the job's columns and, unless the job
// only predicts, prepares to train them on its rows with a fixed schedule.
func (r *run) extendEnsembles(saved []*ensemble) ([]*ensemble, error) {
	var ensembles []*ensemble
	for i, old := range saved {
		e, err := r.growEnsemble(old)
		if err != nil {
			return nil, err
		}
		ensembles = append(ensembles, e)
		if r.job.Mode == learner.Apply {
			continue
		}
		e.settings = r.getExtensionSettings(old.settings)
		config := r.newTrainingConfig()
		config.seed = getEnsembleSeed(config.seed, i)
		if job := r.job; job.Share == nil && job.PriorRows > 0 {
			// The old rows are not there to counteract forgetting, so the rates are scaled by
			// the new rows' share of all rows, and by less if the new rows are repeated.
			config.startFactor = float64(job.Rows) / float64(job.Rows+job.PriorRows) / math.Sqrt(e.settings[Epochs])
			config.knownCounts = listKnownCounts(old.schema, r.schema)
		}
		if err := e.startTraining(config); err != nil {
			return nil, err
		}
	}
	return ensembles, nil
}

// getExtensionSettings returns the settings with which a saved ensemble trains on.
func (r *run) getExtensionSettings(saved Settings) Settings {
	kept := saved.with(r.given)
	for _, name := range []string{layerCount, memberCount} {
		kept[name] = saved[name]
	}
	kept[stopAfter], kept[validationRows] = 0, 0
	if r.job.Epochs == 0 && saved[trainedEpochs] > 0 {
		kept[Epochs] = math.Ceil(saved[trainedEpochs])
	}
	if r.job.Share != nil {
		return r.getShareSettings(kept, saved)
	}
	if saved.Bool(Deep) {
		return kept
	}
	// A wide network's defaults follow the number of all rows. What was tuned for
	// the old rows matters less as the new ones outnumber them.
	architecture := maps.Clone(kept)
	for _, name := range []string{batchSize, Rate, ReadoutRate, DirectRate, decay, smoothing, skip, Epochs} {
		delete(architecture, name)
	}
	settings := r.completeWide(architecture.with(r.given), r.getSize(r.countAllRows()))
	oldShare := float64(r.job.PriorRows) / float64(max(r.countAllRows(), 1))
	if !r.job.Options.Has(decay) && saved[decay] > 0 {
		oldDefault := r.completeWide(architecture, r.getSize(r.job.PriorRows))[decay]
		settings[decay] *= math.Pow(saved[decay]/oldDefault, oldShare)
	}
	return settings
}

// foldGain moves the calibration gain into the output weights, which leaves the
// scores as they are. Training does not see the gain, and could not otherwise undo it.
func foldGain(ensembles []*ensemble) {
	var gain float64
	for _, e := range ensembles {
		gain += e.settings[scoreWeight]
	}
	for _, e := range ensembles {
		e.settings[scoreWeight] /= gain
		for _, m := range e.members {
			for _, weights := range []kernel.Mat{m.weights.readout, m.weights.direct} {
				kernel.Combine(weights, float32(gain), weights, 0, weights)
			}
		}
	}
}

// averagingSlowdown is how many times more epochs averaged workers need than one machine.
const averagingSlowdown = 2

// getShareSettings adapts kept to one worker's part of one round.
func (r *run) getShareSettings(kept, saved Settings) Settings {
	share := r.job.Share
	kept[trainedEpochs] = cmp.Or(saved[trainedEpochs], saved[Epochs])
	if r.job.Epochs > 0 {
		return kept
	}
	// Every worker takes the same number of steps, which the round's part of the run determines.
	workerCount := float64(max(share.Workers, 1))
	epochs := kept[trainedEpochs] * float64(share.TotalRows) * (share.To - share.From) / workerCount / float64(max(r.job.Rows, 1))
	if saved.Bool(Deep) && workerCount > 1 {
		// A table whose first share alone gained from several epochs gains from still more. The
		// added steps must not repeat rows between two merges, which would overfit those rows.
		epochs = max(epochs, min(epochs*max(averagingSlowdown, kept[trainedEpochs]), 1))
	}
	kept[Epochs] = epochs
	return kept
}

// listKnownCounts returns, for each sparse column of current, the number of indices that it had in old.
func listKnownCounts(old, current *schema) (counts []int) {
	oldCounts := map[int64]int{}
	for _, c := range old.sparse {
		oldCounts[c.key] = c.Cardinality
	}
	for _, c := range current.sparse {
		counts = append(counts, oldCounts[c.key])
	}
	return counts
}

// growEnsemble returns an ensemble for the job's columns that scores the old
// columns as old does. The weights of new inputs and categories start at zero.
func (r *run) growEnsemble(old *ensemble) (*ensemble, error) {
	if old.schema == r.schema {
		return old, nil
	}
	e, err := r.newEnsemble(r.schema, old.settings, r.growRankedFeatures(old))
	if err != nil {
		return nil, err
	}
	oldIndices := map[inputKey]int{}
	for index, key := range old.listInputKeys() {
		oldIndices[key] = index
	}
	keys := e.listInputKeys()
	for i, m := range e.members {
		source, target := old.members[i].weights, m.weights
		// A new embedding and its weights could not both start at zero, since each is the other's gradient.
		e.randomize(target, getMemberSeed(r.job.Seed, i))
		clear(target.hidden[0].Data)
		copy(target.readout.Data, source.readout.Data)
		for layer := 1; layer < e.layerCount; layer++ {
			copy(target.hidden[layer].Data, source.hidden[layer].Data)
		}
		e.copySequences(target, old.network, source)
		for index, key := range keys {
			if oldIndex, isOld := oldIndices[key]; isOld {
				e.copyInput(target, index, old.network, source, oldIndex)
			} else if index >= e.sparseStart && index < e.pooledStart {
				e.seedSparseInput(target, index)
			}
		}
	}
	return e, nil
}

// growRankedFeatures returns the features of the job that old embeds, followed by the new ones that could be.
func (r *run) growRankedFeatures(old *ensemble) (ranked []int) {
	features := map[inputKey]int{}
	for feature := range r.schema.reals {
		features[r.schema.featureKeys[feature]] = feature
	}
	for _, feature := range old.ranked {
		ranked = append(ranked, features[old.schema.featureKeys[feature]])
	}
	for _, key := range old.schema.featureKeys {
		delete(features, key)
	}
	for feature, c := range r.schema.reals {
		if _, isNew := features[r.schema.featureKeys[feature]]; isNew && old.settings.Bool(Deep) && c.Cardinality > 2 && len(ranked) < maxRankedFeatures {
			ranked = append(ranked, feature)
		}
	}
	return ranked
}

// The ranges of inputKey.part. Each embedding or plane adds its own index.
const (
	plainPart     = 0
	embeddingPart = 1
	liftedPart    = embeddingPart + kernel.EmbeddingSize
	constantPart  = -1
	pooledPart    = -2
)

// listInputKeys identifies each input of the first layer.
func (n *network) listInputKeys() (keys []inputKey) {
	appendEmbedding := func(key inputKey) {
		for k := range kernel.EmbeddingSize {
			keys = append(keys, inputKey{key.column, key.index, embeddingPart + k})
		}
	}
	for _, feature := range n.ranked {
		appendEmbedding(n.schema.featureKeys[feature])
	}
	for _, c := range n.schema.sparse {
		appendEmbedding(inputKey{column: c.key})
	}
	for _, s := range n.sequences {
		for output := range s.shape.OutputCount {
			keys = append(keys, inputKey{s.column.key, output, pooledPart})
		}
	}
	keys = append(keys, n.schema.featureKeys[:n.shape.PlainCount]...)
	for plane := range n.shape.PlaneCount {
		for _, feature := range n.shape.LiftedFeatures {
			key := n.schema.featureKeys[feature]
			keys = append(keys, inputKey{key.column, key.index, liftedPart + plane})
		}
	}
	return append(keys, inputKey{part: constantPart})
}

// copyInput copies the weights and embeddings of one input of the first layer.
func (n *network) copyInput(target *parameters, index int, old *network, source *parameters, oldIndex int) {
	copy(target.hidden[0].Row(index), source.hidden[0].Row(oldIndex))
	for output := range n.outputCount {
		target.direct.Row(output)[index] = source.direct.Row(output)[oldIndex]
	}
	switch {
	case index < n.sparseStart:
		for row := range target.ranks.Rows {
			target.ranks.Row(row)[index] = source.ranks.Row(row)[oldIndex]
		}
	case index < n.pooledStart && index%kernel.EmbeddingSize == 0:
		table := target.tables[(index-n.sparseStart)/kernel.EmbeddingSize].Data
		clear(table)
		copy(table, source.tables[(oldIndex-old.sparseStart)/kernel.EmbeddingSize].Data)
	}
}

// copySequences copies the filters and standardizers of the columns that old has too.
func (n *network) copySequences(target *parameters, old *network, source *parameters) {
	for j, s := range n.sequences {
		if i := slices.IndexFunc(old.sequences, func(o sequence) bool { return o.column.key == s.column.key }); i >= 0 {
			copy(target.filters[j].Data, source.filters[i].Data)
			copy(target.standardizers[j].Data, source.standardizers[i].Data)
		}
	}
}

// seedSparseInput lets a new sparse column's embeddings, which start at zero, receive a gradient.
func (n *network) seedSparseInput(p *parameters, index int) {
	clear(p.tables[(index-n.sparseStart)/kernel.EmbeddingSize].Data)
	for output := range n.outputCount {
		p.direct.Row(output)[index] = 2*drawUniform(uint64(index)<<20, output+1) - 1
	}
}
