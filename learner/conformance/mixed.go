package conformance

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// signal names the one input that determines the class of a row of a mixed table.
// The row's other inputs are independent of its class.
type signal string

const (
	categorySignal        signal = "categories"
	missingCategorySignal signal = "missing categories"
	missingNumberSignal   signal = "missing numbers"
	textSignal            signal = "text"
	newCategorySignal     signal = "new categories"
	newColumnSignal       signal = "a new column"
)

var (
	baseSignals  = []signal{categorySignal, missingCategorySignal, missingNumberSignal, textSignal}
	grownSignals = slices.Concat(baseSignals, []signal{newCategorySignal, newColumnSignal})
)

// The index ranges of a mixed table's categories and tokens. Within a range that
// carries a signal, the classes alternate, so the index is useless as a number.
const (
	indexRangeSize    = 4
	neutralIndices    = learner.FirstCategory
	signalIndices     = neutralIndices + indexRangeSize
	newIndices        = signalIndices + indexRangeSize
	grownCardinality  = newIndices + indexRangeSize
	baseCardinality   = newIndices
	neutralTokenCount = 2
)

// mixedTable has columns of every real kind and two classes, or the targets -1 and 1.
type mixedTable struct {
	table
	// signals holds the signal of each row.
	signals []signal
}

// newMixedTable returns a table whose rows cycle through the base signals. If grown
// is true, it also has new categories, and new columns that shift the offsets of the others.
func newMixedTable(task learner.Task, rowCount int, grown bool) mixedTable {
	random := rand.New(rand.NewPCG(uint64(rowCount), 1))
	sampleNumbers := func() []float64 {
		values := make([]float64, rowCount)
		for i := range values {
			values[i] = random.Float64()
		}
		return values
	}
	sampleCategories := func(name string) column {
		result := column{Column: learner.Column{Name: name, Kind: learner.CategoryKind, Cardinality: baseCardinality}}
		for range rowCount {
			result.categories = append(result.categories, neutralIndices+random.Int32N(indexRangeSize))
		}
		return result
	}
	product := sampleCategories("product")
	channel := sampleCategories("channel")
	regions := [2]column{sampleCategories("origin"), sampleCategories("destination")}
	amounts := [2]column{
		newNumberColumn("price", learner.NumberKind, sampleNumbers()),
		newNumberColumn("quantity", learner.NumberKind, sampleNumbers()),
	}
	date := newNumberColumn("date", learner.TimeKind, sampleNumbers())
	sequence := newNumberColumn("position", learner.NumberKind, sampleNumbers(), sampleNumbers())
	sequence.Length = 2
	comment := column{Column: learner.Column{Name: "comment", Kind: learner.TextKind, Cardinality: baseCardinality}}

	signals := baseSignals
	if grown {
		signals = grownSignals
	}
	t := mixedTable{table: newEmptyTable("mixed columns", task, 2, rowCount)}
	for row := range rowCount {
		class := random.IntN(2)
		classOffset := int32(2*random.IntN(indexRangeSize/2) + class)
		var tokens []int32
		for _, token := range random.Perm(indexRangeSize)[:random.IntN(neutralTokenCount+1)] {
			tokens = append(tokens, neutralIndices+int32(token))
		}
		rowSignal := signals[row%len(signals)]
		switch rowSignal {
		case categorySignal:
			product.categories[row] = signalIndices + classOffset
		case missingCategorySignal:
			regions[class].categories[row] = learner.MissingCategory
		case missingNumberSignal:
			amounts[class].numbers[0][row] = math.NaN()
		case textSignal:
			tokens = append(tokens, signalIndices+classOffset)
		case newCategorySignal:
			product.categories[row] = newIndices + classOffset
		case newColumnSignal:
			channel.categories[row] = signalIndices + classOffset
		}
		comment.texts = append(comment.texts, tokens)
		t.signals = append(t.signals, rowSignal)
		t.appendLabel(class, float64(2*class-1))
	}
	if grown {
		product.Cardinality = grownCardinality
		t.columns = []column{channel, newNumberColumn("discount", learner.NumberKind, sampleNumbers())}
	}
	t.columns = append(t.columns, amounts[0], product, comment, sequence, regions[0], date, amounts[1], regions[1])
	return t
}

// computeAccuracy returns the accuracy of scores on the rows from firstRow on that have the signal.
func (t mixedTable) computeAccuracy(scores []float32, firstRow int, rowSignal signal) float64 {
	var correctCount, rowCount float64
	for row := firstRow; row < t.rowCount; row++ {
		if t.signals[row] != rowSignal {
			continue
		}
		var isCorrect bool
		if t.task == learner.Regress {
			isCorrect = scores[row]*t.targets[row] > 0
		} else {
			isCorrect = argmax(scores[2*row:][:2]) == int(t.classes[row])
		}
		rowCount++
		if isCorrect {
			correctCount++
		}
	}
	return correctCount / rowCount
}

func argmax(scores []float32) int { return slices.Index(scores, slices.Max(scores)) }
