//go:build unix

package server

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCommand(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), filepath.Join(testkit.Bin(t), "arrowfit"), args...)
	command.Env = []string{"TMPDIR=" + t.TempDir()}
	return command
}

func runCommand(t *testing.T, args ...string) {
	t.Helper()
	if output, err := newCommand(t, args...).CombinedOutput(); err != nil {
		t.Fatalf("arrowfit %v: %v\n%s", args, err, output)
	}
}

const firstAccount = 1<<53 + 1 // which float64 cannot hold

// generateOrders returns a column of each scalar kind. The account is a string until it is written.
func generateOrders(rowCount int) testkit.Table {
	data := testkit.Generate(1, rowCount, "id,amount,city,member,day,account,label", func(i int, random *rand.Rand) testkit.Row {
		amount := random.NormFloat64()
		row := testkit.Row{
			"id": i, "amount": amount, "city": []string{"Oslo", "São Paulo", "NA", `a "b", c`}[random.IntN(4)], "member": random.IntN(2) == 0,
			"day":     time.Unix(1_700_000_000+random.Int64N(1e8), 0).UTC().Format(time.DateOnly),
			"account": strconv.Itoa(firstAccount + random.IntN(4)),
			"label":   []string{"no", "yes"}[min(max(int(amount+random.NormFloat64()+1), 0), 1)],
		}
		if i%5 == 3 {
			row[[]string{"amount", "city", "member", "day"}[random.IntN(4)]] = nil
		}
		return row
	})
	return data.As("day", arrow.FixedWidthTypes.Date32).As("account", arrow.PrimitiveTypes.Int64)
}

// trainModel returns the path of a small model.
func trainModel(t *testing.T, data testkit.Table, args ...string) string {
	path := filepath.Join(t.TempDir(), "model.afm")
	runCommand(t, append([]string{"train", data.Write(t, "train.parquet"), "-t", "label", "-o", path, "--preset=fast", "--epochs=2", "--threads=1"}, args...)...)
	return path
}

// serverProcess is arrowfit serve, on a port that the system chose.
type serverProcess struct {
	t       *testing.T
	command *exec.Cmd
	client  *http.Client
	url     string
	logPath string
}

// startServer takes the model, flags, and environment variables as NAME=VALUE.
func startServer(t *testing.T, args ...string) *serverProcess {
	s := &serverProcess{t: t, logPath: filepath.Join(t.TempDir(), "log")}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	s.command = newCommand(t, "serve", "--listen=127.0.0.1:0", "--json", "--log-level=debug", "--log-format=json")
	for _, arg := range args {
		if strings.HasPrefix(arg, "ARROWFIT_") {
			s.command.Env = append(s.command.Env, arg)
		} else {
			s.command.Args = append(s.command.Args, arg)
		}
	}
	log := must(os.Create(s.logPath))
	defer log.Close()
	s.command.Stderr = log
	stdout := must(s.command.StdoutPipe())
	if err := s.command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.command.Wait() }) // The test's context has killed it.
	var started struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&started); err != nil {
		t.Fatalf("the server did not start: %v\n%s", err, s.readLog())
	}
	s.url = started.URL
	return s
}

func (s *serverProcess) readLog() string { return string(must(os.ReadFile(s.logPath))) }

var pluginStartPattern = regexp.MustCompile(`"pid":(\d+).*"plugin started"`)

// listPlugins returns the process ID of every plugin that the server has started.
func (s *serverProcess) listPlugins() (ids []int) {
	for _, match := range pluginStartPattern.FindAllStringSubmatch(s.readLog(), -1) {
		ids = append(ids, must(strconv.Atoi(match[1])))
	}
	return ids
}

func (s *serverProcess) signalPlugin(signal syscall.Signal) {
	ids := s.listPlugins()
	if err := syscall.Kill(ids[len(ids)-1], signal); err != nil {
		s.t.Fatal(err)
	}
}

// send returns the status and the body. A failed request has the status 0. headers are "Name: value".
func (s *serverProcess) send(method, path string, body io.Reader, headers ...string) (int, string) {
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	reply, err := s.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

func (s *serverProcess) post(body string, headers ...string) (int, string) {
	return s.send("POST", "/invocations", strings.NewReader(body), append([]string{"Content-Type: " + jsonType}, headers...)...)
}

// getMetric returns -1 if the series is absent.
func (s *serverProcess) getMetric(series string) float64 {
	_, text := s.send("GET", "/metrics", nil)
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	return -1
}

func (s *serverProcess) waitUntil(description string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("timed out waiting until %s\n%s", description, s.readLog())
		}
	}
}

// parseColumns returns each column of a response as text, in the manner of testkit.Columns.
func parseColumns(t *testing.T, body string) map[string][]string {
	t.Helper()
	var parsed struct{ Predictions []map[string]any }
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil || parsed.Predictions == nil {
		t.Fatalf("response %.300q has no predictions: %v", body, err)
	}
	columns := map[string][]string{}
	for _, row := range parsed.Predictions {
		for name, value := range row {
			columns[name] = append(columns[name], fmt.Sprint(value))
		}
	}
	return columns
}

func encodeRecords(rows ...testkit.Row) string {
	return string(must(json.Marshal(map[string]any{recordsKey: rows})))
}
