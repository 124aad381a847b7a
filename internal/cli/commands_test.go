package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestTheMainJobOnLetter(t *testing.T) {
	s := newShell(t)
	s.env = append(s.env, "D="+filepath.Join(testkit.Root(), "examples", "data"))
	trained := s.runJSON("arrowfit train $D/letter-train.parquet --target label -o m")
	if got := fmt.Sprint(trained["rows"], len(trained["features"].([]any)), trained["ignored"], len(trained["classes"].([]any))); got != "16000 16 [] 26" {
		t.Error(got)
	}
	scored := s.runJSON("arrowfit evaluate m $D/letter-test.parquet")
	if scored["rows"] != 4000.0 || scored["accuracy"].(float64) < 0.96 {
		t.Errorf("accuracy %v on %v rows", scored["accuracy"], scored["rows"])
	}
	s.run("arrowfit predict m $D/letter-test.parquet --keep label -o p.parquet")
	columns, right := testkit.ReadFile(t, filepath.Join(s.dir, "p.parquet")), 0.0
	for i, label := range columns["label"] {
		if columns["prediction"][i] == label {
			right++
		}
	}
	if right/4000 != scored["accuracy"] {
		t.Errorf("predict got %g right, and evaluate says %v", right, scored["accuracy"])
	}
	s.wantText(s.run("arrowfit inspect m").stdout.String(), "snp (network)", "26 classes", "x.box")
}

func TestBadInputGetsOneClearMessageAndLosesNothing(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 100))
	s.put("empty.parquet", testkit.Rings(1, 100).Slice(0, 0))
	s.write("one.csv", "x,label\n1,a\n2,a\n")
	s.write("amounts.csv", "x,label\n1,0.5\n2,1.5\n")
	s.run("arrowfit train d.parquet -o m" + quickly + "; head -c 900 m >cut; head -c 900 d.parquet >cut.parquet; echo old >out.csv")
	before, model := s.files(), s.read("m")
	const train = "arrowfit train d.parquet -t label -o out.csv "
	for _, c := range []struct {
		script string
		status int
		parts  []string
	}{
		{"arrowfit train absent.parquet -t label -o out.csv", 1, []string{"absent.parquet"}},
		{"arrowfit train cut.parquet -t label -o out.csv", 1, []string{"cut.parquet"}},
		{"arrowfit train empty.parquet -t label -o out.csv", 1, []string{"no rows"}},
		{"arrowfit train one.csv -t label -o out.csv", 1, []string{"only one class"}},
		{"arrowfit train d.parquet -t lable -o out.csv", 1, []string{`no column "lable"`, `"noise", "city", "label"`}},
		{"arrowfit train d.parquet -o out.csv", 2, []string{"--target"}},
		{"arrowfit train d.parquet -t label", 2, []string{"output"}},
		{"arrowfit train d.parquet -t label -o ./d.parquet", 2, []string{"one of the inputs"}},
		{"arrowfit train d.parquet -t label -o absent/m", 1, []string{"absent"}},
		{"arrowfit train amounts.csv -t label -o out.csv -l mvn --set form=neuron", 1, []string{"cannot regress"}},
		{train + "--ignore nois", 1, []string{`no column "nois"`}},
		{train + "--learner snq", 1, []string{"arrowfit-learner-snq", testkit.Bin(t), "mvn"}},
		{train + "--set unit=3", 2, []string{`no option "unit"`, "units"}},
		{train + "--set units=0", 2, []string{"units=0", "at least 1"}},
		{train + "--set rule=signed", 2, []string{"form=neuron"}},
		{train + "--set units", 2, []string{"KEY=VALUE"}},
		{train + "--complex x", 2, []string{"RE:IM"}},
		{train + "--complex x:city", 1, []string{`"city"`, "numbers"}},
		{train + "--task regress", 1, []string{"holds text"}},
		{train + "--task sort", 2, []string{"classify or regress"}},
		{train + "--epochs 0", 2, []string{"--epochs"}},
		{train + "--memory lots", 2, []string{"512MiB"}},
		{train + "--validation 1.5", 2, []string{"below 1"}},
		{train + "--checkpoint m", 1, []string{"finished model"}},
		{train + "--wieght w", 2, []string{"--wieght", "--help"}},
		{"arrowfit trian", 2, []string{"train"}},
		{"arrowfit predict m", 2, []string{"DATA is missing"}},
		{"arrowfit predict cut d.parquet -o out.csv", 1, []string{"cut: the model is damaged"}},
		{"arrowfit inspect cut", 1, []string{"cut: the model is damaged"}},
		{"arrowfit predict d.parquet m -o out.csv", 1, []string{"not an arrowfit model"}},
		{"arrowfit predict m one.csv -o out.csv", 1, []string{`no column "y", "noise", "city"`}},
		{"arrowfit predict m d.parquet --keep id -o out.csv", 1, []string{`no column "id"`}},
		{"arrowfit predict m d.parquet -o out.xlsx", 2, []string{"parquet"}},
		{"arrowfit predict m d.parquet -o m --format csv", 2, []string{"one of the inputs"}},
		{"arrowfit predict m '*.parquet' -o out.csv", 1, []string{"cut.parquet"}},
		{"arrowfit predict m 'd.p*' -o d.parquet", 2, []string{"one of the inputs"}},
		{"arrowfit evaluate m empty.parquet", 1, []string{"no rows"}},
		{"arrowfit compare d.parquet -t label --runs 3 --folds 3", 2, []string{"not both"}},
		{"arrowfit learners check snq", 1, []string{"arrowfit-learner-snq"}},
	} {
		s.fail(c.script, c.status, c.parts...)
	}
	if s.files() != before || s.read("out.csv") != "old\n" || s.read("m") != model {
		t.Errorf("files changed: %s", s.files())
	}
}

