package arrowfit_test

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func readerOf(b *testing.B, record arrow.Record) arrowfit.Data {
	reader, err := array.NewRecordReader(record.Schema(), []arrow.Record{record})
	if err != nil {
		b.Fatal(err)
	}
	return arrowfit.Records(reader)
}

func BenchmarkTrainMillionRows(b *testing.B) {
	record := testkit.Rings(1, 1_000_000).Record()
	for b.Loop() {
		train(b, readerOf(b, record))
	}
}

func BenchmarkPredictor(b *testing.B) {
	record := testkit.Rings(1, 100_000).Record()
	predictor, err := arrowfit.NewPredictor(b.Context(), train(b, readerOf(b, record)), arrowfit.PredictOptions{Config: config(b)})
	if err != nil {
		b.Fatal(err)
	}
	defer predictor.Close()
	for name, rows := range map[string]arrow.Record{"one row": record.NewSlice(0, 1), "100000 rows": record} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				answer, err := predictor.Predict(b.Context(), rows)
				if err != nil {
					b.Fatal(err)
				}
				answer.Release()
			}
		})
	}
}
