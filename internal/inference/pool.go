package inference

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/learner/api"
)

// maxMergedRows is enough rows to amortise a round trip to a plugin.
const maxMergedRows = 256

// learnerPool lets any number of goroutines call a learner, and repeats a call during
// which the learner died. A learner that runs in process gets an instance for each
// thread. A plugin has one, and the calls that queue for it are merged into one batch,
// since a row's scores do not depend on its batch.
type learnerPool struct {
	// ctx governs every call to a learner. A caller's own context would kill the plugin for all.
	ctx    context.Context
	cancel context.CancelFunc
	// isInProcess and instances do not change after open.
	isInProcess bool
	instances   []*instance
	workers     sync.WaitGroup
	deathCount  atomic.Int64

	lock  sync.Mutex // guards the fields below, and the memory of queued calls
	idle  []*instance
	queue []*call
}

// call is a request that waits for an instance. Its memory is the caller's, so it
// may be touched only until isAbandoned is set.
type call struct {
	batch       api.Batch
	scores      []float32
	isAbandoned bool
	result      chan error
}

// open starts the first instance. start returns a learner that is ready to predict.
func (p *learnerPool) open(ctx context.Context, threadCount int, logger zerolog.Logger, start func(context.Context) (engine.Learner, error)) error {
	onDeath := func(err error) {
		p.deathCount.Add(1)
		logger.Warn().Msgf("%v; it will be restarted", err)
	}
	first := &instance{start: start, onDeath: onDeath}
	if err := first.restart(ctx); err != nil {
		return err
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	plugin, isPlugin := first.learner.(*host.Plugin)
	p.isInProcess = !isPlugin || plugin.Path() == ""
	for p.isInProcess && len(p.instances) < threadCount-1 {
		p.instances = append(p.instances, &instance{start: start, onDeath: onDeath})
	}
	p.instances = append(p.instances, first)
	p.idle = slices.Clone(p.instances)
	return nil
}

// Predict is that of learner.Learner. It is safe for concurrent use.
func (p *learnerPool) Predict(ctx context.Context, batch api.Batch, scores []float32) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.lock.Lock()
	in := p.popIdle()
	// A caller that may have to return before a plugin does cannot make the call itself.
	if in != nil && (p.isInProcess || ctx.Done() == nil) {
		p.lock.Unlock()
		defer p.release(in)
		err := in.predict(p.ctx, batch, scores)
		if errors.Is(err, host.ErrDied) {
			err = in.predict(p.ctx, batch, scores)
		}
		return err
	}
	c := &call{batch: batch, scores: scores, result: make(chan error, 1)}
	p.queue = append(p.queue, c)
	p.lock.Unlock()
	if in != nil {
		p.release(in)
	}
	select {
	case err := <-c.result:
		return err
	case <-ctx.Done():
		p.abandon(c)
		return context.Cause(ctx)
	}
}

// popIdle returns the instance that was used last, or nil. The caller holds the lock.
func (p *learnerPool) popIdle() *instance {
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	in := p.idle[last]
	p.idle = p.idle[:last]
	return in
}

func (p *learnerPool) abandon(c *call) {
	p.lock.Lock()
	defer p.lock.Unlock()
	c.isAbandoned = true
	if index := slices.Index(p.queue, c); index >= 0 {
		p.queue = slices.Delete(p.queue, index, index+1)
	}
}

// release makes in idle, after it has served the queue.
func (p *learnerPool) release(in *instance) {
	if group := p.takeGroup(in, nil); len(group) > 0 {
		p.workers.Go(func() { p.serveQueue(in, group) })
	}
}

// serveQueue answers group, and then the queue until it is empty.
func (p *learnerPool) serveQueue(in *instance, group []*call) {
	for len(group) > 0 {
		p.runGroup(in, group)
		group = p.takeGroup(in, group)
	}
}

// takeGroup dequeues the oldest calls, and copies their rows to in. If there are none,
// it makes in idle. It reuses the memory of group.
func (p *learnerPool) takeGroup(in *instance, group []*call) []*call {
	p.lock.Lock()
	defer p.lock.Unlock()
	group = group[:0]
	if len(p.queue) == 0 {
		p.idle = append(p.idle, in)
		return group
	}
	in.merged.Reset()
	scoreCount := 0
	for _, c := range p.queue {
		if len(group) > 0 && in.merged.Rows+c.batch.Rows > maxMergedRows {
			break
		}
		group = append(group, c)
		in.merged.Append(c.batch)
		scoreCount += len(c.scores)
	}
	p.queue = slices.Delete(p.queue, 0, len(group))
	in.scores = slices.Grow(in.scores[:0], scoreCount)[:scoreCount]
	return group
}

// runGroup answers the calls whose rows in holds. After a failure it repeats each
// alone, so that a row that the learner cannot take fails only its own call.
func (p *learnerPool) runGroup(in *instance, group []*call) {
	groupErr := in.predict(p.ctx, in.merged, in.scores)
	needsRetry := groupErr != nil && len(group) > 1 || errors.Is(groupErr, host.ErrDied)
	firstRow := 0
	remainingScores := in.scores
	for _, c := range group {
		scores := remainingScores[:len(c.scores)]
		err := groupErr
		if needsRetry && !p.isAbandoned(c) {
			err = in.predict(p.ctx, in.merged.Slice(firstRow, firstRow+c.batch.Rows), scores)
		}
		p.deliver(c, scores, err)
		firstRow += c.batch.Rows
		remainingScores = remainingScores[len(scores):]
	}
}

func (p *learnerPool) isAbandoned(c *call) bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return c.isAbandoned
}

func (p *learnerPool) deliver(c *call, scores []float32, err error) {
	p.lock.Lock()
	if !c.isAbandoned {
		copy(c.scores, scores)
	}
	p.lock.Unlock()
	c.result <- err
}

// Close stops the learners. No call of Predict may be in progress.
func (p *learnerPool) Close() error {
	p.cancel()
	p.workers.Wait()
	var errs []error
	for _, in := range p.instances {
		errs = append(errs, in.close())
	}
	return errors.Join(errs...)
}
