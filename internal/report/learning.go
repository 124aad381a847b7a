package report

import (
	"gonum.org/v1/plot/plotter"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/model"
)

// learningCards draws the training loss, and each figure of the checks on held-out rows.
func learningCards(t *arrowfit.Trained) (cards []card) {
	if len(t.Losses) > 0 {
		var points plotter.XYs
		for _, loss := range t.Losses {
			points = append(points, at(loss.Epoch, loss.Loss))
		}
		c := newGridChart("epoch", "loss")
		c.line(blue, 1.5, points...)
		c.dots(blue, 2, points[len(points)-1])
		c.X.Min, c.Y.Min = 0, min(0, c.Y.Min)
		cards = append(cards, card{Title: "Training loss", Chart: c, Note: "The learner's own loss on training rows. For an online rule it is the rate of mistakes."})
	}
	held := t.Training.Validation
	if held == nil || len(held.Checks) == 0 {
		return cards
	}
	if held.Checks[0].Score != nil && t.Recipe.Target.Decision.Metric != model.Accuracy {
		cards = append(cards, checkCard(held, t.Recipe.Target.Decision.Metric.Title(), func(c model.Check) float64 { return *c.Score }))
	}
	if held.Checks[0].RMSE != nil {
		return append(cards, checkCard(held, "RMSE", func(c model.Check) float64 { return *c.RMSE }))
	}
	return append(cards,
		checkCard(held, "accuracy (%)", func(c model.Check) float64 { return 100 * *c.Accuracy }),
		checkCard(held, "log loss", func(c model.Check) float64 { return *c.LogLoss }))
}

func checkCard(held *model.Validation, name string, figure func(model.Check) float64) card {
	var points plotter.XYs
	for _, check := range held.Checks {
		points = append(points, at(check.Epoch, figure(check)))
	}
	c := newGridChart("epoch", name)
	c.line(blue, 1.5, points...)
	c.dots(blue, 2, points...)
	c.dots(orange, 4, points[held.Best])
	c.key("the weights that were saved", orange)
	c.X.Min = 0
	note := "Checked on held-out rows as training went on."
	if held.StoppedEarly {
		note += " Training stopped early, as it brought no more gain."
	}
	return card{Title: "Held-out " + name, Note: note, Chart: c}
}
