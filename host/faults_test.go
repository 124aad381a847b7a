package host_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
)

// journal is a log that a test can read and wait on.
type journal struct {
	mu     sync.Mutex
	text   strings.Builder
	onLine func(string)
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.onLine != nil {
		j.onLine(string(line))
	}
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

// onLastWords returns a logger that calls do once the plugin is inside Train.
func onLastWords(do func()) zerolog.Logger {
	return zerolog.New(&journal{onLine: func(line string) {
		if strings.Contains(line, "last words") {
			go do()
		}
	}})
}

func train(ctx context.Context, p *host.Plugin) error {
	_, err := p.Train(ctx, newBatch(4, 3))
	return err
}

func TestLearnersErrorIsPlainText(t *testing.T) {
	p := started(t, "error", host.Config{})
	if err := train(t.Context(), p); err == nil || err.Error() != "learner probe: the rate is [2J too high" || errors.Is(err, host.ErrDied) {
		t.Errorf("the error is %q", err)
	}
	must(p.State(t.Context()))
}

func TestDeath(t *testing.T) {
	for fault, want := range map[string]string{"panic": "panic: out of cheese", "nil": "nil pointer dereference", "exit": "exit status 3"} {
		t.Run(fault, func(t *testing.T) {
			var log journal
			p := started(t, fault, host.Config{Logger: zerolog.New(&log)})
			wantError(t, train(t.Context(), p), "learner probe", "died", "last words step=12", want)
			err := train(t.Context(), p)
			wantError(t, err, "learner probe", "died", want)
			if !errors.Is(err, host.ErrDied) {
				t.Errorf("error = %v, expected ErrDied", err)
			}
			if fault != "exit" && !strings.Contains(log.String(), `{"level":"debug","learner":"probe","message":"goroutine `) {
				t.Errorf("the debug log has no stack trace: %s", &log)
			}
		})
	}
}

func TestBlockedLearnerIsAFreeze(t *testing.T) {
	t.Parallel()
	p := started(t, "blocked", host.Config{Timeout: shortTimeout})
	wantError(t, train(t.Context(), p), "learner probe", "froze", "after 1s", "raise PluginTimeout", "last words")
}

func TestSlowLearnerIsNoFreeze(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	for _, fault := range []string{"busy", "logging"} {
		p, idle := started(t, fault, host.Config{Timeout: shortTimeout}), started(t, "", host.Config{Timeout: shortTimeout})
		all.Go(func() {
			if err := errors.Join(train(t.Context(), p), train(t.Context(), idle)); err != nil {
				t.Errorf("%s: %v", fault, err)
			}
		})
	}
	all.Wait()
}

func TestCancellingEndsACall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := started(t, "blocked", host.Config{Timeout: -1, Logger: onLastWords(cancel)})
	if err := train(ctx, p); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	wantError(t, train(t.Context(), p), "learner probe", "earlier call was cancelled")
}

func TestClosingEndsACall(t *testing.T) {
	inside := make(chan struct{})
	p := started(t, "blocked", host.Config{Timeout: -1, Logger: onLastWords(func() { close(inside) })})
	go func() { <-inside; p.Close() }()
	wantError(t, train(t.Context(), p), "learner probe", "closed")
}

func TestOutputJoinsTheLog(t *testing.T) {
	var log journal
	p := started(t, "chatty", host.Config{Logger: zerolog.New(&log).Level(zerolog.InfoLevel)})
	must(0, errors.Join(train(t.Context(), p), p.Close()))
	want := []string{
		`{"level":"info","learner":"probe","message":"before the handshake"}`,
		`{"level":"info","learner":"probe","step":12,"message":"last words"}`,
		`{"level":"error","learner":"probe","big":18446744073709551615,"message":"grave"}`,
		`{"level":"info","learner":"probe","at":"[2J"}`,
		`{"level":"info","learner":"probe","message":"` + strings.Repeat("long", 500) + `..."}`,
		`{"level":"info","learner":"probe","message":"bell"}`,
	}
	for _, line := range want {
		if !strings.Contains(log.String(), line+"\n") || strings.Count(log.String(), "\n") != len(want) {
			t.Fatalf("the log lacks %s, or has more:\n%s", line, &log)
		}
	}
}

func TestPluginGetsNeitherStdinNorSecrets(t *testing.T) {
	read, write, err := os.Pipe()
	must(0, err)
	must(write.WriteString("rows"))
	write.Close()
	defer func(stdin *os.File) { os.Stdin = stdin; read.Close() }(os.Stdin)
	os.Stdin = read
	for name, value := range map[string]string{"AWS_SECRET_ACCESS_KEY": "s", "ARROWFIT_KERNELS": "go", "CHOSEN": "c", "ARROWFIT_PLUGIN_ENV": "ABSENT, CHOSEN"} {
		t.Setenv(name, value)
	}
	wantError(t, train(t.Context(), started(t, "snoop", host.Config{})), `stdin="" secret="" kernels="go" chosen="c"`)
}
