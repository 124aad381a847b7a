package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/arrowfit/arrowfit/internal/storage"
)

// objectFile reads ranges of one version of an object.
type objectFile struct {
	location
	object storage.Object
	ctx    context.Context
	cancel context.CancelFunc
}

func (backend) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	l, err := parseObjectLocation(ctx, object.Path)
	if err != nil {
		return nil, err
	}
	file := &objectFile{location: l, object: object}
	file.ctx, file.cancel = context.WithCancel(ctx)
	return file, nil
}

func (f *objectFile) Size() int64   { return f.object.Size }
func (*objectFile) Remote() bool    { return true }
func (*objectFile) Local() *os.File { return nil }

func (f *objectFile) Close() error {
	f.cancel()
	return nil
}

// ReadAt makes one request, and further ones to resume a truncated response.
func (f *objectFile) ReadAt(data []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("%s: cannot read at negative offset %d", f.path, offset)
	}
	size := int(min(int64(len(data)), max(f.object.Size-offset, 0)))
	total := 0
	failureCount := 0 // consecutive responses that delivered no byte
	for total < size {
		body, err := f.getRange(offset+int64(total), offset+int64(size)-1)
		if err != nil {
			return total, err
		}
		count, err := io.ReadFull(body, data[total:size])
		_ = body.Close()
		total += count
		failureCount++
		if count > 0 {
			failureCount = 0
		}
		if failureCount >= f.maxAttempts {
			return total, f.translateError(f.ctx, fmt.Errorf("%d downloads in a row from %s failed: %w", failureCount, f.endpoint, err))
		}
	}
	if total < len(data) {
		return total, io.EOF
	}
	return total, nil
}

// getRange requests the bytes from first to last, inclusive.
func (f *objectFile) getRange(first, last int64) (io.ReadCloser, error) {
	input := &s3.GetObjectInput{Bucket: &f.bucket, Key: &f.key, Range: new(fmt.Sprintf("bytes=%d-%d", first, last))}
	if f.object.Version != "" {
		input.IfMatch = new(`"` + f.object.Version + `"`)
	}
	output, err := callInRegion(f.ctx, f.location, f.api.GetObject, input)
	switch getStatus(err) {
	case http.StatusPreconditionFailed, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable:
		return nil, fmt.Errorf("%s: %w", f.path, storage.ErrChanged)
	}
	if err != nil {
		return nil, f.translateError(f.ctx, err)
	}
	// Not every server honours If-Match and Range.
	contentRange := aws.ToString(output.ContentRange)
	switch {
	case f.object.Version != "" && normalizeETag(output.ETag) != f.object.Version,
		contentRange != "" && contentRange != fmt.Sprintf("bytes %d-%d/%d", first, last, f.object.Size):
		err = fmt.Errorf("%s: %w", f.path, storage.ErrChanged)
	case contentRange == "" && (first > 0 || aws.ToInt64(output.ContentLength) != f.object.Size):
		err = fmt.Errorf("%s: %s does not support range requests", f.path, f.endpoint)
	default:
		return output.Body, nil
	}
	_ = output.Body.Close()
	return nil, err
}
