//go:build !noasm

package kernel

// supported lists the sets, fastest first. Go itself needs NEON on arm64.
func supported() []set { return []set{setNEON, setGo} }
