// Package cli is the arrowfit command line: a thin shell over the Go API.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/profile"
	"github.com/arrowfit/arrowfit/internal/terminal"
	"github.com/arrowfit/arrowfit/internal/version"
)

// Exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// graceAfterSignal is how long work that cannot be cancelled, such as a read of
// standard input, may delay the exit.
const graceAfterSignal = time.Second

const leastMemory = 1 << 20

// app holds the flags that every command has.
type app struct {
	json                        bool
	threads                     int
	memory, logLevel, logFormat string
	pluginTimeout               time.Duration
	parentPID                   int

	reading  readFlags
	config   arrowfit.Config
	progress *progressBar
	running  bool // the command line was understood
	// cancelForcedExit lets a command outlast graceAfterSignal.
	cancelForcedExit func() bool
	// interrupt has the effect of a termination signal.
	interrupt context.CancelFunc
}

// usageError is a fault in the command line that only its command can see.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command line, and returns its exit status.
func Main(args []string) int {
	defer profile.Start("arrowfit")()
	ctx, stop := newSignalContext()
	defer stop()
	a := &app{interrupt: stop}
	a.cancelForcedExit = context.AfterFunc(ctx, func() {
		time.Sleep(graceAfterSignal)
		os.Exit(exitInterrupted)
	})
	defer a.cancelForcedExit()
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.progress.clear()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.printError("interrupted")
		return exitInterrupted
	case !a.running || errors.As(err, &usageError{}):
		a.printError(fmt.Sprintf("%s\nRun '%s --help' for usage.", formatUsageError(err), command.CommandPath()))
		return exitUsage
	}
	a.printError(formatError(err))
	if errors.As(err, &arrowfit.OptionError{}) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) printError(message string) {
	if a.running && a.logFormat == "json" {
		logger := a.config.Logger.Level(zerolog.ErrorLevel)
		logger.Error().Msg(message)
		return
	}
	fmt.Fprintln(os.Stderr, "arrowfit:", terminal.EscapeLines(message))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "arrowfit",
		Short: "Train and apply accurate models on Parquet, Arrow and CSV data of any size",
		Long: `Train and apply accurate models on Parquet, Arrow and CSV data of any size.

DATA is a file, a folder, a glob, an s3:// URL, or - for standard input.
Results go to standard output; logs and progress go to standard error.
Exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted.`,
		Example: `  arrowfit train sales.parquet --target churned -o churn.afm
  arrowfit predict churn.afm today.parquet --keep id -o scores.parquet`,
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
				return err
			}
			return a.configure()
		},
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as one JSON object")
	flags.IntVar(&a.threads, "threads", 0, "cores to use (default all); the result is the same")
	flags.StringVar(&a.memory, "memory", "", "memory for data; the rest goes to a temporary file (default 1GiB, or less to fit a cgroup limit)")
	flags.StringVar(&a.logLevel, "log-level", "warn", "debug, info, warn, error or off")
	flags.StringVar(&a.logFormat, "log-format", "text", "text or json")
	flags.DurationVar(&a.pluginTimeout, "plugin-timeout", host.DefaultTimeout, "how long a plugin may be idle and silent before it counts as frozen")
	completeWords(root, "log-level", "debug", "info", "warn", "error", "off")
	completeWords(root, "log-format", "text", "json")
	hideBooleanValues(root)
	cobra.EnableCommandSorting = false
	root.AddCommand(a.trainCommand(), a.predictCommand(), a.serveCommand(), a.evaluateCommand(), a.compareCommand(), a.transformCommand(), a.exportCommand(),
		a.inspectCommand(), a.learnersCommand(), a.shardCommand(), a.versionCommand(), a.pipeCommand())
	a.addParentFlag(root)
	a.reading.addTo(root)
	return root
}

func (a *app) configure() error {
	memory, err := humanize.ParseBytes(a.memory)
	if a.memory != "" && (err != nil || memory < leastMemory || memory > 1<<60) {
		return fmt.Errorf("--memory %q: give a size of at least 1MiB, such as 512MiB or 4GiB", a.memory)
	}
	if a.threads < 0 || a.threads > arrowfit.MaxThreads {
		return fmt.Errorf("--threads %d: it must be from 1 to %d", a.threads, arrowfit.MaxThreads)
	}
	if a.pluginTimeout <= 0 {
		return fmt.Errorf("--plugin-timeout %s: it must be above 0", a.pluginTimeout)
	}
	if a.threads > 0 {
		runtime.GOMAXPROCS(min(a.threads, runtime.GOMAXPROCS(0)))
	}
	a.config = arrowfit.Config{Threads: a.threads, Memory: int64(memory), PluginTimeout: a.pluginTimeout}
	a.config.Encoding = a.reading.encoding
	a.config.NAValues = a.reading.naValues
	a.config.AllowMissingEOS = a.reading.allowMissingEOS
	// The heap holds little but recycled buffers, so collect seldom, within the memory promise.
	debug.SetGCPercent(400)
	setHeapLimit(a.config.HeapLimit())
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if onTerminal && a.logFormat == "text" {
		a.progress = &progressBar{}
		a.config.Progress = a.progress.update
	}
	a.attachToParent()
	a.config.Logger, err = a.newLogger(onTerminal)
	a.running = err == nil
	return err
}

func (a *app) newLogger(onTerminal bool) (zerolog.Logger, error) {
	level, err := zerolog.ParseLevel(strings.NewReplacer("off", "disabled", "warning", "warn").Replace(strings.ToLower(a.logLevel)))
	if err != nil || level == zerolog.NoLevel {
		return zerolog.Nop(), fmt.Errorf("--log-level %q: it must be debug, info, warn, error or off", a.logLevel)
	}
	out := zerolog.SyncWriter(underProgress{a.progress})
	switch a.logFormat {
	case "text":
		out = newConsoleWriter(out, onTerminal && os.Getenv("NO_COLOR") == "")
	case "json":
		out = jsonEscaper{out}
	default:
		return zerolog.Nop(), fmt.Errorf("--log-format %q: it must be text or json", a.logFormat)
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), nil
}

func completeWords(command *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// needArgs wants one argument for each name. A last name that ends in "..." may repeat.
func needArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		} else if len(args) > len(names) && !strings.HasSuffix(names[len(names)-1], "...") {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
