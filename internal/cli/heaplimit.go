package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// setHeapLimit sets the collector's soft limit to limit, or to 4/3 of the live heap
// while that is more. A limit at or below the live heap, as with 100,000 columns,
// frees nothing and makes the collector run without pause.
func setHeapLimit(limit int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	const runtimeOverhead = 32 << 20 // The limit also counts stacks, fragmentation and the runtime's own data.
	debug.SetMemoryLimit(max(limit, int64(samples[0].Value.Uint64())/3*4+runtimeOverhead))
	// The cleanup of an unreachable object runs after the next collection.
	runtime.AddCleanup(new([32]byte), setHeapLimit, limit)
}
