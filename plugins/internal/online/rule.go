// Package online turns an online learning rule into a [learner.Learner]. It
// implements what the rules have in common: the job modes, convergence, and the
// selection of the weights to save.
package online

import (
	"github.com/arrowfit/arrowfit/learner"
)

// Real is the type of a row's values. Learners run on float32, and the same
// rules run on float64 to reproduce reference traces. Weights are always float64.
type Real interface{ float32 | float64 }

// Label is a row's class or target, and its sample weight.
type Label struct {
	Class  int
	Target float64
	Weight float64
}

// Rule is an online learning rule. Its weights and counters are in a TrainingState.
type Rule[T Real] interface {
	// Layout describes the weights.
	Layout() Layout
	// Learn updates state from one row, and returns the row's loss before the update.
	// Call it through TrainRow, which counts the step.
	Learn(state *TrainingState, row []T, label Label) float64
	// Score fills scores as learner.Learner.Predict does for one row.
	Score(weights []float64, row []T, scores []float64)
}

// Convergent is a Rule that changes weights only on a mistake, so that it can converge.
// Its Learn calls TrainingState.RecordUpdate on a mistake, and RecordMargin otherwise.
type Convergent interface {
	// ComputeFigures returns Outcome.Figures. If converged is true, the last pass
	// recorded the margin of every row under the running weights.
	ComputeFigures(state *TrainingState, converged bool) map[string]float64
}

// Layout lists the blocks of a rule's weights, which are contiguous in one slice.
type Layout struct {
	// UnitCount is the number of neurons that are trained independently.
	UnitCount int
	Blocks    []Block
}

// Block is a row-major matrix of weights.
type Block struct {
	Name        string
	Offset      int
	RowCount    int
	ColumnCount int
}

// AppendBlock adds a block after the others, and returns it.
func (l *Layout) AppendBlock(name string, rowCount, columnCount int) Block {
	block := Block{Name: name, Offset: l.Size(), RowCount: rowCount, ColumnCount: columnCount}
	l.Blocks = append(l.Blocks, block)
	return block
}

// Size is the number of weights.
func (l Layout) Size() (size int) {
	for _, block := range l.Blocks {
		size += block.RowCount * block.ColumnCount
	}
	return size
}

// RowOffset returns the index of the first weight of a row of the block.
func (b *Block) RowOffset(row int) int { return b.Offset + row*b.ColumnCount }

// Slice returns the block's part of weights.
func (b *Block) Slice(weights []float64) []float64 { return weights[b.Offset:b.RowOffset(b.RowCount)] }

// Row returns one row of the block's part of weights.
func (b *Block) Row(weights []float64, row int) []float64 {
	return weights[b.RowOffset(row):b.RowOffset(row+1)]
}

// Setup is a rule and its configuration for one job.
type Setup struct {
	Rule Rule[float32]
	// Plan needs no RawScores, which is set for every classifier.
	Plan learner.Plan
	// InitialWeights is used in Fresh mode. Nil means zeros.
	InitialWeights []float64
	// FixedSettings holds the settings that the weights depend on. They are saved
	// with the model, and a later job that changes one is refused.
	FixedSettings []learner.Array
	// BuildGraph returns Rule.Score as an ONNX graph.
	BuildGraph func(weights []float64) []byte
}

// NewRateOption declares the learning rate. Its limits keep scores well inside
// the range of float32.
func NewRateOption(defaultRate float64, help string) learner.Option {
	return learner.Float("rate", defaultRate, help).AtLeast(1e-9).AtMost(1e6)
}

// maxDefaultEpochs bounds the default number of epochs on a very small table.
const maxDefaultEpochs = 1000

// ChooseEpochs returns the default number of epochs: enough for stepCount steps, and
// at least minEpochs. job.PriorRows counts too, so that a warm start does not overfit few new rows.
func ChooseEpochs(job learner.Job, stepCount int64, minEpochs int) int {
	rowCount := max(job.Rows+job.PriorRows, 1)
	return max(minEpochs, int(min((stepCount+rowCount-1)/rowCount, maxDefaultEpochs)))
}

// ChooseEpochLimit returns the default limit for a rule that stops when it converges.
func ChooseEpochLimit(job learner.Job) int { return ChooseEpochs(job, 2_000_000, 5) }

// CountUnits returns the number of units for outputCount scores: one for each,
// except that binary classification needs only the unit of class 1.
func CountUnits(outputCount int) int {
	if outputCount == 2 {
		return 1
	}
	return outputCount
}
