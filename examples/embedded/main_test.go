package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestBinaryNeedsNoPluginAndEqualsOne(t *testing.T) {
	const dataPath = "../data/iris.parquet"
	command := exec.CommandContext(t.Context(), testkit.Build(t, "./examples/embedded"), dataPath)
	command.Env = []string{"PATH="}
	actual, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, actual)
	}
	t.Setenv("ARROWFIT_PLUGIN_PATH", testkit.Bin(t))
	var expected strings.Builder
	if err := classifyFlowers(t.Context(), dataPath, &expected); err != nil {
		t.Fatal(err)
	}
	if string(actual) != expected.String() || !regexp.MustCompile(`(?s)setosa.*versicolor.*virginica`).Match(actual) {
		t.Errorf("output = %s, expected the three species, as the plugin gives them: %s", actual, &expected)
	}
}
