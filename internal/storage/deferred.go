package storage

import "io"

// deferredMemory is the most bytes of a deferred output that stay in memory.
const deferredMemory = 8 << 20

// DeferWrites returns an output that passes nothing to output before Commit. That matters
// for a pipe or a device, whose writes cannot be undone.
func DeferWrites(output Output) Output {
	if _, isAtomic := output.(*atomicOutput); isAtomic {
		return output
	}
	buffer := NewPooledSpillBuffer(deferredMemory)
	return &deferredOutput{output: output, buffer: buffer, stream: buffer.NewStream()}
}

type deferredOutput struct {
	output Output
	buffer *SpillBuffer
	stream *SpillStream
}

func (d *deferredOutput) Write(data []byte) (int, error) { return d.stream.Write(data) }

func (d *deferredOutput) Commit() error {
	defer d.Abort()
	if _, err := io.Copy(d.output, io.NewSectionReader(d.stream, 0, d.stream.Size())); err != nil {
		return err
	}
	return d.output.Commit()
}

func (d *deferredOutput) Abort() {
	_ = d.buffer.Close()
	d.output.Abort()
}
