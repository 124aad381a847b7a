package storage

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const descriptorDirectory = "/proc/self/fd/"

// openUnnamed makes a file in directory that has no name until linkUnnamed gives it one.
func openUnnamed(directory string, mode fs.FileMode) (*os.File, error) {
	if _, err := os.Stat(descriptorDirectory); err != nil {
		return nil, err
	}
	return os.OpenFile(directory, os.O_RDWR|unix.O_TMPFILE, mode)
}

func linkUnnamed(file *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, descriptorDirectory+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}
