// Command arrowfit-learner-faulty is the perceptron, but fails in its second batch.
package main

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/perceptron"
)

type faulty struct {
	learner.Learner
	fault   string
	batches int
}

func (f *faulty) Describe() learner.Info {
	info := f.Learner.Describe()
	info.Name = "faulty"
	info.Options = append(info.Options, learner.Choice("fault", "What goes wrong.", "panic", "block", "slow"))
	return info
}

func (f *faulty) Start(ctx context.Context, job learner.Job) (learner.Plan, error) {
	f.fault = job.Options["fault"]
	return f.Learner.Start(ctx, job)
}

func (f *faulty) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	if f.batches++; f.batches == 2 {
		zerolog.Ctx(ctx).Info().Msg("my last words")
		switch f.fault {
		case "panic":
			panic("out of ideas")
		case "block":
			time.Sleep(time.Hour)
		case "slow":
			for end := time.Now().Add(3 * time.Second); time.Now().Before(end); {
			}
		}
	}
	return f.Learner.Train(ctx, batch)
}

func main() { learner.Serve(&faulty{Learner: perceptron.New()}) }
