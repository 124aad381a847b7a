package wire

import (
	"errors"
	"os"
)

// MapFile fails: on Windows, batches travel as Arrow IPC.
func MapFile(*os.File) (Memory, error) { return nil, errors.ErrUnsupported }

// Unmap has nothing to end.
func (Memory) Unmap() error { return nil }
