// Package testkit gives tests real programs to run and small tables to run them on.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit/testenv"
)

// Root is testenv.Root.
func Root() string { return testenv.Root() }

// BinDir returns a folder that holds arrowfit and the built-in learners: the one
// that ARROWFIT_TEST_BIN names, or else one under build/ that it brings up to date.
var BinDir = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("ARROWFIT_TEST_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	return build("./cmd/...")
})

// build compiles main packages into a folder that only the running test program uses.
func build(packages string) (string, error) {
	dir := filepath.Join(Root(), "build", filepath.Base(os.Args[0])) + string(filepath.Separator)
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, packages)
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", packages, err, output)
	}
	return filepath.Clean(dir), nil
}

// Bin is BinDir for a test.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := BinDir()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Build compiles one main package of the module, and returns the program's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	dir, err := build(pkg)
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, filepath.Base(pkg))
}

// Shared is testenv.Shared.
func Shared(t testing.TB, name string) string {
	t.Helper()
	return testenv.Shared(t, name)
}

// Python returns the interpreter that ARROWFIT_PYTHON names, and skips the test if there is none.
func Python(t testing.TB) string {
	t.Helper()
	python := os.Getenv("ARROWFIT_PYTHON")
	if python == "" {
		t.Skip("ARROWFIT_PYTHON does not name a Python with the packages in environment.yml")
	}
	return python
}
