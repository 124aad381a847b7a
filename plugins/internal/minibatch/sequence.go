package minibatch

import (
	"math"
	"math/rand/v2"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

// SequenceLayer is a convolution over one sequence column, pooled over time into
// inputs of the first layer. It holds no weights. Its methods are called
// concurrently, each with its own scratch space.
type SequenceLayer interface {
	Shape() SequenceShape
	Randomize(weights kernel.Mat, random *rand.Rand)
	// Forward sets outputs from the column's features in one row.
	Forward(outputs []float32, weights kernel.Mat, values, scratch []float32)
	// Backward sets gradient to that of the weights, given the gradient of one row's outputs.
	Backward(gradient kernel.Mat, outputGradients []float32, weights kernel.Mat, values, scratch []float32)
	// Tie is Units.Tie for the weights of this layer.
	Tie(weights kernel.Mat)
	// Export is Forward in ONNX, for a matrix of values.
	Export(g *onnx.Graph, values string, weights kernel.Mat) string
}

// SequenceShape is the size of a SequenceLayer.
type SequenceShape struct {
	// WeightColumns and OutputCount are multiples of kernel.Lanes.
	WeightRows, WeightColumns, OutputCount int
	ScratchFloats                          int
	// ProductCount is about the multiply-adds of Forward, and WeightCount the independent weights.
	ProductCount, WeightCount int64
}

// MinSequenceLength is the shortest sequence that a convolution is tried on.
const MinSequenceLength = 8

// IsSequence reports whether a convolutional network reads c with a SequenceLayer.
func IsSequence(c learner.Column) bool {
	return (c.Kind == learner.ComplexKind || c.Kind == learner.BicomplexKind) && c.Length >= MinSequenceLength
}

// sequence is a SequenceLayer in a network.
type sequence struct {
	SequenceLayer
	shape  SequenceShape
	column *column
	// start is the index in x of its first output.
	start int
}

// The rows of a sequence's entry in parameters.standardizers.
const (
	centerRow = iota
	scaleRow
	standardizerRows
)

func (s *sequence) getValues(rows *learner.Batch, row int) []float32 {
	return rows.Row(row)[s.column.Offset:][:s.column.Width()]
}

// poolSequences sets the standardized outputs of the sequence layers in x.
func (n *network) poolSequences(p *parameters, x kernel.Mat, rows *learner.Batch, scratch *forwardScratch) {
	for j, s := range n.sequences {
		outputs := x.ColRange(s.start, s.start+s.shape.OutputCount)
		for i := range rows.Rows {
			s.Forward(outputs.Row(i), p.filters[j], s.getValues(rows, i), scratch.sequence)
		}
		kernel.Combine(outputs, 1, outputs, -1, repeatRow(p.standardizers[j].Row(centerRow), rows.Rows))
		kernel.Multiply(outputs, outputs, repeatRow(p.standardizers[j].Row(scaleRow), rows.Rows))
	}
}

// fitStandardizers gives the outputs of the initial filters mean 0 and variance 1 on a sample.
func (n *network) fitStandardizers(p *parameters, sample learner.Batch) {
	const maxRowCount, minStdDev = 256, 0.01
	rowCount := min(sample.Rows, maxRowCount)
	if rowCount < minSampleRows {
		return
	}
	for j, s := range n.sequences {
		scratch, outputs := make([]float32, s.shape.ScratchFloats), make([]float32, s.shape.OutputCount)
		sums, squares := make([]float64, len(outputs)), make([]float64, len(outputs))
		for i := range rowCount {
			s.Forward(outputs, p.filters[j], s.getValues(&sample, i), scratch)
			for k, output := range outputs {
				sums[k] += float64(output) / float64(rowCount)
				squares[k] += float64(output) * float64(output) / float64(rowCount)
			}
		}
		for k, mean := range sums {
			p.standardizers[j].Row(centerRow)[k] = float32(mean)
			p.standardizers[j].Row(scaleRow)[k] = float32(1 / (math.Sqrt(max(0, squares[k]-mean*mean)) + minStdDev))
		}
	}
}

// propagateSequences sets the filters' gradients for each of the kept rows from..to-1.
func (t *trainer) propagateSequences(from, to int, scratch *trainScratch) {
	for j, s := range t.sequences {
		dx := t.embeddingGradient.RowRange(from, to).ColRange(s.start, s.start+s.shape.OutputCount)
		kernel.Multiply(dx, dx, repeatRow(t.weights.standardizers[j].Row(scaleRow), dx.Rows))
		for row := from; row < to; row++ {
			values := s.getValues(&t.rows, int(t.keptIndices[row]))
			s.Backward(t.getFilterGradient(j, row), dx.Row(row-from), t.weights.filters[j], values, scratch.sequence)
		}
	}
}

// getFilterGradient returns the gradient of a sequence's filters for one kept row.
// That of the row after the last holds their sum.
func (t *trainer) getFilterGradient(index, row int) kernel.Mat {
	rowCount := t.sequences[index].shape.WeightRows
	return t.filterGradients[index].RowRange(row*rowCount, (row+1)*rowCount)
}

func (t *trainer) addSequenceTasks() {
	for j, s := range t.sequences {
		t.filterGradients = append(t.filterGradients, kernel.NewMat((t.batchSize+1)*s.shape.WeightRows, s.shape.WeightColumns))
		selectFilters := func(p *parameters) kernel.Mat { return p.filters[j] }
		t.tasks = append(t.tasks, func(*trainScratch) {
			t.updateFilters(j)
			t.averageIfDue(selectFilters)
		})
	}
}

func (t *trainer) updateFilters(index int) {
	sum := t.getFilterGradient(index, t.batchSize)
	clear(sum.Data[:sum.Rows*sum.Stride])
	for _, s := range t.segments {
		for row := s.from; row < s.to; row++ {
			kernel.Combine(sum, 1, sum, 1, t.getFilterGradient(index, row))
		}
	}
	t.sequences[index].Tie(sum)
	adam := t.adam
	adam.Rate *= float32(t.filterRate * t.rateFactor)
	adam.Keep = 1
	kernel.Adam(t.weights.filters[index], t.means.filters[index], t.squares.filters[index], sum, adam)
}

// exportSequences is poolSequences in ONNX.
func (n *network) exportSequences(g *onnx.Graph, p *parameters, features string) (outputs []string) {
	for j, s := range n.sequences {
		pooled := s.Export(g, g.Columns(features, s.column.Offset, s.column.Offset+s.column.Width(), 1), p.filters[j])
		centered := g.Op("Sub", pooled, ExportMatrix(g, p.standardizers[j].RowRange(centerRow, centerRow+1)))
		outputs = append(outputs, g.Op("Mul", centered, ExportMatrix(g, p.standardizers[j].RowRange(scaleRow, scaleRow+1))))
	}
	return outputs
}
