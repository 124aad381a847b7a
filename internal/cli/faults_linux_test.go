package cli

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// plugins lists the live plugin processes that came from this shell, known by its TMPDIR.
func (s *shell) plugins() (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		program, _ := os.Readlink(folder + "/exe")
		if !strings.Contains(program, "arrowfit-learner-") {
			continue
		}
		if env, _ := os.ReadFile(folder + "/environ"); bytes.Contains(env, []byte("TMPDIR="+s.temp)) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *shell) wantOnly(files string) {
	s.Helper()
	s.await("the plugins are gone", func() bool { return len(s.plugins()) == 0 })
	if got := s.files(); got != files {
		s.Errorf("the files are %q, want %q", got, files)
	}
}

// startEndless starts a run that spills, and returns once it is training.
func startEndless(t *testing.T) (s *shell, host *process, plugin int) {
	s = newShell(t)
	s.put("d.parquet", testkit.Rings(1, 40_000))
	s.write("m", "old")
	host = s.start("train d.parquet -t label -o m --epochs 100000 --memory 1MiB --plugin-timeout 2s --checkpoint c")
	s.await("it trains", func() bool { return strings.HasPrefix(s.files(), "c ") })
	return s, host, s.plugins()[0]
}

func TestAPluginThatIsKilledOrStoppedEndsTheRun(t *testing.T) {
	for signal, words := range map[syscall.Signal]string{syscall.SIGKILL: "killed", syscall.SIGSTOP: "2s"} {
		s, host, plugin := startEndless(t)
		_ = syscall.Kill(plugin, signal)
		s.wantFailure(host, 1, "snp", words)
		if s.wantOnly("c d.parquet m"); s.read("m") != "old" {
			t.Error("the old model changed")
		}
	}
}

func TestAPluginThatPanicsOrBlocksIsQuotedButASlowOneGoesOn(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 100))
	train := "arrowfit train d.parquet -t label -o m --epochs 3 --plugin-timeout 1500ms -l " + faultyPlugin(t) + " --set fault="
	s.fail(train+"panic", 1, "faulty", "out of ideas", "my last words")
	s.fail(train+"block", 1, "faulty", "1.5s", "my last words")
	s.wantOnly("d.parquet")
	s.run(train + "slow")
}

func TestASignalLeavesNothingBehind(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 130, syscall.SIGKILL: -1} {
		s, host, _ := startEndless(t)
		_ = host.Process.Signal(signal)
		s.wantFailure(host, status)
		if s.wantOnly("c d.parquet m"); s.read("m") != "old" {
			t.Error("the old model changed")
		}
	}
}

func TestASignalEndsAPredictionThatWaitsForInput(t *testing.T) {
	s := newShell(t)
	s.put("d.csv", testkit.Rings(1, 100))
	s.run("arrowfit train d.csv -o m" + quickly)
	host := s.prepare(filepath.Join(testkit.Bin(t), "arrowfit"), "predict", "m", "-", "-o", "p.parquet")
	input, err := host.StdinPipe()
	if err = cmp.Or(err, host.Start()); err != nil {
		t.Fatal(err)
	}
	_, _ = input.Write([]byte(s.read("d.csv")))
	s.await("the plugin runs", func() bool { return len(s.plugins()) > 0 })
	_ = host.Process.Signal(syscall.SIGINT)
	s.wantFailure(host, 130)
	s.wantOnly("d.csv m")
}

func TestAFullDiskOrAClosedPipe(t *testing.T) {
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 60_000))
	s.run("arrowfit train d.parquet -o m" + quickly + "; cp m old; echo old >p.csv")
	const full = "ulimit -f 1; " // no file may grow past 1 KiB
	s.fail(full+"arrowfit train d.parquet -o m --seed 1"+quickly, 1, "m", "too large")
	s.fail(full+"arrowfit train d.parquet -o m --memory 1MiB"+quickly, 1, s.temp, "too large")
	s.fail(full+"arrowfit predict m d.parquet -o p.csv", 1, "p.csv", "too large")
	s.fail("arrowfit predict m d.parquet -o - >/dev/full", 1, "no space left")
	if p := s.run("(arrowfit predict m d.parquet -o - --format csv --probabilities || true) | head -1"); p.stderr.Len() > 0 {
		t.Errorf("a closed pipe printed %s", &p.stderr)
	}
	if s.wantOnly("d.parquet m old p.csv"); s.read("m") != s.read("old") || s.read("p.csv") != "old\n" {
		t.Error("an old output changed")
	}
}

// TestSoak kills the host or its plugin at random moments: ARROWFIT_KILLS times, or 12.
func TestSoak(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("ARROWFIT_KILLS"), "12"))
	if err != nil {
		t.Fatal(err)
	}
	s := newShell(t)
	s.put("d.parquet", testkit.Rings(1, 30_000))
	const train = "train d.parquet -t label --epochs 20 --set units=64 --validation 0.1 --patience 20 --memory 1MiB"
	began := time.Now()
	s.run("arrowfit " + train + " -o want")
	whole, want := time.Since(began), s.read("want")
	random, finished, resumed := rand.New(rand.NewPCG(1, 1)), 0, 0
	for killed := 0; killed < kills || finished == 0; {
		host := s.start(train + " -o m --checkpoint c --checkpoint-every 5ms")
		if killed < kills {
			time.Sleep(time.Duration(random.Float64() * float64(whole)))
			victim, signal := host.Process.Pid, []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM}[random.IntN(3)]
			if plugins := s.plugins(); random.IntN(2) == 0 && len(plugins) > 0 {
				victim, signal = plugins[0], syscall.SIGKILL
			}
			_ = syscall.Kill(victim, signal)
		}
		status := host.status()
		s.await("the plugins are gone", func() bool { return len(s.plugins()) == 0 })
		files := strings.TrimPrefix(s.files(), "c ")
		if status != 0 {
			killed++
		}
		if status != 0 && files == "d.parquet want" {
			continue
		}
		if files != "d.parquet m want" || s.read("m") != want {
			t.Fatalf("after %d kills, status %d: another model, or the files %q\n%s", killed, status, files, &host.stderr)
		}
		if finished++; strings.Contains(host.stdout.String(), "resumed") {
			resumed++
		}
		s.run("rm m")
	}
	if t.Logf("%d kills, %d runs finished, %d of them resumed", kills, finished, resumed); resumed == 0 {
		t.Error("no run resumed from a checkpoint")
	}
}
