package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestTrain_UnequalFrameLengthsNameTheRow(t *testing.T) {
	t.Setenv("ARROWFIT_PLUGIN_PATH", testkit.Bin(t))
	path := filepath.Join(t.TempDir(), "frames.csv")
	content := "iq,x,label\n[1+2j],1,a\n[1+2j 3+4j],2,b\n[1+2j 5+6j],3,a\n"
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := arrowfit.Train(t.Context(), arrowfit.Files(path), arrowfit.TrainOptions{Target: "label"})
	const expected = `column "iq", row 1: the vector has 1 values, not 2`
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("error = %v, expected %q", err, expected)
	}
}
