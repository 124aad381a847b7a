package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/arrowfit/arrowfit/internal/contract"
	"github.com/arrowfit/arrowfit/internal/wire"
	"github.com/arrowfit/arrowfit/learner"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// remote is the client end of the protocol: a learner whose replies are not yet checked.
type remote struct {
	process *process
	// socket is our end of the one that the plugin inherited, and conn carries gRPC.
	// They are the same unless the plugin has an address of its own.
	socket, conn net.Conn
	client       *plugin.Client
	rpc          pb.LearnerClient
	info         learner.Info
	region       *region
	shared       bool

	closing sync.Once
	closed  atomic.Bool
	// calling keeps the region mapped while a call uses it.
	calling sync.Mutex
}

// call runs one exchange with the plugin, under watch. The context that it is
// given ends when the process does.
func (r *remote) call(ctx context.Context, exchange func(life context.Context) error) error {
	r.calling.Lock()
	defer r.calling.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if r.closed.Load() {
		return errClosed
	}
	p := r.process
	disarm := context.AfterFunc(ctx, func() { p.kill(errAbandoned) })
	p.expectReply(true)
	err := exchange(p.life)
	p.expectReply(false)
	if !disarm() {
		return context.Cause(ctx)
	} else if err == nil {
		return nil
	}
	reply, isStatus := status.FromError(err)
	if reply.Code() == codes.Unavailable || reply.Code() == codes.Canceled {
		// The connection breaks a moment before the exit is known.
		select {
		case <-p.life.Done():
		case <-time.After(stopGrace):
		}
	}
	switch {
	case r.closed.Load():
		return errClosed
	case p.life.Err() != nil:
		return diedError{p.buildExitError()}
	case !isStatus:
		return err
	}
	return replyError{text: contract.CleanText(reply.Message()), code: reply.Code()}
}

var errAbandoned = errors.New("it was stopped when an earlier call was cancelled")

// diedError adds ErrDied to an error, and keeps its text.
type diedError struct{ error }

func (e diedError) Unwrap() []error { return []error{e.error, ErrDied} }

// replyError is a gRPC status, reduced to what its sender wrote.
type replyError struct {
	text string
	code codes.Code
}

func (e replyError) Error() string {
	if e.text == "" {
		return "it failed and gave no reason"
	}
	return e.text
}

func (e replyError) Is(target error) bool {
	return target == errors.ErrUnsupported && e.code == codes.Unimplemented
}

func (r *remote) Describe() learner.Info { return r.info }

func (r *remote) Start(ctx context.Context, job learner.Job) (plan learner.Plan, err error) {
	err = r.call(ctx, func(life context.Context) error {
		reply, err := r.rpc.Start(life, wire.EncodeJob(job))
		plan = wire.DecodePlan(reply)
		return err
	})
	return plan, err
}

func (r *remote) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	var reply *pb.TrainReply
	err := r.call(ctx, func(life context.Context) error {
		message, _, err := r.region.pack(batch, nil)
		if err != nil {
			return err
		}
		reply, err = r.rpc.Train(life, &pb.TrainRequest{Batch: message})
		return err
	})
	if err == nil && reply.GetDone() {
		err = learner.ErrDone
	}
	return reply.GetLoss(), err
}

func (r *remote) EndPass(ctx context.Context) (outcome learner.Outcome, err error) {
	err = r.call(ctx, func(life context.Context) error {
		reply, err := r.rpc.EndPass(life, &pb.EndPassRequest{})
		outcome = wire.DecodeOutcome(reply)
		return err
	})
	return outcome, err
}

func (r *remote) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	return r.call(ctx, func(life context.Context) error {
		message, span, err := r.region.pack(batch, scores)
		if err != nil {
			return err
		}
		given, err := wire.View[float32](r.region.memory, span)
		if err != nil {
			return err
		}
		wire.Blank(given)
		reply, err := r.rpc.Predict(life, &pb.PredictRequest{Batch: message, Scores: span})
		if err != nil {
			return err
		}
		if span == nil {
			given = reply.Scores
		}
		if len(given) != len(scores) {
			return fmt.Errorf("it returned %d scores for %d rows, not %d", len(given), batch.Rows, len(scores))
		}
		if len(scores) > 0 && &scores[0] != &given[0] {
			copy(scores, given)
		}
		return nil
	})
}

func (r *remote) State(ctx context.Context) (state learner.State, err error) {
	err = r.call(ctx, func(life context.Context) error {
		reply, err := r.rpc.GetState(life, &pb.GetStateRequest{})
		state.Arrays = wire.Map(reply.GetArrays(), wire.DecodeArray)
		return err
	})
	return state, err
}

func (r *remote) Export(ctx context.Context) (graph []byte, err error) {
	err = r.call(ctx, func(life context.Context) error {
		reply, err := r.rpc.Export(life, &pb.ExportRequest{})
		graph = reply.GetGraph()
		return err
	})
	return graph, err
}

func (r *remote) Sums(ctx context.Context, batch learner.Batch) (sums learner.Sums, err error) {
	err = r.call(ctx, func(life context.Context) error {
		message, _, err := r.region.pack(batch, nil)
		if err != nil {
			return err
		}
		reply, err := r.rpc.Sums(life, &pb.SumsRequest{Batch: message})
		if err != nil {
			return err
		}
		sums, err = wire.DecodeSums(reply)
		return err
	})
	return sums, err
}
