package server

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/option"
)

// statusError is an error with the HTTP status that reports it.
type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

func newStatusError(status int, format string, args ...any) error {
	return &statusError{option.Hintf(format, args...), status}
}

// getStatus attributes an error to the request, unless it is marked otherwise.
func getStatus(err error) int {
	if marked, ok := errors.AsType[*statusError](err); ok {
		return marked.status
	}
	if learnerErr, ok := errors.AsType[*arrowfit.LearnerError](err); ok {
		if learnerErr.IsUnavailable {
			return http.StatusServiceUnavailable
		}
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

// getErrorCode returns MLflow's name for status.
func getErrorCode(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "UNAUTHENTICATED"
	case http.StatusForbidden:
		return "PERMISSION_DENIED"
	case http.StatusInternalServerError:
		return "INTERNAL_ERROR"
	case http.StatusServiceUnavailable:
		return "TEMPORARILY_UNAVAILABLE"
	}
	return "BAD_REQUEST"
}

// writeError answers with err in MLflow's format, and returns the status.
func (s *Server) writeError(w http.ResponseWriter, err error) int {
	status := getStatus(err)
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	body := map[string]string{"error_code": getErrorCode(status), "message": s.options.FormatError(err)}
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
	return status
}
