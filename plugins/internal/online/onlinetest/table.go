package onlinetest

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/arrowfit/arrowfit/internal/reference"
	"github.com/arrowfit/arrowfit/learner"
)

// Options are what a user would give with --set.
type Options = map[string]string

// Table is rows that are already scaled and, for snp, extended.
type Table struct {
	Inputs learner.Inputs
	// OutputCount is the number of classes, or 1 for a regression.
	OutputCount int
	learner.Batch
}

// AddRow appends a row of a class.
func (t *Table) AddRow(class int, row ...float64) {
	t.Rows = t.Rows + 1
	t.Width = len(row)
	t.Features = append(t.Features, Convert[float32](row)...)
	t.Classes = append(t.Classes, int32(class))
}

// Head returns the first n rows.
func (t Table) Head(n int) Table {
	t.Batch = t.Slice(0, n)
	return t
}

// Tail returns the rows after the first n.
func (t Table) Tail(n int) Table {
	t.Batch = t.Slice(n, t.Rows)
	return t
}

// NewTruthTable returns the truth table of n inputs in which row i has bit i of
// function as its class. AND of two inputs is 0b1000.
func NewTruthTable(n, function int, extendMax bool) Table {
	table := Table{Inputs: learner.Inputs{Real: n}, OutputCount: 2}
	for i := range 1 << n {
		var row []float64
		for bit := range n {
			row = append(row, float64(i>>bit&1))
		}
		if extendMax {
			row = append(row, slices.Max(row))
		}
		table.AddRow(function>>i&1, row...)
	}
	return table
}

// NewNoisyTable returns rows of numbers in 0..1 that no neuron can separate: the class
// follows the first input, except for one row in ten, where it is random.
func NewNoisyTable(inputs learner.Inputs, classCount, rowCount int, extendMax bool) Table {
	random := rand.New(rand.NewPCG(1, 2))
	table := Table{Inputs: inputs, OutputCount: classCount}
	for range rowCount {
		row := make([]float64, inputs.Width())
		for i := range row {
			row[i] = random.Float64()
		}
		class := int(row[0] * float64(classCount))
		if random.IntN(10) == 0 {
			class = random.IntN(classCount)
		}
		if extendMax {
			row = append(row, slices.Max(row))
		}
		table.AddRow(class, row...)
	}
	return table
}

// ShuffleRows returns the rows in the order of an epoch.
func (t Table) ShuffleRows(seed uint64, epoch int) learner.Batch {
	shuffled := learner.Batch{Rows: t.Rows, Width: t.Width}
	for _, i := range rand.New(rand.NewPCG(seed, uint64(epoch))).Perm(t.Rows) {
		row := t.Slice(i, i+1)
		shuffled.Features = append(shuffled.Features, row.Features...)
		shuffled.Weights = append(shuffled.Weights, row.Weights...)
		shuffled.Classes = append(shuffled.Classes, row.Classes...)
		shuffled.Targets = append(shuffled.Targets, row.Targets...)
	}
	return shuffled
}

// NewJob returns a fresh job on the table, whose classes are named 0, 1 and so on.
func (t Table) NewJob(test reference.T, l learner.Learner, options Options) learner.Job {
	test.Helper()
	values, err := l.Describe().Resolve(options)
	reference.Must(test, err)
	job := learner.Job{
		Mode:    learner.Fresh,
		Options: values,
		Seed:    1,
		Task:    learner.Regress,
		Inputs:  t.Inputs,
		Rows:    int64(t.Rows),
		Threads: 1,
	}
	if t.OutputCount > 1 {
		job.Task = learner.Classify
		for class := range t.OutputCount {
			job.Classes = append(job.Classes, strconv.Itoa(class))
		}
	}
	return job
}

// Fit trains with these options for the given number of epochs, or the default number if it is 0.
func (t Table) Fit(test reference.T, l learner.Learner, options Options, epochs int) learner.Outcome {
	test.Helper()
	job := t.NewJob(test, l, options)
	job.Epochs = epochs
	return t.RunJob(test, l, job)
}

// RunJob trains as the host does, and returns the last pass's outcome.
func (t Table) RunJob(test reference.T, l learner.Learner, job learner.Job) (outcome learner.Outcome) {
	test.Helper()
	plan, err := l.Start(context.Background(), job)
	reference.Must(test, err)
	for epoch := 0; epoch < plan.Epochs && !outcome.Done; epoch++ {
		_, err = l.Train(context.Background(), t.ShuffleRows(job.Seed, epoch))
		reference.Must(test, err)
		if !plan.OnePass || epoch == plan.Epochs-1 {
			outcome, err = l.EndPass(context.Background())
			reference.Must(test, err)
		}
	}
	return outcome
}

// PredictScores returns what the learner predicts for the rows.
func (t Table) PredictScores(test reference.T, l learner.Learner) []float32 {
	test.Helper()
	scores := make([]float32, t.Rows*t.OutputCount)
	reference.Must(test, l.Predict(context.Background(), t.Batch, scores))
	return scores
}

// ComputeAccuracy returns the fraction of rows whose class the learner predicts.
func (t Table) ComputeAccuracy(test reference.T, l learner.Learner) float64 {
	test.Helper()
	correctCount := 0
	for i, scores := range slices.Collect(slices.Chunk(t.PredictScores(test, l), t.OutputCount)) {
		if slices.Index(scores, slices.Max(scores)) == int(t.Classes[i]) {
			correctCount++
		}
	}
	return float64(correctCount) / float64(t.Rows)
}

// GetCheckpoint returns a copy of the learner's whole state.
func GetCheckpoint(t reference.T, l learner.Learner) learner.State {
	t.Helper()
	state, err := l.State(context.Background())
	reference.Must(t, err)
	return state.Clone()
}

// GetModelState returns a copy of the state that a model file would hold.
func GetModelState(t reference.T, l learner.Learner) learner.State {
	t.Helper()
	state := GetCheckpoint(t, l)
	state.Arrays = slices.DeleteFunc(state.Arrays, func(a learner.Array) bool { return a.Role == learner.Optimizer })
	return state
}

// GetModelArray returns one array of weights of the model.
func GetModelArray(t reference.T, l learner.Learner, name string) []float64 {
	t.Helper()
	array, found := GetModelState(t, l).Find(name)
	if !found {
		t.Fatalf("the state has no array %q", name)
	}
	return array.Float64
}
