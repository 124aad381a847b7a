package training

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// CheckShardable implements arrowfit.CheckShardable.
func CheckShardable(ctx context.Context, o Options) error {
	l, err := o.Launch(ctx, cmp.Or(o.Learner, engine.DefaultLearner))
	if err != nil {
		return err
	}
	defer l.Close()
	options, err := engine.ResolveOptions(l, o.LearnerOptions)
	if err != nil {
		return err
	}
	const rowCount = 1000
	recipe := model.Recipe{Target: model.Target{Task: cmp.Or(o.Task, learner.Classify)}, Columns: []model.Column{{Name: "x", Kind: "number", Length: 4}}}
	if recipe.Target.Task == learner.Classify {
		recipe.Target.Classes = model.Labels{"0", "1"}
	}
	if err := l.Describe().CheckTask(recipe.Target.Task, options); err != nil && o.Task != "" {
		return err
	}
	job := learner.Job{Mode: learner.Fresh, Options: options, Rows: rowCount, Threads: 1, Share: &learner.Share{TotalRows: rowCount, Workers: 1, To: 1}}
	plan, err := l.Start(ctx, engine.DescribeInputs(job, recipe))
	if err != nil {
		return context.Cause(ctx)
	}
	return checkAverageable(l.Describe(), plan)
}

func checkAverageable(info learner.Info, plan learner.Plan) error {
	if plan.Averageable {
		return nil
	}
	return option.Errorf("the learner %s, with these options, does not declare that its weights can be averaged, so it cannot be trained on several workers: "+
		"use another, or train it on one machine with 'arrowfit train'; that model can still score in parallel", info.Name)
}

// SurveyShard implements arrowfit.SurveyShard.
func SurveyShard(ctx context.Context, data engine.Data, o FitOptions) (encoding.Survey, error) {
	if err := (Options{FitOptions: o}).check(); err != nil {
		return encoding.Survey{}, err
	}
	readOptions, err := engine.GetSelectionReadOptions(o.Selection)
	if err != nil {
		return encoding.Survey{}, err
	}
	source, err := o.Open(ctx, data, readOptions)
	if err != nil {
		return encoding.Survey{}, err
	}
	defer source.Close()
	store := rowstore.NewStore(o.TableMemory())
	defer store.Close()
	rows, err := loadUnparsedDataset(ctx, source, store, o.Selection, func(learner.Task) error { return nil })
	if err != nil {
		return encoding.Survey{}, err
	}
	return encoding.ComputeSurvey(ctx, rows.table, o.Task)
}

// StartShards implements arrowfit.StartShards.
func StartShards(ctx context.Context, data engine.Data, stats encoding.Survey, o Options) (m *model.Model, rowsRead int64, err error) {
	if o.From != nil {
		return nil, 0, option.Errorf("a run in shards starts from nothing, not from a model")
	}
	rowsRead, err = runShardJob(ctx, data, o, func(ctx context.Context, j *trainingJob) (io.WriterTo, error) {
		if err := j.prepareFirstShard(ctx, stats); err != nil {
			return nil, err
		}
		var share *learner.Share
		rowCount := j.allRows.Counts().Usable()
		if rowCount < stats.Usable() {
			share = &learner.Share{TotalRows: stats.Usable(), Workers: 1, To: float64(rowCount) / float64(stats.Usable())}
		}
		if m, err = j.fitShard(ctx, share); err != nil {
			return nil, err
		}
		if share != nil {
			m.Training.TotalRows = rowCount // with its outliers, which the surveys count too
		}
		m.Training.Unlabelled = stats.Unlabelled
		m.Training.Weightless = stats.Weightless
		return m, nil
	})
	return m, rowsRead, err
}

