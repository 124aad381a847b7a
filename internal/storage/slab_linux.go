package storage

import "golang.org/x/sys/unix"

// mapSlab maps memory outside the Go heap, so that it does not raise the garbage
// collector's heap target, and so that huge pages avoid most page faults.
func mapSlab(size int) ([]byte, error) {
	slab, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		_ = unix.Madvise(slab, unix.MADV_HUGEPAGE) // only a hint
	}
	return slab, err
}

func unmapSlab(slab []byte) error { return unix.Munmap(slab) }
