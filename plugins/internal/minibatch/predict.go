package minibatch

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner"
)

const (
	// predictProducts is the work, in multiply-adds, that is worth waking a thread for.
	predictProducts = 1 << 21
	// predictFloats bounds the scratch space of all predicting threads together.
	predictFloats = 6 << 20
)

// scorer is one thread's scratch space for scoring rows with a network.
type scorer struct {
	activations *activations
	forwardScratch
	// rows is the block under way, kept here so that scoring allocates nothing.
	rows learner.Batch
}

// scoreBlock returns the scores of up to blockRows rows, as network.forward does.
func (n *network) scoreBlock(s *scorer, p *parameters, rows learner.Batch) kernel.Mat {
	if s.activations == nil || s.activations.all.Rows < rows.Rows {
		s.activations = n.newActivations(rows.Rows)
		s.forwardScratch = n.newForwardScratch()
	}
	s.rows = rows
	n.copyRanks(s.activations, 0, &s.rows)
	return n.forward(p, s.activations, 0, &s.rows, &s.forwardScratch)
}

// forEachBlock calls score for each block of rowCount rows that cost rowProducts
// multiply-adds each, on as many of the threads as that work is worth.
func forEachBlock(ctx context.Context, rowCount int, rowProducts int64, threads int, score func(worker, from, to int)) error {
	taskRows := blockRows * int(ceilDiv(predictProducts, blockRows*rowProducts))
	scoreTask := func(worker, task int) error {
		for from := task * taskRows; from < min((task+1)*taskRows, rowCount); from += blockRows {
			score(worker, from, min(from+blockRows, rowCount))
		}
		return nil
	}
	if rowCount <= taskRows {
		return scoreTask(0, 0)
	}
	return parallel.Each(ctx, threads, ceilDiv(rowCount, taskRows), scoreTask)
}

// scoreByOutput returns the scores of one set of weights, as outputs by rows.
func (n *network) scoreByOutput(ctx context.Context, p *parameters, rows learner.Batch, threads int) (kernel.Mat, error) {
	scores := kernel.NewMat(n.outputCount, rows.Rows)
	scorers := make([]scorer, threads)
	return scores, forEachBlock(ctx, rows.Rows, n.countProducts(), threads, func(worker, from, to int) {
		block := n.scoreBlock(&scorers[worker], p, rows.Slice(from, to))
		for output := range n.outputCount {
			copy(scores.Row(output)[from:to], block.Row(output))
		}
	})
}

// predictor scores rows with all the ensembles of a model.
type predictor struct {
	ensembles   []*ensemble
	prior       []float32
	rowProducts int64
	// For each thread, a scorer of each ensemble and the sum of a block's scores.
	scorers [][]scorer
	sums    []kernel.Mat
}

func newPredictor(ensembles []*ensemble, prior []float32, threads int) *predictor {
	p := &predictor{ensembles: ensembles, prior: prior, rowProducts: 1}
	rowFloats := len(prior)
	for _, e := range ensembles {
		rowFloats += e.activationWidth() + e.outputCount
		p.rowProducts += int64(len(e.members)) * e.countProducts()
	}
	for range clamp(predictFloats/(blockRows*rowFloats), 1, threads) {
		p.scorers = append(p.scorers, make([]scorer, len(ensembles)))
		p.sums = append(p.sums, kernel.NewMat(len(prior), blockRows))
	}
	return p
}

// predict fills scores, row by row.
func (p *predictor) predict(ctx context.Context, rows learner.Batch, scores []float32) error {
	out := kernel.Dense(scores, rows.Rows, len(p.prior))
	return forEachBlock(ctx, rows.Rows, p.rowProducts, len(p.scorers), func(worker, from, to int) {
		sum := p.sums[worker].ColRange(0, kernel.Pad(to-from))
		for output, prior := range p.prior {
			for i, row := 0, sum.Row(output); i < len(row); i++ {
				row[i] = prior
			}
		}
		for i, e := range p.ensembles {
			weight := float32(e.settings[scoreWeight]) / float32(len(e.members))
			for _, m := range e.members {
				kernel.Combine(sum, 1, sum, weight, e.scoreBlock(&p.scorers[worker][i], e.getWeights(m), rows.Slice(from, to)))
			}
		}
		kernel.Transpose(out.RowRange(from, to), sum.ColRange(0, to-from))
	})
}
