package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/model"
)

// maxPlottedColumns is the most bars in a chart of columns, and maxDriftRows the most rows of the drift table.
const (
	maxPlottedColumns = 12
	maxDriftRows      = 200
)

func describeTruncation(shownCount, totalCount int) string {
	if shownCount == totalCount {
		return ""
	}
	return fmt.Sprintf(" These are the top %d of %s.", shownCount, whole(totalCount))
}

func buildImportanceCards(target model.Target, insight *arrowfit.Insight) []card {
	top := insight.Importance[:min(len(insight.Importance), maxPlottedColumns)]
	if len(top) == 0 {
		return nil
	}
	var names []string
	for _, entry := range top {
		names = append(names, entry.Column)
	}
	c := newRowChart("rise in "+model.ListMetrics(target.Task)[0].Title(), names)
	for row, entry := range top {
		c.addBar(blue, row, entry.LossIncrease)
	}
	note := "How much worse the model does on a sample when one column is shuffled." + describeTruncation(len(top), len(insight.Importance))
	return []card{{Title: "Column importance", Note: note, Chart: c}}
}

// buildEffectCards plots the effects on one scale, so that a small effect looks small.
func buildEffectCards(insight *arrowfit.Insight) (cards []card) {
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, effect := range insight.Effects {
		for _, prediction := range effect.Predictions {
			low = min(low, at(0, prediction).Y)
			high = max(high, at(0, prediction).Y)
		}
	}
	for _, effect := range insight.Effects {
		subject := "prediction"
		axisTitle := "mean prediction"
		if effect.Class != "" {
			subject = "probability of “" + shorten(effect.Class, legendWidth) + "”"
			axisTitle = "mean probability"
		}
		c, axis := plotEffect(effect, axisTitle)
		axis.Min = low - (high-low)/20
		axis.Max = high + (high-low)/20
		note := "The mean " + subject + " if every row had this value."
		cards = append(cards, card{Title: "Effect of “" + shorten(effect.Column, legendWidth) + "”", Note: note, Chart: c})
	}
	return cards
}

// plotEffect returns the chart of effect, and its axis of predictions.
func plotEffect(effect arrowfit.Effect, axisTitle string) (*chart, *plot.Axis) {
	if len(effect.Categories) > 0 {
		order := make([]int, len(effect.Categories))
		floats.ArgsortStable(slices.Clone(effect.Predictions), order)
		slices.Reverse(order)
		names := make([]string, len(order))
		for row, i := range order {
			names[row] = effect.Categories[i]
		}
		c := newRowChart(axisTitle, names)
		c.height = max(c.height, chartHeight*3/4)
		c.Add(&plotter.Grid{Horizontal: gridLine})
		for row, i := range order {
			c.dots(blue, 3.5, at(effect.Predictions[i], -float64(row)))
		}
		return c, &c.X
	}
	points := make(plotter.XYs, len(effect.Values))
	for i, value := range effect.Values {
		points[i] = at(value, effect.Predictions[i])
	}
	c := newGridChart(axisLabel(effect.Column), axisTitle)
	c.line(blue, 1.8, points...)
	c.dots(blue, 2.5, points...)
	switch effect.Kind {
	case cells.Time:
		c.X.Tick.Marker = plot.TickerFunc(getTimeTicks)
	case cells.Boolean:
		nameAxis(&c.X, []string{"false", "true"}, 1)
	}
	return c, &c.Y
}

// getTimeTicks labels three instants between low and high, which are seconds since 1970.
func getTimeTicks(low, high float64) (ticks []plot.Tick) {
	layout := time.DateOnly
	if high-low < 3*24*3600 {
		layout = "01-02 15:04"
	}
	for _, fraction := range []float64{0.15, 0.5, 0.85} {
		seconds := low + fraction*(high-low)
		ticks = append(ticks, plot.Tick{Value: seconds, Label: time.Unix(int64(seconds), 0).UTC().Format(layout)})
	}
	return ticks
}

func (p *page) addDrift(m *arrowfit.Model, columns []arrowfit.Drift) {
	if len(m.Profiles) == 0 {
		p.Cards = append(p.Cards, card{Title: "Drift", Note: "Not measured: the model is from an earlier version, and has no training distribution."})
	}
	if len(columns) == 0 {
		return
	}
	const maxWarnings = 3
	drifted := drift.ListDrifted(columns)
	for _, column := range drifted[:min(len(drifted), maxWarnings)] {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Drift in “%s”: %s.", shorten(column.Column, legendWidth), column.Reason))
	}
	if len(drifted) > maxWarnings {
		p.Warnings = append(p.Warnings, fmt.Sprintf("In all, %s columns have drifted.", whole(len(drifted))))
	}
	p.Cards = append(p.Cards, buildStabilityCard(drift.SortByPSI(columns)))
}

func buildStabilityCard(sorted []arrowfit.Drift) card {
	top := sorted[:min(len(sorted), maxPlottedColumns)]
	var names []string
	for _, column := range top {
		names = append(names, column.Column)
	}
	c := newRowChart("population stability index", names)
	for row, column := range top {
		c.addBar(faint, row, column.RawPSI)
		if column.Drifted {
			c.addBar(orange, row, column.PSI)
		} else {
			c.addBar(blue, row, column.PSI)
		}
	}
	c.addReferenceLine(at(drift.WarningPSI, c.Y.Min), at(drift.WarningPSI, c.Y.Max))
	c.X.Max *= 1.05
	c.key("within sampling noise", faint)
	c.key("beyond it", blue)
	if slices.ContainsFunc(top, func(column arrowfit.Drift) bool { return column.Drifted }) {
		c.key("drifted", orange)
	}
	note := "How far each column is from its training distribution. Past the dashed line it has drifted." + describeTruncation(len(top), len(sorted))
	return card{Title: "Drift", Note: note, Chart: c}
}

func buildDriftTableCard(sorted []arrowfit.Drift) card {
	top := sorted[:min(len(sorted), maxDriftRows)]
	formatChange := func(trainingRate, rate float64) string {
		if trainingRate == 0 && rate == 0 {
			return "–"
		}
		return fmt.Sprintf("%.1f%% → %.1f%%", 100*trainingRate, 100*rate)
	}
	var rows [][]string
	for _, column := range top {
		status := "stable"
		if column.Drifted {
			status = "drifted"
		}
		rows = append(rows, []string{
			column.Column,
			status,
			fmt.Sprintf("%.3f", column.PSI),
			whole(column.OutOfRange),
			formatChange(column.TrainingMissingRate, column.MissingRate),
			formatChange(column.TrainingUnknownRate, column.UnknownRate),
		})
	}
	return card{
		Title: "Drift by column",
		Note:  "Rates go from the training rows to these." + describeTruncation(len(top), len(sorted)),
		Wide:  true,
		Table: newTable([]string{"column", "status", "PSI", "out of range", "missing", "unknown"}, rows),
	}
}
