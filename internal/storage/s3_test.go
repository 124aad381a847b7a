package storage_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/internal/s3test"
	"github.com/arrowfit/arrowfit/internal/storage"
	_ "github.com/arrowfit/arrowfit/internal/storage/s3"
)

// TestMain sends every request that is not for loopback to a proxy that rejects it,
// and fails if there was one.
func TestMain(m *testing.M) {
	var externalRequestCount atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		externalRequestCount.Add(1)
		fmt.Fprintln(os.Stderr, "blocked a request for", request.Host)
		writer.WriteHeader(http.StatusForbidden)
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		_ = os.Setenv(name, value)
	}
	status := m.Run()
	proxy.Close()
	if externalRequestCount.Load() > 0 {
		status = 1
	}
	os.Exit(status)
}

func startS3(t *testing.T) *s3test.Server {
	server := s3test.Start(t)
	server.Setenv(t)
	t.Setenv("ARROWFIT_S3_PART_SIZE", fmt.Sprint(partSize))
	return server
}

// setVariables applies assignments that are separated by spaces.
func setVariables(t *testing.T, assignments string) {
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
}

func openFile(t *testing.T, path string) storage.File {
	t.Helper()
	objects, err := storage.List(t.Context(), path)
	requireNoError(t, err)
	file, err := storage.Open(t.Context(), objects[0])
	requireNoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestS3_ListsAndWrites(t *testing.T) {
	server := startS3(t)
	for _, key := range listingFixture {
		server.Put(t, key, []byte(key))
	}
	checkListing(t, server.URL(""))
	checkOutput(t, server.URL("out/model"))

	var names []string
	for i := range 1100 { // a page holds 1000
		names = append(names, fmt.Sprintf("%04d", i))
		server.Put(t, "many/"+names[i], nil)
	}
	server.SetFaults(s3test.Every(2, s3test.Cut, s3test.ServerError))
	assertListing(t, server.URL("many/"), names...)
}

func TestS3_DirectoryMarkersAreNotFiles(t *testing.T) {
	server := startS3(t)
	for _, key := range []string{"table", "table/", "table/day=1/", "table/day=1_$folder$", "empty"} {
		server.Put(t, key, nil)
	}
	server.Put(t, "table/day=1/part", []byte("content"))
	assertListing(t, server.URL("table"), "day=1/part")
	assertListing(t, server.URL("empty"), "")
}

func TestS3_ReadsRangesOfOneVersion(t *testing.T) {
	server := startS3(t)
	content := generateBytes(0, 4_500_000)
	server.Put(t, "data", content)
	file := openFile(t, server.URL("data"))
	servedBefore := server.BytesServed()
	requireNoError(t, parallel.Each(t.Context(), 4, 8, func(_, i int) error {
		actual := make([]byte, 1000)
		if _, err := file.ReadAt(actual, int64(i)*5000); err != nil || !bytes.Equal(actual, content[i*5000:][:1000]) {
			return fmt.Errorf("range %d has other content: %w", i, err)
		}
		return nil
	}))
	if served := server.BytesServed() - servedBefore; served != 8000 {
		t.Errorf("%d bytes were served for 8 ranges of 1000", served)
	}
	if count, err := file.ReadAt(make([]byte, 10), file.Size()-4); count != 4 || !errors.Is(err, io.EOF) {
		t.Errorf("ReadAt near the end = %d, %v; expected 4, io.EOF", count, err)
	}

	t.Setenv("ARROWFIT_S3_TIMEOUT", "700ms")
	file = openFile(t, server.URL("data"))
	faults := []s3test.Fault{s3test.ServerError, s3test.Cut, s3test.Stall, s3test.Slow, s3test.Drop, s3test.Cut}
	server.SetFaults(func(number int64, _ *http.Request) s3test.Fault {
		if number < int64(len(faults)) {
			return faults[number]
		}
		return s3test.None
	})
	if actual, err := io.ReadAll(storage.Reader(file)); err != nil || !bytes.Equal(actual, content) {
		t.Errorf("read %d bytes with error %v, expected the %d written", len(actual), err, len(content))
	}

	saveFile(t, server.URL("data"), generateBytes(1, len(content)))
	_, err := file.ReadAt(make([]byte, 10), 100)
	assertError(t, err, "changed")
	requireNoError(t, storage.Remove(t.Context(), server.URL("data")))
	_, err = file.ReadAt(make([]byte, 10), 100)
	assertError(t, err, "changed")
}

func isCompletion(request *http.Request) bool {
	return request.Method == http.MethodPost && request.URL.Query().Has("uploadId")
}

func TestS3_UploadsSurviveFaults(t *testing.T) {
	server := startS3(t)
	content := generateBytes(0, 2*partSize+5)
	server.SetFaults(s3test.Every(2, s3test.ServerError, s3test.Drop, s3test.Cut))
	saveFile(t, server.URL("small"), content[:100])
	saveFile(t, server.URL("large"), content)
	server.SetFaults(nil)
	assertContent(t, server.URL("small"), content[:100])
	assertContent(t, server.URL("large"), content)

	var isResponseLost atomic.Bool
	server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
		if isCompletion(request) && !isResponseLost.Swap(true) {
			return s3test.Cut
		}
		return s3test.None
	})
	saveFile(t, server.URL("large"), content[partSize:])
	assertContent(t, server.URL("large"), content[partSize:])
}

