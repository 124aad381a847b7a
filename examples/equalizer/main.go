// Equalizer recovers 8-PSK symbols from a channel with echoes and noise. It
// trains on a few rows of complex samples, and prints the error rate on fresh ones.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/learner"
)

const freshRows = 5000

// contenders are trained on the same rows. snp sees each sample as two real numbers.
var contenders = []struct{ name, form string }{{"mvn", "neuron"}, {"snp", "network"}}

func main() {
	rows := flag.Int("rows", 50, "rows to train on")
	runs := flag.Int("runs", 10, "transmissions to average over")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *rows, *runs); err != nil {
		fmt.Fprintln(os.Stderr, "equalizer:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, rows, runs int) error {
	if rows < 1 || runs < 1 {
		return fmt.Errorf("-rows %d -runs %d: both must be at least 1", rows, runs)
	}
	dir, err := os.MkdirTemp("", "equalizer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	training, fresh := filepath.Join(dir, "training.parquet"), filepath.Join(dir, "fresh.parquet")
	means := make([]float64, len(contenders))
	for seed := range uint64(runs) {
		random := rand.New(rand.NewPCG(seed, 0))
		if err := writeRows(ctx, training, random, rows); err != nil {
			return err
		} else if err := writeRows(ctx, fresh, random, freshRows); err != nil {
			return err
		}
		for i, c := range contenders {
			rate, err := errorRate(ctx, c.name, c.form, training, fresh)
			if err != nil {
				return err
			}
			means[i] += rate / float64(runs)
		}
	}
	fmt.Fprintf(out, "Symbol error rate on %d fresh rows after training on %d, mean of %d runs:\n", freshRows, rows, runs)
	for i, c := range contenders {
		fmt.Fprintf(out, "  %s %-8s %6.2f%%\n", c.name, c.form, 100*means[i])
	}
	return nil
}

func errorRate(ctx context.Context, name, form, training, fresh string) (float64, error) {
	trained, err := arrowfit.Train(ctx, arrowfit.Files(training), arrowfit.TrainOptions{
		Target: "symbol", Task: learner.Classify,
		Learner: name,
		Options: map[string]string{"form": form},
	})
	if err != nil {
		return 0, err
	}
	result, err := arrowfit.Evaluate(ctx, trained.Model, arrowfit.Files(fresh), arrowfit.EvaluateOptions{})
	if err != nil {
		return 0, err
	}
	return 1 - result.Accuracy, nil
}
