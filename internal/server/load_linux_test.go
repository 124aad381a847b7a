package server

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const (
	clientCount      = 16
	requestsPerPhase = 500
)

// resourceUsage is that of an idle server.
type resourceUsage struct{ goroutines, descriptors, residentBytes float64 }

// runLoadRound kills the plugin, damages the model and replaces it, while clients
// send requests. answers holds the response to each request from each of two models.
func runLoadRound(t *testing.T, s *serverProcess, requests []string, answers [2][]string, servedPath string, next []byte) {
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var sentCount atomic.Int64
	for range clientCount {
		clients.Go(func() {
			for ctx.Err() == nil {
				i := int(sentCount.Add(1)) % len(requests)
				if status, body := s.post(requests[i]); body != answers[0][i] && body != answers[1][i] {
					t.Errorf("response %d = %d %s, expected %s or %s", i, status, body, answers[0][i], answers[1][i])
					stop()
				}
			}
		})
	}
	runPhase := func(series string, disturb func()) {
		before := s.getMetric(series)
		disturb()
		s.waitUntil(series+" rises", func() bool { return s.getMetric(series) > before || ctx.Err() != nil })
		goal := sentCount.Load() + requestsPerPhase
		s.waitUntil("more requests are answered", func() bool { return sentCount.Load() >= goal || ctx.Err() != nil })
	}
	runPhase("arrowfit_learner_restarts_total", func() { s.signalPlugin(syscall.SIGKILL) })
	runPhase("arrowfit_model_reload_failures_total", func() { replaceFile(t, servedPath, next[:len(next)/2]) })
	runPhase("arrowfit_model_reloads_total", func() { replaceFile(t, servedPath, next) })
}

func replaceFile(t *testing.T, path string, content []byte) {
	if err := errors.Join(os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
}

func (s *serverProcess) countLivePlugins() (count int) {
	for _, id := range s.listPlugins() {
		if syscall.Kill(id, 0) == nil { // which a zombie passes too
			count++
		}
	}
	return count
}

func (s *serverProcess) measureUsage() resourceUsage {
	s.client.CloseIdleConnections()
	return resourceUsage{
		goroutines:    s.getMetric("go_goroutines"),
		descriptors:   s.getMetric("process_open_fds"),
		residentBytes: s.getMetric("process_resident_memory_bytes"),
	}
}

func TestServe_SurvivesKillsAndReloadsUnderLoad(t *testing.T) {
	roundCount := must(strconv.Atoi(cmp.Or(os.Getenv("ARROWFIT_LOAD_ROUNDS"), "6")))
	data := generateOrders(200)
	var requests []string
	for i := range 50 {
		requests = append(requests, encodeRecords(data.Rows[i:i+1+i%3]...))
	}
	var models [2][]byte
	var answers [2][]string
	for version, seed := range []string{"--seed=1", "--seed=2"} {
		path := trainModel(t, data, seed)
		models[version] = must(os.ReadFile(path))
		reference := startServer(t, path, "--probabilities")
		for _, request := range requests {
			_, body := reference.post(request)
			parseColumns(t, body)
			answers[version] = append(answers[version], body)
		}
	}
	if answers[0][0] == answers[1][0] {
		t.Fatal("the two models give the same answer, so a reload would not show")
	}
	servedPath := filepath.Join(t.TempDir(), "served.afm")
	replaceFile(t, servedPath, models[0])
	s := startServer(t, servedPath, "--probabilities")
	initial := s.measureUsage()
	var warm resourceUsage
	for round := 1; round <= roundCount && !t.Failed(); round++ {
		runLoadRound(t, s, requests, answers, servedPath, models[round%2])
		if _, body := s.post(requests[0]); body != answers[round%2][0] {
			t.Errorf("response after reload %d = %s, expected %s", round, body, answers[round%2][0])
		}
		s.waitUntil("one plugin is left", func() bool { return s.countLivePlugins() == 1 })
		if round == 2 {
			warm = s.measureUsage()
		}
	}
	var final resourceUsage
	s.waitUntil("goroutines and descriptors return to their initial counts", func() bool {
		final = s.measureUsage()
		return final.goroutines <= initial.goroutines+2 && final.descriptors <= initial.descriptors+1
	})
	t.Logf("%.0f requests: usage at first %+v, after two rounds %+v, at the end %+v", s.getMetric(`arrowfit_requests_total{code="200"}`), initial, warm, final)
	if growth := final.residentBytes - warm.residentBytes; growth > 24<<20 || min(warm.residentBytes, warm.goroutines, warm.descriptors) <= 0 {
		t.Errorf("usage went from %+v to %+v, expected flat memory", warm, final)
	}
	if actual, expected := len(s.listPlugins()), 1+2*roundCount; actual != expected {
		t.Errorf("%d plugins were started, expected %d: one for each kill and reload", actual, expected)
	}
}
