// Package host finds, starts, watches and stops learner plugins.
//
// A plugin is trusted code, since it runs with the user's rights. Its replies
// are not trusted: each is checked before it is returned.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/contract"
	"github.com/arrowfit/arrowfit/learner"
)

// DefaultTimeout is the default of Config.Timeout.
const DefaultTimeout = 30 * time.Second

// ErrDied is matched by the error of a call to a plugin that is no longer running:
// it crashed or exited, or was killed for a timeout or a cancelled call. Every later
// call fails too. To recover, Close it, Launch another and repeat Start.
var ErrDied = errors.New("the plugin is no longer running")

// Config says how to launch a plugin. The zero value is ready to use.
type Config struct {
	// Dirs are searched before the usual places.
	Dirs []string
	// Logger takes all that the plugin logs or prints, with the field "learner".
	Logger zerolog.Logger
	// Timeout is how long a plugin may keep the host waiting while it neither
	// uses the CPU nor logs. Zero means DefaultTimeout, and less means no limit.
	Timeout time.Duration
	// Plain sends batches as Arrow IPC, and offers no shared memory.
	Plain bool
	// Env holds NAME=VALUE entries to add to the plugin's environment.
	Env []string
}

// Plugin is a running learner, whose every reply is checked and whose every
// error names it. As with any learner.Learner, calls must not overlap; Buffer,
// ResetBuffers and Close may come from any goroutine.
//
// Start resolves the job's options, refuses a state that is too new, and returns
// a plan with Scaling, Epochs and StepRows set. Export and Sums fail with
// errors.ErrUnsupported if the plugin lacks them.
//
// Cancelling the context of a call under way kills the plugin, which could
// otherwise go on writing to shared memory. Later calls then fail with ErrDied.
// Register describes how a learner that runs in process differs.
type Plugin struct {
	checked
	region *region
	close  func() error
	path   string
}

type checked = contract.Checked

// Launch starts the learner that is registered under nameOrPath, or else the plugin
// that Find returns. ctx covers only the start: the learner runs until Close, or
// until this process ends.
func Launch(ctx context.Context, nameOrPath string, config Config) (*Plugin, error) {
	if newLearner, found := findRegistered(nameOrPath); found {
		return launchInProcess(ctx, nameOrPath, newLearner, config)
	}
	path, err := Find(nameOrPath, config.Dirs)
	if err != nil {
		return nil, err
	}
	name := nameOf(path)
	config.Logger = config.Logger.With().Str("learner", name).Logger()
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	remote, err := connect(ctx, path, config)
	if err != nil {
		return nil, fmt.Errorf("learner %s (%s): %w", name, path, err)
	}
	checked, err := contract.Enforce(name, remote)
	if err != nil {
		remote.close()
		return nil, err
	}
	config.Logger.Debug().Str("path", path).Int("pid", remote.process.pid()).Bool("shared_memory", remote.shared).Msg("plugin started")
	return &Plugin{checked: checked, region: remote.region, close: remote.close, path: path}, nil
}

func launchInProcess(ctx context.Context, name string, newLearner func() learner.Learner, config Config) (*Plugin, error) {
	local, err := startLocal(ctx, name, newLearner, config.Logger.With().Str("learner", name).Logger())
	if err != nil {
		return nil, fmt.Errorf("learner %s (in process): %w", name, err)
	}
	checked, err := contract.Enforce(name, local)
	if err != nil {
		return nil, errors.Join(err, local.close())
	}
	return &Plugin{checked: checked, region: &region{}, close: local.close}, nil
}

// Path is the plugin's file, or empty for a learner that runs in process.
func (p *Plugin) Path() string { return p.path }

// Buffer returns size bytes of arbitrary content, aligned to 64. Batches and
// scores that lie in them reach the plugin without a copy, until 64 MiB are handed
// out; after that, or on the plain transport, they are ordinary memory.
// They must not be touched after ResetBuffers or Close.
func (p *Plugin) Buffer(size int) []byte { return p.region.take(size) }

// ResetBuffers takes back all that Buffer handed out.
func (p *Plugin) ResetBuffers() { p.region.reset() }

// Close stops the plugin, by force if it takes over a second, and waits until it
// is gone. It may be repeated. The error is nil even if the plugin had died,
// which an earlier call has reported. For a learner that runs in process, Close
// waits for the current call to return.
func (p *Plugin) Close() error { return p.close() }
