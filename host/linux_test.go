//go:build linux

package host_test

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
)

// running counts the processes whose command line has path in it.
func running(path string) (n int) {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(path)) {
			n++
		}
	}
	return n
}

func awaitCount(t *testing.T, path string, want int) {
	t.Helper()
	for start := time.Now(); running(path) != want; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("%s runs %d times, not %d", path, running(path), want)
		}
	}
}

// startHost returns a host process once it has logged a line that has cue in it, and its log so far.
func startHost(t *testing.T, plugin, fault, temporary, cue string) (*exec.Cmd, string) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = []string{hostOf + "=" + plugin, plugintest.Fault + "=" + fault, "TMPDIR=" + temporary, "GORACE=atexit_sleep_ms=0"}
	cmd.Dir, cmd.Stderr = temporary, os.Stderr
	lines := bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var log string
	for !strings.Contains(log, cue) {
		log += must(lines.ReadString('\n'))
	}
	return cmd, log
}

func TestKilledHostLeavesNothing(t *testing.T) {
	t.Parallel()
	plugin, temporary, random := plugintest.Install(t), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	before := must(os.Stat(temporary)).ModTime()
	for range 25 {
		cmd, _ := startHost(t, plugin, "", temporary, "plugin started")
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		must(0, cmd.Process.Kill())
		awaitCount(t, plugin, 0)
	}
	// An unchanged folder shows that there was no moment at which a kill could have left a file.
	if after := must(os.Stat(temporary)).ModTime(); !after.Equal(before) {
		t.Errorf("files were made in the temporary folder; %v remain", must(os.ReadDir(temporary)))
	}
}

func TestStuckPluginDiesWithItsHost(t *testing.T) {
	t.Parallel()
	plugin := plugintest.Install(t)
	// The kernel ends a stopped plugin. A wrapper's child is out of its reach, and watches the socket.
	for path, stop := range map[string]bool{plugin: true, script(t.TempDir(), "wrapper", `"`+plugin+`"; exit`): false} {
		cmd, log := startHost(t, path, "blocked", t.TempDir(), "last words")
		awaitCount(t, plugin, 1)
		if stop {
			must(0, syscall.Kill(pidIn(log), syscall.SIGSTOP))
		}
		must(0, cmd.Process.Kill())
		awaitCount(t, plugin, 0)
	}
}

func TestCloseEndsThePluginsChildren(t *testing.T) {
	t.Parallel()
	child := script(t.TempDir(), "child", "sleep 60; exit")
	p := must(host.Launch(t.Context(), script(t.TempDir(), "parent", `"`+child+`" & exec "`+plugintest.Install(t)+`"`), host.Config{}))
	awaitCount(t, child, 1)
	must(0, p.Close())
	awaitCount(t, child, 0)
}

func TestCloseFreesDescriptorsAndMemory(t *testing.T) {
	count := func() int {
		return len(must(os.ReadDir("/proc/self/fd"))) + bytes.Count(must(os.ReadFile("/proc/self/maps")), []byte("memfd:arrowfit"))
	}
	cycle := func() {
		for _, fault := range []string{"", "own address", "panic", "no tasks"} {
			if p, err := tryLaunch(t, fault, host.Config{}); err == nil {
				must(p.Start(t.Context(), newJob(3)))
				_ = train(t.Context(), p)
				must(0, p.Close())
			}
		}
	}
	cycle()
	before := count()
	if cycle(); count() > before {
		t.Errorf("%d descriptors and mappings became %d", before, count())
	}
}
