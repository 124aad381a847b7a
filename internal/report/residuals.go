package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/arrowfit/arrowfit"
)

const (
	residualGroupCount = 10
	// minResidualGroupRows is the fewest rows whose mean residual is drawn.
	minResidualGroupRows = 10
	histogramBinCount    = 31
)

// buildFitCards plots a regression's predictions against the true values, and its residuals.
func buildFitCards(insight *arrowfit.Insight) []card {
	if len(insight.Values) == 0 {
		return nil
	}
	points := make(plotter.XYs, len(insight.Values))
	residuals := make(plotter.XYs, len(insight.Values))
	for i, value := range insight.Values {
		points[i] = at(insight.Targets[i], value)
		residuals[i] = at(value, points[i].X-points[i].Y)
	}
	fit := newGridChart("actual", "predicted")
	fit.cloud(blue, points)
	fit.diagonal(min(fit.X.Min, fit.Y.Min), max(fit.X.Max, fit.Y.Max))
	return []card{
		{Title: "Predicted against actual", Note: "An exact prediction lies on the dashed line." + sampleNote(insight), Chart: fit},
		{Title: "Residuals against predictions", Note: "A trend shows bias, and a funnel shows errors that grow with the prediction.", Chart: plotResiduals(residuals)},
		{Title: "Distribution of residuals", Note: "The outer bars also hold the 1% of residuals that lie farthest out.", Chart: plotResidualHistogram(residuals)},
	}
}

func plotResiduals(residuals plotter.XYs) *chart {
	c := newGridChart("predicted", "actual − predicted")
	c.cloud(blue, residuals)
	c.addReferenceLine(at(c.X.Min, 0), at(c.X.Max, 0))
	groupCount := min(residualGroupCount, len(residuals)/minResidualGroupRows)
	if groupCount < 2 {
		return c
	}
	sorted := slices.SortedFunc(slices.Values(residuals), func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
	means := make(plotter.XYs, groupCount)
	for i := range means {
		group := sorted[len(sorted)*i/groupCount : len(sorted)*(i+1)/groupCount]
		for _, point := range group {
			means[i].X += point.X / float64(len(group))
			means[i].Y += point.Y / float64(len(group))
		}
	}
	c.line(orange, 2, means...)
	c.key("mean residual", orange)
	return c
}

func plotResidualHistogram(residuals plotter.XYs) *chart {
	magnitudes := make([]float64, len(residuals))
	for i, point := range residuals {
		magnitudes[i] = max(point.Y, -point.Y)
	}
	slices.Sort(magnitudes)
	limit := magnitudes[len(magnitudes)*99/100]
	if limit < 1/farthest {
		limit = 1
	}
	binWidth := 2 * limit / histogramBinCount
	var counts [histogramBinCount]float64
	for _, point := range residuals {
		counts[int(min(max((point.Y+limit)/binWidth, 0), histogramBinCount-1))]++
	}
	c := newGridChart("actual − predicted", "rows")
	for bin, count := range counts {
		left := float64(bin)*binWidth - limit
		c.box(blue, at(left+0.05*binWidth, 0), at(left+0.95*binWidth, count))
	}
	return c
}
