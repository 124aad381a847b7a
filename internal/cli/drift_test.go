package cli

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// newDriftShell has a model, rows like its training rows in same.csv, and rows with x in another unit in scaled.csv.
func newDriftShell(t *testing.T) *shell {
	generateRows := func(seed uint64, unit float64) testkit.Table {
		table := testkit.Rings(seed, 3000)
		random := rand.New(rand.NewPCG(seed, 1))
		for _, row := range table.Rows {
			row["x"] = unit * row["x"].(float64)
			if random.IntN(10) == 0 {
				row["noise"] = nil
			}
		}
		return table
	}
	s := newShell(t)
	s.put("train.parquet", generateRows(1, 1))
	s.put("same.csv", generateRows(2, 1))
	s.put("scaled.csv", generateRows(2, 100))
	s.run("arrowfit train train.parquet -t label --preset fast --epochs 10 -o m.afm")
	return s
}

func TestDrift_WarningsAndLimit(t *testing.T) {
	s := newDriftShell(t)
	for _, command := range []string{"arrowfit predict m.afm -o out.csv ", "arrowfit evaluate m.afm "} {
		same := s.run(command + "same.csv")
		s.wantText(same.stdout.String(), "missing values in noise")
		if same.stderr.Len() > 0 {
			t.Errorf("%s same.csv: stderr = %q, expected nothing", command, &same.stderr)
		}
		s.wantText(s.run(command+"scaled.csv").stderr.String(), `drift in column "x"`, "outside the training range")
		first := s.runJSON(command + "scaled.csv")["drift"].([]any)[0].(map[string]any)
		if first["column"] != "x" || first["psi"].(float64) < 1 || first["out_of_range"].(float64) < 2800 {
			t.Errorf("%s scaled.csv: drift = %v, expected a high PSI for x", command, first)
		}
	}
	s.write("out.csv", "old")
	for _, output := range []string{"out.csv", "-", "- --format csv", "/dev/stdout --format csv"} {
		s.fail("arrowfit predict m.afm scaled.csv --max-drift 0.25 -o "+output, 1, "--max-drift 0.25", `column "x"`)
	}
	if actual := s.read("out.csv"); actual != "old" {
		t.Errorf("out.csv = %.20q, expected it to be unchanged", actual)
	}
	limited := s.run("arrowfit predict m.afm - -o - --format csv --max-drift 0.1 < same.csv")
	if unlimited := s.run("arrowfit predict m.afm - -o - --format csv < same.csv"); limited.stdout.String() != unlimited.stdout.String() {
		t.Error("--max-drift changed the output")
	}
	s.wantText(limited.stderr.String(), "missing values in noise")
	for _, flag := range []string{"--max-drift 0", "--max-drift -1", "--max-drift NaN", "--explain 0", "--explain -1"} {
		s.fail("arrowfit predict m.afm same.csv -o out.csv "+flag, 2, flag)
	}
}

func TestExplainAndImportance_Output(t *testing.T) {
	s := newDriftShell(t)
	s.wantText(s.run("arrowfit predict m.afm same.csv --keep city --explain 2 -o out.csv").stdout.String(), `the log-odds of "`)
	if header, _, _ := strings.Cut(s.read("out.csv"), "\n"); header != "city,prediction,reason_1,contribution_1,reason_2,contribution_2" {
		t.Errorf("header = %q, expected two reasons", header)
	}
	s.wantText(s.run("arrowfit evaluate m.afm same.csv").stdout.String(), "importance (rise in log loss")
	for _, command := range []string{"cat same.csv | arrowfit evaluate m.afm -", "arrowfit train train.parquet -t label --preset fast --epochs 10 -o n.afm --importance"} {
		importance := s.runJSON(command)["importance"].([]any)
		second := importance[1].(map[string]any)
		if len(importance) != 4 || !strings.Contains("x y", second["column"].(string)) || second["importance"].(float64) < 0.05 {
			t.Errorf("%s: importance = %v, expected x and y first", command, importance)
		}
	}
	if s.read("n.afm") != s.read("m.afm") {
		t.Error("--importance changed the model")
	}
	if importance := s.runJSON("arrowfit evaluate m.afm same.csv --no-importance")["importance"]; importance != nil {
		t.Errorf("importance = %v with --no-importance, expected none", importance)
	}
}

func TestOlderModel_ExplainsButHasNoDrift(t *testing.T) {
	s := newShell(t)
	directory := filepath.Join(testkit.Root(), "testdata", "models", "0.1.0")
	arguments := filepath.Join(directory, "snp-neuron.afm") + " " + filepath.Join(directory, "rows.csv")
	s.fail("arrowfit predict "+arguments+" --max-drift 0.25 -o out.csv", 1, "--max-drift", "earlier version", "train it again")
	if result := s.runJSON("arrowfit predict " + arguments + " --explain 1 -o out.csv"); result["drift"] != nil || result["explanation"] == nil {
		t.Errorf("result = %v, expected an explanation and no drift", result)
	}
}
