package cli

import (
	"fmt"
	"strings"
	"testing"
)

// formatRows returns header and 200 lines of rowFormat, which takes a number and a label.
func formatRows(header, rowFormat string) string {
	var text strings.Builder
	text.WriteString(header)
	for index := range 200 {
		fmt.Fprintf(&text, rowFormat, float64(index%20)+0.5, []string{"low", "high"}[index%20/10])
	}
	return text.String()
}

func TestReadFlags_AreNamedByTheirErrors(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", formatRows("x,y,city\n", "%g,%s,K\xf6ln\n")+"pending,low,Oslo\n")
	const train = "arrowfit train data.csv --target y --epochs 1 -o model.afm"
	s.fail(train, exitFailed, "not UTF-8", "--encoding")
	s.fail(train+" --encoding unknown", exitUsage, `--encoding "unknown"`)
	s.fail(train+" --encoding latin1", exitFailed, `--na-values "pending"`, `--text "x"`)
	s.run(train + " --encoding latin1 --na-values pending")
	s.run("arrowfit predict model.afm data.csv --encoding latin1 --keep y -o all.arrows && head -c -8 all.arrows > open.arrows")
	s.fail("arrowfit inspect open.arrows", exitFailed, "--allow-missing-eos")
	if rowCount := s.runJSON("arrowfit inspect open.arrows --allow-missing-eos")["rows"]; rowCount != 201.0 {
		t.Errorf("rows = %v, expected 201", rowCount)
	}
	for _, command := range []string{"train", "predict", "evaluate", "compare", "transform", "inspect", "shard survey", "shard start", "shard train"} {
		s.wantText(s.run("arrowfit "+command+" --help").stdout.String(), "--encoding", "--na-values", "--allow-missing-eos")
	}
}

func TestTrain_SameModelFromEveryTextLayout(t *testing.T) {
	s := newShell(t)
	s.write("plain.csv", formatRows("x,y\n", "%g,%s\n"))
	s.write("duplicate.csv", formatRows("note,x,note,y\n", "a,%g,\xff,%s\n"))
	s.write("lines", formatRows("", `{"x":%g,"y":"%s"}`+"\n"))
	predict := func(trainArguments, data string) string {
		return s.run("arrowfit train " + trainArguments + " --target y --epochs 2 -o model.afm >/dev/null && arrowfit predict model.afm " + data + " --probabilities --format csv -o -").stdout.String()
	}
	expected := predict("plain.csv", "plain.csv")
	for _, arguments := range [][2]string{{"duplicate.csv --ignore note", "duplicate.csv"}, {"lines", "lines"}, {"- <lines", "- <lines"}} {
		if actual := predict(arguments[0], arguments[1]); actual != expected {
			t.Errorf("%s: predictions = %.100s, expected %.100s", arguments[0], actual, expected)
		}
	}
}

func TestPredict_WarnsWhenATimestampGainsOrLosesItsZone(t *testing.T) {
	s := newShell(t)
	for name, suffix := range map[string]string{"local": "", "zoned": "+09:00"} {
		text := "time,y\n"
		for index := range 200 {
			text += fmt.Sprintf("2024-01-%02dT%02d:00:00%s,%t\n", 1+index%28, index%24, suffix, index%24 < 12)
		}
		s.write(name+".csv", text)
		s.run("arrowfit train " + name + ".csv --target y --epochs 1 -o " + name + ".afm")
	}
	for script, expected := range map[string]string{
		"zoned.afm local.csv":    `column "time" has no time zone`,
		"zoned.afm - <local.csv": `column "time" has no time zone`,
		"local.afm zoned.csv":    `column "time" has a time zone`,
		"local.afm local.csv":    "",
		"zoned.afm zoned.csv":    "",
	} {
		log := s.run("arrowfit predict " + script + " -o output.csv").stderr.String()
		if !strings.Contains(log, expected) || strings.Count(log, "time zone") != min(len(expected), 1) {
			t.Errorf("%s: log = %q, expected %q", script, log, expected)
		}
	}
}
