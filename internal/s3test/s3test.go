// Package s3test runs an in-process S3 server on loopback for tests. It verifies
// signatures, regions and permissions, counts traffic and injects faults.
package s3test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// The made-up keys that the server accepts, and the bucket that it starts with.
const (
	AccessKey = "made-up-access-key"
	SecretKey = "made-up-secret-key"
	Bucket    = "bucket"
	Region    = "us-east-1"
)

// Server is a running S3 server. As in S3, an interrupted upload leaves the old object.
type Server struct {
	// Endpoint is the server's URL.
	Endpoint string

	backend       *s3mem.Backend
	handler       http.Handler
	homeDirectory string
	bucketRegions sync.Map
	rule          atomic.Pointer[Rule]
	requestCount  atomic.Int64 // since the rule was set
	servedBytes   atomic.Int64
}

// Start runs a server with one empty bucket until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{backend: s3mem.New(), homeDirectory: t.TempDir()}
	s.handler = s.authorize(gofakes3.New(s.backend).Server())
	s.CreateBucket(t, Bucket, Region)
	server := httptest.NewServer(http.HandlerFunc(s.serveWithFaults))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.Endpoint = server.URL
	return s
}

// CreateBucket adds a bucket that redirects requests signed for any other region.
func (s *Server) CreateBucket(t testing.TB, name, region string) {
	t.Helper()
	if err := s.backend.CreateBucket(name); err != nil {
		t.Fatal(err)
	}
	s.bucketRegions.Store(name, region)
}

// URL returns the s3:// path of a key in Bucket.
func (s *Server) URL(key string) string { return "s3://" + Bucket + "/" + key }

// Put creates an object in Bucket without a request.
func (s *Server) Put(t testing.TB, key string, content []byte) {
	t.Helper()
	_, err := s.backend.PutObject(Bucket, key, map[string]string{}, bytes.NewReader(content), int64(len(content)), nil)
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns the content of an object in Bucket without a request.
func (s *Server) Get(key string) (content []byte, exists bool) {
	object, err := s.backend.GetObject(Bucket, key, nil)
	if err != nil {
		return nil, false
	}
	defer object.Contents.Close()
	content, err = io.ReadAll(object.Contents)
	return content, err == nil
}

// Env returns the variables that point a process at this server and at nothing
// else. Append them to os.Environ: they blank the AWS variables that it has.
func (s *Server) Env() []string {
	var env []string
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			env = append(env, name+"=")
		}
	}
	return append(env,
		"HOME="+s.homeDirectory,
		"USERPROFILE="+s.homeDirectory,
		"AWS_CONFIG_FILE="+filepath.Join(s.homeDirectory, "config"),
		"AWS_SHARED_CREDENTIALS_FILE="+filepath.Join(s.homeDirectory, "credentials"),
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL="+s.Endpoint,
		// The SDK's credential providers ignore AWS_ENDPOINT_URL.
		"AWS_ENDPOINT_URL_STS="+s.Endpoint,
		"AWS_ENDPOINT_URL_SSO="+s.Endpoint,
		"AWS_ENDPOINT_URL_SSO_OIDC="+s.Endpoint,
		"AWS_ENDPOINT_URL_SIGNIN="+s.Endpoint,
		"AWS_REGION="+Region,
		"AWS_ACCESS_KEY_ID="+AccessKey,
		"AWS_SECRET_ACCESS_KEY="+SecretKey,
	)
}

// Setenv applies Env to the test's own process.
func (s *Server) Setenv(t testing.TB) {
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
