//go:build unix

package host_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/internal/pool"
)

func script(folder, name, body string) string {
	path := filepath.Join(folder, host.Prefix+name)
	// No fork may copy the descriptor while it is open, or the file would be too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(0, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func pidIn(log string) int {
	return must(strconv.Atoi(regexp.MustCompile(`"pid":(\d+)`).FindStringSubmatch(log)[1]))
}

func TestFind(t *testing.T) {
	given, pluginPath, path, working := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	want := []host.Installed{
		{Name: "a", Path: script(given, "a", "")}, {Name: "b", Path: script(pluginPath, "b", "")}, {Name: "c", Path: script(path, "c", "")},
	}
	script(pluginPath, "a", "")
	script(path, "b", "")
	local := script(working, "local", "")
	must(0, os.Chmod(script(given, "c", ""), 0o644))
	must(0, os.Chmod(script(given, "text", ""), 0o644))
	must(0, os.Mkdir(filepath.Join(given, host.Prefix+"folder"), 0o755))
	t.Chdir(working)
	t.Setenv("ARROWFIT_PLUGIN_PATH", ".:"+pluginPath+":")
	t.Setenv("PATH", ":.:../"+filepath.Base(working)+":"+path)
	dirs := []string{"", given}

	if got := host.List(dirs); !reflect.DeepEqual(got, want) {
		t.Errorf("List gave %v", got)
	}
	for _, plugin := range append(want, host.Installed{Name: "./" + filepath.Base(local), Path: local}) {
		if got, err := host.Find(plugin.Name, dirs); got != plugin.Path {
			t.Errorf("Find(%q) gave %q, %v", plugin.Name, got, err)
		}
	}
	_, absent := host.Find("local", dirs)
	wantError(t, absent, "arrowfit-learner-local", given, filepath.Dir(must(filepath.EvalSymlinks(must(os.Executable())))), pluginPath, path, "a, b, c")
	_, noFile := host.Find("./none", dirs)
	if !errors.Is(absent, host.ErrNotFound) || !errors.Is(noFile, host.ErrNotFound) {
		t.Errorf("the errors are %v and %v", absent, noFile)
	}
	_, err := host.Find("text", dirs)
	wantError(t, err, "arrowfit-learner-text", "not an executable")
}

func TestCheckName(t *testing.T) {
	must(0, host.CheckName("My_net-2.1"))
	for _, name := range []string{"", "..", "./x", "/bin/sh", `a\b`, "-x", "a b", "c:x", "a\n"} {
		wantError(t, host.CheckName(name), "not a valid name")
	}
}

func TestBadStart(t *testing.T) {
	t.Parallel()
	const wait = "; exec sleep 60"
	for body, want := range map[string]string{
		"echo '1|2|inherited||grpc'" + wait:   "version 2, but this arrowfit speaks version 1: upgrade arrowfit",
		"echo '1|0|inherited||grpc'" + wait:   "version 0, but this arrowfit needs version 1: upgrade the plugin",
		"echo '1|1|inherited||netrpc'" + wait: "its handshake is",
		"echo '1|1|tcp|nowhere|grpc'" + wait:  "neither a Unix socket nor a loopback address",
		"echo '1|1|inherited||grpc'" + wait:   "froze",
		"echo '1|1|inherited||grpc'; exit 4":  "died (exit status 4)",
		"true" + wait:                         "froze",
		"exec yes":                            "without the handshake",
		`printf 'Traceback (most recent call last):\n  File "x.go:"\nImportError: grpc' >&2; exit 1`: "(exit status 1) before the handshake of an arrowfit plugin. Its last log lines:\n  ImportError: grpc",
	} {
		path := script(t.TempDir(), "odd", body)
		_, err := host.Launch(t.Context(), path, host.Config{Timeout: shortTimeout})
		wantError(t, err, "learner odd", path, want)
	}
	path := filepath.Join(t.TempDir(), "junk")
	must(0, os.WriteFile(path, []byte("\x7fELF"), 0o755))
	_, err := host.Launch(t.Context(), path, host.Config{})
	wantError(t, err, path, "could not be run")
}

func TestCancellingEndsALaunch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := host.Launch(ctx, script(t.TempDir(), "odd", "echo last words; exec sleep 60"), host.Config{Timeout: -1, Logger: onLastWords(cancel)})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestSignalledPlugin(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]string{syscall.SIGKILL: "died (signal: killed)", syscall.SIGSTOP: "froze"} {
		var log journal
		p := started(t, "blocked", host.Config{Timeout: shortTimeout, Logger: zerolog.New(&log)})
		must(0, syscall.Kill(pidIn(log.String()), signal))
		wantError(t, train(t.Context(), p), "learner probe", want)
	}
}

func TestCloseKillsAStoppedPlugin(t *testing.T) {
	t.Parallel()
	var log journal
	p := started(t, "", host.Config{Logger: zerolog.New(&log)})
	pid := pidIn(log.String())
	must(0, errors.Join(syscall.Kill(pid, syscall.SIGSTOP), p.Close()))
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the plugin remains: %v", err)
	}
}

func TestWorkOfAWrappedPluginIsASignOfLife(t *testing.T) {
	t.Parallel()
	wrapper := script(t.TempDir(), "wrapper", `"`+plugintest.Install(t)+`"; exit`)
	p := must(host.Launch(t.Context(), wrapper, host.Config{Timeout: shortTimeout, Env: []string{plugintest.Fault + "=busy"}}))
	defer p.Close()
	must(p.Start(t.Context(), newJob(3)))
	must(0, train(t.Context(), p))
}

// A plugin's write can reach the host's own slice only if nothing was copied.
func TestBuffersAreShared(t *testing.T) {
	p, batch := started(t, "scribble", host.Config{}), newBatch(1, 3)
	reaches := func(features []float32) bool {
		batch.Features = features
		clear(features)
		must(0, p.Predict(t.Context(), batch, make([]float32, 2)))
		return features[0] == -1
	}
	if !reaches(pool.View[float32](p.Buffer(12))) || reaches(make([]float32, 3)) {
		t.Error("only a buffer should be shared")
	}
	if p.Buffer(64<<20 - 64); reaches(pool.View[float32](p.Buffer(12))) {
		t.Error("a buffer beyond 64 MiB is shared")
	}
	if p.ResetBuffers(); !reaches(pool.View[float32](p.Buffer(12))) {
		t.Error("a buffer is not shared after ResetBuffers")
	}
}
