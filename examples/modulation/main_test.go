package main

import (
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestRunExample_PrintsAccuracyAndConfusionMatrix(t *testing.T) {
	t.Setenv("ARROWFIT_PLUGIN_PATH", testkit.Bin(t))
	var output strings.Builder
	if err := runExample(t.Context(), &output, t.TempDir(), "mvn", 2000); err != nil {
		t.Fatal(err)
	}
	t.Log(&output)
	var accuracy float64
	_, err := fmt.Sscanf(output.String(), "mvn: %f%%", &accuracy)
	if err != nil || accuracy < 90 || strings.Count(output.String(), "\n") != 3+len(modulations) {
		t.Error("expected an accuracy of at least 90% and a row for each modulation")
	}
}

// generateDirectionRow returns one frame at two antennas. Only their phase difference depends on the label.
func generateDirectionRow(random *rand.Rand) (string, [][]complex128) {
	direction := random.IntN(6)
	frame := generateFrame(random, modulations[random.IntN(len(modulations))])
	gain := cmplx.Rect(1, 0.3*float64(direction))
	return strconv.Itoa(direction), [][]complex128{addNoise(random, frame, 1), addNoise(random, frame, gain)}
}

func TestTwoChannels_BCMVNBeatsOneChannelAndSNP(t *testing.T) {
	t.Setenv("ARROWFIT_PLUGIN_PATH", testkit.Bin(t))
	directory := t.TempDir()
	if err := writeTables(t.Context(), directory, 600, generateDirectionRow, "i1", "q1", "i2", "q2"); err != nil {
		t.Fatal(err)
	}
	measureAccuracy := func(learner, parts string, ignored ...string) float64 {
		_, result, err := trainAndEvaluate(t.Context(), directory, arrowfit.TrainOptions{Learner: learner, Complex: []string{parts}, Ignore: ignored})
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("accuracy of %s on %s = %.3f", learner, parts, result.Accuracy)
		return result.Accuracy
	}
	bicomplexAccuracy := measureAccuracy("bcmvn", "i1:q1:i2:q2")
	otherAccuracy := max(measureAccuracy("mvn", "i1:q1", "i2", "q2"), measureAccuracy("mvn", "i2:q2", "i1", "q1"), measureAccuracy("snp", "i1:q1:i2:q2"))
	if bicomplexAccuracy < max(0.9, otherAccuracy+0.1) {
		t.Errorf("bcmvn accuracy = %.3f, expected at least 0.9 and 0.1 above the others' %.3f", bicomplexAccuracy, otherAccuracy)
	}
}
