package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/dustin/go-humanize"
)

const (
	defaultRegion      = "us-east-1"
	defaultMaxAttempts = 10
	defaultIdleTimeout = 30 * time.Second
	baseBackoff        = 50 * time.Millisecond
	maxBackoff         = time.Second
	maxIdleConnections = 32
	defaultPartSize    = 16 << 20
	minPartSize        = 5 << 20
	maxPartSize        = 5 << 30
)

// client is the SDK's client, with the settings that error messages name.
type client struct {
	api         *s3.Client
	endpoint    string
	maxAttempts int
	partSize    int64
	// credentialSource is empty for anonymous access.
	credentialSource string
	// bucketRegions maps a bucket's name to its region, where that is not the configured one.
	bucketRegions sync.Map
}

var clientCache struct {
	sync.Mutex
	environment []string
	client      *client
}

// getClient returns the client for the current environment, which it creates on first use.
func getClient(ctx context.Context) (*client, error) {
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !strings.HasPrefix(variable, "AWS_") &&
			!strings.HasPrefix(variable, "ARROWFIT_S3_") &&
			!strings.HasPrefix(variable, "HOME=")
	})
	clientCache.Lock()
	defer clientCache.Unlock()
	if clientCache.client == nil || !slices.Equal(environment, clientCache.environment) {
		created, err := newClient(ctx)
		if err != nil {
			return nil, err
		}
		clientCache.client = created
		clientCache.environment = environment
	}
	return clientCache.client, nil
}

func newClient(ctx context.Context) (*client, error) {
	idleTimeout, err := getIdleTimeout()
	if err != nil {
		return nil, err
	}
	partSize, err := getPartSize()
	if err != nil {
		return nil, err
	}
	awsConfig, err := loadConfig(ctx, idleTimeout)
	if err != nil {
		return nil, err
	}
	c := &client{maxAttempts: cmp.Or(awsConfig.RetryMaxAttempts, defaultMaxAttempts), partSize: partSize}
	c.credentialSource, err = resolveCredentials(ctx, &awsConfig)
	if err != nil {
		return nil, err
	}
	c.api = s3.NewFromConfig(awsConfig, func(options *s3.Options) {
		// The credential services keep the total timeout. A transfer may take longer.
		httpClient := awsConfig.HTTPClient.(*awshttp.BuildableClient).WithTimeout(0)
		options.HTTPClient = idleTimeoutClient{httpClient, idleTimeout}
		options.Retryer = newRetryer(c.maxAttempts)
		options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // ranges have no checksum
		if options.BaseEndpoint != nil {
			// Many other servers have no DNS name for each bucket, and reject trailing checksums.
			options.UsePathStyle = true
			if os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" {
				options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			}
		}
	})
	c.endpoint = "Amazon S3"
	if endpoint := c.api.Options().BaseEndpoint; endpoint != nil {
		c.endpoint = *endpoint
		parsed, err := url.Parse(c.endpoint)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil {
			return nil, errors.New("the S3 endpoint (AWS_ENDPOINT_URL) must have the form https://HOST or http://HOST:PORT, with no user name")
		}
	}
	return c, nil
}

func loadConfig(ctx context.Context, timeout time.Duration) (aws.Config, error) {
	// The SDK ignores half of a key pair, and would sign as another identity.
	hasAccessKey := os.Getenv("AWS_ACCESS_KEY_ID") != ""
	if hasAccessKey != (os.Getenv("AWS_SECRET_ACCESS_KEY") != "") {
		return aws.Config{}, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	httpClient := awshttp.NewBuildableClient().WithTimeout(timeout).WithTransportOptions(func(transport *http.Transport) {
		transport.MaxIdleConnsPerHost = maxIdleConnections
	})
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(httpClient),
		config.WithDefaultRegion(defaultRegion),
		config.WithLogger(logging.Nop{}),
	}
	if !hasAccessKey {
		// This ranks AWS_PROFILE above a web identity from the environment.
		options = append(options, config.WithSharedConfigProfile(os.Getenv("AWS_PROFILE")))
	}
	awsConfig, err := config.LoadDefaultConfig(ctx, options...)
	if absent, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return aws.Config{}, fmt.Errorf("the profile %q (AWS_PROFILE) is not in the AWS config or credentials file", absent.Profile)
	}
	if err != nil {
		return aws.Config{}, fmt.Errorf("invalid AWS configuration: %w", err)
	}
	return awsConfig, nil
}

// resolveCredentials retrieves the credentials and names their source. The SDK's
// chain ends at the EC2 instance's role: if that is the source and it fails, nothing
// is configured, and awsConfig becomes anonymous. Any other failure is an error.
func resolveCredentials(ctx context.Context, awsConfig *aws.Config) (source string, err error) {
	credentials, err := awsConfig.Credentials.Retrieve(ctx)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	var sources []aws.CredentialSource
	if provider, ok := awsConfig.Credentials.(aws.CredentialProviderSource); ok {
		sources = provider.ProviderSources()
	}
	switch {
	case err != nil && slices.Equal(sources, []aws.CredentialSource{aws.CredentialSourceIMDS}):
		awsConfig.Credentials = aws.AnonymousCredentials{}
		return "", nil
	case err != nil && slices.Contains(sources, aws.CredentialSourceProcess):
		// The SDK's message quotes the command's output, which may hold a secret key.
		return "", errors.New("cannot get AWS credentials: the profile's credential_process failed or printed invalid JSON; run it to see why")
	case err != nil:
		return "", fmt.Errorf("cannot get AWS credentials: %w", err)
	case credentials.Source == config.CredentialsSourceName:
		return "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", nil
	}
	return credentials.Source, nil
}

func newRetryer(maxAttempts int) aws.Retryer {
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = maxAttempts
		options.RateLimiter = ratelimit.None // a batch job should wait, not fail early
		options.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return rand.N(min(baseBackoff<<min(attempt, 10), maxBackoff)), nil
		})
	})
}

func getIdleTimeout() (time.Duration, error) {
	text := os.Getenv("ARROWFIT_S3_TIMEOUT")
	if text == "" {
		return defaultIdleTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("ARROWFIT_S3_TIMEOUT is %q; expected a positive duration such as 30s", text)
	}
	return timeout, nil
}

func getPartSize() (int64, error) {
	text := os.Getenv("ARROWFIT_S3_PART_SIZE")
	if text == "" {
		return defaultPartSize, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size < minPartSize || size > maxPartSize {
		return 0, fmt.Errorf("ARROWFIT_S3_PART_SIZE is %q; expected a size from 5MiB to 5GiB", text)
	}
	return int64(size), nil
}
