package minibatch

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
)

// futureShare is the share of training rows in which a time is marked as in the
// future. That trains the embedding which later dates get.
const futureShare = 0.1

// segment is one thread's run of a step's rows. Those that count towards the
// gradient are moved to from..to-1.
type segment struct{ from, to int }

// propagate is the first phase of a step, for one segment.
func (t *trainer) propagate(worker, task int) {
	scratch := &t.scratch[worker]
	groupCount := ceilDiv(t.rows.Rows, kernel.Lanes)
	start := task * groupCount / len(t.segments) * kernel.Lanes
	end := min((task+1)*groupCount/len(t.segments)*kernel.Lanes, t.rows.Rows)
	next := start
	for first := start; first < end; first += blockRows {
		rows := t.rows.Slice(first, min(first+blockRows, end))
		t.copyRanks(t.kept, next, &rows)
		t.maskTimes(next, first, rows.Rows)
		scores := t.forward(t.weights, t.kept, next, &rows, &scratch.forwardScratch)
		for output, prior := range t.prior {
			for i, row := 0, scores.Row(output); i < len(row) && prior != 0; i++ {
				row[i] += prior
			}
		}
		var errorSizes [blockRows]float32
		if t.task == learner.Regress {
			t.computeTargetErrors(scores, first, errorSizes[:rows.Rows])
		} else {
			kernel.SoftmaxColumns(scores, scratch.logSums[:])
			t.computeClassErrors(scores, first, errorSizes[:rows.Rows])
		}
		keptEnd := t.subsampleRows(scores, next, first, errorSizes[:rows.Rows])
		t.propagateBack(next, keptEnd, scratch)
		next = keptEnd
	}
	t.segments[task] = segment{start, next}
}

// drawUniform returns a number in (0, 1] that depends on the seed, the step, the stream and the row alone.
func drawUniform(stream uint64, row int) float32 {
	return float32(int32(mix(stream+uint64(row))>>40)+1) / (1 << 24)
}

func (t *trainer) getStream(purpose int) uint64 {
	return mix(mix(t.seed+uint64(purpose)<<32) + uint64(t.step))
}

// maskTimes marks the times of some rows as in the future. The rows start at
// row first of the step, and at row position of t.kept.
func (t *trainer) maskTimes(position, first, rowCount int) {
	for j, feature := range t.ranked {
		if t.schema.reals[feature].Kind != learner.TimeKind {
			continue
		}
		stream := t.getStream(1)
		for i := range rowCount {
			if drawUniform(stream, first+i) <= futureShare {
				t.kept.ranks.Row(position + i)[j] = learner.FutureRank
			}
		}
	}
}

// computeClassErrors subtracts the true class's share of the target from the
// probabilities of the block that starts at row first; subsampleRows subtracts the
// smoothed share. It records the loss, and the size of each row's error.
func (t *trainer) computeClassErrors(scores kernel.Mat, first int, sizes []float32) {
	smoothing := float32(t.smoothing)
	for from := 0; from < len(sizes); from += kernel.Lanes {
		// The softmax's floor keeps the product of a group far above the least float64.
		product, loss := 1.0, 0.0
		for i := from; i < min(from+kernel.Lanes, len(sizes)); i++ {
			probability := &scores.Data[int(t.rows.Classes[first+i])*scores.Stride+i]
			if len(t.rows.Weights) == 0 {
				product *= float64(*probability)
			} else {
				loss -= float64(t.rows.Weights[first+i]) * math.Log(float64(*probability))
			}
			sizes[i] = 1 - *probability + smoothing
			*probability -= 1 - smoothing
		}
		t.losses[(first+from)/kernel.Lanes] = loss - math.Log(product)
	}
}

// computeTargetErrors is computeClassErrors for regression, whose loss is half the squared error.
func (t *trainer) computeTargetErrors(scores kernel.Mat, first int, sizes []float32) {
	clear(t.losses[first/kernel.Lanes : ceilDiv(first+len(sizes), kernel.Lanes)])
	for i := range sizes {
		scores.Data[i] -= t.rows.Targets[first+i]
		residual := float64(scores.Data[i])
		loss := residual * residual / 2
		if len(t.rows.Weights) > 0 {
			loss *= float64(t.rows.Weights[first+i])
		}
		sizes[i] = float32(math.Abs(residual))
		t.losses[(first+i)/kernel.Lanes] += loss
	}
}

// subsampleRows drops the held-out rows of a block, and samples the others by
// importance: a row whose weighted error is a fraction p of t.skip is kept with
// probability p and then counts 1/p times, so the gradient is unbiased. The kept
// rows move up to row position of t.kept, and the row after them is returned.
func (t *trainer) subsampleRows(scores kernel.Mat, position, first int, sizes []float32) (end int) {
	skip := float32(t.skip)
	smoothed := float32(t.smoothing) / float32(t.outputCount)
	stream := t.getStream(0)
	end = position
	for i, size := range sizes {
		weight := float32(1)
		if len(t.rows.Weights) > 0 {
			weight = t.rows.Weights[first+i]
		}
		size *= weight
		if size < drawUniform(stream, first+i)*skip || t.isHeldOut(first+i) {
			continue
		}
		if size < skip {
			weight *= skip / size
		}
		weight /= float32(t.batchSize)
		errors := t.errors.Row(end)
		for output := range errors {
			errors[output] = (scores.Data[output*scores.Stride+i] - smoothed) * weight
		}
		if end < position+i {
			copy(t.kept.all.Row(end), t.kept.all.Row(position+i))
		}
		t.keptIndices[end] = int32(first + i)
		end++
	}
	return end
}

func (t *trainer) isHeldOut(row int) bool {
	return t.heldOutFrom < t.heldOutTo && t.heldOutFrom <= t.rows.Folds[row] && t.rows.Folds[row] < t.heldOutTo
}

// propagateBack computes the gradients at the sums and embeddings of the kept rows from..to-1.
func (t *trainer) propagateBack(from, to int, scratch *trainScratch) {
	errors := t.errors.RowRange(from, to)
	dh := scratch.dh.RowRange(0, to-from)
	kernel.Mul(dh, errors, t.weights.readout)
	for layer := t.layerCount - 1; layer >= 0; layer-- {
		z := t.kept.z[layer].RowRange(from, to)
		t.Backward(z, dh)
		if layer > 0 {
			kernel.Mul(dh, z, t.transposed[layer])
		} else if t.plainStart > 0 {
			dx := t.embeddingGradient.RowRange(from, to)
			kernel.Mul(dx, z, t.transposed[0])
			kernel.MulAdd(dx, errors, t.weights.direct.ColRange(0, dx.Cols))
		}
	}
	t.propagateSequences(from, to, scratch)
}

// mix is the SplitMix64 hash.
func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
