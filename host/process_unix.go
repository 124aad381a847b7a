//go:build unix

package host

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/arrowfit/arrowfit/internal/wire"
)

// group is a plugin's process group. Having its own keeps the terminal's Ctrl-C
// from it, and lets one signal reach all that it started.
type group int

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = groupAttributes()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return group(cmd.Process.Pid), nil
}

func (g group) kill() {
	_ = syscall.Kill(-int(g), syscall.SIGKILL) // fails only if the group is empty
}

// inherit gives the plugin a file, and its descriptor in an environment variable.
func inherit(cmd *exec.Cmd, variable string, file *os.File) {
	const firstExtra = 3
	cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%d", variable, firstExtra+len(cmd.ExtraFiles)))
	cmd.ExtraFiles = append(cmd.ExtraFiles, file)
}

// offerSocket gives the plugin one end of a socket pair, and returns the other.
// Having no name, the pair can be neither reached by others nor left behind.
func offerSocket(cmd *exec.Cmd) (net.Conn, error) {
	// The lock keeps a concurrent fork from inheriting the pair.
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "host socket"), os.NewFile(uintptr(ends[1]), "plugin socket")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, err
	}
	inherit(cmd, wire.EnvSocket, theirs)
	return conn, nil
}

// offerMemory gives the plugin a nameless, sparse file, and returns its mapping.
func offerMemory(cmd *exec.Cmd, size int64) (wire.Memory, error) {
	file, err := memoryFile(size)
	if err != nil {
		return nil, err
	}
	memory, err := wire.MapFile(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	inherit(cmd, wire.EnvMemory, file)
	return memory, nil
}
