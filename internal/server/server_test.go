//go:build unix

package server

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// predictColumns returns what the predict command writes to CSV, as text.
func predictColumns(t *testing.T, modelPath, dataPath string, flags ...string) map[string][]string {
	outputPath := filepath.Join(t.TempDir(), "predictions.csv")
	runCommand(t, append([]string{"predict", modelPath, dataPath, "-o", outputPath}, flags...)...)
	lines := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(outputPath)))).ReadAll())
	columns := map[string][]string{}
	for _, line := range lines[1:] {
		for i, name := range lines[0] {
			columns[name] = append(columns[name], line[i])
		}
	}
	return columns
}

func mapRows(rows []testkit.Row, update func(row testkit.Row)) (mapped []testkit.Row) {
	for _, row := range rows {
		row = maps.Clone(row)
		update(row)
		mapped = append(mapped, row)
	}
	return mapped
}

func encodeSplit(rows []testkit.Row) string {
	columns := slices.Sorted(maps.Keys(rows[0]))
	data := make([][]any, len(rows))
	for i, row := range rows {
		for _, name := range columns {
			data[i] = append(data[i], row[name])
		}
	}
	return fmt.Sprintf(`{"dataframe_split": {"index": [0], "data": %s, "columns": %s}, "params": null}`, must(json.Marshal(data)), must(json.Marshal(columns)))
}

func TestServe_EveryFormatEqualsPredict(t *testing.T) {
	data := generateOrders(200)
	modelPath := trainModel(t, data, "--categorical=account", "--na-values=-999,absent")
	flags := []string{"--probabilities", "--keep=id,account", "--explain=2", "--threshold=0.3"}
	expected := predictColumns(t, modelPath, data.Write(t, "data.parquet"), flags...)
	s := startServer(t, append(flags, modelPath)...)
	rows := mapRows(data.Rows, func(row testkit.Row) { row["account"] = json.Number(row["account"].(string)) })
	replaceNulls := func(spell func(name string) any) string {
		return encodeRecords(mapRows(rows, func(row testkit.Row) {
			for name := range row {
				if row[name] == nil {
					row[name] = spell(name)
				}
			}
		})...)
	}
	bodies := map[string]string{
		"records":   encodeRecords(rows...),
		"instances": strings.Replace(encodeRecords(rows...), recordsKey, "instances", 1),
		"split":     encodeSplit(rows),
		"absent keys": encodeRecords(mapRows(rows, func(row testkit.Row) {
			maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
		})...),
		"strings": encodeRecords(mapRows(rows, func(row testkit.Row) {
			for name, value := range row {
				if value != nil {
					row[name] = fmt.Sprint(value)
				}
			}
		})...),
		"Python's NaN": strings.ReplaceAll(encodeRecords(rows...), ":null", ":NaN"),
		"NA spellings": replaceNulls(func(name string) any {
			return map[string]any{"amount": "N/A", "day": "NaT", "member": "?", "city": ""}[name]
		}),
		"na-values":     replaceNulls(func(name string) any { return map[bool]any{true: -999.0, false: "absent"}[name == "amount"] }),
		"letter case":   "\ufeff" + strings.ReplaceAll(encodeRecords(rows...), `"city"`, `"\u0043ity"`),
		csvType:         string(must(os.ReadFile(data.Write(t, "data.csv")))),
		arrowStreamType: string(must(os.ReadFile(data.Write(t, "data.arrows")))),
	}
	for name, body := range bodies {
		contentType := jsonType + "; charset=utf-8"
		if strings.Contains(name, "/") {
			contentType = name
		}
		_, reply := s.post(body, "Content-Type: "+contentType)
		if actual := parseColumns(t, reply); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: predictions = %.400v, expected %.400v", name, fmt.Sprint(actual), fmt.Sprint(expected))
		}
	}
	for i, row := range rows {
		_, reply := s.post(encodeRecords(row))
		for name, values := range parseColumns(t, reply) {
			if values[0] != expected[name][i] {
				t.Errorf("row %d alone: %s = %s, expected %s", i, name, values[0], expected[name][i])
			}
		}
	}
	if _, reply := s.post(`{"dataframe_records": []}`); reply != `{"predictions":[]}`+"\n" {
		t.Errorf("response to no rows = %q, expected no predictions", reply)
	}
	if actual, expected := s.getMetric("arrowfit_rows_total"), float64((len(bodies)+1)*len(rows)); actual != expected {
		t.Errorf("arrowfit_rows_total = %g, expected %g", actual, expected)
	}
}

