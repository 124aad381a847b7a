// Command embedded trains a model and scores Go structs with no plugin installed,
// because it links the learner into its own binary.
//
//	go run ./examples/embedded examples/data/iris.parquet
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

type flower struct {
	SepalLength float64 `arrowfit:"sepal length (cm)"`
	SepalWidth  float64 `arrowfit:"sepal width (cm)"`
	PetalLength float64 `arrowfit:"petal length (cm)"`
	PetalWidth  float64 `arrowfit:"petal width (cm)"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embedded IRIS_FILE")
	}
	// Without this call, the same code runs the plugin arrowfit-learner-snp.
	if err := arrowfit.RegisterLearner("snp", snp.New); err != nil {
		log.Fatal(err)
	}
	if err := classifyFlowers(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func classifyFlowers(ctx context.Context, dataPath string, output io.Writer) error {
	trained, err := arrowfit.Train(ctx, arrowfit.Files(dataPath), arrowfit.TrainOptions{Target: "label", Preset: learner.FastPreset})
	if err != nil {
		return err
	}
	// A service would call model.Load here, and keep the predictor for all its requests.
	predictor, err := arrowfit.NewPredictor(ctx, trained.Model, arrowfit.PredictOptions{Probabilities: true})
	if err != nil {
		return err
	}
	defer predictor.Close()
	for _, row := range []flower{{5.0, 3.4, 1.5, 0.2}, {5.8, 2.7, 4.1, 1.2}, {7.1, 3.0, 6.0, 2.2}} {
		result, err := predictor.PredictRow(ctx, row)
		if err != nil {
			return err
		}
		fmt.Fprintln(output, row, result.Class, result.Probabilities[result.Class])
	}
	return nil
}
