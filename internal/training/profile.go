package training

import (
	"context"

	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/model"
)

// fitProfiles returns the profiles of the training rows alone, in the bins of the model that the job continues.
func (j *trainingJob) fitProfiles(ctx context.Context, recipe model.Recipe) ([]model.ColumnProfile, error) {
	return drift.FitProfiles(ctx, j.trainingRows, recipe, j.getBaseProfiles(), j.From == nil)
}

func (j *trainingJob) getBaseProfiles() []model.ColumnProfile {
	if j.From == nil {
		return nil
	}
	return j.From.Profiles
}

// updateProfiles gives m the profiles of all the rows that it has been trained on.
func (j *trainingJob) updateProfiles(ctx context.Context, m *model.Model) error {
	profiles, err := j.fitProfiles(ctx, m.Recipe)
	if err == nil {
		m.Profiles = drift.MergeProfiles(j.getBaseProfiles(), profiles)
	}
	return err
}

// mergeWorkerProfiles adds the profiles of each update's rows to those of base.
func mergeWorkerProfiles(base *model.Model, updates []*WorkerUpdate) []model.ColumnProfile {
	if len(base.Profiles) == 0 {
		return nil // each worker chose bins of its own
	}
	profiles := base.Profiles
	for _, update := range updates {
		if len(update.Model.Profiles) > 0 {
			profiles = drift.MergeProfiles(profiles, update.Model.Profiles)
		}
	}
	return profiles
}
