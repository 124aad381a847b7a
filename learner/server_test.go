package learner

import (
	"context"
	"runtime"
	"strings"
	"testing"

	pb "github.com/arrowfit/arrowfit/learner/protocol/v1"
)

type fixedPlanLearner struct {
	Learner
	plan Plan
}

func (l fixedPlanLearner) Start(context.Context, Job) (Plan, error) { return l.plan, nil }

func (l fixedPlanLearner) EndPass(context.Context) (Outcome, error) {
	return Outcome{Plan: &l.plan}, nil
}

// A host of version 0.1 leaves Job.supports_typed_inputs unset, and ignores the newer fields of replies.
func TestOldHostIsRefusedWhenItWouldIgnoreTheRequest(t *testing.T) {
	job := &pb.Job{Threads: int32(runtime.GOMAXPROCS(0))}
	checkRefused := func(request any, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "upgrade arrowfit") {
			t.Errorf("%+v gave the error %v, expected a request to upgrade", request, err)
		}
	}
	for _, plan := range []Plan{{Typed: true}, {Folds: true}, {Survey: true, SurveyFolds: 5}} {
		_, err := (&server{learner: fixedPlanLearner{plan: plan}}).Start(t.Context(), job)
		checkRefused(plan, err)
	}
	service := &server{learner: fixedPlanLearner{plan: Plan{Survey: true}}}
	if _, err := service.Start(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	_, err := service.EndPass(t.Context(), nil)
	checkRefused("a revised plan", err)
}
