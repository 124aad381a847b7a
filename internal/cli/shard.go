package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/storage"
)

func (a *app) shardCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "shard",
		Short: "Train on several workers, in steps that a scheduler calls",
		Long: `Train on several workers, in steps that a scheduler calls. Each step prints one JSON object.

Survey every part of the data. Start on a random tenth of the rows. Deal the rest at
random to rounds and workers; in each round, train on every worker and then merge. Repeat
the rounds for as many passes as start printed.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.shardCheckCommand(), a.shardSurveyCommand(), a.shardStartCommand(), a.shardTrainCommand(), a.shardMergeCommand())
	return command
}

// asStep makes command run step with f completed, and print its result as JSON.
func (a *app) asStep(command *cobra.Command, f *trainFlags, step func(ctx context.Context, args []string) (any, error)) *cobra.Command {
	command.Flags().SortFlags = false
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		flags := command.Flags()
		if flags.Changed("output") && (f.Output == "-" || f.Output == "") {
			return usageErrorf("-o %q: give a file name", f.Output)
		} else if flags.Changed("epochs") && f.Epochs == 0 {
			return refuseZero(command, "epochs")
		}
		if f.Options, err = parseSettings(f.settings); err != nil {
			return err
		}
		f.Config, a.json = a.config, true
		result, err := step(command.Context(), args)
		if err != nil {
			return err
		}
		return a.print(os.Stdout, result, nil)
	}
	return command
}

// borrowFlags gives command some of train's flags, bound to f.
func borrowFlags(command *cobra.Command, f *trainFlags, names ...string) {
	all := &cobra.Command{}
	addColumnFlags(all, &f.Columns)
	addFitFlags(all, &f.Epochs, &f.Seed, &f.Balance, &f.Preset)
	addSetFlag(all, &f.settings)
	all.Flags().StringVarP(&f.Learner, "learner", "l", "", "a learner's `name` or path")
	all.Flags().StringVarP(&f.Output, "output", "o", "", "the `file` to write")
	require(all, "output")
	for _, name := range names {
		command.Flags().AddFlag(all.Flags().Lookup(name))
	}
}

func (a *app) shardCheckCommand() *cobra.Command {
	var f trainFlags
	command := &cobra.Command{Use: "check", Short: "Fail at once if a learner cannot be trained in shards", Args: cobra.NoArgs}
	borrowFlags(command, &f, "learner", "set", "task")
	return a.asStep(command, &f, func(ctx context.Context, _ []string) (any, error) {
		return struct{}{}, arrowfit.CheckShardable(ctx, f.TrainOptions)
	})
}

func (a *app) shardSurveyCommand() *cobra.Command {
	var f trainFlags
	command := &cobra.Command{Use: "survey DATA... --target COLUMN", Short: "Summarise the target and the columns of one part of the data", Args: needArgs("DATA...")}
	borrowFlags(command, &f, "target", "task", "features", "ignore", "complex", "text", "categorical", "weight")
	return a.asStep(command, &f, func(ctx context.Context, paths []string) (any, error) {
		return arrowfit.SurveyShard(ctx, arrowfit.Files(paths...), f.Config, f.Columns)
	})
}

// shardRows is what the steps that train and merge print.
type shardRows struct {
	// Rows were read by this step.
	Rows int64 `json:"rows"`
	// Trained rows are in the file that it wrote, of the Total that the run can train on.
	Trained int64 `json:"trained_rows"`
	Total   int64 `json:"total_rows"`
}

// startResult is what start prints.
type startResult struct {
	shardRows
	Passes int `json:"passes"`
}

func (a *app) shardStartCommand() *cobra.Command {
	var f trainFlags
	command := &cobra.Command{
		Use:   "start SURVEYS DATA... --target COLUMN -o MODEL",
		Short: "Fit the recipe to a random share of the rows, and train on it",
		Long:  "Fit the recipe to a random share of the rows, and train on it.\n\nSURVEYS is a file that holds the output of every survey, one after another.",
		Args:  needArgs("SURVEYS", "DATA..."),
	}
	borrowFlags(command, &f, "output", "target", "task", "features", "ignore", "complex", "text", "categorical", "weight", "learner", "set", "preset", "epochs", "seed")
	return a.asStep(command, &f, func(ctx context.Context, args []string) (any, error) {
		if err := arrowfit.RefuseOverwrite(args[:1], f.Output); err != nil {
			return nil, err
		}
		all, err := readSurveys(ctx, args[0])
		if err != nil {
			return nil, err
		}
		m, read, err := arrowfit.StartShards(ctx, arrowfit.Files(args[1:]...), all, f.TrainOptions)
		if err != nil {
			return nil, err
		}
		return startResult{shardRows{read, m.Training.TotalRows, all.Usable()}, arrowfit.GetShardPasses(m, f.Epochs)}, nil
	})
}

func readSurveys(ctx context.Context, path string) (all arrowfit.Census, err error) {
	text, err := storage.ReadFile(ctx, path)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	for err == nil {
		var part arrowfit.Census
		if err := decoder.Decode(&part); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, fmt.Errorf("%s is not the output of 'arrowfit shard survey': %w", path, err)
		}
		err = all.Add(part)
	}
	return all, err
}

func (a *app) shardTrainCommand() *cobra.Command {
	var f trainFlags
	var turn arrowfit.Turn
	command := &cobra.Command{Use: "train MODEL DATA... -o PART", Short: "Train the current model on one worker's rows of one round", Args: needArgs("MODEL", "DATA...")}
	flags := command.Flags()
	flags.IntVar(&turn.Worker, "worker", 0, "this worker's `number`, from 1")
	flags.IntVar(&turn.Workers, "workers", 0, "how many workers train in this round")
	flags.IntVar(&turn.Round, "round", 0, "this round's `number`, from 1")
	flags.IntVar(&turn.Rounds, "rounds", 0, "how many rounds follow the start")
	flags.IntVar(&turn.Pass, "pass", 1, "this pass's `number`, from 1")
	flags.IntVar(&turn.Passes, "passes", 1, "how many times the run goes through its rounds: best the passes that start printed")
	flags.Int64Var(&turn.TotalRows, "total-rows", 0, "the total_rows that start printed")
	for _, name := range []string{"worker", "workers", "round", "rounds", "total-rows"} {
		require(command, name)
	}
	borrowFlags(command, &f, "output", "weight", "epochs")
	addPluginFlag(command, &f.Learner)
	return a.asStep(command, &f, func(ctx context.Context, args []string) (_ any, err error) {
		if f.From, err = loadModel(ctx, args[0], f.Output); err != nil {
			return nil, err
		}
		part, read, err := arrowfit.TrainShard(ctx, arrowfit.Files(args[1:]...), turn, f.TrainOptions)
		if err != nil {
			return nil, err
		}
		return shardRows{read, part.Rows, turn.TotalRows}, nil
	})
}

func (a *app) shardMergeCommand() *cobra.Command {
	var f trainFlags
	command := &cobra.Command{Use: "merge MODEL PART... -o NEXT", Short: "Average the parts of one round into the next model", Args: needArgs("MODEL", "PART...")}
	borrowFlags(command, &f, "output")
	return a.asStep(command, &f, func(ctx context.Context, args []string) (any, error) {
		if err := arrowfit.RefuseOverwrite(args[1:], f.Output); err != nil {
			return nil, err
		}
		if err := engine.ModelOutput.RefuseOtherKind(ctx, f.Output); err != nil {
			return nil, err
		}
		base, err := loadModel(ctx, args[0], f.Output)
		parts := make([]*arrowfit.Part, len(args)-1)
		for i := 0; i < len(parts) && err == nil; i++ {
			parts[i], err = arrowfit.LoadPart(ctx, args[1+i])
		}
		if err != nil {
			return nil, err
		}
		merged, err := arrowfit.MergeShards(base, parts)
		if err != nil {
			return nil, err
		}
		trained := merged.Training.TotalRows
		return shardRows{trained - base.Training.TotalRows, trained, parts[0].TotalRows}, merged.Save(ctx, f.Output)
	})
}