func TestS3_UploadPartsAreEqual(t *testing.T) {
	server := startS3(t)
	var mutex sync.Mutex
	var sizes []int64
	server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
		mutex.Lock()
		defer mutex.Unlock()
		if request.URL.Query().Has("partNumber") {
			sizes = append(sizes, request.ContentLength)
		}
		return s3test.None
	})
	saveFile(t, server.URL("output"), make([]byte, 3*partSize+7))
	slices.Sort(sizes)
	if expected := []int64{7, partSize, partSize, partSize}; !slices.Equal(sizes, expected) {
		t.Errorf("part sizes = %v, expected %v", sizes, expected)
	}
}

func TestS3_FailedUploadIsAbortedAndKeepsTheOldObject(t *testing.T) {
	server := startS3(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	server.Put(t, "output", []byte("old"))
	isSecondPart := func(request *http.Request) bool { return request.URL.Query().Get("partNumber") == "2" }
	for _, shouldFail := range []func(*http.Request) bool{isSecondPart, isCompletion} {
		var isAborted atomic.Bool
		server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
			if request.Method == http.MethodDelete && request.URL.Query().Has("uploadId") {
				isAborted.Store(true)
			}
			if shouldFail(request) {
				return s3test.ServerError
			}
			return s3test.None
		})
		output, err := storage.Create(t.Context(), server.URL("output"))
		requireNoError(t, err)
		_, _ = output.Write(make([]byte, partSize+1))
		assertError(t, output.Commit(), "500")
		assertContent(t, server.URL("output"), []byte("old"))
		if !isAborted.Load() {
			t.Error("the multipart upload was not aborted")
		}
	}
}

func TestS3_BucketsInTwoRegions(t *testing.T) {
	server := startS3(t)
	server.CreateBucket(t, "europe", "eu-north-1")
	server.CreateBucket(t, "asia", "ap-south-1")
	paths := []string{"s3://europe/data", "s3://asia/data", server.URL("data")}
	for _, path := range paths {
		saveFile(t, path, []byte(path))
	}
	t.Setenv("AWS_REGION", "") // a new client, which has seen no bucket
	for _, path := range paths {
		assertContent(t, path, []byte(path))
	}
}

func TestS3_ForbiddenObjectIsNotReportedAsAbsent(t *testing.T) {
	server := startS3(t)
	server.Put(t, "data", []byte("content"))
	server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
		if request.URL.Query().Has("list-type") {
			return s3test.None
		}
		return s3test.Forbidden
	})
	_, err := storage.List(t.Context(), server.URL("data"))
	assertError(t, err, "denied access (403")
	_, err = storage.ReadFile(t.Context(), server.URL("data"))
	assertError(t, err, "denied access (403")
}

func TestS3_ErrorsNameTheCauseAndNoSecret(t *testing.T) {
	server := startS3(t)
	server.Put(t, "data", []byte("content"))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	closedServer := httptest.NewServer(nil)
	closedServer.Close()
	echoServer := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		writer.WriteHeader(http.StatusTeapot)
		fmt.Fprintf(writer, "<Error><Code>Echo</Code><Message>%s</Message></Error>", request.Header.Get("X-Amz-Security-Token"))
	}))
	defer echoServer.Close()
	for _, test := range []struct{ variables, path, expected string }{
		{"AWS_SECRET_ACCESS_KEY=wrong-secret", "", "check the credentials from AWS_ACCESS_KEY_ID"},
		{"AWS_ACCESS_KEY_ID=wrong", "", "check the credentials"},
		{"AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY=", "", "no credentials were found"},
		{"AWS_ACCESS_KEY_ID=", "", "set both"},
		{"AWS_PROFILE=absent", "", `"absent" (AWS_PROFILE)`},
		{"AWS_ENDPOINT_URL_S3=" + closedServer.URL, "", "cannot reach " + closedServer.URL},
		{"AWS_ENDPOINT_URL=" + strings.Replace(server.Endpoint, "//", "//user:secret@", 1), "", "must have the form"},
		{"AWS_SESSION_TOKEN=secret-token AWS_ENDPOINT_URL=" + echoServer.URL, "", "[redacted]"},
		{"ARROWFIT_S3_TIMEOUT=soon", "", "such as 30s"},
		{"ARROWFIT_S3_PART_SIZE=1MiB", "", "from 5MiB"},
		{"", "s3://absent/data", "the bucket absent does not exist"},
		{"", "s3://key:secret@bucket/data", "s3://BUCKET/KEY"},
	} {
		t.Run(test.expected, func(t *testing.T) {
			setVariables(t, test.variables)
			path := cmp.Or(test.path, server.URL("data"))
			_, listErr := storage.List(t.Context(), path)
			_, readErr := storage.ReadFile(t.Context(), path)
			_, createErr := storage.Create(t.Context(), path)
			for _, err := range []error{listErr, readErr, createErr} {
				assertError(t, err, test.expected)
				if strings.Contains(fmt.Sprint(err), "secret") {
					t.Errorf("the error holds a secret: %v", err)
				}
			}
		})
	}
}

func TestS3_CancellationEndsAStalledListing(t *testing.T) {
	server := startS3(t)
	server.SetFaults(s3test.Every(1, s3test.Stall))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := storage.List(ctx, server.URL("")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("List = %v, expected context.DeadlineExceeded", err)
	}
}
