package report

import (
	"fmt"
	"strconv"

	"gonum.org/v1/plot/plotter"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/model"
)

func buildROCCard(e *arrowfit.Evaluation) card {
	c := newGridChart("false positive rate", "true positive rate")
	c.diagonal(0, 1)
	c.line(blue, 1.8, curve(e.ROC)...)
	return card{Title: "ROC curve", Note: "A constant prediction gives the dashed line.", Chart: c}
}

func buildPRCard(e *arrowfit.Evaluation) card {
	c := newGridChart("recall", "precision")
	c.Y.Min = 0
	c.Y.Max = 1
	positiveRate := e.Baseline[model.PRAUC]
	c.addReferenceLine(at(0, positiveRate), at(1, positiveRate))
	c.line(blue, 1.8, curve(e.PR)...)
	for _, class := range e.PerClass {
		if class.Class == e.Positive && class.Recall > 0 {
			c.dots(orange, 4, at(class.Recall, class.Precision))
			c.key("the model's predictions", orange)
		}
	}
	return card{Title: "Precision and recall", Note: "Each threshold gives a point. The dashed line is the share of positives.", Chart: c}
}

func buildLiftCard(e *arrowfit.Evaluation) card {
	c := newGridChart("tenth of the rows, the most probable first", "lift")
	names := make([]string, len(e.Deciles))
	for i, decile := range e.Deciles {
		names[i] = strconv.Itoa(i + 1)
		c.box(blue, at(float64(i)-0.38, 0), at(float64(i)+0.38, decile.Lift))
	}
	c.addReferenceLine(at(-0.5, 1), at(float64(len(names))-0.5, 1))
	nameAxis(&c.X, names, 1)
	note := fmt.Sprintf("The share of positives, relative to that of all rows. The first tenth holds %.0f%% of them.", 100*e.Deciles[0].Recall)
	return card{Title: "Lift by decile", Note: note, Chart: c}
}

// buildCalibrationCard plots the positive class if it was ranked, and otherwise the predicted class.
func buildCalibrationCard(classification *arrowfit.Classification) card {
	points := curve(classification.Calibration)
	c := newGridChart("probability of the predicted class", "share that was right")
	note := "Under the dashed line the model is too sure of itself. A dot may stand for few rows."
	limit := 1.0
	if len(classification.Deciles) > 0 {
		c = newGridChart("probability of the positive class", "share of positives")
		note = "Each dot is a tenth of the rows. True probabilities lie on the dashed line; a flatter curve is overconfident."
		// The probabilities of a rare class are all small.
		_, maxX, _, maxY := plotter.XYRange(points)
		limit = min(1, 1.1*max(maxX, maxY))
	}
	c.diagonal(0, limit)
	c.line(blue, 1.5, points...)
	c.dots(blue, 2.8, points...)
	return card{Title: "Calibration", Note: note, Chart: c}
}
