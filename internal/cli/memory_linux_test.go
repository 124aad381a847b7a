package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// readPeakMemory returns the highest resident size of a process so far, or 0 if it has ended.
func readPeakMemory(pid int) (byteCount int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &byteCount)
	return byteCount << 10
}

// measurePeakMemory pipes copies of record to a command, and returns the peak of each of its processes.
func (s *shell) measurePeakMemory(line string, record arrow.Record, copyCount int) map[int]int64 {
	s.Helper()
	command := s.prepare(filepath.Join(testkit.Bin(s), "arrowfit"), strings.Fields(line)...)
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	exitStatus := make(chan int, 1)
	go func() {
		writer := ipc.NewWriter(input, ipc.WithSchema(record.Schema()))
		for range copyCount {
			_ = writer.Write(record) // a failure shows in the exit status
		}
		_ = writer.Close()
		_ = input.Close()
		exitStatus <- command.status()
	}()
	peaks := map[int]int64{}
	for {
		for _, pid := range append(s.plugins(), command.Process.Pid) {
			peaks[pid] = max(peaks[pid], readPeakMemory(pid))
		}
		select {
		case status := <-exitStatus:
			if status != 0 {
				s.Fatalf("%s: exit status %d\n%s", line, status, &command.stderr)
			}
			return peaks
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func TestMemory_AllProcessesStayWithinTheBudget(t *testing.T) {
	// The input has 476 MiB. The margin over the promise is wide, since the sum of the peaks
	// overstates the true one: they need not coincide, and each includes the shared memory.
	const maxBytes = (32 + 200) << 20 * 3 / 2
	const columnCount, rowCount, copyCount = 30, 4096, 480
	names := []string{"label"}
	for i := range columnCount {
		names = append(names, fmt.Sprint("x", i))
	}
	record := testkit.Generate(1, rowCount, strings.Join(names, ","), func(_ int, random *rand.Rand) testkit.Row {
		row := testkit.Row{}
		for _, name := range names {
			row[name] = random.NormFloat64()
		}
		return row
	}).Record()
	s := newShell(t)
	for _, line := range []string{"train - -t label -o m --epochs 1 --set architecture=wide --set units=8", "predict m - -o p.arrow", "evaluate m -"} {
		peaks := s.measurePeakMemory(line+" --memory 32MiB --threads 2", record, copyCount)
		var total int64
		for _, peak := range peaks {
			total += peak
		}
		t.Logf("%s: %d MiB", line, total>>20)
		if len(peaks) < 2 || total > maxBytes {
			t.Errorf("%s: %d processes used %d MiB, expected a host and a plugin within %d MiB", line, len(peaks), total>>20, maxBytes>>20)
		}
	}
}
