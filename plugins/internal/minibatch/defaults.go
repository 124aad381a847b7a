package minibatch

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// maxStepFloats bounds the inputs in a default step, and so its scratch space.
const maxStepFloats = 4e6

// deepRecipe is the defaults of one deep ensemble.
type deepRecipe struct {
	// width is the number of real outputs of a layer.
	width, layers, segments float64
	rate, embeddingRate     float64
	// epochDecay is the weight decay times the steps in an epoch.
	epochDecay float64
	stopAfter  float64
	// batchFactor times the root of the row count is about the rows in a step.
	batchFactor float64
	// A network sees sampleCount rows, counting repeats, within maxEpochs. A large
	// table gets more, up to minEpochs.
	sampleCount, minEpochs, maxEpochs float64
	// Tables of up to ensembleRows/m rows get m members, up to maxMembers.
	ensembleRows, maxMembers float64
}

// presetRecipe is how a preset spends its work.
type presetRecipe struct {
	deep []deepRecipe
	// blendProducts is the most forward multiply-adds of a wide network that is
	// cross-validated and added to the deep ones.
	blendProducts float64
	// raceSamples is the most rows, counting repeats, on which the architectures are compared.
	raceSamples float64
	// sampleRows is the most rows that the survey keeps.
	sampleRows int
}

var fastRecipe = deepRecipe{
	width: 32, layers: 2, segments: 64, rate: 0.014, embeddingRate: 0.06, epochDecay: 20, stopAfter: 3, batchFactor: 1.5,
	sampleCount: 100_000, minEpochs: 1, maxEpochs: 15, maxMembers: 1,
}

var defaultRecipe = deepRecipe{
	width: 64, layers: 2, segments: 256, rate: 0.0085, embeddingRate: 0.05, epochDecay: 25, stopAfter: 3, batchFactor: 1.5,
	sampleCount: 400_000, minEpochs: 2, maxEpochs: 60, ensembleRows: 32_000, maxMembers: 2,
}

var presetRecipes = map[learner.Preset]presetRecipe{
	learner.FastPreset:    {deep: []deepRecipe{fastRecipe}, blendProducts: 1e8, raceSamples: 16_000, sampleRows: 6000},
	learner.DefaultPreset: {deep: []deepRecipe{defaultRecipe}, blendProducts: 1.5e9, raceSamples: 40_000, sampleRows: 16_000},
	learner.BestPreset:    {deep: listBestRecipes(), blendProducts: 8e9, raceSamples: 160_000, sampleRows: 16_000},
}

// forSequences returns the recipe for a convolutional network, whose rows cost far
// more, and which needs far fewer of them.
func (d deepRecipe) forSequences() deepRecipe {
	d.sampleCount /= 8
	d.batchFactor = 1
	d.ensembleRows /= 2
	return d
}

// forComplexUnits returns the recipe for a network of complex or bicomplex units,
// which has fewer free weights and needs more work for the same loss.
func (d deepRecipe) forComplexUnits() deepRecipe {
	d.sampleCount *= 2
	d.maxMembers *= 2
	return d
}

// listBestRecipes returns recipes that make different errors, since more members of one soon stop helping.
func listBestRecipes() []deepRecipe {
	base := deepRecipe{
		width: 64, layers: 2, segments: 256, rate: 0.007, embeddingRate: 0.04, epochDecay: 25, stopAfter: 4, batchFactor: 1.5,
		sampleCount: 1_200_000, minEpochs: 5, maxEpochs: 100, ensembleRows: 96_000, maxMembers: 2,
	}
	larger, regularized := base, base
	larger.width, larger.layers, larger.rate = 96, 3, 0.005
	regularized.epochDecay, regularized.embeddingRate, regularized.segments = 3*base.epochDecay, 0.08, 64
	return []deepRecipe{base, larger, regularized}
}

func roundToPowerOfTwo(x float64) float64 { return math.Exp2(math.Round(math.Log2(x))) }

func floorToPowerOfTwo(x float64) float64 { return math.Exp2(math.Floor(math.Log2(x))) }

// getSize returns the size of the job, as if the table had rowCount rows.
func (r *run) getSize(rowCount int64) Size {
	inputs := r.schema.layout.Inputs
	inputs.Real += kernel.EmbeddingSize * len(r.schema.sparse)
	return Size{float64(max(rowCount, 1)), inputs, r.job.Outputs(), r.job.Task}
}

