package bcmvn

import (
	"math"

	"github.com/arrowfit/arrowfit/bicomplex"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

// The values of the option "pairs".
const (
	gridPairs     = "grid"
	diagonalPairs = "diagonal"
)

// NewNeuron returns the neuron form alone: one bicomplex neuron with a pair of
// sectors for each class. It is a [learner.Planar].
func NewNeuron() learner.Learner {
	return mvn.NewCustomNeuron(learnerName, "One bicomplex neuron with a pair of sectors for each class.", buildArchitecture,
		learner.Choice("pairs", "How classes take pairs of sectors: row by row on the smallest square grid, "+
			"or the same sector twice, as in the paper.", gridPairs, diagonalPairs),
		learner.Bool("join", false, "Joins neighbouring real and complex inputs two by two as z1 + j z2, "+
			"so that each component sees one mixture of them."),
	)
}

func buildArchitecture(job learner.Job, classPositions []int) mvn.Architecture {
	architecture := mvn.Architecture{SectorCount: len(classPositions), PairCount: job.Inputs.Bicomplex, SplitPair: splitIdempotent}
	if job.Options.Bool("join") {
		architecture.PairCount += (job.Inputs.Real + job.Inputs.Complex) / 2
	}
	useGrid := job.Options["pairs"] == gridPairs
	if useGrid {
		architecture.SectorCount = int(math.Ceil(math.Sqrt(float64(len(classPositions)))))
	}
	for _, position := range classPositions {
		sectors := []int{position, position}
		if useGrid {
			sectors = []int{position / architecture.SectorCount, position % architecture.SectorCount}
		}
		architecture.ClassSectors = append(architecture.ClassSectors, sectors)
	}
	return architecture
}

func splitIdempotent(z1, z2 complex128) (λ1, λ2 complex128) {
	return bicomplex.Number{Z1: z1, Z2: z2}.Idempotent()
}
