package minibatch

import (
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

const (
	// blockRows is how many rows go through a network together: a multiple of the
	// kernels' tile heights, and few enough to stay in cache.
	blockRows = 48
	// transposeColumns is how many columns are transposed at a time.
	transposeColumns = 128
)

// network is an architecture, without its weights.
type network struct {
	Units
	schema      *schema
	shape       Shape
	layerCount  int
	outputCount int
	// ranked lists the real features that have a rank embedding of segmentCount segments.
	ranked       []int
	segmentCount int
	sequences    []sequence

	// The inputs x are the rank embeddings, and then the sparse embeddings, the pooled sequences,
	// the plain features, the lifted features and the constant 1, which start at these columns.
	sparseStart, pooledStart, plainStart, liftedStart, biasIndex int
}

func newNetwork(family *Family, s *schema, settings Settings, ranked []int, outputCount int) *network {
	n := &network{
		schema: s, outputCount: outputCount,
		layerCount: settings.Int(layerCount), ranked: ranked, segmentCount: settings.Int(segmentCount),
	}
	n.sparseStart = kernel.EmbeddingSize * len(ranked)
	n.pooledStart = n.sparseStart + kernel.EmbeddingSize*len(s.sparse)
	n.plainStart = n.pooledStart
	var pooled []learner.Column
	for i, c := range s.columns {
		if settings.Bool(isConvolutional) && IsSequence(c.Column) {
			layer := family.NewSequenceLayer(settings, c.Column)
			n.sequences = append(n.sequences, sequence{layer, layer.Shape(), &s.columns[i], n.plainStart})
			n.plainStart += layer.Shape().OutputCount
			pooled = append(pooled, c.Column)
		}
	}
	n.Units = family.NewUnits(settings, s.layout, pooled)
	n.shape = n.Shape()
	n.liftedStart = n.plainStart + n.shape.PlainCount
	n.biasIndex = n.liftedStart + n.shape.PlaneCount*len(n.shape.LiftedFeatures)
	return n
}

// inputCount is the number of inputs of a layer, the constant 1 included.
func (n *network) inputCount(layer int) int {
	if layer == 0 {
		return n.biasIndex + 1
	}
	return n.shape.width() + 1
}

// tiedRows returns the rows of a layer's weights that Units.Tie constrains.
func (n *network) tiedRows(layer int) (from, to int) {
	switch {
	case n.shape.PlaneCount == 1:
		return 0, 0
	case layer == 0:
		return n.liftedStart, n.biasIndex
	}
	return 0, n.shape.width()
}

// countProducts returns the multiply-adds that score one row.
func (n *network) countProducts() int64 {
	width, inputCount := int64(n.shape.width()), int64(n.inputCount(0))
	count := inputCount*width + int64(n.layerCount-1)*width*width + int64(n.outputCount)*(width+inputCount)
	for _, s := range n.sequences {
		count += s.shape.ProductCount
	}
	return count
}

// countWeights returns the number of independent trained numbers.
func (n *network) countWeights() int64 {
	planeCount := int64(n.shape.PlaneCount)
	width := planeCount * int64(n.shape.UnitCount)
	free := int64(n.liftedStart + 1)
	count := (free+int64(len(n.shape.LiftedFeatures)))*width + int64(n.layerCount-1)*(width/planeCount+1)*width
	count += int64(n.outputCount) * (width + int64(n.inputCount(0)))
	count += int64(n.sparseStart) * int64(kernel.TableRows(n.segmentCount)-1)
	for _, c := range n.schema.sparse {
		count += kernel.EmbeddingSize * int64(c.Cardinality)
	}
	for _, s := range n.sequences {
		count += s.shape.WeightCount
	}
	return count
}

// activations holds rows on their way through a network. All the matrices are
// views of all, so that one copy moves a row.
type activations struct {
	all, ranks, x kernel.Mat
	z, h          []kernel.Mat
}

// activationWidth is the number of floats that activations holds for each row.
func (n *network) activationWidth() int {
	return kernel.Pad(len(n.ranked)) + kernel.Pad(n.inputCount(0)) + 2*n.layerCount*n.shape.width() + (n.layerCount-1)*kernel.Lanes
}

func (n *network) newActivations(rowCount int) *activations {
	a := &activations{all: kernel.NewMat(rowCount, n.activationWidth())}
	next := 0
	allocate := func(columnCount int) kernel.Mat {
		next += kernel.Pad(columnCount)
		return a.all.ColRange(next-kernel.Pad(columnCount), next).ColRange(0, columnCount)
	}
	allocateWithOne := func(columnCount int) kernel.Mat {
		m := allocate(columnCount)
		for i := range rowCount {
			m.Row(i)[columnCount-1] = 1
		}
		return m
	}
	a.ranks = allocate(len(n.ranked))
	a.x = allocateWithOne(n.inputCount(0))
	for layer := range n.layerCount {
		a.z = append(a.z, allocate(n.shape.width()))
		if layer < n.layerCount-1 {
			a.h = append(a.h, allocateWithOne(n.inputCount(layer+1)))
		} else {
			a.h = append(a.h, allocate(n.shape.width()))
		}
	}
	return a
}

// getInputs returns the inputs of a layer, with the constant 1.
func (a *activations) getInputs(layer int) kernel.Mat {
	if layer == 0 {
		return a.x
	}
	return a.h[layer-1]
}

// forwardScratch is one thread's scratch space for a block of rows. Scores have
// a column for each row, so that a small number of outputs wastes no vector lanes.
type forwardScratch struct {
	transposed, scores, lift kernel.Mat
	lookups                  []kernel.Lookup
	sequence                 []float32
}

func (n *network) newForwardScratch() forwardScratch {
	var sequenceFloats int
	for _, s := range n.sequences {
		sequenceFloats = max(sequenceFloats, s.shape.ScratchFloats)
	}
	return forwardScratch{
		sequence:   kernel.NewMat(1, sequenceFloats).Data,
		transposed: kernel.NewMat(transposeColumns, blockRows),
		scores:     kernel.NewMat(n.outputCount, blockRows),
		lift:       kernel.NewMat(blockRows, n.shape.ScratchWidth),
	}
}

// copyRanks copies the embedded ranks of rows into a, from row first on.
func (n *network) copyRanks(a *activations, first int, rows *learner.Batch) {
	if len(n.ranked) == 0 {
		return
	}
	rankCount := n.schema.layout.Inputs.Real
	for i := range rows.Rows {
		source, ranks := rows.Ranks[i*rankCount:][:rankCount], a.ranks.Row(first+i)
		for j, feature := range n.ranked {
			ranks[j] = source[feature]
		}
	}
}

// forward fills a, from row first on, from up to blockRows rows whose ranks
// copyRanks has put there. It returns the scores as outputs by rows, padded with
// columns that mean nothing.
func (n *network) forward(p *parameters, a *activations, first int, rows *learner.Batch, scratch *forwardScratch) kernel.Mat {
	end := first + rows.Rows
	x := a.x.RowRange(first, end)
	n.embed(p, x, a.ranks.RowRange(first, end), rows, scratch)
	var h kernel.Mat
	for layer, weights := range p.hidden {
		z := a.z[layer].RowRange(first, end)
		h = a.h[layer].RowRange(first, end).ColRange(0, z.Cols)
		kernel.Mul(z, a.getInputs(layer).RowRange(first, end), weights)
		n.Activate(h, z)
		n.clearPadding(h)
	}
	scores := scratch.scores.ColRange(0, kernel.Pad(rows.Rows))
	scratch.multiplyTransposed(kernel.Mul, scores, p.readout, h)
	scratch.multiplyTransposed(kernel.MulAdd, scores, p.direct, x)
	return scores
}

// embed sets the inputs x of some rows.
func (n *network) embed(p *parameters, x, ranks kernel.Mat, rows *learner.Batch, scratch *forwardScratch) {
	for i := range rows.Rows {
		row := x.Row(i)
		clear(row[n.sparseStart:n.pooledStart])
		copy(row[n.plainStart:n.liftedStart], rows.Features[i*rows.Width:])
	}
	if len(n.ranked) > 0 {
		kernel.Interpolate(x.ColRange(0, n.sparseStart), p.ranks.ColRange(0, n.sparseStart), ranks)
	}
	for j, c := range n.schema.sparse {
		scratch.lookups = n.appendLookups(scratch.lookups[:0], c, rows, blockIndices[:rows.Rows], 0, x.Stride)
		kernel.Gather(x.Data[n.sparseStart+kernel.EmbeddingSize*j:], p.tables[j].Data, scratch.lookups)
	}
	n.poolSequences(p, x, rows, scratch)
	if n.liftedStart < n.biasIndex {
		features := kernel.Dense(rows.Features, rows.Rows, rows.Width)
		n.Lift(x.ColRange(n.liftedStart, n.biasIndex), features, scratch.lift.RowRange(0, rows.Rows))
	}
}

var blockIndices = func() (indices [blockRows]int32) {
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}()

// appendLookups appends the lookups of a sparse column for the rows with the given
// indices. Their matrix rows start at firstRow, and are stride floats apart.
func (n *network) appendLookups(lookups []kernel.Lookup, c *column, rows *learner.Batch, indices []int32, firstRow, stride int) []kernel.Lookup {
	offset := firstRow * stride
	if c.Kind == learner.CategoryKind {
		categories, categoryCount := rows.Categories[c.Offset:], n.schema.layout.CategoryCount
		lookups = slices.Grow(lookups, len(indices))
		added := lookups[len(lookups):][:len(indices)]
		for i, index := range indices {
			category := int(categories[int(index)*categoryCount])
			added[i] = kernel.Lookup{TableOffset: kernel.EmbeddingSize * category, MatrixOffset: offset + i*stride, Weight: 1}
		}
		return lookups[:len(lookups)+len(indices)]
	}
	for i, index := range indices {
		tokens, weights := rows.RowTokens(int(index), c.Offset)
		for k, token := range tokens {
			lookups = append(lookups, kernel.Lookup{TableOffset: kernel.EmbeddingSize * int(token), MatrixOffset: offset + i*stride, Weight: weights[k]})
		}
	}
	return lookups
}

// clearPadding zeroes the units that only pad a plane, so that they get no gradient.
func (n *network) clearPadding(h kernel.Mat) {
	width := n.shape.planeWidth()
	if n.shape.UnitCount == width {
		return
	}
	for i := range h.Rows {
		for row := h.Row(i); len(row) > 0; row = row[width:] {
			clear(row[n.shape.UnitCount:width])
		}
	}
}

// multiplyTransposed sets or adds weights·rowsᵀ to scores, as multiply is kernel.Mul or kernel.MulAdd.
func (s *forwardScratch) multiplyTransposed(multiply func(c, a, b kernel.Mat), scores, weights, rows kernel.Mat) {
	for from := 0; from < rows.Cols; from += transposeColumns {
		to := min(from+transposeColumns, rows.Cols)
		transposed := s.transposed.RowRange(0, to-from)
		kernel.Transpose(transposed.ColRange(0, rows.Rows), rows.ColRange(from, to))
		multiply(scores, weights.ColRange(from, to), transposed.ColRange(0, scores.Cols))
		multiply = kernel.MulAdd
	}
}
