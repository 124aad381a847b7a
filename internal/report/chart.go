package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/arrowfit/arrowfit/internal/metrics"
)

// Sizes in points. The page scales each chart to its card.
const (
	chartWidth  = 330
	chartHeight = 240
	rowHeight   = 18
	fontSize    = 10
	// labelGap separates the names of rows from their bars.
	labelGap = 6
)

var (
	ink    = rgb(0x1f2937)
	grey   = rgb(0x8a94a3)
	faint  = rgb(0xe5e8ed)
	blue   = rgb(0x2563c9)
	orange = rgb(0xe07b18)
	green  = rgb(0x1b9463)
)

var gridLine = draw.LineStyle{Color: faint, Width: 0.6}

func rgb(v uint32) color.NRGBA {
	return color.NRGBA{R: uint8(v >> 16), G: uint8(v >> 8), B: uint8(v), A: 255}
}

// chart is a plot, and the legend that the page sets under it.
type chart struct {
	*plot.Plot
	width, height vg.Length
	Keys          []key
}

type key struct{ Name, Color string }

func newChart(x, y string) *chart {
	c := &chart{Plot: plot.New(), width: chartWidth, height: chartHeight}
	c.BackgroundColor, c.X.Label.Text, c.Y.Label.Text = nil, x, y
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans(fontSize), ink, 4
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans(fontSize-1), ink
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = grey, grey, 3, 0
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	return c
}

// newGridChart is a chart of two amounts.
func newGridChart(x, y string) *chart {
	c := newChart(x, y)
	c.Add(&plotter.Grid{Vertical: gridLine, Horizontal: gridLine})
	return c
}

// newRowChart has a named row for each name. Row i, from the top, lies at y = -i.
func newRowChart(x string, names []string) *chart {
	c := newChart(x, "")
	c.height = vg.Length(48 + rowHeight*len(names))
	c.Add(&plotter.Grid{Vertical: gridLine})
	nameAxis(&c.Y, names, -1)
	c.Y.Padding = labelGap
	return c
}

// nameAxis puts the i-th name at i times the direction.
func nameAxis(axis *plot.Axis, names []string, direction float64) {
	ticks := make(plot.ConstantTicks, len(names))
	for i, name := range names {
		ticks[i] = plot.Tick{Value: direction * float64(i), Label: axisLabel(name)}
	}
	last := ticks[len(ticks)-1].Value
	axis.Tick.Marker, axis.Tick.Length, axis.Width = ticks, 0, 0
	axis.Min, axis.Max = min(0, last)-0.5, max(0, last)+0.5
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// farthest bounds what is drawn, so that no difference of two values overflows.
const farthest = 1e300

// at is the point to draw for any two numbers.
func at(x, y float64) plotter.XY {
	bound := func(v float64) float64 {
		if math.IsNaN(v) {
			return 0
		}
		return min(max(v, -farthest), farthest)
	}
	return plotter.XY{X: bound(x), Y: bound(y)}
}

func curve(points []metrics.Point) (xys plotter.XYs) {
	for _, p := range points {
		xys = append(xys, at(p.X, p.Y))
	}
	return xys
}

func (c *chart) line(shade color.Color, width vg.Length, points ...plotter.XY) {
	c.Add(&plotter.Line{XYs: points, Color: shade, Width: width})
}

// diagonal marks where both axes have the same value.
func (c *chart) diagonal(from, to float64) {
	c.addReferenceLine(at(from, from), at(to, to))
}

func (c *chart) addReferenceLine(from, to plotter.XY) {
	c.Add(&plotter.Line{XYs: plotter.XYs{from, to}, Color: grey, Width: 0.8, Dashes: []vg.Length{4, 3}})
}

// addBar draws a bar from 0 to value in a row of a chart from newRowChart.
func (c *chart) addBar(shade color.Color, row int, value float64) {
	c.box(shade, at(0, -float64(row)-0.33), at(value, -float64(row)+0.33))
}

func (c *chart) dots(shade color.Color, radius vg.Length, points ...plotter.XY) {
	c.Add(&plotter.Scatter{XYs: points, Color: shade, Radius: radius, Shape: draw.CircleGlyph{}})
}

// cloud draws many dots, through which those below can be seen.
func (c *chart) cloud(shade color.NRGBA, points plotter.XYs) {
	shade.A = 150
	c.dots(shade, 1.9, points...)
}

func (c *chart) box(shade color.Color, from, to plotter.XY) {
	c.Add(&plotter.Polygon{XYs: []plotter.XYs{{from, {X: to.X, Y: from.Y}, to, {X: from.X, Y: to.Y}}}, Color: shade})
}

// label centres text on a point.
func (c *chart) label(words string, shade color.Color, size vg.Length, point plotter.XY) {
	style := text.Style{Color: shade, Font: sans(size), XAlign: text.XCenter, YAlign: text.YCenter, Handler: c.TextHandler}
	c.Add(painter(func(canvas draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&canvas)
		canvas.FillText(style, vg.Point{X: x(point.X), Y: y(point.Y)}, words)
	}))
}

