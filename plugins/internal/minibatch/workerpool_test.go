package minibatch

import (
	"testing"
	"time"
)

func TestWorkerPoolRunsEachTaskOnce(t *testing.T) {
	const workers, maxTaskCount = 5, 13
	pool := newWorkerPool(workers, maxTaskCount)
	var busy [workers]bool
	for round := range 2000 {
		var runs [maxTaskCount]int
		tasks := round % (maxTaskCount + 1)
		pool.run(tasks, func(worker, task int) {
			if busy[worker] {
				t.Errorf("worker %d has two tasks at once", worker)
			}
			busy[worker] = true
			if round%100 == 0 {
				time.Sleep(time.Millisecond) // Long enough for the others to stop spinning.
			}
			runs[task]++
			busy[worker] = false
		})
		for task, count := range runs {
			if task < tasks && count != 1 || task >= tasks && count != 0 {
				t.Fatalf("round %d of %d tasks ran them %v times", round, tasks, runs)
			}
		}
	}
}
