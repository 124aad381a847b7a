package encoding

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// RowCounts counts the rows of an input.
type RowCounts struct {
	// Rows counts every row. Unlabelled and Weightless count those that cannot be
	// trained on, for having no target or a weight of 0.
	Rows       int64 `json:"rows"`
	Unlabelled int64 `json:"unlabelled_rows"`
	Weightless int64 `json:"zero_weight_rows"`
}

// Usable is the number of rows that can be trained on.
func (c RowCounts) Usable() int64 { return c.Rows - c.Unlabelled - c.Weightless }

// AddCounts adds the counts of more rows.
func (c *RowCounts) AddCounts(other RowCounts) {
	c.Rows += other.Rows
	c.Unlabelled += other.Unlabelled
	c.Weightless += other.Weightless
}

// CheckNotEmpty returns an error that gives the cause, if rows is empty.
func CheckNotEmpty(rows Rows) error {
	counts := rows.Counts()
	switch {
	case rows.RowCount() > 0:
		return nil
	case counts.Weightless > 0:
		return errors.New("the data has no rows to use: every labelled row has weight 0")
	case counts.Unlabelled > 0:
		return fmt.Errorf("the data has no rows to use: the target %q is missing in all %d", rows.Schema().Target.Name, counts.Unlabelled)
	}
	return errors.New("the data is empty: it has no rows")
}

// TargetStats describes the target in one partition of the data. The sum over all
// partitions determines the task and the classes.
type TargetStats struct {
	RowCounts
	// Type and Labels are the target's type and distinct values, up to one more
	// than model.MaxClasses. They are empty if the task is known to be regression.
	Type   string       `json:"type,omitempty"`
	Labels model.Labels `json:"labels,omitempty"`
	// Amounts is empty if the target is not numeric, or the task is known to be classification.
	Amounts AmountStats `json:"amounts,omitzero"`
}

// ComputeTargetStats returns the statistics of rows. task may be empty.
func ComputeTargetStats(ctx context.Context, rows Rows, task api.Task) (stats TargetStats, err error) {
	stats.RowCounts = rows.Counts()
	if task != api.Classify && rows.Schema().LabelCodec != stringLabels {
		stats.Amounts, err = ComputeAmountStats(ctx, rows)
	}
	if err != nil || rows.RowCount() == 0 || task == api.Regress {
		return stats, err
	}
	counted, err := countLabels(ctx, rows)
	if err != nil {
		return stats, err
	}
	stats.Type = rows.Schema().Target.Type
	stats.Labels, err = formatClasses(rows, counted.counts[:min(len(counted.counts), model.MaxClasses+1)])
	return stats, err
}

// addStats merges the statistics of another partition into s.
func (s *TargetStats) addStats(other TargetStats) error {
	if other.Type != "" {
		if s.Type != "" && s.Type != other.Type {
			return fmt.Errorf("the target has type %s in one part of the data and %s in another: store it as one type", s.Type, other.Type)
		}
		s.Type = other.Type
	}
	s.AddCounts(other.RowCounts)
	s.Amounts.Merge(other.Amounts)
	if len(s.Labels) <= model.MaxClasses {
		s.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Labels, other.Labels))))
	}
	return nil
}

// FitShardedTarget fits the target of all the rows that stats counted. sample holds some of them.
func FitShardedTarget(ctx context.Context, stats TargetStats, sample Rows, task api.Task) (model.Target, error) {
	fitAmounts := func() (model.Target, error) {
		// The sums of all the rows in their own order give the same bits as on one machine.
		if sample.RowCount() == stats.Usable() || sample.Schema().LabelCodec == stringLabels {
			return fitRegression(ctx, sample)
		}
		if stats.Amounts.getCount() != stats.Usable() {
			return model.Target{}, fmt.Errorf("the surveys lack amounts of the target %q: run them with the same task", sample.Schema().Target.Name)
		}
		return stats.Amounts.fitTarget(sample.Schema().Target)
	}
	if err := CheckNotEmpty(sample); err != nil {
		return model.Target{}, err
	}
	if task == api.Regress || len(stats.Labels) == 0 && task == "" {
		return fitAmounts()
	}
	schema := sample.Schema()
	if err := stats.addStats(TargetStats{Type: schema.Target.Type}); err != nil {
		return model.Target{}, err
	}
	if len(stats.Labels) == 0 {
		return model.Target{}, fmt.Errorf("the surveys hold no class of the target %q: run them with the same task", schema.Target.Name)
	}
	counted := frequencies{rowCount: stats.Usable()}
	for _, label := range stats.Labels {
		key, ok := schema.LabelCodec.parseLabel(label)
		if !ok {
			return model.Target{}, fmt.Errorf("the class %q is not of type %s", label, stats.Type)
		}
		counted.counts = append(counted.counts, KeyCount{Key: key, Count: 1})
	}
	return fitCountedTarget(sample, task, counted, fitAmounts, func() (model.Labels, error) {
		if schema.LabelCodec == stringLabels {
			return stats.Labels, nil // sample may lack some of the strings
		}
		return formatClasses(sample, counted.counts)
	})
}
