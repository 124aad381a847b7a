package server

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics holds the measurements that outlive a model.
type metrics struct {
	registry                *prometheus.Registry
	requests                *prometheus.CounterVec
	successes, rows         prometheus.Counter
	reloads, reloadFailures prometheus.Counter
	latency                 prometheus.Histogram
}

func newMetrics(s *Server) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), modelCollector{s})
	factory := promauto.With(m.registry)
	newCounter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m.requests = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "arrowfit_requests_total",
		Help: "Requests to /invocations, by HTTP status.",
	}, []string{"code"})
	m.successes = m.requests.WithLabelValues(strconv.Itoa(http.StatusOK))
	m.rows = newCounter("arrowfit_rows_total", "Rows in successful requests.")
	m.reloads = newCounter("arrowfit_model_reloads_total", "Times that a new model replaced the served one.")
	m.reloadFailures = newCounter("arrowfit_model_reload_failures_total", "Times that a new model could not be served.")
	m.latency = factory.NewHistogram(prometheus.HistogramOpts{
		Name:    "arrowfit_request_duration_seconds",
		Help:    "Time from the headers of a request to /invocations until its response.",
		Buckets: []float64{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30},
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "arrowfit_requests_in_progress",
		Help: "Requests to /invocations that have no response yet.",
	}, func() float64 { return float64(s.requestCount.Load()) })
	return m
}

func (m *metrics) newHandler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

func (m *metrics) observeSuccess(rowCount int, duration time.Duration) {
	m.successes.Inc()
	m.rows.Add(float64(rowCount))
	m.latency.Observe(duration.Seconds())
}

func (m *metrics) observeFailure(status int, duration time.Duration) {
	m.requests.WithLabelValues(strconv.Itoa(status)).Inc()
	m.latency.Observe(duration.Seconds())
}

// modelCollector reports on the current model, and on the rows since it was loaded.
type modelCollector struct{ server *Server }

// Describe implements prometheus.Collector. It sends nothing, which leaves the metrics unchecked.
func (modelCollector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c modelCollector) Collect(output chan<- prometheus.Metric) {
	d := c.server.deployment.Load()
	if d == nil {
		return
	}
	send := func(name, help string, value float64, labels prometheus.Labels) {
		valueType := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			valueType = prometheus.CounterValue
		}
		output <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), valueType, value)
	}
	send("arrowfit_model_load_time_seconds", "Unix time at which the served model was loaded.", float64(d.loadTime.UnixMilli())/1e3, nil)
	send("arrowfit_learner_restarts_total", "Times that the served model's learner died.", float64(d.predictor.Restarts()), nil)
	for _, column := range d.predictor.Drift() {
		labels := newColumnLabels(column.Column)
		hasDrifted := 0.0
		if column.Drifted {
			hasDrifted = 1
		}
		send("arrowfit_drift_psi", "Population stability index, less sampling noise.", column.PSI, labels)
		send("arrowfit_drift_detected", "1 if the column has drifted, as predict would warn.", hasDrifted, labels)
		send("arrowfit_out_of_range_values_total", "Numbers outside the training range.", float64(column.OutOfRange), labels)
	}
	for _, gap := range d.predictor.Gaps() {
		labels := newColumnLabels(gap.Column)
		send("arrowfit_missing_values_total", "Missing values.", float64(gap.Missing), labels)
		send("arrowfit_unknown_values_total", "Categories that training did not see.", float64(gap.Unknown), labels)
	}
}

func newColumnLabels(name string) prometheus.Labels {
	return prometheus.Labels{"column": strings.ToValidUTF8(name, "\ufffd")}
}