func (j *trainingJob) prepareFirstShard(ctx context.Context, stats encoding.Survey) error {
	data, err := j.loadDataset(ctx, stats.ListColumns()...)
	if err != nil {
		return err
	}
	if rowCount := j.allRows.RowCount(); rowCount > stats.Usable() {
		return fmt.Errorf("the data has %d rows to train on, but the surveys count only %d in all: survey every part", rowCount, stats.Usable())
	}
	target, err := encoding.FitShardedTarget(ctx, stats.TargetStats, j.allRows, j.Task)
	if err != nil {
		return err
	}
	if target, err = j.applyObjective(ctx, j.allRows, target); err != nil {
		return err
	}
	_, unknown, err := encoding.CountClasses(ctx, j.allRows, target)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return fmt.Errorf("no survey has the class %s: survey every part", records.QuoteList(unknown))
	}
	isSample := j.allRows.RowCount() < stats.Usable()
	if err := j.removeOutliers(ctx, target); err != nil {
		return err
	}
	if isSample {
		data.survey = &stats
	}
	if j.recipe, err = data.fitRecipe(ctx, j.allRows, target); err != nil {
		return err
	}
	return warnOfLeakage(j.allRows, j.recipe, &j.Logger)
}

// TrainShard implements arrowfit.TrainShard.
func TrainShard(ctx context.Context, data engine.Data, position ShardPosition, o Options) (update *WorkerUpdate, rowsRead int64, err error) {
	if o.From == nil {
		return nil, 0, option.Errorf("%s: no model was given to continue", option.From)
	}
	trainedRows := o.From.Training.TotalRows
	position = position.withDefaults()
	if err := position.check(trainedRows, o.Epochs); err != nil {
		return nil, 0, err
	}
	o.Seed = o.From.Training.Seed + uint64(position.Pass-1)
	o.Epochs = position.getEpochs(o.Epochs)
	update = &WorkerUpdate{Turn: position}
	if update.Parent, err = hashModel(o.From); err != nil {
		return nil, 0, err
	}
	rowsRead, err = runShardJob(ctx, data, o, func(ctx context.Context, j *trainingJob) (io.WriterTo, error) {
		if err := j.loadForRecipe(ctx); err != nil {
			return nil, err
		}
		if err := j.removeOutliers(ctx, j.recipe.Target); err != nil {
			return nil, err
		}
		update.Rows = j.allRows.RowCount()
		update.OutlierRows = j.allRows.Counts().Usable() - update.Rows
		if update.Rows == 0 {
			return update, nil
		}
		update.Model, err = j.fitShard(ctx, position.getShare(trainedRows))
		return update, err
	})
	return update, rowsRead, err
}

// runShardJob is runJob for a step of a sharded run. It returns the number of rows read.
func runShardJob(ctx context.Context, data engine.Data, o Options, work func(context.Context, *trainingJob) (io.WriterTo, error)) (rowsRead int64, err error) {
	if o.Balance || o.Explain || o.Importance || o.Checkpoint != "" || o.Validation.Fraction > 0 || o.Validation.Data.IsSet() {
		return 0, option.Errorf("a run in shards cannot use Balance, Explain, Importance, Checkpoint or Validation")
	}
	if o.Metric != "" || o.GetSplitColumn().IsSet() {
		return 0, option.Errorf("a run in shards holds no rows out, so it cannot use %s, %s or %s", option.Metric, option.SplitByTime, option.SplitByGroup)
	}
	err = runJob(ctx, data, o, func(ctx context.Context, j *trainingJob) (io.WriterTo, error) {
		result, err := work(ctx, j)
		if err == nil {
			rowsRead = j.allRows.Counts().Rows
		}
		return result, err
	})
	return rowsRead, err
}

// fitShard trains on the stored rows, as the given share of a run.
func (j *trainingJob) fitShard(ctx context.Context, share *learner.Share) (*model.Model, error) {
	job := j.newJob()
	job.Share = share
	run, err := j.startRun(ctx, job)
	if err != nil {
		return nil, err
	}
	if err := checkAverageable(j.learner.Describe(), run.trainer.Plan); err != nil {
		return nil, err
	}
	outcome, err := run.trainer.Run(ctx)
	if err != nil {
		return nil, err
	}
	// A worker's profiles cover only its own rows, and MergeUpdates adds them up.
	if run.model.Profiles, err = j.fitProfiles(ctx, run.model.Recipe); err != nil {
		return nil, err
	}
	if err := run.finishModel(ctx, outcome); err != nil || share != nil {
		return run.model, err
	}
	return run.model, j.fitDecision(ctx, run, outcome.HeldOut, false)
}
