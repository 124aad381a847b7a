package server

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/arrowfit/arrowfit/internal/option"
)

// The media types of requests.
const (
	jsonType        = "application/json"
	csvType         = "text/csv"
	arrowStreamType = "application/vnd.apache.arrow.stream"
	arrowFileType   = "application/vnd.apache.arrow.file"
)

// The flags that errors name.
const (
	maxBodyField     option.Field = "MaxBody"
	maxRequestsField option.Field = "MaxRequests"
	timeoutField     option.Field = "Timeout"
)

// smallBodyBytes is the most JSON that is decoded without waiting for a slot, and the largest buffer that is recycled.
const smallBodyBytes = 64 << 10

var jsonHeader = []string{jsonType}

// exchange holds the memory of one request.
type exchange struct {
	body     []byte
	response response
	decoder  requestDecoder
}

var idleExchanges = sync.Pool{New: func() any { return new(exchange) }}

func (s *Server) handleInvocations(w http.ResponseWriter, r *http.Request) {
	startTime := time.Now()
	x := idleExchanges.Get().(*exchange)
	x.body = x.body[:0]
	requestCount := s.requestCount.Add(1)
	defer func() {
		s.requestCount.Add(-1)
		s.bufferedBytes.Add(-int64(len(x.body)))
		if cap(x.body) <= smallBodyBytes && cap(x.response.text) <= smallBodyBytes {
			idleExchanges.Put(x)
		}
	}()
	err := s.authorize(r)
	if err == nil && requestCount > s.options.MaxRequests {
		err = newStatusError(http.StatusServiceUnavailable, "%d requests are in progress, which is the limit of %s: try again",
			s.options.MaxRequests, maxRequestsField)
	}
	if err == nil {
		err = s.invoke(r, x, startTime.Add(s.options.Timeout))
	}
	if err != nil {
		status := s.writeError(w, err)
		s.logger.Debug().Int("status", status).Err(err).Msg("request failed")
		s.metrics.observeFailure(status, time.Since(startTime))
		return
	}
	header := w.Header()
	header["Content-Type"] = jsonHeader
	header["Content-Length"] = []string{strconv.Itoa(len(x.response.text))}
	_, _ = w.Write(x.response.text) // a client that has gone cannot be told
	s.metrics.observeSuccess(x.response.rowCount, time.Since(startTime))
}

// invoke fills x.response.
func (s *Server) invoke(r *http.Request, x *exchange, deadline time.Time) error {
	mediaType, charset, err := parseContentType(r.Header)
	if err != nil {
		return err
	}
	if err := s.readBody(r, x); err != nil {
		return err
	}
	// The request's own context is not the parent: it also ends if a client only closes its sending side.
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	err = s.score(ctx, x, mediaType, charset)
	if err != nil && ctx.Err() != nil {
		return newStatusError(http.StatusServiceUnavailable, "the request was not scored within %s, the limit of %s", s.options.Timeout, timeoutField)
	}
	return err
}

func (s *Server) score(ctx context.Context, x *exchange, mediaType, charset string) error {
	if mediaType != jsonType || len(x.body) > smallBodyBytes {
		select {
		case s.decodeSlots <- struct{}{}:
			defer func() { <-s.decodeSlots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	d, err := s.acquireDeployment()
	if err != nil {
		return err
	}
	defer d.release()
	x.response.start()
	if mediaType == jsonType {
		err = d.scoreJSON(ctx, x)
	} else {
		err = d.scoreFile(ctx, x, charset)
	}
	x.response.finish()
	return err
}

func parseContentType(header http.Header) (mediaType, charset string, err error) {
	if encoding := header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", "", newStatusError(http.StatusUnsupportedMediaType, "Content-Encoding %.40q is not supported: send the body uncompressed", encoding)
	}
	contentType := header.Get("Content-Type")
	if contentType == jsonType {
		return jsonType, "", nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	switch mediaType {
	case jsonType, csvType, arrowStreamType, arrowFileType:
		return mediaType, parameters["charset"], nil
	}
	return "", "", newStatusError(http.StatusUnsupportedMediaType, "Content-Type is %.100q: it must be %s, %s or %s",
		contentType, jsonType, csvType, arrowStreamType)
}

// readBody fills x.body, and adds its length to s.bufferedBytes. Memory grows with
// the bytes that arrive, not with those that the client announces.
func (s *Server) readBody(r *http.Request, x *exchange) error {
	limit := s.options.MaxBodyBytes
	for r.ContentLength <= limit && int64(len(x.body)) <= limit {
		if len(x.body) == cap(x.body) {
			x.body = slices.Grow(x.body, max(4<<10, len(x.body)))
		}
		count, err := r.Body.Read(x.body[len(x.body):cap(x.body)])
		x.body = x.body[:len(x.body)+count]
		bufferedBytes := s.bufferedBytes.Add(int64(count))
		switch {
		case int64(len(x.body)) > limit:
		case len(x.body) > smallBodyBytes && bufferedBytes/bufferedBodyCount > limit:
			return newStatusError(http.StatusServiceUnavailable, "the requests in progress have over %d times the bytes of %s: try again",
				bufferedBodyCount, maxBodyField)
		case err == io.EOF: //nolint:errorlint // only a bare EOF is a clean end
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return newStatusError(http.StatusRequestTimeout, "the body did not arrive within %s, the limit of %s", s.options.Timeout, timeoutField)
		case err != nil:
			return newStatusError(http.StatusBadRequest, "the body is incomplete: %w", err)
		}
	}
	return newStatusError(http.StatusRequestEntityTooLarge, "the body is over %s, the limit of %s: send fewer rows at a time",
		humanize.IBytes(uint64(limit)), maxBodyField)
}
