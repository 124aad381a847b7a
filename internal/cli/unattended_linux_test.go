package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// newTrainedShell has the table parts/0.parquet, a copy named other.parquet, and the model m.afm.
func newTrainedShell(t *testing.T) *shell {
	s := newShell(t)
	s.put("other.parquet", testkit.Rings(1, 300))
	s.run("mkdir parts; cp other.parquet parts/0.parquet; arrowfit train parts -o m.afm" + quickly)
	return s
}

func requireMountNamespace(t *testing.T) {
	if output, err := exec.Command("unshare", "--mount", "true").CombinedOutput(); err != nil {
		t.Skipf("cannot create a mount namespace: %v %s", err, output)
	}
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	s := newTrainedShell(t)
	s.run("mkfifo input")
	p := s.prepare("bash", "-c", "trap '' HUP INT; exec arrowfit predict m.afm input -o scores.csv")
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	// Opening the pipe blocks until the process, with its handlers installed, opens it too.
	pipe, err := os.OpenFile(filepath.Join(s.dir, "input"), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	_ = p.Process.Signal(syscall.SIGHUP)
	_ = p.Process.Signal(syscall.SIGINT)
	_, _ = pipe.WriteString(s.read("other.parquet"))
	_ = pipe.Close()
	if status := p.status(); status != 0 {
		t.Errorf("exit status = %d, expected 0: %s", status, &p.stderr)
	}
}

func TestOutputInsideAnInputIsRefused(t *testing.T) {
	s := newTrainedShell(t)
	for _, command := range []string{
		"predict m.afm parts -o parts/scores.parquet",
		"predict m.afm 'parts/*.parquet' -o parts/scores.parquet",
		"transform m.afm parts -o ./parts/features.csv",
		"train parts -t label -o parts/m.afm",
		"train parts -t label -o new.afm --checkpoint parts/checkpoint",
		"train parts -t label -o new.afm --report parts/report.html",
		"train other.parquet -t label --validation parts -o parts/m.afm",
		"evaluate m.afm parts --report parts/report.html",
		"compare parts -t label --report parts/report.html",
		"shard train m.afm parts --worker 1 --workers 1 --round 1 --rounds 1 --total-rows 300 -o parts/part",
	} {
		s.fail("arrowfit "+command, exitUsage, "one of the inputs, since parts")
	}
	s.run(`test "$(ls -A parts)" = 0.parquet; arrowfit predict m.afm 'parts/*.parquet' -o parts/scores.csv`)
}

func TestModelOutputDoesNotReplaceAnotherKindOfFile(t *testing.T) {
	s := newTrainedShell(t)
	s.write("table", "x,label\n1,a\n")
	for _, command := range []string{
		"train parts -t label -o other.parquet",
		"train parts -t label -o table",
		"shard train m.afm parts --worker 1 --workers 1 --round 1 --rounds 1 --total-rows 300 -o other.parquet",
		"shard merge m.afm part -o other.parquet",
		"export m.afm -o other.parquet",
	} {
		s.fail("arrowfit "+command, exitUsage, "exists and is not")
	}
	s.fail("arrowfit train parts -t label -o new.afm --checkpoint other.parquet", exitFailed, "other.parquet")
	s.run("cmp other.parquet parts/0.parquet; touch model graph part")
	for range 2 { // replace an empty file, and then the first output
		s.run("arrowfit export m.afm -o graph; arrowfit train parts -o model" + quickly)
		s.run("arrowfit shard train m.afm parts --worker 1 --workers 1 --round 1 --rounds 1 --total-rows 300 -o part")
	}
}

func TestOutputToADescriptor(t *testing.T) {
	s := newTrainedShell(t)
	s.run(`
		arrowfit predict m.afm parts -o expected.csv
		exec 7> deleted 8< deleted; rm deleted
		arrowfit predict m.afm parts --format csv -o /dev/fd/7
		cmp expected.csv - <&8`)
	for _, command := range []string{"predict m.afm parts --format csv", "export m.afm"} {
		s.fail("arrowfit "+command+" -o /dev/fd/3", exitFailed, "file descriptor 3")
		s.fail("arrowfit "+command+" -o - >&-", exitFailed, "standard output is closed")
		s.fail("arrowfit "+command+" -o /dev/stdout >&-", exitFailed, "standard output is closed")
		s.run("arrowfit " + command + " -o - > /dev/null")
	}
}

func TestBindMountedOutputIsRefusedBeforeReading(t *testing.T) {
	requireMountNamespace(t)
	s := newShell(t)
	s.fail(`touch source m.afm; unshare --mount sh -c 'mount --bind source m.afm && arrowfit train absent.csv -t label -o m.afm'`,
		exitFailed, "mount its directory")
}

func TestEvaluateWithNoKnownLabelShowsExamples(t *testing.T) {
	s := newShell(t)
	s.write("train.csv", "x,label\n"+strings.Repeat("1,high\n-1,low\n", 20))
	s.write("unknown.csv", "x,label\n1,high.\n-1,low.\n0,\n")
	s.write("mixed.csv", "x,label\n1,high.\n-1,low\n")
	s.run("arrowfit train train.csv -o m.afm" + quickly)
	for _, flags := range []string{"", " --report report.html"} {
		s.fail("arrowfit evaluate m.afm unknown.csv"+flags, exitFailed, `"high."`, `"low."`, `"high", "low"`)
		s.run("arrowfit evaluate m.afm mixed.csv" + flags)
	}
	s.fail("arrowfit train train.csv --validation unknown.csv -o new.afm"+quickly, exitFailed, "validation data", `"high."`)
}

// runOnTerminal returns what a script writes to a pseudo-terminal.
func runOnTerminal(s *shell, script string) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		s.Skipf("cannot create a pseudo-terminal: %v", err)
	}
	defer master.Close()
	_ = unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	if err != nil {
		s.Fatal(err)
	}
	s.run(fmt.Sprintf("{ %s; } > /dev/pts/%d", script, number))
	output, _ := io.ReadAll(master) // ends with EIO once the output is drained
	return string(output)
}

func TestUnsafeCharactersAreEscapedOnEveryPath(t *testing.T) {
	const unsafeText = "\x1b[2J\u009b\u202e"
	s := newShell(t)
	name := "data" + unsafeText + ".csv"
	s.write(name, strings.ReplaceAll("x@,c@,label\n,u@,a@\n"+strings.Repeat("1,u@,a@\n-1,v@,b@\n", 20), "@", unsafeText))
	assertEscaped := func(description, output string) {
		if strings.ContainsAny(output, "\x1b\u009b\u202e") || !strings.Contains(output, `\u202e`) {
			t.Errorf("%s wrote %q, expected escapes", description, output)
		}
	}
	for _, flags := range []string{"", " --json --log-format json"} {
		for _, command := range []string{
			"train data*.csv -o m.afm" + quickly,
			"inspect data*.csv",
			"inspect m.afm",
			"evaluate m.afm data*.csv",
			"predict m.afm data*.csv -o '" + unsafeText + ".csv'",
			"inspect 'absent" + unsafeText + "'",
		} {
			assertEscaped(command+flags, s.run("arrowfit "+command+flags+" --log-level debug 2>&1 || true").stdout.String())
		}
	}
	for _, output := range []string{"-", "/dev/stdout"} {
		assertEscaped("predict -o "+output, runOnTerminal(s, "arrowfit predict m.afm data*.csv --format csv -o "+output))
	}
	s.wantText(s.run("arrowfit predict m.afm data*.csv --format csv -o -").stdout.String(), "a"+unsafeText)
}
