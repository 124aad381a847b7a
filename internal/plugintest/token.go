package plugintest

import (
	"context"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/arrowfit/arrowfit/internal/wire"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// DemandsToken fails t unless the plugin at an address answers calls with the token, and no others.
func DemandsToken(t testing.TB, network, address, token string) {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:plugin", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return net.Dial(network, address) }))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for given, want := range map[string]codes.Code{"": codes.Unauthenticated, "wrong": codes.Unauthenticated, token: codes.OK} {
		ctx := t.Context()
		if given != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, wire.TokenHeader, given)
		}
		if _, err := pb.NewLearnerClient(conn).Describe(ctx, &pb.DescribeRequest{}); status.Code(err) != want {
			t.Errorf("a call with the token %q gave %v, want %v", given, err, want)
		}
	}
}
