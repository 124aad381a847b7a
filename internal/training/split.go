package training

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
)

func (o FitOptions) checkSplitOptions() error {
	column := o.GetSplitColumn()
	switch {
	case o.SplitByTime != "" && o.SplitByGroup != "":
		return option.Errorf("give %s or %s, not both", option.SplitByTime, option.SplitByGroup)
	case column.IsSet() && column.Name == o.Target:
		return option.Errorf("%s %q: rows cannot be split by the target", column.GetOption(), column.Name)
	}
	return nil
}

// checkSplitValues returns the ordering of table, or an error unless its split column has at least minCount values.
func (o FitOptions) checkSplitValues(ctx context.Context, table *rowstore.Table, minCount int) (*rowstore.Ordering, error) {
	column := o.GetSplitColumn()
	ordering, err := table.NewOrdering(ctx, o.Seed)
	if err != nil {
		return nil, err
	}
	noun := "group"
	treatment := "each is a group of its own"
	if column.Kind == learner.TimeSplit {
		noun = "time"
		treatment = "they count as the earliest"
	}
	switch valueCount := ordering.CountValues(); {
	case ordering.MissingCount == table.RowCount():
		return nil, option.Hintf("%s %q: the column has no values", column.GetOption(), column.Name)
	case valueCount == 1:
		return nil, option.Hintf("%s %q: the column has only one %s, so no rows can be held out", column.GetOption(), column.Name, noun)
	case valueCount < minCount:
		return nil, option.Hintf("%s %q: the column has %d %ss, and these splits need at least %d: ask for fewer with %s",
			column.GetOption(), column.Name, valueCount, noun, minCount, option.Folds)
	case ordering.MissingCount > 0:
		o.Logger.Warn().Msgf("column %q has no %s in %d of %d rows: %s", column.Name, noun, ordering.MissingCount, table.RowCount(), treatment)
	}
	return ordering, nil
}

// holdOutByColumn is holdOutRows for a job with a split column.
func (j *trainingJob) holdOutByColumn(ctx context.Context) error {
	ordering, err := j.checkSplitValues(ctx, j.allRows, 2)
	if err != nil {
		return err
	}
	if j.Validation.Fraction > 0 {
		tables, err := ordering.Cut(ctx, j.store, []float64{j.Validation.Fraction}, []int{1, 0})
		if err != nil {
			return err
		}
		j.trainingRows = tables[0]
		j.validationRows = tables[1]
	}
	return j.trainingRows.AssignFolds(ctx, j.Seed)
}

// checkColumnSplits verifies that the split column, if any, allows the splits of c. It
// lowers the default number of periods to what the data has.
func (c *comparisonJob) checkColumnSplits(ctx context.Context) error {
	if !c.GetSplitColumn().IsSet() {
		return nil
	}
	minCount := 3
	if c.SplitByTime != "" {
		minCount = max(c.Folds+1, c.Runs+1, minCount)
	} else if c.Folds > 0 {
		minCount = c.Folds
	}
	ordering, err := c.checkSplitValues(ctx, c.data.table, minCount)
	if err == nil && c.SplitByTime != "" && c.Folds+c.Runs == 0 {
		c.Runs = min(DefaultRuns, ordering.CountValues()-1)
	}
	return err
}

// testedTimeShare is the share of the rows, from the latest on, that a comparison by time tests on.
const testedTimeShare = 0.5

// cutByColumn returns the training table of one split, followed by its validation
// table if that is not its test table, and its test table.
func (c *comparisonJob) cutByColumn(ctx context.Context, table *rowstore.Table, store *rowstore.Store, index int) ([]*rowstore.Table, error) {
	seed := c.Seed
	var shares []float64
	var outputs []int
	switch splitCount := c.getSplitCount(); {
	case c.SplitByTime != "":
		// Parts run from the latest period. Those after the tested one are omitted, and all earlier rows train.
		outputs = make([]int, splitCount+1)
		for period := range splitCount {
			shares = append(shares, testedTimeShare*float64(period+1)/float64(splitCount))
			if period < index {
				outputs[period] = -1
			}
		}
		outputs[index] = 1
	case c.Folds > 0:
		for fold := 1; fold < splitCount; fold++ {
			shares = append(shares, float64(fold)/float64(splitCount))
		}
		outputs = make([]int, splitCount)
		outputs[index] = 1
	default:
		seed += uint64(index)
		shares = []float64{0.7, 0.85}
		outputs = []int{0, 1, 2}
	}
	ordering, err := table.NewOrdering(ctx, seed)
	if err != nil {
		return nil, err
	}
	tables, err := ordering.Cut(ctx, store, shares, outputs)
	if err != nil {
		return nil, err
	}
	return tables, tables[0].AssignFolds(ctx, c.Seed+uint64(index))
}
