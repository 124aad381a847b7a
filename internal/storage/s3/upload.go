package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/dustin/go-humanize"

	"github.com/arrowfit/arrowfit/internal/storage"
)

const (
	maxPartCount      = 10_000 // S3's limit
	uploadConcurrency = 2
	// abortTimeout keeps the exit of an interrupted run quick.
	abortTimeout = 1500 * time.Millisecond
	// tokenMetadataKey is the metadata by which an upload recognises its own object.
	tokenMetadataKey = "arrowfit-upload"
)

// upload pipes what is written to the transfer manager, which sends it in equal
// parts, or in one request if it is smaller than a part.
type upload struct {
	location
	writer       *io.PipeWriter
	writtenBytes int64
	cancel       context.CancelCauseFunc
	done         chan struct{}
	err          error // the result, once done is closed
}

func (backend) Create(ctx context.Context, path string) (storage.Output, error) {
	l, err := parseObjectLocation(ctx, path)
	if err != nil {
		return nil, err
	}
	// This also finds the bucket's region.
	if err := l.checkObjectPath(ctx); err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	u := &upload{location: l, writer: writer, done: make(chan struct{})}
	ctx, u.cancel = context.WithCancelCause(ctx)
	go func() {
		defer close(u.done)
		u.err = l.translateError(ctx, l.uploadObject(ctx, reader))
		reader.CloseWithError(u.err)
	}()
	return u, nil
}

func (l location) uploadObject(ctx context.Context, body io.Reader) error {
	options := l.api.Options()
	l.setRegion(&options)
	api := &multipartClient{Client: s3.New(options), token: rand.Text()}
	manager := transfermanager.New(api, func(managerOptions *transfermanager.Options) {
		managerOptions.PartSizeBytes = l.partSize
		managerOptions.MultipartUploadThreshold = l.partSize
		managerOptions.Concurrency = uploadConcurrency
		managerOptions.RequestChecksumCalculation = options.RequestChecksumCalculation
	})
	_, err := manager.UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket:   &l.bucket,
		Key:      &l.key,
		Body:     body,
		Metadata: map[string]string{tokenMetadataKey: api.token},
	})
	return cmp.Or(err, api.completionErr)
}

func (u *upload) Write(data []byte) (int, error) {
	u.writtenBytes += int64(len(data))
	if limit := maxPartCount * u.partSize; u.writtenBytes > limit {
		u.abortWithCause(fmt.Errorf("%s: the output is over %s, which is %d parts; raise ARROWFIT_S3_PART_SIZE",
			u.path, humanize.IBytes(uint64(limit)), maxPartCount))
		return 0, u.err
	}
	return u.writer.Write(data)
}

func (u *upload) Commit() error {
	defer u.Abort()
	_ = u.writer.Close()
	<-u.done
	return u.err
}

func (u *upload) Abort() { u.abortWithCause(fmt.Errorf("%s: %w", u.path, fs.ErrClosed)) }

func (u *upload) abortWithCause(cause error) {
	u.cancel(cause)
	u.writer.CloseWithError(cause)
	<-u.done
}

// multipartClient adjusts how the transfer manager ends a multipart upload.
type multipartClient struct {
	*s3.Client
	token string
	// completionErr is kept from the manager, which would print it to the standard logger.
	completionErr error
}

// CompleteMultipartUpload succeeds if the object is this upload's. When the response
// to a completion is lost, the retry is told that the upload does not exist.
func (c *multipartClient) CompleteMultipartUpload(
	ctx context.Context, input *s3.CompleteMultipartUploadInput, options ...func(*s3.Options),
) (*s3.CompleteMultipartUploadOutput, error) {
	output, err := c.Client.CompleteMultipartUpload(ctx, input, options...)
	if err == nil {
		return output, nil
	}
	head, headErr := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: input.Bucket, Key: input.Key})
	if headErr != nil || head.Metadata[tokenMetadataKey] != c.token {
		c.completionErr = err
		_, _ = c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: input.Bucket, Key: input.Key, UploadId: input.UploadId})
	}
	return &s3.CompleteMultipartUploadOutput{}, nil
}

// AbortMultipartUpload runs even after ctx is cancelled. It never fails, because the
// manager would report that failure in place of the upload's.
func (c *multipartClient) AbortMultipartUpload(
	ctx context.Context, input *s3.AbortMultipartUploadInput, options ...func(*s3.Options),
) (*s3.AbortMultipartUploadOutput, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, _ = c.Client.AbortMultipartUpload(ctx, input, options...)
	return &s3.AbortMultipartUploadOutput{}, nil
}
