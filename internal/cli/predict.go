package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/model"
)

func (a *app) predictCommand() *cobra.Command {
	var o arrowfit.PredictOptions
	command := a.writingCommand(&o, arrowfit.PredictTo, &cobra.Command{
		Use:   "predict MODEL DATA... -o OUT",
		Short: "Write a prediction for each row",
		Example: `  arrowfit predict churn.afm today.parquet --keep id --probabilities -o scores.parquet
  extract | arrowfit predict churn.afm - -o - --format csv | load`,
	})
	addPredictionFlags(command, &o)
	command.Flags().Float64Var(&o.MaxDrift, "max-drift", 0, "fail, with no output, if a column's population stability index is over this `PSI`, such as 0.25")
	return command
}

// addPredictionFlags declares the flags that predict and serve share.
func addPredictionFlags(command *cobra.Command, o *arrowfit.PredictOptions) {
	command.Flags().BoolVar(&o.Probabilities, "probabilities", false, "add a column probability_CLASS for each class")
	addThresholdFlag(command, &o.Threshold)
	command.Flags().Float64Var(&o.Interval, "interval", 0, "add prediction_lower and prediction_upper, which cover this `share` of true values, such as 0.9")
	command.Flags().IntVar(&o.Explain, "explain", 0, "add reason_1, contribution_1 and so on: the `N` columns that move each row's score most")
	addPluginFlag(command, &o.Learner)
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		return refuseZero(command, "threshold", "interval", "explain", "max-drift")
	}
}

func addKeepFlag(command *cobra.Command, columns *[]string) {
	command.Flags().StringSliceVar(columns, "keep", nil, "copy these input `columns` to the output")
}

func (a *app) transformCommand() *cobra.Command {
	return a.writingCommand(&arrowfit.PredictOptions{}, arrowfit.TransformTo, &cobra.Command{
		Use:     "transform MODEL DATA... -o OUT",
		Short:   "Write each row's features as the learner sees them",
		Example: "  arrowfit transform churn.afm today.parquet --keep id -o features.parquet",
	})
}

type writeFunc func(context.Context, *arrowfit.Model, arrowfit.Data, arrowfit.Destination, arrowfit.PredictOptions) (arrowfit.Written, error)

// writingCommand completes a command that writes a row for each row of its data.
func (a *app) writingCommand(o *arrowfit.PredictOptions, write writeFunc, command *cobra.Command) *cobra.Command {
	var to arrowfit.Destination
	flags := command.Flags()
	flags.StringVarP(&to.Path, "output", "o", "", "the `file` to write, or - for standard output")
	flags.StringVar(&to.Format, "format", "", "parquet, arrow or csv (default: by the extension; an Arrow stream for -)")
	addKeepFlag(command, &o.Keep)
	flags.BoolVar(&to.RawCSV, "raw-csv", false, "write CSV text as it is, even if a spreadsheet would run it as a formula")
	require(command, "output")
	completeWords(command, "format", "parquet", "arrow", "csv")
	command.Args = needArgs("MODEL", "DATA...")
	command.RunE = func(command *cobra.Command, args []string) error {
		began, ctx := time.Now(), command.Context()
		m, err := loadModel(ctx, args[0], to.Path)
		if err != nil {
			return err
		}
		o.Config = a.config
		written, err := write(ctx, m, arrowfit.Files(args[1:]...), to, *o)
		if err != nil {
			return err
		}
		return a.printWritten(written, to.Path, time.Since(began))
	}
	return command
}

// loadModel reads a model that none of the outputs may replace.
func loadModel(ctx context.Context, path string, outputs ...string) (*arrowfit.Model, error) {
	if err := arrowfit.RefuseOverwrite([]string{path}, outputs...); err != nil {
		return nil, err
	}
	return model.Load(ctx, path)
}

func (a *app) printWritten(written arrowfit.Written, path string, took time.Duration) error {
	a.warnOfDrift(written.Drift, written.Gaps)
	if written.Escaped > 0 {
		a.config.Logger.Warn().Msgf("a ' was put before %s that a spreadsheet would run as a formula (--raw-csv turns this off)", count(written.Escaped, "cell"))
	}
	out := os.Stdout
	if path == "-" || storage.Same(path, "/dev/stdout") { // the rows went there
		if out = os.Stderr; !a.json {
			if written.Drift != nil {
				a.logImputations(written.Gaps)
			}
			return nil
		}
	}
	result := struct {
		arrowfit.Written
		Output  string  `json:"output"`
		Seconds float64 `json:"seconds"`
	}{written, path, took.Seconds()}
	return a.print(out, result, func(p page) {
		p.linef("Wrote %s to %s in %.2f s", count(written.Rows, "row"), path, result.Seconds)
		describeExplanation(p, written.Explanation)
		if written.Drift != nil {
			describeImputations(p, written.Gaps)
		}
	})
}
