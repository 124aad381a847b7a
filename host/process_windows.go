package host

import (
	"errors"
	"net"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/arrowfit/arrowfit/internal/wire"
)

// group is a job object. Its processes die when its handle closes, as it does
// when the host dies.
type group windows.Handle

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = startInJob(cmd, job)
	}
	if err != nil {
		group(job).kill()
		return 0, err
	}
	return group(job), nil
}

func startInJob(cmd *exec.Cmd, job windows.Handle) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return err
	}
	var assignErr error
	err := cmd.Process.WithHandle(func(handle uintptr) { assignErr = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	if err = errors.Join(err, assignErr); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func (g group) kill() { _ = windows.CloseHandle(windows.Handle(g)) }

func (g group) cpuTime() (time.Duration, error) {
	// JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, whose times are in units of 100 ns.
	var usage struct {
		user, kernel int64
		_            [32]byte
	}
	err := windows.QueryInformationJobObject(windows.Handle(g), windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&usage)), uint32(unsafe.Sizeof(usage)), nil)
	return time.Duration(usage.user+usage.kernel) * 100, err
}

// A process inherits no extra files on Windows, so the plugin listens on a
// loopback port and batches travel as Arrow IPC.

func offerSocket(*exec.Cmd) (net.Conn, error) { return nil, nil }

func offerMemory(*exec.Cmd, int64) (wire.Memory, error) { return nil, errors.ErrUnsupported }
