package learner_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
)

func TestMain(m *testing.M) { plugintest.Main(m, nil) }

func TestRunByHandExplainsItself(t *testing.T) {
	cmd := exec.Command(plugintest.Install(t))
	cmd.Env = []string{"ARROWFIT_PLUGIN=not the cookie"}
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "--learner probe") {
		t.Errorf("%v: %s", cmd.ProcessState, output)
	}
}

// With no socket to inherit, as on Windows, a plugin listens on an address.
func TestPluginWithAnAddressDemandsTheToken(t *testing.T) {
	cmd := exec.Command(plugintest.Install(t))
	cmd.Dir = t.TempDir()
	// A relative folder keeps the socket's path short.
	cmd.Env = []string{"ARROWFIT_PLUGIN=learner", "ARROWFIT_PLUGIN_TOKEN=right", "PLUGIN_UNIX_SOCKET_DIR=."}
	t.Chdir(cmd.Dir)
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var handshake string
	if _, err := fmt.Fscan(stdout, &handshake); err != nil {
		t.Fatal(err)
	}
	fields := strings.Split(handshake, "|")
	plugintest.DemandsToken(t, fields[2], fields[3], "right")
}

func TestProfileIsWritten(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("ARROWFIT_PROFILE", folder)
	p, err := host.Launch(t.Context(), plugintest.Install(t), host.Config{Env: []string{"GORACE=atexit_sleep_ms=0"}})
	if err != nil {
		t.Fatal(err)
	}
	p.Close()
	paths, _ := filepath.Glob(filepath.Join(folder, "probe-*.pprof"))
	if len(paths) != 1 {
		t.Fatalf("the profiles are %q", paths)
	}
	if profile, err := os.ReadFile(paths[0]); len(profile) == 0 {
		t.Errorf("the profile is empty (%v)", err)
	}
}
