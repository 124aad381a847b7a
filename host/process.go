package host

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/arrowfit/arrowfit/internal/option"
)

// stopGrace is how long a plugin has to exit by itself.
const stopGrace = time.Second

// process is a running plugin, and whatever it has started.
type process struct {
	cmd    *exec.Cmd
	group  group
	output *output
	// life ends, with the reason as its cause, when the process exits or is to be killed.
	life context.Context
	kill context.CancelCauseFunc
	// exited closes once the process is gone and its output has been read.
	exited chan struct{}

	waiting atomic.Bool
	// events counts the calls begun and the lines logged.
	events atomic.Int64
}

// startProcess runs cmd, and closes our copies of its ExtraFiles.
func startProcess(cmd *exec.Cmd, config Config) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	p.life, p.kill = context.WithCancelCause(context.Background())
	p.output = newOutput(config.Logger, p)
	cmd.Stdout, cmd.Stderr = p.output.stdout(), p.output.stderr()
	// A child of the plugin may hold its pipes open.
	cmd.WaitDelay = stopGrace / 2
	started := make(chan error)
	go p.run(started)
	err := <-started
	for _, file := range cmd.ExtraFiles {
		file.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("it could not be run (is it built for this machine, or is a script's interpreter missing?): %w", err)
	}
	if config.Timeout > 0 {
		go p.watch(config.Timeout)
	}
	return p, nil
}

func (p *process) run(started chan<- error) {
	// Linux kills the plugin when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	p.group, err = startGroup(p.cmd)
	if started <- err; err != nil {
		return
	}
	killed := make(chan struct{})
	context.AfterFunc(p.life, func() { p.group.kill(); close(killed) })
	_ = p.cmd.Wait() // ProcessState says more
	p.output.flush()
	if p.output.greeted() {
		p.kill(fmt.Errorf("it died (%s)", p.cmd.ProcessState))
	} else {
		p.kill(fmt.Errorf("it ended (%s) before the handshake of an arrowfit plugin", p.cmd.ProcessState))
	}
	<-killed
	close(p.exited)
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// expectReply tells the watch whether the host is waiting for the plugin.
func (p *process) expectReply(waiting bool) {
	p.events.Add(1)
	p.waiting.Store(waiting)
}

// watch kills the plugin if it keeps the host waiting for timeout with no sign
// of life. A ping would prove nothing, as a deadlocked learner's server still answers.
// It counts ticks, so that time for which the host itself was suspended is left out.
func (p *process) watch(timeout time.Duration) {
	const ticks = 10
	// An idle runtime stays well under 1% of a core. CPU time is counted in steps of 10 ms.
	work := max(timeout/100, 20*time.Millisecond)
	ticker := time.NewTicker(max(timeout/ticks, time.Millisecond))
	defer ticker.Stop()
	var events int64
	var used time.Duration
	for quiet := 0; quiet <= ticks; {
		select {
		case <-p.life.Done():
			return
		case <-ticker.C:
		}
		if now := p.events.Load(); now != events || !p.waiting.Load() {
			events, quiet = now, 0
			continue
		}
		// A plugin whose CPU time cannot be read gets the benefit of the doubt.
		if now, err := p.group.cpuTime(); quiet == 0 || err != nil || (now-used).Abs() >= work {
			used, quiet = now, 0
		}
		quiet++
	}
	p.kill(option.Hintf("it froze, and was killed after %v with no reply, no log line and no use of the CPU (if it was only waiting, raise %s)",
		timeout, option.PluginTimeout))
}

// buildExitError says why the process ended, and what it last logged.
func (p *process) buildExitError() error {
	cause := context.Cause(p.life)
	if errors.Is(cause, errAbandoned) {
		return cause
	}
	select {
	case <-p.exited:
	case <-time.After(stopGrace):
	}
	lines := p.output.lastLines()
	if len(lines) == 0 {
		return cause
	}
	return fmt.Errorf("%w. Its last log lines:\n  %s", cause, strings.Join(lines, "\n  "))
}
