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
	frameLength      = 128
	samplesPerSymbol = 4
	pulseHalfWidth   = 4 // in symbols
)

var modulations = []string{"bpsk", "qpsk", "8psk", "ook", "pam4", "qam16", "fsk"}

// drawSymbol returns a random point of a constellation with a mean power of 1.
func drawSymbol(random *rand.Rand, modulation string) complex128 {
	drawLevel := func() float64 { return float64(2*random.IntN(4)-3) / math.Sqrt(5) }
	switch modulation {
	case "ook":
		return complex(math.Sqrt2*float64(random.IntN(2)), 0)
	case "pam4":
		return complex(drawLevel(), 0)
	case "qam16":
		return complex(drawLevel(), drawLevel()) / math.Sqrt2
	}
	phaseCount := map[string]int{"bpsk": 2, "qpsk": 4, "8psk": 8, "fsk": 2}[modulation]
	return cmplx.Rect(1, 2*math.Pi*float64(random.IntN(phaseCount))/float64(phaseCount))
}

// computePulse is a Hann-windowed sinc at a time in symbols.
func computePulse(time float64) float64 {
	if math.Abs(time) >= pulseHalfWidth {
		return 0
	}
	angle := math.Pi*time + 1e-9
	return math.Sin(angle) / angle * (1 + math.Cos(angle/pulseHalfWidth)) / 2
}

// generateFrame returns a noiseless frame with a random symbol timing, carrier phase and frequency offset.
func generateFrame(random *rand.Rand, modulation string) []complex128 {
	symbols := make([]complex128, frameLength/samplesPerSymbol+2*pulseHalfWidth+1)
	for i := range symbols {
		symbols[i] = drawSymbol(random, modulation)
	}
	startTime := pulseHalfWidth + random.Float64()
	phase := 2 * math.Pi * random.Float64()
	phaseStep := 1e-3 * random.NormFloat64()
	frame := make([]complex128, frameLength)
	for i := range frame {
		time := startTime + float64(i)/samplesPerSymbol
		phase += phaseStep
		if modulation == "fsk" {
			phase += real(symbols[int(time)]) * math.Pi / 2 / samplesPerSymbol
			frame[i] = cmplx.Rect(1, phase)
			continue
		}
		for index, symbol := range symbols {
			frame[i] += symbol * complex(computePulse(time-float64(index)), 0)
		}
		frame[i] *= cmplx.Rect(1, phase)
	}
	return frame
}

// addNoise returns frame times gain, at a random SNR from 6 to 20 dB.
func addNoise(random *rand.Rand, frame []complex128, gain complex128) []complex128 {
	deviation := math.Pow(10, -(6+14*random.Float64())/20) / math.Sqrt2
	noisy := make([]complex128, len(frame))
	for i, sample := range frame {
		noisy[i] = gain*sample + complex(deviation*random.NormFloat64(), deviation*random.NormFloat64())
	}
	return noisy
}

// rowGenerator returns a label and one frame for each channel.
type rowGenerator func(random *rand.Rand) (label string, channels [][]complex128)

func generateModulationRow(random *rand.Rand) (string, [][]complex128) {
	modulation := modulations[random.IntN(len(modulations))]
	return modulation, [][]complex128{addNoise(random, generateFrame(random, modulation), 1)}
}

// writeFrames writes the column label, and a list column for each of partNames: I and Q of each channel in turn.
func writeFrames(ctx context.Context, path string, rowCount int, seed uint64, generateRow rowGenerator, partNames ...string) error {
	fields := []arrow.Field{{Name: "label", Type: arrow.BinaryTypes.String}}
	for _, name := range partNames {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	random := rand.New(rand.NewPCG(seed, 0))
	for range rowCount {
		label, channels := generateRow(random)
		builder.Field(0).(*array.StringBuilder).Append(label)
		for part := range partNames {
			lists := builder.Field(1 + part).(*array.ListBuilder)
			lists.Append(true)
			for _, sample := range channels[part/2] {
				parts := [2]float64{real(sample), imag(sample)}
				lists.ValueBuilder().(*array.Float32Builder).Append(float32(parts[part%2]))
			}
		}
	}
	record := builder.NewRecord()
	defer record.Release()
	output, err := arrowio.Create(ctx, path, record.Schema(), arrowio.WriteOptions{})
	if err != nil {
		return err
	}
	defer output.Abort()
	if err := output.Write(record); err != nil {
		return err
	}
	return output.Commit()
}
