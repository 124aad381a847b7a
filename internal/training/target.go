package training

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// fitTarget fits the target of table. If task is empty and needsClasses is set,
// a small set of integers is classified even if it looks like amounts.
func fitTarget(ctx context.Context, table *rowstore.Table, task learner.Task, needsClasses bool) (model.Target, error) {
	if task == "" && needsClasses {
		couldBeClasses, err := encoding.CouldBeClasses(ctx, table)
		if err != nil {
			return model.Target{}, err
		}
		if couldBeClasses {
			task = learner.Classify
		}
	}
	return encoding.FitTarget(ctx, table, task)
}

// fitNewTarget fits the target of the job's rows, and removes its outliers from them.
func (j *trainingJob) fitNewTarget(ctx context.Context) (model.Target, error) {
	needsClasses := j.Balance || j.NeedsClasses() || j.learner.Describe().CheckTask(learner.Regress, j.learnerOptions) != nil
	target, err := fitTarget(ctx, j.allRows, j.Task, needsClasses)
	if err != nil {
		return target, err
	}
	return target, j.removeOutliers(ctx, target)
}

// extendTarget widens the recipe's target to the job's rows, and removes its outliers from them.
func (j *trainingJob) extendTarget(ctx context.Context) (err error) {
	if j.recipe.Target, err = encoding.ExtendTarget(ctx, j.allRows, j.recipe.Target); err != nil {
		return err
	}
	return j.removeOutliers(ctx, j.recipe.Target)
}

func (j *trainingJob) removeOutliers(ctx context.Context, target model.Target) (err error) {
	j.allRows, err = removeTargetOutliers(ctx, j.allRows, j.store, target, &j.Logger)
	j.trainingRows = j.allRows
	return err
}

// removeTargetOutliers returns table without the rows whose target is out of range, and logs those.
func removeTargetOutliers(ctx context.Context, table *rowstore.Table, store *rowstore.Store, target model.Target, logger *zerolog.Logger,
) (*rowstore.Table, error) {
	if target.OutlierCount == 0 {
		return table, nil
	}
	schema := table.Schema()
	var outliers []float64
	kept, err := table.Filter(ctx, store, func(block *encoding.Block, row int) bool {
		value := schema.LabelCodec.GetNumber(block.GetSlot(row, schema.TargetSlot()))
		if !target.IsInRange(value) {
			outliers = append(outliers, value)
		}
		return target.IsInRange(value)
	})
	if len(outliers) > 0 {
		logger.Warn().Msgf("left out the rows where the target %q is %g: all its other values are from %g to %g, so these look corrupt",
			target.Name, outliers, target.Low, target.High)
	}
	return kept, err
}

// warnOfLeakage logs the feature columns of table that determine the target by themselves.
func warnOfLeakage(table *rowstore.Table, recipe model.Recipe, logger *zerolog.Logger) error {
	names, err := encoding.FindLeakingColumns(table, recipe)
	for _, name := range names {
		logger.Warn().Msgf("column %q by itself predicts the target %q almost perfectly: ignore the column if it is derived from the target, "+
			"or is not known at the time of prediction", name, recipe.Target.Name)
	}
	return err
}
