package storage

import (
	"errors"
	"fmt"
	"os"
)

// tempFile is a temporary file that is deleted when it is closed.
type tempFile struct {
	*os.File
	isLinked bool
}

// createTempFile returns an empty file in the system's temporary directory ($TMPDIR). It is
// unlinked, except on Windows, so it cannot outlive the process.
func createTempFile() (*tempFile, error) {
	if file, err := openUnnamed(os.TempDir(), 0o600); err == nil {
		return &tempFile{File: file}, nil
	}
	file, err := os.CreateTemp("", ".arrowfit-")
	if err != nil {
		return nil, wrapTempError(err)
	}
	return &tempFile{File: file, isLinked: os.Remove(file.Name()) != nil}, nil
}

// Close frees the file's space.
func (t *tempFile) Close() error {
	err := t.File.Close()
	if t.isLinked {
		err = errors.Join(err, os.Remove(t.Name()))
	}
	return err
}

func wrapTempError(err error) error {
	return fmt.Errorf("cannot write a temporary file in %w; set TMPDIR to a directory with free space", wrapWithPath(os.TempDir(), err))
}
