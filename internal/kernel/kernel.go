// Package kernel holds arrowfit's hot loops. Each has a plain Go twin and
// generated assembly for AVX-512, AVX2 and NEON, chosen when the program starts.
//
// No kernel allocates. All are safe for concurrent use on separate outputs, and
// panic when shapes do not match. Kernel sets may differ by rounding.
package kernel

import "os"

//go:generate go run -C gen .

// Env names the environment variable that picks a kernel set by its Name. A set
// that the CPU cannot run, or an unknown name, leaves the fastest one in use.
const Env = "ARROWFIT_KERNELS"

type set int

const (
	setGo set = iota
	setNEON
	setAVX2
	setAVX512
)

var (
	names = [...]string{setGo: "go", setNEON: "neon", setAVX2: "avx2", setAVX512: "avx512"}
	// tileCols is the width of each set's tallest product tile.
	tileCols = [...]int{setGo: 16, setNEON: 16, setAVX2: 16, setAVX512: 64}
)

var active = choose(os.Getenv(Env))

func choose(name string) set {
	fastestFirst := supported()
	for _, s := range fastestFirst {
		if names[s] == name {
			return s
		}
	}
	return fastestFirst[0]
}

// Name returns the kernel set in use: avx512, avx2, neon or go.
func Name() string { return names[active] }
