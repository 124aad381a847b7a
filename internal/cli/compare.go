package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/report"
)

func (a *app) compareCommand() *cobra.Command {
	var o arrowfit.CompareOptions
	var html reportFile
	command := &cobra.Command{
		Use:   "compare DATA... --target COLUMN",
		Short: "Try several learners on the same splits",
		Example: `  arrowfit compare sales.parquet --target churned
  arrowfit compare sales.parquet --target churned --learners snp,snp:form=neuron:rate=0.1,mvn --folds 5`,
		Args: needArgs("DATA..."),
		RunE: func(command *cobra.Command, paths []string) error {
			if err := refuseZero(command, "epochs", "runs", "folds", "hidden", "reach"); err != nil {
				return err
			}
			if err := html.open(command.Context(), paths...); err != nil {
				return err
			}
			defer html.close()
			o.Config = a.config
			c, err := arrowfit.Compare(command.Context(), arrowfit.Files(paths...), o)
			if err != nil {
				return err
			}
			if err := html.write(func(w io.Writer) error { return report.Comparison(w, c) }); err != nil {
				return err
			}
			defer a.logWarnings("", c.Warnings)
			return a.print(os.Stdout, c, func(p page) { describeComparison(p, c) })
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addColumnFlags(command, &o.Columns)
	flags.StringSliceVar(&o.Learners, "learners", nil, "`names` or paths, each with any options as :KEY=VALUE (default: all that are installed)")
	flags.IntVar(&o.Runs, "runs", 0, fmt.Sprintf("random 70/15/15 splits (default %d)", arrowfit.DefaultRuns))
	flags.IntVar(&o.Folds, "folds", 0, "use stratified cross-validation with this many folds instead")
	addFitFlags(command, &o.Epochs, &o.Seed, &o.Balance, &o.Preset)
	addObjectiveFlags(command, &o.Metric, &o.Positive, "rank by")
	addSplitFlags(command, &o.Columns)
	flags.Float64Var(&o.Reach, "reach", 0, "count epochs to this accuracy or R² (default: the first learner's best less 0.02)")
	flags.IntVar(&o.Hidden, "hidden", 0, fmt.Sprintf("hidden units of the perceptron that Rw is measured against (default %d)", arrowfit.DefaultHidden))
	html.addFlag(command)
	require(command, "target")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("learners", completeLearners))
	return command
}
