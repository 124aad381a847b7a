//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

// supported lists the sets that this CPU and its operating system can run, fastest first.
func supported() (sets []set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, setAVX512)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, setAVX2)
	}
	return append(sets, setGo)
}
