package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/internal/contract"
)

const (
	// maxLine is where a line of output is cut.
	maxLine = 64 << 10
	// tailLines is the number of log lines that an error carries.
	tailLines = 6
	// maxPreamble is the number of lines after which no handshake is expected.
	maxPreamble = 10_000
)

// output turns what a plugin writes into the host's log events, and picks out the handshake.
type output struct {
	log       zerolog.Logger
	process   *process
	handshake chan string

	mu       sync.Mutex
	streams  []*stream
	shaken   bool
	preamble int
	tail     []string
}

func newOutput(log zerolog.Logger, p *process) *output {
	return &output{log: log, process: p, handshake: make(chan string, 1)}
}

// stdout returns a writer whose plain lines are logged as information.
func (o *output) stdout() io.Writer { return o.newStream(zerolog.InfoLevel) }

// stderr returns a writer whose plain lines are logged for debugging. If they
// are a crash's message, the error carries them.
func (o *output) stderr() io.Writer { return o.newStream(zerolog.DebugLevel) }

func (o *output) newStream(level zerolog.Level) *stream {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := &stream{output: o, level: level}
	o.streams = append(o.streams, s)
	return s
}

// flush logs any unfinished lines.
func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.streams {
		s.endLine()
	}
}

func (o *output) greeted() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.shaken
}

func (o *output) lastLines() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.tail)
}

func (o *output) remember(line string) {
	o.tail = append(o.tail[max(len(o.tail)+1-tailLines, 0):], line)
}

// relay logs a zerolog line again, as the host's own.
func (o *output) relay(fields map[string]any) {
	name, _ := fields["level"].(string)
	level, err := zerolog.ParseLevel(name)
	if err != nil || level < zerolog.TraceLevel || level > zerolog.PanicLevel {
		level = zerolog.InfoLevel
	}
	message, _ := fields["message"].(string)
	message = contract.CleanText(message)
	event, summary := o.log.WithLevel(min(level, zerolog.ErrorLevel)), []string{message}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key == "level" || key == "message" || key == "time" || key == "learner" {
			continue
		}
		value := fields[key]
		switch value.(type) {
		case json.Number, bool:
		default:
			value = contract.CleanText(fmt.Sprint(value))
		}
		event.Interface(contract.CleanText(key), value)
		summary = append(summary, fmt.Sprintf("%s=%v", key, value))
	}
	event.Msg(message)
	o.remember(contract.CleanText(strings.Join(summary, " ")))
}

// stream splits one of the plugin's outputs into lines.
type stream struct {
	*output
	level zerolog.Level
	line  []byte
	// dumping is set once the Go runtime has begun to list its goroutines.
	dumping bool
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.process.events.Add(1)
	for piece := range bytes.Lines(data) {
		s.line = append(s.line, piece[:min(len(piece), maxLine-len(s.line))]...)
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(data), nil
}

var (
	goDumpPattern = regexp.MustCompile(`^(goroutine \d+ .*\]:|runtime stack:)$`)
	// Python, Java and Rust indent the frames of a trace.
	tracePattern = regexp.MustCompile(`^(\s|Traceback \(|stack backtrace:|\[signal |PC=0x|runtime: sp=)`)
)

func (s *stream) endLine() {
	line := strings.TrimRight(string(s.line), " \r\n")
	s.line = s.line[:0]
	if !s.shaken {
		if s.shaken = handshakePattern.MatchString(line); s.shaken {
			s.handshake <- line
			return
		}
		if s.preamble++; s.preamble > maxPreamble {
			s.process.kill(errors.New("it writes on and on without the handshake of an arrowfit plugin"))
		}
	}
	if line == "" {
		return
	}
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if line[0] == '{' && decoder.Decode(&fields) == nil {
		s.relay(fields)
		return
	}
	text := contract.CleanText(line)
	if s.dumping = s.dumping || goDumpPattern.MatchString(line); s.dumping || tracePattern.MatchString(line) {
		s.log.Debug().Msg(text)
		return
	}
	s.log.WithLevel(s.level).Msg(text)
	s.remember(text)
}
