//go:build unix

package storage_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/arrowfit/arrowfit/internal/storage"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func countEntries(t *testing.T, directory string) int {
	t.Helper()
	found, err := os.ReadDir(directory)
	requireNoError(t, err)
	return len(found)
}

func TestDiskListing(t *testing.T) {
	root := t.TempDir()
	for _, name := range listingFixture {
		writeFile(t, filepath.Join(root, name), name)
	}
	requireNoError(t, os.Symlink(root+"/d", root+"/d/label=a/loop"))
	checkListing(t, root+"/")

	writeFile(t, root+"/elsewhere/x.csv", "x")
	requireNoError(t, os.Symlink(root+"/elsewhere", root+"/d/linked"))
	assertListing(t, root+"/d/li*/*", "linked/x.csv")
	t.Chdir(root + "/d")
	assertListing(t, "*.csv", "a.csv", "b.csv")

	requireNoError(t, os.Symlink("gone", "broken.csv"))
	_, err := storage.List(t.Context(), ".")
	assertError(t, err, "broken.csv")
}

func TestOutputIsWholeOrAbsent(t *testing.T) {
	directory := t.TempDir()
	path := directory + "/out"
	checkOutput(t, path)
	requireNoError(t, os.Chmod(path, 0o640))
	output, err := storage.Create(t.Context(), path)
	requireNoError(t, err)
	if runtime.GOOS == "linux" && countEntries(t, directory) != 1 {
		t.Error("an unfinished output has a name")
	}
	requireNoError(t, output.Commit())
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o640 || countEntries(t, directory) != 1 {
		t.Errorf("mode %v, %d files", info.Mode(), countEntries(t, directory))
	}
}

func TestFailedWriteCannotBeCommitted(t *testing.T) {
	path := t.TempDir() + "/out"
	writeFile(t, path, "old")
	output, err := storage.Create(t.Context(), path)
	requireNoError(t, err)
	var limit syscall.Rlimit
	requireNoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	requireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	_, err = output.Write(make([]byte, 2<<20))
	requireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	assertError(t, err, "cannot write "+path)
	assertError(t, output.Commit(), "cannot write "+path)
	assertContent(t, path, []byte("old"))
}

func TestOutput_InvalidPaths(t *testing.T) {
	directory := t.TempDir()
	for path, expected := range map[string]string{directory: "is a directory", directory + "/new/": "is a directory", directory + "/no/out": "does not exist", "": "empty"} {
		_, err := storage.Create(t.Context(), path)
		assertError(t, err, expected)
	}
}

func TestLinksAreWrittenThrough(t *testing.T) {
	directory := t.TempDir()
	link := directory + "/link"
	target := directory + "/target"
	requireNoError(t, os.Symlink("target", link))
	if !storage.Same(link, target) || storage.Same(link, directory+"/other") {
		t.Error("Same is wrong before the target exists")
	}
	saveFile(t, link, []byte("first"))
	saveFile(t, link, []byte("second"))
	assertContent(t, target, []byte("second"))
	requireNoError(t, os.Link(target, directory+"/hard"))
	if !storage.Same(link, directory+"/hard") {
		t.Error("Same misses a hard link")
	}
}

func TestPipesAndDevices(t *testing.T) {
	saveFile(t, os.DevNull, []byte("gone"))
	pipe := t.TempDir() + "/pipe"
	requireNoError(t, syscall.Mkfifo(pipe, 0o600))
	objects, err := storage.List(t.Context(), pipe)
	if err != nil || objects[0].Size != -1 {
		t.Fatal(objects, err)
	}
	read := make(chan []byte)
	go func() {
		content, _ := storage.ReadFile(t.Context(), pipe)
		read <- content
	}()
	saveFile(t, pipe, []byte("through"))
	if actual := <-read; string(actual) != "through" {
		t.Errorf("read %q from the pipe, expected %q", actual, "through")
	}
}

func TestChangedFileIsRefused(t *testing.T) {
	path := t.TempDir() + "/data"
	writeFile(t, path, "one")
	objects, err := storage.List(t.Context(), path)
	requireNoError(t, err)
	writeFile(t, path, "longer")
	_, err = storage.Open(t.Context(), objects[0])
	assertError(t, err, "changed")
}

func TestOutput_KeepsOwnerAndMode(t *testing.T) {
	path := t.TempDir() + "/output"
	writeFile(t, path, "old")
	if err := os.Chown(path, 1234, 5678); err != nil {
		t.Skip("changing a file's owner needs root")
	}
	requireNoError(t, os.Chmod(path, 0o664))
	saveFile(t, path, []byte("new"))
	info, err := os.Stat(path)
	requireNoError(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode().Perm() != 0o664 {
		t.Errorf("owner %d:%d and mode %v, expected 1234:5678 and 0664", owner.Uid, owner.Gid, info.Mode())
	}
}

func TestOutput_DescriptorPath(t *testing.T) {
	path := t.TempDir() + "/output"
	// Unlike os.OpenFile, syscall.Open leaves close-on-exec clear, as on an inherited descriptor.
	descriptor, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CREAT, 0o600)
	requireNoError(t, err)
	file := os.NewFile(uintptr(descriptor), path)
	defer file.Close()
	_, err = file.WriteString("header ")
	requireNoError(t, err)
	descriptorPath := fmt.Sprintf("/dev/fd/%d", descriptor)
	saveFile(t, descriptorPath, []byte("body"))
	if actual, _ := io.ReadAll(io.NewSectionReader(file, 0, 99)); string(actual) != "header body" {
		t.Errorf("the descriptor's file holds %q, expected %q", actual, "header body")
	}

	syscall.CloseOnExec(descriptor)
	_, err = storage.Create(t.Context(), descriptorPath)
	assertError(t, err, "was not open when the process started")

	readOnly, err := syscall.Open(path, syscall.O_RDONLY, 0)
	requireNoError(t, err)
	defer syscall.Close(readOnly)
	_, err = storage.Create(t.Context(), fmt.Sprintf("/dev/fd/%d", readOnly))
	assertError(t, err, "not open for writing")
}

func TestWouldSelect(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "parts/0.csv", "x")
	writeFile(t, "elsewhere/0.csv", "x")
	requireNoError(t, os.Symlink("parts", "alias"))
	requireNoError(t, os.Symlink("../elsewhere", "parts/linked"))
	for _, test := range []struct {
		input, path string
		expected    bool
	}{
		{"parts", "parts/new.csv", true},
		{"./parts/", "alias/new.csv", true},
		{"alias", "parts/new.csv", true},
		{"parts", "parts/linked/new.csv", true},
		{".", "new.csv", true},
		{"*.csv", "new.csv", true},
		{"p*", "parts/new.csv", true},
		{"parts/**/*.csv", "parts/day=1/new.csv", true},
		{"s3://bucket/parts", "s3://bucket/parts/new.csv", true},
		{"s3://bucket/*/*.csv", "s3://bucket/parts/new.csv", true},
		{"parts", "parts.csv", false},
		{"parts", "parts/_new.csv", false},
		{"parts", "parts/../new.csv", false},
		{"parts/*.csv", "parts/model.afm", false},
		{"parts/0.csv", "parts/new.csv", false},
		{"s3://bucket/parts", "s3://bucket/parts2/new.csv", false},
		{".", "s3://bucket/new.csv", false},
	} {
		if actual := storage.WouldSelect(test.input, test.path); actual != test.expected {
			t.Errorf("WouldSelect(%q, %q) = %v, expected %v", test.input, test.path, actual, test.expected)
		}
	}
}
