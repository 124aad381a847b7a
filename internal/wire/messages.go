package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/arrowfit/arrowfit/learner/api"
	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

// The functions of this file convert between package api and protocol messages.
// A result shares the slices and maps of its argument.

// EncodeInfo returns the message for info.
func EncodeInfo(info api.Info) *pb.DescribeReply {
	formTasks := map[string]*pb.Tasks{}
	for form, tasks := range info.FormTasks {
		formTasks[form] = &pb.Tasks{Tasks: Strings[string](tasks)}
	}
	return &pb.DescribeReply{
		Name:         info.Name,
		Version:      info.Version,
		Summary:      info.Summary,
		StateVersion: int32(info.StateVersion),
		Tasks:        Strings[string](info.Tasks),
		FormTasks:    formTasks,
		Options:      Map(info.Options, encodeOption),
	}
}

// DecodeInfo is the inverse of EncodeInfo.
func DecodeInfo(message *pb.DescribeReply) api.Info {
	info := api.Info{
		Name:         message.GetName(),
		Version:      message.GetVersion(),
		Summary:      message.GetSummary(),
		StateVersion: int(message.GetStateVersion()),
		Tasks:        Strings[api.Task](message.GetTasks()),
		Options:      Map(message.GetOptions(), decodeOption),
	}
	if len(message.GetFormTasks()) > 0 {
		info.FormTasks = map[string][]api.Task{}
	}
	for form, tasks := range message.GetFormTasks() {
		info.FormTasks[form] = Strings[api.Task](tasks.GetTasks())
	}
	return info
}

func encodeOption(option api.Option) *pb.Option {
	return &pb.Option{
		Name:    option.Name,
		Type:    string(option.Type),
		Default: option.Default,
		Help:    option.Help,
		Choices: option.Choices,
		Min:     encodeBound(option.Min),
		Max:     encodeBound(option.Max),
		Form:    option.Form,
	}
}

func decodeOption(message *pb.Option) api.Option {
	return api.Option{
		Name:    message.GetName(),
		Type:    api.OptionType(message.GetType()),
		Default: message.GetDefault(),
		Help:    message.GetHelp(),
		Choices: message.GetChoices(),
		Min:     decodeBound(message.GetMin()),
		Max:     decodeBound(message.GetMax()),
		Form:    message.GetForm(),
	}
}

func encodeBound(bound *api.Bound) *pb.Bound {
	if bound == nil {
		return nil
	}
	return &pb.Bound{Value: bound.Value, Open: bound.Open}
}

func decodeBound(message *pb.Bound) *api.Bound {
	if message == nil {
		return nil
	}
	return &api.Bound{Value: message.Value, Open: message.Open}
}

// EncodeJob returns the message for job.
func EncodeJob(job api.Job) *pb.Job {
	message := &pb.Job{
		Mode:      string(job.Mode),
		Options:   job.Options,
		Seed:      job.Seed,
		Task:      string(job.Task),
		Rows:      job.Rows,
		PriorRows: job.PriorRows,
		Epochs:    int64(job.Epochs),
		Threads:   int32(job.Threads),
		Memory:    job.Memory,
		Preset:    string(job.Preset),
		Split:     string(job.Split),
		Classes:   Map(job.Classes, toValidUTF8),
		Columns:   Map(job.Columns, encodeColumn),
		Inputs: &pb.Inputs{
			Real:      int32(job.Inputs.Real),
			Complex:   int32(job.Inputs.Complex),
			Bicomplex: int32(job.Inputs.Bicomplex),
		},
		State:               &pb.State{Version: int32(job.State.Version), Arrays: Map(job.State.Arrays, EncodeArray)},
		SupportsTypedInputs: true,
	}
	if share := job.Share; share != nil {
		message.Share = &pb.Share{TotalRows: share.TotalRows, Workers: int32(share.Workers), Before: share.From, After: share.To}
	}
	return message
}

// DecodeJob is the inverse of EncodeJob.
func DecodeJob(message *pb.Job) api.Job {
	job := api.Job{
		Mode:      api.Mode(message.GetMode()),
		Options:   message.GetOptions(),
		Seed:      message.GetSeed(),
		Task:      api.Task(message.GetTask()),
		Rows:      message.GetRows(),
		PriorRows: message.GetPriorRows(),
		Epochs:    int(message.GetEpochs()),
		Threads:   int(message.GetThreads()),
		Memory:    message.GetMemory(),
		Preset:    cmp.Or(api.Preset(message.GetPreset()), api.DefaultPreset),
		Split:     cmp.Or(api.Split(message.GetSplit()), api.RandomSplit),
		Classes:   message.GetClasses(),
		Columns:   Map(message.GetColumns(), decodeColumn),
		Inputs: api.Inputs{
			Real:      int(message.GetInputs().GetReal()),
			Complex:   int(message.GetInputs().GetComplex()),
			Bicomplex: int(message.GetInputs().GetBicomplex()),
		},
		State: api.State{Version: int(message.GetState().GetVersion()), Arrays: Map(message.GetState().GetArrays(), DecodeArray)},
	}
	if share := message.GetShare(); share != nil {
		job.Share = &api.Share{TotalRows: share.TotalRows, Workers: int(share.Workers), From: share.Before, To: share.After}
	}
	return job
}

// toValidUTF8 is for labels and column names: they come from the user's data,
// and protobuf strings must be valid UTF-8.
func toValidUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func encodeColumn(column api.Column) *pb.Column {
	return &pb.Column{
		Name:        toValidUTF8(column.Name),
		Part:        column.Part,
		Kind:        string(column.Kind),
		Length:      int32(column.Length),
		Cardinality: int32(column.Cardinality),
		Offset:      int32(column.Offset),
		DenseOffset: int32(column.DenseOffset),
	}
}

