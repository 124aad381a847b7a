// Package storage lists, reads and writes files, on the local disk or through a
// registered backend such as S3, and buffers data that does not fit in memory.
// Every error names the path.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// S3Prefix starts every S3 path.
const S3Prefix = "s3://"

// Object is the metadata of one file.
type Object struct {
	Path string
	// Size is -1 for a pipe or device, which can be read only once, in order.
	Size int64
	// RelativePath is the slash-separated path below the listed directory or the
	// glob's literal prefix. It is empty for a file that was named directly.
	RelativePath string
	// Version changes when the content does: an ETag, or a modification time.
	Version string
}

// File is an open Object. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	// Size is the length in bytes, or -1 for a pipe, which is read through Local.
	Size() int64
	// Remote reports whether each read costs a request.
	Remote() bool
	// Local returns the operating system's file, or nil if there is none.
	Local() *os.File
}

// Output is a file being written. It appears complete, on Commit, or not at all.
type Output interface {
	io.Writer
	// Commit publishes the file. If it fails, the old file is untouched.
	Commit() error
	// Abort discards what was written. After Commit it does nothing.
	Abort()
}

// Backend implements the package's functions of the same names for one kind of path.
type Backend interface {
	// Scan need not sort its result.
	Scan(ctx context.Context, path string) (*Listing, error)
	ListDirectory(ctx context.Context, directory string) ([]Object, error)
	Stat(ctx context.Context, path string) (Object, error)
	Open(ctx context.Context, object Object) (File, error)
	Create(ctx context.Context, path string) (Output, error)
	Remove(ctx context.Context, path string) error
}

var s3Backend Backend

// RegisterS3 sets the backend for s3:// paths. Call it only from an init function.
func RegisterS3(backend Backend) { s3Backend = backend }

func getBackend(path string) (Backend, error) {
	if !IsRemote(path) {
		return disk{}, nil
	}
	if s3Backend == nil {
		return nil, fmt.Errorf(`%s: this program links no S3 client; add: import _ "github.com/arrowfit/arrowfit/arrowio"`, path)
	}
	return s3Backend, nil
}

// IsRemote reports whether path is an s3:// URL.
func IsRemote(path string) bool { return strings.HasPrefix(path, S3Prefix) }

// Stat returns the metadata of one file, and never interprets path as a glob. If
// the file is absent, the error matches fs.ErrNotExist.
func Stat(ctx context.Context, path string) (Object, error) {
	backend, err := getBackend(path)
	if err != nil {
		return Object{}, err
	}
	return backend.Stat(ctx, path)
}

// Open opens a listed file. The context governs all later reads of a remote one.
func Open(ctx context.Context, object Object) (File, error) {
	backend, err := getBackend(object.Path)
	if err != nil {
		return nil, err
	}
	return backend.Open(ctx, object)
}

// Reader returns file's bytes in order, from the start. It prefetches a remote
// file in large blocks. Closing it closes file.
func Reader(file File) io.ReadCloser {
	if file.Size() < 0 {
		return file.Local()
	}
	if file.Remote() {
		return &prefetchReader{file: file}
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, 0, file.Size()), file}
}

// ReadFile returns a file's content. If it is absent, the error matches fs.ErrNotExist.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	object, err := Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := Open(ctx, object)
	if err != nil {
		return nil, err
	}
	reader := Reader(file)
	defer reader.Close()
	if file.Size() < 0 {
		return io.ReadAll(reader)
	}
	content := make([]byte, file.Size())
	if _, err := io.ReadFull(reader, content); err != nil {
		return nil, wrapWithPath(path, err)
	}
	return content, nil
}

// Create starts a file that will replace path, and keeps an old file's owner and
// mode. It follows symbolic links. Devices, pipes and inherited descriptors
// receive the bytes as they are written.
func Create(ctx context.Context, path string) (Output, error) {
	backend, err := getBackend(path)
	if err != nil {
		return nil, err
	}
	return backend.Create(ctx, path)
}

// Remove deletes a file. It is not an error if the file is absent.
func Remove(ctx context.Context, path string) error {
	backend, err := getBackend(path)
	if err != nil {
		return err
	}
	return backend.Remove(ctx, path)
}

// Same reports whether two paths name one file, directly or through links.
func Same(a, b string) bool {
	if IsRemote(a) || IsRemote(b) {
		return a == b
	}
	firstInfo, firstErr := os.Stat(a)
	secondInfo, secondErr := os.Stat(b)
	if firstErr == nil && secondErr == nil {
		return os.SameFile(firstInfo, secondInfo)
	}
	return ResolvePath(a) == ResolvePath(b)
}

var (
	// ErrChanged reports that a file no longer has the version that was listed.
	ErrChanged = errors.New("the file changed while it was in use; run again once it is no longer being written")
	// ErrIsDirectory reports a directory where a file is required.
	ErrIsDirectory = errors.New("is a directory; name a file")
)

// NotFoundError matches fs.ErrNotExist, and has a message of its own.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }
func (NotFoundError) Unwrap() error   { return fs.ErrNotExist }

// wrapWithPath prefixes err with path, which replaces a system call's name and path.
func wrapWithPath(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
