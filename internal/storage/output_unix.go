//go:build unix

package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// openDescriptor returns a duplicate of the descriptor that a path such as
// /dev/fd/3 or /dev/stdout names, or nil for any other path. Opening the path
// instead would lose the descriptor's offset, and fail for a socket.
func openDescriptor(path string) (*os.File, error) {
	ownDirectory := fmt.Sprintf("/proc/%d/fd", os.Getpid())
	for target := range followSymlinks(path) {
		directory := filepath.Dir(target)
		descriptor, err := strconv.Atoi(filepath.Base(target))
		if err != nil || directory != ownDirectory && directory != "/dev/fd" {
			continue
		}
		if err := checkDescriptor(descriptor); err != nil {
			return nil, err
		}
		duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(duplicate), path), nil
	}
	return nil, nil
}

func checkStdout() error { return checkDescriptor(unix.Stdout) }

// checkDescriptor verifies that the parent process passed descriptor, open for writing.
func checkDescriptor(descriptor int) error {
	// Everything that this process opens for itself is close-on-exec.
	descriptorFlags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
	if err != nil || descriptorFlags&unix.FD_CLOEXEC != 0 {
		return fmt.Errorf("file descriptor %d was not open when the process started", descriptor)
	}
	statusFlags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	accessMode := statusFlags & unix.O_ACCMODE
	if accessMode == unix.O_RDONLY {
		return fmt.Errorf("file descriptor %d is not open for writing", descriptor)
	}
	// The Go runtime reopens a closed standard descriptor as the null device, with
	// O_RDWR. A shell's >/dev/null uses O_WRONLY.
	if descriptor == unix.Stdout && accessMode == unix.O_RDWR && isNullDevice(os.Stdout) {
		return errors.New("standard output is closed or is the null device; to discard the output, write it to " + os.DevNull)
	}
	return nil
}

func isNullDevice(file *os.File) bool {
	info, err := file.Stat()
	nullInfo, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(info, nullInfo)
}

func isMountPoint(path string) bool {
	isMounted, err := mountinfo.Mounted(path)
	return err == nil && isMounted
}

// copyOwner gives file the user and group of existing.
func copyOwner(file *os.File, existing fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	actual := info.Sys().(*syscall.Stat_t)
	expected := existing.Sys().(*syscall.Stat_t)
	if actual.Uid == expected.Uid && actual.Gid == expected.Gid {
		return nil
	}
	if file.Chown(int(expected.Uid), int(expected.Gid)) != nil {
		return fmt.Errorf("its owner, user %d and group %d, cannot be kept; delete the file first, or run as that user",
			expected.Uid, expected.Gid)
	}
	return nil
}
