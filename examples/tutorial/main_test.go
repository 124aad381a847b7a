package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

func TestConformance(t *testing.T) {
	conformance.Test(t, func() (learner.Learner, error) { return &centroid{}, nil }, nil)
}

func TestAsPlugin(t *testing.T) {
	folder := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", folder, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	conformance.Test(t, func() (learner.Learner, error) {
		return host.Launch(t.Context(), filepath.Join(folder, "tutorial"), host.Config{})
	}, nil)
}

func TestManualListsThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/plugins.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), "```go\n"+string(source)+"```") {
		t.Error("the listing in docs/plugins.md differs from main.go")
	}
}
