// Command arrowfit-learner-centroid predicts the class whose mean is nearest.
package main

import (
	"context"

	"github.com/arrowfit/arrowfit/learner"
)

func main() { learner.Serve(&centroid{}) }

type centroid struct {
	learner.Base
	shrink       float64
	sums, counts []float64
}

func (*centroid) Describe() learner.Info {
	return learner.Info{
		Name: "centroid", Version: "1.0.0", Summary: "The class whose mean is nearest.",
		Tasks:   []learner.Task{learner.Classify},
		Options: []learner.Option{learner.Float("shrink", 1, "Rows of zeros added to each class.").Above(0)},
	}
}

func (c *centroid) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	c.shrink = job.Options.Float("shrink")
	c.sums = make([]float64, job.Outputs()*job.Inputs.Width())
	c.counts = make([]float64, job.Outputs())
	live, _ := c.State(ctx)
	return learner.Plan{Epochs: 1, RawScores: true}, job.State.Restore(live.Arrays...)
}

func (c *centroid) Train(_ context.Context, batch learner.Batch) (loss float64, _ error) {
	for i, class := range batch.Classes {
		loss += c.distance(int(class), batch.Row(i)) / float64(batch.Rows)
		c.counts[class] += float64(batch.Weight(i))
		for j, x := range batch.Row(i) {
			c.sums[int(class)*batch.Width+j] += float64(batch.Weight(i) * x)
		}
	}
	return loss, nil
}

func (c *centroid) Predict(_ context.Context, batch learner.Batch, scores []float32) error {
	for i := range scores {
		scores[i] = float32(-c.distance(i%len(c.counts), batch.Row(i/len(c.counts))))
	}
	return nil
}

func (c *centroid) State(context.Context) (learner.State, error) {
	return learner.State{Arrays: []learner.Array{
		{Name: "sums", Role: learner.Weights, Float64: c.sums},
		{Name: "counts", Role: learner.Counter, Float64: c.counts},
	}}, nil
}

func (c *centroid) distance(class int, row []float32) (squared float64) {
	for j, x := range row {
		gap := float64(x) - c.sums[class*len(row)+j]/(c.counts[class]+c.shrink)
		squared += gap * gap
	}
	return squared
}
