package storage_test

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/storage"
)

// The checks in this file run against both the disk and S3.

// partSize is the least that S3 allows, which the tests configure.
const partSize = 5 << 20

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("error = %v, expected one with %q", err, expected)
	}
}

func getRelativePaths(objects []storage.Object) (paths []string) {
	for _, object := range objects {
		paths = append(paths, object.RelativePath)
	}
	return paths
}

func assertListing(t *testing.T, path string, expected ...string) {
	t.Helper()
	objects, err := storage.List(t.Context(), path)
	if actual := getRelativePaths(objects); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("List(%s) = %q, %v; expected %q", path, actual, err, expected)
	}
}

func assertContent(t *testing.T, path string, expected []byte) {
	t.Helper()
	if actual, err := storage.ReadFile(t.Context(), path); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("ReadFile(%s) = %d bytes, %v; expected the %d written", path, len(actual), err, len(expected))
	}
}

func assertAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := storage.ReadFile(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("ReadFile(%s) = %v, expected fs.ErrNotExist", path, err)
	}
}

func saveFile(t *testing.T, path string, content []byte) {
	t.Helper()
	output, err := storage.Create(t.Context(), path)
	requireNoError(t, err)
	defer output.Abort()
	_, err = output.Write(content)
	requireNoError(t, err)
	requireNoError(t, output.Commit())
}

var listingFixture = []string{
	"d/b.csv", "d/a.csv", "d/_SUCCESS", "d/.a.csv.crc", "d/_temporary/c.csv", "d/label=a/part 0+é.csv", "d/label=b/deep/part-0.pq",
	"d2/_day=1/other.csv", "x[1].csv", "x1.csv", "hidden/_only",
}

func checkListing(t *testing.T, root string) {
	all := []string{"a.csv", "b.csv", "label=a/part 0+é.csv", "label=b/deep/part-0.pq"}
	for pattern, expected := range map[string][]string{
		"d": all, "d/": all, "d/*": all, "d/**": all,
		"d/*.csv": all[:2], "d/[!a].csv": all[1:2], "d/**/*.csv": all[:3], "d/label=?": all[2:], "d/*/*/*.pq": all[3:],
		"d/_S*": {"_SUCCESS"}, "d/_SUCCESS": {""}, "x[1].csv": {""}, "x[12].csv": {"x1.csv"},
		"d2": {"_day=1/other.csv"},
	} {
		assertListing(t, root+pattern, expected...)
	}
	for _, pattern := range []string{"absent", "hidden", "d/*.txt", "absent/*.csv"} {
		if _, err := storage.List(t.Context(), root+pattern); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("List(%s) = %v, expected fs.ErrNotExist", pattern, err)
		}
	}
	_, err := storage.List(t.Context(), root+"d/[a")
	assertError(t, err, "glob")
	assertContent(t, root+"d/"+all[2], []byte("d/"+all[2]))
	_, err = storage.ReadFile(t.Context(), root+"d")
	assertError(t, err, "is a directory")

	for directory, expected := range map[string][]string{"d/": {".a.csv.crc", "_SUCCESS", "a.csv", "b.csv"}, "absent/": nil, "x1.csv/": nil} {
		objects, err := storage.ListDirectory(t.Context(), root+directory)
		if actual := getRelativePaths(objects); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("ListDirectory(%s) = %q, %v; expected %q", directory, actual, err, expected)
		}
	}
}

// checkOutput leaves a file at path.
func checkOutput(t *testing.T, path string) {
	assertAbsent(t, path)
	saveFile(t, path, nil)
	assertContent(t, path, nil)
	requireNoError(t, storage.Remove(t.Context(), path))
	requireNoError(t, storage.Remove(t.Context(), path))
	assertAbsent(t, path)
	saveFile(t, path, []byte("old"))
	for _, size := range []int{0, 10, partSize + 1} {
		output, err := storage.Create(t.Context(), path)
		requireNoError(t, err)
		_, err = output.Write(make([]byte, size))
		requireNoError(t, err)
		assertContent(t, path, []byte("old"))
		output.Abort()
		if output.Commit() == nil {
			t.Error("Commit succeeded after Abort")
		}
		assertContent(t, path, []byte("old"))
	}
	saveFile(t, path, []byte("new"))
	assertContent(t, path, []byte("new"))
}
