package storage_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/arrowfit/arrowfit/internal/storage"
)

func generateBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func forEachBuffer(t *testing.T, test func(t *testing.T, buffer *storage.SpillBuffer, budget int64)) {
	for _, newBuffer := range []func(int64) *storage.SpillBuffer{storage.NewSpillBuffer, storage.NewPooledSpillBuffer} {
		for _, budget := range []int64{0, 100_000, 1 << 30} {
			buffer := newBuffer(budget)
			test(t, buffer, budget)
			if err := buffer.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestSpillBuffer_ConcurrentWritersKeepBytesAndBudget(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	forEachBuffer(t, func(t *testing.T, buffer *storage.SpillBuffer, budget int64) {
		extents := make([]storage.Extent, 60)
		var group sync.WaitGroup
		for index := range extents {
			group.Go(func() {
				data := generateBytes(byte(index), index*333)
				var err error
				switch index % 3 {
				case 0:
					extents[index], err = buffer.Append(data)
				case 1:
					extents[index], err = buffer.Put(len(data), func(destination []byte) { copy(destination, data) })
				case 2:
					extents[index], err = buffer.Allocate(int64(len(data)))
					if err == nil {
						_, err = extents[index].WriteAt(data, 0)
					}
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		var memorySize, totalSize int64
		var scratch []byte
		for index, extent := range extents {
			expected := generateBytes(byte(index), index*333)
			actual, err := extent.View(index, len(expected)-index, &scratch)
			if err != nil || !bytes.Equal(actual, expected[index:]) {
				t.Errorf("budget %d: extent %d has other content, error %v", budget, index, err)
			}
			if _, err := extent.ReadAt(make([]byte, 1), extent.Size()); !errors.Is(err, io.EOF) {
				t.Errorf("ReadAt past the end = %v, expected io.EOF", err)
			}
			if _, err := extent.WriteAt([]byte{1}, extent.Size()); err == nil {
				t.Error("WriteAt past the end succeeded")
			}
			memorySize += int64(len(extent.Bytes()))
			totalSize += extent.Size()
		}
		if memorySize > budget || memorySize < min(budget, totalSize)/2 || buffer.SpilledBytes() != totalSize-memorySize {
			t.Errorf("budget %d: %d bytes in memory and %d spilled, of %d", budget, memorySize, buffer.SpilledBytes(), totalSize)
		}
		if entries, _ := os.ReadDir(directory); len(entries) > 0 && runtime.GOOS != "windows" {
			t.Errorf("TMPDIR has %d entries while the buffer is open, expected none", len(entries))
		}
	})
}

func TestSpillStream_InterleavedWritesReadBack(t *testing.T) {
	forEachBuffer(t, func(t *testing.T, buffer *storage.SpillBuffer, budget int64) {
		streams := []*storage.SpillStream{buffer.NewStream(), buffer.NewStream()}
		expected := make([][]byte, len(streams))
		for step := range 24 {
			index := step / 3 % len(streams)
			data := generateBytes(byte(step), step*451)
			if _, err := streams[index].Write(data); err != nil {
				t.Fatal(err)
			}
			expected[index] = append(expected[index], data...)
		}
		for index, stream := range streams {
			actual, err := io.ReadAll(iotest.HalfReader(storage.Reader(stream)))
			if err != nil || !bytes.Equal(actual, expected[index]) {
				t.Errorf("budget %d: stream %d has other content, error %v", budget, index, err)
			}
		}
	})
}

func TestSpillBuffer_ErrorNamesTMPDIR(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, err := storage.NewSpillBuffer(0).Append([]byte("data"))
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("error = %v, expected one that names TMPDIR", err)
	}
}
