package report

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/metrics"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// classifier is a run with a column and a class of each name. It takes every third row for the next class.
func classifier(names ...string) *arrowfit.Trained {
	verdict := &pipeline.Predictions{Probabilities: make([][]float32, len(names))}
	insight := &arrowfit.Insight{SampleRows: 3 * len(names), Sums: &learner.Sums{Sectors: len(names), Components: 1}}
	for row := range insight.SampleRows {
		class := row / 3
		predicted := (class + row%3/2) % len(names)
		verdict.Classes, verdict.Predicted = append(verdict.Classes, int32(class)), append(verdict.Predicted, int32(predicted))
		for other := range names {
			verdict.Probabilities[other] = append(verdict.Probabilities[other], 0.3/float32(len(names)-1))
		}
		verdict.Probabilities[predicted][row] = 0.7
		insight.Sums.Values = append(insight.Sums.Values, complex(float32(class), float32(row%3)))
	}
	tally := metrics.NewClassifier(model.Target{Classes: names}, true)
	tally.Add(verdict)
	insight.Evaluation, insight.Classes = &arrowfit.Evaluation{Rows: int64(insight.SampleRows), Classification: tally.Result()}, verdict.Classes
	t := &arrowfit.Trained{Insight: insight, Losses: []arrowfit.Loss{{Epoch: 1, Loss: 0.5}}, Model: &arrowfit.Model{
		Learner: model.Learner{Name: names[0], Options: learner.Values{names[0]: names[1]}},
		Recipe:  model.Recipe{Target: model.Target{Name: names[0], Task: learner.Classify, Classes: names}},
	}}
	for i, name := range names {
		insight.Importance = append(insight.Importance, arrowfit.Importance{Column: name, LossIncrease: 1 / float64(i+1)})
	}
	insight.Evaluation.Drift = []arrowfit.Drift{{Column: names[0], PSI: 1, RawPSI: 1.1, Drifted: true, Reason: "it has moved"}}
	insight.Effects = []arrowfit.Effect{
		{Column: names[0], Categories: names[:2], Predictions: []float64{0.1, 0.2}, Class: names[1]},
		{Column: names[1], Kind: "time", Values: []float64{1.6e9, 1.7e9}, Predictions: []float64{0.3, 0.2}, Class: names[1]},
	}
	t.Profiles = make([]model.ColumnProfile, 1)
	t.Gaps, t.Recipe.Ignored = []pipeline.Gap{{Column: names[0], Missing: 1}}, []model.Ignored{{Name: names[0], Reason: names[1]}}
	return t
}

// regression is a run that has the values in every place where a number is drawn.
func regression(values ...float64) *arrowfit.Trained {
	held := &model.Validation{Rows: 7}
	t := &arrowfit.Trained{
		Model:   &arrowfit.Model{Recipe: model.Recipe{Target: model.Target{Task: learner.Regress}}, Training: model.Training{Validation: held}},
		Insight: &arrowfit.Insight{Targets: values, Values: values, Evaluation: &arrowfit.Evaluation{Regression: &arrowfit.Regression{RMSE: values[0]}}},
	}
	t.Insight.Effects = []arrowfit.Effect{{Column: "x", Values: values, Predictions: values}, {Column: "t", Kind: "time", Values: values, Predictions: values}}
	for i, v := range values {
		t.Losses = append(t.Losses, arrowfit.Loss{Epoch: float64(i), Loss: v})
		held.Checks = append(held.Checks, model.Check{Epoch: float64(i), RMSE: &v})
		t.Insight.Importance = append(t.Insight.Importance, arrowfit.Importance{Column: "x", LossIncrease: v})
	}
	return t
}

func comparison(scores []float64, names ...string) *arrowfit.Comparison {
	c := &arrowfit.Comparison{Target: names[0], Task: learner.Classify, Metric: model.Accuracy, Runs: len(scores), Best: names[0]}
	for i, name := range names {
		c.Results = append(c.Results, arrowfit.Result{Learner: name, Scores: scores, WithinNoise: i < 2, ClassificationMeans: &arrowfit.ClassificationMeans{}})
	}
	return c
}

// parsed is a page, and the texts that stand inside and outside its plots.
type parsed struct {
	source        string
	prose, inPlot []string
}

var (
	voidElement = regexp.MustCompile(`<meta [^>]*>`)
	badNumber   = regexp.MustCompile(`="[^"]*(NaN|Inf|\de\+\d)`)
	elements    = strings.Fields("html head title style body header p h1 h2 dl div dt dd main section figure svg g path text ul li i bdi table tr th td details summary footer")
)

