package cli

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/arrowfit/arrowfit/internal/s3test"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

// newS3Shell has the same two parts in the folder d and under s3://bucket/d.
func newS3Shell(t *testing.T) (*shell, *s3test.Server) {
	s, server := newShell(t), s3test.Start(t)
	s.env = append(s.env, server.Env()...)
	s.run("mkdir d")
	for i, name := range []string{"a.parquet", "b.parquet"} {
		s.put(name, testkit.Rings(uint64(i), 20_000))
		server.Put(t, "d/"+name, []byte(s.read(name)))
		s.run("mv " + name + " d")
	}
	return s, server
}

func (s *shell) wantObject(server *s3test.Server, key, localName string) {
	s.Helper()
	if object, exists := server.Get(key); !exists || string(object) != s.read(localName) {
		s.Errorf("the object %s differs from the file %s", key, localName)
	}
}

func TestEveryPathMayBeInS3DespiteFaults(t *testing.T) {
	s, server := newS3Shell(t)
	server.SetFaults(s3test.Every(5, s3test.ServerError, s3test.Cut, s3test.Slow, s3test.Drop))
	var logs string
	for _, at := range []string{"", "s3://bucket/"} {
		logs += s.run(strings.ReplaceAll(`
			arrowfit train @d --checkpoint @progress --report @r.html -o @m.afm --log-level debug`+quickly+`
			arrowfit predict @m.afm @d --probabilities -o @p.csv --log-level debug
			arrowfit export @m.afm -o @m.onnx`, "@", at)).stderr.String()
	}
	for _, name := range []string{"m.afm", "p.csv", "m.onnx", "r.html"} {
		s.wantObject(server, name, name)
	}
	if _, exists := server.Get("progress"); exists {
		t.Error("the checkpoint outlived the run")
	}
	if logs == "" || strings.Contains(logs, s3test.SecretKey) {
		t.Errorf("the logs are empty or hold the secret:\n%s", logs)
	}
}

func TestS3IsReadOnceHoweverManyEpochs(t *testing.T) {
	s, server := newS3Shell(t)
	s.run("arrowfit train s3://bucket/d -o m.afm --memory 1MiB" + quickly)
	if size := int64(len(s.read("d/a.parquet")) + len(s.read("d/b.parquet"))); server.BytesServed() > size*3/2 {
		t.Errorf("%d bytes were fetched for %d bytes of data", server.BytesServed(), size)
	}
}

func TestS3_KillDuringCheckpointUploadResumesFromThePrevious(t *testing.T) {
	s, server := newS3Shell(t)
	const train = "train d -t label --epochs 60 --set units=64"
	s.run("arrowfit " + train + " -o whole.afm")
	// The second upload is held halfway through its body until the process is dead.
	var isUploading atomic.Bool
	processKilled := make(chan struct{})
	uploadEnded := make(chan struct{})
	server.SetFaults(func(_ int64, request *http.Request) s3test.Fault {
		if _, exists := server.Get("progress"); !exists || request.Method != http.MethodPut || isUploading.Swap(true) {
			return s3test.None
		}
		context.AfterFunc(request.Context(), func() { close(uploadEnded) })
		request.Body = io.NopCloser(io.MultiReader(io.LimitReader(request.Body, request.ContentLength/2), iotest.ErrReader(io.ErrUnexpectedEOF)))
		<-processKilled
		return s3test.None
	})
	killed := s.start(train + " --checkpoint s3://bucket/progress --checkpoint-every 1ms -o s3://bucket/m.afm")
	s.await("the second checkpoint is being uploaded", isUploading.Load)
	_ = killed.Process.Kill()
	killed.status()
	close(processKilled)
	<-uploadEnded
	server.SetFaults(nil)
	if result := s.runJSON("arrowfit " + train + " --checkpoint s3://bucket/progress -o s3://bucket/m.afm"); result["resumed_at_epoch"] == nil {
		t.Error("the run began again")
	}
	s.wantObject(server, "m.afm", "whole.afm")
}

func TestS3RefusalsNameTheirCause(t *testing.T) {
	s, _ := newS3Shell(t)
	s.fail("AWS_SECRET_ACCESS_KEY=wrong arrowfit train s3://bucket/d -o m.afm"+quickly, 1, "s3://bucket/d", "AWS_SECRET_ACCESS_KEY")
	s.fail("arrowfit train d -o s3://absent/m.afm"+quickly, 1, "absent", "bucket")
	s.fail("arrowfit train s3://bucket/d -o s3://bucket/d/a.parquet"+quickly, 2, "one of the inputs")
}