func TestServe_RegressionWithVectorsAndNestedKeys(t *testing.T) {
	data := testkit.Generate(1, 400, "size.width,history,label", func(_ int, random *rand.Rand) testkit.Row {
		width := random.Float64()
		return testkit.Row{"size.width": width, "history": []float64{random.Float64(), random.Float64()}, "label": 9*width + random.Float64()}
	}).As("history", arrow.ListOf(arrow.PrimitiveTypes.Float64))
	data.Rows[0]["size.width"] = nil
	data.Rows[1]["history"] = nil
	modelPath := trainModel(t, data)
	expected := predictColumns(t, modelPath, data.Write(t, "data.parquet"), "--interval=0.8")
	s := startServer(t, modelPath, "--interval=0.8")
	rows := mapRows(data.Rows, func(row testkit.Row) {
		row["size"] = testkit.Row{"width": row["size.width"]}
		delete(row, "size.width")
	})
	rows[0]["size"] = nil
	if _, reply := s.post(encodeRecords(rows...)); !reflect.DeepEqual(parseColumns(t, reply), expected) {
		t.Errorf("response = %.300s, expected %.300v", reply, fmt.Sprint(expected))
	}
	if _, reply := s.post(encodeRecords(rows[0])); parseColumns(t, reply)["prediction"][0] != expected["prediction"][0] {
		t.Errorf("response for a null object = %s, expected %s", reply, expected["prediction"][0])
	}
	status, reply := s.post(`{"dataframe_records": [{"size.width": 1, "history": [1, 2, 3]}]}`)
	checkError(t, status, reply, 400, "the vector has 3 values, not 2")
}

func checkError(t *testing.T, status int, body string, expectedStatus int, expectedText string) {
	t.Helper()
	var parsed struct{ Message string }
	if err := json.Unmarshal([]byte(body), &parsed); err != nil || status != expectedStatus || !strings.Contains(parsed.Message, expectedText) {
		t.Errorf("response = %d %.300s, expected %d with %q", status, body, expectedStatus, expectedText)
	}
}

const pointRequest = `{"dataframe_records": [{"x": 1, "y": 0.5, "noise": 0.1, "city": "Oslo"}]}`

