package minibatch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// embeddingStdDev is the standard deviation of the embeddings that do not start at zero.
const embeddingStdDev = 0.1

// maxRandomCardinality is the most categories whose embeddings start at random. With
// more, a value that is rarely seen would keep its random start as noise.
const maxRandomCardinality = 256

// parameters holds one value for each weight of a network. Every matrix is
// contiguous, and its columns are padded with zeros to a multiple of kernel.Lanes.
type parameters struct {
	hidden  []kernel.Mat // for each layer, inputs by sums, with the bias last
	readout kernel.Mat   // outputs by h
	direct  kernel.Mat   // outputs by x
	ranks   kernel.Mat   // the table of kernel.Interpolate
	tables  []kernel.Mat // for each sparse column, one row of all its embeddings
	// For each sequence, its layer's weights and the center and scale of each output, which are not trained.
	filters, standardizers []kernel.Mat
}

func newPaddedMat(rowCount, columnCount int) kernel.Mat {
	return kernel.NewMat(rowCount, kernel.Pad(columnCount))
}

// newDenseParameters returns zeros for all but the embeddings.
func (n *network) newDenseParameters() *parameters {
	p := &parameters{
		readout: newPaddedMat(n.outputCount, n.shape.width()),
		direct:  newPaddedMat(n.outputCount, n.inputCount(0)),
	}
	for layer := range n.layerCount {
		p.hidden = append(p.hidden, newPaddedMat(n.inputCount(layer), n.shape.width()))
	}
	for _, s := range n.sequences {
		p.filters = append(p.filters, kernel.NewMat(s.shape.WeightRows, s.shape.WeightColumns))
	}
	return p
}

func (n *network) newParameters() *parameters {
	p := n.newDenseParameters()
	p.ranks = newPaddedMat(kernel.TableRows(n.segmentCount), n.sparseStart)
	for _, c := range n.schema.sparse {
		p.tables = append(p.tables, newPaddedMat(1, kernel.EmbeddingSize*c.Cardinality))
	}
	for _, s := range n.sequences {
		p.standardizers = append(p.standardizers, kernel.NewMat(standardizerRows, s.shape.OutputCount))
	}
	return p
}

func (p *parameters) listMatrices() []kernel.Mat {
	return slices.Concat([]kernel.Mat{p.readout, p.direct, p.ranks}, p.hidden, p.tables, p.filters, p.standardizers)
}

// listArrays returns arrays that share the memory of p.
func (p *parameters) listArrays(prefix string, role learner.Role) (arrays []learner.Array) {
	add := func(name string, m kernel.Mat) {
		if len(m.Data) > 0 {
			arrays = append(arrays, learner.Array{Name: prefix + name, Role: role, Shape: []int{m.Rows, m.Cols}, Float32: m.Data})
		}
	}
	add("readout", p.readout)
	add("direct", p.direct)
	add("ranks", p.ranks)
	addEach := func(name string, matrices []kernel.Mat) {
		for i, m := range matrices {
			add(fmt.Sprint(name, i+1), m)
		}
	}
	addEach("hidden", p.hidden)
	addEach("filters", p.filters)
	addEach("standardizer", p.standardizers)
	for j, m := range p.tables {
		add(fmt.Sprint("table", j+1), kernel.Dense(m.Data, m.Cols/kernel.EmbeddingSize, kernel.EmbeddingSize))
	}
	return arrays
}

func (p *parameters) copyFrom(source *parameters) {
	sources := source.listMatrices()
	for i, m := range p.listMatrices() {
		copy(m.Data, sources[i].Data)
	}
}

func fillNormal(random *rand.Rand, values []float32, mean float32, stdDev float64) {
	for i := range values {
		values[i] = mean + float32(stdDev*random.NormFloat64())
	}
}

// randomize draws the initial weights.
func (n *network) randomize(p *parameters, seed uint64) {
	random, s := rand.New(rand.NewPCG(seed, 0)), n.shape
	fillUnits := func(row []float32, means []float32, stdDev float64) {
		for plane := range s.PlaneCount {
			fillNormal(random, row[plane*s.planeWidth():][:s.UnitCount], means[plane], stdDev)
		}
	}
	zeros := make([]float32, s.PlaneCount)
	for layer, weights := range p.hidden {
		tiedFrom, tiedTo := n.tiedRows(layer)
		biasRow := weights.Rows - 1
		for i := range biasRow {
			stdDev := s.WeightGain / math.Sqrt(float64(weights.Rows))
			if tiedFrom <= i && i < tiedTo {
				stdDev *= math.Sqrt(float64(s.PlaneCount)) // Tie keeps 1/PlaneCount of the variance.
			}
			if layer == 0 || i%s.planeWidth() < s.UnitCount {
				fillUnits(weights.Row(i), zeros, stdDev)
			}
		}
		fillUnits(weights.Row(biasRow), s.BiasMeans, s.BiasStdDev)
		if tiedFrom < tiedTo {
			n.Tie(weights.RowRange(tiedFrom, tiedTo))
		}
	}
	for i := range n.outputCount {
		fillUnits(p.readout.Row(i), zeros, s.ReadoutGain/math.Sqrt(float64(s.PlaneCount*s.UnitCount)))
	}
	n.randomizeRanks(p.ranks, random)
	for j, s := range n.sequences {
		s.Randomize(p.filters[j], random)
		fillNormal(random, p.standardizers[j].Row(scaleRow), 1, 0)
	}
	for j, c := range n.schema.sparse {
		if c.Kind == learner.CategoryKind && c.Cardinality <= maxRandomCardinality {
			fillNormal(random, p.tables[j].Data[:kernel.EmbeddingSize*c.Cardinality], 0, embeddingStdDev)
		}
	}
}
