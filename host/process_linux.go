package host

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// groupAttributes has the kernel kill the plugin with the host, even a frozen one.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func memoryFile(size int64) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("arrowfit", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(descriptor), "shared memory")
	if err = file.Truncate(size); err == nil {
		// A plugin that cut the file short would crash the host.
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// cpuTime sums the group's processes and the children that they have reaped.
func (g group) cpuTime() (time.Duration, error) {
	// Positions in /proc/PID/stat, counted from the field after the command's name.
	const groupField, firstTimeField, timeFields = 2, 11, 4
	const tick = 10 * time.Millisecond
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	total, err := time.Duration(0), errors.New("the plugin is not in /proc")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // the process may have ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < firstTimeField+timeFields || fields[groupField] != strconv.Itoa(int(g)) {
			continue
		}
		err = nil
		for _, field := range fields[firstTimeField:][:timeFields] {
			ticks, _ := strconv.ParseInt(field, 10, 64)
			total += time.Duration(ticks) * tick
		}
	}
	return total, err
}
