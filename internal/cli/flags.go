package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
)

// addColumnFlags declares the flags that say what each column is for.
func addColumnFlags(command *cobra.Command, c *arrowfit.Columns) {
	flags := command.Flags()
	flags.StringVarP(&c.Target, "target", "t", "", "the `column` to predict")
	flags.StringVar((*string)(&c.Task), "task", "", "classify or regress (default: inferred from the target)")
	flags.StringSliceVar(&c.Features, "features", nil, "learn from these `columns` only")
	flags.StringSliceVar(&c.Ignore, "ignore", nil, "leave these `columns` out")
	flags.StringArrayVar(&c.Complex, "complex", nil, "join real columns into a complex one as `RE:IM`, or a bicomplex one as X1:X2:X3:X4")
	flags.StringSliceVar(&c.Text, "text", nil, "read these `columns` as strings, even if they hold or look like numbers")
	flags.StringSliceVar(&c.Categorical, "categorical", nil, "treat the values of these `columns` as categories")
	flags.StringVar(&c.Weight, "weight", "", "the `column` of row weights")
	completeWords(command, "task", string(learner.Classify), string(learner.Regress))
}

// addFitFlags declares the flags that train and compare share.
func addFitFlags(command *cobra.Command, epochs *int, seed *uint64, balance *bool, preset *learner.Preset) {
	flags := command.Flags()
	flags.StringVar((*string)(preset), "preset", "", "how much time to spend on accuracy: fast, default or best")
	completeWords(command, "preset", string(learner.FastPreset), string(learner.DefaultPreset), string(learner.BestPreset))
	flags.IntVar(epochs, "epochs", 0, "passes over the data (default: the learner chooses)")
	flags.Uint64Var(seed, "seed", 0, "seed of all that is random")
	flags.BoolVar(balance, "balance", false, "make every class count the same, however many rows it has")
}

// refuseZero rejects a 0 that was typed, since the API takes 0 for "choose for me".
func refuseZero(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && (flag.Value.String() == "0" || flag.Value.String() == "0s") {
			return usageErrorf("--%s 0: it must be above 0", name)
		}
	}
	return nil
}

func addPluginFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "learner", "", "the `path` of the model's plugin, if it is not installed")
}

func require(command *cobra.Command, flag string) { cobra.CheckErr(command.MarkFlagRequired(flag)) }

func addSetFlag(command *cobra.Command, settings *[]string) {
	command.Flags().StringArrayVar(settings, "set", nil, "a learner's option as `KEY=VALUE`; 'arrowfit learners NAME' lists them")
}

func parseSettings(settings []string) (map[string]string, error) {
	options := map[string]string{}
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, usageErrorf("--set %q: give it as KEY=VALUE", setting)
		}
		options[strings.TrimSpace(key)] = value
	}
	return options, nil
}

func completeLearners(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, installed := range host.List(nil) {
		names = append(names, installed.Name)
	}
	return names, cobra.ShellCompDirectiveDefault
}
