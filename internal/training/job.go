package training

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// trainingJob holds the learner, the rows and the output of one call.
type trainingJob struct {
	Options
	learner        engine.Learner
	learnerOptions learner.Values
	source         *engine.Source
	output         storage.Output
	store          *rowstore.Store
	startTime      time.Time

	// trainingRows is allRows without any of them that are in validationRows.
	allRows, trainingRows, validationRows *rowstore.Table
	recipe                                model.Recipe
}

// runJob opens a job for work, and saves what work returns to the output.
func runJob(ctx context.Context, data engine.Data, o Options, work func(context.Context, *trainingJob) (io.WriterTo, error)) error {
	if err := o.check(); err != nil {
		return err
	}
	j := &trainingJob{Options: o, store: rowstore.NewStore(o.TableMemory()), startTime: time.Now()}
	defer j.close()
	// Cancelling stops a long scan of the data as soon as the learner refuses its options.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := j.open(ctx, cancel, data); err != nil {
		return err
	}
	j.logPhase("opened")
	result, err := work(ctx, j)
	if err != nil {
		return err
	}
	j.logPhase("trained")
	if j.output == nil {
		return nil
	}
	if _, err := result.WriteTo(j.output); err != nil {
		return err
	}
	return j.output.Commit()
}

// logPhase logs the elapsed time at the end of a phase.
func (j *trainingJob) logPhase(phase string) {
	j.Logger.Debug().Dur("elapsed_ms", time.Since(j.startTime)).Msg(phase)
}

func (j *trainingJob) close() {
	if j.learner != nil {
		j.learner.Close()
	}
	j.source.Close()
	if j.output != nil {
		j.output.Abort()
	}
	j.store.Close()
}

// open starts the learner while it opens the data, and checks the outputs.
func (j *trainingJob) open(ctx context.Context, cancel context.CancelCauseFunc, data engine.Data) error {
	readOptions, err := engine.GetSelectionReadOptions(j.Selection)
	if err != nil {
		return err
	}
	if j.From != nil {
		j.recipe = j.From.Recipe
		j.recipe.Target.Name = cmp.Or(j.Target, j.recipe.Target.Name)
		j.Preset = cmp.Or(j.Preset, j.From.Training.Preset)
		readOptions = engine.GetLabelledReadOptions(j.recipe, j.Weight)
		readOptions.Only = engine.GetDistinctNames(slices.Concat(readOptions.Only, j.getGrowthNames(), []string{j.GetSplitColumn().Name}))
	}
	if err := j.createOutputs(ctx, data); err != nil {
		return err
	}
	launchErr := make(chan error)
	go func() {
		err := j.launchLearner(ctx)
		if err != nil {
			cancel(err)
		}
		launchErr <- err
	}()
	j.source, err = j.Open(ctx, data, readOptions)
	if err := cmp.Or(<-launchErr, err); err != nil {
		return err
	}
	return j.source.RefuseOverwrite(j.Output, j.Checkpoint)
}

// createOutputs creates the output, and checks that the checkpoint can be created.
func (j *trainingJob) createOutputs(ctx context.Context, data engine.Data) error {
	if err := engine.RefuseOverwrite(slices.Concat(data.Paths, j.Validation.Data.Paths), j.Output, j.Checkpoint); err != nil {
		return err
	}
	if err := engine.ModelOutput.RefuseOtherKind(ctx, j.Output); err != nil {
		return err
	}
	for _, path := range engine.GetDistinctNames([]string{j.Checkpoint, j.Output}) {
		output, err := storage.Create(ctx, path)
		if err != nil {
			return err
		}
		if path == j.Output {
			j.output = output
		} else {
			output.Abort()
		}
	}
	return nil
}

func (j *trainingJob) launchLearner(ctx context.Context) (err error) {
	options := map[string]string{}
	if j.From == nil {
		j.learner, err = j.Launch(ctx, cmp.Or(j.Learner, engine.DefaultLearner))
	} else {
		maps.Copy(options, j.From.Learner.Options)
		j.learner, err = j.LaunchForModel(ctx, j.From, j.Learner)
	}
	if err != nil {
		return err
	}
	maps.Copy(options, j.LearnerOptions)
	j.learnerOptions, err = engine.ResolveOptions(j.learner, options)
	return err
}

// loadDataset stores the rows of a job that has no recipe yet.
func (j *trainingJob) loadDataset(ctx context.Context, known ...model.Column) (*dataset, error) {
	data, err := loadDataset(ctx, j.source, j.store, j.Selection, func(task learner.Task) error {
		return cmp.Or(j.CheckTask(task, j.Target), j.learner.Describe().CheckTask(task, j.learnerOptions))
	}, known...)
	if err != nil {
		return nil, err
	}
	j.allRows = data.table
	j.trainingRows = data.table
	j.logPhase("read")
	return data, nil
}

// loadForRecipe stores the rows of a job that continues a model. There may be none.
// The table has the recipe's columns, followed by extraColumns.
func (j *trainingJob) loadForRecipe(ctx context.Context, extraColumns ...model.Column) (err error) {
	recipe := j.recipe
	recipe.Columns = slices.Concat(recipe.Columns, extraColumns)
	if j.allRows, err = j.source.LoadWithSplit(ctx, j.store, recipe, j.Weight, j.GetSplitColumn()); err != nil {
		return err
	}
	j.trainingRows = j.allRows
	if j.allRows.RowCount() == 0 {
		return nil
	}
	_, unknown, err := encoding.CountClasses(ctx, j.allRows, j.recipe.Target)
	if err == nil && len(unknown) > 0 {
		return fmt.Errorf("the model has no class %s: train a new model on all the data, or leave those rows out", records.QuoteList(unknown))
	}
	return err
}

// getGrowthNames returns the ignored columns that a warm start may turn into features.
func (j *trainingJob) getGrowthNames() []string {
	if !j.recipe.Growable {
		return nil
	}
	return slices.DeleteFunc(encoding.GetConstantNames(j.recipe), func(name string) bool {
		return name == j.recipe.Target.Name || name == j.Weight || name == j.SplitByGroup
	})
}

// newJob returns the learner's job, without its description of the data.
func (j *trainingJob) newJob() learner.Job {
	job := j.FitOptions.newJob(j.learnerOptions)
	if j.From != nil {
		job.Mode = learner.Extend
		job.State = j.From.State
		job.PriorRows = j.From.Training.TotalRows
	}
	return job
}

func (j *trainingJob) startRun(ctx context.Context, job learner.Job) (*learnerRun, error) {
	return startRun(ctx, j.learner, runSpec{table: j.trainingRows, recipe: j.recipe, job: job, balance: j.Balance})
}
