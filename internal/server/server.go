// Package server serves a model over HTTP, with MLflow's scoring protocol.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/version"
)

// The defaults of Options.
const (
	DefaultMaxBodyBytes = 16 << 20
	DefaultMaxRequests  = 1024
	DefaultTimeout      = 30 * time.Second
)

const (
	maxHeaderBytes = 64 << 10
	idleTimeout    = 2 * time.Minute
	// bufferedBodyCount is the number of bodies of the largest size that may be in memory at once.
	bufferedBodyCount = 8
)

// Options says what to serve, and to whom.
type Options struct {
	Predict   arrowfit.PredictOptions
	ModelPath string
	// Address is a host and a port. Port 0 lets the system choose one.
	Address string
	// Token, if not empty, is the bearer token that scoring and metrics require.
	Token string
	// AllowUnauthenticated permits any address and any Host header without a Token.
	AllowUnauthenticated bool
	// MaxBodyBytes limits one request, and MaxRequests the number in progress.
	MaxBodyBytes int64
	MaxRequests  int64
	// Timeout limits the time to receive and score a request. Its response may take as long again.
	Timeout time.Duration
	// FormatError returns the text of an error for clients and the log.
	FormatError func(error) string
}

// Server is a model and a listening socket.
type Server struct {
	options  Options
	logger   zerolog.Logger
	listener net.Listener
	metrics  *metrics
	// deployment is nil once the server has stopped.
	deployment atomic.Pointer[deployment]

	requestCount, bufferedBytes atomic.Int64
	// decodeSlots bounds the requests whose decoding takes much memory.
	decodeSlots chan struct{}
}

// Open loads the model, starts its learner and listens. The caller then calls Run, or else Close.
func Open(ctx context.Context, options Options) (*Server, error) {
	address, err := resolveAddress(options)
	if err != nil {
		return nil, err
	}
	s := &Server{
		options:     options,
		logger:      options.Predict.Logger,
		decodeSlots: make(chan struct{}, cmp.Or(options.Predict.Threads, runtime.GOMAXPROCS(0))),
	}
	s.metrics = newMetrics(s)
	first, err := deploy(ctx, options)
	if err != nil {
		return nil, err
	}
	s.deployment.Store(first)
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		first.close()
		return nil, err
	}
	return s, nil
}

// GetURL returns the base URL of the server.
func (s *Server) GetURL() string { return "http://" + s.listener.Addr().String() }

// Close stops the learner, and closes the socket. It may be repeated.
func (s *Server) Close() {
	s.listener.Close()
	if last := s.deployment.Swap(nil); last != nil {
		last.close()
	}
}

// Run serves until ctx ends. It then refuses new connections, waits for the
// requests in progress, and closes s.
func (s *Server) Run(ctx context.Context) error {
	defer s.Close()
	httpServer := &http.Server{
		Handler:        s.newHandler(),
		ReadTimeout:    s.options.Timeout,
		WriteTimeout:   2 * s.options.Timeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       log.New(warningWriter{s.logger}, "", 0),
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks.Go(func() { s.watchModel(ctx) })
	serveErr := make(chan error, 1)
	tasks.Go(func() { serveErr <- httpServer.Serve(s.listener) })
	select {
	case err := <-serveErr:
		return errors.Join(err, httpServer.Close())
	case <-ctx.Done():
	}
	s.logger.Info().Int64("requests", s.requestCount.Load()).Msg("draining")
	drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), httpServer.WriteTimeout)
	defer cancel()
	if err := httpServer.Shutdown(drainCtx); err != nil {
		s.logger.Warn().Msgf("closing the connections that are still active after %s", httpServer.WriteTimeout)
		return httpServer.Close()
	}
	return nil
}

func (s *Server) newHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /invocations", s.handleInvocations)
	mux.HandleFunc("GET /ping", s.handlePing)
	mux.HandleFunc("GET /health", s.handlePing)
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, version.Number) })
	metricsHandler := s.metrics.newHandler()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if err := s.authorize(r); err != nil {
			s.writeError(w, err)
			return
		}
		metricsHandler.ServeHTTP(w, r)
	})
	return mux
}

// handlePing scores a row, so that it fails if the learner does.
func (s *Server) handlePing(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), s.options.Timeout)
	defer cancel()
	d, err := s.acquireDeployment()
	if err == nil {
		err = d.predictor.Ping(ctx)
		d.release()
	}
	if err != nil {
		// The cause may name paths, and this endpoint needs no token.
		s.logger.Warn().Err(err).Msg("health check failed")
		s.writeError(w, newStatusError(http.StatusServiceUnavailable, "the learner is not available: the server's log has the cause"))
		return
	}
	fmt.Fprintln(w)
}

// warningWriter logs each write as a warning.
type warningWriter struct{ logger zerolog.Logger }

func (w warningWriter) Write(message []byte) (int, error) {
	w.logger.Warn().Msg(string(message))
	return len(message), nil
}
