package report

import (
	"fmt"
	"image/color"
	"io"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/model"
)

// Comparison writes the page of a comparison of learners.
func Comparison(w io.Writer, c *arrowfit.Comparison) error {
	p := &page{
		Kind:  "Comparison report",
		Title: "Learners for “" + shorten(c.Target, titleWidth) + "”",
		Basis: fmt.Sprintf("Figures are means on held-out test rows, over %s, which were the same for every learner.", legible(c.DescribeSplits())),
	}
	if c.Positive != "" {
		p.Basis += fmt.Sprintf(" The positive class is “%s”.", shorten(c.Positive, legendWidth))
	}
	p.Warnings = c.Warnings
	for _, r := range c.Results {
		if r.Learner == c.Best {
			mean, _ := r.Score()
			p.Figures = []figure{
				{Name: "Best learner", Value: shorten(c.Best, legendWidth)},
				{Name: "Its " + c.Metric.Title(), Value: formatMetric(c.Metric, mean), Baseline: formatMetric(c.Metric, c.Baseline[c.Metric])},
			}
		}
	}
	p.Figures = append(p.Figures, figure{Name: "Learners", Value: whole(len(c.Results))}, figure{Name: "Rows", Value: whole(c.Rows)})
	p.Cards = []card{{
		Title: "Test " + c.Metric.Title(),
		Note:  "Bars are 95% Student intervals, and small dots single splits. The result is a paired test against the best learner.",
		Chart: intervalChart(c),
	}}
	if c.HasNeuronFigures {
		p.Cards = append(p.Cards, buildNeuronCard(c))
	}
	p.Cards = append(p.Cards, buildMetricsCard(c))
	p.addColumnNotes(c.Ignored, nil)
	return p.write(w)
}

// buildMetricsCard lists every metric of each learner, and of a constant prediction.
func buildMetricsCard(c *arrowfit.Comparison) card {
	others := slices.DeleteFunc(model.ListMetrics(c.Task), func(metric model.Metric) bool {
		_, isDefined := c.Baseline[metric]
		return metric == c.Metric || !isDefined
	})
	heading := []string{"learner", c.Metric.Title(), "result"}
	for _, metric := range others {
		heading = append(heading, metric.Title())
	}
	formatOthers := func(values model.MetricValues) (cells []string) {
		for _, metric := range others {
			cells = append(cells, formatMetric(metric, values[metric]))
		}
		return cells
	}
	var rows [][]string
	for _, r := range c.Results {
		mean, halfWidth := r.Score()
		result, _ := standing(r, c.Best)
		score := formatMetric(c.Metric, mean) + " ± " + formatMetric(c.Metric, halfWidth)
		rows = append(rows, slices.Concat([]string{r.Learner, score, result}, formatOthers(r.Metrics), []string{fmt.Sprintf("%.3f", r.Seconds)}))
	}
	constant := []string{"a constant", formatMetric(c.Metric, c.Baseline[c.Metric]), "baseline"}
	rows = append(rows, slices.Concat(constant, formatOthers(c.Baseline), []string{""}))
	return card{Title: "Metrics", Note: "Seconds are for one fit.", Wide: true, Table: newTable(append(heading, "seconds"), rows)}
}

// buildNeuronCard lists the figures by which single neurons are compared with small networks.
func buildNeuronCard(c *arrowfit.Comparison) card {
	var rows [][]string
	for _, r := range c.Results {
		reduction := "–"
		if r.HasRw() {
			reduction = fmt.Sprintf("%.0f%%", r.Rw)
		}
		rows = append(rows, []string{r.Learner, amount(r.Weights), reduction, fmt.Sprintf("%.1f (%d of %d)", r.Epochs, r.Reached, c.Runs)})
	}
	goal := evaluation.GetScoreMetric(c.Task)
	return card{
		Title: "Weights and epochs",
		Note: fmt.Sprintf("Rw is the saving in weights against a perceptron with a hidden layer of %d. Epochs are those taken to reach %s %s "+
			"on held-out rows; brackets say in how many splits that happened.", c.Hidden, goal.Title(), formatMetric(goal, c.Reach)),
		Table: newTable([]string{"learner", "weights", "Rw", "epochs"}, rows),
	}
}

// standing says how a learner did against the best one, in words and as a colour.
func standing(r arrowfit.Result, best string) (string, color.NRGBA) {
	if r.Learner == best {
		return "best", green
	} else if r.WithinNoise {
		return "within the noise", blue
	}
	return "worse", orange
}

// intervalChart names each learner above its bar, where there is room for its options.
func intervalChart(comparison *arrowfit.Comparison) *chart {
	score := comparison.Metric.Title()
	unit := 1.0
	if comparison.Metric == model.Accuracy || comparison.Metric == model.BalancedAccuracy {
		score += " (%)"
		unit = 100
	}
	c, keyed := newRowChart(score, make([]string, len(comparison.Results))), map[string]bool{}
	c.height += vg.Length(rowHeight * len(comparison.Results))
	for i, r := range comparison.Results {
		y := -float64(i) - 0.1
		for _, split := range r.Scores {
			c.dots(grey, 1.5, at(unit*split, y-0.22))
		}
		mean, halfWidth := r.Score()
		verdict, shade := standing(r, comparison.Best)
		c.line(shade, 3, at(unit*(mean-halfWidth), y), at(unit*(mean+halfWidth), y))
		c.dots(shade, 4, at(unit*mean, y))
		if !keyed[verdict] {
			keyed[verdict] = true
			c.key(verdict, shade)
		}
	}
	for i, r := range comparison.Results {
		c.label(shorten(r.Learner, titleWidth), ink, fontSize, at(c.X.Min/2+c.X.Max/2, 0.22-float64(i)))
	}
	return c
}
