package learner

import (
	"context"
	"crypto/subtle"
	"fmt"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/arrowfit/arrowfit/internal/profile"
	"github.com/arrowfit/arrowfit/internal/wire"
)

// Serve runs l as a plugin until the host stops it or dies. It is the whole of
// a plugin's main. Run by hand, the program explains itself and exits with status 2.
//
// If the environment variable ARROWFIT_PROFILE names a folder, a CPU profile is
// written there as NAME-PID.pprof.
func Serve(l Learner) {
	info := l.Describe()
	if os.Getenv(wire.Handshake.MagicCookieKey) != wire.Handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, "This is the learner %s %s, a plugin that arrowfit starts by itself.\n"+
			"To train with it: arrowfit train DATA --target COLUMN -o MODEL --learner %[1]s\n", info.Name, info.Version)
		os.Exit(2)
	}
	if err := serve(l, info); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(l Learner, info Info) error {
	// The host filters by level, and adds the time and the learner's name.
	log := zerolog.New(os.Stderr)
	defer profile.Start(info.Name)()
	service := &server{learner: l, info: info, log: log}
	if file := inheritedFile(wire.EnvMemory); file != nil {
		var err error
		if service.memory, err = wire.MapFile(file); err != nil {
			log.Debug().Err(err).Msg("shared memory declined")
		}
		file.Close()
	}
	if socket := inheritedFile(wire.EnvSocket); socket != nil {
		return serveInherited(socket, wire.Plugins(service))
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake,
		Plugins:         wire.Plugins(service),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return newGRPCServer(append(options, demandToken(os.Getenv(wire.EnvToken))))
		},
	})
	return nil
}

func newGRPCServer(options []grpc.ServerOption) *grpc.Server {
	// Standing workers keep their grown stacks between calls. go-plugin's own
	// streams occupy two of them.
	const workers = 4
	return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(wire.MaxMessage), grpc.NumStreamWorkers(workers),
		grpc.StaticStreamWindowSize(wire.Window), grpc.StaticConnWindowSize(wire.Window))...)
}

// demandToken refuses a call without the host's token, before its message is read.
func demandToken(token string) grpc.ServerOption {
	return grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) {
		given := metadata.ValueFromIncomingContext(ctx, wire.TokenHeader)
		if len(given) != 1 || token == "" || subtle.ConstantTimeCompare([]byte(given[0]), []byte(token)) != 1 {
			return nil, status.Error(codes.Unauthenticated, "only the host that started this plugin may call it")
		}
		return ctx, nil
	})
}
