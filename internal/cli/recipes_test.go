package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestThePipelineRecipesRun(t *testing.T) {
	s := newShell(t)
	s.run("cp " + filepath.Join(testkit.Root(), "examples", "data", "iris.parquet") + " flowers.parquet")
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "etl.md"))
	if err != nil {
		t.Fatal(err)
	}
	recipes := regexp.MustCompile("(?s)```(sh|python)\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(recipes) == 0 {
		t.Fatal("no recipes")
	}
	for _, recipe := range recipes {
		script := recipe[2]
		if recipe[1] == "python" {
			script = testkit.Python(t) + " <<'END'\n" + script + "END"
		}
		s.run(script)
	}
}
