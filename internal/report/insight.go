package report

import (
	"fmt"
	"image/color"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/plotter"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/model"
)

// Beyond these, a chart could not be read.
const (
	mostKeys       = 30
	mostSectors    = 64
	mostComponents = 4
)

func sampleNote(insight *arrowfit.Insight) string {
	if int64(insight.SampleRows) < insight.Evaluation.Rows {
		return fmt.Sprintf(" From a sample of %s rows.", whole(insight.SampleRows))
	}
	return ""
}

// planeCards draws the sums of each component of a learner that decides by sectors.
func planeCards(target model.Target, insight *arrowfit.Insight) (cards []card) {
	sums := insight.Sums
	if sums == nil || len(insight.Classes) == 0 || len(sums.Values) != len(insight.Classes)*sums.Components {
		return nil
	}
	for component := range min(sums.Components, mostComponents) {
		values := make([]complex128, len(insight.Classes))
		for row := range values {
			values[row] = complex128(sums.Values[row*sums.Components+component])
		}
		title := "Sums on the complex plane"
		if sums.Components > 1 {
			title = fmt.Sprintf("Complex sums of component %d", component+1)
		}
		cards = append(cards, card{Title: title, Chart: planeChart(values, insight.Classes, target.Classes, sums.Sectors),
			Note: fmt.Sprintf("Each row's weighted sum, coloured by its true class. Which of the %s sectors it falls in decides the prediction. The farthest sums are drawn on the rim.",
				whole(sums.Sectors)) + sampleNote(insight)})
	}
	return cards
}

func planeChart(sums []complex128, classes []int32, labels []string, sectors int) *chart {
	c, radius := newChart("real part", "imaginary part"), rimOf(sums)
	c.height = chartWidth - 10 // The axes take the difference, which leaves the circle round.
	polar := func(turns float64) plotter.XY {
		sin, cos := math.Sincos(2 * math.Pi * turns)
		return at(radius*cos, radius*sin)
	}
	rim := make(plotter.XYs, 121)
	for i := range rim {
		rim[i] = polar(float64(i) / float64(len(rim)-1))
	}
	c.line(grey, 0.6, rim...)
	for sector := 0; sector < sectors && sectors <= mostSectors; sector++ {
		c.line(grey, 0.8, at(0, 0), polar(float64(sector)/float64(sectors)))
	}
	byClass := make([]plotter.XYs, len(labels)+1) // Unseen labels come first.
	for row, z := range sums {
		z *= complex(min(1, radius/cmplx.Abs(z)), 0)
		byClass[classes[row]+1] = append(byClass[classes[row]+1], at(real(z), imag(z)))
	}
	names := slices.Concat([]string{"unseen label"}, labels)
	for i, points := range byClass {
		if len(points) > 0 {
			c.cloud(classShade(i-1), points)
			if len(labels) <= mostKeys {
				c.key(names[i], classShade(i-1))
			}
		}
	}
	return c
}

// rimOf returns a radius that holds all but the farthest sums.
func rimOf(sums []complex128) float64 {
	sizes := make([]float64, len(sums))
	for i, z := range sums {
		sizes[i] = cmplx.Abs(z)
	}
	slices.Sort(sizes)
	if size := sizes[(len(sizes)-1)*98/100]; size > 0 && size < farthest {
		return 1.15 * size
	}
	return 1
}

// classShade gives neighbouring classes colours that are far apart.
func classShade(class int) color.NRGBA {
	first := []color.NRGBA{ink, blue, orange, green, rgb(0xd1344b), rgb(0x8557c9), rgb(0x8c5a3c), rgb(0x17b0c4), rgb(0xe06cb8), rgb(0xa3a819)}
	if class+1 < len(first) {
		return first[class+1]
	}
	_, hue := math.Modf(float64(class) * math.Phi)
	return color.NRGBAModel.Convert(palette.HSVA{H: hue, S: 0.75, V: 0.55 + 0.15*float64(class%3), A: 1}).(color.NRGBA)
}
