//go:build !(amd64 || arm64) || noasm

package kernel

// Prefetch does nothing here.
func Prefetch([]byte) {}
