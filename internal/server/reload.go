package server

import (
	"context"
	"net/http"
	"os"
	"time"
)

const (
	// pollInterval is the time between checks of the model's file. Unlike change
	// notifications, polling follows symbolic links and works on network file systems.
	pollInterval = 250 * time.Millisecond
	// retryInterval is the time until a file that failed is tried again, since its plugin may be installed by then.
	retryInterval = 30 * time.Second
)

// acquireDeployment returns the current deployment, which stays open until the caller releases it.
func (s *Server) acquireDeployment() (*deployment, error) {
	for {
		d := s.deployment.Load()
		if d == nil {
			return nil, newStatusError(http.StatusServiceUnavailable, "the server is stopping")
		}
		// This fails only if d is closing, and so has been replaced.
		if d.useLock.TryRLock() {
			return d, nil
		}
	}
}

func isSameVersion(a, b os.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// watchModel deploys each new version of the model's file, until ctx ends.
func (s *Server) watchModel(ctx context.Context) {
	if info := s.deployment.Load().fileInfo; info == nil || !info.Mode().IsRegular() {
		return
	}
	var failedInfo os.FileInfo
	var failureTime time.Time
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		info, err := os.Stat(s.options.ModelPath)
		if err != nil || isSameVersion(s.deployment.Load().fileInfo, info) {
			continue
		}
		if isSameVersion(failedInfo, info) && time.Since(failureTime) < retryInterval {
			continue
		}
		if err := s.reloadModel(ctx); err != nil && ctx.Err() == nil {
			failedInfo = info
			failureTime = time.Now()
			s.metrics.reloadFailures.Inc()
			s.logger.Error().Msgf("the new model cannot be served, so the previous one stays: %s", s.options.FormatError(err))
		}
	}
}

// reloadModel switches new requests to the new model, and then waits for those that use the old one.
func (s *Server) reloadModel(ctx context.Context) error {
	next, err := deploy(ctx, s.options)
	if err != nil {
		return err
	}
	previous := s.deployment.Swap(next)
	s.metrics.reloads.Inc()
	s.logger.Info().Str("path", s.options.ModelPath).Msg("model reloaded")
	previous.close()
	return nil
}
