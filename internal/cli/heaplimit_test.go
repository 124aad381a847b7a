package cli

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"testing"
)

func TestSetHeapLimit_FollowsTheLiveHeap(t *testing.T) {
	const childVariable = "ARROWFIT_TEST_HEAP_LIMIT"
	if os.Getenv(childVariable) == "" { // The limit is process-wide and permanent.
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), childVariable+"=1")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	const limit = 128 << 20
	waitForLimit := func(description string, isExpected func(current int64) bool) {
		(&shell{T: t}).await(description, func() bool {
			runtime.GC()
			return isExpected(debug.SetMemoryLimit(-1))
		})
	}
	setHeapLimit(limit)
	live := make([]byte, 2*limit)
	waitForLimit("a limit above the live heap", func(current int64) bool { return current > int64(cap(live)) })
	runtime.KeepAlive(live)
	waitForLimit("the configured limit", func(current int64) bool { return current == limit })
}
