package minibatch

import "sync/atomic"

// spinCount is how often an idle thread polls before it gives up its core: some
// tens of microseconds, which outlasts the gap between the phases of a step.
const spinCount = 1 << 15

// workerPool runs rounds of tasks that are too short for the scheduler's wake-ups.
// The caller of run is worker 0, and waits only for tasks that another worker has
// begun. The other workers are goroutines that exit when they have been idle for
// spinCount polls, so a pool needs no closing.
type workerPool struct {
	// activeCount is how many workers take part. Set it only between rounds.
	activeCount int
	runTask     func(worker, task int)
	unclaimed   []paddedBool // by task
	running     []paddedBool // by worker
	workerLoops []func()
	finished    chan struct{}
	// round holds the round's number in bits 48 and up, its worker count in bits 32 to 47, and its task count.
	round        paddedInt64
	pendingCount paddedInt64
}

// paddedBool and paddedInt64 each fill a cache line.
type (
	paddedBool struct {
		atomic.Bool
		_ [60]byte
	}
	paddedInt64 struct {
		atomic.Int64
		_ [56]byte
	}
)

func newWorkerPool(workerCount, maxTaskCount int) *workerPool {
	p := &workerPool{
		activeCount: workerCount,
		unclaimed:   make([]paddedBool, maxTaskCount),
		running:     make([]paddedBool, workerCount),
		finished:    make(chan struct{}, 1),
	}
	for worker := range workerCount {
		p.workerLoops = append(p.workerLoops, func() { p.pollRounds(worker) })
	}
	return p
}

// run calls runTask for each task from 0 to taskCount-1, and returns when all are done.
func (p *workerPool) run(taskCount int, runTask func(worker, task int)) {
	workerCount := min(p.activeCount, taskCount)
	if workerCount <= 1 {
		for task := range taskCount {
			runTask(0, task)
		}
		return
	}
	p.runTask = runTask
	p.pendingCount.Store(int64(taskCount))
	for task := range taskCount {
		p.unclaimed[task].Store(true)
	}
	p.round.Store((p.round.Load()>>48+1)<<48 | int64(workerCount)<<32 | int64(taskCount))
	for worker := 1; worker < workerCount; worker++ {
		if !p.running[worker].Load() {
			p.running[worker].Store(true)
			go p.workerLoops[worker]()
		}
	}
	p.claimTasks(0, workerCount, taskCount)
	for polls := 0; p.pendingCount.Load() > 0; polls++ {
		if polls > spinCount {
			<-p.finished // A signal left from an earlier round only costs another iteration.
		}
	}
}

func (p *workerPool) pollRounds(worker int) {
	var lastRound int64
	for polls := 0; polls < spinCount; polls++ {
		round := p.round.Load()
		if round == lastRound {
			continue
		}
		lastRound = round
		if workerCount := int(uint16(round >> 32)); worker < workerCount {
			p.claimTasks(worker, workerCount, int(int32(round)))
			polls = 0
		}
	}
	p.running[worker].Store(false)
}

// claimTasks runs the unclaimed tasks, starting from the worker's own share, so
// that a task tends to stay with the cache that holds its data.
func (p *workerPool) claimTasks(worker, workerCount, taskCount int) {
	for i := range taskCount {
		task := (worker*taskCount/workerCount + i) % taskCount
		if !p.unclaimed[task].Load() || !p.unclaimed[task].CompareAndSwap(true, false) {
			continue
		}
		p.runTask(worker, task)
		if p.pendingCount.Add(-1) == 0 && worker > 0 {
			select {
			case p.finished <- struct{}{}:
			default:
			}
		}
	}
}
