package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/terminal"
)

// newSignalContext returns a context that a termination signal cancels. A signal
// that the parent left ignored, as nohup does, stays ignored. The Go runtime
// records that for SIGINT and SIGHUP only.
func newSignalContext() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGTERM}
	for _, candidate := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(candidate) {
			signals = append(signals, candidate)
		}
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// jsonEscaper applies terminal.EscapeJSON to each write, which must be whole JSON values.
type jsonEscaper struct{ destination io.Writer }

func (e jsonEscaper) Write(encoded []byte) (int, error) {
	if _, err := io.WriteString(e.destination, terminal.EscapeJSON(string(encoded))); err != nil {
		return 0, err
	}
	return len(encoded), nil
}

func newConsoleWriter(destination io.Writer, hasColor bool) io.Writer {
	return zerolog.ConsoleWriter{Out: destination, NoColor: !hasColor, TimeFormat: time.TimeOnly, FormatPrepare: escapeLogEvent}
}

// escapeLogEvent escapes an event's names and values, before the console writer adds its colour codes.
func escapeLogEvent(event map[string]any) error {
	original := maps.Clone(event)
	clear(event)
	for name, value := range original {
		switch typed := value.(type) {
		case string:
			value = terminal.Escape(typed)
		case []any, map[string]any:
			value = terminal.Escape(fmt.Sprint(typed))
		}
		event[terminal.Escape(name)] = value
	}
	return nil
}
