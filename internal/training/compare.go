package training

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// Defaults and limits of CompareOptions.
const (
	DefaultRuns   = 10
	DefaultHidden = 2
	MaxRuns       = 1000
)

// CompareOptions holds the fields of arrowfit.CompareOptions, which documents them.
type CompareOptions struct {
	FitOptions
	Learners []string
	// InstalledLearners are compared if Learners is empty.
	InstalledLearners []string
	Runs, Folds       int
	Reach             float64
	Hidden            int
}

func (o CompareOptions) check() error {
	switch {
	case o.Runs != 0 && o.Folds != 0:
		return option.Errorf("give %s or %s, not both", option.Runs, option.Folds)
	case o.getSplitCount() < 2 || o.getSplitCount() > MaxRuns:
		return option.Errorf("%s or %s must be from 2 to %d", option.Runs, option.Folds, MaxRuns)
	case !(o.Reach >= 0 && o.Reach <= 1):
		return option.Errorf("%s %g: it must be from 0 to 1", option.Reach, o.Reach)
	case o.Hidden < 0:
		return option.Errorf("%s %d: it must be at least 1", option.Hidden, o.Hidden)
	}
	return Options{FitOptions: o.FitOptions}.check()
}

func (o CompareOptions) getSplitCount() int { return cmp.Or(o.Folds, o.Runs, DefaultRuns) }

// candidate is one entry of CompareOptions.Learners.
type candidate struct {
	label, name  string
	givenOptions map[string]string
	options      learner.Values
	isOptional   bool // the user did not name it
}

// parseCandidate splits off the trailing key=value parts, so a path may hold colons.
func parseCandidate(text string) candidate {
	c := candidate{label: text, givenOptions: map[string]string{}}
	parts := strings.Split(text, ":")
	for len(parts) > 1 {
		key, value, isOption := strings.Cut(parts[len(parts)-1], "=")
		if !isOption {
			break
		}
		c.givenOptions[key] = value
		parts = parts[:len(parts)-1]
	}
	c.name = strings.Join(parts, ":")
	return c
}

// comparisonJob holds the state of one call of Compare.
type comparisonJob struct {
	CompareOptions
	candidates []candidate
	data       *dataset
	target     model.Target
	// learners holds each worker's running learners by name.
	learners []map[string]engine.Learner
}

// Compare implements arrowfit.Compare.
func Compare(ctx context.Context, data engine.Data, o CompareOptions) (*evaluation.Comparison, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	store := rowstore.NewStore(o.TableMemory() / 2)
	defer store.Close()
	c := &comparisonJob{CompareOptions: o, learners: []map[string]engine.Learner{{}}}
	defer func() { closeLearners(c.learners...) }()
	if err := c.loadRows(ctx, data, store); err != nil {
		return nil, err
	}
	table := c.data.table
	if minRows := int64(max(o.Folds, 7)); table.RowCount() < minRows {
		return nil, fmt.Errorf("the data has %d rows, and these splits need at least %d", table.RowCount(), minRows)
	}
	if err := c.checkColumnSplits(ctx); err != nil {
		return nil, err
	}
	trials, err := c.runTrials(ctx)
	if err != nil {
		return nil, err
	}
	result := &evaluation.Comparison{
		Target:      c.target.Name,
		Task:        c.target.Task,
		Rows:        table.RowCount(),
		Unlabelled:  table.Counts().Unlabelled,
		Folds:       o.Folds,
		Hidden:      cmp.Or(o.Hidden, DefaultHidden),
		Split:       o.GetSplitColumn().Kind,
		SplitColumn: o.GetSplitColumn().Name,
		Metric:      cmp.Or(c.target.Decision.Metric, evaluation.GetScoreMetric(c.target.Task)),

		HasNeuronFigures: o.Hidden > 0 || o.Reach > 0,
	}
	evaluation.SummarizeTrials(result, trials)
	return result, nil
}

// loadRows starts the candidates, stores the data and fits the target.
func (c *comparisonJob) loadRows(ctx context.Context, data engine.Data, store *rowstore.Store) error {
	readOptions, err := engine.GetSelectionReadOptions(c.Selection)
	if err != nil {
		return err
	}
	if err := c.resolveCandidates(ctx); err != nil {
		return err
	}
	source, err := c.Open(ctx, data, readOptions)
	if err != nil {
		return err
	}
	defer source.Close()
	if c.data, err = loadDataset(ctx, source, store, c.Selection, c.filterCandidates); err != nil {
		return err
	}
	needsClasses := c.Balance || c.NeedsClasses() || slices.ContainsFunc(c.candidates, func(entry candidate) bool {
		return !entry.isOptional && c.learners[0][entry.name].Describe().CheckTask(learner.Regress, entry.options) != nil
	})
	if c.target, err = fitTarget(ctx, c.data.table, c.Task, needsClasses); err != nil {
		return err
	}
	if c.data.table, err = removeTargetOutliers(ctx, c.data.table, store, c.target, &c.Logger); err != nil {
		return err
	}
	if c.target, err = c.applyObjective(ctx, c.data.table, c.target); err != nil {
		return err
	}
	return c.filterCandidates(c.target.Task)
}