// render checks that a page is well formed, with no elements but the template's.
func render[T any](t *testing.T, write func(io.Writer, T) error, subject T) (page parsed) {
	t.Helper()
	var out strings.Builder
	if err := write(&out, subject); err != nil {
		t.Fatal(err)
	}
	page.source = out.String()
	if !utf8.ValidString(page.source) || strings.ContainsFunc(page.source, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }) {
		t.Error("the page holds characters that do not print")
	}
	if bad := badNumber.FindString(page.source); bad != "" {
		t.Errorf("a plot has the coordinate %s", bad)
	}
	decoder, inside := xml.NewDecoder(strings.NewReader(voidElement.ReplaceAllString(page.source, ""))), ""
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return page
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if inside = token.Name.Local; !slices.Contains(elements, inside) {
				t.Errorf("the page has the element %s", inside)
			}
		case xml.CharData:
			if inside == "text" {
				page.inPlot = append(page.inPlot, strings.TrimRight(string(token), " "))
			} else {
				page.prose = append(page.prose, string(token))
			}
		}
	}
}

func (p parsed) mustSay(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(p.prose, "\n"), phrase) {
			t.Errorf("the page does not say %q", phrase)
		}
	}
}

func writeEvaluation(w io.Writer, t *arrowfit.Trained) error {
	e := *t.Insight.Evaluation
	e.Insight = t.Insight
	return Evaluation(w, t.Model, &e)
}

func TestUsersTextStaysText(t *testing.T) {
	for name, shown := range map[string]string{
		"</text><script>": "", "]]>": "", "a & b &lt;": "", `"><img src='x'>`: "", "<!--": "", "$x$": "", `$\frac{`: "", "%s {{.}}": "", "東京の天気": "",
		"a\x00\x1b\nb": `a\x00\x1b\nb`, "a\xffb": "a\ufffdb", "a\u202eb\uffff": `a\u202eb\uffff`,
	} {
		if shown == "" {
			shown = name
		}
		run := classifier(name, name+"2")
		for _, page := range []parsed{render(t, Training, run), render(t, writeEvaluation, run), render(t, Comparison, comparison([]float64{0.5, 0.6}, name))} {
			if !slices.Contains(page.inPlot, shown) || !slices.Contains(page.prose, shown) {
				t.Errorf("%q is not shown as %q in both a plot and a table", name, shown)
			}
		}
	}
}

func TestLongNamesKeepBothEnds(t *testing.T) {
	page := render(t, Training, classifier("start"+strings.Repeat("-", 1e5)+"end", strings.Repeat("東", 1e5)))
	for _, want := range []string{"start-------…--------end", "東東東東東東…東東東東東"} {
		if !slices.Contains(page.inPlot, want) {
			t.Errorf("no plot has the label %q", want)
		}
	}
	if len(page.source) > 100_000 {
		t.Errorf("the page has %d bytes", len(page.source))
	}
}

func TestPagesSayWhatTheyShow(t *testing.T) {
	two := classifier("no", "yes")
	page := render(t, Training, two)
	page.mustSay(t, "on training rows", "66.67%", "Training loss", "Confusion matrix", "ROC curve", "Calibration", "complex plane", "Column importance", "1 missing")
	if !strings.Contains(page.source, "default-src 'none'") {
		t.Error("the page has no content security policy")
	}
	render(t, writeEvaluation, two).mustSay(t, "rows given to evaluate (6)", "ROC AUC")
	render(t, Training, regression(1, 2)).mustSay(t, "on held-out rows (7)", "Held-out RMSE", "Predicted against actual")
	render(t, Comparison, comparison([]float64{0.5, 0.7}, "a", "b", "c")).mustSay(t, "held-out test rows", "60.00% ± 127.06%", "best", "within the noise", "worse")
	two.Insight = nil
	render(t, Training, two).mustSay(t, "Training loss")
}

func TestManyClasses(t *testing.T) {
	for classes, want := range map[int]string{26: "Commonest mistakes", 1000: "Of 1,000 classes, it shows the 30", 1001: "no confusion matrix"} {
		names := make([]string, classes)
		for i := range names {
			names[i] = fmt.Sprint("class ", i)
		}
		page := render(t, Training, classifier(names...))
		if page.mustSay(t, want, names[classes-1]); len(page.source) > 1<<20 {
			t.Errorf("the page of %d classes has %d bytes", classes, len(page.source))
		}
	}
}

