// Package profile writes a CPU profile of a whole process, on request.
package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// Env names the folder that profiles go to. Without it there are none.
const Env = "ARROWFIT_PROFILE"

// Start begins the profile NAME-PID.pprof, and returns what ends it.
func Start(name string) (stop func()) {
	folder := os.Getenv(Env)
	if folder == "" {
		return func() {}
	}
	file, err := os.Create(filepath.Join(folder, fmt.Sprintf("%s-%d.pprof", name, os.Getpid())))
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	return func() {
		pprof.StopCPUProfile()
		if err != nil || file.Close() != nil {
			fmt.Fprintln(os.Stderr, errors.Join(fmt.Errorf("%s: the profile was not written", Env), err))
		}
	}
}
