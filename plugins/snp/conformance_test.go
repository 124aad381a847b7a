package snp

import (
	"testing"

	"github.com/arrowfit/arrowfit/internal/neuron/neurontest"
)

func TestEveryFormConforms(t *testing.T) { neurontest.Conform(t, New) }