func decodeColumn(message *pb.Column) api.Column {
	return api.Column{
		Name:        message.GetName(),
		Part:        message.GetPart(),
		Kind:        api.Kind(message.GetKind()),
		Length:      int(message.GetLength()),
		Cardinality: int(message.GetCardinality()),
		Offset:      int(message.GetOffset()),
		DenseOffset: int(message.GetDenseOffset()),
	}
}

// EncodePlan returns the message for plan.
func EncodePlan(plan api.Plan) *pb.Plan {
	return &pb.Plan{
		Scaling:          string(plan.Scaling),
		ExtendMax:        plan.ExtendMax,
		KeepPhase:        plan.KeepPhase,
		Typed:            plan.Typed,
		Ranks:            plan.Ranks,
		Growable:         plan.Growable,
		Folds:            plan.Folds,
		Epochs:           int64(plan.Epochs),
		OnePass:          plan.OnePass,
		CountsEpochs:     plan.CountsEpochs,
		Survey:           plan.Survey,
		SurveyFolds:      int32(plan.SurveyFolds),
		StepRows:         int64(plan.StepRows),
		RawScores:        plan.RawScores,
		Averageable:      plan.Averageable,
		Weights:          plan.Weights,
		EffectiveWeights: plan.EffectiveWeights,
		Settings:         plan.Settings,
	}
}

// DecodePlan is the inverse of EncodePlan.
func DecodePlan(message *pb.Plan) api.Plan {
	return api.Plan{
		Scaling:          api.Scaling(message.GetScaling()),
		ExtendMax:        message.GetExtendMax(),
		KeepPhase:        message.GetKeepPhase(),
		Typed:            message.GetTyped(),
		Ranks:            message.GetRanks(),
		Growable:         message.GetGrowable(),
		Folds:            message.GetFolds(),
		Epochs:           int(message.GetEpochs()),
		OnePass:          message.GetOnePass(),
		CountsEpochs:     message.GetCountsEpochs(),
		Survey:           message.GetSurvey(),
		SurveyFolds:      int(message.GetSurveyFolds()),
		StepRows:         int(message.GetStepRows()),
		RawScores:        message.GetRawScores(),
		Averageable:      message.GetAverageable(),
		Weights:          message.GetWeights(),
		EffectiveWeights: message.GetEffectiveWeights(),
		Settings:         message.GetSettings(),
	}
}

// EncodeOutcome returns the message for outcome.
func EncodeOutcome(outcome api.Outcome) *pb.Outcome {
	message := &pb.Outcome{
		Done:        outcome.Done,
		DoneAfter:   int64(outcome.DoneAfter),
		Measure:     outcome.Measure,
		Convergence: string(outcome.Convergence),
		Figures:     outcome.Figures,
		Note:        outcome.Note,
	}
	if outcome.Plan != nil {
		message.Plan = EncodePlan(*outcome.Plan)
	}
	if heldOut := outcome.HeldOut; heldOut != nil {
		message.HeldOut = &pb.HeldOut{
			Scores:  heldOut.Scores,
			Classes: heldOut.Classes,
			Targets: heldOut.Targets,
			Weights: heldOut.Weights,
		}
	}
	return message
}

// DecodeOutcome is the inverse of EncodeOutcome.
func DecodeOutcome(message *pb.Outcome) api.Outcome {
	outcome := api.Outcome{
		Done:        message.GetDone(),
		DoneAfter:   int(message.GetDoneAfter()),
		Measure:     message.GetMeasure(),
		Convergence: api.Convergence(message.GetConvergence()),
		Figures:     message.GetFigures(),
		Note:        message.GetNote(),
	}
	if plan := message.GetPlan(); plan != nil {
		outcome.Plan = new(DecodePlan(plan))
	}
	if heldOut := message.GetHeldOut(); heldOut != nil {
		outcome.HeldOut = &api.HeldOut{
			Scores:  heldOut.GetScores(),
			Classes: heldOut.GetClasses(),
			Targets: heldOut.GetTargets(),
			Weights: heldOut.GetWeights(),
		}
	}
	return outcome
}

// EncodeArray returns the message for array.
func EncodeArray(array api.Array) *pb.Array {
	return &pb.Array{
		Name:     array.Name,
		Role:     string(array.Role),
		Shape:    Ints[int64](array.Shape),
		Float32S: array.Float32,
		Float64S: array.Float64,
		Int64S:   array.Int64,
	}
}

// DecodeArray is the inverse of EncodeArray.
func DecodeArray(message *pb.Array) api.Array {
	return api.Array{
		Name:    message.Name,
		Role:    api.Role(message.Role),
		Shape:   Ints[int](message.Shape),
		Float32: message.Float32S,
		Float64: message.Float64S,
		Int64:   message.Int64S,
	}
}

// DecodeSums returns the sums that message carries.
func DecodeSums(message *pb.SumsReply) (api.Sums, error) {
	if len(message.Parts)%2 != 0 {
		return api.Sums{}, errors.New("it returned a sum with no imaginary part")
	}
	values := make([]complex64, len(message.Parts)/2)
	for i := range values {
		values[i] = complex(message.Parts[2*i], message.Parts[2*i+1])
	}
	return api.Sums{Sectors: int(message.Sectors), Components: int(message.Components), Values: values}, nil
}
