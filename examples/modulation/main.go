// Command modulation trains on synthetic I/Q frames, and prints the confusion matrix of new ones.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/arrowfit/arrowfit"
)

const testRowCount = 2000

func main() {
	rowCount := flag.Int("rows", 2000, "frames to train on")
	learner := flag.String("learner", "mvn", "the learner, or none to only write the frames")
	directory := flag.String("directory", filepath.Join("build", "modulation"), "where to write train.parquet and test.parquet")
	flag.Parse()
	if err := runExample(context.Background(), os.Stdout, *directory, *learner, *rowCount); err != nil {
		log.Fatal(err)
	}
}

func runExample(ctx context.Context, output io.Writer, directory, learner string, rowCount int) error {
	if err := writeTables(ctx, directory, rowCount, generateModulationRow, "i", "q"); err != nil || learner == "none" {
		return err
	}
	classes, result, err := trainAndEvaluate(ctx, directory, arrowfit.TrainOptions{Learner: learner, Complex: []string{"i:q"}})
	if err != nil {
		return err
	}
	fmt.Fprintf(output, "%s: %.1f%% accuracy on %d synthetic frames, after training on %d.\n\n", learner, 100*result.Accuracy, testRowCount, rowCount)
	fmt.Fprintf(output, "%-16s", "sent \\ predicted")
	for _, class := range classes {
		fmt.Fprintf(output, "%7s", class)
	}
	for i, counts := range result.Confusion {
		fmt.Fprintf(output, "\n%-16s", classes[i])
		for _, count := range counts {
			fmt.Fprintf(output, "%7.0f", count)
		}
	}
	_, err = fmt.Fprintln(output)
	return err
}

func writeTables(ctx context.Context, directory string, rowCount int, generateRow rowGenerator, partNames ...string) error {
	if err := os.MkdirAll(directory, 0o750); err != nil {
		return err
	}
	if err := writeFrames(ctx, filepath.Join(directory, "train.parquet"), rowCount, 1, generateRow, partNames...); err != nil {
		return err
	}
	return writeFrames(ctx, filepath.Join(directory, "test.parquet"), testRowCount, 2, generateRow, partNames...)
}

func trainAndEvaluate(ctx context.Context, directory string, options arrowfit.TrainOptions) (classes []string, _ *arrowfit.Evaluation, _ error) {
	options.Target = "label"
	trained, err := arrowfit.Train(ctx, arrowfit.Files(filepath.Join(directory, "train.parquet")), options)
	if err != nil {
		return nil, nil, err
	}
	testData := arrowfit.Files(filepath.Join(directory, "test.parquet"))
	result, err := arrowfit.Evaluate(ctx, trained.Model, testData, arrowfit.EvaluateOptions{NoImportance: true})
	return trained.Recipe.Target.Classes, result, err
}
