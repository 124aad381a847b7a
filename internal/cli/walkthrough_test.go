package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestWalkthrough_CommandsDoWhatThePageSays(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "walkthrough.md"))
	if err != nil {
		t.Fatal(err)
	}
	// Each entry is part of the output of one code block.
	expectedOutputs := [][]string{
		{},
		{"ignored: text that differs on every row"},
		{"a constant", `no row of the positive class "yes"`},
		{"yes if its probability is at least 0."},
		{"(not beaten)"},
		{"0.05"},
		{"loan_id,prediction,probability_no,probability_yes,reason_1,contribution_1"},
		{`"income"`, "stopped with status 1"},
		{"on 15,000 rows"},
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != len(expectedOutputs) {
		t.Fatalf("the page has %d code blocks, expected %d", len(blocks), len(expectedOutputs))
	}
	s := newShell(t)
	generator := testkit.Build(t, "./examples/loans")
	var decisions string
	for i, block := range blocks {
		script := strings.Replace(block[1], "go run ./examples/loans", generator, 1)
		p := s.run(script)
		s.wantText(p.stdout.String()+p.stderr.String(), expectedOutputs[i]...)
		if strings.Contains(script, "--report") {
			result := s.runJSON("arrowfit evaluate loans.afm recent.csv")
			if baseline := result["baseline"].(map[string]any)["f1"].(float64); result["f1"].(float64) < 1.5*baseline {
				t.Errorf("F1 = %v, expected about twice the baseline %v", result["f1"], baseline)
			}
		}
		if strings.Contains(script, "nightly.sh today.csv") {
			decisions = s.read("decisions.csv")
			if p.stderr.Len() > 0 || !strings.Contains(decisions, ",yes,") {
				t.Errorf("the nightly job warned, or flagged no loan: %s", &p.stderr)
			}
		}
	}
	if s.read("decisions.csv") != decisions {
		t.Error("the failed job changed decisions.csv")
	}
}