// painter is a part of a plot that takes no room of its own.
type painter func(draw.Canvas, *plot.Plot)

func (paint painter) Plot(canvas draw.Canvas, p *plot.Plot) { paint(canvas, p) }

func (c *chart) key(name string, shade color.NRGBA) {
	c.Keys = append(c.Keys, key{shorten(name, legendWidth), fmt.Sprintf("#%02x%02x%02x", shade.R, shade.G, shade.B)})
}

// SVG draws the chart. The back end escapes all its text.
func (c *chart) SVG() (template.HTML, error) {
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		// Ticks must differ in the digits that a float has.
		if size := max(math.Abs(axis.Min), math.Abs(axis.Max)); axis.Max-axis.Min <= max(size*1e-13, 1/farthest) {
			room := max(size/100, 0.01)
			axis.Min, axis.Max = axis.Min-room, axis.Max+room
		}
	}
	canvas := &measuringCanvas{Canvas: vgsvg.New(c.width, c.height)}
	c.Draw(draw.New(canvas))
	var document strings.Builder
	_, err := canvas.WriteTo(&document)
	_, element, _ := strings.Cut(document.String(), "<svg") // An XML prologue has no place in HTML.
	return template.HTML("<svg" + canvas.fixTextWidths(element)), err
}

// measuringCanvas records the width that the layout assumed for each text. A browser
// without the layout's font would otherwise draw a label wider, and under its bar.
type measuringCanvas struct {
	*vgsvg.Canvas
	textWidths []vg.Length
}

// FillString implements vg.Canvas.
func (c *measuringCanvas) FillString(face font.Face, point vg.Point, content string) {
	c.textWidths = append(c.textWidths, face.Width(content))
	c.Canvas.FillString(face, point, content)
}

// fixTextWidths gives each text element of the canvas's markup its recorded width.
func (c *measuringCanvas) fixTextWidths(markup string) string {
	parts := strings.Split(markup, "<text ")
	for i, width := range c.textWidths {
		parts[i+1] = fmt.Sprintf(`textLength="%.2f" lengthAdjust="spacingAndGlyphs" %s`, width, parts[i+1])
	}
	return strings.Join(parts, "<text ")
}

// roundTicks puts ticks at multiples of 1, 2 or 5 times a power of ten. The
// library's own give equal labels to a narrow range far from 0.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	size, most := max(math.Abs(low), math.Abs(high)), 6.0
	if size/(high-low) > 1e4 || size >= 1e6 || size < 1e-3 { // The labels are long.
		most = 4
	}
	power := math.Floor(math.Log10((high - low) / most))
	steps := []float64{1, 2, 5, 10, 20}
	unit := math.Pow(10, power)
	step := unit * steps[max(0, slices.IndexFunc(steps, func(s float64) bool { return s*unit*most >= high-low }))]
	digits := int(math.Log10(size)-power) + 2
	if size < 1e6 {
		digits = max(digits, 6)
	}
	for i := math.Ceil(low/step - 1e-9); i*step <= high+step*1e-9; i++ {
		value := float64(int64(i)) * step // A whole number has no -0.
		ticks = append(ticks, plot.Tick{Value: min(max(value, low), high), Label: strconv.FormatFloat(value, 'g', min(digits, 15), 64)})
	}
	return ticks
}
