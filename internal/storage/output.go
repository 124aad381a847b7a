package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/arrowfit/arrowfit/internal/terminal"
)

func (disk) Create(_ context.Context, path string) (Output, error) {
	if path == "" {
		return nil, errors.New("the output path is empty")
	}
	descriptor, err := openDescriptor(path)
	if err != nil {
		return nil, wrapWriteError(path, err)
	}
	if descriptor != nil {
		return newStreamOutput(descriptor), nil
	}
	existing, err := os.Stat(path)
	switch {
	case err == nil && existing.IsDir(), os.IsPathSeparator(path[len(path)-1]):
		return nil, wrapWithPath(path, ErrIsDirectory)
	case err == nil && (!existing.Mode().IsRegular() || isStdout(existing)):
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, wrapWriteError(path, err)
		}
		return newStreamOutput(file), nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, wrapWriteError(path, err)
	}
	return createAtomicOutput(path, existing)
}

// isStdout recognises the file to which stdout is redirected, which must not be replaced.
func isStdout(info fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(info, stdout)
}

func wrapWriteError(path string, err error) error { return wrapWithPath("cannot write "+path, err) }

// atomicOutput is a regular file that takes the target's name once it is complete.
type atomicOutput struct {
	file          *os.File
	path          string // as the caller gave it
	target        string // with links resolved
	temporaryPath string // empty while the file has no name
	writeErr      error  // the first failed write
}

// createAtomicOutput fails now if Commit could not replace existing, which may be nil.
func createAtomicOutput(path string, existing fs.FileInfo) (_ Output, err error) {
	output := &atomicOutput{path: path, target: ResolvePath(path)}
	directory := filepath.Dir(output.target)
	if existing != nil && isMountPoint(output.target) {
		return nil, fmt.Errorf("cannot write %s: it is a mount point, which cannot be replaced atomically; mount its directory instead", path)
	}
	output.file, err = openUnnamed(directory, 0o666)
	if err != nil {
		output.temporaryPath = generateTemporaryPath(output.target)
		output.file, err = os.OpenFile(output.temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, NotFoundError(fmt.Sprintf("cannot write %s: the directory %s does not exist; create it first", path, directory))
	}
	if err != nil {
		return nil, wrapWriteError(path, err)
	}
	if existing != nil {
		_ = output.file.Chmod(existing.Mode().Perm()) // some file systems have no modes
		if err := copyOwner(output.file, existing); err != nil {
			output.Abort()
			return nil, wrapWriteError(path, err)
		}
	}
	return output, nil
}

// generateTemporaryPath returns a hidden name in target's directory.
func generateTemporaryPath(target string) string {
	return filepath.Join(filepath.Dir(target), ".arrowfit-"+rand.Text())
}

func (o *atomicOutput) Write(data []byte) (int, error) {
	count, err := o.file.Write(data)
	if err != nil && o.writeErr == nil {
		o.writeErr = wrapWriteError(o.path, err)
	}
	return count, o.writeErr
}

func (o *atomicOutput) Commit() error {
	defer o.Abort()
	if o.writeErr != nil {
		return o.writeErr
	}
	if err := o.publish(); err != nil {
		return wrapWriteError(o.path, err)
	}
	// Syncing the directory makes the name durable, on systems that allow it.
	if directory, err := os.Open(filepath.Dir(o.target)); err == nil {
		_ = directory.Sync()
		_ = directory.Close()
	}
	return nil
}

func (o *atomicOutput) publish() error {
	if err := o.file.Sync(); err != nil {
		return err
	}
	if o.temporaryPath == "" {
		// linkat cannot replace a file, so that takes a temporary name and a rename.
		if err := linkUnnamed(o.file, o.target); !errors.Is(err, fs.ErrExist) {
			return err
		}
		o.temporaryPath = generateTemporaryPath(o.target)
		if err := linkUnnamed(o.file, o.temporaryPath); err != nil {
			return err
		}
	}
	if err := o.file.Close(); err != nil {
		return err
	}
	return os.Rename(o.temporaryPath, o.target)
}

func (o *atomicOutput) Abort() {
	_ = o.file.Close()
	if o.temporaryPath != "" {
		_ = os.Remove(o.temporaryPath)
	}
}

// streamOutput is an output whose writes cannot be undone, such as a pipe.
type streamOutput struct {
	io.Writer
	io.Closer
}

func newStreamOutput(file *os.File) Output { return streamOutput{terminal.Protect(file), file} }

// GetStdout returns standard output for writing data, or an error if it would be lost.
func GetStdout() (io.Writer, error) {
	if err := checkStdout(); err != nil {
		return nil, wrapWriteError("-", err)
	}
	return terminal.Protect(os.Stdout), nil
}

func (s streamOutput) Commit() error { return s.Close() }
func (s streamOutput) Abort()        { _ = s.Close() }
