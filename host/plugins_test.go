package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"
	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/internal/wire"
	"github.com/arrowfit/arrowfit/learner"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

func TestMain(m *testing.M) {
	for name, bad := range badReplies {
		plugins[name] = bad.spoil
	}
	maps.Copy(plugins, typedPlugins)
	for name := range builtInLearners {
		plugins[name] = serveBuiltIn(name)
	}
	if path := os.Getenv(hostOf); path != "" {
		hostForever(path)
	}
	plugintest.Main(m, plugins)
}

// hostOf, in the environment, makes the test binary a host of that plugin.
const hostOf = "HOST_TEST_PLUGIN"

// hostForever starts and stops a plugin over and over, until it is killed.
func hostForever(path string) {
	ctx := context.Background()
	config := host.Config{Env: []string{plugintest.Fault + "=" + os.Getenv(plugintest.Fault)}, Logger: zerolog.New(os.Stdout)}
	for {
		p := must(host.Launch(ctx, path, config))
		must(p.Start(ctx, newJob(3)))
		must(p.Train(ctx, newBatch(100, 3)))
		must(0, p.Close())
	}
}

// foreign is a plugin made without the SDK, whose replies the SDK could not send.
type foreign struct{ pb.UnimplementedLearnerServer }

func (foreign) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeReply, error) {
	return &pb.DescribeReply{Name: "foreign", Tasks: []string{"classify"}, Options: []*pb.Option{{Name: "rate", Type: "text"}}}, nil
}

func (foreign) Start(context.Context, *pb.Job) (*pb.Plan, error) { return &pb.Plan{}, nil }

func (foreign) Predict(context.Context, *pb.PredictRequest) (*pb.PredictReply, error) {
	return &pb.PredictReply{Scores: make([]float32, 5)}, nil
}

func (foreign) Sums(context.Context, *pb.SumsRequest) (*pb.SumsReply, error) {
	return &pb.SumsReply{Sectors: 2, Components: 1, Parts: make([]float32, 3)}, nil
}

type probe = plugintest.Learner

func inTrain(do func(context.Context) error) func(*probe) {
	return func(l *probe) {
		l.OnTrain = func(ctx context.Context, _ learner.Batch, _ *float64) error {
			zerolog.Ctx(ctx).Info().Int("step", 12).Msg("last words")
			return do(ctx)
		}
	}
}

// slowly keeps Train going for three of the tests' timeouts.
func slowly(do func(context.Context)) func(*probe) {
	return inTrain(func(ctx context.Context) error {
		for start := time.Now(); time.Since(start) < 3*shortTimeout; {
			do(ctx)
		}
		return nil
	})
}

const shortTimeout = time.Second

type exporter struct{ *probe }

func (exporter) Export(context.Context) ([]byte, error) { return []byte("graph"), nil }

