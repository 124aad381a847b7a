package engine

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// MaxDefaultMemory is the default memory budget where no cgroup limit is lower.
	MaxDefaultMemory = 1 << 30
	minDefaultMemory = 16 << 20
	// memoryOverhead is what the processes may use beyond the budget.
	memoryOverhead = 200 << 20
)

// GetDefaultMemory returns the default memory budget, which fits the limit of the process's cgroup.
var GetDefaultMemory = sync.OnceValue(func() int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil { // no limit, or no cgroups
		return MaxDefaultMemory
	}
	return fitMemoryToLimit(limit)
})

// fitMemoryToLimit leaves a quarter of what remains after the overhead for the page
// cache and for the cgroup's other processes.
func fitMemoryToLimit(limit uint64) int64 {
	remaining := limit - min(limit, memoryOverhead)
	return int64(min(max(remaining/4*3, minDefaultMemory), MaxDefaultMemory))
}
