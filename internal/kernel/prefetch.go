//go:build (amd64 || arm64) && !noasm

package kernel

// Prefetch starts to bring memory into the cache, and does not wait for it.
//
//go:noescape
func Prefetch(memory []byte)
