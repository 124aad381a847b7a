package cli

import (
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestReportsLeaveResultsAsTheyWere(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 2000))
	s.run("arrowfit train d.parquet --validation 0.2 -o plain.afm" + quickly)
	s.run("arrowfit train d.parquet --validation 0.2 -o m.afm --report train.html" + quickly)
	if s.read("m.afm") != s.read("plain.afm") {
		t.Error("--report changed the model")
	}
	plain, reported := s.runJSON("arrowfit evaluate m.afm d.parquet"), s.runJSON("arrowfit evaluate m.afm d.parquet --report evaluate.html")
	if plain["accuracy"] != reported["accuracy"] || plain["rows"] != reported["rows"] {
		t.Errorf("--report changed the evaluation from %v to %v", plain, reported)
	}
	s.run("arrowfit compare d.parquet -t label --learners snp,perceptron --epochs 1 --runs 2 --report compare.html")
	s.wantText(s.read("train.html"), "Training report", "held-out", "<svg")
	s.wantText(s.read("evaluate.html"), "Evaluation report", "<svg")
	s.wantText(s.read("compare.html"), "perceptron", "<svg")
}

func TestAReportReplacesNothingElseAndIsWholeOrAbsent(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 200))
	s.write("old.html", "old")
	s.fail("arrowfit train d.parquet -o m.afm --report d.parquet"+quickly, 2, ".html")
	s.fail("arrowfit train d.parquet -o m.html --report ./m.html"+quickly, 2, "overwritten")
	s.fail("arrowfit train d.parquet -o m.afm --report absent/r.html"+quickly, 1, "absent")
	s.fail("arrowfit train d.parquet -o m.afm --report old.html -t lable", 1, "lable")
	if s.files() != "d.parquet old.html" || s.read("old.html") != "old" {
		t.Errorf("the folder holds %s", s.files())
	}
}
