package rowstore

import (
	"context"
	"slices"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// LoaderOptions says how a BatchLoader orders and weights rows.
type LoaderOptions struct {
	Seed uint64
	// Balance weights each row inversely to the size of its class.
	Balance bool
	// WithFolds fills Batch.Folds.
	WithFolds bool
	// Counter, if set, counts imputed values each time that their rows are prepared.
	Counter  *encoding.ImputationCounter
	Allocate encoding.Allocator
}

// BatchLoader runs the shuffle and a recipe's chain on several cores, and yields a
// learner's batches. It implements pipeline.BatchSource.
type BatchLoader struct {
	options LoaderOptions
	table   *Table
	layout  api.Layout
	maxRows int
	shuffle *Shuffle
	chain   pipeline.Chain
	targets *encoding.TargetEncoder
	// One batch is filled while the other is consumed.
	batches [2]api.Batch
	workers []loaderWorker

	cache *inputCache
	// uncachedRows counts the rows that were sent without the cache.
	uncachedRows int64
}

// loaderWorker holds the buffers of one goroutine.
type loaderWorker struct {
	scanner             scanner
	cacheReader         cacheReader
	destinations, folds []int32
}

// getTrainingBatchRows returns the most rows in a loader's batch. Its learner is idle
// between calls, whereas a scorer's has the next call waiting, so dense batches are
// longer than a scorer's. Rows with embeddings take far longer to learn from, so short
// batches of them hide the calls too, and stay in cache and touch less new memory.
func getTrainingBatchRows(recipe model.Recipe) int {
	rowCount := encoding.GetBatchRows(recipe)
	if layout := recipe.BatchLayout(); layout.RankCount+layout.CategoryCount > 0 {
		return max(rowCount/4, min(rowCount, 2048))
	}
	return 2 * rowCount
}

// NewBatchLoader returns a loader of the rows of table, as recipe prepares them.
func NewBatchLoader(ctx context.Context, table *Table, recipe model.Recipe, options LoaderOptions) (*BatchLoader, error) {
	targets, err := encoding.NewTargetEncoder(ctx, table, recipe.Target, options.Balance)
	if err != nil {
		return nil, err
	}
	shuffle, err := NewShuffle(table, recipe.Columns, options.Seed)
	if err != nil {
		return nil, err
	}
	l := &BatchLoader{
		options: options,
		table:   table,
		layout:  recipe.BatchLayout(),
		maxRows: getTrainingBatchRows(recipe),
		shuffle: shuffle,
		chain:   pipeline.NewChain(recipe, options.Counter),
		targets: targets,
		workers: make([]loaderWorker, table.threadCount),
	}
	for i := range l.workers {
		l.workers[i].scanner.table = table
	}
	return l, nil
}

// Table returns the table that l reads.
func (l *BatchLoader) Table() *Table { return l.table }

// RowCount implements pipeline.BatchSource.
func (l *BatchLoader) RowCount() int64 { return l.table.rowCount }

// fillTask is a slice of a window, and the rows of a batch that it fills.
type fillTask struct {
	slice windowSlice
	dst   api.Batch
}

// Send implements pipeline.BatchSource. The next batch is prepared while consume
// runs. The batches depend on the pass, the seed and the recipe alone.
func (l *BatchLoader) Send(ctx context.Context, pass pipeline.Pass, consume func(api.Batch) error) error {
	c, err := l.shuffle.newCursor(pass)
	if err != nil {
		return err
	}
	stepRows := int64(max(pass.StepRows, 1))
	maxRows := int64(l.maxRows)
	if pass.MaxRows > 0 {
		maxRows = min(maxRows, pass.MaxRows)
	}
	maxRows = min(max(stepRows, maxRows/stepRows*stepRows), c.end-c.position)
	var ready api.Batch
	for index := 0; c.position < c.end || ready.Rows > 0; index = 1 - index {
		var next api.Batch
		if c.position < c.end {
			if l.cache == nil && l.needsCache(c.end-c.position, ready.Rows == 0) {
				if l.cache, err = l.buildCache(ctx); err != nil {
					l.cache = nil
					return err
				}
			}
			end := min(c.end, c.position+maxRows)
			if pass.GetBatchEnd != nil {
				end = min(end, pass.GetBatchEnd(c.position))
			}
			next = l.getBatch(index, int(maxRows)).Slice(0, int(end-c.position))
		}
		tasks, err := planTasks(c, next)
		if err != nil {
			return err
		}
		// The worker that waits for the learner leaves it a core, and afterwards helps the others.
		err = parallel.Each(ctx, len(l.workers), 1+len(tasks), func(worker, task int) error {
			if task > 0 {
				return l.fillRows(ctx, &l.workers[worker], &tasks[task-1])
			}
			if ready.Rows > 0 {
				return consume(ready)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for i := range tasks {
			encoding.AppendTokens(&next, tasks[i].dst)
		}
		l.uncachedRows += int64(next.Rows)
		ready = next
	}
	return nil
}

// maxEagerCacheRows is the largest table that is cached before its first epoch. On a
// larger one, a learner often stops within that epoch.
const maxEagerCacheRows = 1 << 19

// needsCache reports whether to build the cache now, with remainingRows left in the
// pass. The cache never changes a batch.
func (l *BatchLoader) needsCache(remainingRows int64, isPassStart bool) bool {
	if l.layout.TextCount > 0 { // strings can be read quickly only in their stored order
		return true
	}
	// Scaling alone costs no more than copying the cached rows would.
	if l.layout.RankCount+l.layout.CategoryCount == 0 {
		return false
	}
	// The learner idles while the cache is built, and a pass's last epoch is often cut
	// short. So the cache needs more than that epoch, or a learner that makes many passes.
	rowCount := l.table.rowCount
	if l.uncachedRows < rowCount {
		return rowCount <= maxEagerCacheRows && remainingRows > 2*rowCount
	}
	return 2*remainingRows >= 3*rowCount || isPassStart && 2*remainingRows >= rowCount
}

func planTasks(c *cursor, batch api.Batch) (tasks []fillTask, err error) {
	for offset := 0; offset < batch.Rows; {
		slice, err := c.takeSlice(batch.Rows - offset)
		if err != nil {
			return nil, err
		}
		end := offset + slice.to - slice.from
		tasks = append(tasks, fillTask{slice, batch.Slice(offset, end)})
		offset = end
	}
	return tasks, nil
}

// getBatch returns one of the two reusable batches, with room for at least rowCount rows.
func (l *BatchLoader) getBatch(index, rowCount int) api.Batch {
	batch := &l.batches[index]
	if batch.Rows < rowCount {
		*batch = l.allocateBatch(l.options.Allocate, rowCount)
		if l.options.WithFolds {
			batch.Folds = encoding.Allocate[int32](l.options.Allocate, rowCount)
		}
	}
	return *batch
}

func (l *BatchLoader) allocateBatch(allocate encoding.Allocator, rowCount int) api.Batch {
	batch := encoding.AllocateInputs(allocate, l.layout, rowCount)
	l.targets.AllocateLabels(&batch, allocate)
	return batch
}

func (l *BatchLoader) fillRows(ctx context.Context, worker *loaderWorker, task *fillTask) error {
	rows := task.slice.resolve(&worker.destinations)
	if l.options.WithFolds {
		worker.folds = slices.Grow(worker.folds[:0], len(rows.destinations))[:len(rows.destinations)]
		if err := task.slice.window.fillFolds(worker.folds, l.shuffle.folds); err != nil {
			return err
		}
		for i, destination := range rows.destinations {
			if uint(destination) < uint(rows.rowCount) {
				task.dst.Folds[destination] = worker.folds[i]
			}
		}
	}
	if l.cache != nil {
		return worker.cacheReader.copyRows(l.cache, &task.dst, rows)
	}
	return l.prepareRows(ctx, worker, &task.dst, rows)
}

// prepareRows runs the chain on the selected rows.
func (l *BatchLoader) prepareRows(ctx context.Context, worker *loaderWorker, dst *api.Batch, rows selection) error {
	raw, err := l.shuffle.projection.gatherRecord(&worker.scanner, rows)
	if err != nil {
		return err
	}
	defer raw.Release()
	l.targets.Encode(*dst, viewLabels(raw))
	return l.chain.ApplyInto(ctx, dst, raw, 0)
}

// Sample returns a copy of at most maxRows rows, drawn at random.
func (l *BatchLoader) Sample(ctx context.Context, maxRows int) (api.Batch, error) {
	var sample api.Batch
	err := l.Send(ctx, pipeline.Pass{To: min(l.RowCount(), int64(maxRows))}, func(batch api.Batch) error {
		sample.Append(batch)
		return nil
	})
	return sample, err
}

// CountImputations counts the missing values and unknown categories of table under recipe.
func CountImputations(ctx context.Context, table *Table, recipe model.Recipe) ([]model.ImputationCount, error) {
	shuffle, err := NewShuffle(table, recipe.Columns, 0)
	if err != nil {
		return nil, err
	}
	reader, err := shuffle.NewReader(ctx, pipeline.Pass{To: table.rowCount, Sequential: true, MaxRows: int64(encoding.GetBatchRows(recipe))})
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	counter := encoding.NewImputationCounter(recipe)
	inputs, err := pipeline.Run(ctx, reader, table.threadCount, pipeline.NewChain(recipe, counter))
	if err != nil {
		return nil, err
	}
	defer inputs.Release()
	for inputs.Next() {
	}
	return counter.GetCounts(), inputs.Err()
}
