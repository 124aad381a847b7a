package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// describeComparison writes a page that fits in 80 columns, unless a learner's label is long.
func describeComparison(p page, c *arrowfit.Comparison) {
	p.linef("Compared %s on %s of %s", count(len(c.Results), "learner"), c.DescribeSplits(), count(c.Rows, "row"))
	describeIgnored(p, c.Ignored)
	describeSkipped(p, c.Unlabelled, 0)
	if c.Positive != "" && (c.Metric == model.F1 || c.Metric.NeedsRanking()) {
		p.item("positive class", "%s", c.Positive)
	}
	second := c.GetSecondMetric()
	p.line()
	p.line("  learner", c.Metric.Title(), second.Title(), "seconds", "result")
	for _, r := range c.Results {
		mean, halfWidth := r.Score()
		score := evaluation.FormatValue(c.Metric, mean) + " ± " + formatHalfWidth(c.Metric, halfWidth)
		p.line("  "+getResultTitle(r), score, evaluation.FormatValue(second, r.Metrics[second]), fmt.Sprintf("%.3f", r.Seconds), describeStanding(r, c.Best))
	}
	p.line("  a constant", evaluation.FormatValue(c.Metric, c.Baseline[c.Metric]), evaluation.FormatValue(second, c.Baseline[second]), "", "baseline")
	p.line()
	p.line("Values are means on test rows, ± is a 95% interval, and seconds are for one fit.")
	if c.HasNeuronFigures {
		describeNeuronFigures(p, c)
	}
}

func formatHalfWidth(metric model.Metric, halfWidth float64) string {
	if (metric == model.RMSE || metric == model.MAE) && halfWidth < 100 {
		return fmt.Sprintf("%.2g", halfWidth)
	}
	if metric == model.RMSE || metric == model.MAE {
		return number(math.Round(halfWidth))
	}
	return strings.TrimSuffix(evaluation.FormatValue(metric, halfWidth), "%")
}

func getResultTitle(r arrowfit.Result) string {
	if r.Form != "" && !strings.Contains(r.Learner, learner.FormOption+"=") {
		return r.Learner + " (" + r.Form + ")"
	}
	return r.Learner
}

func describeStanding(r arrowfit.Result, best string) string {
	switch {
	case r.Learner == best:
		return "best"
	case r.WithinNoise:
		return "within the noise"
	}
	return "worse"
}

// describeNeuronFigures writes the figures by which single neurons are compared with small networks.
func describeNeuronFigures(p page, c *arrowfit.Comparison) {
	p.line()
	p.line("  learner", "weights", "Rw", "epochs")
	for _, r := range c.Results {
		weights := fmt.Sprintf("%.0f", r.Weights)
		reduction := fmt.Sprintf("%.0f%%", r.Rw)
		if r.Weights != r.EffectiveWeights {
			weights += fmt.Sprintf(" (%.0f)", r.EffectiveWeights)
			reduction += fmt.Sprintf(" (%.0f%%)", r.RwEffective)
		}
		if !r.HasRw() {
			reduction = "-"
		}
		epochs := fmt.Sprintf("%.1f", r.Epochs)
		if r.Reached < c.Runs {
			epochs = ">" + epochs
		}
		p.line("  "+getResultTitle(r), weights, reduction, epochs)
	}
	goal := "accuracy " + percent(c.Reach)
	if c.Task == learner.Regress {
		goal = fmt.Sprintf("R² %.3f", c.Reach)
	}
	p.line()
	p.linef("Rw is the saving in weights against a perceptron with %s.", count(c.Hidden, "hidden unit"))
	p.line("Brackets count effective weights.")
	p.linef("Epochs are those taken to reach %s on held-out rows.", goal)
	p.line("A > marks a learner that did not always reach it.")
}
