package cli

import (
	"fmt"
	"strings"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// modelSummary is what train and inspect say of a model in JSON.
type modelSummary struct {
	Learner string         `json:"learner"`
	Form    string         `json:"form,omitempty"`
	Options learner.Values `json:"options"`
	Task    learner.Task   `json:"task"`
	Target  string         `json:"target"`
	Classes model.Labels   `json:"classes"`
	// Features and Ignored are input column names.
	Features       []string          `json:"features"`
	Ignored        []string          `json:"ignored"`
	IgnoredBecause map[string]string `json:"ignored_because"`
	Inputs         int               `json:"inputs"`
	// Capped gives, for each text column that had more, how many values have an input.
	Capped    map[string]int `json:"capped_categories,omitempty"`
	Converged *bool          `json:"converged,omitempty"`
	Metric    model.Metric   `json:"metric,omitempty"`
	Positive  string         `json:"positive,omitempty"`
	Threshold float64        `json:"threshold,omitempty"`
	model.Training
}

func summarise(m *arrowfit.Model) modelSummary {
	recipe := m.Recipe
	s := modelSummary{
		Learner: m.Learner.Name, Form: m.Learner.Options[learner.FormOption], Options: m.Learner.Options,
		Task: recipe.Target.Task, Target: recipe.Target.Name, Classes: recipe.Target.Classes, Training: m.Training,
		Features: recipe.Sources(), Ignored: []string{}, IgnoredBecause: map[string]string{}, Inputs: recipe.InputCount(), Capped: map[string]int{},
	}
	for _, column := range recipe.Ignored {
		s.Ignored, s.IgnoredBecause[column.Name] = append(s.Ignored, column.Name), column.Reason
	}
	for _, column := range recipe.Columns {
		if categoryCount, isCapped := getCategoryCap(recipe, column); isCapped {
			s.Capped[column.Name] = categoryCount
		}
	}
	decision := recipe.Target.Decision
	s.Metric = decision.Metric
	s.Threshold = decision.Threshold
	if decision.Positive != nil {
		s.Positive = recipe.Target.Classes[*decision.Positive]
	}
	if m.Training.Convergence != "" {
		s.Converged = new(m.Training.Convergence == learner.Converged)
	}
	return s
}

// getCategoryCap returns the number of a column's categories, and whether a limit reduced it.
func getCategoryCap(recipe model.Recipe, column model.Column) (categoryCount int, isCapped bool) {
	if column.Vocabulary != nil {
		return column.Vocabulary.Size, column.Vocabulary.IsTruncated
	}
	return column.OneHotCount(), column.Partial && !recipe.Typed
}

func learnerTitle(m *arrowfit.Model) string {
	if form := m.Learner.Options[learner.FormOption]; form != "" {
		return fmt.Sprintf("%s (%s)", m.Learner.Name, form)
	}
	return m.Learner.Name
}

func describeModel(p page, m *arrowfit.Model) {
	recipe, training := m.Recipe, m.Training
	if target := recipe.Target; target.Task == learner.Classify {
		p.item("target", "%s, %s: %s", target.Name, count(len(target.Classes), "class"), list(target.Classes))
	} else {
		p.item("target", "%s, regression, mean %s, deviation %s", target.Name, number(target.Mean), number(target.Deviation))
	}
	p.item("features", "%s as %s: %s", count(len(recipe.Sources()), "column"), count(recipe.InputCount(), "input"), list(recipe.Sources()))
	describeIgnored(p, recipe.Ignored)
	describeValues(p, recipe)
	describeSkipped(p, training.Unlabelled, training.Weightless)
	p.item("training", "%s", strings.TrimSuffix(fmt.Sprintf("%s, %s, %s", count(training.Epochs, "epoch"), count(training.Weights, "weight"), figures(training.Settings)), ", "))
	if outcome := strings.Trim(fmt.Sprintf("%s, %s", training.Convergence, figures(training.Figures)), ", "); outcome != "" {
		p.item("outcome", "%s", outcome)
	}
	if training.Note != "" {
		p.item("note", "%s", training.Note)
	}
	if v := training.Validation; v != nil && len(v.Checks) > 0 {
		describeValidation(p, v)
	}
	describeDecision(p, m)
}

func describeIgnored(p page, ignored []model.Ignored) {
	var reasons []string
	names := map[string][]string{}
	for _, column := range ignored {
		if names[column.Reason] == nil {
			reasons = append(reasons, column.Reason)
		}
		names[column.Reason] = append(names[column.Reason], column.Name)
	}
	for _, reason := range reasons {
		p.item("ignored", "%s (%s)", list(names[reason]), reason)
	}
}

func describeValues(p page, recipe model.Recipe) {
	var missing, wild []string
	for _, column := range recipe.Columns {
		if _, isCapped := getCategoryCap(recipe, column); isCapped {
			p.item("capped", "%s: %s", column.Name, column.Describe())
		}
		if column.Missing > 0 {
			missing = append(missing, fmt.Sprintf("%d in %s", column.Missing, column.Name))
		}
		if column.Wild > 0 {
			wild = append(wild, fmt.Sprintf("%d in %s", column.Wild, column.Name))
		}
	}
	if target := recipe.Target; target.OutlierCount > 0 {
		p.item("skipped", "%s with a target far outside %s to %s", count(target.OutlierCount, "row"), number(target.Low), number(target.High))
	}
	if missing != nil && recipe.Typed && recipe.Ranks {
		p.item("missing", "%s (learned as a value of its own)", list(missing))
	} else if missing != nil {
		p.item("missing", "%s (filled with the mean, or no category)", list(missing))
	}
	if wild != nil {
		p.item("wild", "%s (left out of the scaling, and held to a limit)", list(wild))
	}
}

func describeSkipped(p page, unlabelled, weightless int64) {
	if unlabelled > 0 {
		p.item("skipped", "%s with no label", count(unlabelled, "row"))
	}
	if weightless > 0 {
		p.item("skipped", "%s with weight 0", count(weightless, "row"))
	}
}

func describeValidation(p page, v *model.Validation) {
	best, score, ending := v.Checks[v.Best], "", ""
	if best.Accuracy != nil && best.LogLoss != nil {
		score = fmt.Sprintf("accuracy %s, log loss %.4f", percent(*best.Accuracy), *best.LogLoss)
	} else if best.RMSE != nil && best.R2 != nil {
		score = fmt.Sprintf("RMSE %s, R² %.4f", number(*best.RMSE), *best.R2)
	}
	if v.StoppedEarly {
		ending = ", then stopped early"
	}
	p.item("validation", "%s on %s, at epoch %.3g: the best of %s%s", score, count(v.Rows, "held-out row"), best.Epoch, count(len(v.Checks), "check"), ending)
}
