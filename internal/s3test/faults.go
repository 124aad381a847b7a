package s3test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"
)

// Fault is what the server does to one request.
type Fault int

// Cut and Stall happen after the server has executed the request.
const (
	None        Fault = iota
	ServerError       // respond with 500
	Forbidden         // respond with 403 AccessDenied
	Slow              // delay the request
	Drop              // close the connection without executing the request
	Cut               // close the connection halfway through the response
	Stall             // stop sending halfway through the response
)

const slowDelay = 100 * time.Millisecond

// Rule chooses a request's fault. Requests are numbered from 0 since the rule was set.
type Rule func(number int64, request *http.Request) Fault

// Every returns a rule that gives the first request, and every nth after it, the faults in turn.
func Every(n int64, faults ...Fault) Rule {
	return func(number int64, _ *http.Request) Fault {
		if number%n != 0 {
			return None
		}
		return faults[number/n%int64(len(faults))]
	}
}

// SetFaults applies a rule to later requests. nil turns faults off.
func (s *Server) SetFaults(rule Rule) {
	s.requestCount.Store(0)
	s.rule.Store(&rule)
}

// BytesServed returns how many bytes of response bodies have been sent.
func (s *Server) BytesServed() int64 { return s.servedBytes.Load() }

func (s *Server) serveWithFaults(writer http.ResponseWriter, request *http.Request) {
	fault := None
	if rule := s.rule.Load(); rule != nil && *rule != nil {
		fault = (*rule)(s.requestCount.Add(1)-1, request)
	}
	switch fault {
	case ServerError:
		writeError(writer, request, http.StatusInternalServerError, "InternalError")
		return
	case Forbidden:
		writeError(writer, request, http.StatusForbidden, "AccessDenied")
		return
	case Drop:
		panic(http.ErrAbortHandler)
	case Slow:
		time.Sleep(slowDelay)
	}
	response := httptest.NewRecorder()
	s.handler.ServeHTTP(response, request)
	body := response.Body.Bytes()
	isTruncated := fault == Cut || fault == Stall
	if isTruncated {
		body = body[:len(body)/2]
	}
	s.servedBytes.Add(int64(len(body)))
	if !isTruncated || len(body) > 0 {
		maps.Copy(writer.Header(), response.Header())
		writer.WriteHeader(response.Code)
		_, _ = writer.Write(body)
		_ = http.NewResponseController(writer).Flush()
	}
	if fault == Stall {
		<-request.Context().Done()
	}
	if isTruncated {
		panic(http.ErrAbortHandler)
	}
}

func writeError(writer http.ResponseWriter, request *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, request.Body)
	writer.WriteHeader(status)
	_, _ = io.WriteString(writer, "<Error><Code>"+code+"</Code><Message>"+http.StatusText(status)+"</Message></Error>")
}
