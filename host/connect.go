package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/arrowfit/arrowfit/internal/wire"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// connect starts a plugin and asks it to describe itself.
//
// go-plugin is attached to a process that is started here. Left to start it, the
// library either hands it our stdin or makes a folder that a kill would leave behind.
func connect(ctx context.Context, path string, config Config) (*remote, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r := &remote{region: &region{}}
	token := rand.Text()
	cmd := command(path, token, config.Env)
	var err error
	if r.socket, err = offerSocket(cmd); err != nil {
		return nil, err
	}
	if !config.Plain {
		if r.region.memory, err = offerMemory(cmd, regionSize); err != nil {
			config.Logger.Debug().Err(err).Msg("no shared memory")
		}
	}
	if r.process, err = startProcess(cmd, config); err == nil {
		err = r.call(ctx, func(life context.Context) error { return r.attach(life, token) })
	}
	if err == nil && !r.shared {
		err = r.region.release()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *remote) attach(life context.Context, token string) error {
	var line string
	select {
	case line = <-r.process.output.handshake:
	case <-life.Done():
		return context.Cause(life)
	}
	conn, err := r.dial(life, line)
	if err != nil {
		return err
	}
	r.conn = conn
	unused := make(chan net.Conn, 1)
	unused <- conn
	close(unused)
	r.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: wire.Handshake,
		Plugins:         wire.Plugins(nil),
		Logger:          hclog.NewNullLogger(),
		SyncStdout:      r.process.output.stdout(),
		SyncStderr:      r.process.output.stderr(),
		Reattach: &plugin.ReattachConfig{
			Protocol: plugin.ProtocolGRPC, Addr: conn.RemoteAddr(),
			ReattachFunc: func() (runner.AttachedRunner, error) { return attached{process: r.process}, nil },
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
				if conn, ok := <-unused; ok {
					return conn, nil
				}
				return nil, errors.New("the connection is closed")
			}),
			grpc.WithPerRPCCredentials(tokenHeader{wire.TokenHeader: token}),
			grpc.WithStaticStreamWindowSize(wire.Window), grpc.WithStaticConnWindowSize(wire.Window),
			grpc.WithIdleTimeout(0), grpc.WithDisableRetry(),
		},
	})
	protocol, err := r.client.Client()
	if err != nil {
		return err
	}
	service, err := protocol.Dispense(wire.Service)
	if err != nil {
		return err
	}
	r.rpc = service.(pb.LearnerClient)
	reply, err := r.rpc.Describe(life, &pb.DescribeRequest{})
	if err != nil {
		return err
	}
	r.info, r.shared = wire.DecodeInfo(reply), reply.SharedMemory && r.region.memory != nil
	return nil
}

// handshakePattern is go-plugin's line: its own version, ours, the network, the
// address and the kind of RPC.
var handshakePattern = regexp.MustCompile(`^(\d+)\|(\d+)\|(\w+)\|([^|]*)\|?(\w*)`)

func (r *remote) dial(life context.Context, line string) (net.Conn, error) {
	fields := handshakePattern.FindStringSubmatch(line)
	core, network, address, kind := fields[1], fields[3], fields[4], fields[5]
	switch version, _ := strconv.Atoi(fields[2]); {
	case version > wire.Version:
		return nil, fmt.Errorf("it speaks protocol version %d, but this arrowfit speaks version %d: upgrade arrowfit", version, wire.Version)
	case version < wire.Version:
		return nil, fmt.Errorf("it speaks protocol version %d, but this arrowfit needs version %d: upgrade the plugin", version, wire.Version)
	case core != strconv.Itoa(plugin.CoreProtocolVersion) || kind != string(plugin.ProtocolGRPC):
		return nil, fmt.Errorf("its handshake is %q, not %d|%d|NETWORK|ADDRESS|grpc", line, plugin.CoreProtocolVersion, wire.Version)
	}
	if network == wire.InheritedNetwork && r.socket != nil {
		return r.socket, nil
	}
	if target, _ := netip.ParseAddrPort(address); network == "unix" || network == "tcp" && target.Addr().IsLoopback() {
		return new(net.Dialer).DialContext(life, network, address)
	}
	return nil, fmt.Errorf("its handshake %q names neither a Unix socket nor a loopback address", line)
}

// close stops the plugin and frees all that connect made, however far it got.
func (r *remote) close() error {
	r.closed.Store(true)
	r.closing.Do(func() {
		if r.socket != nil && r.socket != r.conn {
			r.socket.Close() // tells a plugin with an address of its own to exit
		}
		if r.process != nil {
			// go-plugin's request to shut down has no deadline.
			force := time.AfterFunc(stopGrace, func() { r.process.kill(errClosed) })
			if r.client != nil {
				r.client.Kill()
			}
			force.Stop()
			r.process.kill(errClosed)
			<-r.process.exited
		}
		if r.conn != nil {
			r.conn.Close()
		}
	})
	r.calling.Lock()
	defer r.calling.Unlock()
	return r.region.release()
}

var errClosed = errors.New("it has been closed")

// attached is a process as go-plugin sees it.
type attached struct {
	process *process
}

func (a attached) Wait(context.Context) error { <-a.process.exited; return nil }
func (a attached) Kill(context.Context) error { a.process.kill(errClosed); return nil }
func (a attached) ID() string                 { return strconv.Itoa(a.process.pid()) }

func (attached) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (attached) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// tokenHeader adds itself to the metadata of every call.
type tokenHeader map[string]string

func (t tokenHeader) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return t, nil
}
func (tokenHeader) RequireTransportSecurity() bool { return false }
