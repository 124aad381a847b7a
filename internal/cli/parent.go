package cli

import (
	"encoding/json"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/arrowfit/arrowfit"
)

const (
	parentPollInterval    = 200 * time.Millisecond
	progressEventInterval = 100 * time.Millisecond
)

// addParentFlag declares the hidden flag with which the Python package runs every command.
func (a *app) addParentFlag(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.IntVar(&a.parentPID, "parent-pid", 0, "log progress as JSON, and stop when this parent process exits")
	cobra.CheckErr(flags.MarkHidden("parent-pid"))
}

// attachToParent applies --parent-pid.
func (a *app) attachToParent() {
	if a.parentPID == 0 {
		return
	}
	go func() {
		waitForParentExit(a.parentPID)
		a.interrupt()
	}()
	throttle := &rate.Sometimes{Interval: progressEventInterval}
	a.config.Progress = func(progress arrowfit.Progress) {
		throttle.Do(func() {
			event := map[string]any{"level": "progress", "phase": progress.Phase, "done": progress.Done, "total": progress.Total}
			_ = json.NewEncoder(os.Stderr).Encode(event) // A lost progress event is no reason to stop.
		})
	}
}

// waitForParentExit polls on Unix. The parent-death signal would fire when the parent's
// thread exits, and the end of a pipe is not seen while a fork of the parent holds it open.
func waitForParentExit(pid int) {
	if runtime.GOOS == "windows" {
		if parent, err := os.FindProcess(pid); err == nil {
			_, _ = parent.Wait() // Only its return matters.
		}
		return
	}
	for os.Getppid() == pid {
		time.Sleep(parentPollInterval)
	}
}