// countAllRows returns the rows that the model has seen or will see, on every worker.
func (r *run) countAllRows() int64 {
	if r.job.Share != nil {
		return r.job.Share.TotalRows
	}
	return r.job.Rows + r.job.PriorRows
}

// countAffordableNetworks returns how many networks' sparse embeddings fit in a fixed memory budget.
func (r *run) countAffordableNetworks() float64 {
	const maxEmbeddingCount = 1 << 20
	embeddingCount := 1
	for _, c := range r.schema.sparse {
		embeddingCount += c.Cardinality
	}
	return float64(max(1, maxEmbeddingCount/embeddingCount))
}

// listDeepRecipes returns the preset's deep recipes, or only the first if the others cannot be afforded or weighed.
func (r *run) listDeepRecipes() []deepRecipe {
	recipes := r.preset.deep
	if r.job.Share != nil || r.countAffordableNetworks() < float64(len(recipes))*recipes[0].maxMembers {
		return recipes[:1]
	}
	return recipes
}

// completeWide returns the given settings with the defaults of the wide architecture.
func (r *run) completeWide(given Settings, size Size) Settings {
	s := given.with(Settings{Deep: 0, layerCount: 1, memberCount: 1, segmentCount: 0, stopAfter: 0})
	batch := min(roundToPowerOfTwo(math.Sqrt(size.RowCount)/2), floorToPowerOfTwo(maxStepFloats/size.Width()))
	s.SetDefault(batchSize, clamp(batch, 32, 512))
	s.SetDefault(embeddingRate, 0.03)
	s.SetDefault(embeddingDecay, 0.2)
	if size.Task == learner.Regress {
		s.SetDefault(decay, min(10, 2000/size.RowCount))
		s.SetDefault(skip, 0)
	} else {
		s.SetDefault(decay, min(2, 300/size.RowCount))
		s.SetDefault(smoothing, min(0.05, 10/size.RowCount))
		s.SetDefault(skip, 0.3)
	}
	r.family.SetWideDefaults(s, size)
	return s
}

// completeDeep returns the given settings with the defaults of a deep recipe.
func (r *run) completeDeep(given Settings, size Size, recipe deepRecipe) Settings {
	s := given.with(Settings{Deep: 1})
	if s.Bool(isConvolutional) {
		recipe = recipe.forSequences()
		s.SetDefault(filterRate, 0.01)
	} else if r.family.PlaneCount > 1 {
		recipe = recipe.forComplexUnits()
	}
	s.SetDefault(UnitCount, max(recipe.width/float64(r.family.PlaneCount), kernel.Lanes))
	s.SetDefault(layerCount, recipe.layers)
	s.SetDefault(segmentCount, recipe.segments)
	s.SetDefault(usesMuon, 1)
	s.SetDefault(memberCount, floorToPowerOfTwo(clamp(recipe.ensembleRows/size.RowCount, 1, min(recipe.maxMembers, r.countAffordableNetworks()))))
	batch := min(roundToPowerOfTwo(recipe.batchFactor*math.Sqrt(size.RowCount)), floorToPowerOfTwo(maxStepFloats/size.Width()))
	s.SetDefault(batchSize, clamp(batch, 32, 512))
	rate := s.SetDefault(Rate, recipe.rate)
	s.SetDefault(ReadoutRate, rate)
	s.SetDefault(DirectRate, rate)
	s.SetDefault(embeddingRate, recipe.embeddingRate)
	// Both decays are set per epoch, so that a weight outlasts the gap between two sightings of a row.
	stepsPerEpoch := size.RowCount / s[batchSize]
	s.SetDefault(decay, min(0.6, recipe.epochDecay/stepsPerEpoch))
	s.SetDefault(embeddingDecay, min(0.05, 1/(stepsPerEpoch*s[embeddingRate])))
	if size.Task == learner.Regress {
		s.SetDefault(skip, 0)
	} else {
		s.SetDefault(skip, 0.1)
		s.SetDefault(smoothing, 0)
	}
	if _, isExplicit := s[Epochs]; !isExplicit {
		sampleCount := clamp(recipe.sampleCount, min(recipe.minEpochs*size.RowCount, 3*recipe.sampleCount), recipe.maxEpochs*size.RowCount)
		s[Epochs] = max(1, sampleCount/size.RowCount)
		s.SetDefault(stopAfter, recipe.stopAfter)
	}
	return s
}
