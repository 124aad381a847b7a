// Package reference loads the reference vectors in testdata for tests, and compares results with them.
package reference

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// T is the part of testing.T that rapid.T also implements.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must fails the test if err is not nil.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Main runs a package's tests with a fixed seed for rapid, unless -rapid.seed gives another.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// LoadVectors returns one section of testdata/vectors.json.
func LoadVectors[V any](t T, section string) V {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(source), "..", "..", "testdata", "vectors.json"))
	Must(t, err)
	var sections map[string]json.RawMessage
	Must(t, json.Unmarshal(text, &sections))
	var vectors V
	Must(t, json.Unmarshal(sections[section], &vectors))
	return vectors
}

// Float64Tolerance is the tolerance of the reference vectors for arithmetic in float64.
const Float64Tolerance = 1e-12

// AssertNear fails the test unless each actual value is within tolerance of the
// expected one. The tolerance is relative for expected magnitudes over 1.
func AssertNear(t T, description string, tolerance float64, actual []float64, expected ...float64) {
	t.Helper()
	ok := len(actual) == len(expected)
	for i := 0; ok && i < len(actual); i++ {
		ok = math.Abs(actual[i]-expected[i]) <= tolerance*max(1, math.Abs(expected[i]))
	}
	if !ok {
		t.Fatalf("%s = %v, expected %v", description, actual, expected)
	}
}

// FlattenComplex returns the real and imaginary part of each number in turn.
func FlattenComplex(numbers ...complex128) (parts []float64) {
	for _, z := range numbers {
		parts = append(parts, real(z), imag(z))
	}
	return parts
}