func TestServe_RefusesBadRequests(t *testing.T) {
	s := startServer(t, trainModel(t, testkit.Rings(1, 100)), "--max-body=1MiB")
	replaceX := func(member string) string { return strings.Replace(pointRequest, `"x": 1`, member, 1) }
	for _, c := range []struct {
		body, header string
		status       int
		text         string
	}{
		{"", "", 400, recordsKey},
		{`[{"x": 1}]`, "", 400, recordsKey},
		{`{"x": 1}`, "", 400, recordsKey},
		{`{"dataframe_records": [], "instances": []}`, "", 400, "exactly one"},
		{pointRequest[:30], "", 400, "not valid JSON"},
		{pointRequest + "{}", "", 400, "more text"},
		{replaceX("\"x\": \"\xff\""), "", 400, "UTF-8"},
		{`{"dataframe_records": [[1]]}`, "", 400, "row 1 is not an object"},
		{replaceX(`"z": 1`), "", 400, `no row has the column "x"`},
		{replaceX(`"x": "tall"`), "", 400, `row 1, column "x": "tall" is not a number`},
		{replaceX(`"x": "1,234"`), "", 400, "thousands separator"},
		{replaceX(`"x": 1, "x": 2`), "", 400, "two values"},
		{replaceX(`"x": [1]`), "", 400, "found a list"},
		{replaceX(`"x": {}`), "", 400, "found an object"},
		{replaceX(`"z": ` + strings.Repeat("[", 20_000)), "", 400, "depth"},
		{`{"params": {"threshold": 0.1}, ` + pointRequest[1:], "", 400, "params"},
		{`{"dataframe_split": {"data": [[1]]}}`, "", 400, `"columns"`},
		{`{"dataframe_split": {"columns": ["x", "y"], "data": [[1, 2], [1]]}}`, "", 400, "row 2 has 1 values"},
		{"x,y,city\n1,2,Oslo\n", "Content-Type: text/csv", 400, `no column "noise"`},
		{"x,y,noise,city\n1,2,3\n", "Content-Type: text/csv", 400, "line 2"},
		{"", "Content-Type: text/csv", 400, "empty"},
		{"\x1f\x8b\x08\x00", "Content-Type: text/csv", 400, "compressed"},
		{"\xff\xff\xff\xff\x10\x00\x00\x00", "Content-Type: " + arrowStreamType, 400, "the body"},
		{pointRequest + strings.Repeat(" ", 1<<20), "", 413, "--max-body"},
		{`{"dataframe_records": [` + strings.Repeat("{},", 300_000) + "{}]}", "", 413, "rows"},
		{pointRequest, "Content-Type: text/plain", 415, jsonType},
		{pointRequest, "Content-Encoding: gzip", 415, "uncompressed"},
		{pointRequest, "Host: rebound.example:80", 403, "Host"},
		{pointRequest, "Origin: https://other.example", 403, "cross-origin"},
		{pointRequest, "Sec-Fetch-Site: cross-site", 403, "cross-origin"},
	} {
		status, body := s.post(c.body, cmp.Or(c.header, "Host: LocalHost:1"))
		checkError(t, status, body, c.status, c.text)
	}
	chunked := io.MultiReader(strings.NewReader(pointRequest + strings.Repeat(" ", 1<<20)))
	status, body := s.send("POST", "/invocations", chunked, "Content-Type: "+jsonType)
	checkError(t, status, body, 413, "--max-body")
	status, body = s.send("GET", "/metrics", nil, "Host: rebound.example")
	checkError(t, status, body, 403, "Host")
	for _, path := range []string{"/ping", "/health", "/version"} {
		if status, body := s.send("GET", path, nil); status != 200 {
			t.Errorf("GET %s = %d %s, expected 200", path, status, body)
		}
	}
	if actual := s.getMetric(`arrowfit_requests_total{code="413"}`); actual != 3 {
		t.Errorf("count of 413 responses = %g, expected 3", actual)
	}
}

func TestServe_TokenProtectsScoringAndMetrics(t *testing.T) {
	s := startServer(t, trainModel(t, testkit.Rings(1, 100)), TokenVariable+"=example-token")
	for header, expected := range map[string]int{"": 401, "Bearer ": 401, "Bearer example": 401, "Basic example-token": 401, "bearer example-token": 200} {
		postStatus, _ := s.post(pointRequest, "Authorization: "+header, "Host: proxy.example")
		metricsStatus, _ := s.send("GET", "/metrics", nil, "Authorization: "+header)
		if postStatus != expected || metricsStatus != expected {
			t.Errorf("Authorization %q: statuses = %d and %d, expected %d", header, postStatus, metricsStatus, expected)
		}
	}
	if status, _ := s.send("GET", "/ping", nil); status != 200 {
		t.Errorf("GET /ping = %d, expected 200 without a token", status)
	}
}

