// Package testenv locates test data. It is separate from testkit so that the
// packages that testkit imports can use it in their own tests.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the module's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Shared returns the path of a test file in ../shared. If the file is absent, the
// test fails under CI=true and is skipped otherwise.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI=true requires the test data in ../shared: %v", err)
		}
		t.Skipf("the test data ../shared/%s is absent", name)
	}
	return path
}
