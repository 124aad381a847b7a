package cli

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// newDecisionShell returns a shell with d.csv, in which label is noise and amount follows from income.
func newDecisionShell(t *testing.T) *shell {
	s := newShell(t)
	s.put("d.csv", testkit.Generate(1, 600, "income,city,site,amount,label", func(i int, random *rand.Rand) testkit.Row {
		income := random.Float64()
		city := []string{"Oslo", "Lima", "Pune"}[i%3]
		return testkit.Row{"income": income, "city": city, "site": "a", "amount": income + random.Float64(), "label": random.IntN(10) == 0}
	}))
	return s
}

func TestDecisionOptions_BadInputNamesTheCause(t *testing.T) {
	s := newDecisionShell(t)
	const neuron = " --set form=neuron"
	s.run("head -20 d.csv > small.csv")
	s.run("arrowfit train d.csv -t label -o two.afm" + neuron + "; arrowfit train d.csv -t city -o three.afm" + neuron)
	s.run("arrowfit train d.csv -t amount -o amount.afm" + neuron + "; arrowfit train small.csv -t amount -o small.afm" + neuron)
	cases := []struct {
		arguments string
		status    int
		expected  string
	}{
		{"train d.csv -o m -t label --metric auc", exitUsage, `--metric "auc": it must be one of log_loss`},
		{"train d.csv -o m -t label --metric rmse", exitUsage, `--metric rmse is for regression, but the target "label" holds classes`},
		{"compare d.csv -t amount --metric f1", exitUsage, "--metric f1 is for classification"},
		{"evaluate amount.afm d.csv --positive a", exitUsage, `--positive "a" names a class`},
		{"train d.csv -o m -t label --positive bad", exitUsage, `--positive "bad" is not a class of the target "label": its classes are "false", "true"`},
		{"train d.csv -o m -t city --metric pr_auc", exitUsage, "name one with --positive"},
		{"train d.csv -o m -t label --split-by-group ctiy", exitFailed, `--split-by-group: the data has no column "ctiy" (did you mean "city"?)`},
		{"train d.csv -o m -t lable", exitFailed, `(did you mean "label"?)`},
		{"train d.csv -o m -t label --split-by-group site", exitFailed, "only one group"},
		{"train d.csv -o m -t label --split-by-time city", exitFailed, `row 1: rows cannot be ordered by "Oslo"`},
		{"train d.csv -o m -t label --split-by-time income --split-by-group city", exitUsage, "not both"},
		{"train d.csv -o m -t label --split-by-group label", exitUsage, "cannot be split by the target"},
		{"compare d.csv -t label --split-by-group city --folds 5", exitFailed, "has 3 groups, and these splits need at least 5"},
		{"predict two.afm d.csv -o m.csv --interval 0.9", exitUsage, "--interval needs a regression model"},
		{"predict amount.afm d.csv -o m.csv --interval 90", exitUsage, "such as 0.9"},
		{"predict amount.afm d.csv -o m.csv --interval 0.9999", exitFailed, "support a level of at most 0.99"},
		{"predict small.afm d.csv -o m.csv --interval 0.9", exitFailed, "the model has none"},
		{"predict amount.afm d.csv -o m.csv --threshold 0.5", exitUsage, "--threshold needs a classifier"},
		{"evaluate three.afm d.csv --threshold 0.5", exitUsage, "needs a model of two classes"},
		{"evaluate two.afm d.csv --threshold NaN", exitUsage, "must be a probability"},
		{"predict two.afm d.csv -o m.csv --threshold 0", exitUsage, "must be above 0"},
		{"trian", exitUsage, "Did you mean this?\n  train"},
	}
	for _, c := range cases {
		s.fail("arrowfit "+c.arguments, c.status, c.expected)
	}
}

func TestResults_StandBesideTheBaseline(t *testing.T) {
	s := newDecisionShell(t)
	trained := s.run("arrowfit train d.csv -t label -o m.afm --set form=neuron --metric accuracy")
	s.wantText(trained.stdout.String(), "held out", "(a constant: ")
	s.wantText(trained.stderr.String(), "on held-out rows, the model does not beat a constant prediction")
	evaluated := s.run("arrowfit evaluate m.afm d.csv --threshold 1")
	s.wantText(evaluated.stdout.String(), "constant", "(not beaten)", "PR AUC")
	s.wantText(evaluated.stderr.String(), `finds no row of the positive class "true"`)
	result := s.runJSON("arrowfit evaluate m.afm d.csv --threshold 1")
	if baseline := result["baseline"].(map[string]any); baseline["accuracy"] != result["accuracy"] || result["pr_auc"] == nil {
		t.Errorf("evaluation = %v, expected pr_auc and the accuracy of the baseline", result)
	}
}

func TestTerminalOutput_FitsAndOmitsWhatDoesNotApply(t *testing.T) {
	s := newDecisionShell(t)
	network := s.run("arrowfit compare d.csv -t amount --learners snp --preset fast --runs 2").stdout.String()
	neurons := s.run("arrowfit compare d.csv -t label --learners snp:form=neuron,perceptron --runs 2 --metric balanced_accuracy").stdout.String()
	for line := range strings.SplitSeq(network+neurons, "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("line is longer than 80 columns: %s", line)
		}
	}
	if strings.Contains(network, "Rw") || !strings.Contains(neurons, "Rw") {
		t.Errorf("expected Rw only for the neurons:\n%s%s", network, neurons)
	}
	if help := s.run("arrowfit train --help").stdout.String(); strings.Contains(help, "true|false") || !strings.Contains(help, "--balance ") {
		t.Errorf("unexpected help:\n%s", help)
	}
}
