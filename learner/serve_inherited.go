package learner

import (
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"

	"github.com/hashicorp/go-plugin"

	"github.com/arrowfit/arrowfit/internal/wire"
)

// inheritedFile returns the descriptor that an environment variable names, if any.
func inheritedFile(variable string) *os.File {
	descriptor, err := strconv.ParseUint(os.Getenv(variable), 10, 31)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(descriptor), variable)
}

// serveInherited runs go-plugin's server on a socket that is already connected
// to the host. plugin.Serve would make a socket file, which a kill could leave behind.
func serveInherited(socket *os.File, plugins plugin.PluginSet) error {
	conn, err := net.FileConn(socket)
	socket.Close()
	if err != nil {
		return fmt.Errorf("taking over the host's socket: %w", err)
	}
	// The host reads the real stdout and stderr, so go-plugin has none to forward.
	silence, _ := io.Pipe()
	server := &plugin.GRPCServer{Plugins: plugins, Server: newGRPCServer, Stdout: silence, Stderr: silence, DoneCh: make(chan struct{})}
	if err := server.Init(); err != nil {
		return err
	}
	watched := &watchedConn{Conn: conn, closed: make(chan struct{})}
	go server.Serve(&singleListener{conn: watched})
	fmt.Printf("\n%d|%d|%s||%s\n", plugin.CoreProtocolVersion, wire.Version, wire.InheritedNetwork, plugin.ProtocolGRPC)
	// gRPC closes the connection when it is shut down, and when the host dies.
	<-watched.closed
	return nil
}

type watchedConn struct {
	net.Conn
	once   sync.Once
	closed chan struct{}
}

func (c *watchedConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// singleListener accepts one connection, and then waits for the process to end.
type singleListener struct {
	conn     net.Conn
	accepted bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.accepted {
		select {}
	}
	l.accepted = true
	return l.conn, nil
}

func (l *singleListener) Close() error   { return l.conn.Close() }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
