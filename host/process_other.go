//go:build unix && !linux

package host

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func groupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func memoryFile(size int64) (*os.File, error) {
	file, err := os.CreateTemp("", "arrowfit-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(size)); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// cpuTime asks ps, since the system's own calls need cgo.
func (g group) cpuTime() (time.Duration, error) {
	table, err := exec.Command("/bin/ps", "-A", "-o", "pgid=", "-o", "time=").Output()
	if err != nil {
		return 0, err
	}
	var total time.Duration
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == strconv.Itoa(int(g)) {
			// The time is minutes:seconds.hundredths.
			used, err := time.ParseDuration(strings.Replace(fields[1], ":", "m", 1) + "s")
			if err != nil {
				return 0, err
			}
			total += used
		}
	}
	return total, nil
}
