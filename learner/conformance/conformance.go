// Package conformance checks that a learner keeps the contract of
// learner.Learner. It works alike on a Go value and on a plugin in any language.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/arrowfit/arrowfit/internal/contract"
	"github.com/arrowfit/arrowfit/learner"
)

// Result is the outcome of one check. It failed if it neither passed nor was skipped.
type Result struct {
	Name    string `json:"name"`
	Passed  bool   `json:"passed"`
	Skipped bool   `json:"skipped"`
	// Detail says why the check failed or was skipped, or what it found.
	Detail string `json:"detail,omitempty"`
}

// Failed reports whether the learner broke the contract.
func (r Result) Failed() bool { return !r.Passed && !r.Skipped }

var checks = []struct {
	name string
	run  func(*kit) (detail string, err error)
}{
	{"declared options", (*kit).checkDeclaredOptions},
	{"empty and one-row batches", (*kit).checkSmallBatches},
	{"learns an easy task", (*kit).checkLearning},
	{"learns from typed inputs", (*kit).checkTypedLearning},
	{"unknown categories and future times", (*kit).checkUnseenValues},
	{"new columns and categories", (*kit).checkGrownColumns},
	{"finite output", (*kit).checkFiniteOutput},
	{"batches are read-only", (*kit).checkReadOnlyBatches},
	{"same seed, same result", (*kit).checkSameSeed},
	{"independent of threads", (*kit).checkThreadIndependence},
	{"independent of memory", (*kit).checkMemoryIndependence},
	{"predictions independent of batch size", (*kit).checkBatchSizeIndependence},
	{"Predict and State leave training alone", (*kit).checkNoSideEffects},
	{"save and restore", (*kit).checkSaveAndRestore},
	{"resume equals an unbroken run", (*kit).checkResume},
	{"batches over 4 MiB", (*kit).checkLargeBatch},
	{"state over 4 MiB", (*kit).checkLargeState},
}

// Check runs every check with the given options, which may be nil.
//
// open must return a new learner each time: a Go value, or a *host.Plugin. Two
// are open at once, and those that are io.Closers are closed. If the learner
// cannot be opened or refuses the options, the first check fails and the others
// are skipped. If ctx ends, the checks that remain fail.
func Check(ctx context.Context, open func() (learner.Learner, error), options map[string]string) []Result {
	k := &kit{ctx: ctx, open: open, options: options}
	defer k.closeLearners()
	var results []Result
	for _, check := range checks {
		result := Result{Name: check.name}
		if len(results) > 0 && !k.hasStarted && ctx.Err() == nil {
			result.Skipped = true
			result.Detail = "the learner did not start"
		} else if detail, err := k.runCheck(check.run); err == nil {
			result.Passed = true
			result.Detail = detail
		} else {
			result.Skipped = errors.As(err, new(skipError))
			result.Detail = err.Error()
			k.closeLearners() // the learner may have died
		}
		results = append(results, result)
	}
	return results
}

// T is the part of testing.TB that Test needs.
type T interface {
	Helper()
	Context() context.Context
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
}

// Test runs Check, and fails t for each check that fails.
func Test(t T, open func() (learner.Learner, error), options map[string]string) {
	t.Helper()
	for _, result := range Check(t.Context(), open, options) {
		if result.Failed() {
			t.Errorf("check %q failed: %s", result.Name, result.Detail)
		} else if result.Skipped {
			t.Logf("check %q was skipped: %s", result.Name, result.Detail)
		}
	}
}

// skipError is the error of a check that does not apply.
type skipError struct{ error }

// kit holds the learners under test. They are reused between checks, since a
// plugin may be slow to start and since Start must forget earlier jobs.
type kit struct {
	ctx     context.Context
	open    func() (learner.Learner, error)
	options map[string]string

	// first trains, and second shows that a result does not depend on first's memory.
	first, second *testedLearner
	// tasks are those that the learner does with these options.
	tasks      []learner.Task
	hasStarted bool
	// isTyped and returnsErrDone record what earlier checks have observed.
	isTyped        bool
	returnsErrDone bool
	// typedModel is the result of checkTypedLearning on the first task, if it passed.
	typedModel *snapshot
}

// testedLearner is an opened learner, and the same learner with its replies checked.
type testedLearner struct {
	learner.Learner
	raw learner.Learner
}

func (k *kit) runCheck(check func(*kit) (string, error)) (detail string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if k.ctx.Err() != nil {
		return "", context.Cause(k.ctx)
	}
	for _, s := range []**testedLearner{&k.first, &k.second} {
		if *s != nil {
			continue
		}
		raw, err := k.open()
		if err != nil {
			return "", err
		}
		*s = &testedLearner{raw: raw}
		(*s).Learner, err = contract.Ensure(raw)
		if err != nil {
			return "", err
		}
	}
	return check(k)
}

func (k *kit) closeLearners() {
	for _, s := range []*testedLearner{k.first, k.second} {
		if s == nil {
			continue
		}
		if closer, ok := s.raw.(io.Closer); ok {
			closer.Close()
		}
	}
	k.first = nil
	k.second = nil
}
