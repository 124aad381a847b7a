// Package wire holds what the host and the Go SDK must agree on beyond
// learner.proto: the handshake, and the two transports of a batch.
package wire

import (
	"context"
	"math"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// Version is the protocol version that this build speaks.
const Version = 1

// Handshake marks a process as started by arrowfit.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "ARROWFIT_PLUGIN", MagicCookieValue: "learner"}

// The environment variables that the host sets for a plugin.
const (
	// EnvSocket is the descriptor of a socket whose other end the host holds.
	EnvSocket = "ARROWFIT_PLUGIN_SOCKET"
	// EnvMemory is the descriptor of the shared memory.
	EnvMemory = "ARROWFIT_PLUGIN_MEMORY"
	// EnvToken is the secret that a plugin with an address demands of every call.
	EnvToken = "ARROWFIT_PLUGIN_TOKEN"
)

const (
	// TokenHeader is the gRPC metadata key that carries the token.
	TokenHeader = "arrowfit-token"
	// InheritedNetwork, in the handshake line, says that gRPC runs over EnvSocket.
	InheritedNetwork = "inherited"
	// Service is the learner's name in go-plugin's set.
	Service = "learner"
	// MaxMessage is the size of the largest gRPC message, and protobuf's own limit.
	MaxMessage = math.MaxInt32
	// Window is gRPC's flow-control window. Fixing it saves the ping with which
	// gRPC would otherwise probe the link during calls.
	Window = 16 << 20
)

// Plugins returns the go-plugin set of both ends. The host passes a nil server.
func Plugins(server pb.LearnerServer) plugin.PluginSet {
	return plugin.PluginSet{Service: learnerPlugin{server: server}}
}

type learnerPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server pb.LearnerServer
}

func (p learnerPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	pb.RegisterLearnerServer(server, p.server)
	return nil
}

func (learnerPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewLearnerClient(conn), nil
}

// Map returns the result of convert for each item, or nil if there are none.
func Map[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Strings converts between slices of string types.
func Strings[To, From ~string](items []From) []To {
	return Map(items, func(item From) To { return To(item) })
}

// Ints converts between slices of integer types.
func Ints[To, From int | int64](items []From) []To {
	return Map(items, func(item From) To { return To(item) })
}

// Blank fills scores with NaN, so that one which a learner leaves out is refused
// and not mistaken for an answer.
func Blank(scores []float32) {
	nan := float32(math.NaN())
	for i := range scores {
		scores[i] = nan
	}
}
