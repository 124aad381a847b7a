//go:build !unix

package kernel

func guardedBytes(size int) []byte { return make([]byte, size) }
