package host_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
)

var nan = math.NaN()

func inPlan(spoil func(*learner.Plan)) func(*probe) {
	return func(l *probe) { l.OnStart = func(_ learner.Job, p *learner.Plan) error { spoil(p); return nil } }
}

func withOutcome(o learner.Outcome) func(*probe) {
	return func(l *probe) { l.OnEndPass = func(out *learner.Outcome) { *out = o } }
}

func inArray(spoil func(*learner.Array)) func(*probe) {
	return func(l *probe) { l.OnState = func(s *learner.State) { spoil(&s.Arrays[0]) } }
}

func inSums(spoil func(*learner.Sums)) func(*probe) { return func(l *probe) { l.OnSums = spoil } }

var badReplies = map[string]struct {
	spoil func(*probe)
	want  string
}{
	"path as name":     {func(l *probe) { l.Info.Name = "../x" }, "not a valid name"},
	"escape":           {func(l *probe) { l.Info.Summary = "\x1b[2J" }, "summary is not one line"},
	"long version":     {func(l *probe) { l.Info.Version = strings.Repeat("9", 5000) }, "version is longer"},
	"no tasks":         {func(l *probe) { l.Info.Tasks = nil }, "number of tasks is 0"},
	"unknown task":     {func(l *probe) { l.Info.Tasks[0] = "rank" }, `task is "rank"`},
	"bad default":      {func(l *probe) { l.Info.Options[0].Default = "2" }, "option rate: the default 2"},
	"repeated option":  {func(l *probe) { l.Info.Options = append(l.Info.Options, l.Info.Options[0]) }, "declared twice"},
	"unknown form":     {func(l *probe) { l.Info.Options[0].Form = "deep" }, `form is "deep"`},
	"NaN bound":        {func(l *probe) { l.Info.Options[0].Max.Value = nan }, "bound is not finite"},
	"scaling":          {inPlan(func(p *learner.Plan) { p.Scaling = "log" }), `scaling is "log"`},
	"negative epochs":  {inPlan(func(p *learner.Plan) { p.Epochs = -1 }), "epochs is -1"},
	"huge step":        {inPlan(func(p *learner.Plan) { p.StepRows = 1 << 40 }), "rows in a step"},
	"NaN setting":      {inPlan(func(p *learner.Plan) { p.Settings = map[string]float64{"rate": nan} }), `setting "rate" is NaN`},
	"infinite figure":  {withOutcome(learner.Outcome{Figures: map[string]float64{"margin": math.Inf(1)}}), `figure "margin" is +Inf`},
	"reversed note":    {withOutcome(learner.Outcome{Note: "a\u202eb"}), "note is not one line"},
	"convergence":      {withOutcome(learner.Outcome{Convergence: "maybe"}), `convergence is "maybe"`},
	"measures forever": {withOutcome(learner.Outcome{Measure: true}), "measuring passes in a row"},
	"NaN state":        {inArray(func(a *learner.Array) { a.Float32 = append(a.Float32[:7:7], float32(nan)) }), `array "weights": it holds NaN`},
	"shape":            {inArray(func(a *learner.Array) { a.Shape = []int{-2, -4} }), "shape [-2 -4] but 8 values"},
	"two types":        {inArray(func(a *learner.Array) { a.Int64 = []int64{1} }), "more than one type"},
	"role":             {inArray(func(a *learner.Array) { a.Role = "" }), `role is ""`},
	"repeated array":   {inArray(func(a *learner.Array) { a.Name = "velocity" }), "two arrays are named"},
	"no state":         {func(l *probe) { l.OnState = func(s *learner.State) { s.Arrays = nil } }, "number of arrays is 0"},
	"few sums":         {inSums(func(s *learner.Sums) { s.Values = s.Values[1:] }), "3 values, not 4 x 1"},
	"no sectors":       {inSums(func(s *learner.Sums) { s.Sectors = 0 }), "sectors is 0"},
	"NaN loss": {func(l *probe) {
		l.OnTrain = func(_ context.Context, _ learner.Batch, loss *float64) error { *loss = nan; return nil }
	}, "bad loss: it is NaN"},
	"infinite score": {func(l *probe) {
		l.OnPredict = func(_ learner.Batch, scores []float32) { scores[5] = float32(math.Inf(-1)) }
	}, "output 1 of the batch's row 2 is -Inf"},
	"scores unset the second time": {func(l *probe) {
		l.OnPredict = func(learner.Batch, []float32) { l.Weights = nil }
	}, "left unset"},
}

// exercise makes every call, and returns the first error.
func exercise(t *testing.T, fault string, config host.Config) error {
	p, err := tryLaunch(t, fault, config)
	ctx, batch, scores := t.Context(), newBatch(4, 3), make([]float32, 8)
	for _, call := range []func(){
		func() { _, err = p.Start(ctx, newJob(3)) },
		func() { _, err = p.Train(ctx, batch) },
		func() {
			for o := (learner.Outcome{Measure: true}); o.Measure; {
				o, err = p.EndPass(ctx)
			}
		},
		func() { _, err = p.State(ctx) },
		func() { err = p.Predict(ctx, batch, scores) },
		func() { err = p.Predict(ctx, batch, scores) },
		func() { _, err = p.Sums(ctx, batch) },
	} {
		if err == nil {
			call()
		}
	}
	return err
}

func TestBadRepliesAreRefused(t *testing.T) {
	eachTransport(t, func(t *testing.T, config host.Config) {
		for name, bad := range badReplies {
			t.Run(name, func(t *testing.T) {
				wantError(t, exercise(t, name, config), "learner probe returned a bad", bad.want)
			})
		}
	})
}

func TestWrongCountsFromAPluginWithoutTheSDK(t *testing.T) {
	p := started(t, "foreign", host.Config{})
	wantError(t, p.Predict(t.Context(), newBatch(3, 3), make([]float32, 6)), "learner probe", "5 scores for 3 rows, not 6")
	_, err := p.Sums(t.Context(), newBatch(1, 3))
	wantError(t, err, "learner probe", "no imaginary part")
}
