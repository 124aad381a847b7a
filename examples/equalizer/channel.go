package main

import (
	"context"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/arrowfit/arrowfit/arrowio"
)

const (
	phases        = 8
	noiseVariance = 0.01
	// A row is the last window samples, and its label the symbol sent delay steps ago.
	window = 9
	delay  = 4
)

// echoes is the channel: how much of each symbol arrives 0, 1, 2 and 3 steps later.
var echoes = []complex128{0.4i, 1, 0.5, -0.3i}

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "samples", Type: arrow.ListOf(arrow.StructOf(
		arrow.Field{Name: "re", Type: arrow.PrimitiveTypes.Float64},
		arrow.Field{Name: "im", Type: arrow.PrimitiveTypes.Float64},
	))},
	{Name: "symbol", Type: arrow.PrimitiveTypes.Int64},
}, nil)

// transmit sends n random symbols, and returns them with the samples that arrive.
func transmit(random *rand.Rand, n int) (symbols []int64, samples []complex128) {
	deviation := math.Sqrt(noiseVariance / 2)
	for now := range n {
		symbols = append(symbols, random.Int64N(phases))
		sample := complex(deviation*random.NormFloat64(), deviation*random.NormFloat64())
		for age, echo := range echoes[:min(now+1, len(echoes))] {
			sample += echo * cmplx.Rect(1, 2*math.Pi*float64(symbols[now-age])/phases)
		}
		samples = append(samples, sample)
	}
	return symbols, samples
}

// writeRows saves the rows of a new transmission as Parquet.
func writeRows(ctx context.Context, path string, random *rand.Rand, rows int) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	lists, labels := builder.Field(0).(*array.ListBuilder), builder.Field(1).(*array.Int64Builder)
	values := lists.ValueBuilder().(*array.StructBuilder)
	re, im := values.FieldBuilder(0).(*array.Float64Builder), values.FieldBuilder(1).(*array.Float64Builder)

	settled := window + len(echoes) // By then every sample of a row has all its echoes.
	symbols, samples := transmit(random, settled+rows)
	for now := settled; now < len(samples); now++ {
		labels.Append(symbols[now-delay])
		lists.Append(true)
		for age := range window {
			values.Append(true)
			re.Append(real(samples[now-age]))
			im.Append(imag(samples[now-age]))
		}
	}
	record := builder.NewRecord()
	defer record.Release()

	out, err := arrowio.Create(ctx, path, schema, arrowio.WriteOptions{})
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := out.Write(record); err != nil {
		return err
	}
	return out.Commit()
}
