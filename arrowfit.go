// Package arrowfit trains and applies perceptron-family models on Parquet,
// Arrow and CSV data of any size.
//
// [Train] makes a model, [Predict] and [Evaluate] apply it, and [Compare] tries
// several learners on the same splits. Each learner is a plugin program,
// arrowfit-learner-NAME, found in Config.PluginDirs, beside the running program,
// in ARROWFIT_PLUGIN_PATH or on PATH, unless [RegisterLearner] has linked it in.
// A [Predictor] scores single rows for a service.
package arrowfit

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// Defaults and limits of Config and TrainOptions.
const (
	DefaultLearner = engine.DefaultLearner
	DefaultMemory  = engine.MaxDefaultMemory
	MaxThreads     = 1024
)

// Model is a trained model. Save and model.Load write and read its file.
type Model = model.Model

// Config is what every call may set. The zero value is ready to use.
type Config struct {
	// Threads is the most cores to keep busy; 0 means all. It never changes a result.
	Threads int
	// Memory is the most bytes to use for data; 0 means DefaultMemory, or less to
	// fit the limit of a cgroup. What does not fit goes to a temporary file. It never
	// changes a result.
	Memory int64
	// PluginDirs are searched for learners before the usual places.
	PluginDirs []string
	// PluginTimeout is how long a plugin may be silent and idle before it counts
	// as frozen; 0 means host.DefaultTimeout.
	PluginTimeout time.Duration
	// Logger takes the logs of host and plugins.
	Logger zerolog.Logger
	// Progress, if set, is called as work advances, never concurrently.
	Progress func(Progress)
	// Stdin is what the path "-" reads; nil means os.Stdin.
	Stdin io.Reader
	// Encoding is the character set of text files, such as "windows-1252"; "" means UTF-8.
	Encoding string
	// NAValues are more strings and numbers that mean a missing value. A model
	// remembers those that it was trained with.
	NAValues []string
	// AllowMissingEOS accepts an Arrow stream that has no end marker.
	AllowMissingEOS bool
}

// Progress is how far one phase of a call has come.
type Progress struct {
	// Phase is "reading", "training", "validating", "scoring" or "comparing".
	Phase string
	// Total is 0 if it is not known.
	Done, Total int64
	// Loss is the recent training loss, while training.
	Loss float64
}

// OptionError is an invalid option of a call, as opposed to invalid data. Its Field
// names the field of the options, such as "Epochs" or "Validation.Fraction".
type OptionError = option.Error

// OptionField is the type of OptionError.Field.
type OptionField = option.Field

// HeapLimit is a value for debug.SetMemoryLimit that keeps garbage within the
// memory promise, in a program that does nothing else.
func (c Config) HeapLimit() int64 { return c.newEnvironment().HeapLimit() }

// Launch starts a learner by name or path.
func (c Config) Launch(ctx context.Context, name string) (*host.Plugin, error) {
	return host.Launch(ctx, name, host.Config{Dirs: c.PluginDirs, Logger: c.Logger, Timeout: c.PluginTimeout})
}

// RegisterLearner makes every later call run the learner called name in this process,
// with the results that it gives as a plugin. newLearner returns a new learner each
// time. See [host.Register] for what differs.
func RegisterLearner(name string, newLearner func() learner.Learner) error {
	return host.Register(name, newLearner)
}

// launchLearner is Launch for the engine, which needs no plugin process.
func (c Config) launchLearner(ctx context.Context, name string) (engine.Learner, error) {
	plugin, err := c.Launch(ctx, name)
	if err != nil {
		return nil, err
	}
	return plugin, nil
}

// listLearners returns the names of the installed learners.
func (c Config) listLearners() []string {
	var names []string
	for _, installed := range host.List(c.PluginDirs) {
		names = append(names, installed.Name)
	}
	return names
}

// newEnvironment fills in the defaults of c.
func (c Config) newEnvironment() engine.Environment {
	environment := engine.Environment{
		ThreadCount: min(cmp.Or(max(c.Threads, 0), runtime.GOMAXPROCS(0)), MaxThreads),
		Memory:      c.Memory,
		Logger:      c.Logger,
		Stdin:       c.Stdin,
		Launch:      c.launchLearner,
		ReportProgress: func(progress engine.Progress) {
			if c.Progress != nil {
				c.Progress(Progress(progress))
			}
		},
	}
	environment.Encoding = c.Encoding
	environment.NAValues = c.NAValues
	environment.AllowMissingEOS = c.AllowMissingEOS
	if c.Memory <= 0 {
		environment.Memory = engine.GetDefaultMemory()
	}
	if c.Stdin == nil {
		environment.Stdin = os.Stdin
	}
	return environment
}
