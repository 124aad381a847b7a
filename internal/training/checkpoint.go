package training

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// DefaultCheckpointEvery is the default of Options.CheckpointEvery.
const DefaultCheckpointEvery = 10 * time.Second

// minWorkPerSave is the least ratio of training time to saving time for a save at
// the end of an epoch, so that saves do not dominate short epochs.
const minWorkPerSave = 20

// checkpointer saves a run's progress. With no path it does nothing.
type checkpointer struct {
	path     string
	interval time.Duration
	identity model.Checkpoint
	// resumed is the checkpoint that an earlier run left, or nil.
	resumed *model.Model

	lastSaveTime     time.Time
	lastSaveEpoch    int
	lastSaveDuration time.Duration
}

func (j *trainingJob) newCheckpointer(ctx context.Context) (*checkpointer, error) {
	c := &checkpointer{path: j.Checkpoint, interval: cmp.Or(j.CheckpointEvery, DefaultCheckpointEvery), lastSaveTime: time.Now()}
	if c.path == "" {
		return c, nil
	}
	var err error
	if c.identity, err = j.computeIdentity(ctx); err != nil {
		return nil, err
	}
	const hint = "delete it, or name another file with %s"
	c.resumed, err = model.Load(ctx, c.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, nil
	case err != nil:
		return nil, option.Hintf("checkpoint %w; "+hint, err, option.Checkpoint)
	case c.resumed.Checkpoint == nil:
		return nil, option.Hintf("%s is a finished model, not a checkpoint: continue it with %s, or name another file with %s",
			c.path, option.From, option.Checkpoint)
	case c.resumed.Checkpoint.IsFormat1:
		return nil, option.Hintf("the checkpoint %s has model format 1, which this version cannot resume: finish the run with arrowfit %s, or "+hint,
			c.path, c.resumed.Version, option.Checkpoint)
	case c.resumed.Checkpoint.Data != c.identity.Data:
		return nil, option.Hintf("the checkpoint %s was made from other data or columns: "+hint, c.path, option.Checkpoint)
	case c.resumed.Checkpoint.Options != c.identity.Options:
		return nil, option.Hintf("the checkpoint %s was made with other options, or another version of arrowfit or the learner: "+hint,
			c.path, option.Checkpoint)
	}
	j.Logger.Info().Str("checkpoint", c.path).Int64("rows", c.resumed.Checkpoint.Rows).Msg("resuming")
	return c, nil
}

// computeIdentity hashes all that the result depends on.
func (j *trainingJob) computeIdentity(ctx context.Context) (model.Checkpoint, error) {
	data := []any{j.recipe.Columns, j.recipe.Target.Classes}
	for _, table := range []*rowstore.Table{j.trainingRows, j.validationRows} {
		if table == nil {
			continue
		}
		fingerprint, err := table.ComputeFingerprint(ctx)
		if err != nil {
			return model.Checkpoint{}, err
		}
		data = append(data, fingerprint)
	}
	info := j.learner.Describe()
	options := []any{version.Number, info.Name, info.Version, j.learnerOptions, j.recipe.Target.Task, j.Seed, j.Epochs, j.Balance, j.Validation.Patience}
	options = append(options, cmp.Or(j.Preset, learner.DefaultPreset), j.recipe.Target.Decision, j.GetSplitColumn())
	if j.From != nil {
		digest, err := hashModel(j.From)
		if err != nil {
			return model.Checkpoint{}, err
		}
		options = append(options, digest)
	}
	dataHash, dataErr := hashJSON(data)
	optionsHash, optionsErr := hashJSON(options)
	return model.Checkpoint{Data: dataHash, Options: optionsHash}, errors.Join(dataErr, optionsErr)
}

func hashJSON(value any) (string, error) {
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func hashModel(m *model.Model) (string, error) {
	hash := sha256.New()
	_, err := m.WriteTo(hash)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (c *checkpointer) saveIfDue(ctx context.Context, run *learnerRun, bestState learner.State) (err error) {
	epoch := int(run.getEpochs())
	elapsed := time.Since(c.lastSaveTime)
	isDue := elapsed >= c.interval || epoch != c.lastSaveEpoch && elapsed >= minWorkPerSave*c.lastSaveDuration
	if c.path == "" || !isDue {
		return nil
	}
	startTime := time.Now()
	progress := c.identity
	progress.Rows = run.trainer.TrainedRows
	progress.Best = bestState
	snapshot := *run.model
	snapshot.Checkpoint = &progress
	if snapshot.State, err = run.learner.State(ctx); err != nil {
		return err
	}
	err = snapshot.Save(ctx, c.path)
	c.lastSaveTime = time.Now()
	c.lastSaveEpoch = epoch
	c.lastSaveDuration = time.Since(startTime)
	return err
}
