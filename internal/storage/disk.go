package storage

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// maxSymlinkDepth is how many consecutive symbolic links are followed.
const maxSymlinkDepth = 40

// disk is the backend of the local file system.
type disk struct{}

func (disk) Scan(ctx context.Context, path string) (*Listing, error) {
	listing := &Listing{}
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		listing.Objects = []Object{newDiskObject(path, "", info)}
		return listing, nil
	case err == nil:
		listing.Base = strings.TrimSuffix(filepath.ToSlash(path), "/") + "/"
		listing.Selection = MatchAll()
	case !strings.ContainsAny(path, Wildcards):
		return nil, wrapWithPath(path, err)
	default:
		listing.Base, listing.Selection, err = ParseGlob(filepath.ToSlash(path))
		if err != nil {
			return nil, err
		}
	}
	w := walker{listing: listing, visited: map[string]bool{}}
	return listing, w.walk(ctx, "", listing.Selection)
}

type walker struct {
	listing *Listing
	visited map[string]bool // by resolved path
}

func (w *walker) walk(ctx context.Context, relativeDirectory string, selection Glob) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	directory := filepath.Clean(w.listing.Base + relativeDirectory)
	resolved := ResolvePath(directory)
	if w.visited[resolved] {
		return nil
	}
	w.visited[resolved] = true
	entries, err := os.ReadDir(directory)
	if err != nil {
		return wrapWithPath(directory, err)
	}
	w.listing.Directories = append(w.listing.Directories, relativeDirectory)
	for _, entry := range entries {
		remaining := selection.Descend(entry.Name())
		if len(remaining) == 0 {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		relativePath := relativeDirectory + entry.Name()
		info, err := os.Stat(path)
		switch {
		case err != nil && remaining.IsMatch():
			return wrapWithPath(path, err)
		case err != nil: // a broken link that the glob does not select
		case info.IsDir():
			if err := w.walk(ctx, relativePath+"/", remaining); err != nil {
				return err
			}
		case remaining.IsMatch():
			w.listing.Objects = append(w.listing.Objects, newDiskObject(path, relativePath, info))
		}
	}
	return nil
}

func (disk) ListDirectory(_ context.Context, directory string) ([]Object, error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, wrapWithPath(directory, err)
	}
	var objects []Object
	for _, entry := range entries {
		path := directory + entry.Name()
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && entry.Type().IsRegular(): // deleted since ReadDir
		case err != nil:
			return nil, wrapWithPath(path, err)
		case info.Mode().IsRegular():
			objects = append(objects, newDiskObject(path, entry.Name(), info))
		}
	}
	return objects, nil
}

func newDiskObject(path, relativePath string, info fs.FileInfo) Object {
	object := Object{Path: path, Size: -1, RelativePath: relativePath}
	if info.Mode().IsRegular() {
		object.Size = info.Size()
		object.Version = strconv.FormatInt(info.ModTime().UnixNano(), 10)
	}
	return object
}

func (disk) Stat(_ context.Context, path string) (Object, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, wrapWithPath(path, err)
	}
	if info.IsDir() {
		return Object{}, wrapWithPath(path, ErrIsDirectory)
	}
	return newDiskObject(path, "", info), nil
}

func (disk) Open(_ context.Context, object Object) (File, error) {
	file, err := os.Open(object.Path)
	if err != nil {
		return nil, wrapWithPath(object.Path, err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(wrapWithPath(object.Path, err), file.Close())
	}
	current := newDiskObject(object.Path, object.RelativePath, info)
	if object.Version != "" && current != object {
		return nil, errors.Join(wrapWithPath(object.Path, ErrChanged), file.Close())
	}
	return diskFile{file, current.Size}, nil
}

func (disk) Remove(_ context.Context, path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return wrapWithPath(path, err)
	}
	return nil
}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64     { return f.size }
func (diskFile) Remote() bool      { return false }
func (f diskFile) Local() *os.File { return f.File }

// ResolvePath returns the absolute path to which symbolic links lead. The last
// element need not exist. A remote path is returned unchanged.
func ResolvePath(path string) string {
	if IsRemote(path) {
		return path
	}
	for target := range followSymlinks(path) {
		path = target
	}
	return path
}

// followSymlinks yields path and then the target of each link in turn, each as an
// absolute path with its directory resolved.
func followSymlinks(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		const separator = string(filepath.Separator)
		if workingDirectory, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
			path = workingDirectory + separator + path // Join would cancel ".." against a link
		}
		for range maxSymlinkDepth {
			directory, name := filepath.Split(path)
			if resolved, err := filepath.EvalSymlinks(directory + "."); err == nil {
				directory = resolved
			}
			path = filepath.Join(directory, name)
			if !yield(path) {
				return
			}
			target, err := os.Readlink(path)
			if err != nil {
				return
			}
			path = target
			if !filepath.IsAbs(target) {
				path = directory + separator + target
			}
		}
	}
}