func TestPipesGiveWhatFilesDo(t *testing.T) {
	s := newShell(t)
	for _, name := range []string{"d.parquet", "d.arrows", "d.csv"} {
		s.put(name, testkit.Rings(1, 3000))
	}
	s.run("arrowfit train d.parquet -o m" + quickly + "; arrowfit predict m d.parquet --probabilities -o want.csv")
	for _, name := range []string{"d.parquet", "d.arrows", "d.csv"} {
		s.run("cat " + name + " | arrowfit train - -o piped" + quickly + "; cmp m piped")
		s.run("cat " + name + " | arrowfit predict m - --probabilities -o - --format csv | cmp - want.csv")
	}
	s.run("arrowfit predict m d.csv --keep x,y,noise,city -o - | arrowfit predict m - --probabilities -o /dev/stdout --format csv | cmp - want.csv")
	if got := s.files(); got != "d.arrows d.csv d.parquet m piped want.csv" {
		t.Error(got)
	}
}

func TestCSVColumnsKeepTheTypesOfTraining(t *testing.T) {
	s := newShell(t)
	s.write("d.csv", "code,label\n"+strings.Repeat("7,01\nA7,1\n", 50))
	s.write("new.csv", "ref;code;label\n007;7;01\n=1+1;8;\n")
	s.run("arrowfit train d.csv -t label -o m")
	p := s.run("arrowfit predict m new.csv --keep ref -o - --format csv")
	s.wantText(p.stdout.String(), "ref,prediction\n007,01\n'=1+1,")
	s.wantText(p.stderr.String(), "1 unknown value in code", "1 cell")
	s.wantText(s.run("arrowfit predict m new.csv --keep ref -o - --format csv --raw-csv").stdout.String(), "\n=1+1,")
	if e := s.runJSON("arrowfit evaluate m new.csv"); e["accuracy"] != 1.0 || e["unlabelled_rows"] != 1.0 {
		t.Error(e)
	}
}

func TestNamesCannotDriveTheTerminal(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Generate(1, 50, "\x1b[2J,label", func(i int, r *rand.Rand) testkit.Row {
		return testkit.Row{"\x1b[2J": r.Float64(), "label": []string{"\x1b]0;x\a", "b"}[i%2]}
	}))
	text := s.run("arrowfit train d.parquet -o m" + quickly + "; arrowfit evaluate m d.parquet; arrowfit inspect m; arrowfit inspect d.parquet").stdout.String()
	if s.wantText(text, `\x1b[2J`); strings.ContainsAny(text, "\x1b\a") {
		t.Errorf("%q", text)
	}
}

