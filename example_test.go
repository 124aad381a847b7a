package arrowfit_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/pipeline"
)

func Example() {
	ctx := context.Background()
	trained, err := arrowfit.Train(ctx, arrowfit.Files("examples/data/letter-train.parquet"), arrowfit.TrainOptions{
		Target: "label",
	})
	if err != nil {
		log.Fatal(err)
	}
	scores, err := arrowfit.Evaluate(ctx, trained.Model, arrowfit.Files("examples/data/letter-test.parquet"), arrowfit.EvaluateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores.Rows, "rows, over 95% right:", scores.Accuracy > 0.95)
	// Output: 4000 rows, over 95% right: true
}

func irisModel() *arrowfit.Model {
	trained, err := arrowfit.Train(context.Background(), arrowfit.Files("examples/data/iris.parquet"), arrowfit.TrainOptions{
		Target: "label",
	})
	if err != nil {
		log.Fatal(err)
	}
	return trained.Model
}

func ExamplePredict() {
	rows, err := arrowfit.Predict(context.Background(), irisModel(), arrowfit.Files("examples/data/iris.parquet"), arrowfit.PredictOptions{Keep: []string{"label"}})
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Release()
	for rows.Next() {
		batch := rows.Record()
		fmt.Println(batch.NumRows(), "rows, the first a", batch.Column(0).ValueStr(0), "taken for", batch.Column(1).ValueStr(0))
	}
	if err := rows.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: 150 rows, the first a setosa taken for setosa
}

func ExamplePredictor() {
	ctx, model := context.Background(), irisModel()
	predictor, err := arrowfit.NewPredictor(ctx, model, arrowfit.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer predictor.Close()

	var fields []arrow.Field
	for _, name := range model.Recipe.Sources() {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	flower, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(
		`[{"sepal length (cm)": 7.2, "sepal width (cm)": 3.1, "petal length (cm)": 6.1, "petal width (cm)": 2.3}]`))
	if err != nil {
		log.Fatal(err)
	}
	defer flower.Release()
	answer, err := predictor.Predict(ctx, flower)
	if err != nil {
		log.Fatal(err)
	}
	defer answer.Release()
	fmt.Println(answer.Column(0).ValueStr(0))
	// Output: virginica
}

func ExampleCompare() {
	comparison, err := arrowfit.Compare(context.Background(), arrowfit.Files("examples/data/sonar.parquet"), arrowfit.CompareOptions{
		Target:   "label",
		Learners: []string{"snp", "perceptron"},
		Folds:    5,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("best:", comparison.Best)
	// Output: best: snp
}

// addPetalArea is a stage that appends the product of the third and fourth columns.
func addPetalArea(_ context.Context, record arrow.Record) (arrow.Record, error) {
	lengths := record.Column(2).(*array.Float64)
	widths := record.Column(3).(*array.Float64)
	builder := array.NewFloat64Builder(memory.DefaultAllocator)
	defer builder.Release()
	for i := range lengths.Len() {
		builder.Append(lengths.Value(i) * widths.Value(i))
	}
	areas := builder.NewArray()
	defer areas.Release()
	fields := append(record.Schema().Fields(), arrow.Field{Name: "petal area", Type: areas.DataType()})
	return array.NewRecord(arrow.NewSchema(fields, nil), slices.Concat(record.Columns(), []arrow.Array{areas}), record.NumRows()), nil
}

// A stage of your own runs on the batches of any reader, in parallel and in order.
func Example_customStage() {
	ctx := context.Background()
	dataset, err := arrowio.Open(ctx, []string{"examples/data/iris.parquet"}, arrowio.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer dataset.Close()
	source, err := dataset.Read(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer source.Release()
	extended, err := pipeline.Run(ctx, source, 2, pipeline.StageFunc(addPetalArea))
	if err != nil {
		log.Fatal(err)
	}
	defer extended.Release()
	trained, err := arrowfit.Train(ctx, arrowfit.Records(extended), arrowfit.TrainOptions{Target: "label", Preset: "fast"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trained.Recipe.Sources()[3:])
	// Output: [petal width (cm) petal area]
}
