package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/arrowfit/arrowfit/internal/storage"
)

// location is a key or prefix in a bucket, with the client that reaches it.
type location struct {
	*client
	path, bucket, key string
}

func parseLocation(ctx context.Context, path string) (location, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(path, storage.S3Prefix), "/")
	if strings.ContainsAny(bucket, ":@") { // the path may hold a secret key, so do not quote it
		return location{}, errors.New("an S3 path is s3://BUCKET/KEY; " +
			"keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL")
	}
	if bucket == "" || strings.ContainsAny(bucket, storage.Wildcards) {
		return location{}, fmt.Errorf("%s: an S3 path is s3://BUCKET/KEY, with no wildcard in BUCKET", path)
	}
	c, err := getClient(ctx)
	if err != nil {
		return location{}, fmt.Errorf("%s: %w", path, err)
	}
	return location{c, path, bucket, key}, nil
}

// parseObjectLocation is parseLocation for a path that must name an object.
func parseObjectLocation(ctx context.Context, path string) (location, error) {
	l, err := parseLocation(ctx, path)
	if err == nil && l.isDirectory() {
		err = fmt.Errorf("%s: %w", path, storage.ErrIsDirectory)
	}
	return l, err
}

func (l location) isDirectory() bool { return l.key == "" || strings.HasSuffix(l.key, "/") }

func (l location) formatPath(key string) string { return storage.S3Prefix + l.bucket + "/" + key }

func (l location) setRegion(options *s3.Options) {
	if region, ok := l.bucketRegions.Load(l.bucket); ok {
		options.Region = region.(string)
	}
}

// operation is a method of the SDK's client.
type operation[Input, Output any] func(context.Context, Input, ...func(*s3.Options)) (Output, error)

// callInRegion calls an operation in the bucket's region, which it learns from the
// first response that names another one.
func callInRegion[Input, Output any](ctx context.Context, l location, call operation[Input, Output], input Input) (Output, error) {
	var usedRegion string
	setRegion := func(options *s3.Options) {
		l.setRegion(options)
		usedRegion = options.Region
	}
	output, err := call(ctx, input, setRegion)
	if response := getResponse(err); response != nil {
		region := response.Header.Get("X-Amz-Bucket-Region")
		if region != "" && region != usedRegion {
			l.bucketRegions.Store(l.bucket, region)
			return call(ctx, input, setRegion)
		}
	}
	return output, err
}

// getResponse returns the HTTP response that caused err, or nil.
func getResponse(err error) *http.Response {
	if responseError, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && responseError.Response != nil {
		return responseError.Response.Response
	}
	return nil
}

// getStatus returns the HTTP status that caused err, or 0.
func getStatus(err error) int {
	if response := getResponse(err); response != nil {
		return response.StatusCode
	}
	return 0
}

// getErrorCode returns S3's name for err, such as NoSuchKey, or the empty string.
func getErrorCode(err error) string {
	if apiError, ok := errors.AsType[smithy.APIError](err); ok {
		return apiError.ErrorCode()
	}
	return ""
}

// isClientError reports whether the server answered that the request is at fault.
func isClientError(err error) bool {
	status := getStatus(err)
	return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
}

// accessDeniedError matches fs.ErrPermission.
type accessDeniedError string

func (e accessDeniedError) Error() string { return string(e) }
func (accessDeniedError) Unwrap() error   { return fs.ErrPermission }

// translateError turns an error of the SDK, which may be nil, into one that names
// the path, the cause and the remedy, and holds no secret.
func (l location) translateError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	status := getStatus(err)
	code := getErrorCode(err)
	format := func(format string, arguments ...any) string {
		return l.path + ": " + l.redactSecrets(ctx, fmt.Sprintf(format, arguments...))
	}
	switch {
	case code == "NoSuchBucket":
		return errors.New(format("the bucket %s does not exist at %s; check its name, or create it first", l.bucket, l.endpoint))
	case status == http.StatusNotFound && code != "NoSuchUpload":
		return storage.NotFoundError(format("no such object"))
	case l.credentialSource == "" && (status == http.StatusForbidden || status == http.StatusBadRequest):
		return accessDeniedError(format("%s denied access (%d %s) and no credentials were found; "+
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", l.endpoint, status, code))
	case status == http.StatusForbidden || strings.Contains(code, "Token"):
		return accessDeniedError(format("%s denied access (%d %s); check the credentials from %s, and their permissions",
			l.endpoint, status, code, l.credentialSource))
	}
	if apiError, ok := errors.AsType[smithy.APIError](err); ok {
		return errors.New(format("%s answered %d %s: %s", l.endpoint, status, code, apiError.ErrorMessage()))
	}
	if sendError, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return errors.New(format("cannot reach %s: %v; check the network and AWS_ENDPOINT_URL", l.endpoint, sendError.Err))
	}
	return errors.New(format("%v", err))
}

// redactSecrets removes the secret key and token from a message, in case a server echoed them.
func (c *client) redactSecrets(ctx context.Context, message string) string {
	if c.credentialSource == "" {
		return message
	}
	credentials, _ := c.api.Options().Credentials.Retrieve(ctx) // cached
	for _, secret := range []string{credentials.SessionToken, credentials.SecretAccessKey} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	return message
}
