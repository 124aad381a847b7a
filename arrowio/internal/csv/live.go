package csv

import (
	"context"
	"io"

	"golang.org/x/text/encoding"

	"github.com/arrowfit/arrowfit/internal/pool"
)

const liveReadBytes = 4 << 10

// liveReader decodes a pipe in the background. Read returns all that has arrived,
// so a fast writer gets large batches and a slow one gets no delay, and it can be
// cancelled while the pipe is silent.
type liveReader struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	arrived chan []byte
	err     error // why arrived was closed
	current []byte
	used    int
}

func newLiveReader(ctx context.Context, raw io.Reader, charset encoding.Encoding) *liveReader {
	l := &liveReader{arrived: make(chan []byte, minChunkBytes/liveReadBytes)}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	go func() {
		defer close(l.arrived)
		var text io.Reader
		for text, l.err = decode(raw, charset); l.err == nil; {
			buffer, n := pool.Get(liveReadBytes), 0
			n, l.err = text.Read(buffer)
			if err := send(l.ctx, l.arrived, buffer[:n]); err != nil {
				l.err = err
			}
		}
	}()
	return l
}

func (l *liveReader) Read(p []byte) (n int, err error) {
	for {
		copied := copy(p[n:], l.current[l.used:])
		n, l.used = n+copied, l.used+copied
		if n == len(p) || n > 0 && len(l.arrived) == 0 {
			return n, nil
		}
		select {
		case next, open := <-l.arrived:
			if !open {
				return n, l.err
			}
			pool.Put(l.current)
			l.current, l.used = next, 0
		case <-l.ctx.Done():
			return n, context.Cause(l.ctx)
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
