//go:build unix

package wire

import (
	"os"
	"syscall"
)

// MapFile maps the whole of a file, which may then be closed.
func MapFile(file *os.File) (Memory, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}

// Unmap ends the mapping.
func (m Memory) Unmap() error { return syscall.Munmap(m) }
