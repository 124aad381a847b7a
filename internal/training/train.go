package training

import (
	"cmp"
	"context"
	"io"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// Result is a model, and what else its training found. arrowfit.Trained documents the fields.
type Result struct {
	Model            *model.Model
	ImputationCounts []model.ImputationCount
	Losses           []Loss
	ResumedAt        float64
	SpilledBytes     int64
	Importance       []evaluation.Importance
	Diagnostics      *evaluation.Diagnostics
}

// Loss is the mean training loss over the rows just before Epoch.
type Loss struct{ Epoch, Loss float64 }

// lossPointCount is about the number of points in Result.Losses.
const lossPointCount = 100

// Train reads data once, and fits a model to it.
func Train(ctx context.Context, data engine.Data, o Options) (result *Result, err error) {
	err = runJob(ctx, data, o, func(ctx context.Context, j *trainingJob) (io.WriterTo, error) {
		if err := j.prepareRows(ctx); err != nil {
			return nil, err
		}
		j.logPhase("profiled")
		if result, err = j.fitModel(ctx); err != nil {
			return nil, err
		}
		return result.Model, nil
	})
	if err != nil {
		return nil, err
	}
	if o.Checkpoint != "" {
		return result, storage.Remove(ctx, o.Checkpoint)
	}
	return result, nil
}

// prepareRows reads the data, holds out the validation rows, and fits the recipe to the rest.
func (j *trainingJob) prepareRows(ctx context.Context) error {
	prepare := j.prepareNewModel
	if j.From != nil {
		prepare = j.prepareWarmStart
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	return j.loadValidationData(ctx)
}

func (j *trainingJob) prepareNewModel(ctx context.Context) error {
	data, err := j.loadDataset(ctx)
	if err != nil {
		return err
	}
	target, err := j.fitNewTarget(ctx)
	if err != nil {
		return err
	}
	if target, err = j.applyObjective(ctx, j.allRows, target); err != nil {
		return err
	}
	if err := j.holdOutRows(ctx, target); err != nil {
		return err
	}
	if j.recipe, err = data.fitRecipe(ctx, j.trainingRows, target); err != nil {
		return err
	}
	for _, pair := range encoding.FindNearDuplicates(j.recipe) {
		j.Logger.Warn().Msgf("column %q has both %+q and %+q, which count as different values: if they are one, spell them alike",
			pair.Column, pair.First, pair.Second)
	}
	if pairs := findComplexPairs(j.recipe.Columns); pairs != nil {
		j.Logger.Warn().Msgf("the columns %q look like the parts of complex numbers, but are read as unrelated: "+
			"to keep their phase, join each such pair with --complex and use the learner mvn", pairs[0])
	}
	return warnOfLeakage(j.trainingRows, j.recipe, &j.Logger)
}

func (j *trainingJob) prepareWarmStart(ctx context.Context) (err error) {
	candidates := encoding.FindGrowthCandidates(j.source.Schema(), j.getGrowthNames())
	if err := j.loadForRecipe(ctx, candidates...); err != nil {
		return err
	}
	if err := encoding.CheckNotEmpty(j.allRows); err != nil {
		return err
	}
	if err := j.extendTarget(ctx); err != nil {
		return err
	}
	if j.recipe.Target, err = j.applyObjective(ctx, j.allRows, j.recipe.Target); err != nil {
		return err
	}
	if err := j.holdOutRows(ctx, j.recipe.Target); err != nil {
		return err
	}
	if j.recipe.Growable {
		j.recipe, err = encoding.GrowRecipe(ctx, j.trainingRows, j.recipe)
	}
	return err
}

// fitModel trains on the stored rows, resuming from a checkpoint if there is one.
func (j *trainingJob) fitModel(ctx context.Context) (*Result, error) {
	checkpoints, err := j.newCheckpointer(ctx)
	if err != nil {
		return nil, err
	}
	job := j.newJob()
	var resumedRows int64
	if resumed := checkpoints.resumed; resumed != nil {
		job.Mode = learner.Resume
		job.State = resumed.State
		resumedRows = resumed.Checkpoint.Rows
	}
	run, err := j.startRun(ctx, job)
	if err != nil {
		return nil, err
	}
	trainer := run.trainer
	trainer.TrainedRows = resumedRows
	run.model.Training.Unlabelled = j.allRows.Counts().Unlabelled
	run.model.Training.Weightless = j.allRows.Counts().Weightless
	j.Logger.Debug().Int64("rows", j.trainingRows.RowCount()).Int("inputs", run.model.Recipe.InputCount()).Int("epochs", trainer.Plan.Epochs).Msg("training")
	validator, err := j.newValidator(ctx, run, checkpoints.resumed)
	if err != nil {
		return nil, err
	}
	result := &Result{Model: run.model, ResumedAt: run.getEpochs(), SpilledBytes: j.store.SpilledBytes()}
	trainer.OnResumePoint = func() error {
		j.ReportProgress(engine.Progress{Phase: "training", Done: trainer.TrainedRows, Total: trainer.PlannedRows(), Loss: trainer.Loss})
		if trainer.TrainedRows*lossPointCount/trainer.PlannedRows() >= int64(len(result.Losses)) {
			result.Losses = append(result.Losses, Loss{run.getEpochs(), trainer.Loss})
		}
		return checkpoints.saveIfDue(ctx, run, validator.bestState)
	}
	outcome, err := trainer.Run(ctx)
	if err != nil {
		return nil, err
	}
	result.Losses = append(result.Losses, Loss{run.getEpochs(), trainer.Loss})
	if outcome, err = validator.restoreBest(ctx, outcome, j.ThreadCount); err != nil {
		return nil, err
	}
	if err := run.finishModel(ctx, outcome); err != nil {
		return nil, err
	}
	if err := j.updateProfiles(ctx, run.model); err != nil {
		return nil, err
	}
	if err := j.fitDecision(ctx, run, outcome.HeldOut, j.Explain || j.Importance); err != nil {
		return nil, err
	}
	if result.ImputationCounts, err = j.countImputations(ctx, run.model.Recipe); err != nil {
		return nil, err
	}
	return result, j.explainModel(ctx, result)
}

// explainModel sets the importance and the diagnostics of result, if the options ask for them.
func (j *trainingJob) explainModel(ctx context.Context, result *Result) (err error) {
	if !j.Explain && !j.Importance {
		return nil
	}
	j.learner.ResetBuffers()
	session := inference.NewSession(result.Model, j.learner)
	table := cmp.Or(j.validationRows, j.trainingRows)
	if !j.Explain {
		result.Importance, err = evaluation.ComputeTableImportance(ctx, session, table)
		return err
	}
	if result.Diagnostics, err = evaluation.Diagnose(ctx, session, table); err != nil {
		return err
	}
	result.Importance = result.Diagnostics.Importance
	return nil
}

// countImputations counts the imputed values of the training rows. A new recipe already has the counts.
func (j *trainingJob) countImputations(ctx context.Context, recipe model.Recipe) ([]model.ImputationCount, error) {
	if j.From != nil {
		return rowstore.CountImputations(ctx, j.trainingRows, recipe)
	}
	var counts []model.ImputationCount
	for _, c := range recipe.Columns {
		if c.Missing > 0 {
			counts = append(counts, model.ImputationCount{Column: c.Name, Missing: c.Missing})
		}
	}
	return counts, nil
}
