// Package report writes what training, evaluation and comparison found as one
// HTML page each, with no script and no outside requests.
package report

import (
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/evaluation"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Kind, Title, Version string
	// Basis says which rows the figures are on. Caution marks rows that flatter a model.
	Basis   string
	Caution bool
	// Warnings may hold users' text.
	Warnings []string
	Figures  []figure
	Cards    []card
}

// figure is a headline number. Baseline, if set, is that of a constant prediction.
type figure struct{ Name, Value, Baseline string }

// card is one titled box of the page. Any of its parts may be left out.
type card struct {
	Title, Note string
	Wide        bool
	Chart       *chart
	Table       *table
}

// table has a name in its first column. Folded rows show on a click.
type table struct {
	Heading      []string
	Rows, Folded [][]string
	// Prose says that the other columns hold words, and not numbers.
	Prose bool
}

// newTable folds the rows of a long table away.
func newTable(heading []string, rows [][]string) *table {
	const mostRows = 30
	shown := min(len(rows), mostRows)
	return &table{Heading: heading, Rows: rows[:shown], Folded: rows[shown:]}
}

// Training writes the page of a training run. It shows the model's quality if
// the run had the option Explain.
func Training(w io.Writer, t *arrowfit.Trained) error {
	p := &page{Kind: "Training report", Title: modelTitle(t.Model), Cards: learningCards(t)}
	if held := t.Training.Validation; held != nil {
		p.Basis = fmt.Sprintf("Figures are on held-out rows (%s). These were not trained on, but did choose which weights to keep, so new data may score a little worse.", whole(held.Rows))
	} else {
		p.Basis = fmt.Sprintf("Figures are on training rows (%s), so expect worse on new data. Train with --validation for figures on held-out rows.", whole(t.Training.Rows))
		p.Caution = true
	}
	if t.Insight != nil {
		p.addQuality(t.Recipe.Target, t.Insight.Evaluation, t.Insight)
	}
	if heldOut := t.Training.HeldOutMetrics; heldOut != nil && t.Training.Validation == nil {
		p.Basis = fmt.Sprintf("The headline figures are on held-out rows (%s). The plots and tables are on training rows (%s), so they flatter the model. "+
			"Train with --validation, or use evaluate, for plots of held-out rows.", whole(heldOut.Rows), whole(t.Training.Rows))
		p.setMetrics(t.Recipe.Target, heldOut.Metrics, heldOut.Baseline, heldOut.Warnings)
	}
	p.addModel(t.Model, t.Gaps)
	return p.write(w)
}

// Evaluation writes the page of a model's evaluation. Some plots need the option Explain.
func Evaluation(w io.Writer, m *arrowfit.Model, e *arrowfit.Evaluation) error {
	p := &page{Kind: "Evaluation report", Title: modelTitle(m)}
	p.Basis = fmt.Sprintf("Figures are on the rows given to evaluate (%s). These are held-out rows, unless you also trained on them.", whole(e.Rows))
	p.addQuality(m.Recipe.Target, e, e.Insight)
	p.addDrift(m, e.Drift)
	p.addModel(m, e.Gaps)
	if len(e.Drift) > 0 {
		p.Cards = append(p.Cards, buildDriftTableCard(drift.SortByPSI(e.Drift)))
	}
	return p.write(w)
}

func (p *page) write(w io.Writer) error {
	// Parsed here, so that commands without a report do not pay for it.
	t, err := template.New("page").Funcs(template.FuncMap{"legible": legible}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p.Version = version.Number
	return t.Execute(w, p)
}

func modelTitle(m *arrowfit.Model) string {
	return fmt.Sprintf("“%s” predicted by %s", shorten(m.Recipe.Target.Name, titleWidth), strings.TrimSpace(m.Learner.Name+" "+m.Learner.Options[learner.FormOption]))
}

func (p *page) addQuality(target model.Target, e *arrowfit.Evaluation, insight *arrowfit.Insight) {
	if left := e.Unlabelled + e.Weightless; left > 0 {
		p.Basis += fmt.Sprintf(" Rows left out for having no label or weight 0: %s.", whole(left))
	}
	target.Decision.Metric = e.Metric
	p.setMetrics(target, e.GetValues(), e.Baseline, e.Warnings)
	if e.Classification != nil {
		p.addClassification(e)
	}
	if insight != nil {
		p.Cards = slices.Concat(p.Cards, planeCards(target, insight), buildFitCards(insight), buildImportanceCards(target, insight), buildEffectCards(insight))
	}
	if e.Classification != nil {
		p.Cards = append(p.Cards, classCards(e.Classification)...)
	}
}

// setMetrics makes the headline figures each of values beside its baseline, the main metric first.
func (p *page) setMetrics(target model.Target, values, baseline model.MetricValues, warnings []string) {
	metrics := slices.Insert(model.ListMetrics(target.Task), 0, evaluation.GetMainMetric(target))
	p.Figures = nil
	for i, metric := range metrics {
		if value, isDefined := values[metric]; isDefined && slices.Index(metrics, metric) == i {
			p.Figures = append(p.Figures, figure{capitalize(metric.Title()), formatMetric(metric, value), formatMetric(metric, baseline[metric])})
		}
	}
	p.Warnings = nil
	for _, warning := range warnings {
		p.Warnings = append(p.Warnings, capitalize(warning)+".")
	}
}

func (p *page) addModel(m *arrowfit.Model, gaps []pipeline.Gap) {
	t := m.Training
	rows := [][]string{
		{"Learner", m.Learner.Name + " " + m.Learner.Version},
		{"Options", pairs(m.Learner.Options, strings.TrimSpace)},
		{"Chosen by the learner", pairs(t.Settings, amount)},
		{"Training rows", whole(t.TotalRows)},
		{"Columns", whole(len(m.Recipe.Columns))},
		{"Inputs", whole(m.Recipe.InputCount())},
		{"Weights", whole(t.Weights)},
		{"Epochs", whole(t.Epochs)},
		{"Seed", fmt.Sprint(t.Seed)},
		{"Convergence", string(t.Convergence)},
		{"Outcome", pairs(t.Figures, amount)},
		{"Note", t.Note},
	}
	rows = slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
	p.Cards = append(p.Cards, card{Title: "Model", Table: &table{Rows: rows, Prose: true}})
	p.addColumnNotes(m.Recipe.Ignored, gaps)
}

func (p *page) addColumnNotes(ignored []model.Ignored, gaps []pipeline.Gap) {
	var rows [][]string
	for _, column := range ignored {
		rows = append(rows, []string{column.Name, "left out: " + column.Reason})
	}
	for _, gap := range gaps {
		rows = append(rows, []string{gap.Column, fmt.Sprintf("%s missing, %s unknown", whole(gap.Missing), whole(gap.Unknown))})
	}
	if len(rows) > 0 {
		notes := newTable(nil, rows)
		notes.Prose = true
		p.Cards = append(p.Cards, card{Title: "Columns to check", Table: notes})
	}
}

// pairs lists the entries of a map that have a value.
func pairs[M ~map[string]V, V any](entries M, format func(V) string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if value := format(entries[key]); value != "" {
			list = append(list, key+"="+value)
		}
	}
	return strings.Join(list, ", ")
}
