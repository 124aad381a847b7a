// Package engine holds what every call of the Go API needs: its budgets, its
// learners and its data.
package engine

import (
	"context"
	"io"
	"runtime"

	"github.com/rs/zerolog"
)

// Environment holds the resources of one call.
type Environment struct {
	// ThreadCount and Memory are positive. They never change a result.
	ThreadCount int
	Memory      int64
	Logger      zerolog.Logger
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Encoding, NAValues and AllowMissingEOS are those of arrowio.Options.
	Encoding        string
	NAValues        []string
	AllowMissingEOS bool
	// Launch starts a learner by name or path.
	Launch func(ctx context.Context, name string) (Learner, error)
	// ReportProgress is never called concurrently.
	ReportProgress func(Progress)
}

// Progress has the fields of arrowfit.Progress.
type Progress struct {
	Phase       string
	Done, Total int64
	Loss        float64
}

// workerBytes is about what one thread of the host holds in batches.
const workerBytes = 16 << 20

// WorkerCount is the number of threads that prepare batches, within a quarter of the memory.
func (e Environment) WorkerCount() int {
	return min(e.ThreadCount, int(max(2, e.Memory/4/workerBytes)))
}

// ReaderMemory, TableMemory and LearnerMemory divide the rest. The first two workers' batches and
// the smallest reader fit in the allowance on top of Memory.
func (e Environment) ReaderMemory() int64 { return max(32<<20, e.Memory/8) }

// TableMemory is the budget of the row store.
func (e Environment) TableMemory() int64 {
	return e.Memory - e.Memory/4 - int64(max(e.WorkerCount()-2, 0))*workerBytes
}

// LearnerMemory is the value of Job.Memory. It includes a part of the allowance.
func (e Environment) LearnerMemory() int64 { return e.Memory/8 + 64<<20 }

// HeapLimit is the Go heap's share of the memory promise. On Linux, tables are outside the heap.
func (e Environment) HeapLimit() int64 {
	const allowance = 112 << 20
	if runtime.GOOS != "linux" {
		return e.Memory + allowance
	}
	return e.Memory - e.Memory/8 - e.TableMemory() + allowance
}
