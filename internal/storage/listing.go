package storage

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Listing is the result of scanning a file, a directory or a glob.
type Listing struct {
	// Objects are the selected files, sorted by path.
	Objects []Object
	// Base is what precedes each object's RelativePath: empty, or a directory with a
	// trailing slash.
	Base string
	// Selection is the glob that applies below Base. It is nil for a file that was
	// named directly.
	Selection Glob
	// Directories are those that the scan entered, as sorted paths relative to Base
	// with a trailing slash. Base itself is the empty string.
	Directories []string
	// IsKnownAbsent, unless nil, reports whether the scan showed that a directory,
	// given with a trailing slash, does not exist. That saves a request.
	IsKnownAbsent func(directory string) bool
}

// Scan finds the file, everything below the directory, or what the glob matches
// (*, ?, [a-z], and ** for any depth). A name that exists is never interpreted as a
// glob. Directories and wildcards skip hidden names. Symbolic links are followed,
// and each directory is listed once.
func Scan(ctx context.Context, path string) (*Listing, error) {
	backend, err := getBackend(path)
	if err != nil {
		return nil, err
	}
	listing, err := backend.Scan(ctx, path)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listing.Objects, func(a, b Object) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(listing.Directories)
	return listing, nil
}

// List returns the objects of Scan. If there are none, the error matches fs.ErrNotExist.
func List(ctx context.Context, path string) ([]Object, error) {
	listing, err := Scan(ctx, path)
	if err != nil {
		return nil, err
	}
	if len(listing.Objects) == 0 {
		return nil, NewNoFilesError(path)
	}
	return listing.Objects, nil
}

// WouldSelect reports whether Scan of the directory or glob input would select a
// file at path, which need not exist. It makes no request.
func WouldSelect(input, path string) bool {
	if IsRemote(input) != IsRemote(path) {
		return false
	}
	base := input
	selection := MatchAll()
	if _, err := os.Stat(input); err != nil && strings.ContainsAny(input, Wildcards) {
		base, selection, err = ParseGlob(filepath.ToSlash(input))
		if err != nil {
			return false
		}
	}
	isSelected := func(base, path string) bool {
		relativePath, isBelow := strings.CutPrefix(filepath.ToSlash(path), strings.TrimSuffix(filepath.ToSlash(base), "/")+"/")
		return isBelow && selection.Descend(relativePath).IsMatch()
	}
	if IsRemote(input) {
		return isSelected(base, path)
	}
	// A link below base may lead out of it, and a link to path may lead into it.
	absoluteBase, _ := filepath.Abs(base)
	absolutePath, _ := filepath.Abs(path)
	return isSelected(absoluteBase, absolutePath) || isSelected(ResolvePath(absoluteBase), ResolvePath(path))
}

// NewNoFilesError reports that path selects no file.
func NewNoFilesError(path string) error {
	return NotFoundError(path + ": no files found (names that start with _ or . are skipped)")
}

// ListDirectory returns the files directly in a directory, which must end in a
// slash. Hidden files are included, and each RelativePath is the file's name. An
// absent directory has no files. If access is denied, the error matches
// fs.ErrPermission.
func ListDirectory(ctx context.Context, directory string) ([]Object, error) {
	backend, err := getBackend(directory)
	if err != nil {
		return nil, err
	}
	return backend.ListDirectory(ctx, directory)
}
