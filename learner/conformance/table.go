package conformance

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/arrowfit/arrowfit/learner"
)

// table is a generated data set. Its values are not yet scaled or encoded.
type table struct {
	// name is for error messages.
	name     string
	task     learner.Task
	labels   []string
	rowCount int
	// columns lists the real columns before the complex ones.
	columns []column
	classes []int32
	targets []float32
	weights []float32
}

// column holds the values of one column, in the field for its Kind. Its offsets are not set.
type column struct {
	learner.Column
	// numbers holds all the rows of each of the column's Width values. NaN is missing.
	numbers    [][]float64
	categories []int32
	texts      [][]int32
}

// maxScalarColumns is the width above which a numeric table has one sequence column.
const maxScalarColumns = 4096

// newNumericTable returns a task that a linear model solves. Each class is a compact
// cluster, high in its own features and low in the others. A regression's target
// is linear in two features.
func newNumericTable(task learner.Task, classCount, rowCount, width int) table {
	random := rand.New(rand.NewPCG(uint64(rowCount), uint64(width)))
	t := newEmptyTable("numbers", task, classCount, rowCount)
	numbers := slices.Collect(slices.Chunk(make([]float64, width*rowCount), rowCount))
	for row := range rowCount {
		class := row % classCount
		for j := range numbers {
			numbers[j][row] = random.Float64()
			if task == learner.Classify && j%classCount == class {
				numbers[j][row] += 4
			}
		}
		// The difference of two uniform numbers has variance 1/6.
		t.appendLabel(class, (numbers[0][row]-numbers[1][row])*math.Sqrt(6))
	}
	if width > maxScalarColumns {
		t.columns = []column{{Column: learner.Column{Name: "x", Kind: learner.NumberKind, Length: width}, numbers: numbers}}
		return t
	}
	for j := range numbers {
		t.columns = append(t.columns, newNumberColumn("x"+strconv.Itoa(j), learner.NumberKind, numbers[j]))
	}
	return t
}

func newEmptyTable(name string, task learner.Task, classCount, rowCount int) table {
	t := table{name: name, task: task, rowCount: rowCount}
	if task == learner.Classify {
		for class := range classCount {
			t.labels = append(t.labels, "class "+strconv.Itoa(class))
		}
	}
	return t
}

func newNumberColumn(name string, kind learner.Kind, numbers ...[]float64) column {
	return column{Column: learner.Column{Name: name, Kind: kind}, numbers: numbers}
}

// appendLabel appends class or target, whichever the task uses.
func (t *table) appendLabel(class int, target float64) {
	if t.task == learner.Classify {
		t.classes = append(t.classes, int32(class))
	} else {
		t.targets = append(t.targets, float32(target))
	}
}

// describe returns Job.Columns and Job.Inputs. A dense row has the columns in
// order, with a one-hot input for each category but the unknown one, and no text.
func (t table) describe() (columns []learner.Column, denseInputs learner.Inputs) {
	var numberCount, categoryCount, textCount int
	for _, source := range t.columns {
		described := source.Column
		described.DenseOffset = denseInputs.Width()
		switch source.Kind {
		case learner.CategoryKind:
			described.Offset = categoryCount
			categoryCount++
			denseInputs.Real += source.Cardinality - 1
		case learner.TextKind:
			described.Offset = textCount
			described.DenseOffset = -1
			textCount++
		case learner.ComplexKind:
			described.Offset = numberCount
			numberCount += source.Width()
			denseInputs.Complex += source.Width() / 2
		default:
			described.Offset = numberCount
			described.Cardinality = min(max(len(sortDistinct(source.numbers[0])), 1), learner.MaxKnots)
			numberCount += source.Width()
			denseInputs.Real += source.Width()
		}
		columns = append(columns, described)
	}
	return columns, denseInputs
}
