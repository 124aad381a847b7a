package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/report"
)

// The most classes that the summary lists, and that it draws a matrix for.
const (
	mostListedClasses = 50
	mostMatrixClasses = 12
)

func (a *app) evaluateCommand() *cobra.Command {
	var o arrowfit.EvaluateOptions
	var html reportFile
	command := &cobra.Command{
		Use:     "evaluate MODEL DATA...",
		Short:   "Score a model on labelled rows",
		Example: "  arrowfit evaluate churn.afm held-out.parquet\n  arrowfit evaluate churn.afm held-out.parquet --json | jq .accuracy",
		Args:    needArgs("MODEL", "DATA..."),
		RunE: func(command *cobra.Command, args []string) error {
			if err := refuseZero(command, "threshold"); err != nil {
				return err
			}
			m, err := loadModel(command.Context(), args[0])
			if err != nil {
				return err
			}
			if err := html.open(command.Context(), args...); err != nil {
				return err
			}
			defer html.close()
			o.Config, o.Explain = a.config, html.wanted()
			e, err := arrowfit.Evaluate(command.Context(), m, arrowfit.Files(args[1:]...), o)
			if err != nil {
				return err
			}
			if err := html.write(func(w io.Writer) error { return report.Evaluation(w, m, e) }); err != nil {
				return err
			}
			a.warnOfDrift(e.Drift, e.Gaps)
			if e.Classification != nil && e.UnseenLabels > 0 {
				a.config.Logger.Warn().Msgf("%s with a label never seen in training counted as errors", count(e.UnseenLabels, "row"))
			}
			defer a.logWarnings("", e.Warnings)
			return a.print(os.Stdout, e, func(p page) {
				p.linef("Scored %s on %s", learnerTitle(m), count(e.Rows, "row"))
				describeImputations(p, e.Gaps)
				describeDrift(p, m, e.Drift)
				describeEvaluation(p, e)
				describeImportance(p, m, e.Importance)
			})
		},
	}
	command.Flags().StringVarP(&o.Target, "target", "t", "", "the `column` of true values (default: as in training)")
	command.Flags().StringVar(&o.Weight, "weight", "", "the `column` of row weights")
	addObjectiveFlags(command, &o.Metric, &o.Positive, "judge the model by")
	addThresholdFlag(command, &o.Threshold)
	command.Flags().BoolVar(&o.NoImportance, "no-importance", false, "do not measure the importance of columns")
	html.addFlag(command)
	addPluginFlag(command, &o.Learner)
	return command
}

func describeEvaluation(p page, e *arrowfit.Evaluation) {
	describeSkipped(p, e.Unlabelled, e.Weightless)
	if e.Classification != nil && e.Positive != "" {
		p.item("positive class", "%s", e.Positive)
	}
	if e.Threshold > 0 {
		p.item("threshold", "%.4g", e.Threshold)
	}
	describeMetrics(p, e)
	if e.Regression != nil {
		return
	}
	p.line()
	p.line("  class", "precision", "recall", "F1", "rows")
	for _, c := range e.PerClass[:min(len(e.PerClass), mostListedClasses)] {
		p.line("  "+c.Class, percent(c.Precision), percent(c.Recall), fmt.Sprintf("%.4f", c.F1), number(c.Support))
	}
	if rest := len(e.PerClass) - mostListedClasses; rest > 0 {
		p.linef("  and %d more: --json lists all", rest)
	}
	if len(e.PerClass) <= mostMatrixClasses {
		describeConfusion(p, e.Classification)
	}
}

func describeConfusion(p page, c *arrowfit.Classification) {
	heading := []any{"  true \\ predicted"}
	for _, class := range c.PerClass {
		heading = append(heading, class.Class)
	}
	p.line()
	p.line(heading...)
	for i, row := range c.Confusion {
		cells := []any{"  " + c.PerClass[i].Class}
		for _, weight := range row {
			cells = append(cells, number(weight))
		}
		p.line(cells...)
	}
}
