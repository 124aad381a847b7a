package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// A number is replaced by its quantile bin. A missing one has a bin of its own.
const (
	quantileBinCount = 16
	missingBin       = quantileBinCount
	binCount         = quantileBinCount + 1
)

// countTable counts the values of one column in each class.
type countTable struct {
	column     learner.Column
	valueCount int
	classCount int
	// counts is a row-major matrix with a column for each class. Row 0 holds the
	// totals and row 1+v the counts of value v, so new categories append rows.
	counts []float64
}

func newCountTable(column learner.Column, classCount int) *countTable {
	valueCount := column.Cardinality
	if column.Kind == learner.NumberKind || column.Kind == learner.TimeKind {
		valueCount = binCount * column.Width()
	}
	return &countTable{
		column:     column,
		valueCount: valueCount,
		classCount: classCount,
		counts:     make([]float64, (1+valueCount)*classCount),
	}
}

// forEachValue calls visit with each value that the column has in a row, and its weight.
func (t *countTable) forEachValue(batch learner.Batch, row int, visit func(value int, weight float64)) {
	switch t.column.Kind {
	case learner.CategoryKind:
		visit(int(batch.RowCategories(row)[t.column.Offset]), 1)
	case learner.TextKind:
		tokens, weights := batch.RowTokens(row, t.column.Offset)
		for i, token := range tokens {
			visit(int(token), float64(weights[i]))
		}
	default:
		for i, rank := range batch.RowRanks(row)[t.column.Offset:][:t.column.Width()] {
			visit(i*binCount+findBin(rank), 1)
		}
	}
}

func findBin(rank float32) int {
	if rank == learner.MissingRank {
		return missingBin
	}
	// The last bin also takes the rank 1 and learner.FutureRank.
	return min(int(rank*quantileBinCount), quantileBinCount-1)
}

func (t *countTable) getTotals() []float64 { return t.counts[:t.classCount] }

func (t *countTable) getCounts(value int) []float64 {
	return t.counts[(1+value)*t.classCount:][:t.classCount]
}

func (t *countTable) addRow(batch learner.Batch, row, class int, rowWeight float64) {
	t.forEachValue(batch, row, func(value int, weight float64) {
		t.getTotals()[class] += rowWeight * weight
		t.getCounts(value)[class] += rowWeight * weight
	})
}

// addLogLikelihoods adds log P(value | class) to scores. A value that training
// never saw is no evidence for any class.
func (t *countTable) addLogLikelihoods(batch learner.Batch, row int, smoothing float64, scores []float64) {
	t.forEachValue(batch, row, func(value int, weight float64) {
		counts := t.getCounts(value)
		if slices.Max(counts) == 0 {
			return
		}
		for class, total := range t.getTotals() {
			scores[class] += weight * math.Log((counts[class]+smoothing)/(total+smoothing*float64(t.valueCount)))
		}
	})
}

// getArray identifies the array by its column's name, since a column's offset can
// change in Extend mode. The name is hashed because it can be of any length.
func (t *countTable) getArray() learner.Array {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.column.Name, t.column.Part, t.column.Kind))
	return learner.Array{
		Name:    fmt.Sprintf("column_%x", hash[:12]),
		Role:    learner.Weights,
		Shape:   []int{1 + t.valueCount, t.classCount},
		Float64: t.counts,
	}
}

// restore copies the column's counts from state. New columns and categories keep counts of 0.
func (t *countTable) restore(state learner.State) error {
	saved, _ := state.Find(t.getArray().Name)
	if len(saved.Float64) > len(t.counts) {
		return fmt.Errorf("column %q has %d saved counts, expected at most %d", t.column.Name, len(saved.Float64), len(t.counts))
	}
	copy(t.counts, saved.Float64)
	return nil
}
