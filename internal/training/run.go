package training

import (
	"context"
	"slices"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/internal/temperature"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// learnerRun is one learner being trained on one table.
type learnerRun struct {
	learner engine.Learner
	model   *model.Model // complete but for its state, until finish
	trainer *pipeline.Trainer
	loader  *rowstore.BatchLoader
	scorer  *pipeline.Scorer
	// calibration is a sample of training rows, if the learner gives raw scores.
	calibration learner.Batch
}

// runSpec holds the arguments of startRun.
type runSpec struct {
	table *rowstore.Table
	// recipe takes its input format from the learner's plan, unless it already has
	// one, which the plan must then match.
	recipe  model.Recipe
	job     learner.Job
	balance bool
}

// startRun starts the job, and runs its survey unless it resumes.
func startRun(ctx context.Context, l engine.Learner, spec runSpec) (*learnerRun, error) {
	info := l.Describe()
	target := spec.recipe.Target
	if err := info.CheckTask(target.Task, spec.job.Options); err != nil {
		return nil, err
	}
	if spec.balance && target.Task != learner.Classify {
		return nil, option.Errorf("%s needs classes, and the target %q holds amounts", option.Balance, target.Name)
	}
	job := engine.DescribeInputs(spec.job, spec.recipe)
	job.Rows = spec.table.RowCount()
	job.Split = spec.table.GetFolds(job.Seed).Split()
	plan, err := l.Start(ctx, job)
	if err != nil {
		return nil, err
	}
	r := &learnerRun{learner: l, trainer: &pipeline.Trainer{Learner: l}, model: &model.Model{
		Version:   version.Number,
		Sharpness: 1,
		Learner:   model.Learner{Name: info.Name, Version: info.Version, Options: job.Options},
		Training:  model.Training{Rows: job.Rows, TotalRows: job.Rows + job.PriorRows, Seed: job.Seed, Preset: job.Preset},
	}}
	if err := r.applyPlan(ctx, spec, plan); err != nil {
		return nil, err
	}
	if job.Mode != learner.Resume {
		revised, err := r.trainer.Survey(ctx)
		if err == nil && revised != nil {
			err = r.applyPlan(ctx, spec, *revised)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.trainer.Plan.RawScores && target.Task == learner.Classify {
		sampleSize := min(encoding.GetBatchRows(r.model.Recipe), max(256, 8192/target.Outputs()))
		r.calibration, err = r.loader.Sample(ctx, sampleSize)
	}
	return r, err
}

// applyPlan sets the recipe and builds the stages that plan asks for.
func (r *learnerRun) applyPlan(ctx context.Context, spec runSpec, plan learner.Plan) (err error) {
	recipe := spec.recipe
	if recipe.Scaling == "" {
		recipe = recipe.WithFormat(model.GetInputFormat(plan))
		err = checkHasFeatures(recipe)
	} else {
		err = engine.CheckPlan(recipe, plan)
	}
	if err != nil {
		return err
	}
	recipe.Growable = plan.Growable
	if err := spec.table.ReserveMemory(encoding.EstimateCategoryMemory(recipe)); err != nil {
		return err
	}
	// A revised plan that changes only the schedule keeps the loader, and the rows that it has cached.
	if r.loader == nil || recipe.InputFormat != r.model.Recipe.InputFormat || plan.Folds != r.trainer.Plan.Folds {
		r.learner.ResetBuffers()
		options := rowstore.LoaderOptions{Seed: spec.job.Seed, Balance: spec.balance, WithFolds: plan.Folds, Allocate: r.learner.Buffer}
		if r.loader, err = rowstore.NewBatchLoader(ctx, spec.table, recipe, options); err != nil {
			return err
		}
	}
	r.trainer.Plan = plan
	r.trainer.Source = r.loader
	r.scorer = pipeline.NewScorer(recipe, r.learner, r.learner.Buffer)
	r.model.Recipe = recipe
	r.model.Training.Settings = plan.Settings
	r.model.Training.Weights = plan.Weights
	r.model.Training.EffectiveWeights = plan.EffectiveWeights
	return nil
}

// newLoader returns a loader of other rows, prepared as the training rows are.
func (r *learnerRun) newLoader(ctx context.Context, table *rowstore.Table) (*rowstore.BatchLoader, error) {
	return rowstore.NewBatchLoader(ctx, table, r.model.Recipe, rowstore.LoaderOptions{Allocate: r.learner.Buffer})
}

// getEpochs returns the training done so far, in epochs.
func (r *learnerRun) getEpochs() float64 {
	return float64(r.trainer.TrainedRows) / float64(r.loader.RowCount())
}

// calibrateScorer fits the temperature to the learner's current weights, if it gives raw scores.
func (r *learnerRun) calibrateScorer(ctx context.Context) error {
	if r.calibration.Rows == 0 {
		return nil
	}
	scores, err := r.scorer.ComputeScores(ctx, r.calibration)
	if err != nil {
		return err
	}
	r.scorer.InverseTemperature = temperature.FitInverse(scores, r.calibration.Classes, r.calibration.Weights)
	return nil
}

// finishModel completes the model with the learner's current weights.
func (r *learnerRun) finishModel(ctx context.Context, outcome learner.Outcome) error {
	if err := r.calibrateScorer(ctx); err != nil {
		return err
	}
	state, err := r.learner.State(ctx)
	if err != nil {
		return err
	}
	r.model.State = removeOptimizer(state)
	r.model.Sharpness = r.scorer.InverseTemperature
	training := &r.model.Training
	training.Outcome = outcome
	training.Plan = nil
	training.HeldOut = nil
	rowCount := r.loader.RowCount()
	training.Epochs = int((r.trainer.TrainedRows + rowCount - 1) / rowCount)
	if training.Weights == 0 {
		for _, array := range state.Arrays {
			if array.Role == learner.Weights {
				training.Weights += int64(array.Len())
			}
		}
	}
	if training.EffectiveWeights == 0 {
		training.EffectiveWeights = training.Weights
	}
	return nil
}

func removeOptimizer(state learner.State) learner.State {
	state.Arrays = slices.DeleteFunc(slices.Clone(state.Arrays), func(array learner.Array) bool { return array.Role == learner.Optimizer })
	return state
}
