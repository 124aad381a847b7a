package minibatch

import "github.com/arrowfit/arrowfit/internal/kernel"

const (
	// tileFloats bounds a tile, so that its gradient is still in cache for the update.
	tileFloats = 6144
	// tileRows divides the height of most tiles, as the product kernels prefer.
	tileRows = 24
	// rankTaskFeatures is the number of rank embeddings that one task updates.
	rankTaskFeatures = 16
)

// tile is a rectangle of a weight matrix that one thread updates.
type tile struct {
	selectTile func(*parameters) kernel.Mat
	// The gradient is leftᵀ·right, over the kept rows.
	left, right kernel.Mat
	rate        float64
	// biasRow is the row that has no weight decay, or the row count if there is none.
	biasRow int
	// The rows tiedFrom..tiedTo-1 are constrained by Units.Tie.
	tiedFrom, tiedTo int
	// transposed takes the transpose of the tile's first rows.
	transposed kernel.Mat
	// gradient is set for a whole matrix, which need not fit in a worker's scratch space.
	gradient kernel.Mat
	muon     *muon
}

// addTasks divides the second phase of a step into enough tasks for the workers, the longest first.
func (t *trainer) addTasks(workerCount int, knownCounts []int) {
	size := int(clamp(t.countProducts()/int64(workerCount), tileFloats/8, tileFloats))
	for layer := range t.layerCount {
		t.addLayerTasks(layer, size)
	}
	t.addSequenceTasks()
	for first := 0; first < len(t.ranked); first += rankTaskFeatures {
		u := t.newRankUpdater(first, min(rankTaskFeatures, len(t.ranked)-first), t.rankMeanSquares)
		start := kernel.EmbeddingSize * first
		selectTable := func(p *parameters) kernel.Mat { return p.ranks.ColRange(start, start+u.gradient.Cols) }
		t.tasks = append(t.tasks, func(*trainScratch) {
			u.update(t)
			t.averageIfDue(selectTable)
		})
	}
	for index := range t.schema.sparse {
		u := &sparseUpdater{index: index}
		if knownCounts != nil {
			u.knownCount = knownCounts[index]
		}
		t.tasks = append(t.tasks, func(scratch *trainScratch) { u.update(t, scratch) })
	}
	t.addTiles(tile{
		selectTile: func(p *parameters) kernel.Mat { return p.readout },
		left:       t.errors, right: t.kept.h[t.layerCount-1], rate: t.readoutRate, biasRow: t.outputCount,
	}, size)
	t.addTiles(tile{
		selectTile: func(p *parameters) kernel.Mat { return p.direct },
		left:       t.errors, right: t.kept.x, rate: t.directRate, biasRow: t.outputCount,
	}, size)
}

func (t *trainer) addLayerTasks(layer, size int) {
	weights := t.weights.hidden[layer]
	backwardRows := weights.Rows - 1
	if layer == 0 {
		backwardRows = t.plainStart
	}
	t.transposed = append(t.transposed, newPaddedMat(weights.Cols, backwardRows))
	// Decay would pull the bend of every unit to the origin, so biases have none.
	whole := tile{
		selectTile: func(p *parameters) kernel.Mat { return p.hidden[layer] },
		left:       t.kept.getInputs(layer), right: t.kept.z[layer], rate: t.rate, biasRow: weights.Rows - 1,
		transposed: t.transposed[layer].ColRange(0, backwardRows),
	}
	whole.tiedFrom, whole.tiedTo = t.tiedRows(layer)
	if !t.usesMuon && whole.tiedFrom == whole.tiedTo {
		t.addTiles(whole, size)
		return
	}
	whole.gradient = kernel.NewMat(weights.Rows, weights.Cols)
	if t.usesMuon {
		whole.muon = newMuon(whole.biasRow, weights.Cols)
	}
	t.tasks = append(t.tasks, func(scratch *trainScratch) { t.updateTile(&whole, scratch) })
}

// addTiles cuts a whole matrix into tiles of about size weights, and adds a task for each.
func (t *trainer) addTiles(whole tile, size int) {
	weights := whole.selectTile(t.weights)
	width := min(weights.Cols, max(2*kernel.Lanes, size/min(weights.Rows, tileRows)&^(2*kernel.Lanes-1)))
	height := max(tileRows, size/width/tileRows*tileRows)
	for top := 0; top < weights.Rows; top += height {
		for left := 0; left < weights.Cols; left += width {
			bottom, right := min(top+height, weights.Rows), min(left+width, weights.Cols)
			part := &tile{
				selectTile: func(p *parameters) kernel.Mat { return whole.selectTile(p).RowRange(top, bottom).ColRange(left, right) },
				left:       whole.left.ColRange(top, bottom), right: whole.right.ColRange(left, right),
				rate: whole.rate, biasRow: min(whole.biasRow, bottom) - top,
			}
			if top < whole.transposed.Cols {
				part.transposed = whole.transposed.RowRange(left, right).ColRange(top, min(bottom, whole.transposed.Cols))
			}
			t.tasks = append(t.tasks, func(scratch *trainScratch) { t.updateTile(part, scratch) })
		}
	}
}

func (t *trainer) updateTile(p *tile, scratch *trainScratch) {
	weights, means, squares := p.selectTile(t.weights), p.selectTile(t.means), p.selectTile(t.squares)
	gradient := p.gradient
	if gradient.Rows == 0 {
		gradient = kernel.Dense(scratch.gradient, weights.Rows, weights.Cols)
	}
	multiply := kernel.MulT
	for _, s := range t.segments {
		multiply(gradient, p.left.RowRange(s.from, s.to), p.right.RowRange(s.from, s.to))
		multiply = kernel.MulTAdd
	}
	t.tie(p, gradient)

	rate := p.rate * t.rateFactor
	keep := float32(max(0, 1-rate*t.decay))
	adam := t.adam
	adam.Rate *= float32(rate)
	applyAdam := func(from, to int, keep float32) {
		adam.Keep = keep
		kernel.Adam(weights.RowRange(from, to), means.RowRange(from, to), squares.RowRange(from, to), gradient.RowRange(from, to), adam)
	}
	if p.muon == nil {
		applyAdam(0, p.biasRow, keep)
	} else {
		t.applyMuon(p, rate, keep)
	}
	if p.biasRow < weights.Rows {
		applyAdam(p.biasRow, weights.Rows, 1)
	}
	if p.transposed.Cols > 0 {
		kernel.Transpose(p.transposed, weights.RowRange(0, p.transposed.Cols))
	}
	t.averageIfDue(p.selectTile)
}

func (t *trainer) tie(p *tile, m kernel.Mat) {
	if p.tiedFrom < p.tiedTo {
		t.Tie(m.RowRange(p.tiedFrom, p.tiedTo))
	}
}

// transposeWeights brings t.transposed up to date after the weights were replaced.
func (t *trainer) transposeWeights() {
	for layer, weights := range t.weights.hidden {
		rowCount := weights.Rows - 1
		if layer == 0 {
			rowCount = t.plainStart
		}
		kernel.Transpose(t.transposed[layer].ColRange(0, rowCount), weights.RowRange(0, rowCount))
	}
}
