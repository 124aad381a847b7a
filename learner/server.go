package learner

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/arrowfit/arrowfit/internal/wire"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// cores is how many the process may use. A job gets no more than it may keep busy,
// since waking idle ones is much of the cost of a short call.
var cores = runtime.GOMAXPROCS(0)

// server answers the protocol's calls with a Learner.
type server struct {
	pb.UnimplementedLearnerServer
	info   Info
	log    zerolog.Logger
	memory wire.Memory

	mu      sync.Mutex
	learner Learner
	outputs int
	// hostSupportsTypedInputs is false under a host of version 0.1.
	hostSupportsTypedInputs bool
}

var errHostTooOld = errors.New("it needs typed inputs, folds or a revised plan, which this version of arrowfit does not provide: upgrade arrowfit")

// call runs one of the learner's methods, alone and with its logger.
func (s *server) call(ctx context.Context, method func(context.Context) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := method(s.log.WithContext(ctx))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errors.ErrUnsupported):
		return status.Error(codes.Unimplemented, err.Error())
	}
	// Explicit, so that a status from the learner's own use of gRPC is not passed on as ours.
	return status.Error(codes.Unknown, err.Error())
}

func (s *server) callWithBatch(ctx context.Context, message *pb.Batch, method func(context.Context, Batch) error) error {
	return s.call(ctx, func(ctx context.Context) error {
		batch, err := wire.Decode(s.memory, message)
		if err != nil {
			return err
		}
		return method(ctx, batch)
	})
}

func (s *server) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeReply, error) {
	reply := wire.EncodeInfo(s.info)
	reply.SharedMemory = s.memory != nil
	return reply, nil
}

func (s *server) Start(ctx context.Context, message *pb.Job) (*pb.Plan, error) {
	var plan Plan
	err := s.call(ctx, func(ctx context.Context) (err error) {
		job := wire.DecodeJob(message)
		if job.Options, err = s.info.Resolve(job.Options); err != nil {
			return err
		}
		s.outputs = job.Outputs()
		s.hostSupportsTypedInputs = message.SupportsTypedInputs
		runtime.GOMAXPROCS(min(max(job.Threads, 1), cores))
		plan, err = s.learner.Start(ctx, job)
		if !s.hostSupportsTypedInputs && (plan.Typed || plan.Folds || plan.SurveyFolds > 0) {
			return errHostTooOld
		}
		return err
	})
	return wire.EncodePlan(plan), err
}

func (s *server) Train(ctx context.Context, request *pb.TrainRequest) (*pb.TrainReply, error) {
	reply := &pb.TrainReply{}
	return reply, s.callWithBatch(ctx, request.Batch, func(ctx context.Context, batch Batch) (err error) {
		reply.Loss, err = s.learner.Train(ctx, batch)
		reply.Done = errors.Is(err, ErrDone)
		if reply.Done {
			return nil
		}
		return err
	})
}

func (s *server) EndPass(ctx context.Context, _ *pb.EndPassRequest) (*pb.Outcome, error) {
	var outcome Outcome
	err := s.call(ctx, func(ctx context.Context) (err error) {
		outcome, err = s.learner.EndPass(ctx)
		if outcome.Plan != nil && !s.hostSupportsTypedInputs {
			return errHostTooOld
		}
		return err
	})
	return wire.EncodeOutcome(outcome), err
}

func (s *server) Predict(ctx context.Context, request *pb.PredictRequest) (*pb.PredictReply, error) {
	reply := &pb.PredictReply{}
	return reply, s.callWithBatch(ctx, request.Batch, func(ctx context.Context, batch Batch) error {
		if request.Scores == nil {
			reply.Scores = make([]float32, batch.Rows*s.outputs)
			wire.Blank(reply.Scores)
			return s.learner.Predict(ctx, batch, reply.Scores)
		}
		scores, err := wire.View[float32](s.memory, request.Scores)
		if err != nil {
			return err
		}
		return s.learner.Predict(ctx, batch, scores)
	})
}

func (s *server) GetState(ctx context.Context, _ *pb.GetStateRequest) (*pb.State, error) {
	var state State
	err := s.call(ctx, func(ctx context.Context) (err error) {
		state, err = s.learner.State(ctx)
		return err
	})
	return &pb.State{Arrays: wire.Map(state.Arrays, wire.EncodeArray)}, err
}

func (s *server) Export(ctx context.Context, _ *pb.ExportRequest) (*pb.ExportReply, error) {
	reply := &pb.ExportReply{}
	return reply, s.call(ctx, func(ctx context.Context) (err error) {
		exporter, ok := s.learner.(Exporter)
		if !ok {
			return errors.ErrUnsupported
		}
		reply.Graph, err = exporter.Export(ctx)
		return err
	})
}

func (s *server) Sums(ctx context.Context, request *pb.SumsRequest) (*pb.SumsReply, error) {
	reply := &pb.SumsReply{}
	return reply, s.callWithBatch(ctx, request.Batch, func(ctx context.Context, batch Batch) error {
		planar, ok := s.learner.(Planar)
		if !ok {
			return errors.ErrUnsupported
		}
		sums, err := planar.Sums(ctx, batch)
		reply.Sectors, reply.Components = int32(sums.Sectors), int32(sums.Components)
		for _, z := range sums.Values {
			reply.Parts = append(reply.Parts, real(z), imag(z))
		}
		return err
	})
}
