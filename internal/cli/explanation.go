package cli

import (
	"fmt"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/learner"
)

// maxListedImportances is the most columns whose importance the terminal shows.
const maxListedImportances = 10

func describeImportance(p page, m *arrowfit.Model, importance []arrowfit.Importance) {
	if len(importance) == 0 {
		return
	}
	loss := "log loss"
	if m.Recipe.Target.Task == learner.Regress {
		loss = "RMSE"
	}
	p.line()
	p.line("  column", "importance (rise in "+loss+" when permuted)")
	for _, entry := range importance[:min(len(importance), maxListedImportances)] {
		text := fmt.Sprintf("%.4f", entry.LossIncrease)
		if m.Recipe.Target.Task == learner.Regress {
			text = number(entry.LossIncrease)
		}
		p.line("  "+entry.Column, text)
	}
	if remaining := len(importance) - maxListedImportances; remaining > 0 {
		p.linef("  and %d more: --json lists all", remaining)
	}
}

func describeExplanation(p page, explanation *arrowfit.Explanation) {
	switch {
	case explanation == nil:
	case explanation.Baseline == nil:
		p.item("explained", "the log-odds of each row's predicted class")
	case explanation.Class != "":
		p.item("explained", "the log-odds of %q, from %s for a typical row", explanation.Class, number(*explanation.Baseline))
	default:
		p.item("explained", "the prediction, from %s for a typical row", number(*explanation.Baseline))
	}
}