func TestConvergenceShowsEverywhere(t *testing.T) {
	s := newShell(t)
	s.write("d.csv", "re,im,label\n1,1,1\n-1,1,2\n-1,-1,10\n1,-1,11\n2,1,1\n-1,2,2\n-2,-1,10\n1,-2,11\n")
	const train = "arrowfit train d.csv -t label --complex re:im -l mvn --set form=neuron -o m"
	s.wantText(s.run(train).stdout.String(), "converged", "mistake_bound=")
	for _, result := range []map[string]any{s.runJSON(train), s.runJSON("arrowfit inspect m")} {
		figures := result["figures"].(map[string]any)
		if result["converged"] != true || figures["updates"].(float64) > figures["mistake_bound"].(float64) || figures["margin"].(float64) <= 0 {
			t.Error(result)
		}
	}
	s.wantText(s.run(train+" --set order=1,10,2,11 --epochs 20").stdout.String(), "not converged")
}

func TestCompareAndLearnersPrintTheirKeys(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 200))
	const compare = "arrowfit compare d.parquet -t label --learners snp:form=neuron,perceptron --runs 2 --epochs 5"
	result := s.runJSON(compare)["results"].([]any)[1].(map[string]any)
	for _, key := range []string{"accuracy", "accuracy_ci95", "weights", "epochs", "seconds"} {
		if _, ok := result[key].(float64); !ok || result["learner"] != "perceptron" {
			t.Errorf("no %s in %v", key, result)
		}
	}
	s.wantText(s.run(compare).stdout.String(), "snp:form=neuron", "best", "Rw")
	s.wantText(s.run("arrowfit learners; arrowfit learners mvn; arrowfit version; arrowfit completion bash").stdout.String(), "bcmvn", "form=neuron", "kernels", "complete")
	if checked := s.runJSON("arrowfit learners check perceptron"); checked["passed"] != true {
		t.Error(checked)
	}
}

func TestHostAndPluginLogIntoOneStream(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 100))
	p := s.start("train d.parquet -t label -o m --log-format json --log-level debug --learner " + faultyPlugin(t))
	p.status()
	seen := map[string]bool{}
	for line := range strings.Lines(p.stderr.String()) {
		var entry struct{ Level, Learner, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		seen[entry.Level+" "+entry.Learner+" "+entry.Message], seen[entry.Level] = true, true
	}
	if !seen["debug  training"] || !seen["info faulty my last words"] || !seen["error"] {
		t.Error(&p.stderr)
	}
}

// Each folder of testdata/models holds models that a released version saved, and what they predicted.
func TestSavedModelsKeepOpening(t *testing.T) {
	s := newShell(t)
	models, _ := filepath.Glob(filepath.Join(testkit.Root(), "testdata", "models", "*", "*.afm"))
	if len(models) == 0 {
		t.Fatal("no models")
	}
	for _, path := range models {
		flags := " --probabilities"
		if strings.Contains(filepath.Base(path), "regress") {
			flags = ""
		}
		s.run("arrowfit predict " + path + " " + filepath.Join(filepath.Dir(path), "rows.csv") + flags + " -o now.csv")
		now, then := strings.FieldsFunc(s.read("now.csv"), isBreak), strings.FieldsFunc(s.run("cat "+strings.TrimSuffix(path, ".afm")+".csv").stdout.String(), isBreak)
		if len(now) != len(then) {
			t.Fatalf("%s: %d cells, want %d", path, len(now), len(then))
		}
		for i := range then {
			a, errA := strconv.ParseFloat(now[i], 64)
			b, errB := strconv.ParseFloat(then[i], 64)
			if now[i] != then[i] && (errA != nil || errB != nil || math.Abs(a-b) > 1e-4) {
				t.Fatalf("%s, cell %d: %s, want %s", path, i, now[i], then[i])
			}
		}
	}
}

func isBreak(r rune) bool { return r == ',' || r == '\n' }

func faultyPlugin(t *testing.T) string {
	return testkit.Build(t, "./internal/cli/testdata/arrowfit-learner-faulty")
}

func TestValuesThatLookAlikeAreNamed(t *testing.T) {
	s := newShell(t)
	s.run(`printf 'city,size,label\nOslo,1,yes\nOslo.,2,no\nOslo,3,YES\nBern,4,no\n' > a.csv`)
	s.wantText(s.run("arrowfit train a.csv -t LABEL -o a.afm").stderr.String(), `"LABEL" has both "YES" and "yes"`, `"city" has both "Oslo" and "Oslo."`)
}