func TestResolveAddress_NeedsTokenOrWaiverBeyondLoopback(t *testing.T) {
	for address, isLoopback := range map[string]bool{"127.0.0.1:0": true, "[::1]:0": true, ":0": false, "0.0.0.0:0": false, "[::]:0": false} {
		if _, err := resolveAddress(Options{Address: address}); (err == nil) != isLoopback {
			t.Errorf("%s: error = %v, expected one only beyond loopback", address, err)
		}
		for _, options := range []Options{{Address: address, Token: "t"}, {Address: address, AllowUnauthenticated: true}} {
			if _, err := resolveAddress(options); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestServe_RefusesToStartWithBadOptions(t *testing.T) {
	modelPath := trainModel(t, testkit.Rings(1, 100))
	for flag, expected := range map[string]string{
		"--listen=8080": "host and a port", "--interval=0.9": "regression", "--keep=prediction": "own column",
		"--max-body=0": "--max-body", "--timeout=0s": "--timeout", "--max-requests=0": "--max-requests",
	} {
		command := newCommand(t, "serve", modelPath, "--listen=127.0.0.1:0", flag)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), expected) {
			t.Errorf("%s: status %d and output %q, expected 2 and %q", flag, command.ProcessState.ExitCode(), output, expected)
		}
	}
}

// startSlowRequest sends half of pointRequest. finish sends the rest, and returns the status.
func (s *serverProcess) startSlowRequest() (finish func() int) {
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		code, _ := s.send("POST", "/invocations", reader, "Content-Type: "+jsonType)
		status <- code
	}()
	must(io.WriteString(writer, pointRequest[:20]))
	s.waitUntil("the request is in progress", func() bool { return s.getMetric("arrowfit_requests_in_progress") == 1 })
	return func() int {
		must(io.WriteString(writer, pointRequest[20:]))
		writer.Close()
		return <-status
	}
}

func TestServe_LimitsConcurrencyAndDrainsOnSIGTERM(t *testing.T) {
	s := startServer(t, trainModel(t, testkit.Rings(1, 100)), "--max-requests=1")
	finish := s.startSlowRequest()
	status, body := s.post(pointRequest)
	checkError(t, status, body, 503, "--max-requests")
	if err := s.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.waitUntil("it drains", func() bool { return strings.Contains(s.readLog(), "draining") })
	time.Sleep(1200 * time.Millisecond) // past the forced exit of other commands
	if status := finish(); status != 200 {
		t.Errorf("status during the drain = %d, expected 200", status)
	}
	if err := s.command.Wait(); err != nil {
		t.Errorf("exit = %v, expected status 0", err)
	}
	if err := syscall.Kill(s.listPlugins()[0], 0); err == nil {
		t.Error("the plugin outlived the server")
	}
}

func TestServe_TimesOutOnFrozenPluginAndSlowClient(t *testing.T) {
	s := startServer(t, trainModel(t, testkit.Rings(1, 100)), "--timeout=1s")
	s.signalPlugin(syscall.SIGSTOP)
	status, body := s.post(pointRequest)
	checkError(t, status, body, 503, "--timeout")
	status, body = s.send("GET", "/ping", nil)
	checkError(t, status, body, 503, "not available")
	s.signalPlugin(syscall.SIGCONT)
	s.waitUntil("it answers", func() bool {
		status, _ := s.post(pointRequest)
		return status == 200
	})
	connection := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url, "http://")))
	defer connection.Close()
	must(io.WriteString(connection, "POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{"))
	if reply := string(must(io.ReadAll(connection))); !strings.Contains(reply, strconv.Itoa(http.StatusRequestTimeout)) {
		t.Errorf("response to a stalled body = %q, expected 408", reply)
	}
}

func TestServe_MetricsShowDrift(t *testing.T) {
	s := startServer(t, trainModel(t, testkit.Rings(1, 1000)))
	s.post(encodeRecords(mapRows(testkit.Rings(2, 1000).Rows, func(row testkit.Row) {
		row["x"] = row["x"].(float64) + 2
		row["city"] = "Bergen"
	})...))
	for series, expected := range map[string]float64{
		`arrowfit_drift_detected{column="x"}`: 1, `arrowfit_drift_detected{column="y"}`: 0,
		`arrowfit_unknown_values_total{column="city"}`: 1000, "arrowfit_request_duration_seconds_count": 1,
	} {
		if actual := s.getMetric(series); actual != expected {
			t.Errorf("%s = %g, expected %g", series, actual, expected)
		}
	}
	if psi := s.getMetric(`arrowfit_drift_psi{column="x"}`); psi < 1 {
		t.Errorf("PSI of the shifted column = %g, expected at least 1", psi)
	}
}