// closeLearners closes the learners of sets, and empties the sets.
func closeLearners(sets ...map[string]engine.Learner) {
	var group sync.WaitGroup
	for _, set := range sets {
		for _, l := range set {
			group.Go(func() { l.Close() })
		}
		clear(set)
	}
	group.Wait()
}

// getLearner returns a worker's running learner, and starts it if there is none.
func (c *comparisonJob) getLearner(ctx context.Context, worker int, name string) (engine.Learner, error) {
	if l := c.learners[worker][name]; l != nil {
		return l, nil
	}
	l, err := c.Launch(ctx, name)
	if err == nil {
		c.learners[worker][name] = l
	}
	return l, err
}

// resolveCandidates starts each learner and checks its options.
func (c *comparisonJob) resolveCandidates(ctx context.Context) error {
	for _, text := range c.Learners {
		c.candidates = append(c.candidates, parseCandidate(text))
	}
	if len(c.candidates) == 0 {
		c.candidates = []candidate{parseCandidate(engine.DefaultLearner)}
		for _, name := range c.InstalledLearners {
			if name != engine.DefaultLearner {
				c.candidates = append(c.candidates, candidate{label: name, name: name, isOptional: true})
			}
		}
	}
	for i := range c.candidates {
		entry := &c.candidates[i]
		l, err := c.getLearner(ctx, 0, entry.name)
		if err != nil {
			return err
		}
		if entry.options, err = engine.ResolveOptions(l, entry.givenOptions); err != nil {
			return err
		}
	}
	return nil
}

// filterCandidates drops the optional candidates that cannot do task. Any other is an error.
func (c *comparisonJob) filterCandidates(task learner.Task) error {
	if err := c.CheckTask(task, c.Target); err != nil {
		return err
	}
	var capable []candidate
	for _, entry := range c.candidates {
		err := c.learners[0][entry.name].Describe().CheckTask(task, entry.options)
		if err == nil {
			capable = append(capable, entry)
		} else if !entry.isOptional {
			return err
		}
	}
	c.candidates = capable
	return nil
}

// Splits run concurrently up to maxConcurrentBytes of rows. A larger table keeps all
// cores busy by itself, and is copied for one split at a time. Learners are reused
// between trials only up to maxReuseBytes, since each retains its batches' memory.
const (
	maxReuseBytes      = 512 << 10
	maxConcurrentBytes = 16 << 20
	bytesPerLearner    = 48 << 20
)

// runTrials returns the trials of each split, in the order of the candidates.
func (c *comparisonJob) runTrials(ctx context.Context) ([][]evaluation.Trial, error) {
	splitCount := c.getSplitCount()
	tableBytes := c.data.table.ByteCount()
	workerCount := 1
	if tableBytes <= maxConcurrentBytes {
		workerCount = min(c.ThreadCount, splitCount, int(max(1, c.Memory/bytesPerLearner/int64(len(c.learners[0])+1))))
	}
	for len(c.learners) < workerCount {
		c.learners = append(c.learners, map[string]engine.Learner{})
	}
	trials := make([][]evaluation.Trial, splitCount)
	var progressLock sync.Mutex
	progress := engine.Progress{Phase: "comparing", Total: int64(splitCount * len(c.candidates))}
	err := parallel.Each(ctx, workerCount, splitCount, func(worker, index int) error {
		store := rowstore.NewStore(c.TableMemory() / 2 / int64(workerCount))
		defer store.Close()
		s, err := c.newSplit(ctx, store, index, workerCount)
		if err != nil {
			return err
		}
		for _, entry := range c.candidates {
			if tableBytes > maxReuseBytes {
				closeLearners(c.learners[worker])
			}
			trial, err := c.runTrial(ctx, worker, entry, s)
			if err != nil {
				return err
			}
			s.goal = &trial.Goal
			trials[index] = append(trials[index], trial)
			progressLock.Lock()
			progress.Done++
			c.ReportProgress(progress)
			progressLock.Unlock()
		}
		return nil
	})
	return trials, err
}
