package evaluation

import (
	"cmp"
	"container/heap"
	"slices"
	"sync"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// A sample has about sampleBatchCount batches of rows, within these bounds.
const (
	sampleBatchCount = 2
	minSampleRows    = 64
	maxSampleRows    = 4096
)

func getSampleSize(recipe model.Recipe) int {
	return min(max(sampleBatchCount*encoding.GetBatchRows(recipe), minSampleRows), maxSampleRows)
}

// rowSample is labelled rows in random order.
type rowSample struct {
	inputs api.Batch
	// labels has the true classes or targets, and any weights.
	labels pipeline.Predictions
}

// reservoir draws a uniform sample of a stream: the rows whose indices have the lowest
// hashes. So the order in which rows arrive does not matter. It is safe for concurrent use.
type reservoir struct {
	capacity int
	lock     sync.Mutex
	rows     sampledRowHeap
}

type sampledRow struct {
	hash           uint64
	inputs         api.Batch
	class          int32
	target, weight float64
}

// sampledRowHeap has the highest hash first.
type sampledRowHeap []*sampledRow

func (h sampledRowHeap) Len() int           { return len(h) }
func (h sampledRowHeap) Less(i, j int) bool { return h[i].hash > h[j].hash }
func (h sampledRowHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *sampledRowHeap) Push(row any)      { *h = append(*h, row.(*sampledRow)) }

func (h *sampledRowHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// offerRows considers the rows of inputs. The first has the index firstRow in the stream,
// and labelOffset in labels. A row of weight 0 is skipped.
func (r *reservoir) offerRows(inputs api.Batch, firstRow int64, labels *pipeline.Predictions, labelOffset int) {
	if r.capacity == 0 {
		return
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	for i := range inputs.Rows {
		hash := encoding.MixBits(uint64(firstRow) + uint64(i))
		isFull := len(r.rows) == r.capacity
		if isFull && hash > r.rows[0].hash || labels.Weights[labelOffset+i] == 0 {
			continue
		}
		var row *sampledRow
		if isFull {
			row = heap.Pop(&r.rows).(*sampledRow)
			row.inputs.Reset()
		} else {
			row = &sampledRow{}
		}
		row.hash = hash
		row.inputs.Append(inputs.Slice(i, i+1))
		row.weight = labels.Weights[labelOffset+i]
		if labels.Classes != nil {
			row.class = labels.Classes[labelOffset+i]
		} else {
			row.target = labels.Targets[labelOffset+i]
		}
		heap.Push(&r.rows, row)
	}
}

// takeSample returns the sample, and empties r.
func (r *reservoir) takeSample(task api.Task) *rowSample {
	slices.SortFunc(r.rows, func(a, b *sampledRow) int { return cmp.Compare(a.hash, b.hash) })
	sample := &rowSample{}
	sample.inputs.Features = make([]float32, 0, len(r.rows)*r.rows[0].inputs.Width)
	for _, row := range r.rows {
		sample.inputs.Append(row.inputs)
		sample.labels.Weights = append(sample.labels.Weights, row.weight)
		if task == api.Regress {
			sample.labels.Targets = append(sample.labels.Targets, row.target)
		} else {
			sample.labels.Classes = append(sample.labels.Classes, row.class)
		}
	}
	r.rows = nil
	return sample
}
