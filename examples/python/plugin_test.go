//go:build unix

// Package python_test runs the Python plugin. It needs ARROWFIT_PYTHON to name an
// interpreter with the packages in requirements.txt.
package python_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/plugintest"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
)

// environment puts the interpreter first on PATH, where the script's first line finds it.
func environment(t *testing.T) []string {
	python, err := exec.LookPath(testkit.Python(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	return []string{"PATH=" + filepath.Dir(python) + ":" + os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1"}
}

func launcher(t *testing.T) func() (*host.Plugin, error) {
	config := host.Config{Dirs: []string{"."}, Env: environment(t)}
	return func() (*host.Plugin, error) { return host.Launch(t.Context(), "sgd", config) }
}

func TestConformance(t *testing.T) {
	launch := launcher(t)
	for _, result := range conformance.Check(t.Context(), func() (learner.Learner, error) { return launch() }, nil) {
		if result.Failed() {
			t.Errorf("%+v", result)
		}
	}
}

func TestTrainingAndErrors(t *testing.T) {
	p, err := launcher(t)()
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	ctx := t.Context()
	job := learner.Job{Task: learner.Classify, Classes: []string{"no", "yes"}, Inputs: learner.Inputs{Real: 1}, Options: learner.Values{"rate": "0.5", "alpha": "0"}}
	row, scores := learner.Batch{Rows: 1, Width: 1, Features: []float32{2}, Classes: []int32{1}}, make([]float32, 2)
	_, startErr := p.Start(ctx, job)
	loss, trainErr := p.Train(ctx, row)
	if err := errors.Join(startErr, trainErr, p.Predict(ctx, row, scores)); err != nil {
		t.Fatal(err)
	}
	// From zero, one logistic step of rate ½ gives the weight ½ and the bias ¼.
	if loss != 1 || scores[0] != 0 || scores[1] != 1.25 {
		t.Errorf("the loss is %v and the scores are %v", loss, scores)
	}

	if _, err := p.Export(ctx); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Export gave %v", err)
	}
	job.State.Arrays = []learner.Array{{Name: "coef", Role: learner.Weights, Float64: []float64{1, 2}}}
	if _, err := p.Start(ctx, job); err == nil || !strings.HasPrefix(err.Error(), "learner sgd: the saved array 'coef' does not fit") {
		t.Errorf("a state of the wrong size gave %v", err)
	}
}

func TestCallsNeedTheTokenAndThePluginEndsWithItsHost(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "./arrowfit-learner-sgd")
	cmd.Env = append(environment(t), "ARROWFIT_PLUGIN=learner", "ARROWFIT_PLUGIN_TOKEN=right", "ARROWFIT_PLUGIN_SOCKET=0")
	lifeline, lifelineErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(lifelineErr, stdoutErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var handshake string
	if _, err := fmt.Fscan(stdout, &handshake); err != nil {
		t.Fatal(err)
	}
	fields := strings.Split(handshake, "|")
	plugintest.DemandsToken(t, fields[2], fields[3], "right")
	lifeline.Close()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
