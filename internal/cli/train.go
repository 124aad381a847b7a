package cli

import (
	"context"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/report"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

type trainFlags struct {
	arrowfit.TrainOptions
	settings         []string
	validation, from string
	html             reportFile
}

func (a *app) trainCommand() *cobra.Command {
	var f trainFlags
	command := &cobra.Command{
		Use:   "train DATA... --target COLUMN -o MODEL",
		Short: "Fit a model to a table",
		Example: `  arrowfit train sales.parquet --target churned -o churn.afm
  arrowfit train 'days/*.csv' --target price --validation 0.1 -o price.afm
  arrowfit train radio.parquet --target symbol --complex i:q --learner mvn --set form=neuron -o radio.afm
  arrowfit train today.parquet --from churn.afm -o churn-new.afm`,
		Args: needArgs("DATA..."),
		RunE: func(command *cobra.Command, paths []string) error {
			if err := refuseZero(command, "epochs", "patience", "checkpoint-every"); err != nil {
				return err
			}
			return a.train(command.Context(), f, paths)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.Output, "output", "o", "", "the model `file` to write")
	addColumnFlags(command, &f.Columns)
	flags.StringVarP(&f.Learner, "learner", "l", "", "a learner's `name` or path (default "+arrowfit.DefaultLearner+")")
	addSetFlag(command, &f.settings)
	addFitFlags(command, &f.Epochs, &f.Seed, &f.Balance, &f.Preset)
	addObjectiveFlags(command, &f.Metric, &f.Positive, "optimise")
	addSplitFlags(command, &f.Columns)
	flags.StringVar(&f.validation, "validation", "", "a `fraction` of the rows, or a path, to check on; the best model is kept")
	flags.IntVar(&f.Validation.Patience, "patience", arrowfit.DefaultPatience, "stop after this many of the "+strconv.Itoa(arrowfit.ValidationChecks)+" validation checks bring no gain")
	flags.StringVar(&f.Checkpoint, "checkpoint", "", "save progress in this `file`, and go on from it if it exists")
	flags.DurationVar(&f.CheckpointEvery, "checkpoint-every", arrowfit.DefaultCheckpointEvery, "the time between checkpoints within an epoch")
	flags.StringVar(&f.from, "from", "", "go on training this `model`, keeping its classes")
	flags.BoolVar(&f.Importance, "importance", false, "also give each column's importance, on the validation or else the training rows")
	f.html.addFlag(command)
	require(command, "output")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("learner", completeLearners))
	return command
}

func (a *app) train(ctx context.Context, f trainFlags, paths []string) (err error) {
	began := time.Now()
	if f.Config = a.config; f.Output == "-" || f.Output == "" {
		return usageErrorf("-o %q: a model needs a file name", f.Output)
	}
	if f.Options, err = parseSettings(f.settings); err != nil {
		return err
	}
	if fraction, err := strconv.ParseFloat(f.validation, 64); err == nil && fraction != 0 {
		f.Validation.Fraction = fraction
	} else if err == nil {
		return usageErrorf("--validation 0: a fraction must be above 0 and below 1")
	} else if f.validation != "" {
		f.Validation.Data = arrowfit.Files(f.validation)
	}
	if f.from != "" {
		if f.From, err = model.Load(ctx, f.from); err != nil {
			return err
		}
	}
	if err := f.html.open(ctx, append(paths, f.Output, f.Checkpoint, f.from, f.validation)...); err != nil {
		return err
	}
	defer f.html.close()
	f.Explain = f.html.wanted()
	trained, err := arrowfit.Train(ctx, arrowfit.Files(paths...), f.TrainOptions)
	if err != nil {
		return err
	}
	if err := f.html.write(func(w io.Writer) error { return report.Training(w, trained) }); err != nil {
		return err
	}
	result := struct {
		modelSummary
		Model      string                `json:"model"`
		Gaps       []pipeline.Gap        `json:"gaps,omitempty"`
		Importance []arrowfit.Importance `json:"importance,omitempty"`
		ResumedAt  float64               `json:"resumed_at_epoch,omitempty"`
		Spilled    int64                 `json:"spilled_bytes,omitempty"`
		Seconds    float64               `json:"seconds"`
	}{summarise(trained.Model), f.Output, trained.Gaps, trained.Importance, trained.ResumedAt, trained.Spilled, time.Since(began).Seconds()}
	if f.From != nil {
		a.warnOfGaps(trained.Gaps)
	}
	if heldOut := trained.Training.HeldOutMetrics; heldOut != nil {
		defer a.logWarnings("on held-out rows, ", heldOut.Warnings)
	}
	return a.print(os.Stdout, result, func(p page) {
		p.linef("Trained %s on %s in %.2f s, and saved %s", learnerTitle(trained.Model), count(result.Rows, "row"), result.Seconds, f.Output)
		describeModel(p, trained.Model)
		if result.ResumedAt > 0 {
			p.item("resumed", "from the checkpoint, at epoch %.3g", result.ResumedAt)
		}
		if result.Spilled > 0 {
			p.item("memory", "%s of rows did not fit, and were kept in a temporary file", humanize.IBytes(uint64(result.Spilled)))
		}
		if f.Importance {
			describeImportance(p, trained.Model, trained.Importance)
		}
	})
}
