package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

func TestOneNeuronEqualisesFromFiftyRows(t *testing.T) {
	t.Setenv("ARROWFIT_PLUGIN_PATH", testkit.Bin(t))
	var out strings.Builder
	if err := run(t.Context(), &out, 50, 10); err != nil {
		t.Fatal(err)
	}
	_, rates, _ := strings.Cut(out.String(), "\n")
	var mvn, snp float64
	if _, err := fmt.Sscanf(rates, " mvn neuron %f%%\n snp network %f%%", &mvn, &snp); err != nil {
		t.Fatalf("%v in:\n%s", err, &out)
	}
	const guessing = 100 - 100.0/phases
	if mvn > 15 || snp <= mvn || snp >= guessing {
		t.Errorf("want mvn at most 15%%, and snp between it and guessing:\n%s", &out)
	}
}
