//go:build unix

package kernel

import (
	"os"

	"golang.org/x/sys/unix"
)

// guardedBytes returns memory that ends where an unreadable page begins, so that
// a read past the end of a slice stops the test.
func guardedBytes(size int) []byte {
	memory, err := unix.Mmap(-1, 0, size+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		err = unix.Mprotect(memory[size:], unix.PROT_NONE)
	}
	if err != nil {
		panic(err)
	}
	return memory[:size]
}
