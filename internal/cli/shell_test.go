package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// shell runs the real program in a folder of its own, with a temporary folder of its own.
type shell struct {
	*testing.T
	dir, temp string
	env       []string
}

func newShell(t *testing.T) *shell {
	s := &shell{T: t, dir: t.TempDir(), temp: t.TempDir()}
	s.env = []string{"TMPDIR=" + s.temp, "HOME=" + t.TempDir(), "PATH=" + testkit.Bin(t) + ":/usr/bin:/bin"}
	return s
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (s *shell) prepare(program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(s.Context(), program, args...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	return p
}

// start runs arrowfit with the words of line.
func (s *shell) start(line string) *process {
	p := s.prepare(filepath.Join(testkit.Bin(s), "arrowfit"), strings.Fields(line)...)
	if err := p.Start(); err != nil {
		s.Fatal(err)
	}
	return p
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// await gives far longer than is promised: tests check that things happen, not how fast.
func (s *shell) await(what string, done func() bool) {
	s.Helper()
	for limit := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

// run wants a script to succeed.
func (s *shell) run(script string) *process {
	s.Helper()
	p := s.prepare("bash", "-euo", "pipefail", "-c", script)
	if err := p.Run(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, &p.stderr)
	}
	return p
}

func (s *shell) runJSON(script string) (object map[string]any) {
	s.Helper()
	if err := json.Unmarshal(s.run(script+" --json").stdout.Bytes(), &object); err != nil {
		s.Fatal(err)
	}
	return object
}

// fail wants a script to end with that status, and a message that has the parts.
func (s *shell) fail(script string, status int, parts ...string) {
	s.Helper()
	p := s.prepare("bash", "-c", script)
	if err := p.Start(); err != nil {
		s.Fatal(err)
	}
	s.wantFailure(p, status, parts...)
}

func (s *shell) wantFailure(p *process, status int, parts ...string) {
	s.Helper()
	if got := p.status(); got != status || strings.Contains(p.stderr.String(), "goroutine ") || p.stdout.Len() > 0 {
		s.Errorf("%s: status %d, want %d, with\n%s%s", p.Args[1:], got, status, &p.stdout, &p.stderr)
	}
	s.wantText(p.stderr.String(), parts...)
}

func (s *shell) wantText(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (s *shell) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s *shell) read(name string) string {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.Fatal(err)
	}
	return string(content)
}

// put saves a table in the folder.
func (s *shell) put(name string, table testkit.Table) {
	if err := os.Rename(table.Write(s, name), filepath.Join(s.dir, name)); err != nil {
		s.Fatal(err)
	}
}

// files lists the folder and the temporary folder.
func (s *shell) files() (names string) {
	for _, dir := range []string{s.dir, s.temp} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			names += " " + entry.Name()
		}
	}
	return strings.TrimSpace(names)
}

// quickly makes a training command short.
const quickly = " --target label --epochs 3 --set units=16 --set decay=0.1"
