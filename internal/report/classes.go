package report

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/metrics"
)

// The most classes in a drawn matrix, and in one that fits a narrow card.
const (
	mostMatrixClasses = 30
	mostNarrowClasses = 10
)

const mostMistakes = 12

func (p *page) addClassification(e *arrowfit.Evaluation) {
	if e.UnseenLabels > 0 {
		p.Basis += fmt.Sprintf(" Rows with a label never seen in training, all counted as errors: %s.", whole(e.UnseenLabels))
	}
	if e.Positive != "" {
		p.Basis += fmt.Sprintf(" The positive class is “%s”.", shorten(e.Positive, legendWidth))
	}
	if e.Threshold > 0 {
		p.Basis += fmt.Sprintf(" It is predicted from a probability of %.4g on.", e.Threshold)
	}
	if e.Confusion != nil {
		p.Cards = append(p.Cards, confusionCard(e.Classification))
	}
	if e.ROCAUC != nil {
		p.Cards = append(p.Cards, buildROCCard(e), buildPRCard(e), buildLiftCard(e))
	}
	if len(e.Calibration) > 0 {
		p.Cards = append(p.Cards, buildCalibrationCard(e.Classification))
	}
}

// mistake is a cell of the confusion matrix off its diagonal.
type mistake struct {
	actual, predicted int
	rows              float64
}

// mistakesOf returns the cells that are not empty, the fullest first.
func mistakesOf(confusion [][]float64) (mistakes []mistake) {
	for actual, row := range confusion {
		for predicted, rows := range row {
			if actual != predicted && rows > 0 {
				mistakes = append(mistakes, mistake{actual, predicted, rows})
			}
		}
	}
	slices.SortStableFunc(mistakes, func(a, b mistake) int { return cmp.Compare(b.rows, a.rows) })
	return mistakes
}

// matrixClasses returns the classes to draw: if not all fit, those of the commonest mistakes.
func matrixClasses(confusion [][]float64) (classes []int) {
	add := func(class int) {
		if len(classes) < mostMatrixClasses && !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	for _, m := range mistakesOf(confusion) {
		add(m.actual)
		add(m.predicted)
	}
	for class := range confusion {
		add(class)
	}
	slices.Sort(classes)
	return classes
}

func confusionCard(c *arrowfit.Classification) card {
	classes := matrixClasses(c.Confusion)
	result := card{Title: "Confusion matrix", Chart: newChart("predicted", "true"), Wide: len(classes) > mostNarrowClasses,
		Note: "Rows of each true class by their prediction. A darker cell holds a larger share of its class."}
	if len(classes) < len(c.Confusion) {
		result.Note += fmt.Sprintf(" Of %s classes, it shows the %d in the commonest mistakes.", whole(len(c.Confusion)), len(classes))
	}
	matrix := result.Chart
	if result.Wide {
		matrix.width, matrix.height = 2*chartWidth, vg.Length(90+14*len(classes))
	}
	var names []string
	for _, class := range classes {
		names = append(names, c.PerClass[class].Class)
	}
	cell := nameMatrix(matrix, names)
	for i, actual := range classes {
		for j, predicted := range classes {
			x, y, rows := float64(j), -float64(i), c.Confusion[actual][predicted]
			shade, lettering := cellShades(rows/c.PerClass[actual].Support, i == j)
			matrix.box(shade, at(x-0.47, y-0.46), at(x+0.47, y+0.46))
			if count := amount(rows); rows > 0 {
				matrix.label(count, lettering, min(max(fontSize-1, cell/8), 1.5*cell/vg.Length(len(count))), at(x, y))
			}
		}
	}
	return result
}

// nameMatrix names the rows and columns, and returns the width that is left for
// a cell. Columns' names that would touch stand upright.
func nameMatrix(matrix *chart, names []string) (cell vg.Length) {
	nameAxis(&matrix.X, names, 1)
	nameAxis(&matrix.Y, names, -1)
	style, longest := &matrix.X.Tick.Label, vg.Length(0)
	for _, name := range names {
		longest = max(longest, style.Width(axisLabel(name)))
	}
	matrix.width = max(matrix.width, longest+chartHeight)
	if cell = (matrix.width - longest - 3*fontSize) / vg.Length(len(names)); longest > 0.9*cell {
		style.Rotation, style.XAlign, style.YAlign = math.Pi/2, text.XRight, text.YCenter
		matrix.height += longest
	}
	return cell
}

// cellShades returns the colours of a cell that holds a share of its class, and of its text.
func cellShades(share float64, right bool) (fill, lettering color.NRGBA) {
	if !(share > 0) {
		return rgb(0xf5f6f8), ink
	}
	if fill, lettering = orange, ink; right {
		fill = blue
	}
	// The root lets rare mistakes show.
	if fill.A = uint8(30 + 225*math.Sqrt(min(share, 1))); right && share > 0.45 {
		lettering = rgb(0xffffff)
	}
	return fill, lettering
}

// classCards lists each class's figures, and the mistakes that a large matrix hides.
func classCards(c *arrowfit.Classification) []card {
	scores, note := c.PerClass, ""
	if len(scores) > mostMatrixClasses {
		absent := func(s arrowfit.ClassScore) float64 { return 1 - math.Ceil(min(s.Support, 1)) }
		scores = slices.SortedStableFunc(slices.Values(scores), func(a, b arrowfit.ClassScore) int {
			return cmp.Or(cmp.Compare(absent(a), absent(b)), cmp.Compare(a.F1, b.F1))
		})
		note = "Of the classes that occur, the lowest F1 comes first."
	}
	if c.Confusion == nil {
		note += fmt.Sprintf(" There is no confusion matrix for more than %s classes.", whole(metrics.MaxConfusionClasses))
	}
	var rows [][]string
	for _, s := range scores {
		rows = append(rows, []string{s.Class, share(s.Precision), share(s.Recall), fmt.Sprintf("%.3f", s.F1), amount(s.Support)})
	}
	cards := []card{{Title: "Classes", Note: note, Table: newTable([]string{"class", "precision", "recall", "F1", "rows"}, rows)}}
	mistakes := mistakesOf(c.Confusion)
	if len(scores) <= mostNarrowClasses || len(mistakes) == 0 {
		return cards
	}
	rows = nil
	for _, m := range mistakes[:min(len(mistakes), mostMistakes)] {
		actual, predicted := c.PerClass[m.actual], c.PerClass[m.predicted]
		rows = append(rows, []string{shorten(actual.Class, titleWidth) + " → " + shorten(predicted.Class, titleWidth), amount(m.rows), share(m.rows / actual.Support)})
	}
	return append(cards, card{Title: "Commonest mistakes", Table: newTable([]string{"true → predicted", "rows", "of the class"}, rows)})
}