// plugins are the ways in which the test binary can behave as a plugin.
var plugins = map[string]func(*probe){
	"own address": func(*probe) { os.Unsetenv(wire.EnvSocket) },
	"exporter":    func(l *probe) { learner.Serve(exporter{l}); os.Exit(0) },
	"foreign": func(*probe) {
		plugin.Serve(&plugin.ServeConfig{HandshakeConfig: wire.Handshake, Plugins: wire.Plugins(foreign{}), GRPCServer: plugin.DefaultGRPCServer})
		os.Exit(0)
	},
	"error":   inTrain(func(context.Context) error { return errors.New("the rate is\x1b[2J too high") }),
	"panic":   inTrain(func(context.Context) error { panic("out of cheese") }),
	"nil":     inTrain(func(context.Context) error { var l *probe; return errors.New(l.Info.Name) }),
	"exit":    inTrain(func(context.Context) error { os.Exit(3); return nil }),
	"blocked": inTrain(func(context.Context) error { select {} }),
	"busy":    slowly(func(context.Context) {}),
	"logging": slowly(func(ctx context.Context) {
		zerolog.Ctx(ctx).Debug().Msg("waiting")
		time.Sleep(shortTimeout / 10)
	}),
	"chatty": func(l *probe) {
		fmt.Print("before the handshake")
		inTrain(func(ctx context.Context) error {
			zerolog.Ctx(ctx).Debug().Msg("hidden")
			zerolog.Ctx(ctx).WithLevel(zerolog.FatalLevel).Str("learner", "other").Uint64("big", math.MaxUint64).Msg("grave")
			fmt.Fprintln(os.Stderr, `{"level":7,"message":["odd"],"at":"\u001b[2J"}`)
			fmt.Println(strings.Repeat("long", 100_000))
			fmt.Print("bell\a")
			return nil
		})(l)
	},
	"snoop": inTrain(func(context.Context) error {
		input, _ := io.ReadAll(os.Stdin)
		return fmt.Errorf("stdin=%q secret=%q kernels=%q chosen=%q", input, os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("ARROWFIT_KERNELS"), os.Getenv("CHOSEN"))
	}),
	"last feature": func(l *probe) {
		l.OnPredict = func(b learner.Batch, scores []float32) { scores[0] = b.Features[len(b.Features)-1] }
	},
	"scribble": func(l *probe) { l.OnPredict = func(b learner.Batch, _ []float32) { b.Features[0] = -1 } },
	"full": func(l *probe) {
		l.Info, l.OnSums = fullInfo, func(*learner.Sums) {}
		l.OnEndPass = func(o *learner.Outcome) { *o = fullOutcome }
		l.OnStart = func(job learner.Job, plan *learner.Plan) error {
			if *plan = fullPlan; !reflect.DeepEqual(job, fullJob) {
				return fmt.Errorf("the job arrived as %+v", job)
			}
			return nil
		}
	},
}

var (
	fullInfo = learner.Info{
		Name: "probe", Version: "2", Summary: "Größe", StateVersion: 4, Tasks: []learner.Task{learner.Classify, learner.Regress},
		FormTasks: map[string][]learner.Task{"b": {learner.Classify}},
		Options: []learner.Option{
			learner.Choice("form", "Which.", "a", "b"),
			{Name: "rate", Type: learner.FloatOption, Default: "0.5", Help: "Step.", Min: &learner.Bound{Open: true}, Max: &learner.Bound{Value: 1}, Form: "b"},
		},
	}
	fullJob = learner.Job{
		Mode: learner.Extend, Options: learner.Values{"form": "b", "rate": "0.25"}, Seed: math.MaxUint64, Task: learner.Classify,
		Classes: []string{"x", "y"}, Inputs: learner.Inputs{Real: 3, Complex: 2, Bicomplex: 1}, Rows: 1 << 40, PriorRows: 5, Epochs: 6, Threads: 7,
		Columns: []learner.Column{
			{Name: "a", Part: "hour", Kind: learner.NumberKind, Length: 3, Cardinality: 24, DenseOffset: -1},
			{Name: "b", Kind: learner.ComplexKind, Length: 4, Offset: 3, DenseOffset: 3},
		},
		Memory: 1 << 35, Preset: learner.BestPreset, Split: learner.TimeSplit,
		Share: &learner.Share{TotalRows: 8, Workers: 9, From: 0.25, To: 0.5},
		State: learner.State{Version: 3, Arrays: []learner.Array{
			{Name: "weights", Role: learner.Weights, Shape: []int{2, 12}, Float32: make([]float32, 24)},
			{Name: "wide", Role: learner.Optimizer, Float64: []float64{math.Pi}},
			{Name: "count", Role: learner.Counter, Int64: []int64{math.MinInt64}},
		}},
	}
	fullPlan = learner.Plan{
		Scaling: learner.MinMax, ExtendMax: true, KeepPhase: true, Epochs: 6, OnePass: true, CountsEpochs: true, Survey: true, StepRows: 2, RawScores: true,
		Averageable: true, Weights: 3, EffectiveWeights: 4, Settings: map[string]float64{"units": 5},
		Typed: true, Ranks: true, Growable: true, Folds: true, SurveyFolds: 11,
	}
	fullOutcome = learner.Outcome{
		Done: true, DoneAfter: 2, Measure: true, Convergence: learner.Converged, Figures: map[string]float64{"updates": 1}, Note: "Kept.",
		Plan: &fullPlan, HeldOut: &learner.HeldOut{Scores: []float32{1, 2}, Classes: []int32{1}, Weights: []float32{3}},
	}
)
