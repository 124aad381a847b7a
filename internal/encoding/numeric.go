package encoding

import (
	"context"
	"math"
	"regexp"
	"sync"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
)

func newFeatureSource(width int) numberSource {
	add := func(sums *kernel.Sums, block Block) {
		if block.IsFloat64 {
			kernel.Moments(sums, ViewNumbers[float64](block, width))
		} else {
			kernel.Moments(sums, ViewNumbers[float32](block, width))
		}
	}
	return numberSource{width: width, read: Scanner.ReadNumbers, add: add}
}

// fitNumbers fits the scaling of every column that holds numbers.
func (f *fitter) fitNumbers(ctx context.Context) (err error) {
	f.moments, err = computeMoments(ctx, f.rows, newFeatureSource(f.layout.NumberCount()))
	if err != nil {
		return err
	}
	for i := range f.columns {
		c := &f.columns[i]
		if c.Kind == cells.Text {
			continue
		}
		offset := f.layout.Offsets[i].Raw
		f.reasons[i] = setMoments(c, f.moments[offset:][:c.Numbers()], f.rows.RowCount())
		if f.reasons[i] != "" || f.KeepIdentifiers || c.Kind != cells.Number || c.Length > 0 || !identifierPattern().MatchString(c.Name) {
			continue
		}
		isUnique, err := hasUniqueIntegers(f.rows, offset)
		if err != nil {
			return err
		}
		if isUnique {
			f.reasons[i] = "an identifier: a different whole number on every row"
		}
	}
	return nil
}

// setMoments sets the statistics of c, and returns the reason to ignore it, if any.
func setMoments(c *model.Column, columnMoments []moments, rowCount int64) (reason string) {
	varies := false
	for _, m := range columnMoments {
		if m.stdDev == 0 && m.missingCount > 0 && m.missingCount < rowCount && c.Numbers() == 1 {
			m = getIndicatorMoments(m)
		}
		c.Mean = append(c.Mean, m.mean)
		c.Deviation = append(c.Deviation, m.stdDev)
		c.Min = append(c.Min, m.minimum)
		c.Max = append(c.Max, m.maximum)
		c.Missing += m.missingCount
		c.Wild += m.outlierCount
		varies = varies || m.stdDev > 0
	}
	switch {
	case c.Missing == rowCount*int64(c.Numbers()):
		return reasonEmpty
	case !varies:
		return reasonConstant
	}
	return ""
}

// getIndicatorMoments scales a column that is either one value or missing to 1 or 0.
func getIndicatorMoments(m moments) moments {
	m.stdDev = m.maximum
	m.mean = 0
	if m.maximum <= minSpan {
		m.stdDev = max(1, -m.maximum)
		m.mean = max(m.maximum-m.stdDev, -maxMagnitude)
	}
	m.minimum = m.mean
	return m
}

var identifierPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:^(|#|no\.?|nr\.?|n°|index|idx|key|pk|serial|level_0|unnamed: ?0(\.\d+)?|` +
		`(row|record|line|case|obs)[ _.-]?(id|no|nr|num|number|index|idx|names?)?)$)` +
		`|(?i:(^|[ _.-])(id|uid|uuid|guid|identifier)([ _.-]|$))|[a-z0-9]I[dD]$`)
})

// hasUniqueIntegers reports whether the sampled numbers at offset are distinct integers.
func hasUniqueIntegers(rows Rows, offset int) (bool, error) {
	sampleSize := int(min(rows.RowCount(), maxSampleRows))
	seen := NewKeyCounter()
	scanner := rows.NewScanner()
	value := make([]float64, 1)
	for i := range sampleSize {
		if err := scanner.ReadNumbers(value, getSampleRow(i, sampleSize, rows.RowCount()), offset); err != nil {
			return false, err
		}
		if !isFinite(value[0]) {
			continue
		}
		if hasFraction(value[0]) || seen.Get(getFloatKey(value[0])) > 0 {
			return false, nil
		}
		seen.Add(getFloatKey(value[0]), 1)
	}
	return seen.size > sampleSize/2, nil
}

// scaler maps each number x of a row to (x - center) * scale, or to fill if it is missing.
type scaler struct {
	scaling       api.Scaling
	center, scale []float64
	fill          []float32
}

// addColumn appends the numbers of c.
func (s *scaler) addColumn(c *model.Column) {
	for k := range c.Numbers() {
		center := c.Mean[k]
		size := c.Deviation[k]
		if s.scaling == api.MinMax && size > 0 {
			center = c.Min[k]
			size = min(c.Max[k]-c.Min[k], math.MaxFloat64)
		}
		scale := invertSize(size)
		s.center = append(s.center, center)
		s.scale = append(s.scale, scale)
		s.fill = append(s.fill, float32(min(max((c.Mean[k]-center)*scale, 0), 1)))
	}
}

func invertSize(size float64) float64 {
	if size < minSpan {
		return 0
	}
	return 1 / size
}

// scaleNumbers writes src, scaled, to dst. It reports whether a value is missing.
func scaleNumbers[T cells.Float](s *scaler, dst kernel.Mat, src kernel.Matrix[T]) (hasMissing bool) {
	if s.scaling == api.MinMax {
		return kernel.Rescale(dst, src, s.center, s.scale, 0, 1, s.fill)
	}
	return kernel.Standardize(dst, src, s.center, s.scale)
}

// The bounds of the logarithmic tail of kernel.Standardize.
const (
	tailStart = 3
	tailEnd   = 20
)

// addScalingNodes is scaleNumbers in ONNX.
func (g *Graph) addScalingNodes(s *scaler, x string) string {
	scaled := g.Op("Mul", g.Op("Sub", x, g.AddDoubles(s.center)), g.AddDoubles(s.scale))
	scaled = g.Cast(g.Op("Add", scaled, g.addMissingMask(x)), onnx.Float)
	if s.scaling == api.MinMax {
		fill := g.Constant(onnx.Floats(s.fill, len(s.fill)))
		return g.Op("Where", g.Op("IsNaN", scaled), fill, g.Op("Clip", scaled, g.Scalar(0), g.Scalar(1)))
	}
	return g.Op("Where", g.Op("IsNaN", scaled), g.Scalar(0), g.addTailNodes(scaled))
}

// addMissingMask is 0 where x is finite, and NaN elsewhere.
func (g *Graph) addMissingMask(x string) string { return g.Op("Sub", x, x) }

// addIsMissingNodes is true where x is not finite.
func (g *Graph) addIsMissingNodes(x string) string {
	return g.Op("IsNaN", g.Cast(g.addMissingMask(x), onnx.Float))
}

// addTailNodes compresses magnitudes above tailStart logarithmically.
func (g *Graph) addTailNodes(x string) string {
	start := g.Scalar(tailStart)
	magnitude := g.Op("Abs", x)
	compressed := g.Op("Add", start, g.Op("Mul", start, g.Op("Log", g.Op("Div", magnitude, start))))
	tail := g.Op("Mul", g.Op("Sign", x), g.Op("Min", compressed, g.Scalar(tailEnd)))
	return g.Op("Where", g.Op("Greater", magnitude, start), tail, x)
}
