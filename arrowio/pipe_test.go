package arrowio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryFormatFromStdin(t *testing.T) {
	for _, extension := range outputs {
		content, err := os.ReadFile(save(t, filepath.Join(t.TempDir(), "t"+extension), record(t, column{"x", stringType, `["a", "b"]`})))
		must(t, err)
		for _, stream := range []bool{false, true} {
			load(t, Options{Stdin: bytes.NewReader(content), Stream: stream}, "-").want(t, "x", stringType, "a", "b")
		}
	}
}

func TestPipeByName(t *testing.T) {
	from, to, err := os.Pipe()
	must(t, err)
	defer from.Close()
	name := "/dev/fd/" + fmt.Sprint(from.Fd())
	if _, err := os.Stat(name); err != nil {
		t.Skip("this system does not name its pipes")
	}
	_, err = to.WriteString("x\n1\n2\n")
	must(t, errors.Join(err, to.Close()))
	load(t, Options{}, name).want(t, "x", int64Type, "1", "2")
}

// Each record must come out of the reader before the next is written, and letting
// go of the reader must not wait for the pipe.
func TestRecordsPassThroughAPipeOneByOne(t *testing.T) {
	for _, format := range []string{"arrow", "csv"} {
		ctx := context.Background()
		from, to := io.Pipe()
		defer to.Close() // A blocked read of standard input cannot be interrupted otherwise.
		r := record(t, column{"name", stringType, `["a"]`}, column{"x", int64Type, `[1]`})
		w, err := Create(ctx, "-", r.Schema(), WriteOptions{Stdout: to, Format: format})
		must(t, err)
		taken := make(chan struct{})
		go func() {
			for w.Write(r) == nil {
				if _, more := <-taken; !more {
					return
				}
			}
		}()
		d, err := Open(ctx, []string{"-"}, Options{Stdin: from, Stream: true, Threads: 4})
		must(t, err)
		records, err := d.Read(ctx, nil)
		must(t, err)
		for i := range 3 {
			if i > 0 {
				taken <- struct{}{}
			}
			if !records.Next() || records.Record().Column(0).ValueStr(0) != "a" {
				t.Fatalf("%s record %d is missing: %v", format, i, records.Err())
			}
		}
		records.Release()
		_, err = d.Read(ctx, nil)
		wantError(t, err, "read already")
		must(t, d.Close())
		close(taken)
	}
}

func TestWaitingForStdinCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	from, to := io.Pipe()
	defer to.Close()
	go func() {
		_, _ = io.WriteString(to, "a,b\n1,2\n")
		cancel()
	}()
	_, err := Open(ctx, []string{"-"}, Options{Stdin: from})
	wantError(t, err, "canceled")
}

func TestJoinedStreamsAreRefused(t *testing.T) {
	content, err := os.ReadFile(save(t, filepath.Join(t.TempDir(), "t.arrows"), record(t, column{"x", int64Type, `[1]`})))
	must(t, err)
	for _, stream := range []bool{false, true} {
		_, err := tryLoad(Options{Stdin: strings.NewReader(strings.Repeat(string(content), 2)), Stream: stream}, "-")
		wantError(t, err, "standard input", "more data follows")
	}
}
