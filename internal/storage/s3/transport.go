package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// maxResponseBytes bounds a response that is not an object's content, such as a page of a listing.
const maxResponseBytes = 64 << 20

// idleTimeoutClient cancels a request once no byte has been transferred for timeout.
// It also buffers every response but a range of an object, so that a truncated one
// fails as a request, which the SDK retries.
type idleTimeoutClient struct {
	next    aws.HTTPClient
	timeout time.Duration
}

func (c idleTimeoutClient) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(c.timeout, func() {
		cancel(fmt.Errorf("the connection was idle for %v (ARROWFIT_S3_TIMEOUT)", c.timeout))
	})
	release := func() {
		timer.Stop()
		cancel(nil)
	}
	resetTimer := func() { timer.Reset(c.timeout) }
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = observedBody{request.Body, resetTimer, func() {}}
	}
	response, err := c.next.Do(request)
	if err != nil {
		release()
		return nil, err
	}
	response.Body = observedBody{response.Body, resetTimer, release}
	if request.Header.Get("Range") != "" && response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(content))
	return response, nil
}

type observedBody struct {
	body    io.ReadCloser
	onRead  func()
	onClose func()
}

func (b observedBody) Read(data []byte) (int, error) {
	b.onRead()
	return b.body.Read(data)
}

func (b observedBody) Close() error {
	defer b.onClose()
	return b.body.Close()
}