func TestDegenerateNumbers(t *testing.T) {
	const most, least = math.MaxFloat64, math.SmallestNonzeroFloat64
	for _, values := range [][]float64{
		{0}, {5, 5}, {1e17, 1e17}, {-1e17}, {1e9, 1e9 + 0.01}, {1, math.Nextafter(1, 2)}, {0, least}, {1e-290, 2e-290}, {most}, {-most, most},
		{math.NaN()}, {math.Inf(1), 1, math.Inf(-1)},
	} {
		t.Run(fmt.Sprint(values), func(t *testing.T) {
			render(t, Training, regression(values...)).mustSay(t, "Predicted against actual")
			render(t, Comparison, comparison(slices.Repeat(values, 2), "a", "b"))
			run := classifier("a", "b")
			for i := range run.Insight.Sums.Values {
				run.Insight.Sums.Values[i] = complex(float32(values[i%len(values)]), 0)
			}
			run.Insight.Classes[0] = -1
			render(t, Training, run).mustSay(t, "unseen label")
		})
	}
}

func TestTicksAreFewDistinctAndTrue(t *testing.T) {
	for _, r := range [][2]float64{{0, 1}, {-0.3, 0.7}, {0, 123456}, {1e9 - 0.01, 1e9 + 0.01}, {0.99991, 0.99997}, {-1e300, 1e300}, {1e-20, 3e-20}, {1, 1 + 2e-13}} {
		ticks := roundTicks(r[0], r[1])
		if len(ticks) < 2 || len(ticks) > 7 {
			t.Errorf("%v has the ticks %v", r, ticks)
		}
		for _, tick := range ticks {
			if v, _ := strconv.ParseFloat(tick.Label, 64); math.Abs(v-tick.Value) > (r[1]-r[0])/100 || tick.Label == "-0" {
				t.Errorf("%v has the label %s at %v", r, tick.Label, tick.Value)
			}
		}
	}
}

func TestPages_ShowDecisionPlots(t *testing.T) {
	run := classifier("no", "yes")
	e := run.Insight.Evaluation
	e.Metric = model.LogLoss
	_, e.Baseline = e.Classification.GetValues()
	page := render(t, writeEvaluation, run)
	page.mustSay(t, "a constant: 0.6931", "Precision and recall", "Lift by decile", "Effect of “no”", "Drift in “no”: it has moved", "Drift by column")
	for _, label := range []string{"probability of the positive class", "2022-04-15"} {
		if !slices.Contains(page.inPlot, label) {
			t.Errorf("no plot has the label %q", label)
		}
	}
	run.Profiles = nil
	e.Drift = nil
	render(t, writeEvaluation, run).mustSay(t, "no training distribution")
	render(t, Training, regression(1, 2)).mustSay(t, "Residuals against predictions", "Distribution of residuals", "Effect of “x”")
}

func TestComparison_ShowsNeuronFiguresOnlyWhereTheyApply(t *testing.T) {
	c := comparison([]float64{0.5, 0.7}, "small", "large")
	c.Results[0].Rw = 52
	c.Results[1].Rw = -6463
	if page := render(t, Comparison, c); slices.Contains(page.prose, "Rw") || !slices.Contains(page.prose, "a constant") {
		t.Errorf("page = %q, expected a constant and no Rw", page.prose)
	}
	c.HasNeuronFigures = true
	if page := render(t, Comparison, c); !slices.Contains(page.prose, "52%") || slices.Contains(page.prose, "-6463%") {
		t.Errorf("page = %q, expected the Rw of the small learner alone", page.prose)
	}
}

func TestRowChart_LabelsEndBeforeBarsInAnyFont(t *testing.T) {
	c := newRowChart("", []string{"WWWWWWWWWWWWWWWW", "i"})
	c.addBar(blue, 0, 1)
	c.addBar(blue, 1, -1)
	markup, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	findNumber := func(pattern string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(string(markup))[1], 64)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	labelEnd := findNumber(`textLength="([^"]+)"[^>]*>WWW`) + findNumber(` x="([^"]+)"[^>]*>WWW`)
	if barStart := findNumber(`(?s).*<path d="M[^L]+L([\d.]+),[^"]*Z" style="fill:#2563C9`); labelEnd+labelGap > barStart {
		t.Errorf("the label ends at %g, expected at least %d before the bar at %g", labelEnd, labelGap, barStart)
	}
}
